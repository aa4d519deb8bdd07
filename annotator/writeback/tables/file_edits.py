"""Which rows come into a tag file, leave it, or get another split or name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from annotator.formats.tables.editing import EditedRow


class Arrival(NamedTuple):
    """An image that a file is to list under `name`. One from another file brings its `rows`."""

    image: str
    name: str
    path: str = ""
    rows: Sequence[EditedRow] = ()


@dataclass
class FileEdits:
    """What changes in one tag file besides its images' tags.

    Attributes
    ----------
    path : the file to start from. That of a split which had none is another split's.
    numbers : by image, the rows that list it.
    splits : those to write into the images' rows.
    marks : the cells that are to say which of their tags are machine tags.
    names : what the file is to call each image whose picture moves.
    """

    path: Path
    numbers: Mapping[str, list[int]]
    dropped: set[str]
    splits: dict[str, str] = field(default_factory=dict)
    marks: dict[str, str] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    arrivals: list[Arrival] = field(default_factory=list)

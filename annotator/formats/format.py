"""The record in which a format's module says all that the rest of the program knows of it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from annotator.collection import Collection
from annotator.formats.exporting import Export
from annotator.formats.reading.builder import Builder


class Writer(NamedTuple):
    """`write` returns the files to make. Without a `suffix` they fill a folder."""

    name: str
    write: Callable[[Collection, Path], Export]
    suffix: str
    help: str


@dataclass(frozen=True)
class Format:
    """A file is of the first format that `claims` it, or else of the first with its suffix.

    A format that claims files finds the rest of its files itself, so it reads folders too. One
    with neither suffixes nor claims reads only folders.
    """

    name: str
    help: str
    read: Callable[[Path, Builder], None]
    suffixes: tuple[str, ...] = ()
    writers: tuple[Writer, ...] = ()
    claims: Callable[[Path], bool] | None = None

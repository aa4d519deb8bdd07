"""Where in a tag file its reader found things, so that they can be changed in place."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from annotator.formats.reading.header import Columns, Row


@dataclass
class Trace:
    """Readers fill this in on request. Those that leave `kind` empty cannot be written back.

    Attributes
    ----------
    numbers, images : for each row that names an image, its line (or its place in a JSON list),
        and the image's row in the collection.
    headings : the lines of a table's header and of its repeats.
    separator : what separates the tags in a cell.
    flags : the 0/1 columns, if the tags are kept in those.
    answers : the key under which Label Studio's tasks hold the tags.
    class_ids : by name, the id under which the file holds a tag. Such tags are read as their ids.
    qualified : the questions whose names stand before their answers in the tags.
    sheet : the title of the workbook's sheet.
    rows : by number, the cells of a table that is not text.
    pictures : by row number, a digest of each picture that the file itself holds.
    """

    kind: Literal["", "csv", "jsonl", "json", "label-studio", "xlsx", "parquet"] = ""
    numbers: array = field(default_factory=lambda: array("i"))
    images: array = field(default_factory=lambda: array("i"))
    header: list[str] = field(default_factory=list)
    headings: list[int] = field(default_factory=list)
    columns: Columns = field(default_factory=lambda: Columns(0, None, None, {}, [], []))
    delimiter: str = ""
    separator: str = ""
    flags: list[int] = field(default_factory=list)
    answers: str = ""
    class_ids: dict[str, str] = field(default_factory=dict)
    qualified: list[str] = field(default_factory=list)
    sheet: str = ""
    rows: dict[int, Row] = field(default_factory=dict)
    pictures: dict[int, str] = field(default_factory=dict)

    def recording(self, rows: Iterator[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
        for number, row in rows:
            self.rows[number] = row
            yield number, row

    def add(self, number: int, image: int) -> None:
        self.numbers.append(number)
        self.images.append(image)

    def numbers_by_image(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for number, image in zip(self.numbers, self.images, strict=True):
            found.setdefault(image, []).append(number)
        return found

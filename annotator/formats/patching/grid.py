"""Tables that are not text. They are edited as cells of text, which their writers give a type."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from annotator.formats.patching.sheets import Sheet
from annotator.formats.reading.cells import Cell
from annotator.formats.reading.trace import Trace

GRIDS = ("xlsx", "parquet")


class Record(NamedTuple):
    """A row's cells, and the file and row that it started from; "" and 0 for a new one."""

    file: str
    number: int
    cells: list[str]


def cell_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)


class _Records:
    def __init__(self, path: Path, trace: Trace) -> None:
        self._path, self._trace = path, trace
        self.replaced: dict[int, list[str]] = {}

    def __getitem__(self, number: int) -> str:
        cells = self._trace.rows[number][: len(self._trace.header)]
        return json.dumps(Record(str(self._path), number, list(map(cell_text, cells))))


class GridSheet(Sheet):
    """A row is a `Record` as JSON. `like` gives each added column the one that it resembles."""

    blank = json.dumps(Record("", 0, []))

    def __init__(self, path: Path, trace: Trace) -> None:
        super().__init__(_Records(path, trace), trace)
        self.path = path
        self.like: dict[int, int] = {}

    def record(self, row: str) -> Record:
        file, number, cells = json.loads(row)
        return Record(file, number, cells + [""] * (len(self.header) - len(cells)))

    def records(self) -> dict[int, list[Record]]:
        """What takes the place of each row that may have changed."""
        return {n: list(map(self.record, rows)) for n, rows in self.rows.replaced.items()}

    def changes(self, record: Record) -> dict[int, str]:
        """The cells that differ from this file's row of that number; all for another file's."""
        if record.file != str(self.path):
            return dict(enumerate(record.cells))
        old = self.cells(self.rows[record.number])
        return {at: cell for at, cell in enumerate(record.cells) if cell != old[at]}

    def cells(self, row: str) -> list[str]:
        return self.record(row).cells

    def with_cells(self, row: str, values: Mapping[int, str]) -> str:
        record = self.record(row)
        cells = [values.get(at, cell) for at, cell in enumerate(record.cells)]
        return json.dumps(record._replace(cells=cells))

    def adopted(self, row: str, other: Sheet) -> str:
        return json.dumps(self.record(row)._replace(cells=[]))

    def _widen(self, names: Sequence[str], fill: str, like: int) -> None:
        width = len(self.header)
        self.like |= dict.fromkeys(range(width, width + len(names)), like)
        for number in self.trace.numbers if fill else ():
            record = self.record(self[number])
            record.cells.extend([fill] * len(names))
            self.rows.replaced[number] = [json.dumps(record)]

    def rename(self, at: int, name: str) -> None:
        self.header[at] = name

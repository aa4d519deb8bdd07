"""A table whose cells are edited as text, whatever kind of file holds it."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from annotator.formats.reading.cells import Cell
from annotator.formats.reading.trace import Trace

_SAMPLE_CELLS = 50_000


class EditedRow(NamedTuple):
    """A row's cells, and the table and row that it started from; None and 0 for a new one.

    A row that returns to its file has the `text` that it had there.
    """

    cells: list[str]
    table: EditedTable | None = None
    number: int = 0
    text: str = ""

    def with_cells(self, values: Mapping[int, str]) -> EditedRow:
        return self._replace(cells=[values.get(at, cell) for at, cell in enumerate(self.cells)])


def cell_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)


class EditedTable:
    """The changes to a table's header and rows. Its kind of file gives them their form.

    Attributes
    ----------
    like : for each added column, the one that it resembles.
    replaced : by number, the rows that take the place of each that may have changed.
    """

    escapes = False  # whether lists within cells keep to ASCII

    def __init__(self, path: Path, trace: Trace) -> None:
        self.path, self.trace, self.header = path, trace, list(trace.header)
        self.like: dict[int, int] = {}
        self.replaced: dict[int, list[EditedRow]] = {}
        self._fills: list[str] = []

    def read(self, number: int) -> list[str]:
        """A row's cells as the file has them."""
        cells = list(map(cell_text, self.trace.rows[number][: len(self.trace.header)]))
        return cells + [""] * (len(self.trace.header) - len(cells))

    def __getitem__(self, number: int) -> EditedRow:
        return EditedRow(self.read(number) + self._fills, self, number)

    @property
    def sampled(self) -> Sequence[int]:
        """The numbers of rows from all over the table; all of a small one."""
        numbers = self.trace.numbers
        return numbers[:: len(numbers) * len(self.header) // _SAMPLE_CELLS + 1]

    def add_columns(self, names: Sequence[str], fill: str, like: int) -> range:
        """Append columns before any row is edited, and return their positions."""
        added = range(len(self.header), len(self.header) + len(names))
        self.header += names
        self._fills += [fill] * len(names)
        self.like |= dict.fromkeys(added, like)
        return added

    def rows(self) -> dict[int, list[EditedRow]]:
        """The rows to write: those `replaced`, or all of them where the header changes."""
        numbers = self.trace.numbers if self.header != self.trace.header else ()
        return {one: [self[one]] for one in numbers if one not in self.replaced} | self.replaced

    def changed_cells(self, row: EditedRow) -> dict[int, str]:
        """The cells that differ from this file's row of that number; all for another file's."""
        if not self.is_own(row):
            return dict(enumerate(row.cells))
        old = self.read(row.number) + [""] * len(self.like)
        return {at: cell for at, cell in enumerate(row.cells) if cell != old[at]}

    def is_own(self, row: EditedRow) -> bool:
        return row.table is not None and row.table.path == self.path

"""CSV in which text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable

# Apostrophes before a formula are guarded too, so that guarding can always be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def csv_text(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    """CSV text. A string that a spreadsheet would run gets an apostrophe; numbers stay numbers."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    quoting_writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for table in ([header], rows):
        for row in table:
            cells = [guard(cell) for cell in row]
            # Before Python 3.13 the csv module leaves a lone carriage return unquoted.
            has_return = any(isinstance(cell, str) and "\r" in cell for cell in cells)
            (quoting_writer if has_return else writer).writerow(cells)
    return text.getvalue()

"""A column of one label a row in which some rows now have several, and the tools that load it."""

import json

from annotator.errors import UnwritableError
from annotator.formats.reading.cells import WHOLE, parse_list
from annotator.formats.reading.trace import Syntax
from annotator.formats.tables.editing import EditedTable
from annotator.utils.progress import say


def fit_several_labels(table: EditedTable) -> None:
    """Keep Hugging Face's metadata loadable, which needs one type throughout a column."""
    trace = table.trace
    if table.path.stem != "metadata" or "file_name" not in trace.header:
        return
    if len(trace.columns.tags) != 1 or trace.separator != WHOLE or trace.syntax is Syntax.PARQUET:
        return
    [at] = trace.columns.tags
    old = [cell for number in trace.numbers if (cell := table.read(number)[at])]
    if any(parse_list(cell) is not None for cell in old):
        return
    name, are_numbers = trace.header[at], bool(old) and all(map(str.isdecimal, old))
    if trace.syntax is Syntax.DELIMITED:
        if are_numbers:
            raise UnwritableError(
                f"its column '{name}' holds one class number a row, and Hugging Face could not "
                "load it with several. Leave each image one tag, or use the format jsonl"
            )
        say(f"The column '{name}' held one label a row. Hugging Face reads 'a;b' in it as one.")
        return

    def as_list(cell: str) -> str:
        tags = [tag for tag in cell.split(";") if tag]
        return json.dumps(
            [int(tag) if are_numbers and tag.isdecimal() else tag for tag in tags],
            ensure_ascii=table.escapes,
        )

    for number in trace.numbers:
        rows = table.replaced.get(number, [table[number]])
        table.replaced[number] = [row.with_cells({at: as_list(row.cells[at])}) for row in rows]
    say(f"The column '{name}' held one label a row. It now holds lists, since some have several.")

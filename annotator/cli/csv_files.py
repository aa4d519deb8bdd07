"""The CSV files that commands write."""

from collections.abc import Iterable
from pathlib import Path

from annotator.formats.reading.spreadsheet import csv_text
from annotator.utils import progress
from annotator.utils.atomic import replacing


def write_csv(out: Path, header: list[str], rows: Iterable[Iterable[object]]) -> None:
    def cell(value: object) -> object:
        if isinstance(value, list | tuple):
            return ";".join(value)
        return float(f"{value:.7g}") if isinstance(value, float) else value

    lines = [[cell(value) for value in row] for row in rows]
    with replacing(out) as temporary:
        temporary.write_text(csv_text(header, lines), "utf-8", "surrogateescape", "")
    progress.say(f"Wrote {len(lines):,} rows to {out}.")

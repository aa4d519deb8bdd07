"""Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from annotator.errors import InputError
from annotator.formats.format import Format, Storage
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.cells import as_text
from annotator.formats.reading.header import filled, known_names, names_a_file
from annotator.formats.reading.spreadsheet import unguard
from annotator.formats.reading.text import HEAD_CHARACTERS, check_size
from annotator.formats.reading.trace import Syntax
from annotator.formats.tables.rows import Numbered, Table, read_table
from annotator.utils import limits
from annotator.wording import listing, option

_SHEET_ROWS = 2**20  # Excel's own limit


def read(path: Path, into: Builder) -> None:
    check_size(path, limits.TAG_FILE_BYTES)
    into.options_used = into.options_used - {"encoding"} | {"sheet"}
    try:
        _check_unpacked_size(path)
        with warnings.catch_warnings(action="ignore"), ExitStack() as files:
            book = _open(path, files, saved_values=False)
            sheet = _choose_sheet(book, path, into)
            rows = _rows(sheet, path, files)
            if trace := into.trace:
                trace.syntax, trace.sheet, rows = (
                    Syntax.WORKBOOK,
                    sheet.title,
                    trace.recording(rows),
                )
            read_table(Table(path, rows, unit="row"), into)
            into.tag_field = f"{sheet.title}!{into.tag_field}"
    except (InputError, PermissionError):
        raise
    except Exception as error:  # openpyxl raises errors of every kind on a damaged workbook
        raise InputError(
            f"{path}: not a readable xlsx workbook ({str(error).partition(chr(10))[0]}). "
            "Remove any password, and save it again as xlsx or CSV."
        ) from error


def first_rows(path: Path) -> str:
    """The start of a workbook as text, to recognise it by; "" if it is damaged."""
    # openpyxl raises errors of every kind. `read` explains them, should this be the tag file.
    with suppress(Exception), warnings.catch_warnings(action="ignore"), ExitStack() as files:
        _check_unpacked_size(path)
        sheets = _open(path, files, saved_values=True).worksheets
        text = ""
        for row in (
            row for one in sheets for row in islice(one.iter_rows(values_only=True), _SHEET_ROWS)
        ):
            if len(text := text + ",".join(map(as_text, row)) + "\n") >= HEAD_CHARACTERS:
                break
        return text
    return ""


def _check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    limits.check(unpacked, limits.DOCUMENT_BYTES, "bytes when unpacked", path)


def _open(path: Path, files: ExitStack, *, saved_values: bool) -> Any:
    import openpyxl

    stream = files.enter_context(path.open("rb"))
    book = openpyxl.load_workbook(stream, read_only=True, data_only=saved_values)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs store a wrong size
    return files.enter_context(closing(book))


def _choose_sheet(book: Any, path: Path, into: Builder) -> Any:
    titles = [sheet.title for sheet in book.worksheets]
    if wanted := into.options.sheet:
        for names in ([one.lower() for one in titles], [str(n + 1) for n in range(len(titles))]):
            if wanted.lower() in names:
                return book.worksheets[names.index(wanted.lower())]
        raise InputError(f"{path}: no sheet '{wanted}'. Its sheets are {listing(titles, 12)}.")
    sheet = max(book.worksheets, key=_signs_of_tags)
    if len(titles) > 1:
        into.note(
            f"Read the sheet '{sheet.title}' of {listing(titles)}; {option('sheet')} picks another."
        )
    return sheet


def _signs_of_tags(sheet: Any) -> tuple[bool, ...]:
    rows = [list(map(as_text, row)) for row in islice(sheet.iter_rows(values_only=True), 50)]
    return (
        sheet.sheet_state == "visible",
        any(known_names(row) > 1 for row in rows),
        any(names_a_file(cell) for row in rows for cell in row),
        any(filled(row) > 1 for row in rows),
    )


def _rows(sheet: Any, path: Path, files: ExitStack) -> Iterator[Numbered]:
    """The sheet's rows as text, with their numbers.

    A formula gives its saved result, or its own text if it has none, as `=1+1` may not.
    """
    results: Iterator[tuple[int, tuple[Any, ...]]] | None = None
    for number, cells in enumerate(sheet.iter_rows(), 1):
        limits.check(number, _SHEET_ROWS, "rows a sheet", path)
        row = [_shown(cell) for cell in cells]
        if formulas := [at for at, cell in enumerate(cells) if cell.data_type == "f"]:
            if results is None:
                saved = _open(path, files, saved_values=True)[sheet.title]
                results = enumerate(saved.iter_rows(), 1)
            saved_cells = next(one for at, one in results if at == number)
            for at in formulas:
                if saved_cells[at].value is not None or saved_cells[at].data_type == "str":
                    row[at] = _shown(saved_cells[at])
        yield number, row


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if type(value) is int and re.fullmatch("0+", cell.number_format or ""):
        return f"{value:0{len(cell.number_format)}}"
    return unguard(as_text(value))


FORMAT = Format("xlsx", "An Excel workbook.", read, (".xlsx", ".xlsm"), storage=Storage.ROWS)

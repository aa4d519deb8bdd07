"""Writing a sheet's changed cells into a workbook's XML.

openpyxl would save the workbook without its charts, its pictures and its formulas' results.
"""

import io
import posixpath
import re
import zipfile
from contextlib import suppress
from datetime import datetime
from itertools import count
from xml.sax.saxutils import escape, quoteattr

from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.utils.datetime import to_excel

from annotator.errors import UnwritableError
from annotator.formats.reading.cells import as_flag, as_text
from annotator.formats.reading.spreadsheet import guard, unguard
from annotator.formats.reading.text import parse_xml
from annotator.formats.tables.editing import EditedRow, EditedTable

_DATA = re.compile(r"<(\w+:|)sheetData>(.*)</\1sheetData>", re.DOTALL)
_ROW = re.compile(r"<(\w+:|)row\b([^>]*?)(?:/>|>(.*?)</\1row>)", re.DOTALL)
_CELL = re.compile(r"<(\w+:|)c\b([^>]*?)(?:/>|>(.*?)</\1c>)", re.DOTALL)
_SHARED_STRING = re.compile(r"""\st=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)<""")
_STRING_ITEM = re.compile(r"<(\w+:|)si\b[^>]*?(?:/>|>.*?</\1si>)", re.DOTALL)
_FORMULA = re.compile(r"<(\w+:)?f[ >/]")
# What names rows by their numbers, and so would point at others if rows moved up or down.
_ANCHORED = re.compile(r"<(\w+:)?(mergeCell|hyperlink|tablePart|drawing|legacyDrawing)\b")


def edited_workbook(sheet: EditedTable) -> bytes:
    """The workbook with its sheet changed.

    Where formulas or drawings count on the rows' numbers, a dropped row is left empty.
    """
    with zipfile.ZipFile(sheet.path) as archive:
        members = {one: archive.read(one) for one in archive.infolist()}
    files = {one.filename: content for one, content in members.items()}
    name = _sheet_file(files, sheet.trace.sheet)
    text = files[name].decode()
    sheets = (files[one].decode() for one in files if re.search(r"worksheets/[^/]*\.xml$", one))
    has_formulas = any(map(_FORMULA.search, sheets))
    shared = _shared_strings_used(files)
    files[name] = (
        _Worksheet(text, sheet).text(has_formulas or bool(_ANCHORED.search(text))).encode()
    )
    _blank_shared_strings(files, shared - _shared_strings_used(files))
    if has_formulas:
        files[_book_file(files)] = _recalculating(files[_book_file(files)].decode()).encode()
    _rename_table_columns(files, name, sheet)
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for member in members:
            archive.writestr(member, files[member.filename])
    return stream.getvalue()


def _related(files: dict[str, bytes], name: str) -> dict[str, str]:
    """The files that one file of the archive refers to, by id."""
    folder, last = posixpath.split(name)
    content = files.get(posixpath.join(folder, "_rels", f"{last}.rels"), b"<none/>")
    return {
        one.get("Id", ""): posixpath.normpath(posixpath.join("/", folder, one.get("Target", "")))[
            1:
        ]
        for one in parse_xml(content, name)
    }


def _book_file(files: dict[str, bytes]) -> str:
    return next(one for one in _related(files, "").values() if "workbook" in one)


def _shared_strings_used(files: dict[str, bytes]) -> set[int]:
    sheets = (files[one].decode() for one in files if re.search(r"sheets/[^/]*\.xml$", one))
    return {int(number) for text in sheets for number in _SHARED_STRING.findall(text)}


def _blank_shared_strings(files: dict[str, bytes], unused: set[int]) -> None:
    """Empty the texts that only dropped cells had, lest they be handed on within the file."""
    numbers = count()
    for name in _related(files, _book_file(files)).values():
        if unused and "sharedstrings" in name.lower():
            files[name] = _STRING_ITEM.sub(
                lambda item: (
                    f"<{item[1]}si><{item[1]}t/></{item[1]}si>"
                    if next(numbers) in unused
                    else item[0]
                ),
                files[name].decode(),
            ).encode()


def _recalculating(book: str) -> str:
    """Have Excel work the formulas out on opening, as it trusts their saved results otherwise."""
    if found := re.search(r"<((?:\w+:)?calcPr)\b([^>]*?)(/?>)", book):
        attributes = _without(found[2], "fullCalcOnLoad")
        return book.replace(found[0], f'<{found[1]}{attributes} fullCalcOnLoad="1"{found[3]}')
    *_, last = re.finditer(
        r"</(\w+:|)(?:sheets|functionGroups|externalReferences|definedNames)>", book
    )
    return f'{book[: last.end()]}<{last[1]}calcPr fullCalcOnLoad="1"/>{book[last.end() :]}'


def _sheet_file(files: dict[str, bytes], title: str) -> str:
    book = _book_file(files)
    sheets = parse_xml(files[book], book).iterfind(".//{*}sheet")
    sheet = next(one for one in sheets if one.get("name") == title)
    return _related(files, book)[next(v for key, v in sheet.items() if key.endswith("}id"))]


def _rename_table_columns(files: dict[str, bytes], name: str, sheet: EditedTable) -> None:
    """Give a table's columns their header cells' names, or Excel calls the file damaged."""
    for table in (one for one in _related(files, name).values() if "/tables/" in one):
        for old, new in zip(sheet.trace.header, sheet.header, strict=False):
            before, after = (f" name={quoteattr(one)}".encode() for one in (old, new))
            head, mark, columns = files[table].partition(b"tableColumns")
            files[table] = head + mark + columns.replace(before, after)


def _attribute(attributes: str, name: str) -> str:
    found = re.search(rf"""\s{name}=["']([^"']*)""", attributes)
    return found[1] if found else ""


def _without(attributes: str, names: str) -> str:
    return re.sub(rf"""\s({names})=("[^"]*"|'[^']*')""", "", attributes)


# A cell's attributes less its place, and its content.
_Cells = dict[int, tuple[str, str]]


class _Worksheet:
    def __init__(self, text: str, sheet: EditedTable) -> None:
        if not (data := _DATA.search(text)):
            raise UnwritableError("its sheet is not laid out as Excel writes one")
        self._before, self._after = text[: data.start(2)], text[data.end(2) :]
        self._prefix, self._sheet = data[1], sheet
        self._rows: dict[int, re.Match[str]] = {}
        number = 0
        for row in _ROW.finditer(data[2]):
            self._rows[number := int(_attribute(row[2], "r") or number + 1)] = row
        # A new cell is written like the first one of its column.
        self._models: _Cells = {}
        for number in sheet.trace.numbers[:200]:
            filled = {at: cell for at, cell in self._cells(number).items() if cell[1]}
            self._models = filled | self._models

    def _cells(self, number: int) -> _Cells:
        cells, at = {}, -1
        for cell in _CELL.finditer(self._rows[number][3] or ""):
            letters = _attribute(cell[2], "r").rstrip("0123456789")
            at = column_index_from_string(letters) - 1 if letters else at + 1
            cells[at] = _without(cell[2], "r"), cell[3] or ""
        return cells

    def text(self, is_anchored: bool) -> str:
        records, rows, further = self._sheet.rows(), [], []
        shift = 0
        for number, row in self._rows.items():
            if number in self._sheet.trace.headings:
                rows.append(self._row(number + shift, row[2], self._heading(number)))
            elif number not in records:
                rows.append(
                    self._row(number + shift, row[2], self._cells(number)) if shift else row[0]
                )
            elif is_anchored:
                some = records[number]
                if some and self._sheet.is_own(some[0]) and some[0].number == number:
                    cells = self._edited(some.pop(0), is_copy=False)
                else:
                    cells = {
                        at: cell if _FORMULA.search(cell[1]) else (_without(cell[0], "t"), "")
                        for at, cell in self._cells(number).items()
                    }
                rows.append(self._row(number, row[2], cells))
                further += some
            else:
                for offset, record in enumerate(records[number]):
                    cells = self._edited(record, is_copy=False)
                    rows.append(self._row(number + shift + offset, row[2], cells))
                shift += len(records[number]) - 1
        for number, record in enumerate(further, max(self._rows) + 1):
            rows.append(self._row(number, "", self._edited(record, is_copy=True)))
        # The size is optional, and readers that trust a stale one miss rows.
        before = re.sub(r"<(\w+:)?dimension\b[^>]*/>", "", self._before)
        return before + "".join(rows) + self._after

    def _row(self, number: int, attributes: str, cells: _Cells) -> str:
        tag = self._prefix
        body = "".join(
            f'<{tag}c r="{get_column_letter(at + 1)}{number}"{own}>{content}</{tag}c>'
            for at, (own, content) in sorted(cells.items())
        )
        return f'<{tag}row r="{number}"{_without(attributes, "r|spans")}>{body}</{tag}row>'

    def _heading(self, number: int) -> _Cells:
        cells, old = self._cells(number), self._sheet.trace.header
        for at, name in enumerate(self._sheet.header):
            if old[at : at + 1] != [name]:
                cells[at] = self._text_cell(cells.get(at, cells[max(cells)])[0], name)
        return cells

    def _edited(self, record: EditedRow, *, is_copy: bool) -> _Cells:
        cells = self._cells(record.number) if self._sheet.is_own(record) else {}
        changes = self._sheet.changed_cells(record)
        for at in [at for at, cell in cells.items() if _FORMULA.search(cell[1])]:
            if is_copy:
                del cells[at]
                changes.update({at: record.cells[at]} if at < len(record.cells) else {})
            elif at in changes:
                raise UnwritableError(
                    f"the cell {get_column_letter(at + 1)}{record.number} is a formula"
                )
        for at, value in changes.items():
            model = self._models.get(self._sheet.like.get(at, at), (' t="s"', ""))
            cells[at] = self._cell(cells[at] if at in cells and cells[at][1] else model, value)
        return cells

    def _cell(self, like: tuple[str, str], value: str) -> tuple[str, str]:
        kind, attributes, tag = (
            _attribute(like[0], "t") or "n",
            _without(like[0], "t"),
            self._prefix,
        )
        if not value:
            return attributes, ""
        if kind == "b" and (flag := as_flag(value)) is not None:
            return f'{attributes} t="b"', f"<{tag}v>{int(flag)}</{tag}v>"
        if kind == "n" and (number := _as_number(value)):
            return attributes, f"<{tag}v>{number}</{tag}v>"
        return self._text_cell(attributes, value)

    def _text_cell(self, attributes: str, value: str) -> tuple[str, str]:
        tag, text = self._prefix, escape(value if unguard(value) == value else str(guard(value)))
        content = f'<{tag}is><{tag}t xml:space="preserve">{text}</{tag}t></{tag}is>'
        return f'{_without(attributes, "t")} t="inlineStr"', content


def _as_number(value: str) -> str:
    """How Excel stores a number or a date; "" for anything else."""
    if re.fullmatch(r"-?\d+(\.\d+)?", value) and as_text(float(value)) == value:
        return value
    with suppress(ValueError):
        if re.match(r"\d{4}-\d\d-\d\d", value):
            return as_text(to_excel(datetime.fromisoformat(value)))
    return ""

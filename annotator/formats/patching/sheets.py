"""The text of a table, row by row. A row that is not replaced is written back as it was."""

import csv
import io
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Protocol

from annotator.formats.patching import literals
from annotator.formats.patching.edits import UnwritableError
from annotator.formats.reading.cells import as_flag, parse_list
from annotator.formats.reading.spreadsheet import guard, unguard
from annotator.formats.reading.trace import Trace

_SAMPLE_CELLS = 50_000
_NULLS = ("null", "NaN")


def line_end(text: str) -> str:
    found = re.search(r"\r*\n|\r", text)
    return found[0] if found else "\n"


class Rows(Protocol):
    """Rows by number. `replaced` holds the rows, if any, that take the place of each."""

    replaced: dict[int, list[str]]

    def __getitem__(self, number: int) -> str: ...


class Lines:
    """A text's records by the number of their first line, without their line ends."""

    def __init__(self, text: str, delimiter: str = "") -> None:
        self._delimiter, self._end = delimiter, line_end(text)
        self._is_open = not text.endswith(("\n", "\r"))
        self._lines = io.StringIO(text + self._end * self._is_open, newline="").readlines()
        self.replaced: dict[int, list[str]] = {}

    def _record(self, number: int) -> list[str]:
        lines = self._lines
        if not self._delimiter or '"' not in lines[number - 1]:
            return lines[number - 1 : number]
        rest = (lines[at].lstrip("\ufeff") for at in range(number - 1, len(lines)))
        reader = csv.reader(rest, delimiter=self._delimiter, skipinitialspace=True)
        next(reader)
        return lines[number - 1 : number - 1 + reader.line_num]

    def __getitem__(self, number: int) -> str:
        return "".join(self._record(number)).lstrip("\ufeff").rstrip("\r\n")

    def text(self) -> str:
        lines = self._lines.copy()
        for number, rows in self.replaced.items():
            record = self._record(number)
            first, last = record[0], record[-1]
            mark, end = first[: -len(first.lstrip("\ufeff"))], last[len(last.rstrip("\r\n")) :]
            new = mark + "".join(row + end for row in rows) if rows else ""
            lines[number - 1 : number - 1 + len(record)] = [new] + [""] * (len(record) - 1)
        text = "".join(lines)
        return text.removesuffix("\n").removesuffix("\r") if self._is_open else text


class Elements:
    """The elements of a JSON list, numbered from 1. The list may be an object's only list."""

    def __init__(self, text: str, is_one: bool = False) -> None:
        self._document, self._key, self._is_one = text, None, is_one
        self._list = f"[{text}]" if is_one else text
        if self._list.lstrip()[0] == "{":
            members = literals.members(text).items()
            self._key, self._list = next(one for one in members if one[1][0] == "[")
        self._elements = literals.elements(self._list)
        self.replaced: dict[int, list[str]] = {}

    def __getitem__(self, number: int) -> str:
        return self._elements[number - 1]

    def text(self) -> str:
        indent = re.match(r"\s*\[(\s*)", self._list)
        gap = f",{indent[1]}" if indent and "\n" in indent[1] else literals.gap_in(self._list)
        new = [
            gap.join(self.replaced.get(number, [old])) or None
            for number, old in enumerate(self._elements, 1)
        ]
        text = literals.with_elements(self._list, new)
        if self._key is not None:
            return literals.with_members(self._document, {self._key: text})
        return text[1:-1] if self._is_one and len(literals.elements(text)) == 1 else text


class Members:
    """A JSON object from file names to tags. Each member is a row `{"image": …, "tags": …}`."""

    def __init__(self, text: str) -> None:
        self._text, self._members = text, literals.elements(text)
        self.replaced: dict[int, list[str]] = {}

    def __getitem__(self, number: int) -> str:
        [(name, tags)] = literals.members(f"{{{self._members[number - 1]}}}").items()
        return f'{{"image": {literals.quoted(name)}, "tags": {tags}}}'

    def _member(self, row: str, like: str) -> str:
        cells, [old] = literals.members(row), literals.members(f"{{{like}}}")
        member = literals.with_members(f"{{{like}}}", {old: cells.get("tags", "[]")})
        name = literals.value_of(cells["image"])
        return (member if name == old else literals.with_key(member, old, name, True))[1:-1]

    def text(self) -> str:
        new = [
            ", ".join(self._member(row, old) for row in self.replaced[number]) or None
            if number in self.replaced
            else old
            for number, old in enumerate(self._members, 1)
        ]
        return literals.with_elements(self._text, new)


class Sheet(ABC):
    """Rows whose cells are read and written as text, whatever kind of file holds them."""

    blank: str
    ascii = False  # whether lists within cells escape other characters

    def __init__(self, rows: Rows, trace: Trace) -> None:
        self.rows, self.trace, self.header = rows, trace, list(trace.header)

    def __getitem__(self, number: int) -> str:
        replaced = self.rows.replaced.get(number)
        return replaced[0] if replaced else self.rows[number]

    def sample(self) -> list[str]:
        """Rows from all over the table; all of a small one."""
        step = len(self.trace.numbers) * len(self.header) // _SAMPLE_CELLS + 1
        return [self[number] for number in self.trace.numbers[::step]]

    def add_columns(self, names: Sequence[str], fill: str, like: int) -> range:
        """Append columns, written in the manner of column `like`, and return their positions."""
        added = range(len(self.header), len(self.header) + len(names))
        if names:
            self._widen(names, fill, like)
            self.header += names
        return added

    def adopted(self, row: str, other: "Sheet") -> str:
        """As much of another file's row as can stand in this one unchanged."""
        return row

    @abstractmethod
    def _widen(self, names: Sequence[str], fill: str, like: int) -> None: ...

    @abstractmethod
    def rename(self, at: int, name: str) -> None: ...

    @abstractmethod
    def cells(self, row: str) -> list[str]: ...

    @abstractmethod
    def with_cells(self, row: str, values: Mapping[int, str]) -> str: ...


class DelimitedSheet(Sheet):
    """A field is a cell as it stands in the file, with its quotes and spaces."""

    rows: Lines

    def __init__(self, text: str, trace: Trace) -> None:
        super().__init__(Lines(text, trace.delimiter), trace)
        self._delimiter = trace.delimiter
        unquoted = f"[^{re.escape(trace.delimiter)}]*"
        self._field = re.compile(
            rf'( *(?:"(?:[^"]+|"")*+"?)?{unquoted}){re.escape(trace.delimiter)}'
        )
        fields = [self._fields(row)[: len(self.header)] for row in self.sample()]
        columns = [{one for one in column if one.strip()} for column in zip(*fields, strict=True)]
        self._indent = [" " * all(one[0] == " " for one in some or "-") for some in columns]
        self._bare_quotes = [any(re.match(r' *[^" ].*"', one) for one in some) for some in columns]
        image_is_quoted = all(map(self._is_quoted_by_choice, columns[trace.columns.image]))
        self._quoted = [
            all(one.lstrip(" ")[0] == '"' for one in some)
            and (image_is_quoted or any(map(self._is_quoted_by_choice, some)))
            for some in columns
        ]

    @property
    def blank(self) -> str:  # type: ignore[override]
        return self._delimiter * (len(self.header) - 1)

    def adopted(self, row: str, other: Sheet) -> str:
        is_alike = (other.header, other.trace.delimiter) == (self.trace.header, self._delimiter)
        return row if is_alike else self.blank

    def _split(self, row: str) -> list[str]:
        if '"' not in row:
            return row.split(self._delimiter)
        return self._field.findall(row + self._delimiter)

    def _fields(self, row: str) -> list[str]:
        """As many as the header has, or more that are empty. Surplus text belongs to the tags."""
        fields, width = self._split(row), len(self.header)
        used = len(fields)
        while used > width and not self._value(fields[used - 1]).strip():
            used -= 1
        if used > width:
            at = self.trace.columns.tags[0]
            last = at + used - width + 1
            fields[at:last] = [self._delimiter.join(fields[at:last])]
        return fields + [""] * (width - len(fields))

    def _value(self, field: str) -> str:
        if '"' in field:
            parts = next(csv.reader([field], delimiter=self._delimiter, skipinitialspace=True))
            field = self._delimiter.join(parts)
        else:
            field = field.lstrip(" ")
        return unguard(field)

    def _needs_quotes(self, value: str) -> bool:
        return any(mark in value for mark in (self._delimiter, '"', "\n", "\r"))

    def _is_quoted_by_choice(self, field: str) -> bool:
        return field.lstrip(" ")[:1] == '"' and not self._needs_quotes(self._value(field))

    def _written(self, value: str, old: str, at: int) -> str:
        """The field for a new value, in the manner of the old field or else of its column."""
        body = old.strip(" ")
        before = old[: len(old) - len(old.lstrip(" "))] if old else self._indent[at] * bool(value)
        after = old[len(old.rstrip(" ")) :] if body[:1] == '"' else ""
        value = value.removesuffix(after)
        # A number stays a number, and a start that the file had unguarded stays so.
        if as_flag(value) is None and not (value[:2] == body.lstrip('"')[:2] and value[0] != "'"):
            value = str(guard(value))
        checked = value
        if body[:1] != '"' and value[:1] != '"':
            checked = checked.replace('"', "") if self._bare_quotes[at] else checked
            checked = checked.replace(self._delimiter, "") if self._delimiter in old else checked
        if self._quoted[at] or self._is_quoted_by_choice(old) or self._needs_quotes(checked):
            value = '"' + value.replace('"', '""') + '"'
        return before + value + after

    def cells(self, row: str) -> list[str]:
        return [self._value(field) for field in self._fields(row)]

    def with_cells(self, row: str, values: Mapping[int, str]) -> str:
        fields = self._fields(row)
        changed = [at for at, value in values.items() if value != self._value(fields[at])]
        for at in changed:
            fields[at] = self._written(values[at], fields[at], at)
        length = len(self._split(row))
        while len(fields) > length and not fields[-1]:  # a short row stays short
            fields.pop()
        return self._delimiter.join(fields) if changed else row

    def _widen(self, names: Sequence[str], fill: str, like: int) -> None:
        width = len(self.header)
        self._quoted += [self._quoted[like]] * len(names)
        self._indent += [self._indent[-1]] * len(names)
        self._bare_quotes += [False] * len(names)
        filling = [self._written(fill, "", width)] * len(names)
        for number in self.trace.numbers:
            fields = self._fields(self[number])
            fields[width:width] = filling
            self.rows.replaced[number] = [self._delimiter.join(fields)]
        for number in self.trace.headings:
            fields = self._fields(self[number])
            fields[width:width] = [self._heading(name, fields[width - 1]) for name in names]
            self.rows.replaced[number] = [self._delimiter.join(fields)]

    def rename(self, at: int, name: str) -> None:
        self.header[at] = name
        for number in self.trace.headings:
            fields = self._fields(self[number])
            fields[at] = self._heading(name, fields[at])
            self.rows.replaced[number] = [self._delimiter.join(fields)]

    def _heading(self, name: str, like: str) -> str:
        name = str(guard(name))
        if self._is_quoted_by_choice(like) or self._needs_quotes(name):
            name = '"' + name.replace('"', '""') + '"'
        return " " * like.startswith(" ") + name


class ObjectSheet(Sheet):
    """JSON objects as rows. A cell is a string's content, or the JSON text of any other value."""

    blank = "{}"
    rows: Lines | Elements | Members

    def __init__(self, rows: Lines | Elements | Members, trace: Trace, ascii: bool) -> None:
        super().__init__(rows, trace)
        self.ascii = ascii
        sample = self.sample()
        self._gap = literals.gap_in(sample[0])
        self._keys = list(self.header)
        self._typed: set[int] = set()
        self._quotes_lists: set[int] = set()
        position = {name: at for at, name in enumerate(self.header)}
        for row in sample:
            for key, value in literals.members(row).items():
                self._keys[at := position[key.strip()]] = key
                if value[0] != '"' and value != "null":
                    self._typed.add(at)
                elif value[1] in "[({" and parse_list(json.loads(value)) is not None:
                    self._quotes_lists.add(at)

    @staticmethod
    def _value(literal: str) -> str:
        return json.loads(literal) if literal[0] == '"' else "" if literal in _NULLS else literal

    def _written(self, value: str, old: str, at: int) -> str:
        is_typed = at in self._typed and old[0] != '"'
        if is_typed or (value[:1] in ("[", "{") and at not in self._quotes_lists):
            with suppress(ValueError):
                if not isinstance(json.loads(value or "null"), str):
                    return value or "null"
        return literals.quoted(value, ascii=self.ascii)

    def cells(self, row: str) -> list[str]:
        members = literals.members(row)
        return [self._value(members.get(key, "null")) for key in self._keys]

    def with_cells(self, row: str, values: Mapping[int, str]) -> str:
        members, new = literals.members(row), {}
        for at, value in sorted(values.items()):
            if value != self._value(old := members.get(self._keys[at], "null")):
                new[self._keys[at]] = self._written(value, old, at)
        return literals.with_members(row, new, self._gap, self.ascii) if new else row

    def _widen(self, names: Sequence[str], fill: str, like: int) -> None:
        if taken := [name for name in names if name in self._keys]:
            raise UnwritableError(f"it already has a key '{taken[0]}' that holds something else")
        added = range(len(self._keys), len(self._keys) + len(names))
        self._keys += names
        if like in self._typed:
            self._typed.update(added)
        for number in self.trace.numbers if fill else ():
            self.rows.replaced[number] = [self.with_cells(self[number], dict.fromkeys(added, fill))]

    def rename(self, at: int, name: str) -> None:
        old, self.header[at], self._keys[at] = self._keys[at], name, name
        for number in self.trace.numbers:
            row = self[number]
            self.rows.replaced[number] = [literals.with_key(row, old, name, self.ascii)]

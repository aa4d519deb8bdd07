"""Weka's ARFF syntax, dense and sparse. (SciPy's reader takes neither sparse rows nor strings.)"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from annotator.errors import InputError
from annotator.formats.reading.text import read_lines
from annotator.utils import limits

TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%]+""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC, _OTHER = ("numeric", "real", "integer"), ("string", "date")


@dataclass(frozen=True)
class Attribute:
    """A number, one of the nominal `values`, or else text."""

    name: str
    is_numeric: bool
    values: tuple[str, ...] = ()


class Arff:
    """Reads the header at once, and the rows as they are asked for."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self.relation = ""
        self.attributes: list[Attribute] = []
        self._lines = enumerate(read_lines(path, encoding), 1)
        for number, line in self._lines:
            keyword, *rest = _tokens(line) or [""]
            match keyword.lower():
                case "@data":
                    return
                case "@relation":
                    self.relation = " ".join(map(unquoted, rest))
                case "@attribute":
                    self.attributes.append(_attribute(rest, f"{path}, line {number}"))
                    limits.check(len(self.attributes), 10 * limits.TAGS, "attributes", path)
                case other if other:
                    raise InputError(f"{path}, line {number}: expected @attribute or @data.")
        raise InputError(f"{path}: there is no @data line. The file is cut off, or is not ARFF.")

    def rows(self) -> Iterator[tuple[int, dict[int, str]]]:
        """Each row's line and values by position. A sparse row omits zeros and first values."""
        width = len(self.attributes)
        for number, line in self._lines:
            if not (tokens := _tokens(line)):
                continue
            if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":  # the row's weight
                del tokens[-3:]
            place = f"{self.path}, line {number}"
            if tokens[0] != "{":
                if len(tokens) != width:
                    raise InputError(f"{place}: {len(tokens)} values for {width} attributes.")
                yield number, dict(enumerate(map(unquoted, tokens)))
                continue
            positions, values = tokens[1:-1:2], tokens[2:-1:2]
            if tokens[-1] != "}" or len(positions) != len(values):
                raise InputError(f"{place}: a sparse row looks like {{0 1.5, 7 1}}.")
            if not all(one.isdecimal() and len(one) < 10 and int(one) < width for one in positions):
                raise InputError(f"{place}: positions must run from 0 to {width - 1}.")
            yield number, dict(zip(map(int, positions), map(unquoted, values), strict=True))


def _tokens(line: str) -> list[str]:
    tokens = TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def unquoted(token: str) -> str:
    if token[0] not in "'\"" or token[0] != token[-1]:
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _attribute(tokens: list[str], place: str) -> Attribute:
    if len(tokens) > 3 and tokens[1] == "{" and tokens[-1] == "}":
        return Attribute(unquoted(tokens[0]), False, tuple(map(unquoted, tokens[2:-1])))
    if len(tokens) > 1 and tokens[1].lower() in _NUMERIC + _OTHER:
        return Attribute(unquoted(tokens[0]), tokens[1].lower() in _NUMERIC)
    raise InputError(
        f"{place}: expected a name, in quotes if it has spaces, "
        "then numeric, string, date or values such as {0,1}."
    )

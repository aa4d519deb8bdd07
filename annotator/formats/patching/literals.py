"""Changing parts of a JSON or Python literal within its text, so that the rest keeps its form."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from annotator.formats.reading.cells import QUOTED

Span = tuple[int, int]

_DECODER = json.JSONDecoder()
_BETWEEN = re.compile(r"[\s,]*")
_COLON = re.compile(r"\s*:\s*")
_TOKEN = re.compile(rf"[ubr]?(?:{QUOTED.pattern})|[^\s,:\[\](){{}}]+|\S")
_OPENING, _CLOSING = ("[", "(", "{"), ("]", ")", "}")


class _Item(NamedTuple):
    """An element of a list, or a member of an object, whose key then comes before its value."""

    start: int
    key_end: int
    value: int
    end: int


def value_of(text: str) -> Any:
    """What a literal stands for. A number with a fraction stays text, as when tags are read."""
    with suppress(ValueError):
        return json.loads(text, parse_float=str)
    with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(text)
    return text


def _end(text: str, start: int) -> int:
    with suppress(ValueError):
        return _DECODER.raw_decode(text, start)[1]
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in _OPENING) - (token[0] in _CLOSING)
        if depth <= 0:
            return token.end()
    return len(text)


def _skip(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    return between.end() if between else at


def _items(text: str) -> list[_Item]:
    found = []
    at = _skip(text, _skip(text, 0) + 1)
    while at < len(text) and text[at] not in _CLOSING:
        end = _end(text, at)
        if colon := _COLON.match(text, end):
            found.append(_Item(at, end, colon.end(), _end(text, colon.end())))
        else:
            found.append(_Item(at, at, at, end))
        at = _skip(text, found[-1].end)
    return found


def elements(text: str) -> list[str]:
    return [text[item.start : item.end] for item in _items(text)]


def members(text: str) -> dict[Any, str]:
    """The text of each value of an object. A list has no members."""
    return {
        value_of(text[item.start : item.key_end]): text[item.value : item.end]
        for item in _items(text)
        if item.key_end > item.start
    }


def spliced(
    text: str, spans: Sequence[Span], new: Sequence[str | None], added: Sequence[str], gap: str
) -> str:
    """`text` with each span replaced, or dropped for None, and more after the last.

    What stands around and between the spans is kept. `gap` is for where the text shows none.
    """
    gaps = [text[before[1] : after[0]] for before, after in pairwise(spans)]
    gap = gaps[-1] if gaps else gap
    pieces = [(one, item) for one, item in zip([gap, *gaps], new, strict=True) if item is not None]
    pieces += [(gap, item) for item in added]
    body = "".join([part for piece in pieces for part in piece][1:])
    return text[: spans[0][0]] + body + text[spans[-1][1] :]


def with_elements(
    text: str, new: Sequence[str | None], added: Sequence[str] = (), gap: str = ", "
) -> str:
    """A list with each of its elements replaced, or dropped for None, and with more added."""
    inside, close = _skip(text, 0) + 1, len(text.rstrip()) - 1
    spans = [(item.start, item.end) for item in _items(text)]
    if not spans and not added:
        return text
    if all(one is None for one in new) and not (spans and added):
        return text[:inside] + gap.join(added) + text[close:]
    indent = text[inside : spans[0][0]]
    return spliced(text, spans, new, added, f",{indent}" if "\n" in indent else gap)


def with_members(text: str, values: dict[Any, str], gap: str = ", ", ascii: bool = False) -> str:
    """An object with these values under their keys. New keys go last, in the others' style."""
    items = _items(text)
    keys = [value_of(text[item.start : item.key_end]) for item in items]
    new = [
        text[item.start : item.value] + values.get(key, text[item.value : item.end])
        for key, item in zip(keys, items, strict=True)
    ]
    colon = text[items[-1].key_end : items[-1].value] if items else gap.replace(",", ":")
    mark = text[items[-1].start] if items else '"'
    added = [quoted(key, mark, ascii) + colon + values[key] for key in values if key not in keys]
    return with_elements(text, new, added, gap)


def with_key(text: str, old: str, new: str, ascii: bool) -> str:
    """An object with one of its keys renamed."""
    for item in reversed(_items(text)):
        if value_of(text[item.start : item.key_end]) == old:
            text = text[: item.start] + quoted(new, ascii=ascii) + text[item.key_end :]
    return text


def quoted(text: str, mark: str = '"', ascii: bool = False) -> str:
    return repr(text) if mark == "'" else json.dumps(text, ensure_ascii=ascii)


def gap_in(text: str) -> str:
    """Whether a JSON text has spaces after its commas and colons."""
    return "," if re.search(r'":\S', text[:1000]) else ", "

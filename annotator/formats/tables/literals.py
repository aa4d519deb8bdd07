"""Changing parts of a JSON or Python literal within its text, so that the rest keeps its form."""

import ast
import json
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from itertools import chain, pairwise, repeat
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


@dataclass(frozen=True)
class Style:
    """How a text quotes its strings, what follows its commas, and whether it keeps to ASCII."""

    mark: str = '"'
    gap: str = ", "
    escapes: bool = False

    @classmethod
    def of_json(cls, text: str, codec: str = "utf-8") -> "Style":
        escapes = not codec.startswith("utf") or (text.isascii() and "\\u" in text)
        return cls('"', "," if re.search(r'":\S', text[:1000]) else ", ", escapes)

    def written(self, value: Any) -> str:
        if isinstance(value, dict):
            colon = ":" if self.gap == "," else ": "
            pairs = (self.written(key) + colon + self.written(one) for key, one in value.items())
            return f"{{{self.gap.join(pairs)}}}"
        if isinstance(value, list):
            return f"[{self.gap.join(map(self.written, value))}]"
        if isinstance(value, Decimal):
            return str(value)
        return repr(value) if self.mark == "'" else json.dumps(value, ensure_ascii=self.escapes)


_PLAIN = Style()


def value_of(text: str) -> Any:
    """What a literal stands for. Tuples and sets give lists, and fractions keep their digits."""
    with suppress(ValueError):
        return json.loads(text, parse_float=Decimal)
    if text[0] in _OPENING:
        values = {key: value_of(one) for key, one in members(text).items()}
        return values or [value_of(one) for one in elements(text)]
    with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(text)
    return text


def rewritten(text: str, value: Any, style: Style) -> str:
    """The literal `text` changed to stand for `value`. Whatever is equal keeps its form."""
    if repr(old := value_of(text)) == repr(value):
        return text
    if isinstance(old, dict) and isinstance(value, dict):
        texts = members(text)
        values = {key: rewritten(texts.get(key, "null"), one, style) for key, one in value.items()}
        return with_members(text, dict.fromkeys(texts) | values, style)
    if not (isinstance(old, list) and isinstance(value, list)):
        return style.written(value)
    olds, news = elements(text), list[str]()
    matcher = SequenceMatcher(None, [*map(repr, old)], [*map(repr, value)], autojunk=False)
    for _, start, end, first, last in matcher.get_opcodes():
        models = chain(olds[start:end], repeat("null"))
        news += [
            rewritten(like, one, style)
            for one, like in zip(value[first:last], models, strict=False)
        ]
    places: list[str | None] = [*news, *[None] * len(olds)][: len(olds)]
    text = with_elements(text, places, news[len(olds) :], style.gap)
    return f"({news[0]},)" if text[0] == "(" and len(news) == 1 else text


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


def with_members(
    text: str,
    values: Mapping[Any, str | None],
    style: Style = _PLAIN,
    names: Mapping[str, str] = {},
) -> str:
    """An object with these values under their keys, less those that are None, and new `names`.

    New keys go last, in the others' style.
    """
    items, new, colon, unused = _items(text), [], style.gap.replace(",", ":"), dict(values)
    for item in items:
        key, colon = text[item.start : item.key_end], text[item.key_end : item.value]
        value = values.get(name := value_of(key), text[item.value : item.end])
        unused.pop(name, None)
        new.append(value and (style.written(names[name]) if name in names else key) + colon + value)
    added = [style.written(names.get(key, key)) + colon + one for key, one in unused.items() if one]
    return with_elements(text, new, added, style.gap)

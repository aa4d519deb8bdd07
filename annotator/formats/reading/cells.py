"""Reading the tags out of a cell, and writing a cell that reads back the same."""

import ast
import json
import math
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from annotator.wording import option

# Text still to be split, or tags that the source already holds apart.
Cell = str | tuple[str, ...]

SPACE, WHOLE = " ", ""
_CELLS_SAMPLED = 1_000
_MARKS = (";", "|", ",", "\n", "；", "，", "、")
_SEPARATOR_NAMES = {"space": SPACE, "none": WHOLE, "tab": "\t", "\\t": "\t", "newline": "\n"}
_SEPARATOR_NAMES |= {"comma": ",", "semicolon": ";", "pipe": "|"}
# Image boards have tags such as `;d` and `:|`, whose marks separate nothing.
_EMOTICON = re.compile(r"(?<![^\s,])(>?;[^\s,]{1,2}|[:>]+\||<?\|+>?_<?\|+>?)(?![^\s,])")

# Where Label Studio, Hugging Face and their like keep the tags within an object.
TAG_KEYS = re.compile(r"choices|taxonomy|\w*labels?|tags?|categor(y|ies)|name")
QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")

_TRUE = ("1", "true", "yes", "y", "x", "✓", "✔", "wahr", "vrai", "verdadero", "ja", "oui")
_FALSE = ("0", "-1", "", "false", "no", "n", "-", "falsch", "faux", "falso", "nein", "non")
UNKNOWN = ("na", "n/a", "nan", "null", "none", "?")
_FLAGS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE + UNKNOWN, False)
_NUMBERS = {1.0: True, 0.0: False, -1.0: False}


def as_text(value: Any) -> str:
    """A typed value as it would be shown; whole numbers have no `.0`."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_cell(value: Any) -> Cell:
    if isinstance(value, dict) and "path" in value:  # a Hugging Face image
        return as_text(value["path"])
    return tuple(tags_within(value)) if isinstance(value, list | tuple | dict) else as_text(value)


def as_flag(cell: Cell) -> bool | None:
    """What a cell of a 0/1 column says, or None if it is no such cell."""
    if not isinstance(cell, str):
        return None
    text = cell.strip().lower()
    if text not in _FLAGS and text[-1].isdigit():
        with suppress(ValueError):
            return _NUMBERS.get(float(text.replace(",", ".")))
    return _FLAGS.get(text)


@lru_cache(maxsize=4096)
def is_zero(cell: Cell) -> bool:
    """Whether a cell says 0 or no. A blank, `NA` or -1 says only that there is no figure."""
    text = cell.strip("% ").lower() if isinstance(cell, str) else ""
    return as_flag(text) is False and text not in UNKNOWN and text[:1] not in ("", "-")


def is_denied(members: Mapping[Any, Any]) -> bool:
    """Whether an object such as `{"label": "cat", "confidence": 0}` takes its own tag away."""
    return is_zero(as_text(members.get("confidence")))


def tags_within(value: Any) -> list[str]:
    if isinstance(value, dict):
        if named := [item for key, item in value.items() if TAG_KEYS.fullmatch(str(key))]:
            return [] if is_denied(value) else tags_within(named)
        are_flags = all(item in (0, 1, None) for item in value.values())
        return [as_text(key) for key, item in value.items() if are_flags and item]
    if isinstance(value, list | tuple | set):
        return [tag for item in value for tag in tags_within(item)]
    return [as_text(value)]


def parse_list(text: str) -> tuple[str, ...] | None:
    """The tags of a cell written as a JSON, Python or NumPy list; None for any other cell."""
    text = text.strip()
    if text[:1] + text[-1:] not in ("[]", "{}", "()"):
        return None
    with suppress(ValueError, RecursionError):
        return tuple(tags_within(json.loads(text, parse_float=str)))
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        # NumPy prints no commas, and Python would run the neighbouring strings together.
        if not QUOTED.sub("", text[1:-1]).strip():
            return tuple(ast.literal_eval(item) for item in QUOTED.findall(text))
        if isinstance(value := ast.literal_eval(text), list | tuple | set | dict):
            return tuple(tags_within(sorted(value) if isinstance(value, set) else value))
    if re.fullmatch(r"\[[^\[\];'\"]*,[^\[\];'\"]*\]", text):
        return tuple(item.strip() for item in text[1:-1].split(","))
    return None


def separator_named(option: str) -> str:
    return _SEPARATOR_NAMES.get(option.lower(), option)


def choose_separator(
    texts: Collection[str],
    preferred: str = "",
    spaces_above: float = 0.5,
    marks: Sequence[str] = _MARKS,
) -> str:
    """What separates the tags in a column's distinct cells; `preferred` wins unless it is stray."""
    start = [_EMOTICON.sub("_", text) for text in islice(texts, _CELLS_SAMPLED)]
    if preferred and 3 * sum(preferred in text for text in start) > len(start):
        return preferred
    plain = [_EMOTICON.sub("_", text) if ";" in text or "|" in text else text for text in texts]
    uses = {mark: sum(mark in text.strip() for text in plain) for mark in marks}
    mark = max(uses, key=uses.__getitem__)
    if preferred and any(preferred in text for text in plain):
        is_rare = 3 * uses.get(preferred, 0) <= uses[mark]
        return mark if is_rare and _is_stray(preferred, mark, plain) else preferred
    # One stray comma does not outweigh a column of long word lists.
    if uses[mark] and 10 * uses[mark] >= sum(len(text.split()) > 2 for text in texts):
        return mark
    # Where another separator is the rule, cells that all have as many words are names: `red car`.
    are_names = preferred and len({len(text.split()) for text in texts} - {0}) == 1
    if not are_names and spaces_above < 1:
        words = _pieces(texts, SPACE)
        # The less evidence it takes to cut at spaces, the more it takes to show names.
        if _recombination(words) > spaces_above and not _are_names(
            words, 2 if spaces_above > 0 else 4
        ):
            return SPACE
    return mark if uses[mark] else WHOLE


def _pieces(texts: Iterable[str], separator: str) -> set[tuple[str, ...]]:
    return {tuple(map(str.strip, split_text(text.lower(), separator))) for text in texts}


def _recombination(cells: set[tuple[str, ...]]) -> float:
    """The share of the pieces of several-piece cells that also occur in a different cell.

    Tags recombine freely (`clear primary`, `haze primary`); the words of a name mostly do not.
    """
    uses = Counter(word for cell in cells for word in set(cell))
    words = [word for cell in cells if len(cell) > 1 for word in cell]
    return sum(uses[word] > 1 or word.isdigit() for word in words) / max(len(words), 1)


def _are_names(cells: set[tuple[str, ...]], least: int) -> bool:
    """Whether cells are names of several words, rather than tags parted by spaces.

    Like `fox terrier` and `bull terrier`, most have a word of their own and share an end.
    """
    several = [cell for cell in cells if len(cell) > 1]
    uses = Counter(word for cell in cells for word in set(cell))
    with_own = sum(any(uses[word] == 1 for word in cell) for cell in several)
    if len(several) < least or 2 * with_own <= len(several):
        return False
    if 2 * sum(any("_" in word or word.isdigit() for word in cell) for cell in several) >= len(
        several
    ):
        return False
    first, last = (Counter(cell[at] for cell in several) for at in (0, -1))
    shared = [word for word, count in uses.items() if count > 1]
    at_an_end = sum(uses[word] in (first[word], last[word]) for word in shared)
    return at_an_end >= 0.7 * len(shared) and sum(map(len, several)) <= 3 * len(several)


def are_classes(texts: Collection[str], rows: int) -> bool:
    """Whether texts with spaces are class names, rather than lists of tags.

    Over many rows, tags combine in more ways than there are tags. Names just recur.
    """
    if not 10 <= len(texts) <= rows / 5:
        return False
    cells = _pieces(texts, SPACE)
    words = {word for cell in cells if len(cell) > 1 for word in cell}
    stand_alone = sum((word,) in cells for word in words)
    return len(words) > sum(len(cell) > 1 for cell in cells) and 4 * stand_alone < len(words)


def _is_stray(mark: str, other: str, texts: Collection[str]) -> bool:
    """Whether the mark is part of a few tags, as in `steins;gate`, in long lists cut by another."""
    marked = [text.strip() for text in texts if mark in text]
    rest = {text.strip() for text in texts if mark not in text}
    if any(one.endswith(mark) or rest & set(map(str.strip, one.split(mark))) for one in marked):
        return False
    cells = _pieces(texts, other)
    are_long = sum(map(len, cells)) > 2.5 * len(cells)
    return are_long and _recombination(cells) > 0.5 and any(other in one for one in marked)


def split_text(text: str, separator: str) -> tuple[str, ...]:
    if separator == WHOLE:
        return (text,)
    if separator == SPACE:
        return tuple(text.split())
    return tuple(text.split(separator))


def describe_separator(separator: str, texts: Collection[str]) -> str | None:
    """A sentence for the user wherever another reading was possible."""
    if separator in (SPACE, WHOLE):
        example = next((text.strip()[:80] for text in texts if len(text.split()) > 1), None)
        if example is None:
            return None
        if separator == SPACE:
            return (
                f"Spaces separate tags, so '{example}' is {len(example.split())} tags. "
                f"Use {option('tag-separator', 'none')} to read each cell as one tag."
            )
        return (
            f"Each cell is one tag, such as '{example}'. "
            f"Use {option('tag-separator', 'space')} if spaces separate the tags."
        )
    for mark in _MARKS[:3]:
        tags = (tag for text in texts if mark in text for tag in text.split(separator))
        if mark != separator and (example := next((tag for tag in tags if mark in tag), None)):
            return (
                f"{separator!r} separates tags, so '{example.strip()[:80]}' is one tag. "
                f"Use {option('tag-separator')} to change that."
            )
    start = list(islice(texts, _CELLS_SAMPLED)) if separator == "," else []
    cut = [text.strip() for text in start if "," in text.strip(", ")]
    if cut and not _recombination(_pieces(start, separator)):
        return (
            f"Commas separate tags, so '{cut[0][:80]}' is several tags. "
            f"Use {option('tag-separator', 'none')} to read each cell as one tag."
        )
    return None


def join_tags(tag_lists: Iterable[Sequence[str]], separator: str) -> list[str]:
    """Each list as a cell that reads back the same where `separator` is the preferred one."""
    mark = separator.strip()
    joined, plain = [], {}
    for row, tags in enumerate(tag_lists):
        text = separator.join(tags)
        clashes = any(mark in tag or len(tag.splitlines()) > 1 for tag in tags)
        if clashes or parse_list(text) is not None:
            text = json.dumps(list(tags), ensure_ascii=False)
        elif text:
            plain[text] = row
        joined.append(text)
    # With no separator anywhere, `blue sky` or `a|b` might be cut in two. A single one settles it.
    if choose_separator(plain, mark) not in (mark, WHOLE):
        joined[next(iter(plain.values()))] += mark
    return joined


def marks_cell(tags: Sequence[str]) -> str:
    """The cell that says which of an image's tags are machine tags."""
    text = ";".join(sorted(tags))
    return (
        text
        if marks_in(text) == tuple(sorted(tags)) or not tags
        else json.dumps(sorted(tags), ensure_ascii=False)
    )


def marks_in(cell: Cell) -> tuple[str, ...]:
    return (parse_list(cell) or split_text(cell, ";")) if isinstance(cell, str) else cell

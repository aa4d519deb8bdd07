"""The tags within the text of a .txt sidecar."""

import re
from collections.abc import Iterable, Sequence

from annotator.formats.reading import cells
from annotator.tags import tag_key
from annotator.wording import option

# Training scripts cut a caption into parts with these. `SPRING BREAK` is a tag.
MARKER = re.compile(r"\|{3,}|;{3,}|(?<![^\s,])(?<![A-Z]{2} )BREAK(?![^\s,])(?! [A-Z]{2})")
_WEIGHTED = re.compile(r"\(\s*([^():]*[^():\s\d])\s*:\s*\d*\.?\d+\s*\)")  # (sky:1.2)


def unweighted(piece: str) -> str:
    return weighted[1] if (weighted := _WEIGHTED.fullmatch(piece)) else piece


def _parts(text: str) -> list[str]:
    return MARKER.sub("\n", text).strip().splitlines()


def _hold_one_tag_a_line(texts: Sequence[str]) -> bool:
    """Whether most files have several lines, and few of those lines a separator."""
    files = [text.strip().splitlines() for text in texts if text.strip()]
    lines = [line for some in files for line in some]
    are_long = 2 * sum(len(some) > 1 for some in files) > len(files)
    return are_long and 3 * sum(bool(re.search("[,;|]", line)) for line in lines) < len(lines)


class Dialect:
    """What separates the tags in the sidecars of one folder. A line end or a marker always does."""

    def __init__(self, texts: Sequence[str], named: str | None) -> None:
        self._texts = [text for text in texts if cells.parse_list(text) is None]
        files = list(map(_parts, self._texts))
        self._lines = dict.fromkeys(line for lines in files for line in lines).keys()
        self._one_a_line = any(len(lines) > 1 for lines in files)
        self._is_named = named is not None
        if named is not None:
            self.separator = cells.separator_named(named)
        elif _hold_one_tag_a_line(self._texts):
            self.separator = cells.WHOLE
        else:
            self.separator = cells.choose_separator(
                self._lines, ",", 1 if self._one_a_line else 0.5
            )

    def describe(self) -> str | None:
        if marker := next(filter(None, map(MARKER.search, self._texts)), None):
            return f"'{marker[0]}' marks a part of a caption, and is no part of a tag."
        if self._is_named:
            return None
        if self._one_a_line:
            if not (example := next((line for line in self._lines if "," in line), "")):
                return None
            how, other = (
                ("one tag", "comma") if self.separator != "," else ("several tags", "newline")
            )
            return f"'{example[:80]}' is {how}; {option('tag-separator', other)} changes that."
        sentence = cells.describe_separator(self.separator, self._lines)
        return sentence and sentence.replace("ach cell", "ach line")

    def tags(self, text: str) -> list[str]:
        found: Iterable[str] | None = cells.parse_list(text)
        found = map(unweighted, self.as_written(text)) if found is None else found
        return [tag for tag in found if tag_key(tag)]

    def as_written(self, text: str) -> list[str]:
        pieces = (piece for one in _parts(text) for piece in cells.split_text(one, self.separator))
        return [piece.strip() for piece in pieces if tag_key(piece)]

"""The text of a .txt sidecar: reading its tags, and changing them without changing its layout."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from annotator.errors import InputError
from annotator.formats.reading import cells
from annotator.formats.reading.boxes import is_yolo
from annotator.formats.tag_edits import Edit
from annotator.tags import tag_key, tag_keys

_LINE_END = re.compile(r"\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
# Training scripts cut a caption into parts with these. `SPRING BREAK` is a tag.
_MARKER = re.compile(r"\|{3,}|;{3,}|(?<![^\s,])(?<![A-Z]{2} )BREAK(?![^\s,])(?! [A-Z]{2})")
_WEIGHTED = re.compile(r"\(\s*([^():]*[^():\s\d])\s*:\s*\d*\.?\d+\s*\)")  # (sky:1.2)


def _bare(piece: str) -> str:
    return weighted[1] if (weighted := _WEIGHTED.fullmatch(piece)) else piece


def _parts(text: str) -> list[str]:
    return _MARKER.sub("\n", text).strip().splitlines()


def _ends_a_part(gap: str) -> bool:
    return bool(_LINE_END.search(gap) or _MARKER.search(gap))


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
        else:
            self.separator = cells.choose_separator(
                self._lines, ",", 1 if self._one_a_line else 0.5
            )

    def describe(self) -> str | None:
        if marker := next(filter(None, map(_MARKER.search, self._texts)), None):
            return f"'{marker[0]}' marks a part of a caption, and is no part of a tag."
        if self._is_named or self._one_a_line:
            return None
        sentence = cells.describe_separator(self.separator, self._lines)
        return sentence and sentence.replace("ach cell", "ach line")

    def tags(self, text: str) -> list[str]:
        found: Iterable[str] | None = cells.parse_list(text)
        found = map(_bare, self._as_written(text)) if found is None else found
        return [tag for tag in found if tag_key(tag)]

    def _as_written(self, text: str) -> list[str]:
        pieces = (piece for one in _parts(text) for piece in cells.split_text(one, self.separator))
        return [piece.strip() for piece in pieces if tag_key(piece)]

    def _pieces(self, text: str) -> tuple[list[str], list[str]]:
        """The tags with any weights, and the text before, between and after them."""
        tags, gaps, end = self._as_written(text), [], 0
        unmarked = _MARKER.sub(lambda marker: "\n" * len(marker[0]), text)
        for tag in tags:
            start = unmarked.index(tag, end)
            gaps.append(text[end:start])
            end = start + len(tag)
        return tags, [*gaps, text[end:]]

    @cached_property
    def _usual(self) -> tuple[str, str]:
        """What most files have between two tags, and at their end."""
        gaps = [gaps for tags, gaps in map(self._pieces, self._texts) if tags]
        ends = Counter("".join(_LINE_END.findall(one[-1])[:1]) for one in gaps)
        end = max(ends, key=ends.__getitem__, default="\n")
        if self.separator == cells.WHOLE:
            default = end or "\n" if self._is_named else ", "
        else:
            default = ", " if self.separator == "," else self.separator
        between = Counter(gap for one in gaps for gap in one[1:-1] if not _MARKER.search(gap))
        return max(between, key=between.__getitem__, default=default), end

    def edited(self, text: str, edit: Edit, file: Path) -> tuple[str, list[str]]:
        """The text after the edit, and the tags that it is meant to hold."""
        old = self.tags(text)
        new = [edit.spelled(tag) for tag in old]
        for index, tag in enumerate(new):
            is_renamed = tag and tag_key(tag) != tag_key(old[index])
            if (
                tag
                and is_renamed
                and tag_key(tag) in tag_keys(filter(None, new[:index] + new[index + 1 :]))
            ):
                new[index] = None
        had = {"", *tag_keys(filter(None, new))}
        added = [tag for tag in edit.added if tag_key(tag) not in had]
        tags = [*filter(None, new), *added]
        if tags == old:
            return text, tags
        if cells.parse_list(text) is not None:
            return _as_list(tags, text, file), tags
        pieces, gaps = self._pieces(text)
        new = [
            tag and one.replace(_bare(one), tag, 1) for tag, one in zip(new, pieces, strict=True)
        ]
        between, end = self._usual
        if own := Counter(gap for gap in gaps[1:-1] if not _MARKER.search(gap)):
            between = max(own, key=own.__getitem__)
        elif line_end := _LINE_END.search(text):
            between, end = _LINE_END.sub(line_end[0], between), line_end[0]
        start, end = (gaps[0], gaps[-1]) if old else ("", end)
        body = gap = ""
        for tag, after in zip(new, gaps[1:], strict=True):
            if tag:
                body, gap = body + (gap if body else "") + tag, after
            elif _ends_a_part(after) and not _ends_a_part(gap):
                gap = after  # the line or the part still ends here
        return (start + between.join(filter(None, [body, *added])) + end if tags else ""), tags


def _as_list(tags: list[str], text: str, file: Path) -> str:
    """The tags as a list, in the manner of the one that `text` may hold."""
    old, end = text.strip(), text[len(text.rstrip()) :]
    if old.startswith("['"):
        return repr(tags) + end
    value: object = tags
    if old.startswith("{") and cells.parse_list(old) is not None:
        value = _object_with(tags, old, file)
    indent = re.match(r"[\[{]\r?\n([ \t]*)", old)
    new = json.dumps(value, ensure_ascii=False, indent=indent[1] if indent else None)
    return (new.replace("\n", "\r\n") if "\r\n" in old else new) + end


def _object_with(tags: list[str], text: str, file: Path) -> dict[str, object]:
    with suppress(ValueError):
        fields = json.loads(text)
        for key, value in fields.items():
            if isinstance(value, list) and tuple(value) == cells.parse_list(text):
                return {**fields, key: tags}
    raise InputError(f"{file}: its tags are in a form that cannot be updated. Export elsewhere.")


def unmistakable(
    before: dict[Path, str],
    changed: dict[Path, str],
    tags: dict[Path, list[str]],
    named: str | None,
) -> dict[Path, str]:
    """`changed`, amended until every file of the folder reads as its `tags`.

    The separator is told from all the files together, so changing one can affect the others.
    """

    def misread(changes: dict[Path, str]) -> list[Path]:
        texts = before | changes
        dialect = Dialect(list(texts.values()), named)
        return [
            file
            for file, text in texts.items()
            if is_yolo(text) or dialect.tags(text) != tags[file]
        ]

    def listed(files: list[Path]) -> dict[Path, str]:
        texts = before | changed
        ends = {file: texts[file][len(texts[file].rstrip()) :] for file in files}
        return {file: json.dumps(tags[file], ensure_ascii=False) + ends[file] for file in files}

    separator = Dialect(list(before.values()), named).separator
    mark = separator or ("" if named is not None else ",")
    clashing = [file for file in changed if mark and any(mark in tag for tag in tags[file])]
    changed = changed | listed([one for one in clashing if cells.parse_list(changed[one]) is None])
    while wrong := misread(changed):
        # With no separator left anywhere, `blue sky` might be cut in two. A single one settles it.
        plain = [
            one for one, text in changed.items() if tags[one] and cells.parse_list(text) is None
        ]
        for file in plain[:1]:
            text = changed[file].rstrip()
            settled = changed | {file: text + mark + changed[file][len(text) :]}
            if not misread(settled):
                return settled
        changed = changed | listed([file for file in wrong if file in changed] or wrong)
    return changed

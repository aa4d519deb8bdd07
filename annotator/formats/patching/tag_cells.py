"""Changing the tags within a cell, in the syntax that the cell and its column use."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from annotator.formats.patching import literals
from annotator.formats.patching.edits import UnwritableError
from annotator.formats.patching.spelling import flag_words
from annotator.formats.reading.cells import (
    SPACE,
    TAG_KEYS,
    WHOLE,
    as_flag,
    as_text,
    is_denied,
    parse_list,
    split_text,
)
from annotator.tags import tag_key

Kept = Callable[[str], str | None]

_REGION_KEYS = re.compile(r"(rectangle|polygon|ellipse|keypoint|brush)labels")


@dataclass(frozen=True)
class ListSyntax:
    """How a list's tags are quoted and parted. The methods follow `cells.tags_within`."""

    mark: str = '"'
    gap: str = ", "
    ascii: bool = False

    def edit(self, text: str, kept: Kept, added: Sequence[str] = ()) -> str | None:
        """The literal with its tags changed; None if it was one tag, and that is gone."""
        if text[0] not in "[({":
            return self._tag(text, kept, added)
        if members := literals.members(text):
            named = {key: one for key, one in members.items() if TAG_KEYS.fullmatch(str(key))}
            if named and is_denied(members) and not added:
                return text
            if named:
                return self._object(text, named, kept, added)
            return self._flags(text, members, kept, added)
        return self._list(text, kept, added)

    def _written(self, tag: str, like: str = "") -> str:
        if like.isdigit() and re.fullmatch(r"0|[1-9][0-9]*", tag):
            return tag
        return literals.quoted(tag, self.mark, self.ascii)

    def _tag(self, text: str, kept: Kept, added: Sequence[str]) -> str | None:
        tag = as_text(literals.value_of(text))
        new = kept(tag)
        tags = [] if new is None else [text if new == tag else self._written(new, text)]
        if added:
            tags = [*(tags if tag else []), *(self._written(one, text) for one in added)]
        return f"[{self.gap.join(tags)}]" if len(tags) > 1 else next(iter(tags), None)

    def _object(
        self, text: str, named: dict[str, str], kept: Kept, added: Sequence[str]
    ) -> str | None:
        values = {}
        for key, value in named.items():
            if added and _REGION_KEYS.fullmatch(key):
                raise UnwritableError(f"its tags label regions, and '{added[0]}' has no region")
            values[key], added = self.edit(value, kept, added), ()
        if all(value is None for value in values.values()):
            return None
        return literals.with_members(text, {key: one or '""' for key, one in values.items()})

    def _flags(self, text: str, flags: dict[str, str], kept: Kept, added: Sequence[str]) -> str:
        if not all(as_flag(value) is not None for value in flags.values()):
            return text
        words = flag_words(flags.values(), numbers_only=True)
        values = {}
        for key in [key for key, value in flags.items() if as_flag(value)]:
            if (new := kept(as_text(key))) != as_text(key):
                values[key] = words[False]
                added = [*added, new] if new else added
        values |= dict.fromkeys(added, words[True])
        return literals.with_members(text, values, self.gap, self.ascii)

    def _list(self, text: str, kept: Kept, added: Sequence[str]) -> str:
        old = literals.elements(text)
        new = [self.edit(one, kept) for one in old]
        # An inner list is a path in a taxonomy, which goes with its last tag.
        new = [None if one == "[]" != was else one for one, was in zip(new, old, strict=True)]
        first = old[0] if old else ""
        key = next(filter(TAG_KEYS.fullmatch, map(str, literals.members(first))), "")
        if first[:1] == "[":
            more = [f"[{self._written(tag)}]" for tag in added]
        elif first[:1] != "{":
            more = [self._written(tag, first) for tag in added]
        elif key and literals.members(first)[key][0] != "[":
            colon = ":" if self.gap == "," else ": "
            more = [f"{{{self._written(key)}{colon}{self._written(tag)}}}" for tag in added]
        else:
            new[0], more = self.edit(first, kept, added), []
        text = literals.with_elements(text, new, more, self.gap)
        if text[0] == "(" and len(left := literals.elements(text)) == 1:
            return f"({left[0]},)"
        return text


class TagColumn:
    """Edits a column's cells, having learned its habits from a sample of them.

    `spare_list` is the form for several tags where the column shows none; else `;` joins them.
    """

    def __init__(
        self, sample: Iterable[str], separator: str, ascii: bool = False, spare_list: str = ""
    ) -> None:
        self.separator = separator
        self.tags: Counter[str] = Counter()
        self.holds_several = False
        gaps: Counter[str] = Counter()
        lists, plain = [], 0
        for text in sample:
            tags = self.read(text)
            self.tags.update(map(tag_key, tags))
            self.holds_several |= len(tags) > 1
            if parse_list(text) is not None:
                lists.append((min(len(tags), 2), -len(text), text.strip()))
            elif tags:
                plain += 1
                if len(spans := self._spans(text)) > 1:
                    gaps[text[spans[0][1] : spans[1][0]]] += 1
        self.has_lists = bool(lists)
        self._is_all_lists = self.has_lists and not plain
        self._gap = next(iter(gaps.most_common(1)), (separator or ";",))[0]
        self._example = max(lists)[2] if lists else spare_list
        gap = re.search(r"""['"\d}\]](, ?| )['"\d{\[]""", self._example)
        mark = re.search(r"""['"]""", self._example)
        self._syntax = ListSyntax(mark[0] if mark else '"', gap[1] if gap else ", ", ascii)

    def read(self, text: str) -> list[str]:
        tags = parse_list(text)
        tags = split_text(text, self.separator) if tags is None else tags
        return [tag for tag in tags if tag_key(tag)]

    def edit(self, text: str, kept: Kept, added: Sequence[str] = ()) -> str:
        old = self.read(text)
        tags = [*filter(None, map(kept, old)), *added]
        if tags == old:
            return text
        if parse_list(text) is not None:
            return self._edit_list(text, kept, added, tags)
        new = [tag for tag in tags if tag not in old]
        clash = next((tag for tag in new if self._would_be_cut(tag, len(tags))), None)
        needs_list = self._is_all_lists or (self.separator == WHOLE and len(tags) > 1)
        if self._example and (needs_list or clash):
            return self._edit_list("", kept, tags, tags)
        if clash:
            mark = "a space" if self.separator == SPACE else repr(self.separator or ";")
            raise UnwritableError(f"the tag '{clash}' holds {mark}, which separates its tags")
        if not tags:
            return ""
        if not (spans := self._spans(text)):
            return self._gap.join(added)
        remaining = [kept(text[start:end]) for start, end in spans]
        return literals.spliced(text, spans, remaining, added, self._gap)

    def _would_be_cut(self, tag: str, tags_in_cell: int) -> bool:
        return len(split_text(tag, self.separator or (";" if tags_in_cell > 1 else WHOLE))) > 1

    def _spans(self, text: str) -> list[literals.Span]:
        spans, at = [], 0
        for tag in split_text(text, self.separator):
            at = text.index(tag, at)
            if tag_key(tag):
                start = at + len(tag) - len(tag.lstrip())
                spans.append((start, at + len(tag.rstrip())))
            at += len(tag) + len(self.separator)
        return spans

    def _edit_list(self, text: str, kept: Kept, added: Sequence[str], tags: list[str]) -> str:
        old = text.strip()
        if not old[1:-1].strip():  # an empty cell takes the form of a full one
            old, kept = self._example, lambda _: None
        if old[0] == "[" and not re.search(r"""['"]""", old) and re.search(r"[^\W\d]", old):
            new = f"[{', '.join(tags)}]"  # [sky, sea]
        else:
            new = self._syntax.edit(old, kept, added) or ""
        if set(map(tag_key, self.read(new))) != set(map(tag_key, tags)):
            if "{" in old:
                raise UnwritableError(f"the cell '{old[:60]}' has no place for these tags")
            new = json.dumps(tags, ensure_ascii=self._syntax.ascii)
        return text.replace(text.strip(), new) if text.strip() else new

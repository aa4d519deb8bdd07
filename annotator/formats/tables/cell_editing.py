"""Changing the tags within a cell, in the syntax that the cell and its column use."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from annotator.errors import UnwritableError
from annotator.formats.reading.cells import (
    SPACE,
    TAG_KEYS,
    WHOLE,
    as_text,
    is_denied,
    parse_list,
    split_text,
)
from annotator.formats.tables import literals
from annotator.formats.tables.taxonomy import Taxonomy, are_paths
from annotator.tags import TagEdit, tag_key, tag_keys

_REGION_KEYS = re.compile(r"(rectangle|polygon|ellipse|keypoint|brush)labels")


def retagged(value: Any, edit: TagEdit, taxonomy: Taxonomy) -> Any:
    """A parsed cell with its tags edited, wherever `cells.tags_within` finds them.

    None if it was one tag, and that is gone.
    """
    if isinstance(value, list):
        return _retagged_list(value, edit, taxonomy)
    if isinstance(value, dict) and are_paths(value.get("taxonomy")):
        return value | {"taxonomy": taxonomy.edited(value["taxonomy"], edit)}
    if isinstance(value, dict):
        is_named = any(TAG_KEYS.fullmatch(str(key)) for key in value)
        return _retagged_object(value, edit, taxonomy) if is_named else _retagged_flags(value, edit)
    tag = as_text(value)
    if (new := edit.new_name(tag)) == tag and not edit.added:
        return value
    tags = [value if one == tag else _like(value, one) for one in (new, *edit.added) if one]
    return tags if len(tags) > 1 else next(iter(tags), None)


def _like(model: Any, tag: str) -> Any:
    """A new tag as a value that stands beside `model`."""
    if isinstance(model, list):
        return [tag]
    if isinstance(model, dict):
        return {_tag_key_of(model): tag}
    return int(tag) if type(model) is int and re.fullmatch(r"0|[1-9][0-9]*", tag) else tag


def _tag_key_of(model: dict[Any, Any]) -> str:
    return next(filter(TAG_KEYS.fullmatch, map(str, model)), "")


def _retagged_list(old: list[Any], edit: TagEdit, taxonomy: Taxonomy) -> list[Any]:
    first, rest = next(iter(old), ""), replace(edit, added=())
    # Objects that each hold a list, or flags, take the new tags into the first of them.
    holds_all = isinstance(first, dict) and isinstance(first.get(_tag_key_of(first), []), list)
    new = [
        retagged(one, edit if holds_all and not at else rest, taxonomy)
        for at, one in enumerate(old)
    ]
    left = [one for one, was in zip(new, old, strict=True) if one == was or one not in (None, [])]
    return left + [_like(first, tag) for tag in (() if holds_all else edit.added)]


def _retagged_object(
    old: dict[Any, Any], edit: TagEdit, taxonomy: Taxonomy
) -> dict[Any, Any] | None:
    if is_denied(old) and not edit.added:
        return old
    values = {}
    for key in [key for key in old if TAG_KEYS.fullmatch(str(key))]:
        if edit.added and _REGION_KEYS.fullmatch(key):
            raise UnwritableError(f"its tags label regions, and '{edit.added[0]}' has no region")
        values[key], edit = retagged(old[key], edit, taxonomy), replace(edit, added=())
    if all(one is None for one in values.values()):
        return None
    return old | {key: "" if one is None else one for key, one in values.items()}


def _retagged_flags(old: dict[Any, Any], edit: TagEdit) -> dict[Any, Any]:
    if not all(one in (0, 1, None) for one in old.values()):
        return old
    kind = next((type(one) for one in old.values() if one is not None), int)
    given = [as_text(key) for key, one in old.items() if one]
    tags = edit.applied_to(given)
    flags = {key: kind(0) if one and as_text(key) not in tags else one for key, one in old.items()}
    return flags | {tag: kind(1) for tag in tags if tag not in given}


class TagColumn:
    """Edits a column's cells, having learned its habits from a sample of them.

    `spare_list` is the form for several tags where the column shows none; else `;` joins them.
    """

    def __init__(
        self,
        sample: Iterable[str],
        separator: str,
        escapes: bool = False,
        spare_list: str = "",
        taxonomy: Taxonomy | None = None,
    ) -> None:
        self.separator, self._taxonomy = separator, taxonomy or Taxonomy()
        self.tags: Counter[str] = Counter()
        self.holds_several = False
        gaps: Counter[str] = Counter()
        lists, plain = [], 0
        for text in sample:
            tags = self.read(text)
            self.tags.update(map(tag_key, tags))
            self.holds_several |= len(tags) > 1
            if parse_list(text) is not None:
                self._taxonomy.learn(
                    literals.value_of(text.strip()) if "taxonomy" in text else None
                )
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
        self._style = literals.Style(mark[0] if mark else '"', gap[1] if gap else ", ", escapes)

    def read(self, text: str) -> list[str]:
        tags = parse_list(text)
        tags = split_text(text, self.separator) if tags is None else tags
        return [tag for tag in tags if tag_key(tag)]

    def edit(self, text: str, edit: TagEdit) -> str:
        old = self.read(text)
        if (tags := [*filter(None, map(edit.new_name, old)), *edit.added]) == old:
            return text
        if parse_list(text) is not None:
            return self._edit_list(text, edit, tags)
        new = [tag for tag in tags if tag not in old]
        clash = next((tag for tag in new if self._would_be_cut(tag, len(tags))), None)
        needs_list = self._is_all_lists or (self.separator == WHOLE and len(tags) > 1)
        if self._example and (needs_list or clash):
            return self._edit_list("", edit, tags)
        if clash:
            mark = "a space" if self.separator == SPACE else repr(self.separator or ";")
            raise UnwritableError(f"the tag '{clash}' holds {mark}, which separates its tags")
        if not (tags and (spans := self._spans(text))):
            return self._gap.join(tags)
        remaining = [edit.new_name(text[start:end]) for start, end in spans]
        return literals.spliced(text, spans, remaining, edit.added, self._gap)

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

    def _edit_list(self, text: str, edit: TagEdit, tags: list[str]) -> str:
        old = text.strip()
        if not old[1:-1].strip():  # An empty cell takes the form of a full one.
            old, edit = self._example, TagEdit(tags, tag_keys(self.read(self._example)))
        if old[0] == "[" and not re.search(r"""['"]""", old) and re.search(r"[^\W\d]", old):
            new = f"[{', '.join(tags)}]"  # [sky, sea]
        else:
            value = retagged(literals.value_of(old), edit, self._taxonomy)
            new = "" if value is None else literals.rewritten(old, value, self._style)
        if not tag_keys(self.read(new)) ^ tag_keys(tags) <= tag_keys(self._taxonomy.implied):
            if "{" in old:
                raise UnwritableError(f"the cell '{old[:60]}' has no place for these tags")
            new = json.dumps(tags, ensure_ascii=self._style.escapes)
        return text.replace(text.strip(), new) if text.strip() else new

"""The steps of a review, and what replaying them does to a collection."""

from __future__ import annotations

import unicodedata
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse

from annotator.collection import Collection

Verdict = tuple[str, str, bool]


@dataclass(frozen=True)
class Step:
    """One edit. `kind` says which fields count.

    "decide": each (image, tag, present) of `verdicts` holds.
    "rename": `tag` becomes `target`, merging with it if it exists.
    "imply": images with `tag` gain `target`, except the `spared`, where it had been rejected.
    """

    kind: str
    verdicts: Sequence[Verdict] = ()
    tag: str = ""
    target: str = ""
    spared: Sequence[str] = ()
    reason: str = ""
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value}

    @property
    def description(self) -> str:
        if self.kind == "rename":
            return f"“{self.tag}” becomes “{self.target}”"
        if self.kind == "imply":
            return f"“{self.tag}” implies “{self.target}”"
        images, tags, answers = (set(part) for part in zip(*self.verdicts, strict=True))
        what = f"“{min(tags)}”" if len(tags) == 1 else f"{len(tags):,} tags"
        where = min(images) if len(images) == 1 else f"{len(images):,} images"
        verb = "decided" if len(answers) == 2 else "confirmed" if True in answers else "ruled out"
        return f"{what} {verb} on {where}"


def folded(tag: str) -> str:
    """The form in which two spellings of one tag are equal."""
    return unicodedata.normalize("NFC", tag.strip()).lower()


def columns_by_folded_tag(collection: Collection) -> dict[str, int]:
    return {folded(tag): column for column, tag in enumerate(collection.tags)}


def replay(collection: Collection, steps: Iterable[Step]) -> Collection:
    """Steps that name an image or a tag which is no longer there pass over it."""
    for is_decision, run in groupby(steps, lambda step: step.kind == "decide"):
        if is_decision:
            collection = _decide(collection, [one for step in run for one in step.verdicts])
        else:
            for step in run:
                collection = (_rename if step.kind == "rename" else _imply)(collection, step)
    return collection


def standing_verdicts(steps: Iterable[Step]) -> dict[str, dict[str, bool]]:
    """The last word on each pair, by folded tag and image. Verdicts follow a renamed tag."""
    verdicts: dict[str, dict[str, bool]] = {}
    for step in steps:
        for image, tag, present in step.verdicts:
            verdicts.setdefault(folded(tag), {})[image] = present
        if step.kind == "rename":
            moved = verdicts.pop(folded(step.tag), {})
            merged = verdicts.setdefault(folded(step.target), {})
            for image, present in moved.items():
                merged[image] = present or merged.get(image, False)
    return verdicts


def rows_with(collection: Collection, tag: str) -> np.ndarray:
    column = columns_by_folded_tag(collection).get(folded(tag), -1)
    entries = np.flatnonzero(collection.labels.indices == column)
    return np.searchsorted(collection.labels.indptr, entries, side="right") - 1


def pair_matrix(pairs: Any, shape: tuple[int, int]) -> sparse.csr_array:
    """True at each (row, column) of `pairs`."""
    rows, columns = np.array(pairs, np.int32).reshape(-1, 2).T
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)


def _decide(collection: Collection, verdicts: Iterable[Verdict]) -> Collection:
    tags = list(collection.tags)
    columns = columns_by_folded_tag(collection)
    last_word = {}
    for image, tag, present in verdicts:
        if (row := collection.row_of.get(image)) is not None:
            column = columns.setdefault(folded(tag), len(tags))
            if column == len(tags):
                tags.append(tag)
            last_word[row, column] = present
    if not last_word:
        return collection
    old = collection.labels
    labels = sparse.csr_array((old.data, old.indices, old.indptr), (len(collection), len(tags)))
    pairs = np.array(list(last_word))
    differs = labels[pairs[:, 0], pairs[:, 1]] != np.array(list(last_word.values()))
    if not differs.any():
        return collection
    return _relabelled(collection, tags, labels != pair_matrix(pairs[differs], labels.shape))


def _imply(collection: Collection, step: Step) -> Collection:
    images = {collection.images[row] for row in rows_with(collection, step.tag)}
    return _decide(collection, [(one, step.target, True) for one in images.difference(step.spared)])


def _rename(collection: Collection, step: Step) -> Collection:
    columns = columns_by_folded_tag(collection)
    if (old := columns.get(folded(step.tag))) is None:
        return collection
    new = columns.get(folded(step.target), old)
    tags = list(collection.tags)
    tags[new] = step.target
    labels = collection.labels.copy()
    labels.indices[labels.indices == old] = new
    return _relabelled(collection, tags, _tidied(labels))


def _relabelled(collection: Collection, tags: list[str], labels: sparse.csr_array) -> Collection:
    """As `Collection.with_tags`, without a Python step for each image."""
    used = np.flatnonzero(np.bincount(labels.indices, minlength=len(tags))).tolist()
    order = sorted(used, key=lambda column: (tags[column].casefold(), tags[column]))
    if order != list(range(len(tags))):
        labels = _tidied(labels[:, order])
    edited = replace(collection, tags=tuple(tags[column] for column in order), labels=labels)
    vars(edited)["row_of"] = collection.row_of  # Rebuilding it would cost more than the edit.
    return edited


def _tidied(labels: sparse.csr_array) -> sparse.csr_array:
    fresh = sparse.csr_array((labels.data, labels.indices, labels.indptr), labels.shape)
    fresh.sum_duplicates()
    return fresh

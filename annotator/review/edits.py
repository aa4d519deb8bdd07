"""Changes to a collection's tags, quick at any size. Unknown images and tags are passed over."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from annotator.collection import Collection
from annotator.review.verdicts import folded, pair_matrix

if TYPE_CHECKING:
    import pandas as pd

Verdict = tuple[str, str, bool]


def _columns_by_folded_tag(collection: Collection) -> dict[str, int]:
    return {folded(tag): column for column, tag in enumerate(collection.tags)}


def rows_with(collection: Collection, tag: str) -> np.ndarray:
    column = _columns_by_folded_tag(collection).get(folded(tag), -1)
    entries = np.flatnonzero(collection.labels.indices == column)
    return np.searchsorted(collection.labels.indptr, entries, side="right") - 1


def with_pairs_set(collection: Collection, verdicts: Iterable[Verdict]) -> Collection:
    tags = list(collection.tags)
    columns = _columns_by_folded_tag(collection)
    answers = {}
    for image, tag, present in verdicts:
        if (row := collection.row_of.get(image)) is not None:
            column = columns.setdefault(folded(tag), len(tags))
            if column == len(tags):
                tags.append(tag)
            answers[row, column] = present
    if not answers:
        return collection
    old = collection.labels
    labels = sparse.csr_array((old.data, old.indices, old.indptr), (len(collection), len(tags)))
    pairs = np.array(list(answers))
    differs = labels[pairs[:, 0], pairs[:, 1]] != np.array(list(answers.values()))
    if not differs.any():
        return collection
    return _relabelled(collection, tags, labels != pair_matrix(pairs[differs], labels.shape))


def with_tag_renamed(collection: Collection, tag: str, target: str) -> Collection:
    columns = _columns_by_folded_tag(collection)
    if (old := columns.get(folded(tag))) is None:
        return collection
    new = columns.get(folded(target), old)
    tags = list(collection.tags)
    tags[new] = target
    labels = collection.labels.copy()
    labels.indices[labels.indices == old] = new
    return _relabelled(collection, tags, _tidied(labels))


def _relabelled(collection: Collection, tags: list[str], labels: sparse.csr_array) -> Collection:
    """As `Collection.with_tags`, without a Python step for each image."""
    used = np.flatnonzero(np.bincount(labels.indices, minlength=len(tags))).tolist()
    order = sorted(used, key=lambda column: (tags[column].casefold(), tags[column]))
    if order != list(range(len(tags))):
        labels = _tidied(labels[:, order])
    return updated(collection, tags=tuple(tags[column] for column in order), labels=labels)


def updated(collection: Collection, **fields: Any) -> Collection:
    """`dataclasses.replace` for fields other than the images."""
    edited = replace(collection, **fields)
    vars(edited)["row_of"] = collection.row_of  # Rebuilding it would cost more than the edit.
    return edited


def _tidied(labels: sparse.csr_array) -> sparse.csr_array:
    fresh = sparse.csr_array((labels.data, labels.indices, labels.indptr), labels.shape)
    fresh.sum_duplicates()
    return fresh


def differences(before: Collection, after: Collection) -> pd.DataFrame:
    """Between two states of the same images: `image`, `tag` and `change` (added or removed)."""
    import pandas as pd

    tags = sorted({*before.tags, *after.tags})
    column_of = {tag: column for column, tag in enumerate(tags)}

    def over_all_tags(collection: Collection) -> sparse.csr_array:
        moves = [(old, column_of[tag]) for old, tag in enumerate(collection.tags)]
        return collection.labels @ pair_matrix(moves, (len(moves), len(tags)))

    change = (over_all_tags(after).astype(np.int8) - over_all_tags(before)).sorted_indices().tocoo()
    return pd.DataFrame(
        {
            "image": [before.images[row] for row in change.row],
            "tag": [tags[column] for column in change.col],
            "change": np.where(change.data > 0, "added", "removed"),
        }
    )

"""The audit's one heavy computation. Its result is plain arrays, small enough to keep."""

from typing import NamedTuple

import numpy as np

from annotator import memory
from annotator.audit.evidence import FOLDS, Witnesses
from annotator.audit.judge import Suspects, judge
from annotator.audit.looks import look, shares
from annotator.audit.pairs import Pair, find_pairs, resemblances, swap_odds
from annotator.collection import Collection
from annotator.features.space import Space

FEWEST_IMAGES = 3
_NEIGHBOURS_KEPT = 30


class Examination(NamedTuple):
    """Rows and columns are the collection's."""

    missing: Suspects
    wrong: Suspects
    pairs: list[Pair]
    similar: np.ndarray  # each image's nearest tagged images, copies apart; -1 where they run out


def distinct_counts(collection: Collection, groups: np.ndarray) -> np.ndarray:
    """How many groups of copies carry each tag."""
    rows, columns = collection.labels.nonzero()
    width = len(collection.tags)
    pairs = np.unique(groups[rows].astype(np.int64) * width + columns)
    return np.bincount(pairs % max(width, 1), minlength=width)


def require_memory(collection: Collection, space: Space) -> None:
    images, tags = len(collection), int((collection.tag_counts >= FEWEST_IMAGES).sum())
    memory.require(
        16 * images * tags + 100 * tags**2 + space.working_bytes,
        f"Auditing {tags:,} tags on {images:,} images",
    )


def examine(collection: Collection, space: Space, groups: np.ndarray) -> Examination:
    judged = np.flatnonzero(distinct_counts(collection, groups) >= FEWEST_IMAGES)
    if not len(judged):
        nothing = Suspects(np.empty(0, int), np.empty(0, int), np.empty(0))
        return Examination(nothing, nothing, [], np.empty((len(collection), 0), int))
    require_memory(collection, space)

    labels = collection.labels[:, judged]
    share = shares(groups, collection.is_tagged)
    looks = look(space, labels, groups, share)
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % FOLDS
    evidence = Witnesses(looks, labels, np.diff(collection.labels.indptr), share).gather(folds)
    frequency = (share @ labels + 0.5) / (share.sum() + 1)
    resemblance = resemblances(looks.scores, labels, share)
    present = evidence.rows[evidence.present], evidence.columns[evidence.present]
    swapped = swap_odds(looks.scores, labels, resemblance)[present]
    missing, wrong = (
        suspects._replace(columns=judged[suspects.columns].astype(np.int32))
        for suspects in judge(evidence, folds, frequency, collection.is_tagged, swapped)
    )
    pairs = [
        pair._replace(first=int(judged[pair.first]), second=int(judged[pair.second]))
        for pair in find_pairs(looks.scores, labels, share, resemblance)
    ]
    heard_first = np.argsort(looks.say == 0, axis=1, kind="stable")[:, :_NEIGHBOURS_KEPT]
    similar = np.take_along_axis(np.where(looks.say > 0, looks.neighbours.rows, -1), heard_first, 1)
    return Examination(missing, wrong, pairs, similar)

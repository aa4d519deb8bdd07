"""The audit's one heavy computation. Its result is plain arrays, small enough to keep."""

from typing import NamedTuple

import numpy as np

from annotator.audit.classifier import RankedPairs, score_pairs
from annotator.audit.evidence import FOLDS, EvidenceBuilder
from annotator.audit.pairs import Pair, find_pairs, resemblances, swap_odds
from annotator.audit.visual import image_weights, score_visually
from annotator.collection import Collection
from annotator.kernels.space import Space
from annotator.utils import memory

FEWEST_IMAGES = 3
_NEIGHBOURS_KEPT = 30


class TagAudit(NamedTuple):
    """Rows and columns are the collection's."""

    missing: RankedPairs
    wrong: RankedPairs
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


def audit_tags(collection: Collection, space: Space, groups: np.ndarray) -> TagAudit:
    judged = np.flatnonzero(distinct_counts(collection, groups) >= FEWEST_IMAGES)
    if not len(judged):
        nothing = RankedPairs(np.empty(0, int), np.empty(0, int), np.empty(0))
        return TagAudit(nothing, nothing, [], np.empty((len(collection), 0), int))
    require_memory(collection, space)

    labels = collection.labels[:, judged]
    weights = image_weights(groups, collection.is_tagged)
    visual = score_visually(space, labels, groups, weights)
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % FOLDS
    evidence = EvidenceBuilder(visual, labels, np.diff(collection.labels.indptr), weights).gather(
        folds
    )
    frequency = (weights @ labels + 0.5) / (weights.sum() + 1)
    resemblance = resemblances(visual.scores, labels, weights)
    present = evidence.rows[evidence.present], evidence.columns[evidence.present]
    swapped = swap_odds(visual.scores, labels, resemblance)[present]
    missing, wrong = (
        suspects._replace(columns=judged[suspects.columns].astype(np.int32))
        for suspects in score_pairs(evidence, folds, frequency, collection.is_tagged, swapped)
    )
    pairs = [
        pair._replace(first=int(judged[pair.first]), second=int(judged[pair.second]))
        for pair in find_pairs(visual.scores, labels, weights, resemblance)
    ]
    voters_first = np.argsort(visual.vote_weights == 0, axis=1, kind="stable")[:, :_NEIGHBOURS_KEPT]
    similar = np.take_along_axis(
        np.where(visual.vote_weights > 0, visual.neighbours.rows, -1), voters_first, 1
    )
    return TagAudit(missing, wrong, pairs, similar)

"""Tags that get confused with each other, and in which of three ways."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from annotator.utils.parallel import blocks

IMPLIES, SYNONYMS, LOOK_ALIKE = "implies", "synonyms", "look-alike"
_SHORTLIST = 400
_FEWEST_IMAGES = 3
_EXAMPLES = 6
_LOWEST_SCORE = 0.1
_SYNONYM_LIKENESS = 0.65
_SYNONYM_RESEMBLANCE = 0.4


class Pair(NamedTuple):
    """Two columns, and for each side the rows that lack the other tag, most like it first."""

    first: int
    second: int
    kind: str
    score: float
    likeness: float
    examples_first: np.ndarray
    examples_second: np.ndarray


def find_pairs(
    scores: np.ndarray, labels: sparse.csr_array, weights: np.ndarray, resemblance: np.ndarray
) -> list[Pair]:
    """Strongest first. `scores` are held out, so they show what the pictures alone suggest."""
    by_tag = labels.tocsc()
    images_of = np.split(by_tag.indices, by_tag.indptr[1:-1])
    either_way = np.triu(np.maximum(resemblance, resemblance.T), 1)
    strongest = np.argsort(-either_way, axis=None, kind="stable")[: _SHORTLIST + 2 * len(images_of)]
    pairs = [
        _classify(int(a), int(b), images_of, scores, weights, resemblance)
        for a, b in zip(*np.unravel_index(strongest, either_way.shape), strict=True)
        if either_way[a, b] > 0
    ]
    return sorted((pair for pair in pairs if pair.score >= _LOWEST_SCORE), key=lambda p: -p.score)


def swap_odds(scores: np.ndarray, labels: sparse.csr_array, resemblance: np.ndarray) -> np.ndarray:
    """Images × tags: the odds that a tag stands in for a look-alike which the image lacks.

    The image's other tags cannot show this: `tiger` goes with `animal` as well as `lion` does.
    """
    together = (labels.T.astype(np.float32) @ labels).toarray()
    sizes = together.diagonal()
    mistaken_for = resemblance**2 * np.exp(-10 * together / np.minimum.outer(sizes, sizes))
    mistaken_for /= mistaken_for.sum(axis=1, keepdims=True) + 0.05
    odds = np.empty_like(scores)
    for rows in blocks(len(scores), 8192):
        fits = scores[rows].clip(0, 1)
        rivals = fits**3 * ~labels[rows].toarray()
        odds[rows] = rivals @ mistaken_for.astype(np.float32) / (fits**2 + 0.01)
    return odds


def resemblances(scores: np.ndarray, labels: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    """[a, b]: how much the images with a but not b look like b; 1 is as much as b's own."""
    weighted = sparse.csr_array(labels * weights[:, None])
    together = (weighted.T @ labels).toarray()
    sums = np.zeros(together.shape)
    for rows in blocks(len(scores), 8192):
        sums += weighted[rows].T @ (scores[rows] * ~labels[rows].toarray())
    sizes = together.diagonal()
    totals = weights @ scores
    own = np.asarray(weighted.multiply(scores).sum(axis=0))
    usual = (totals - own) / (weights.sum() - sizes + 1)
    only = sizes[:, None] - together
    # The added images and margin keep a few examples, or a tag that cannot be seen, near 0.
    excess = (sums - only * usual) / (only + _FEWEST_IMAGES)
    resemblance = excess / (np.maximum(own / sizes - usual, 0) + 0.05)
    return np.where(only > _FEWEST_IMAGES - 0.5, resemblance, 0).clip(0, 1)


def _inseparability(
    low: np.ndarray, high: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> float:
    """1 if `values` cannot rank the rows `high` above the rows `low`, 0 if it always does."""
    if not len(low) or not len(high):
        return 0.0
    low = low[np.argsort(values[low])]
    passed = np.concatenate([[0], np.cumsum(weights[low])])
    ends = [np.searchsorted(values[low], values[high], side) for side in ("left", "right")]
    area = np.average(passed[ends[0]] + passed[ends[1]], weights=weights[high]) / passed[-1] / 2
    return float(min(2 * (1 - area), 1))


def _classify(
    a: int,
    b: int,
    images_of: list[np.ndarray],
    scores: np.ndarray,
    weights: np.ndarray,
    resemblance: np.ndarray,
) -> Pair:
    both = np.intersect1d(images_of[a], images_of[b], assume_unique=True)
    only = {tag: np.setdiff1d(images_of[tag], both, assume_unique=True) for tag in (a, b)}
    shared = float(weights[both].sum())
    alone = {tag: float(weights[rows].sum()) for tag, rows in only.items()}

    def pair(first: int, second: int, kind: str, score: float, likeness: float) -> Pair:
        sides = (
            only[one][np.argsort(-scores[only[one], other], kind="stable")[:_EXAMPLES]]
            for one, other in ((first, second), (second, first))
        )
        return Pair(first, second, kind, float(score), float(likeness), *sides)

    def implication(child: int, parent: int) -> Pair:
        """The child often has the parent, and looks no different where it has not."""
        same = _inseparability(only[child], both, scores[:, parent], weights)
        rate = shared / (shared + alone[child])
        support = _support(shared) * _support(alone[child])
        score = np.sqrt(same * resemblance[child, parent]) * min(rate / 0.4, 1) * support
        return pair(child, parent, IMPLIES, score, same)

    same = _inseparability(only[a], only[b], scores[:, b] - scores[:, a], weights)
    mutual = np.sqrt(resemblance[a, b] * resemblance[b, a])
    apart = 1 - shared / (shared + min(alone.values()))
    support = _support(min(alone.values()))
    rarer, commoner = sorted((a, b), key=alone.__getitem__)
    readings = [implication(a, b), implication(b, a)]
    if same >= _SYNONYM_LIKENESS and mutual >= _SYNONYM_RESEMBLANCE:
        score = np.sqrt(same * mutual * apart) * support
        readings.append(pair(rarer, commoner, SYNONYMS, score, same))
    elif apart >= 0.9:
        readings.append(pair(rarer, commoner, LOOK_ALIKE, mutual * support, same))
    return max(readings, key=lambda reading: reading.score)


def _support(images: float) -> float:
    return images / (images + _FEWEST_IMAGES)

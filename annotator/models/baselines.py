"""The most frequent tags, and the neighbour methods JEC and 2PKNN."""

from typing import Any

import numpy as np
from scipy import sparse

from annotator.features.descriptor import Features
from annotator.features.neighbours import Neighbours
from annotator.models.base import Tagger
from annotator.models.validation import Judge
from annotator.parallel import blocks, threads


def votes(rows: np.ndarray, weights: np.ndarray, labels: sparse.csr_array) -> np.ndarray:
    """For each image, the weighted sum of the tags of its neighbours `rows`."""
    starts = np.arange(len(rows) + 1) * rows.shape[1]
    links = sparse.csr_array(
        (weights.astype(np.float32).ravel(), rows.ravel(), starts), (len(rows), labels.shape[0])
    )
    return (links @ labels.astype(np.float32)).toarray()


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over each row. Tiny terms are floored, because denormal numbers are very slow."""
    out = logits - logits.max(axis=1, keepdims=True)
    np.exp(np.maximum(out, -50, out=out), out=out)
    out /= out.sum(axis=1, keepdims=True)
    return out


class Frequency(Tagger):
    """Gives every image the most frequent tags: the floor that any method must clear."""

    def _fit(self, confirmed_absent: Any) -> np.ndarray:
        return self._score(self.space_.features)

    def _score(self, features: Features) -> np.ndarray:
        return np.tile((self.counts_ / len(self.space_)).astype(np.float32), (len(features), 1))


class JEC(Tagger):
    """Makadia et al.'s greedy label transfer from the nearest `neighbours`.

    The nearest image's tags come first, commonest first. The next neighbours' tags follow, by
    their co-occurrence with those times their frequency among these neighbours. Remaining ties
    go to the tags of a wider neighbourhood, so that any number of tags can be asked for.
    """

    _WIDER = 50

    def __init__(self, *, neighbours: int = 5) -> None:
        self.neighbours = neighbours

    def _transfer(self, found: Neighbours) -> np.ndarray:
        labels = self.labels_.astype(np.float32)
        first, others = labels[found.rows[:, 0]], found.rows[:, 1 : self.neighbours]
        local = votes(others, np.ones(others.shape), labels)
        product = local * (first @ (labels.T @ labels)).toarray()
        scores = (local > 0) + product / np.maximum(product.max(axis=1, keepdims=True), 1)
        scores += 1e-3 * votes(found.rows, softmax(-10 * found.distances), labels)
        own = 3 + (self.counts_ / len(self.space_)).astype(np.float32)
        return np.where(first.toarray() > 0, own, scores) / 4

    def _fit(self, confirmed_absent: Any) -> np.ndarray:
        return self._transfer(self.space_.neighbours(max(self._WIDER, self.neighbours)))

    def _score(self, features: Features) -> np.ndarray:
        return self._transfer(self.space_.neighbours(max(self._WIDER, self.neighbours), features))


class TwoPassKNN(Tagger):
    """Verma and Jawahar's 2PKNN, without metric learning.

    The first pass keeps the `per_tag` nearest images of every tag, so that rare tags are as
    well represented as common ones. In the second, each votes for its tags with the weight
    exp(−sharpness · distance). None chooses a setting by leave-one-out F1.
    """

    _scores_are_shares = True
    # Farther images have no weight left.
    _CANDIDATES = 400

    def __init__(self, *, per_tag: int | None = None, sharpness: float | None = None) -> None:
        self.per_tag = per_tag
        self.sharpness = sharpness

    def _best_places(self, rows: np.ndarray) -> np.ndarray:
        """For each neighbour, its best place (from 0) among the neighbours with one of its tags."""
        entries = self.labels_[rows.ravel()].tocsc()
        slots = entries.indices
        run = slots // rows.shape[1] + np.repeat(
            np.arange(entries.shape[1]) * len(rows), np.diff(entries.indptr)
        )
        position = np.arange(len(slots))
        starts = np.maximum.accumulate(np.where(np.diff(run, prepend=-1) != 0, position, 0))
        places = np.full(rows.size, rows.shape[1])
        np.minimum.at(places, slots, position - starts)
        return places.reshape(rows.shape)

    def _vote(
        self, found: Neighbours, places: np.ndarray, per_tag: int, sharpness: float
    ) -> np.ndarray:
        logits = np.where(places < per_tag, -sharpness * found.distances, -1e4)
        return votes(found.rows, softmax(logits), self.labels_)

    def _from(self, found: Neighbours) -> np.ndarray:
        def of_block(rows: slice) -> np.ndarray:
            part = found.of(rows)
            return self._vote(part, self._best_places(part.rows), **self.settings_)

        return np.concatenate(list(threads(of_block, blocks(len(found.rows), 512))))

    def _fit(self, confirmed_absent: Any) -> np.ndarray:
        found, judge = self.space_.neighbours(self._CANDIDATES), Judge(self.labels_, 2500)
        sample = found.of(judge.rows)
        places = self._best_places(sample.rows)

        def scores_of(setting: tuple[int, float]) -> np.ndarray:
            return self._vote(sample, places, *setting)

        # In units of how fast distance grows among neighbours, which differs between features.
        unit = 1 / max(float(sample.first(64).distances.std(axis=1).mean()), 1e-4)
        sharpnesses = [self.sharpness] if self.sharpness else [s * unit for s in (0.25, 0.5, 1, 2)]
        per_tags = [self.per_tag] if self.per_tag else [2, 3, 5, 10]
        grid = [(per_tag, sharpness) for per_tag in per_tags for sharpness in sharpnesses]
        self.settings_ = dict(
            zip(("per_tag", "sharpness"), judge.choose(grid, scores_of), strict=True)
        )
        return self._from(found)

    def _score(self, features: Features) -> np.ndarray:
        return self._from(self.space_.neighbours(self._CANDIDATES, features))

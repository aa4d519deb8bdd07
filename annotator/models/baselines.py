"""The most frequent tags, and JEC's transfer from the nearest images."""

from typing import Any

import numpy as np

from annotator.features.descriptor import Features
from annotator.features.neighbours import Neighbours
from annotator.features.space import Shared, Space
from annotator.models.base import Tagger
from annotator.models.voting import softmax, votes


class Frequency(Tagger):
    """Gives every image the most frequent tags: the floor that any method must clear."""

    def _shares(self, space: Space) -> tuple[Shared, ...]:
        return ()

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

"""TagProp (Guillaumin et al.), with a learned metric and a sigmoid for each word."""

from typing import Any

import numpy as np

from annotator.features.descriptor import Features
from annotator.models.base import Tagger
from annotator.models.calibration import Sigmoids
from annotator.models.voting import crowding, learn_weights, softmax, votes


class TagProp(Tagger):
    """Neighbours vote with the weights softmax(−w·d), d being the descriptors' distances.

    w maximises the leave-one-out likelihood of the training tags. Each tag's vote then goes
    through its own sigmoid, which lifts rare tags. `refined` also moves away the images that are
    near to everything, which the original does not.
    """

    _scores_are_shares = True

    def __init__(self, *, neighbours: int = 200, refined: bool = True) -> None:
        self.refined = refined
        self.neighbours = neighbours

    def _neighbourhood(self, new: Features | None) -> tuple[np.ndarray, np.ndarray]:
        rows = self.space_.neighbours(self.neighbours, new).rows
        return rows, self.space_.distance_parts(rows, new)

    def _votes(self, rows: np.ndarray, parts: np.ndarray) -> np.ndarray:
        return votes(rows, softmax(-parts @ self.weights_ - self.crowding_[rows]), self.labels_)

    def _fit(self, confirmed_absent: Any) -> np.ndarray:
        rows, parts = self._neighbourhood(None)
        self.weights_ = learn_weights(rows, parts, self.labels_)
        self.crowding_ = self.refined * crowding(parts @ self.weights_)
        names = self.space_.features.names
        self.settings_ = dict(zip(names, self.weights_.tolist(), strict=True))
        held_out = self._votes(rows, parts)
        balance = (held_out.size - self.labels_.nnz + 1) / (self.labels_.nnz + 1)
        self.word_sigmoids_ = Sigmoids.fit(held_out, self.labels_, positive_weight=balance)
        return self.word_sigmoids_(held_out)

    def _score(self, features: Features) -> np.ndarray:
        return self.word_sigmoids_(self._votes(*self._neighbourhood(features)))

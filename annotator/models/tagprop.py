"""TagProp (Guillaumin et al.), with a learned metric and a sigmoid for each word."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from annotator.features.descriptor import Features
from annotator.features.distances import spread_sample
from annotator.models.base import Tagger
from annotator.models.baselines import softmax, votes
from annotator.models.calibration import Sigmoids

_EPSILON = 1e-5
_METRIC_IMAGES = 5000


class TagProp(Tagger):
    """Neighbours vote with the weights softmax(−w·d), d being the descriptors' distances.

    w ≥ 0 maximises the leave-one-out likelihood of the training tags, with present and absent
    tags given equal total weight. Each tag's vote then goes through its own sigmoid, which
    lifts rare tags.
    """

    _scores_are_shares = True

    def __init__(self, *, neighbours: int = 200) -> None:
        self.neighbours = neighbours

    def _neighbourhood(self, new: Features | None) -> tuple[np.ndarray, np.ndarray]:
        rows = self.space_.neighbours(self.neighbours, new).rows
        return rows, self.space_.distance_parts(rows, new)

    def _learn_metric(self, rows: np.ndarray, parts: np.ndarray, truth: np.ndarray) -> np.ndarray:
        entries = self.labels_[rows.ravel()].tocoo()
        cells = entries.row // rows.shape[1] * truth.shape[1] + entries.col
        present = truth.ravel()
        cost = np.where(present, 1 / max(present.sum(), 1), 1 / max((~present).sum(), 1))
        flat = parts.reshape(-1, parts.shape[2])

        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            shares = softmax(-(flat @ weights.astype(np.float32)).reshape(rows.shape))
            vote = np.bincount(cells, shares.ravel()[entries.row], len(present))
            p = _EPSILON + (1 - 2 * _EPSILON) * np.minimum(vote, 1)
            likelihood = np.where(present, p, 1 - p)
            by_vote = np.where(present, cost, -cost) / likelihood
            by_share = np.bincount(entries.row, by_vote[cells], rows.size).reshape(rows.shape)
            by_logit = shares * (by_share - (shares * by_share).sum(axis=1, keepdims=True))
            gradient = by_logit.astype(np.float32).ravel() @ flat
            return -100 * float(cost @ np.log(likelihood)), 100 * gradient.astype(float)

        start = np.full(parts.shape[2], 20.0)
        options = {"maxiter": 25, "ftol": 1e-4}
        bounds = [(0, None)] * len(start)
        return minimize(objective, start, jac=True, bounds=bounds, options=options).x

    def _votes(self, rows: np.ndarray, parts: np.ndarray) -> np.ndarray:
        return votes(rows, softmax(-parts @ self.weights_), self.labels_)

    def _fit(self, confirmed_absent: Any) -> np.ndarray:
        rows, parts = self._neighbourhood(None)
        sample = spread_sample(len(rows), _METRIC_IMAGES)
        truth = self.labels_[sample].toarray()
        self.weights_ = self._learn_metric(rows[sample], parts[sample], truth).astype(np.float32)
        names = self.space_.features.names
        self.settings_ = dict(zip(names, self.weights_.tolist(), strict=True))
        held_out = self._votes(rows, parts)
        balance = (held_out.size - self.labels_.nnz + 1) / (self.labels_.nnz + 1)
        self.word_sigmoids_ = Sigmoids.fit(held_out, self.labels_, positive_weight=balance)
        return self.word_sigmoids_(held_out)

    def _score(self, features: Features) -> np.ndarray:
        return self.word_sigmoids_(self._votes(*self._neighbourhood(features)))

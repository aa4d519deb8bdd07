"""Latent Dirichlet allocation of histograms, as float32 matrix products."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

BATCH = 128
UPDATES = 200


class TopicModel(TransformerMixin, BaseEstimator):
    """LDA by stochastic collapsed variational inference."""

    def __init__(self, n_topics: int = 100, random_state: int = 0) -> None:
        self.n_topics = n_topics
        self.random_state = random_state

    def fit(self, X: Any, y: None = None) -> TopicModel:
        counts = self._counts(X, reset=True)
        self.words_ = np.flatnonzero(counts.any(axis=0))
        counts = counts.take(self.words_, axis=1)
        random = np.random.default_rng(self.random_state)
        totals = counts.sum(axis=0)
        seeds = counts[random.choice(len(counts), self.n_topics)]
        noise = random.uniform(0.5, 1.5, seeds.shape).astype(np.float32)
        stats = (seeds * len(counts) + totals) * noise / (2 * self.n_topics)
        mixes = np.ones((len(counts), self.n_topics), np.float32)
        for _ in range(UPDATES):
            rows = random.permutation(len(counts))[:BATCH]
            topics = _normalise(stats + 0.01)
            mix = _refine(counts[rows], topics, mixes[rows], 3)
            mixes[rows] = mix
            fresh = topics * (mix.T @ (counts[rows] / (mix @ topics)))
            stats += 0.3 * (fresh * (len(counts) / len(rows)) - stats)
        self.components_ = _normalise(stats + 0.01)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        counts = self._counts(X, reset=False).take(self.words_, axis=1)
        mixes = np.ones((len(counts), self.n_topics), np.float32)
        for start in range(0, len(counts), BATCH):
            rows = slice(start, start + BATCH)
            mixes[rows] = _refine(counts[rows], self.components_, mixes[rows], 15)
        return _normalise(mixes)

    def _counts(self, X: Any, reset: bool) -> np.ndarray:
        X = validate_data(self, X, dtype=np.float32, reset=reset)
        check_non_negative(X, "TopicModel")
        return X * np.where(X.sum(axis=1, keepdims=True) < 1.01, 2000, 1).astype(np.float32)


def _normalise(values: np.ndarray) -> np.ndarray:
    return values / values.sum(axis=1, keepdims=True)


def _refine(counts: np.ndarray, topics: np.ndarray, mix: np.ndarray, steps: int) -> np.ndarray:
    for _ in range(steps):
        mix = mix * ((counts / (mix @ topics)) @ topics.T) + 0.05
    return mix

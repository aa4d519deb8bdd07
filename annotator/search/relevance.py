"""Relevance feedback: one tag's log-odds, from its text and from images with and without it.

This is Gaussian-process classification by Laplace's approximation. The log-odds are a straight
line in the text's fit, plus a smooth function of the image, which the answers bend.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from annotator.kernels.functions import exponential
from annotator.search.projection import squared_distances
from annotator.utils.parallel import blocks, threads
from annotator.utils.storable import storable

# The priors, in log-odds: the mean and deviation of the line's intercept and slope, and the
# deviation of the smooth part.
_INTERCEPT, _INTERCEPT_DEVIATION = -5.0, 1.0
_SLOPE, _SLOPE_DEVIATION = 1.0, 0.4
_DEVIATION = 5.0
_GAMMA = 0.7
# The log-odds of an image that is just worth a look, which calibration leaves in place.
PIVOT = -2.5
_STRETCH_DEVIATION = 0.22
_LONGEST_STEP, _CONVERGED = 4.0, 0.02


def similarity(points: np.ndarray, others: np.ndarray, gamma: float = _GAMMA) -> np.ndarray:
    return exponential(squared_distances(points, others), gamma)


@storable("Relevance")
@dataclass(frozen=True, eq=False)
class Relevance:
    """A model of one tag's log-odds.

    `weights` has one for each of the `points` that it learned from.
    """

    points: np.ndarray
    weights: np.ndarray
    intercept: float
    slope: float
    gamma: float

    @staticmethod
    def fit(
        points: np.ndarray, fits: np.ndarray, answers: np.ndarray
    ) -> tuple[Relevance, np.ndarray]:
        """The model, and each image's log-odds as they would be without its own answer.

        `fits` is the text's standardised fit to each image, or zero where there is no text.
        """
        fits = fits.astype(float)
        smooth = similarity(points, points).astype(float)
        np.fill_diagonal(smooth, 1)
        covariance = _DEVIATION**2 * smooth + _INTERCEPT_DEVIATION**2
        covariance += _SLOPE_DEVIATION**2 * np.outer(fits, fits)
        weights, held_out = posterior_mode(covariance, _INTERCEPT + _SLOPE * fits, answers)
        model = Relevance(
            points,
            (_DEVIATION**2 * weights).astype(np.float32),
            _INTERCEPT + _INTERCEPT_DEVIATION**2 * float(weights.sum()),
            _SLOPE + _SLOPE_DEVIATION**2 * float(weights @ fits),
            _GAMMA,
        )
        return model, held_out

    def stretched(self, factor: float) -> Relevance:
        """A copy with every log-odds `factor` times as far from `PIVOT`. The ranking stays."""
        intercept = PIVOT + factor * (self.intercept - PIVOT)
        weights, slope = np.float32(factor) * self.weights, factor * self.slope
        return replace(self, weights=weights, intercept=intercept, slope=slope)

    def __call__(self, points: np.ndarray, fits: np.ndarray) -> np.ndarray:
        def smooth(rows: slice) -> np.ndarray:
            return similarity(points[rows], self.points, self.gamma) @ self.weights

        parts = threads(smooth, blocks(len(points), 2048))
        return self.intercept + self.slope * fits + np.concatenate(list(parts))


def calibrating_stretch(held_out: np.ndarray, answers: np.ndarray) -> float:
    """The likeliest factor for `stretched`. The priors suit a vague tag; a clear one, whose
    answers are all foreseen, deserves more confidence."""
    factors = np.linspace(0.6, 2.5, 96)
    logits = PIVOT + np.outer(factors, held_out - PIVOT)
    losses = (np.logaddexp(0, logits) - answers * logits).sum(axis=1)
    return float(factors[np.argmin(losses + (np.log(factors) / _STRETCH_DEVIATION) ** 2 / 2)])


def posterior_mode(
    covariance: np.ndarray, mean: np.ndarray, answers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weights a of the likeliest log-odds `mean + covariance @ a`, by Newton's method, and
    the leave-one-out log-odds of the last step's linear problem."""
    weights, logits = np.zeros(len(mean)), mean.copy()
    if not len(mean):
        return weights, logits
    for _ in range(50):
        probabilities = expit(logits)
        noise = 1 / np.maximum(probabilities * (1 - probabilities), 1e-3)
        targets = logits + (answers - probabilities) * noise
        factor = cho_factor(covariance + np.diag(noise), check_finite=False)
        solution = cho_solve(factor, targets - mean, check_finite=False)
        change = covariance @ (solution - weights)
        longest = np.abs(change).max()
        share = _LONGEST_STEP / max(longest, _LONGEST_STEP)
        weights += share * (solution - weights)
        logits += share * change
        if longest < _CONVERGED:
            break
    precisions = np.diag(cho_solve(factor, np.eye(len(mean)), check_finite=False))
    return weights, targets - solution / precisions

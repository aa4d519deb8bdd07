"""Which of several exclusive classes an image truly has, given its picture and a noisy label.

With z the calibrated scores of the picture, and M a matrix of confusions,

    P(true = k | picture)             ∝ exp(z[k])
    P(given = j | true = k, picture)  ∝ M[k, j] · exp(pull · z[j])

The calibration and M maximise the posterior probability of the given labels. No true label is
needed: images that clearly show one class reveal how often it is given another's name.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize
from scipy.special import softmax

# People err towards what the picture resembles. Labels alone cannot tell that from a picture that
# misleads the model, so it is fixed, at the low end of what labels with a known truth show.
PULL = 0.15
# Gaussian priors. Counts are small where there are few images or many classes.
_WEIGHT_SPREAD = 2.0
_TRUSTED_WEIGHT = 8.0
_BIAS_SPREAD = 1.0
_ACCURACY_MEAN, _ACCURACY_SPREAD = 3.5, 1.5
_CONFUSION_SPREAD = 1.5


@dataclass(eq=False)
class NoiseModel:
    """A model of an image's true class and of the slips in its label.

    `evidence` is everywhere an array of features × images × classes. M[k, j] is `frequency[j] +
    confusions[k, j]`: by default, a slip lands on a class as often as that class is used.
    """

    weights: np.ndarray
    biases: np.ndarray
    frequency: np.ndarray
    confusions: sparse.csr_array

    def logits(self, evidence: np.ndarray) -> np.ndarray:
        return np.tensordot(self.weights, evidence, 1) + self.biases

    def normalisers(self, pulls: np.ndarray) -> np.ndarray:
        """Images × true classes: the sum over j of M[k, j] · pulls[j]."""
        return (pulls @ self.frequency)[:, None] + pulls @ self.confusions.T

    def posterior(self, logits: np.ndarray, given: np.ndarray) -> np.ndarray:
        """P(true class), where one of each row's `given` classes is the label, or none is known."""
        pulls = softmax(PULL * logits, axis=1)
        likelihood = self.normalisers(pulls * given) / self.normalisers(pulls)
        likelihood[~given.any(axis=1)] = 1
        joint = softmax(logits, axis=1) * likelihood
        return joint / joint.sum(axis=1, keepdims=True)


def fit_noise_model(
    evidence: np.ndarray,
    given: np.ndarray,
    weights: np.ndarray,
    frequency: np.ndarray,
    trusted: int | None = None,
) -> NoiseModel:
    """Fit the model to noisy labels.

    `given` is each image's class, and every feature rises with the class's probability. The feature
    `trusted` is expected to tell the class, until the labels show otherwise.
    """
    objective = Objective(evidence, given, weights, frequency)
    if trusted is not None:
        objective.means[trusted] = _TRUSTED_WEIGHT
    options = {"maxiter": 150, "ftol": 1e-7}
    # A held-out score falls a little with the image's own label. Were weights allowed to be
    # negative, the difference of two such scores would reveal that label, and repeat it.
    start = objective.start()
    bounds = Bounds(np.where(np.arange(len(start)) < len(evidence), 0, -np.inf))
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return objective.model(best.x)


class _Parameters(NamedTuple):
    weights: np.ndarray  # of the standardised features
    biases: np.ndarray
    accuracy: np.ndarray  # the log of M's diagonal, shared by the classes
    confusions: np.ndarray  # the log of a factor on each of M's free cells


class Objective:
    """The negative log posterior and its gradient, in coordinates that L-BFGS crosses quickly."""

    def __init__(
        self, evidence: np.ndarray, given: np.ndarray, weights: np.ndarray, frequency: np.ndarray
    ) -> None:
        self.given, self.image_weights, self.frequency = given, weights[:, None], frequency
        features, _, classes = evidence.shape
        centred = evidence - evidence.mean(axis=2, keepdims=True, dtype=float)
        self.scales = np.sqrt(np.square(centred).sum(axis=2).mean(axis=1) + 1e-3)
        self.evidence = centred / self.scales[:, None, None]

        # Only the diagonal, and confusions that seem to recur, get a parameter of their own.
        cells, counts = np.unique(evidence[0].argmax(axis=1) * classes + given, return_counts=True)
        cells = np.union1d(cells[counts > 1], np.arange(classes) * (classes + 1))
        self.true, self.named = np.divmod(cells, classes)

        sizes = [features, classes, 1, len(cells)]
        self.splits = np.cumsum(sizes)[:-1]
        self.means = np.repeat([0, 0, _ACCURACY_MEAN, 0], sizes)
        spreads = [_WEIGHT_SPREAD, _BIAS_SPREAD, _ACCURACY_SPREAD, _CONFUSION_SPREAD]
        self.spreads = np.repeat(spreads, sizes)
        curvatures = weights.sum() * np.repeat([0.1, 0.1 / classes, 0.1, 0.1 / len(cells)], sizes)
        self.steps = (curvatures + self.spreads**-2) ** -0.5

    def start(self) -> np.ndarray:
        values = self.means.copy()
        values[0] = 8 * self.scales[0]
        return values / self.steps

    def _cells(self, parameters: _Parameters) -> np.ndarray:
        usual = np.where(
            self.true == self.named, np.exp(parameters.accuracy), self.frequency[self.named]
        )
        return usual * np.exp(parameters.confusions)

    def model(self, point: np.ndarray) -> NoiseModel:
        parameters = _Parameters(*np.split(point * self.steps, self.splits))
        excess = self._cells(parameters) - self.frequency[self.named]
        confusions = sparse.csr_array((excess, (self.true, self.named)))
        weights = parameters.weights / self.scales
        return NoiseModel(weights, parameters.biases, self.frequency, confusions)

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        values, model = point * self.steps, self.model(point)
        parameters = _Parameters(*np.split(values, self.splits))
        own = np.arange(len(self.given)), self.given
        logits = np.tensordot(parameters.weights, self.evidence, 1) + parameters.biases
        prior, pulls = softmax(logits, axis=1), softmax(PULL * logits, axis=1)
        normalisers = model.normalisers(pulls)
        naming = model.confusions.T.tocsr()[self.given].toarray() + self.frequency[self.given, None]
        joint = prior * naming * pulls[own][:, None] / normalisers
        likelihood = joint.sum(axis=1, keepdims=True)

        posterior = self.image_weights * joint / likelihood
        ratios = posterior / normalisers
        by_pulls = -pulls * (
            ratios.sum(axis=1)[:, None] * self.frequency + ratios @ model.confusions
        )
        by_pulls[own] += self.image_weights[:, 0]
        by_logits = posterior - self.image_weights * prior + PULL * by_pulls
        counts = sparse.csr_array((np.ones(len(self.given)), own), logits.shape).T @ posterior
        expected = (ratios.T @ pulls)[self.true, self.named] * self._cells(parameters)
        by_cells = counts[self.named, self.true] - expected
        gradient = np.r_[
            np.tensordot(self.evidence, by_logits, 2),
            by_logits.sum(axis=0),
            by_cells[self.true == self.named].sum(),
            by_cells,
        ]
        deviations = (values - self.means) / self.spreads
        loss = deviations @ deviations / 2 - (self.image_weights * np.log(likelihood)).sum()
        return float(loss), (deviations / self.spreads - gradient) * self.steps

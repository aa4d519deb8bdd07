"""What the tags' own words say about an image, where text and images share one space."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from annotator.features.descriptor import Features
from annotator.models.calibration import Scaling
from annotator.models.ridge import KernelRidge
from annotator.models.ridge_solver import fit_kernel


@dataclass
class Wording:
    """Each image's similarity to each tag's text, and how much of it ridge would have guessed.

    The part that similar training images share is already judged by their real tags. Only the
    rest is news, so the combination is given both.
    """

    descriptor: int
    vectors: np.ndarray
    scaling: Scaling
    weights: np.ndarray | None = None
    offsets: np.ndarray | None = None

    @staticmethod
    def fit(
        ridge: KernelRidge, name: str, vectors: np.ndarray
    ) -> tuple["Wording", dict[str, np.ndarray]]:
        """The fitted model, and its evidence for the training images."""
        space = ridge.space_
        descriptor, vectors = space.features.names.index(name), vectors.astype(np.float32)
        similarity = space.features.descriptors[descriptor].values @ vectors.T
        model = Wording(descriptor, vectors, Scaling.standard(similarity))
        evidence = model(ridge, space.features)
        if not space.is_large:
            targets = np.hstack([evidence["text"], np.exp(evidence["text share"])])
            fit = fit_kernel(ridge.design(), targets, ridge.settings_["penalty"])
            model.weights, model.offsets = fit.weights, fit.offsets
            evidence |= _guesses(fit.held_out)
        return model, evidence

    def __call__(self, ridge: KernelRidge, features: Features) -> dict[str, np.ndarray]:
        text = self.scaling(features.descriptors[self.descriptor].values @ self.vectors.T)
        evidence = {"text": text, "text share": log_softmax(1.5 * text, axis=1)}
        if self.weights is not None:
            evidence |= _guesses(ridge.design(features) @ self.weights + self.offsets)
        return evidence


def _guesses(scores: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(("guessed text", "guessed share"), np.hsplit(scores, 2), strict=True))

"""What the tags' own words say about an image, where text and images share one space."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from annotator.features.descriptor import Features
from annotator.models.best.ridge import KernelRidge
from annotator.models.calibration import Scaling
from annotator.models.solvers.ridge import LinearModel, fit_ridge
from annotator.utils.storable import storable

_SHARPNESS = 1.5


@storable("TextPrior")
@dataclass
class TextPrior:
    """Each image's similarity to each tag's text, and how much of it ridge would have guessed.

    The part that similar training images share is already judged by their real tags. Only the
    rest is news, so the combination is given both.
    """

    descriptor: int
    vectors: np.ndarray
    scaling: Scaling
    sharpness: float
    regression: LinearModel | None = None

    @staticmethod
    def fit(
        ridge: KernelRidge, name: str, vectors: np.ndarray
    ) -> tuple["TextPrior", dict[str, np.ndarray]]:
        """The fitted model, and its evidence for the training images."""
        space = ridge.space_
        descriptor, vectors = space.features.names.index(name), vectors.astype(np.float32)
        similarity = space.features.descriptors[descriptor].values @ vectors.T
        model = TextPrior(descriptor, vectors, Scaling.standard(similarity), _SHARPNESS)
        evidence = model(space.features)
        if not space.is_low_rank:  # Dense targets of twice the tags would not fit the memory.
            targets = np.hstack([evidence["text"], np.exp(evidence["text share"])])
            model.regression, held_out = fit_ridge(space, targets, **ridge.settings_)
            evidence |= _guesses(held_out)
        return model, evidence

    def __call__(self, features: Features) -> dict[str, np.ndarray]:
        text = self.scaling(features.descriptors[self.descriptor].values @ self.vectors.T)
        evidence = {"text": text, "text share": log_softmax(self.sharpness * text, axis=1)}
        if self.regression is not None:
            evidence |= _guesses(self.regression(features))
        return evidence


def _guesses(scores: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(("guessed text", "guessed share"), np.hsplit(scores, 2), strict=True))

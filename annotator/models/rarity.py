"""The correction that gives an image's places to the tags whose F1 gains most from them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from annotator.models.validation import Judge

_POWERS = (0.0, 0.35, 0.7, 1.0)
_CAUTIONS = (0.5, 0.75, 1.0)
_IMAGE_PRECISION_GIVEN_UP = 0.015


@dataclass
class Rarity:
    """A rising map of [0, 1] onto itself for each tag: from `pivots` to `levels`, then `slopes`.

    A tag's F1 gains from a prediction whose probability is above half its best F1 (the pivot),
    and gains more the rarer the tag is (the slope). The order of images within a tag does not
    change, and a sure tag stays near 1. Below the pivot the map is straight: bending it there
    buys a little more F1, by filling spare places with hopeless tags.
    """

    pivots: np.ndarray
    levels: np.ndarray
    slopes: np.ndarray

    def __call__(self, p: np.ndarray) -> np.ndarray:
        pivots, levels = self.pivots, self.levels
        above, below = np.maximum(p - pivots, 0) / (1 - pivots), np.minimum(p / pivots, 1)
        up = self.slopes * (1 - pivots) / (1 - levels)
        above = up * above / (1 - above + up * above)
        return (1 - levels) * above + levels * below

    def inverse(self) -> "Rarity":
        return Rarity(self.levels, self.pivots, 1 / self.slopes)

    @staticmethod
    def fit(held_out: np.ndarray, labels: sparse.csr_array) -> tuple["Rarity", dict[str, float]]:
        """The correction with the best held-out F1 that costs little per-image precision."""
        judge, counts = Judge(labels, 5000), np.asarray(labels.sum(axis=0))
        sample, thresholds = held_out[judge.rows], _best_f1(held_out, counts) / 2
        trials = []
        for caution, power in [(0.0, 0.0), *((c, p) for c in _CAUTIONS for p in _POWERS)]:
            pivots = np.clip(caution * thresholds, 0.05, 0.5).astype(np.float32)
            slopes = ((np.median(counts) / counts) ** power).astype(np.float32)
            rarity = Rarity(pivots, np.full_like(pivots, pivots.mean()), slopes)
            found = judge.measures(rarity(sample))
            settings = {"caution": caution, "rarity_power": power}
            trials.append((found["f1"], found["image_precision"], rarity, settings))
        least = trials[0][1] - _IMAGE_PRECISION_GIVEN_UP
        return max((t for t in trials if t[1] >= least), key=lambda trial: trial[0])[2:]


def _best_f1(probabilities: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The F1 that each tag can expect at its best threshold, if the probabilities hold."""
    given = np.arange(1, len(probabilities) + 1)
    return np.array(
        [
            np.max(2 * np.sort(column)[::-1].cumsum() / (given + count))
            for column, count in zip(probabilities.T, counts, strict=True)
        ]
    )

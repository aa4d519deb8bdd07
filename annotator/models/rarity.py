"""The correction that spends an image's spare places on rare tags that are plausible."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from annotator import metrics
from annotator.models.validation import Judge

_POWERS = (0.0, 0.2, 0.4, 0.6, 0.8)
_PIVOTS = (0.01, 0.02, 0.04, 0.08)
_BATCH = 500
_IMAGE_PRECISION_GIVEN_UP = 0.015


@dataclass
class Rarity:
    """A map of [0, 1] onto itself for each tag, with the slope `gains` at `pivot`.

    Above the pivot a rare tag's score rises faster than its probability, below it falls faster.
    The order of images within a tag does not change, and a sure tag stays near 1.
    """

    gains: np.ndarray
    pivot: float

    def __call__(self, p: np.ndarray) -> np.ndarray:
        pivot = np.float32(self.pivot)
        above, below = np.maximum(p - pivot, 0) / (1 - pivot), np.minimum(p / pivot, 1)
        above = self.gains * above / (1 + (self.gains - 1) * above)
        return (1 - pivot) * above + pivot * below / (below + self.gains * (1 - below))

    def inverse(self) -> "Rarity":
        return Rarity(1 / self.gains, self.pivot)

    @staticmethod
    def fit(held_out: np.ndarray, labels: sparse.csr_array) -> tuple["Rarity", float]:
        """The correction with the best held-out F1 that costs little per-image precision.

        F1 is averaged over batches, because a rare tag fares differently among a few hundred
        images, as in a test split or a new folder, than among all the training images.
        """
        judge, counts = Judge(labels, 5000), np.asarray(labels.sum(axis=0))
        order = np.random.default_rng(0).permutation(len(judge.rows))
        batches = np.array_split(order, max(len(order) // _BATCH, 1))
        sample, trials = held_out[judge.rows], []
        for power in _POWERS:
            gains = ((np.median(counts) / counts) ** power).astype(np.float32)
            for pivot in _PIVOTS if power else _PIVOTS[:1]:
                rarity = Rarity(gains, pivot)
                ranked = metrics.ranked_tags(rarity(sample), judge.top)
                found = [metrics.of_ranking(judge.truth[rows], ranked[rows]) for rows in batches]
                f1, precision = (np.mean([m[k] for m in found]) for k in ("f1", "image_precision"))
                trials.append((f1, precision, rarity, power))
        least = trials[0][1] - _IMAGE_PRECISION_GIVEN_UP
        return max((t for t in trials if t[1] >= least), key=lambda trial: trial[0])[2:]

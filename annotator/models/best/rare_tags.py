"""The correction that gives an image's places to the tags whose F1 gains most from them."""

from dataclasses import dataclass

import numpy as np

from annotator.utils.storable import storable


@storable("RareTagCorrection")
@dataclass
class RareTagCorrection:
    """For each tag, a map of [0, 1] onto itself: two straight lines, joined at (pivot, level).

    A tag's F1 gains from a prediction whose probability is above half its best F1, which is low
    for a rare or difficult tag. That is its pivot, and all pivots go to one level. The order of
    images within a tag does not change, and a sure tag stays near 1.
    """

    pivots: np.ndarray
    levels: np.ndarray

    def __call__(self, p: np.ndarray) -> np.ndarray:
        below = np.minimum(p / self.pivots, 1)
        above = np.maximum(p - self.pivots, 0) / (1 - self.pivots)
        return self.levels * below + (1 - self.levels) * above

    def inverse(self) -> "RareTagCorrection":
        return RareTagCorrection(self.levels, self.pivots)

    @staticmethod
    def fit(held_out: np.ndarray, counts: np.ndarray) -> "RareTagCorrection":
        """Fit from held-out probabilities, and each tag's number of training images.

        Nothing is searched for: held-out F1 is so flat in the map's shape that chance would choose.
        """
        pivots = np.clip(_best_f1(held_out, counts) / 2, 0.05, 0.5).astype(np.float32)
        return RareTagCorrection(pivots, np.full_like(pivots, pivots.mean()))


def _best_f1(probabilities: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The F1 that each tag can expect at its best threshold, if the probabilities hold."""
    given = np.arange(1, len(probabilities) + 1)
    return np.array(
        [
            np.max(2 * np.sort(column)[::-1].cumsum() / (given + count))
            for column, count in zip(probabilities.T, counts, strict=True)
        ]
    )

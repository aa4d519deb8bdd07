"""The correction that gives an image's places to the tags whose F1 gains most from them."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from annotator.models.selection import Validation
from annotator.utils.storable import storable

_POWERS = (0.0, 0.4, 0.8)
_CAUTIONS = (0.5, 1.0)
_BENDS = (0.0, 1.0, 2.0)
_WORTH_BENDING = 0.02
_IMAGE_PRECISION_GIVEN_UP = 0.015


@storable("RareTagCorrection")
@dataclass
class RareTagCorrection:
    """A rising map of [0, 1] onto itself for each tag: from `pivots` to `levels`, then `slopes`.

    A tag's F1 gains from a prediction whose probability is above half its best F1 (the pivot),
    and gains more the rarer the tag is (the slope). The order of images within a tag does not
    change, and a sure tag stays near 1. Below the pivot the map is straight unless it has a
    `bend`, which buys F1 by leaving an image's spare places to the tags with least to lose.
    """

    pivots: np.ndarray
    levels: np.ndarray
    slopes: np.ndarray
    bend: float = 0.0

    def __call__(self, p: np.ndarray) -> np.ndarray:
        pivots, levels = self.pivots, self.levels
        above, below = np.maximum(p - pivots, 0) / (1 - pivots), np.minimum(p / pivots, 1)
        up = self.slopes * (1 - pivots) / (1 - levels)
        above = up * above / (1 - above + up * above)
        down = (self.slopes * pivots / levels) ** self.bend
        return (1 - levels) * above + levels * below / (below + down * (1 - below))

    def inverse(self) -> "RareTagCorrection":
        return RareTagCorrection(self.levels, self.pivots, 1 / self.slopes, self.bend)

    @staticmethod
    def fit(
        held_out: np.ndarray,
        counts: np.ndarray,
        validation: Validation,
        rival: dict[str, float] | None,
    ) -> tuple["RareTagCorrection", dict[str, float]]:
        """The correction with the best held-out F1 that costs little per-image precision.

        It bends only for a clear gain, or to stay clear of a `rival` model's measures.
        """
        sample, thresholds = held_out[validation.rows], _best_f1(held_out, counts) / 2
        trials = []
        for caution, power, bend in [(0.0, 0.0, 0.0), *product(_CAUTIONS, _POWERS, _BENDS)]:
            pivots = np.clip(caution * thresholds, 0.05, 0.5).astype(np.float32)
            slopes = ((np.median(counts) / counts) ** power).astype(np.float32)
            correction = RareTagCorrection(
                pivots, np.full_like(pivots, pivots.mean()), slopes, bend
            )
            settings = {"caution": caution, "rarity_power": power, "bend": bend}
            trials.append((validation.measures(correction(sample)), correction, settings))
        least = trials[0][0]["image_precision"] - _IMAGE_PRECISION_GIVEN_UP
        least = min(least, rival["image_precision"]) if rival else least
        allowed = [trial for trial in trials if trial[0]["image_precision"] >= least]
        allowed.sort(key=lambda trial: -trial[0]["f1"])
        straight = next(trial for trial in allowed if not trial[1].bend)
        needed = max(
            allowed[0][0]["f1"] - _WORTH_BENDING, rival["f1"] + _WORTH_BENDING if rival else 0
        )
        return (straight if straight[0]["f1"] >= needed else allowed[0])[1:]


def _best_f1(probabilities: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The F1 that each tag can expect at its best threshold, if the probabilities hold."""
    given = np.arange(1, len(probabilities) + 1)
    return np.array(
        [
            np.max(2 * np.sort(column)[::-1].cumsum() / (given + count))
            for column, count in zip(probabilities.T, counts, strict=True)
        ]
    )

"""The fusion of the two sides of SVM-DMBRM: arithmetic on scores, with nothing to train."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from annotator import metrics

WEIGHTS = tuple(step / 20 for step in range(21))


def fuse(svm: np.ndarray, dmbrm: np.ndarray, weight: float) -> np.ndarray:
    """Fuse the two sides by equation 7: λ = 0 is the SVMs alone, λ = 1 is DMBRM alone."""
    return np.float32(1 - weight) * svm + np.float32(weight) * dmbrm


@dataclass(frozen=True, eq=False)
class Fusion:
    """Both sides' scores of the test images, and the λ that held-out training data suggest."""

    svm: np.ndarray
    dmbrm: np.ndarray
    suggested_weight: float

    def scores(self, weight: float) -> np.ndarray:
        return fuse(self.svm, self.dmbrm, weight)

    def sweep(self, truth: np.ndarray, tops: range = range(1, 21)) -> Any:
        """A DataFrame of `metrics.sweep_top` at each of `WEIGHTS`, in the column `weight`."""
        import pandas as pd

        tables = [metrics.sweep_top(truth, self.scores(w), tops).assign(weight=w) for w in WEIGHTS]
        return pd.concat(tables, ignore_index=True)

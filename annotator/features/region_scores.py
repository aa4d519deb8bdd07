"""How well a text fits the best window of each image."""

import numpy as np

from annotator.features.regions import Regions
from annotator.utils.parallel import blocks

_COSINES_AT_ONCE = 2**22


def contrasts(texts: np.ndarray) -> np.ndarray:
    """Each text's vector less the mean of them all. An unknown text, a row of zeros, stays zero.

    Some windows are close to every text, and would otherwise be the best for each.
    """
    is_known = texts.any(axis=1, keepdims=True)
    mean = texts.sum(axis=0) / max(is_known.sum(), 1)
    return ((texts - mean) * is_known).astype(np.float32)


def best_window_scores(regions: Regions, contrasts: np.ndarray) -> np.ndarray:
    """Images × texts: the highest cosine of any window."""
    size = max(_COSINES_AT_ONCE // (len(regions.boxes) * len(contrasts)), 1)
    scores = np.empty((len(regions), len(contrasts)), np.float32)
    for rows in blocks(len(regions), size):
        scores[rows] = regions[rows].cosines(contrasts).max(axis=1)
    return scores

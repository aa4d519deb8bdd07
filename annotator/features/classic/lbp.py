"""Local binary patterns at three scales."""

import numpy as np

from annotator.features.classic.picture import Picture, grey_pyramid, proportions

# A neighbour must be brighter by this much, or JPEG noise decides the patterns of plain areas.
THRESHOLD = 0.03
NEIGHBOURS = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]
SCALES = 3


def patterns(grey: np.ndarray) -> np.ndarray:
    """For each inner pixel, one bit for each neighbour that is brighter."""
    level = grey[1:-1, 1:-1] + THRESHOLD
    height, width = level.shape
    codes = np.zeros(level.shape, np.uint8)
    for bit, (y, x) in enumerate(NEIGHBOURS):
        codes |= (grey[y : y + height, x : x + width] > level).view(np.uint8) << bit
    return codes


def lbp(picture: Picture) -> np.ndarray:
    counts = np.zeros((SCALES, 256))
    for scale, grey in enumerate(grey_pyramid(picture)[::2]):
        counts[scale] = np.bincount(patterns(grey).ravel(), minlength=256)
    return proportions(counts)


DESCRIPTORS = {"lbp": lbp}

"""Histograms of an angle over small cells, from which SIFT, HOG and hue patches are cut."""

import cv2
import numpy as np

from annotator.utils.compiled import compiled

STEP = 2  # pixels between the entries of a map


def angle_map(x: np.ndarray, y: np.ndarray, bins: int) -> np.ndarray:
    """The lengths of the vectors (x, y), summed by direction over each 2 × 2 block of pixels."""
    length, angle = cv2.cartToPolar(x, y)
    return _accumulate(length, angle * np.float32(bins / (2 * np.pi)), bins)


@compiled()
def _accumulate(length: np.ndarray, position: np.ndarray, bins: int) -> np.ndarray:
    height, width = length.shape[0] // STEP, length.shape[1] // STEP
    sums = np.zeros((height, width, bins), np.float32)
    for y in range(height * STEP):
        for x in range(width * STEP):
            lower = int(position[y, x])
            upper_part = length[y, x] * (position[y, x] - lower)
            lower = lower if lower < bins else 0
            sums[y // STEP, x // STEP, lower] += length[y, x] - upper_part
            sums[y // STEP, x // STEP, lower + 1 if lower + 1 < bins else 0] += upper_part
    return sums


def gradient_map(grey: np.ndarray, bins: int) -> np.ndarray:
    dx, dy = (cv2.Sobel(grey, -1, *order, ksize=1) for order in [(1, 0), (0, 1)])
    return angle_map(dx, dy, bins)


def pool(values: np.ndarray, reach: int) -> np.ndarray:
    """The local mean of a map under a triangular window that falls to zero `reach` entries away."""
    window = np.bartlett(2 * reach + 1)[1:-1] / reach
    return cv2.sepFilter2D(values, -1, window, window)

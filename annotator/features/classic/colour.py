"""Joint colour histograms in RGB, HSV and LAB, of the whole image and of three bands."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from annotator.features.classic.picture import Picture, lab, once, root_proportions
from annotator.utils.compiled import compiled

BINS = 16
BAND_BINS = 12


def _rgb(picture: Picture) -> np.ndarray:
    return picture.rgb


@once
def _hsv(picture: Picture) -> np.ndarray:
    return cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2HSV) / np.array([360, 1, 1], np.float32)


@once
def _lab(picture: Picture) -> np.ndarray:
    # Most pixels are nearly grey, so the bins of a and b are narrowest there.
    channels = 0.5 + np.arctan(lab(picture) / 25) / 2.7
    channels[..., 0] = lab(picture)[..., 0] / 100
    return channels


@compiled()
def _count(pixels: np.ndarray, bins: int, bands: int) -> np.ndarray:
    counts = np.zeros((bands, bins**3), np.float32)
    height, width, _ = pixels.shape
    for y in range(height):
        band = (2 * y + 1) * bands // (2 * height)
        for x in range(width):
            cell = 0
            for channel in range(3):
                cell = cell * bins + min(max(int(pixels[y, x, channel] * bins), 0), bins - 1)
            counts[band, cell] += 1
    return counts


def _histogram(
    space: Callable[[Picture], np.ndarray], bins: int, bands: int, picture: Picture
) -> np.ndarray:
    return root_proportions(_count(space(picture), bins, bands))


DESCRIPTORS = {
    name + suffix: partial(_histogram, space, bins, bands)
    for name, space in {"rgb": _rgb, "hsv": _hsv, "lab": _lab}.items()
    for suffix, bins, bands in [("", BINS, 1), ("-bands", BAND_BINS, 3)]
}

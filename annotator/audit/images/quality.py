"""What is measured on a single picture: its size, sharpness, brightness and contrast."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from annotator.errors import InputError
from annotator.images import open_image, undecoded
from annotator.storage.chunks import for_each_file

MEASURED_SIDE = 512  # Blur that cannot be seen at this size does not reach a model either.
_MARGIN = 0.04  # A scan's frame is a sharp edge that says nothing of the picture.
_BLOCK = 8
_STRONGEST_BLOCKS = 0.02
_HIGHLIGHTS = 0.005


class Quality(NamedTuple):
    """The measurements of some pictures.

    Each field has a value for each picture, which is NaN where it cannot be read.

    Attributes
    ----------
    width, height : in pixels, as stored.
    file_bytes : the size of the file.
    sharpness : how much steeper the strongest edges are than after a blur of 2 pixels, in the
        direction where that is least. It is 0 where they are soft already, and about 1.7 if crisp.
    brightness : the level, from 0 to 255, that the brightest 0.5% of the picture reach.
    contrast : the widest range of levels in a colour channel, with noise smoothed away.
    """

    width: np.ndarray
    height: np.ndarray
    file_bytes: np.ndarray
    sharpness: np.ndarray
    brightness: np.ndarray
    contrast: np.ndarray


def measure_quality(files: Sequence[Path | None]) -> Quality:
    """Measure the pictures. Each file is read once, and again when it has changed."""
    present = {row: file for row, file in enumerate(files) if file}
    words = for_each_file(_quality_v1, list(present.values()), "Measuring the pictures")
    values = np.full((len(files), len(Quality._fields)), np.nan)
    for row, word in zip(present, words, strict=True):
        if word:
            values[row] = word.split(",")
    return Quality(*values.T)


def _quality_v1(file: Path) -> str | None:
    """One picture's measurements as text.

    The cache knows this function by its name, so other results need another name.
    """
    try:
        with undecoded(file) as image:
            stored = *image.size, file.stat().st_size
        pixels = np.asarray(open_image(file, MEASURED_SIDE))
    except InputError:
        return None
    top, left = (int(side * _MARGIN) for side in pixels.shape[:2])
    inner = pixels[top : -top or None, left : -left or None]
    measures = _sharpness(inner), _brightness(inner), _contrast(pixels)
    return ",".join(str(round(value, 3)) for value in (*stored, *measures))


def _sharpness(pixels: np.ndarray) -> float:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, coarse = _edge_strengths(grey), _edge_strengths(cv2.GaussianBlur(grey, (0, 0), 2))
    # Stripes have no edges along them, which is not blur.
    has_edges = coarse > coarse.max() / 10
    return float((fine[has_edges] / coarse[has_edges]).min() - 1) if has_edges.any() else 0.0


def _edge_strengths(grey: np.ndarray) -> np.ndarray:
    """The slope of the strongest edges in each of four directions; camera shake spares one."""
    x, y = cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)
    block = np.ones((_BLOCK, _BLOCK), np.uint8)
    peaks = [
        cv2.dilate(np.abs(slope), block, anchor=(0, 0))[::_BLOCK, ::_BLOCK].ravel()
        for slope in (x, y, x + y, x - y)
    ]
    count = max(round(len(peaks[0]) * _STRONGEST_BLOCKS), 2)
    return np.sort(peaks, axis=1)[:, -count:].mean(axis=1)


def _brightness(pixels: np.ndarray) -> float:
    value = np.maximum.reduce(cv2.split(pixels))
    below = cv2.calcHist([value], [0], None, [256], [0, 256]).cumsum()
    return float(np.searchsorted(below, (1 - _HIGHLIGHTS) * value.size))


def _contrast(pixels: np.ndarray) -> float:
    return float(max(np.ptp(channel) for channel in cv2.split(cv2.blur(pixels, (5, 5)))))

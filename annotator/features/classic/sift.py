"""Bags of upright RootSIFT words."""

import cv2
import numpy as np

from annotator.features.classic.cells import gradient_map, pool
from annotator.features.classic.picture import Picture, blur, grey_pyramid, proportions
from annotator.features.classic.points import cut, grid, harris_laplace, root_normalise
from annotator.features.classic.words import Bag, Patches, Vocabulary, bands

WORDS = 1000
CELLS = np.array([-3, -1, 1, 3])  # the 4 × 4 cells' places around a point, in map entries
# Zoom and grid step. Fine texture tells more about tags than coarse shape does.
SCALES = ((2, 4), (2**0.5, 12), (1, 12))
OVERHANG = 12  # pixels by which the grid passes the border, whose look says much about a scene


def _cells(grey: np.ndarray) -> np.ndarray:
    return pool(gradient_map(grey, 8), 2)


def dense_sift(picture: Picture) -> Patches:
    grey = grey_pyramid(picture)[0]
    levels, points = [], []
    for zoom, step in SCALES:
        level = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        levels.append(np.pad(level, OVERHANG, "edge"))
        points += grid(levels[-1:], step)
    return root_normalise(cut(map(_cells, levels), points, CELLS), faint=0.2)


def harris_sift(picture: Picture) -> Patches:
    maps = (_cells(blur(grey, 0.5)) for grey in grey_pyramid(picture))
    return root_normalise(cut(maps, harris_laplace(picture), CELLS), faint=2)


_DENSE = Vocabulary("dense-sift", WORDS, dense_sift)
_HARRIS = Vocabulary("harris-sift", WORDS, harris_sift)
DESCRIPTORS = {
    "dense-sift": Bag(_DENSE, normalise=proportions),
    "dense-sift-bands": Bag(_DENSE, bands),
    "harris-sift": Bag(_HARRIS),
    "harris-sift-bands": Bag(_HARRIS, bands),
}

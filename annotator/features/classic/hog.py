"""HOG2x2: words of 2 × 2 neighbouring HOG cells, counted over a spatial pyramid."""

import numpy as np

from annotator.features.classic.cells import gradient_map, pool
from annotator.features.classic.picture import Picture, grey_pyramid, proportions
from annotator.features.classic.points import cut, dense
from annotator.features.classic.words import Bag, Patches, Vocabulary

WORDS = 300
CELL = 2  # the side of a cell, in map entries
FAINT = 1e-4


def _cells(grey: np.ndarray) -> np.ndarray:
    """Felzenszwalb's 31 values a cell: 18 directions, 9 orientations and 4 energies."""
    directed = pool(gradient_map(grey, 18), CELL)
    undirected = directed[..., :9] + directed[..., 9:]
    height, width = directed.shape[:2]
    energy = np.pad(np.einsum("yxo,yxo->yx", undirected, undirected), CELL, "edge")
    energy = energy[CELL:] + energy[:-CELL]
    scale = (energy[:, CELL:] + energy[:, :-CELL] + FAINT) ** -0.5
    both = np.concatenate([directed, undirected], axis=2)
    cells = np.zeros((height, width, 31), np.float32)
    for block, (y, x) in enumerate([(0, 0), (0, CELL), (CELL, 0), (CELL, CELL)]):
        clipped = np.minimum(both * scale[y : y + height, x : x + width, None], 0.2)
        cells[..., :27] += clipped / 2
        cells[..., 27 + block] = clipped[..., :18] @ np.full(18, 18**-0.5, np.float32)
    return cells


def hog(picture: Picture) -> Patches:
    maps = map(_cells, grey_pyramid(picture)[::2])
    return cut(maps, dense(picture)[::2], np.array([-1, 1]))


def _whole_and_quarters(picture: Picture, patches: Patches) -> np.ndarray:
    quarter = 2 * (patches.y >= 0.5) + (patches.x >= 0.5)
    return np.vstack([np.ones_like(quarter), quarter == np.arange(4)[:, None]])


DESCRIPTORS = {"hog2x2": Bag(Vocabulary("hog2x2", WORDS, hog), _whole_and_quarters, proportions)}

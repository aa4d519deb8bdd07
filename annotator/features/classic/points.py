"""Where local patches are taken: on a dense grid, or at Harris-Laplace points.

Points are given for each pyramid level as the rows and columns of that level's maps.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from annotator.features.classic.cells import STEP
from annotator.features.classic.picture import PATCH, Picture, blur, grey_pyramid, once
from annotator.features.classic.words import Patches

Points = list[tuple[np.ndarray, ...]]

MARGIN = PATCH // STEP // 2 - 1  # map entries between a patch's centre and its outer cells
# Low, as 1,000 words need many points. The Harris-Laplace detector of OpenCV's contrib build
# finds only 2 to 200 in a Corel image.
FAINTEST_CORNER = 1e-11


def grid(levels: Iterable[np.ndarray], step: int) -> Points:
    """A point every `step` map entries, on each of these grey images."""
    grids = (
        np.mgrid[MARGIN : height // STEP - MARGIN : step, MARGIN : width // STEP - MARGIN : step]
        for height, width in map(np.shape, levels)
    )
    return [(rows.ravel(), columns.ravel()) for rows, columns in grids]


@once
def dense(picture: Picture) -> Points:
    return grid(grey_pyramid(picture), 2)


@once
def harris_laplace(picture: Picture) -> Points:
    """Corners of each level at which the Laplacian is not at a minimum over scale.

    A picture without any, such as a blank one, is described on the dense grid instead.
    """
    points: Points = []
    for grey in grey_pyramid(picture):
        corner = cv2.cornerHarris(grey, 3, 3, 0.04)
        chosen = (corner == cv2.dilate(corner, None)) & (corner > FAINTEST_CORNER)
        finer, here, coarser = (
            sigma**2 * np.abs(cv2.Laplacian(blur(grey, sigma), -1)) for sigma in (0.7, 1, 1.4)
        )
        chosen &= here > np.minimum(finer, coarser)
        rows, columns = np.array(np.nonzero(chosen)) // STEP
        height, width = np.array(grey.shape) // STEP
        inside = (np.minimum(rows, columns) >= MARGIN) & (rows < height - MARGIN)
        inside &= columns < width - MARGIN
        points.append((rows[inside], columns[inside]))
    return points if any(len(rows) for rows, _ in points) else dense(picture)


def cut(maps: Iterable[np.ndarray], points: Points, offsets: np.ndarray) -> Patches:
    """For each point, the map's entries on the square grid of `offsets` around it, end to end."""
    parts = []
    for values, (rows, columns) in zip(maps, points, strict=True):
        height, width, depth = values.shape
        entries = (rows * width + columns)[:, None] + (offsets[:, None] * width + offsets).ravel()
        vectors = values.reshape(-1, depth).take(entries, axis=0)
        vectors = vectors.reshape(len(rows), len(offsets) ** 2 * depth)
        parts.append((vectors, (rows + 0.5) / height, (columns + 0.5) / width))
    return Patches(*map(np.concatenate, zip(*parts, strict=True)))


def root_normalise(patches: Patches, faint: float) -> Patches:
    """Square roots of proportions, as in RootSIFT. Totals below `faint` shrink to zero."""
    totals = patches.vectors.sum(axis=1, keepdims=True)
    return patches._replace(vectors=np.sqrt(patches.vectors / (totals + faint)))

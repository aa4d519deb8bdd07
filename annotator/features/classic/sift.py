"""Bags of upright RootSIFT words."""

from collections.abc import Callable

import numpy as np

from annotator.features.classic.cells import gradient_map, pool
from annotator.features.classic.picture import Picture, blur, grey_pyramid, once
from annotator.features.classic.points import Points, cut, four_bags, rooted
from annotator.features.classic.words import Patches

WORDS = 1000
CELLS = np.array([-3, -1, 1, 3])  # the 4 × 4 cells' places around a point, in map entries


@once
def _maps(picture: Picture) -> list[np.ndarray]:
    return [pool(gradient_map(blur(grey, 0.5), 8), 2) for grey in grey_pyramid(picture)]


def sift(where: Callable[[Picture], Points], picture: Picture) -> Patches:
    return rooted(cut(_maps(picture), where(picture), CELLS))


DESCRIPTORS = four_bags("sift", WORDS, sift)

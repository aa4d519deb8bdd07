"""Bags of hue words: the opponent-colour hues of a patch, each weighted by its saturation."""

from collections.abc import Callable

import numpy as np

from annotator.features.classic.cells import angle_map, pool
from annotator.features.classic.picture import Picture, once, pyramid
from annotator.features.classic.points import Points, cut, four_bags, rooted
from annotator.features.classic.words import Patches

WORDS = 100
HUES = 36
REACH = 4  # of a patch, in map entries


@once
def _maps(picture: Picture) -> list[np.ndarray]:
    maps = []
    for level in pyramid(picture):
        red, green, blue = np.moveaxis(level, 2, 0)
        hues = angle_map((red + green - 2 * blue) / 6**0.5, (red - green) / 2**0.5, HUES)
        maps.append(pool(hues, REACH))
    return maps


def hue(where: Callable[[Picture], Points], picture: Picture) -> Patches:
    return rooted(cut(_maps(picture), where(picture), np.array([0])))


DESCRIPTORS = four_bags("hue", WORDS, hue)

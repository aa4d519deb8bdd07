"""Bags of hue words: the opponent-colour hues of a patch, each weighted by its saturation."""

from collections.abc import Callable
from functools import partial

import numpy as np

from annotator.features.classic.cells import angle_map, pool
from annotator.features.classic.picture import Picture, once, pyramid
from annotator.features.classic.points import Points, cut, dense, harris_laplace, root_normalise
from annotator.features.classic.words import Bag, Patches, Vocabulary, bands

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
    return root_normalise(cut(_maps(picture), where(picture), np.array([0])), faint=2)


_DENSE = Vocabulary("dense-hue", WORDS, partial(hue, dense))
_HARRIS = Vocabulary("harris-hue", WORDS, partial(hue, harris_laplace))
DESCRIPTORS = {
    "dense-hue": Bag(_DENSE),
    "dense-hue-bands": Bag(_DENSE, bands),
    "harris-hue": Bag(_HARRIS),
    "harris-hue-bands": Bag(_HARRIS, bands),
}

"""Bags of hue words: the opponent-colour hues of a patch, each weighted by its saturation."""

from collections.abc import Callable
from functools import partial

import numpy as np

from annotator.features.classic.cells import angle_map, pool
from annotator.features.classic.picture import Picture, once, pyramid
from annotator.features.classic.points import Points, cut, dense, harris_laplace
from annotator.features.classic.words import Bag, Patches, Vocabulary, bands, whole

WORDS = 100
HUES = 36
FAINT = 0.4  # patches with less saturation than this shrink to zero: grey has no hue
REACH = 4


@once
def _maps(picture: Picture) -> list[np.ndarray]:
    maps = []
    for level in pyramid(picture):
        red, green, blue = np.moveaxis(level, 2, 0)
        hues = angle_map((red + green - 2 * blue) / 6**0.5, (red - green) / 2**0.5, HUES)
        maps.append(pool(hues, REACH))
    return maps


def hue(where: Callable[[Picture], Points], picture: Picture) -> Patches:
    patches = cut(_maps(picture), where(picture), np.array([0]))
    vectors = patches.vectors
    return patches._replace(vectors=np.sqrt(vectors / (vectors.sum(axis=1)[:, None] + FAINT)))


DESCRIPTORS = {
    vocabulary.name + suffix: Bag(vocabulary, regions)
    for vocabulary in [
        Vocabulary("dense-hue", WORDS, partial(hue, dense)),
        Vocabulary("harris-hue", WORDS, partial(hue, harris_laplace)),
    ]
    for suffix, regions in [("", whole), ("-bands", bands)]
}

"""Bags of upright RootSIFT words."""

from collections.abc import Callable
from functools import partial

import numpy as np

from annotator.features.classic.cells import gradient_map, pool
from annotator.features.classic.picture import Picture, blur, grey_pyramid, once
from annotator.features.classic.points import Points, cut, dense, harris_laplace
from annotator.features.classic.words import Bag, Patches, Vocabulary, bands, whole

WORDS = 1000
CELLS = np.array([-3, -1, 1, 3])
FAINT = 0.5  # patches with less gradient than this shrink to zero, so noise is not magnified
SIGMA = 0.5


@once
def _maps(picture: Picture) -> list[np.ndarray]:
    return [pool(gradient_map(blur(grey, SIGMA), 8), 2) for grey in grey_pyramid(picture)]


def sift(where: Callable[[Picture], Points], picture: Picture) -> Patches:
    patches = cut(_maps(picture), where(picture), CELLS)
    vectors = patches.vectors
    return patches._replace(vectors=np.sqrt(vectors / (vectors.sum(axis=1)[:, None] + FAINT)))


DESCRIPTORS = {
    vocabulary.name + suffix: Bag(vocabulary, regions)
    for vocabulary in [
        Vocabulary("dense-sift", WORDS, partial(sift, dense)),
        Vocabulary("harris-sift", WORDS, partial(sift, harris_laplace)),
    ]
    for suffix, regions in [("", whole), ("-bands", bands)]
}

"""Bags of visual words: learning a vocabulary of patches, and counting its words by region."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annotator.features.classic.picture import Picture, once, root_proportions
from annotator.utils.compiled import compiled
from annotator.utils.parallel import threads
from annotator.utils.stopping import checkpoint

PATCHES_AN_IMAGE = 120  # how many of an image's patches join the sample for k-means
NEAREST = 5  # a patch is shared among this many words
SOFTNESS = 0.15  # a word this much farther than the nearest, squared, gets 1/e of its share


class Patches(NamedTuple):
    """Local descriptors, and where they were taken as fractions of the height and the width."""

    vectors: np.ndarray
    y: np.ndarray
    x: np.ndarray


@dataclass(frozen=True)
class Vocabulary:
    name: str
    size: int
    patches: Callable[[Picture], Patches]


def whole(picture: Picture, patches: Patches) -> np.ndarray:
    return np.ones((1, len(patches.y)))


def bands(picture: Picture, patches: Patches) -> np.ndarray:
    return (patches.y * 3).astype(int) == np.arange(3)[:, None]


@dataclass(frozen=True)
class Bag:
    """A histogram of words for each region. `regions` gives weights, regions × patches."""

    vocabulary: Vocabulary
    regions: Callable[[Picture, Patches], np.ndarray] = whole
    normalise: Callable[[np.ndarray], np.ndarray] = root_proportions

    def __call__(self, picture: Picture) -> np.ndarray:
        patches, words, shares = _assign(picture, self.vocabulary)
        counts = [
            np.bincount(words.ravel(), (shares * weights[:, None]).ravel(), self.vocabulary.size)
            for weights in self.regions(picture, patches)
        ]
        return self.normalise(np.array(counts))


@once
def _assign(picture: Picture, vocabulary: Vocabulary) -> tuple[Patches, np.ndarray, np.ndarray]:
    patches = vocabulary.patches(picture)
    return patches, *nearest_words(patches.vectors, picture.words[vocabulary.name])


def nearest_words(vectors: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each vector's nearest words, nearest first, and the share that each of them gets."""
    lengths = np.einsum("ij,ij->i", centres, centres)
    words, squared = _smallest(vectors @ centres.T, lengths, min(NEAREST, len(centres)))
    squared = np.maximum(squared + np.einsum("ij,ij->i", vectors, vectors)[:, None], 1e-5)
    shares = np.exp((1 - squared / squared[:, :1]) / SOFTNESS)
    return words, shares / shares.sum(axis=1, keepdims=True)


@compiled()
def _smallest(products: np.ndarray, lengths: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Row by row, the columns and values of the k smallest of `lengths - 2 * products`."""
    columns = np.zeros((len(products), k), np.intp)
    values = np.full((len(products), k), np.inf, np.float32)
    for row in range(len(products)):
        # Neighbouring patches are alike: the last one's words give a bound that few others pass.
        bound = np.float32(-np.inf if row else np.inf)
        for column in columns[row - 1]:
            bound = max(bound, lengths[column] - np.float32(2) * products[row, column])
        for column in range(len(lengths)):
            value = lengths[column] - np.float32(2) * products[row, column]
            if value <= bound and value < values[row, k - 1]:
                place = k - 1
                while place and values[row, place - 1] > value:
                    values[row, place] = values[row, place - 1]
                    columns[row, place] = columns[row, place - 1]
                    place -= 1
                values[row, place], columns[row, place] = value, column
                bound = min(bound, values[row, k - 1])
    return columns, values


def learn_words(
    vocabularies: Iterable[Vocabulary], pictures: Iterable[Picture]
) -> dict[str, np.ndarray]:
    """Cluster a sample of each vocabulary's patches. Few distinct patches give fewer words."""
    samples: dict[Vocabulary, list[np.ndarray]] = {one: [] for one in vocabularies}
    for seed, picture in enumerate(pictures):
        for vocabulary, sample in samples.items():
            vectors = vocabulary.patches(picture).vectors
            order = np.random.default_rng(seed).permutation(len(vectors))
            sample.append(vectors[order[:PATCHES_AN_IMAGE]])
    in_order = sorted(samples, key=lambda one: one.name)
    words = threads(
        lambda one: _cluster(np.concatenate(samples[one]), one.size),
        in_order,
        "Learning visual words",
    )
    return dict(zip([one.name for one in in_order], words, strict=True))


class _QuietButStoppable(int):
    """KMeans takes no callback, but asks at each iteration whether to be verbose."""

    def __bool__(self) -> bool:
        checkpoint()
        return False


def _cluster(vectors: np.ndarray, size: int) -> np.ndarray:
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    # Repeats are dropped, or a plain background would take many words.
    vectors = np.unique(vectors.round(2), axis=0)
    if len(vectors) <= size:
        return vectors
    means = KMeans(
        size, init="random", n_init=1, max_iter=12, random_state=0, verbose=_QuietButStoppable()
    )
    with threadpool_limits(1, "openmp"):  # the order of the threads' sums would change the words
        return means.fit(vectors).cluster_centers_

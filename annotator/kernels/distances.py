"""Distances between images: by one descriptor, and by several as JEC combines them."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from annotator.features.descriptor import Features
from annotator.storage.sharing import shared
from annotator.utils.parallel import blocks, matmul, threads
from annotator.utils.progress import track
from annotator.utils.storable import storable

Measure = Literal["l1", "chi2", "l2", "squared"]


def distances(
    a: np.ndarray, b: np.ndarray, measure: Measure, partners: np.ndarray | None = None
) -> np.ndarray:
    """The float32 distances from each row of `a` to each row of `b`, or only to its `partners`.

    χ² is Σ (x − y)²/(x + y).
    """
    if partners is not None:
        return paired_distances(a, b, partners, measure)
    if measure in ("l1", "chi2"):
        out = histogram_similarity(a, b, harmonic=measure == "chi2")
        return _as_distances(out, a.sum(axis=1), b.sum(axis=1))
    out = for_all_pairs(("squared",), a, b, lambda: _squared_distances(a, b))
    return np.sqrt(out, out=out) if measure == "l2" else out


def for_all_pairs(
    measure: tuple, a: np.ndarray, b: np.ndarray, compute: Callable[[], np.ndarray]
) -> np.ndarray:
    """`compute()`, a value for each row of `a` and each of `b`, shared between methods."""
    return shared("pairs", (measure, a, b, a is b), 4 * len(a) * len(b), compute)


def histogram_similarity(a: np.ndarray, b: np.ndarray, *, harmonic: bool) -> np.ndarray:
    from annotator.kernels.additive import similarity  # Loads numba.

    return for_all_pairs(("additive", harmonic), a, b, lambda: similarity(a, b, harmonic=harmonic))


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # Centred, since far from the origin the subtraction of the products would cancel every digit.
    centre = b.mean(axis=0)
    a, b = a - centre, b - centre
    return _as_distances(matmul(a, b.T), np.einsum("ij,ij->i", a, a), np.einsum("ij,ij->i", b, b))


def _as_distances(out: np.ndarray, own_a: np.ndarray, own_b: np.ndarray) -> np.ndarray:
    """Overwrite similarities with distances, given each row's similarity to itself."""

    def finish(rows: slice) -> None:
        part = out[rows]
        part *= -2
        part += own_a[rows, None]
        part += own_b
        np.maximum(part, 0, out=part)

    list(threads(finish, blocks(len(out), 2**18 // len(own_b))))
    return out


def paired_distances(
    a: np.ndarray, b: np.ndarray, partners: np.ndarray, measure: Measure
) -> np.ndarray:
    """The distances from each row of `a` to the rows of `b` named in its row of `partners`."""

    def of_block(rows: slice) -> np.ndarray:
        own, gaps = a[rows, None], b[partners[rows]]
        gaps -= own
        if measure == "l1":
            return np.abs(gaps).sum(axis=2)
        if measure == "chi2":
            return np.einsum("ijk,ijk->ij", gaps, gaps / (gaps + 2 * own + np.float32(1e-12)))
        squares = np.einsum("ijk,ijk->ij", gaps, gaps)
        return np.sqrt(squares) if measure == "l2" else squares

    size = 2**19 // max(partners.shape[1] * a.shape[1], 1)
    return np.concatenate(list(threads(of_block, blocks(len(a), size))))


def products(a: np.ndarray, b: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """The inner products of each row of `a` with the rows of `b` named in its row of `partners`."""
    parts = blocks(len(a), 2**19 // max(partners.shape[1] * a.shape[1], 1))
    found = threads(lambda rows: np.einsum("ijk,ik->ij", b[partners[rows]], a[rows]), parts)
    return np.concatenate(list(found))


def sample_rows(count: int, size: int) -> np.ndarray:
    """At most `size` of `count` rows, in order, the same on every call."""
    if count <= size:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, size, replace=False))


@storable("Metric")
class Metric:
    """The mean of the descriptors' distances, each divided by its mean in the training images.

    Two images drawn at random are therefore about 1 apart. Beside embeddings (descriptors with
    negative values), all the other descriptors together count as one, or they would drown them.
    """

    def __init__(self, features: Features, measures: list[Measure]) -> None:
        self.measures = measures
        sample = features[sample_rows(len(features), 512)]
        means = [
            float(distances(one.values, one.values, measure).mean())
            for one, measure in zip(sample, measures, strict=True)
        ]
        is_embedding = np.array([one.values.min() < 0 for one in sample])
        shares = np.where(is_embedding, 1, 1 / max((~is_embedding).sum(), 1))
        # A descriptor that is the same for every image tells nothing.
        self.scales = [1 / mean if mean > 1e-12 else 0.0 for mean in means]
        self.shares = (shares / shares.sum()).tolist()

    def parts(
        self, a: Features, b: Features, partners: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """Each descriptor's share of the distance, for all pairs or only for `partners`."""
        weights = np.multiply(self.scales, self.shares)
        for x, y, measure, weight in zip(a, b, self.measures, weights, strict=True):
            part = distances(x.values, y.values, measure, partners)
            part *= np.float32(weight)
            yield part

    def __call__(
        self, a: Features, b: Features, partners: np.ndarray | None = None, *, task: str = ""
    ) -> np.ndarray:
        parts = self.parts(a, b, partners)
        if task and len(self.measures) > 2:
            parts = track(parts, task, len(self.measures))
        total = next(parts)
        for part in parts:
            total += part
        return total

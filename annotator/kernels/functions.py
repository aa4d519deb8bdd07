"""Kernels over one or several descriptors."""

from typing import Literal, get_args

import numpy as np

from annotator.features.descriptor import Descriptor, Features
from annotator.kernels.distances import (
    Measure,
    Metric,
    distances,
    for_all_pairs,
    histogram_similarity,
    products,
)
from annotator.utils.parallel import matmul
from annotator.utils.storable import storable

Kind = Literal["linear", "chi2", "intersection", "rbf"]


def exponential(apart: np.ndarray, gamma: float) -> np.ndarray:
    out = apart * np.float32(-gamma)
    return np.exp(out, out=out)


@storable("Kernel")
class Kernel:
    """A kernel with its scales taken from the training images; its diagonal is about 1.

    "rbf" and "chi2" are exp(−γ·d), where d is a `Metric` of squared Euclidean or χ² distances,
    so several descriptors' kernels multiply. "intersection" and "linear" average the
    descriptors' kernels. χ² and intersection need histograms: other descriptors get RBF.
    """

    def __init__(self, features: Features, kind: Kind) -> None:
        if kind not in get_args(Kind):
            raise ValueError(f"kernel must be one of {', '.join(get_args(Kind))}, not {kind!r}")
        self.kind = kind
        measures: list[Measure] = [
            "chi2" if kind == "chi2" and one.is_histogram else "squared" for one in features
        ]
        self.metric = Metric(features, measures)
        self.centres = [one.values.mean(axis=0) for one in features]

    def __call__(
        self, a: Features, b: Features, gamma: float = 1.0, partners: np.ndarray | None = None
    ) -> np.ndarray:
        """The kernel for all pairs, or from each image of `a` to its `partners` in `b`."""
        if self.kind in ("rbf", "chi2"):
            return exponential(self.metric(a, b, partners), gamma)
        total = np.zeros((len(a), len(b)) if partners is None else partners.shape, np.float32)
        for index, (x, y) in enumerate(zip(a, b, strict=True)):
            part = self._of_descriptor(index, x, y, gamma, partners)
            part *= np.float32(self.metric.shares[index])
            total += part
        return total

    def _of_descriptor(
        self, index: int, x: Descriptor, y: Descriptor, gamma: float, partners: np.ndarray | None
    ) -> np.ndarray:
        scale, a, b = self.metric.scales[index], x.values, y.values
        if self.kind == "linear":
            if partners is not None:
                return self._linear(index, a, b, partners)
            measure = "linear", self.centres[index], scale
            return for_all_pairs(measure, a, b, lambda: self._linear(index, a, b, None))
        if not x.is_histogram:
            return exponential(distances(a, b, "squared", partners), gamma * scale)
        if partners is not None:
            sums = a.sum(axis=1, keepdims=True) + b.sum(axis=1)[partners]
            return (sums - distances(a, b, "l1", partners)) / 2
        return histogram_similarity(a, b, harmonic=False)

    def _linear(
        self, index: int, a: np.ndarray, b: np.ndarray, partners: np.ndarray | None
    ) -> np.ndarray:
        # The mean squared distance is twice the mean squared length about the centre.
        centre, scale = self.centres[index], np.float32(2 * self.metric.scales[index])
        a, b = (a - centre) * scale, b - centre
        return matmul(a, b.T) if partners is None else products(a, b, partners)

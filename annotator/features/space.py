"""A set of images with the distances, neighbours and kernels among them, computed once."""

from __future__ import annotations

from collections.abc import Callable, Collection
from threading import RLock
from typing import Any, Literal, TypeVar

import numpy as np

from annotator import memory, progress
from annotator.features.descriptor import Features
from annotator.features.distances import Metric, distances, products
from annotator.features.kernels import Approximation, Kernel, Kind, LowRank, exponential
from annotator.features.neighbours import Neighbours, Sketch, in_order, links, nearest, shortlist

Value = TypeVar("Value")
Shared = Literal["kernel", "neighbours"]
# Gives what the function computes from the features, or what it gave for them before.
Keeper = Callable[[Features, Callable[[], Neighbours]], Neighbours]

# What a large space keeps in place of n × n matrices.
LARGE_NEIGHBOURS = 64
LARGEST_RANK = 3072


class Space:
    """The images that a model learns from.

    Up to `memory.exact_limit()` images it offers n × n matrices (`distances`, `kernel`). Above
    that `is_large` is set, and `factor` and approximate `neighbours` stand in for them. Methods
    that take `new` features compare other images with these.
    """

    def __init__(
        self, features: Features, *, exact: bool = False, keeper: Keeper | None = None
    ) -> None:
        self.features, self._keeper = features, keeper
        self.is_large = not exact and len(features) > memory.exact_limit()
        # Small and learned: kept with a model. Matrices are large and are not.
        self.learned: dict[str, Any] = {}
        self._matrices: dict[str, Any] = {}
        self._lock = RLock()
        if self.is_large:
            progress.say(
                f"{len(features):,} images are more than the {memory.exact_limit():,} that are "
                "handled exactly here: using a low-rank kernel and approximate neighbours."
            )

    def __len__(self) -> int:
        return len(self.features)

    def __getstate__(self) -> dict[str, Any]:
        return {"features": self.features, "is_large": self.is_large, "learned": self.learned}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _keeper=None, _matrices={}, _lock=RLock())

    @property
    def working_bytes(self) -> int:
        """Roughly the memory that a model's matrices will add, beside its scores."""
        images, columns = self.features.shape
        return 4 * images * (LARGEST_RANK + 2 * columns if self.is_large else 3 * images)

    def _once(self, store: dict[str, Any], key: str, compute: Callable[[], Value]) -> Value:
        with self._lock:
            if key not in store:
                store[key] = compute()
            return store[key]

    def prepare(self, shared: Collection[Shared]) -> None:
        """Compute what several methods share, so that it counts in no one's time."""
        if "kernel" in shared and not self.is_large:
            self._among_all("chi2", self.kernel_function("chi2").metric)
        if "neighbours" in shared:
            self.neighbours(LARGE_NEIGHBOURS)

    def release(self) -> None:
        """Free the matrices; they are computed again when asked for."""
        with self._lock:
            self._matrices = {k: v for k, v in self._matrices.items() if k == "neighbours"}

    @property
    def metric(self) -> Metric:
        """JEC's distance: L1 for colour, χ² for bags of words, L2 for the rest; mean about 1."""
        measures: list[Any] = [one.distance for one in self.features]
        return self._once(self.learned, "jec", lambda: Metric(self.features, measures))

    def _among_all(self, key: str, metric: Metric) -> np.ndarray:
        def compute() -> np.ndarray:
            memory.require(8 * len(self) ** 2, f"Comparing {len(self):,} images with each other")
            total = metric(self.features, self.features, task="Comparing images")
            np.fill_diagonal(total, 0)
            return total

        return self._once(self._matrices, key, compute)

    @property
    def distances(self) -> np.ndarray:
        return self._among_all("distances", self.metric)

    def neighbours(self, count: int, new: Features | None = None) -> Neighbours:
        """The `count` nearest by JEC's distance (fewer if large): of `new`, else of each image."""
        if self.is_large:
            count = min(count, LARGE_NEIGHBOURS)
        if new is not None:
            return self._neighbours_of(new, count)
        with self._lock:
            known = self._matrices.get("neighbours")
            if known is None or known.rows.shape[1] < min(count, len(self) - 1):
                if self.is_large:
                    search = self._search_index
                    known = self._keeper(self.features, search) if self._keeper else search()
                else:
                    known = nearest(self.distances, max(count, LARGE_NEIGHBOURS), skip_own=True)
                self._matrices["neighbours"] = known
            return known.first(count)

    def _search_index(self) -> Neighbours:
        rows = shortlist(self._sketched(), LARGE_NEIGHBOURS)
        return in_order(rows, self.metric(self.features, self.features, rows))

    def distance_parts(self, rows: np.ndarray, new: Features | None = None) -> np.ndarray:
        """Each descriptor's share of the distance to the neighbours `rows`, on the last axis."""
        asking = self.features if new is None else new
        if self.is_large:
            return np.stack(list(self.metric.parts(asking, self.features, rows)), axis=-1)
        parts = self.metric.parts(asking, self.features)
        return np.stack([np.take_along_axis(part, rows, 1) for part in parts], axis=-1)

    def _neighbours_of(self, new: Features, count: int) -> Neighbours:
        if not self.is_large:
            return nearest(self.metric(new, self.features), count)
        rough = distances(self._sketch(new), self._sketched(), "squared")
        rows = nearest(rough, LARGE_NEIGHBOURS).rows
        return in_order(rows, self.metric(new, self.features, rows)).first(count)

    @property
    def _sketch(self) -> Sketch:
        return self._once(self.learned, "sketch", lambda: Sketch(self.features))

    def _sketched(self) -> np.ndarray:
        return self._once(self._matrices, "sketch", lambda: self._sketch(self.features))

    def kernel_function(self, kind: Kind) -> Kernel:
        return self._once(self.learned, kind, lambda: Kernel(self.features, kind))

    def kernel(
        self, kind: Kind = "chi2", gamma: float = 1.0, new: Features | None = None
    ) -> np.ndarray:
        """A fresh float32 matrix: `new` × these images, else these × these. See `Kernel`."""
        function = self.kernel_function(kind)
        if new is not None:
            return function(new, self.features, gamma)
        if kind in ("chi2", "rbf"):
            return exponential(self._among_all(kind, function.metric), gamma)
        return function(self.features, self.features, gamma)

    def factor(
        self,
        kind: Kind = "chi2",
        gamma: float = 1.0,
        new: Features | None = None,
        rank: int = LARGEST_RANK,
    ) -> np.ndarray:
        """F with F·Fᵀ close to the kernel, leading directions first: of `new`, else of these."""
        rank = min(rank, max(len(self) // 3, 256))
        key = f"factor {kind} {gamma:g} {rank}"
        low_rank = self._once(
            self.learned,
            key,
            lambda: LowRank(self.features, self.kernel_function(kind), gamma, rank),
        )
        return low_rank(self.features if new is None else new)

    def approximation(
        self, kind: Kind, gamma: float, new: Features | None, rank: int
    ) -> Approximation:
        """The `factor`, with what it misses at each image's neighbours and at the image itself."""
        key = f"factor {kind} {gamma:g} {rank}"
        own = self._once(self._matrices, key, lambda: self.factor(kind, gamma, None, rank))
        near = self.neighbours(LARGE_NEIGHBOURS, new).rows
        if new is None:
            new, factor, near = self.features, own, np.c_[np.arange(len(self)), near]
        else:
            factor = self.factor(kind, gamma, new, rank)
        exact = self.kernel_function(kind)(new, self.features, gamma, near)
        return Approximation(factor, links(near, exact - products(factor, own, near), len(self)))

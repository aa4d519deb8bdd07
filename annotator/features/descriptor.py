"""What the models see of the images: one or more descriptors, a row an image."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from annotator.errors import InputError
from annotator.utils.storable import storable

Distance = Literal["l1", "chi2", "l2"]


def _proportions(counts: np.ndarray) -> np.ndarray:
    sums = counts.sum(axis=1, keepdims=True)
    return counts / np.where(sums > 0, sums, 1)


@storable("Descriptor")
@dataclass(frozen=True, eq=False)
class Descriptor:
    """One way of describing images.

    `distance` is how JEC compares two rows. "l1" and "chi2" mark a histogram: non-negative rows
    that sum to 1. "l2" marks any other vector, such as an embedding or GIST.

    Examples
    --------
    >>> Descriptor.from_array("colours", [[3, 1], [0, 2]]).is_histogram
    True
    """

    name: str
    values: np.ndarray
    distance: Distance = "l2"

    @property
    def is_histogram(self) -> bool:
        return self.distance != "l2"

    def like(self, values: np.ndarray) -> Descriptor:
        """Other images' values, brought to the form of this descriptor's."""
        values = np.ascontiguousarray(values, dtype=np.float32)
        if not np.isfinite(values).all():
            raise InputError(f"{self.name}: the features hold NaN or an infinite value.")
        values = _proportions(np.maximum(values, 0)) if self.is_histogram else values
        return replace(self, values=values)

    @classmethod
    def from_array(cls, name: str, values: Any) -> Descriptor:
        """Rows of counts or of proportions become a histogram, anything else a plain vector."""
        values = np.ascontiguousarray(values, dtype=np.float32)
        if values.ndim != 2 or 0 in values.shape:
            raise InputError(f"{name}: expected one row an image, found the shape {values.shape}.")
        finite = np.isfinite(values).all(axis=1)
        if not finite.all():
            raise InputError(f"{name}: row {finite.argmin() + 1} holds NaN or an infinite value.")
        if values.shape[1] > 1 and values.min() >= 0:
            sums = values.sum(axis=1, keepdims=True)
            if np.allclose(sums[sums > 0], 1, atol=5e-3) or (values == np.rint(values)).all():
                return cls(name, _proportions(values), "chi2")
        return cls(name, values, "l2")


@storable("Features")
class Features:
    """Several descriptors of the same images. Indexing picks images; iterating, descriptors.

    Examples
    --------
    >>> features = Features([Descriptor("a", np.eye(4)), Descriptor("b", np.ones((4, 2)))])
    >>> features[:3].shape
    (3, 6)
    """

    def __init__(self, descriptors: Iterable[Descriptor]) -> None:
        self.descriptors = tuple(descriptors)
        if len({len(descriptor.values) for descriptor in self.descriptors}) != 1:
            raise InputError("Every descriptor must have one row for each image.")

    def __len__(self) -> int:
        return len(self.descriptors[0].values)

    def __iter__(self) -> Iterator[Descriptor]:
        return iter(self.descriptors)

    def __getitem__(self, rows: Any) -> Features:
        return Features(replace(one, values=one.values[rows]) for one in self)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), sum(one.values.shape[1] for one in self)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(one.name for one in self)

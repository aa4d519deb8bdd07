"""SVM-VT's tolerance t, which is low for a negative image that could pass for a positive."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from scipy import sparse

from annotator.kernels.space import NEIGHBOURS
from annotator.models.inputs import as_labels, as_space
from annotator.storage.sharing import shared

VisualScaling = Literal["max", "range", "rank", "gaussian"]
EQUAL_WEIGHTS = (1.0, 1.0, 1.0)


def t_hinge(margin: Any, t: Any) -> np.ndarray:
    """The paper's loss, [1 − t·y·f]₊, of `margin` = y·f."""
    return np.maximum(1 - np.multiply(t, margin), 0)


def relaxed_hinge(margin: Any, t: Any) -> np.ndarray:
    """[t − y·f]₊: a confusing negative only has to stay a little below zero."""
    return np.maximum(np.subtract(t, margin), 0)


class Parts(NamedTuple):
    """For one tag and every image: the three scores, and which images are held at t = 1."""

    reverse: np.ndarray
    visual: np.ndarray
    cooccurrence: np.ndarray
    certain: np.ndarray

    def t(self, weights: Sequence[float] = EQUAL_WEIGHTS) -> np.ndarray:
        mixed = np.asarray(weights, np.float32) @ np.array(self[:3]) / (sum(weights) or 1)
        return np.where(self.certain, 1, np.clip(1 - mixed, 0, 1)).astype(np.float32)


class Tolerance:
    """Equations 3 to 6 of the SVM-VT paper, for one tag at a time.

    `scaling` maps the JEC distance d to the nearest positive into a similarity in [0, 1]:
    "max" is 1 − d/(largest distance), "range" stretches the tag's negatives over [0, 1], "rank"
    is the share of them that lie farther, and "gaussian" is exp(−(d/σ)²), σ being the usual
    distance to a fifth neighbour. In a large space an image with no positive among its
    approximate neighbours gets 0. `rows` are the numbers by which `explain` names the images.

    References
    ----------
    Verma and Jawahar, "Exploring SVM for Image Annotation in Presence of Confusing Labels", 2013.

    Examples
    --------
    The last image lacks the first tag, yet lies among the images that have it.

    >>> X, Y = [[0.0], [0.2], [5.0], [5.2], [0.1]], [[1, 0], [1, 0], [0, 1], [0, 1], [0, 1]]
    >>> Tolerance(X, Y).explain(0, k=1)["row"].tolist()
    [4, 2, 3]
    """

    def __init__(
        self,
        X: Any,
        Y: Any,
        *,
        confirmed_absent: sparse.csr_array | None = None,
        scaling: VisualScaling = "max",
        rows: np.ndarray | None = None,
    ) -> None:
        if scaling not in get_args(VisualScaling):
            raise ValueError(f"scaling must be one of {get_args(VisualScaling)}, not {scaling!r}")
        space = as_space(X)
        labels, self.scaling = as_labels(Y, len(space)), scaling
        self._labels, self._by_tag = labels, labels.tocsc()
        self._confirmed = None if confirmed_absent is None else confirmed_absent.tocsc()
        self._neighbours = space.neighbours(NEIGHBOURS)
        self._known = space.known_distances()
        self._largest = max(float(self._known.distances.max()), 1.0)
        self._usual = max(float(np.median(self._neighbours.first(5).distances[:, -1])), 1e-6)
        # With a last entry, so that −1 for "none" stays −1.
        self._names = np.append(np.arange(len(space)) if rows is None else rows, -1)
        # Each (image, tag) entry of the labels. NumPy would convert narrower indexes at each use.
        self._owners = labels.tocoo().row.astype(np.intp)
        self._columns = labels.indices.astype(np.intp)

    def _positives(self, column: int, active: np.ndarray | None) -> np.ndarray:
        rows = _rows_of(self._by_tag, column)
        return rows if active is None else rows[active[rows]]

    def _reverse_counts(
        self, positives: np.ndarray, k: int, active: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Σ p_k/k and Σ p_k, where p_k positives have the image as their k-th neighbour."""
        rows = self._neighbours.rows[positives]
        usable = np.ones(rows.shape, bool) if active is None else active[rows]
        places = usable.cumsum(axis=1)
        counted = usable & (places <= k)
        images = self._labels.shape[0]
        rows = rows[counted]
        return np.bincount(rows, 1 / places[counted], images), np.bincount(rows, minlength=images)

    def _visual(self, distance: np.ndarray, negative: np.ndarray) -> np.ndarray:
        among = distance[negative & np.isfinite(distance)]
        if len(among) == 0:
            return np.zeros(len(distance))
        if self.scaling == "gaussian":
            return np.exp(-((distance / self._usual) ** 2))
        if self.scaling == "rank":
            return 1 - np.searchsorted(np.sort(among), distance) / len(among)
        low, high = (0, self._largest) if self.scaling == "max" else (among.min(), among.max())
        return np.clip((high - distance) / max(high - low, 1e-9), 0, 1)

    def _cosines(self, positives: np.ndarray, active: np.ndarray | None) -> np.ndarray:
        """The tag's co-occurrence with each (image, tag) entry of the labels."""
        columns, tags = self._columns, self._labels.shape[1]
        counts = np.bincount(
            columns if active is None else columns[active[self._owners]], None, tags
        )
        is_positive = np.zeros(self._labels.shape[0], bool)
        is_positive[positives] = True
        both = np.bincount(columns[is_positive[self._owners]], minlength=tags)
        return (both / np.sqrt(np.maximum(counts * len(positives), 1)))[columns]

    def parts(self, column: int, k: int = 5, active: np.ndarray | None = None) -> Parts:
        """The scores for the tag in `column`, from the tags of the `active` images alone."""
        positives = self._positives(column, active)
        certain = np.zeros(self._labels.shape[0], bool) if active is None else ~active
        certain[positives] = True
        visual = self._visual(self._known.distance_to(positives), ~certain)
        weighted, votes = self._reverse_counts(positives, k, active)
        cooccurrence = np.zeros(len(certain))
        np.maximum.at(cooccurrence, self._owners, self._cosines(positives, active))
        if self._confirmed is not None:
            certain[_rows_of(self._confirmed, column)] = True
        return Parts(weighted / (votes + 1e-9), visual, cooccurrence, certain)

    def t_by_fold(
        self, column: int, k: int, weights: Sequence[float], active: np.ndarray
    ) -> np.ndarray:
        """A row of t for each row of `active`, from the tags of its own images alone."""
        own = self._known, self._by_tag, self._confirmed, self.scaling
        return shared(
            "tolerances",
            (own, column, k, weights, active),
            4 * active.size,
            lambda: np.array([self.parts(column, k, rows).t(weights) for rows in active]),
        )

    def explain(self, column: int, k: int = 5, weights: Sequence[float] = EQUAL_WEIGHTS) -> Any:
        """A DataFrame of the tag's negatives, lowest t first.

        row, t, reverse, visual, cooccurrence: the image and its scores. reverse_count: how many
        positives have it among their `k` nearest. nearest_positive: a row, or −1.
        cooccurring_column: its tag that goes most with this one, or −1.
        """
        import pandas as pd

        positives, parts = self._positives(column, None), self.parts(column, k)
        nearest = self._known.nearest_among(positives)
        cosines, partner = self._cosines(positives, None), np.full(len(nearest), -1)
        strongest = (cosines == parts.cooccurrence[self._owners]) & (cosines > 0)
        partner[self._owners[strongest]] = self._columns[strongest]
        table = pd.DataFrame(
            {
                "row": self._names[:-1],
                "t": parts.t(weights),
                "reverse": parts.reverse,
                "visual": parts.visual,
                "cooccurrence": parts.cooccurrence,
                "reverse_count": self._reverse_counts(positives, k, None)[1],
                "nearest_positive": self._names[nearest],
                "cooccurring_column": partner,
            }
        )
        return table.drop(positives).sort_values("t", kind="stable", ignore_index=True)


def _rows_of(matrix: sparse.csc_array, column: int) -> np.ndarray:
    return matrix.indices[matrix.indptr[column] : matrix.indptr[column + 1]]

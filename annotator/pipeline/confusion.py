"""Which tags have the most confusing images, and which tags those images have in their place."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from annotator.models.papers.tolerance import Tolerance
from annotator.pipeline.study import Study
from annotator.utils.progress import track

# No one t suits every collection: where tags exclude each other, it seldom falls below 0.5.
_PAIRS_PER_IMAGE = 0.25
_PARTNERS_NAMED = 3


class Confusing(NamedTuple):
    """Confusing images with their tags.

    The images `rows` lack the tags `columns`, with t up to `limit`, and carry `partners`.
    """

    rows: np.ndarray
    columns: np.ndarray
    partners: np.ndarray
    limit: float

    def without(self, settled: sparse.csr_array) -> "Confusing":
        if not len(self.rows):
            return self
        is_open = ~settled[self.rows, self.columns]
        return Confusing(
            self.rows[is_open], self.columns[is_open], self.partners[is_open], self.limit
        )

    def most_confused(self, names: Sequence[str], count: int) -> dict[str, dict[str, int]]:
        """By tag and then by partner, the number of images, most first. "" is all other partners.

        A column whose name is "" is passed over.
        """
        found: dict[str, Counter[str]] = {}
        pairs, sizes = np.unique([self.columns, self.partners], axis=1, return_counts=True)
        for (column, partner), size in zip(pairs.T.tolist(), sizes.tolist(), strict=True):
            if names[column]:
                found.setdefault(names[column], Counter())[names[partner]] += size
        table = {}
        for tag in sorted(found, key=lambda tag: -found[tag].total())[:count]:
            named = dict([one for one in found[tag].most_common() if one[0]][:_PARTNERS_NAMED])
            rest = found[tag].total() - sum(named.values())
            table[tag] = named | ({"": rest} if rest else {})
        return table


def _lowest_pairs(study: Study, tolerance: Tolerance) -> tuple[dict[int, np.ndarray], float]:
    """By column, the places in `study.train` whose t is among the lowest of all; and that limit."""
    count = math.ceil(_PAIRS_PER_IMAGE * len(study.train))
    lowest, limit, found = np.empty(0), 0.99, {}
    for column in track(np.flatnonzero(study.train_counts).tolist(), "Finding confused tags"):
        t = tolerance.parts(column).t()
        rows = np.flatnonzero(t <= limit)
        found[column] = rows, t[rows]
        lowest = np.sort(np.append(lowest, t[rows]))[:count]
        if len(lowest) == count:
            limit = min(limit, math.ceil(100 * lowest[-1]) / 100)
    return {column: rows[t <= limit] for column, (rows, t) in found.items()}, limit


def confusing_images(study: Study, tolerance: Tolerance) -> Confusing:
    """Find the confusing training images, with the paper's K and equal weights.

    An image's partner is that of its own tags which is most typical of the tag's confusing images.
    """
    labels, found = study.collection.labels[study.train], [np.empty((3, 0), int)]
    by_column, limit = _lowest_pairs(study, tolerance)
    for column, rows in by_column.items():
        theirs = labels[rows].toarray()
        typical = theirs.sum(axis=0) / np.sqrt(np.maximum(study.train_counts, 1))
        partners = (theirs * typical).argmax(axis=1)
        found.append(np.array([study.train[rows], np.full(len(rows), column), partners]))
    rows, columns, partners = np.hstack(found)
    return Confusing(rows, columns, partners, limit)

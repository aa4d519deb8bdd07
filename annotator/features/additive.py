"""Compiled sums over the bins of two sets of histograms: intersection and χ² similarity.

Only the non-zero bins of one side are visited, against a tile of the other side that is laid
out bin by bin, so that the inner loop is a short run of vector instructions.
"""

import numpy as np
from numba import njit
from scipy import sparse

from annotator.parallel import blocks, threads

_TILE = 128
# χ² works on reciprocals and multiplies four of them: these bounds keep that within float32.
_SMALLEST, _EMPTY = np.float32(1e-7), np.float32(1e9)


@njit(nogil=True, fastmath=True, cache=True, error_model="numpy")
def _sum_over_bins(
    starts: np.ndarray,
    bins: np.ndarray,
    values: np.ndarray,
    tile: np.ndarray,
    harmonic: bool,
    out: np.ndarray,
) -> None:
    total = np.empty(_TILE, np.float32)
    for row in range(len(out)):
        total[:] = 0
        for at in range(starts[row], starts[row + 1], 4):
            a, b, c, d = values[at], values[at + 1], values[at + 2], values[at + 3]
            ka, kb, kc, kd = bins[at], bins[at + 1], bins[at + 2], bins[at + 3]
            if harmonic:
                for j in range(_TILE):
                    p, q = a + tile[ka, j], b + tile[kb, j]
                    r, s = c + tile[kc, j], d + tile[kd, j]
                    # 1/p + 1/q + 1/r + 1/s with one division.
                    total[j] += ((p + q) * (r * s) + (r + s) * (p * q)) / ((p * q) * (r * s))
            else:
                for j in range(_TILE):
                    total[j] += (min(a, tile[ka, j]) + min(b, tile[kb, j])) + (
                        min(c, tile[kc, j]) + min(d, tile[kd, j])
                    )
        for j in range(out.shape[1]):
            out[row, j] = total[j]


def _in_fours(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's non-zero bins, padded with zeros to a multiple of four."""
    rows = sparse.csr_array(values)
    lengths = np.diff(rows.indptr)
    ends = np.repeat(rows.indptr[1:], -lengths % 4)
    starts = np.concatenate([[0], np.cumsum(lengths + -lengths % 4)])
    return starts, np.insert(rows.indices, ends, 0).astype(np.uint32), np.insert(rows.data, ends, 0)


def similarity(a: np.ndarray, b: np.ndarray, *, harmonic: bool) -> np.ndarray:
    """Σ 2xy/(x + y) if `harmonic`, else Σ min(x, y), for each row x of `a` and y of `b`."""
    symmetric = a is b
    unit = np.float32(max(b.max(initial=0), 1e-20)) * _SMALLEST

    def prepared(values: np.ndarray) -> np.ndarray:
        return unit / np.maximum(values, unit / _EMPTY) if harmonic else values

    starts, bins, values = _in_fours(a)
    values = prepared(values)
    out = np.empty((len(a), len(b)), np.float32)

    def fill(columns: slice) -> None:
        width = columns.stop - columns.start
        tile = np.zeros((b.shape[1], _TILE), np.float32)
        tile[:, :width] = b[columns].T
        part = np.empty((columns.stop if symmetric else len(a), width), np.float32)
        _sum_over_bins(starts, bins, values, prepared(tile), harmonic, part)
        if harmonic:
            part *= 2 * unit
        out[: len(part), columns] = part
        if symmetric:
            out[columns, : columns.start] = part[: columns.start].T

    list(threads(fill, blocks(len(b), _TILE)))
    return out

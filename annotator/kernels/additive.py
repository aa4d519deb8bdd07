"""Compiled sums over the bins of two sets of histograms: intersection and χ² similarity.

Only the non-zero bins of one side are visited, against a tile of the other side that is laid
out bin by bin, so that the inner loop is a short run of vector instructions. Bins are taken in
bands that keep the tile in the processor's cache.
"""

import numpy as np

from annotator.utils.compiled import compiled
from annotator.utils.parallel import blocks, threads

_TILE, _BAND = 256, 384
# χ² works on reciprocals and multiplies four of them: these bounds keep that within float32.
_SMALLEST, _EMPTY = np.float32(1e-7), np.float32(1e9)
_compiled = compiled(fastmath=True, error_model="numpy")


@_compiled
def _gather(values: np.ndarray, starts: np.ndarray, bins: np.ndarray, found: np.ndarray) -> int:
    """List the non-zero bins by band and row, each list padded with zeros to a multiple of four."""
    at = 0
    for band in range(len(starts)):
        for row in range(len(values)):
            starts[band, row] = at
            part = values[row, band * _BAND : (band + 1) * _BAND]
            for k in range(len(part)):
                bins[at], found[at] = k, part[k]
                at += part[k] != 0
            while at % 4:
                bins[at], found[at] = 0, 0
                at += 1
        starts[band, len(values)] = at
    return at


@_compiled
def _add_band(
    starts: np.ndarray,
    bins: np.ndarray,
    values: np.ndarray,
    tile: np.ndarray,
    harmonic: bool,
    out: np.ndarray,
) -> None:
    for row in range(len(out)):
        total = out[row]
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


def _aligned_zeros(rows: int) -> np.ndarray:
    """Zeros, a tile wide, that start on a cache line: a vector load then never spans two."""
    raw = np.zeros(rows * _TILE + 16, np.float32)
    start = -raw.ctypes.data % 64 // 4
    return raw[start : start + rows * _TILE].reshape(rows, _TILE)


def similarity(a: np.ndarray, b: np.ndarray, *, harmonic: bool) -> np.ndarray:
    """Σ 2xy/(x + y) if `harmonic`, else Σ min(x, y), for each row x of `a` and y of `b`."""
    symmetric = a is b
    unit = np.float32(max(b.max(initial=0), 1e-20)) * _SMALLEST

    def prepare(values: np.ndarray) -> np.ndarray:
        if harmonic:
            np.divide(unit, np.maximum(values, unit / _EMPTY, out=values), out=values)
        return values

    bands = blocks(a.shape[1], _BAND)
    starts = np.empty((len(bands), len(a) + 1), np.int64)
    room = a.size + 4 * starts.size  # Only what is used is ever touched.
    bins, values = np.empty(room, np.uint16), np.empty(room, np.float32)
    prepare(values[: _gather(np.ascontiguousarray(a, np.float32), starts, bins, values)])
    out = np.empty((len(a), len(b)), np.float32)

    def fill(columns: slice) -> None:
        width = columns.stop - columns.start
        tile, part = _aligned_zeros(_BAND), _aligned_zeros(columns.stop if symmetric else len(a))
        for band, own_starts in zip(bands, starts, strict=True):
            tile[:] = 0
            tile[: band.stop - band.start, :width] = b[columns, band].T
            _add_band(own_starts, bins, values, prepare(tile), harmonic, part)
        if harmonic:
            part *= 2 * unit
        out[: len(part), columns] = part[:, :width]
        if symmetric:
            out[columns, : columns.start] = part[: columns.start, :width].T

    list(threads(fill, blocks(len(b), _TILE)[::-1]))
    return out

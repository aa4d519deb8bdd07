"""The dual solver behind every SVM.

It minimises ½‖w‖² + Σ cap·[margin − y·f(x)]₊. The bias is a constant added to the kernel, so the
dual has only the box 0 ≤ α ≤ cap and coordinate descent solves it. In terms of β = α·y, the
residual r = y·margin − f must be 0 unless β is at the bound that r pushes it against.

Greedy descent runs on a working set whose kernel fits the processor's cache; the worst violators
outside it then join, until none is left.
"""

import numpy as np
from numba import njit

BIAS = 0.25
_MAX_ROUNDS = 100
_STEPS_PER_MEMBER = 200
_compiled = njit(nogil=True, fastmath=True, cache=True, error_model="numpy")


@_compiled
def _descend(block: np.ndarray, state: np.ndarray, size: int, tolerance: float) -> None:
    """Step on the worst violator of the working set until it is within `tolerance`."""
    betas, residuals, lows, highs = state[0], state[1], state[2], state[3]
    rise, fall = state[4], state[5]
    # A violation and its index share one integer, so that finding the worst vectorises.
    bits = np.int32(np.log2(size) + 1)
    unit, ceiling = np.float32(8 / tolerance), np.float32(2 ** (30 - bits))
    for j in range(size):
        rise[j], fall[j] = unit * (betas[j] < highs[j]), -unit * (betas[j] > lows[j])
    i, step = 0, np.float32(0)
    for _ in range(_STEPS_PER_MEMBER * size):
        row, worst = block[i], np.int32(0)
        for j in range(size):
            residual = residuals[j] - step * row[j]
            residuals[j] = residual
            gap = np.int32(min(max(residual * rise[j], residual * fall[j]), ceiling))
            worst = max(worst, np.int32(np.int32(gap << bits) | np.int32(j)))
        if worst >> bits < 8:
            return
        i = worst & ((1 << bits) - 1)
        beta = min(max(betas[i] + residuals[i] / block[i, i], lows[i]), highs[i])
        step, betas[i] = beta - betas[i], beta
        rise[i], fall[i] = unit * (beta < highs[i]), -unit * (beta > lows[i])


@_compiled
def _round(
    kernel: np.ndarray,
    block: np.ndarray,
    members: np.ndarray,
    known: int,
    problem: np.ndarray,
    state: np.ndarray,
    tolerance: float,
    gaps: np.ndarray,
) -> float:
    """Solve the working set, then bring all residuals up to date; return the worst violation."""
    betas, residuals, lows, highs = problem[0], problem[1], problem[2], problem[3]
    size, bias = len(members), np.float32(BIAS)
    for a in range(known, size):
        row = kernel[members[a]]
        for b in range(a + 1):
            block[a, b] = block[b, a] = row[members[b]] + bias
    for a in range(size):
        i = members[a]
        state[0, a] = min(max(betas[i], lows[i]), highs[i])
        state[1, a], state[2, a], state[3, a] = residuals[i], lows[i], highs[i]
    for a in range(size):
        step = state[0, a] - betas[members[a]]
        if step != 0:
            for b in range(size):
                state[1, b] -= step * block[a, b]
    _descend(block, state, size, tolerance)
    for a in range(size):
        i = members[a]
        step, row, betas[i] = state[0, a] - betas[i], kernel[i], state[0, a]
        if step != 0:
            for j in range(len(row)):
                residuals[j] -= step * (row[j] + bias)
    for j in range(len(gaps)):
        gaps[j] = max(residuals[j] * (betas[j] < highs[j]), -residuals[j] * (betas[j] > lows[j]))
    return 0.0


class Solver:
    """Solves one tag after another on `kernel`, reusing its buffers: one for each thread."""

    def __init__(self, kernel: np.ndarray, tolerance: float) -> None:
        self.kernel, self.tolerance = kernel, float(tolerance)
        self._block = np.empty((0, 0), np.float32)
        self._state = np.empty((6, len(kernel)), np.float32)
        self.rounds = 0

    def __call__(
        self, signs: np.ndarray, margins: np.ndarray, caps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        targets, bounds = (signs * margins).astype(np.float32), (signs * caps).astype(np.float32)
        betas, scores = np.zeros_like(bounds), np.zeros_like(bounds)
        gaps = np.empty(len(signs), np.float32)
        members, known, converged = np.flatnonzero(signs > 0)[:512].astype(np.uint32), 0, True
        for index, (target, bound) in enumerate(zip(targets, bounds, strict=True)):
            problem = np.array(
                [betas[0], target - scores[0], np.minimum(bound, 0), np.maximum(bound, 0)]
            )
            for _ in range(_MAX_ROUNDS):
                if len(members) > len(self._block):
                    side = min(2 * len(members) + 1040, len(signs))
                    self._block, known = np.empty((side, side), np.float32), 0
                self.rounds += 1
                _round(
                    self.kernel,
                    self._block,
                    members,
                    known,
                    problem,
                    self._state,
                    0.5 * self.tolerance,
                    gaps,
                )
                known = len(members)
                if gaps.max() <= self.tolerance:
                    break
                gaps[members] = 0
                joining = np.flatnonzero(gaps > 0.5 * self.tolerance)
                most = max(128, known // 2)
                if len(joining) > most:
                    joining = joining[np.argpartition(gaps[joining], -most)[-most:]]
                members = np.append(members, np.sort(joining).astype(np.uint32))
            else:
                converged = False
            betas[index], scores[index] = problem[0], target - problem[1]
        return betas, scores, converged

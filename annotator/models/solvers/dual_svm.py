"""The dual solver behind every SVM.

It minimises ½‖w‖² + Σ cap·[margin − y·f(x)]₊. The bias is a constant added to the kernel, so the
dual has only the box 0 ≤ α ≤ cap and coordinate descent solves it. In terms of β = α·y, the
residual y·margin − f must be 0 unless it pushes β against one of its bounds.

Greedy descent runs on a working set whose kernel rows fit the processor's cache. The worst
violators outside it then join, until none is left.
"""

import numpy as np

from annotator.utils.compiled import compiled

BIAS = 0.25
_MAX_ROUNDS = 100
_FEWEST_JOINING = 192
_STEPS_PER_MEMBER = 200
# Not full fastmath: reordered sums would round differently from one compilation to the next.
_compiled = compiled(fastmath={"nnan", "ninf", "nsz"}, error_model="numpy")


@_compiled
def _descend(
    kernel: np.ndarray,
    members: np.ndarray,
    block: np.ndarray,
    filled: np.ndarray,
    state: np.ndarray,
    tol: float,
) -> None:
    """Step on the working set's worst violator until it is within `tol`.

    `block[a, :filled[a]]` holds member a's kernel values, fetched when it first moves.
    """
    betas, residuals, lows, highs = state[0], state[1], state[2], state[3]
    rise, fall, size = state[4], state[5], len(members)
    # A violation and its index share one integer, so that the search for the worst vectorises.
    bits = 1
    while size >> bits:
        bits += 1
    unit, ceiling = np.float32(8 / tol), np.float32(1 << (30 - bits))
    outside = 0
    for j in range(size):
        rise[j], fall[j] = unit * (betas[j] < highs[j]), -unit * (betas[j] > lows[j])
    i, step = 0, np.float32(0)
    for _ in range(_STEPS_PER_MEMBER * size):
        row, source = block[i], kernel[members[i]]
        missing, wanted = row[filled[i] : size], members[filled[i] :]
        for j in range(len(wanted)):
            missing[j] = source[wanted[j]] + np.float32(BIAS)
        filled[i] = size
        beta = min(max(betas[i] + residuals[i] / row[i], lows[i]), highs[i])
        step, betas[i] = beta - betas[i], beta
        rise[i], fall[i] = unit * (beta < highs[i]), -unit * (beta > lows[i])
        worst = np.int32(0)
        for j in range(size):
            residual = residuals[j] - step * row[j]
            residuals[j] = residual
            gap = np.int32(min(max(residual * rise[j], residual * fall[j]), ceiling))
            worst = max(worst, np.int32(np.int32(gap << bits) | np.int32(j)))
        # A start taken from another problem may lie outside this one's bounds.
        while outside < size and lows[outside] <= betas[outside] <= highs[outside]:
            outside += 1
        if outside == size and worst >> bits < 8:
            return
        i = outside if outside < size else int(worst & ((1 << bits) - 1))


@_compiled
def _subtract_rows(
    kernel: np.ndarray, rows: np.ndarray, steps: np.ndarray, count: int, residuals: np.ndarray
) -> None:
    """residuals −= Σ step·(kernel[row] + BIAS), four rows at a time."""
    for at in range(count, count + 3):
        rows[at], steps[at] = 0, 0
    for at in range(0, count, 4):
        a, b, c, d = steps[at], steps[at + 1], steps[at + 2], steps[at + 3]
        p, q = kernel[rows[at]], kernel[rows[at + 1]]
        r, s = kernel[rows[at + 2]], kernel[rows[at + 3]]
        shift = (a + b + c + d) * np.float32(BIAS)
        for j in range(len(residuals)):
            residuals[j] -= a * p[j] + b * q[j] + c * r[j] + d * s[j] + shift


@_compiled
def _cut(gaps: np.ndarray, most: int, least: float) -> float:
    """A level, `least` or more, that about `most` of the gaps exceed."""
    low, high, cut = least, 8.0, least
    for _ in range(14):
        above = 0
        for j in range(len(gaps)):
            above += gaps[j] > np.float32(cut)
        if above <= most and (cut == least or 4 * above > 3 * most):
            return cut
        low, high = (cut, high) if above > most else (low, cut)
        cut = (low + high) / 2
    return low


@_compiled
def _solve(
    kernel: np.ndarray,
    problem: np.ndarray,
    indexes: np.ndarray,
    size: int,
    stride: int,
    memory: np.ndarray,
    state: np.ndarray,
    tol: float,
) -> tuple[int, int, bool]:
    """Improve `problem` in place. Return the working set's size and stride, and convergence."""
    betas, residuals, lows, highs = problem[0], problem[1], problem[2], problem[3]
    members, is_member, filled, moved = indexes[0], indexes[1], indexes[2], indexes[3]
    n, steps = len(betas), state[4]
    gaps = state[5, :n]
    for _ in range(_MAX_ROUNDS):
        if size > stride:
            stride = min(2 * size + 528, n)
            for a in range(size):
                filled[a] = 0
        for a in range(size):
            for part in range(4):
                state[part, a] = problem[part, members[a]]
        if size:
            block = memory[: size * stride].reshape(size, stride)
            _descend(kernel, members[:size], block, filled, state, tol / 2)
        count = 0
        for a in range(size):
            i = members[a]
            if state[0, a] != betas[i]:
                moved[count], steps[count], betas[i] = i, state[0, a] - betas[i], state[0, a]
                count += 1
        _subtract_rows(kernel, moved, steps, count, residuals)
        violators = 0
        for j in range(n):
            gap = max(residuals[j] * (betas[j] < highs[j]), -residuals[j] * (betas[j] > lows[j]))
            violators += gap > tol
            gaps[j] = 0 if is_member[j] else gap
        if violators == 0:
            return size, stride, True
        most = max(_FEWEST_JOINING, size // 2)
        cut, limit = _cut(gaps, most, tol / 2), size + 2 * most
        for j in range(n):
            if gaps[j] > np.float32(cut) and size < limit:
                members[size], is_member[j] = j, 1
                size += 1
    return size, stride, False


class Solver:
    """Solves one tag after another on `kernel`, reusing its buffers; one for each thread.

    It stops when no optimality condition is violated by more than `tol`.
    """

    def __init__(self, kernel: np.ndarray, tol: float) -> None:
        self.kernel, self.tol = np.ascontiguousarray(kernel, np.float32), float(tol)
        self._memory = np.empty(kernel.size, np.float32)  # Only what is used is ever touched.
        self._state = np.empty((6, len(kernel) + 3), np.float32)

    def __call__(
        self, signs: np.ndarray, margins: np.ndarray, caps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        """Solve the problems in the rows of `margins` and `caps`, the later from the first.

        A cap of 0 leaves a sample out, which is how folds are made. Returns β and f for each
        problem and sample, and whether all converged.
        """
        targets, bounds = signs * margins, signs * caps
        problems = np.zeros((len(caps), 4, len(signs)), np.float32)
        np.minimum(bounds, 0, out=problems[:, 2])
        np.maximum(bounds, 0, out=problems[:, 3])
        # Most positives become support vectors, and they show where the hard negatives are.
        positives = np.flatnonzero(signs > 0)[:512]
        indexes = np.zeros((4, len(signs) + 3), np.uint32)
        indexes[0, : len(positives)], indexes[1, positives] = positives, 1
        size, stride, converged = len(positives), 0, True
        for index, problem in enumerate(problems):
            problem[1] = targets[index]
            if index:
                problem[0] = problems[0, 0]
                problem[1] += problems[0, 1] - targets[0]
            size, stride, done = _solve(
                self.kernel,
                problem,
                indexes,
                size,
                stride,
                self._memory,
                self._state,
                self.tol,
            )
            converged &= done
        return problems[:, 0], (targets - problems[:, 1]).astype(np.float32, copy=False), converged

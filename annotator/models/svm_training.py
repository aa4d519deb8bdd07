"""Training one SVM for each tag, with its folds, on a kernel or on a low-rank factor."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from annotator.features.kernels import Approximation
from annotator.models.ridge_solver import fit_factor
from annotator.models.solver import BIAS, Solver
from annotator.models.tolerance import Tolerance
from annotator.parallel import spread

Loss = Literal["hinge", "vt", "relaxed"]

_TAGS_PER_TASK = 8
# On a factor, a tag learns from about this many positives and their hardest negatives.
_MOST_POSITIVES, _NEGATIVES_PER_POSITIVE, _FEWEST_NEGATIVES = 700, 3, 600


@dataclass
class Problems:
    """The margins and caps of each tag's problems: one for each row of `active` and of `C`.

    loss       margin  cap
    hinge      1       C
    vt         1/t     C·t    which is [1 − y·t·f]₊
    relaxed    t       C      which is [t − y·f]₊
    """

    by_tag: sparse.csc_array
    active: np.ndarray
    C: np.ndarray
    loss: Loss = "hinge"
    tolerance: Tolerance | None = None
    k: int = 5
    weights: tuple[float, ...] = (1.0, 1.0, 1.0)

    def __call__(self, column: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        signs = np.full(self.by_tag.shape[0], -1, np.float32)
        signs[self.by_tag.indices[self.by_tag.indptr[column] : self.by_tag.indptr[column + 1]]] = 1
        caps = self.active * self.C.astype(np.float32)[:, None]
        if self.tolerance is None:
            return signs, np.ones_like(caps), caps
        # A fold's t comes from its own training images, or the held-out tags would leak in.
        t = np.array(
            [self.tolerance.parts(column, self.k, rows).t(self.weights) for rows in self.active]
        )
        t = np.broadcast_to(t, caps.shape)
        if self.loss == "relaxed":
            return signs, t, caps
        return signs, 1 / np.maximum(t, 1e-3), caps * t


class Trained(NamedTuple):
    """The first problem's model, as `kernel_or_factor @ weights + biases`, and chosen scores.

    With an `Approximation`, its `missed @ support` is added.
    """

    weights: np.ndarray
    biases: np.ndarray
    scores: np.ndarray
    support: sparse.csr_array | None


def _on_kernel(
    columns: np.ndarray, kernel: np.ndarray, problems: Problems, picks: tuple, tolerance: float
) -> list[tuple]:
    solver, results = Solver(kernel, tolerance), []
    for column in columns:
        betas, scores, converged = solver(*problems(column))
        results.append((betas[0], BIAS * betas[0].sum(), scores[picks], converged, None))
    return results


def _on_factor(
    task: tuple[np.ndarray, list[np.ndarray]],
    kernel: Approximation,
    problems: Problems,
    picks: tuple,
    tolerance: float,
) -> list[tuple]:
    """The solver gets the exact diagonal alone, which keeps its kernel positive definite."""
    factor, missed = kernel
    diagonal, solved = np.maximum(missed.diagonal(), 0), []
    for column, rows in zip(*task, strict=True):
        signs, margins, caps = problems(column)
        part = factor[rows]
        among = part @ part.T
        among[np.diag_indices_from(among)] += diagonal[rows]
        solver = Solver(among, tolerance)
        betas, _, converged = solver(signs[rows], margins[:, rows], caps[:, rows])
        solved.append((betas @ part, rows, betas, converged))
    smooth = np.split(np.vstack([one[0] for one in solved]) @ factor.T, len(solved))
    results = []
    for (weights, rows, betas, converged), scores in zip(solved, smooth, strict=True):
        biases = BIAS * betas.sum(axis=1)
        scores += biases[:, None] + (missed[:, rows] @ betas.T).T
        used = np.flatnonzero(betas[0])
        support = sparse.csr_array((betas[0, used], rows[used], [0, len(used)]), (1, len(factor)))
        results.append((weights[0], biases[0], scores[picks], converged, support))
    return results


def _likely_support(factor: np.ndarray, by_tag: sparse.csc_array) -> list[np.ndarray]:
    """For each tag, its positives and the negatives that a ridge model scores highest."""
    rough = fit_factor(factor, by_tag, 1.0).held_out
    chance = np.random.default_rng(0).random(len(factor))
    subsets = []
    for column, positives in enumerate(np.split(by_tag.indices, by_tag.indptr[1:-1])):
        # A very common tag is learned from a random share of all the images.
        kept = chance < _MOST_POSITIVES / max(len(positives), 1)
        chosen = positives[kept[positives]]
        kept[positives] = False
        negatives = np.flatnonzero(kept)
        most = _FEWEST_NEGATIVES + _NEGATIVES_PER_POSITIVE * len(chosen)
        hardest = negatives[np.argsort(-rough[negatives, column], kind="stable")[:most]]
        subsets.append(np.union1d(chosen, hardest))
    return subsets


def train(
    matrix: np.ndarray | Approximation,
    problems: Problems,
    picks: tuple,
    *,
    tolerance: float,
    columns: np.ndarray | None = None,
    task: str | None = None,
) -> Trained:
    """Solve the tags in `columns` (default: all). `picks` indexes the problems × images scores."""
    columns = np.arange(problems.by_tag.shape[1]) if columns is None else columns
    # Common tags take longest: start them first, and deal them out evenly.
    columns_by_cost = columns[np.argsort(-np.diff(problems.by_tag.indptr)[columns], kind="stable")]
    count = -(-len(columns) // _TAGS_PER_TASK)
    chunks = [columns_by_cost[start::count] for start in range(count)]
    items: list = chunks
    if is_factor := isinstance(matrix, Approximation):
        subsets = _likely_support(matrix.factor, problems.by_tag)
        matrix = matrix._replace(missed=matrix.missed.tocsc())  # Each tag takes some columns.
        items = [(chunk, [subsets[column] for column in chunk]) for chunk in chunks]
    work: Any = _on_factor if is_factor else _on_kernel
    with threadpool_limits(1 if is_factor else None):
        done = list(spread(work, items, matrix, problems, picks, tolerance, task=task))
    result_of = dict(zip(np.concatenate(chunks), (r for part in done for r in part), strict=True))
    weights, biases, scores, converged, support = zip(*(result_of[c] for c in columns), strict=True)
    if not all(converged):
        warnings.warn(
            f"The SVM solver stopped early on {converged.count(False)} tags; try a smaller C.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return Trained(
        np.stack(weights, -1),
        np.array(biases, np.float32),
        np.stack(scores, -1),
        sparse.vstack(support).T.tocsr() if is_factor else None,
    )

"""Kernel ridge regression with exact leave-one-out scores for every tag from one inverse."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from annotator.features.descriptor import Features
from annotator.kernels.space import LARGEST_RANK, Basis, Space
from annotator.utils.parallel import blocks
from annotator.utils.storable import storable


@storable("LinearModel")
@dataclass(eq=False)
class LinearModel:
    """A fitted kernel model, which is linear in the columns of its basis."""

    basis: Basis
    weights: np.ndarray
    offsets: np.ndarray

    def __call__(self, features: Features) -> np.ndarray:
        return self.basis(features) @ self.weights + self.offsets


class RidgeFit(NamedTuple):
    """New images score `kernel_or_factor @ weights + offsets`."""

    weights: np.ndarray
    offsets: np.ndarray
    held_out: np.ndarray


def inverse(matrix: np.ndarray, penalty: float) -> np.ndarray:
    """(matrix + penalty·I)⁻¹ of a positive semi-definite matrix, which is overwritten."""
    matrix[np.diag_indices_from(matrix)] += penalty
    factorise, invert = linalg.get_lapack_funcs(("potrf", "potri"), (matrix,))
    factor, failed = factorise(matrix.T, lower=True, overwrite_a=True, clean=True)
    if failed:
        raise linalg.LinAlgError("the kernel is not positive definite")
    out = invert(factor, lower=True, overwrite_c=True)[0].T
    for rows in blocks(len(out), 512):
        out[rows, : rows.start] = out[: rows.start, rows].T
        out[rows, rows] += np.triu(out[rows, rows], 1).T
    return out


def fit_kernel(kernel: np.ndarray, labels: Any, penalty: float) -> RidgeFit:
    """Ridge on an n × n kernel, which is overwritten, about each tag's frequency."""
    targets = np.asarray(labels.toarray() if sparse.issparse(labels) else labels, np.float32)
    offsets = targets.mean(axis=0)
    inverted = inverse(kernel, penalty)
    weights = inverted @ (targets - offsets)
    return RidgeFit(weights, offsets, targets - weights / inverted.diagonal()[:, None])


def fit_factor(factor: np.ndarray, labels: Any, penalty: float) -> RidgeFit:
    """The same for the kernel `factor @ factor.T`, without forming it."""
    targets = sparse.csr_array(labels).astype(np.float32)
    offsets = np.asarray(targets.mean(axis=0), np.float32)
    parts = blocks(len(factor), 8192)
    gram = np.zeros((factor.shape[1],) * 2)
    for rows in parts:
        gram += factor[rows].T @ factor[rows]
    inverted = inverse(gram, penalty)
    sums = (targets.T @ factor).T - np.outer(factor.sum(axis=0, dtype=np.float64), offsets)
    weights, inverted = (inverted @ sums).astype(np.float32), inverted.astype(np.float32)
    held_out = np.empty(targets.shape, np.float32)
    for rows in parts:
        leverage = np.einsum("ij,ij->i", factor[rows] @ inverted, factor[rows])[:, None]
        own = targets[rows].toarray()
        held_out[rows] = own - (own - offsets - factor[rows] @ weights) / (1 - leverage)
    return RidgeFit(weights, offsets, held_out)


def fit_ridge(
    space: Space, targets: Any, gamma: float, penalty: float, rank: int = LARGEST_RANK
) -> tuple[LinearModel, np.ndarray]:
    """Ridge on the χ² kernel of `space`, and each image's leave-one-out scores."""
    basis = space.basis("chi2", gamma, rank)
    if space.is_low_rank:
        fit = fit_factor(basis(space.features), targets, penalty)
    else:
        fit = fit_kernel(space.kernel("chi2", gamma), targets, penalty)
    return LinearModel(basis, fit.weights, fit.offsets), fit.held_out

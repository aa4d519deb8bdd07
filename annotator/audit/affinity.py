"""How much a decision on one image says about another."""

import numpy as np
from scipy import sparse

from annotator.kernels.neighbours import links

_RANK_SCALE = 8


def affinity(labels: sparse.csr_array, similar: np.ndarray, copies: np.ndarray) -> sparse.csr_array:
    """Images × images: 1 for each pair of `copies`, and less the more pictures and tags differ."""
    sizes, weights = np.diff(labels.indptr), np.zeros(similar.shape)
    for rank, rows in enumerate(similar.T):
        shared = labels.multiply(labels[rows]).sum(axis=1)
        agreement = (shared + 0.5) / (sizes + sizes[rows] - shared + 0.5)
        weights[:, rank] = np.where(rows >= 0, agreement * np.exp(-rank / _RANK_SCALE), 0)
    one_way = links(similar.clip(0), weights / 2, len(sizes))
    one_way += sparse.csr_array((np.ones(len(copies)), tuple(copies.T)), one_way.shape)
    return sparse.csr_array(one_way + one_way.T)

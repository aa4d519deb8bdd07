"""What each image's looks say about its tags, according to every image but its own copies."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from annotator import progress
from annotator.audit.copies import NEIGHBOURS
from annotator.features.distances import spread_sample
from annotator.features.neighbours import Neighbours
from annotator.features.space import Space
from annotator.models.ridge_solver import fit_factor, fit_kernel
from annotator.parallel import blocks

_GAMMAS = (0.5, 1.0, 2.0, 4.0)
_PENALTIES = (0.3, 1.0, 3.0)
_IMAGES_FOR_SETTINGS = 800
_RANK = 2048


class Looks(NamedTuple):
    """`scores` (images × tags) are near 1 where a tag fits the picture and near 0 where not.

    `say` weighs each of the `neighbours`: copies share one vote, and an untagged image or a
    copy of the image itself has none.
    """

    scores: np.ndarray
    neighbours: Neighbours
    say: np.ndarray


def shares(groups: np.ndarray, is_tagged: np.ndarray) -> np.ndarray:
    """Each image's weight as a witness: the tagged copies in a group share a weight of 1."""
    tagged_copies = np.bincount(groups, is_tagged)[groups]
    return (is_tagged / np.maximum(tagged_copies, 1)).astype(np.float32)


def look(space: Space, labels: sparse.csr_array, groups: np.ndarray, share: np.ndarray) -> Looks:
    neighbours = _tagged_neighbours(space, share > 0)
    say = share[neighbours.rows] * (groups[neighbours.rows] != groups[:, None])
    return Looks(_held_out_scores(space, labels, groups, share), neighbours, say)


def _part_of(space: Space, rows: np.ndarray) -> Space:
    if len(rows) == len(space):
        return space
    with progress.listening(None):  # The user has been told once that the collection is large.
        return Space(space.features[rows])


def _tagged_neighbours(space: Space, is_tagged: np.ndarray) -> Neighbours:
    if is_tagged.mean() >= 0.6:
        return space.neighbours(NEIGHBOURS)
    tagged = np.flatnonzero(is_tagged)
    among = _part_of(space, tagged)
    # A tagged image finds itself too; as its own copy it then has no say.
    parts = [
        among.neighbours(NEIGHBOURS, space.features[rows])
        for rows in progress.track(blocks(len(space), 2048), "Finding similar tagged images")
    ]
    rows, distances = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Neighbours(tagged[rows].astype(np.int32), distances)


def _held_out_scores(
    space: Space, labels: sparse.csr_array, groups: np.ndarray, share: np.ndarray
) -> np.ndarray:
    """Kernel ridge in which a group of copies is one image with their mean tags.

    Leaving that image out, which is exact and free, leaves the whole group out.
    """
    tagged = np.flatnonzero(share)
    known_groups, first, place = np.unique(groups[tagged], return_index=True, return_inverse=True)
    averaging = sparse.csr_array((share[tagged], (place, tagged)), (len(first), len(space)))
    targets = averaging @ labels
    witnesses = _part_of(space, tagged[first])
    gamma, penalty = _choose_settings(witnesses, targets)
    if witnesses.is_large:
        fit = fit_factor(witnesses.factor("chi2", gamma, rank=_RANK), targets, penalty)
    else:
        fit = fit_kernel(witnesses.kernel("chi2", gamma), targets, penalty)

    is_known = np.isin(groups, known_groups)
    scores = fit.held_out[np.searchsorted(known_groups, np.where(is_known, groups, 0))]
    unknown = np.flatnonzero(~is_known)
    for rows in blocks(len(unknown), 2048):
        new = space.features[unknown[rows]]
        if witnesses.is_large:
            inputs = witnesses.factor("chi2", gamma, new, _RANK)
        else:
            inputs = witnesses.kernel("chi2", gamma, new)
        scores[unknown[rows]] = inputs @ fit.weights + fit.offsets
    return scores


def _choose_settings(space: Space, targets: sparse.csr_array) -> tuple[float, float]:
    """The kernel width and penalty with the least leave-one-out error on a sample."""
    rows = spread_sample(len(space), _IMAGES_FOR_SETTINGS)
    sample, truth = space.features[rows], targets[rows].toarray()
    apart = space.kernel_function("chi2").metric(sample, sample)

    def error(settings: tuple[float, float]) -> float:
        held_out = fit_kernel(np.exp(-settings[0] * apart), truth, settings[1]).held_out
        return float(np.square(held_out - truth).sum())

    return min(product(_GAMMAS, _PENALTIES), key=error)

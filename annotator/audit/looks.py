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
    """In the ridge, a group of copies is one witness with their mean tags.

    Leaving that witness out, which is exact and free, leaves the whole group out.
    """
    tagged = np.flatnonzero(share)
    _, first, place = np.unique(groups[tagged], return_index=True, return_inverse=True)
    averaging = sparse.csr_array((share[tagged], (place, tagged)), (len(first), len(space)))
    rows = tagged[first]
    with progress.listening(None):  # The user has been told once that the collection is large.
        witnesses = Space(space.features[rows])
    witness_of_group = np.full(groups.max() + 1, -1)
    witness_of_group[groups[rows]] = np.arange(len(rows))
    scores = _held_out_scores(space, witnesses, averaging @ labels, witness_of_group[groups])

    near, distances = (part.copy() for part in space.neighbours(NEIGHBOURS))
    say = share[near] * (groups[near] != groups[:, None])
    # An image among untagged ones, or among its copies, has to look further for its witnesses.
    width = min(near.shape[1], len(rows))
    deprived = np.flatnonzero(say.sum(axis=1) < width / 2)
    for block in progress.track(blocks(len(deprived), 1024), "Finding similar tagged images"):
        images = deprived[block]
        found = witnesses.neighbours(width, space.features[images])
        padding = (0, 0), (0, near.shape[1] - width)
        near[images] = np.pad(rows[found.rows], padding, "edge")
        distances[images] = np.pad(found.distances, padding, "edge")
        say[images] = np.pad(groups[rows[found.rows]] != groups[images, None], padding)
    return Looks(scores, Neighbours(near, distances), say)


def _held_out_scores(
    space: Space, witnesses: Space, targets: sparse.csr_array, witness_of: np.ndarray
) -> np.ndarray:
    """Kernel ridge. `witness_of` is -1 for an image that neither has tags nor a copy with tags."""
    gamma, penalty = _choose_settings(witnesses, targets)
    if witnesses.is_large:
        fit = fit_factor(witnesses.factor("chi2", gamma, rank=_RANK), targets, penalty)
    else:
        fit = fit_kernel(witnesses.kernel("chi2", gamma), targets, penalty)

    scores = fit.held_out[witness_of]
    unknown = np.flatnonzero(witness_of < 0)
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

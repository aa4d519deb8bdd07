"""Each tag's score from the picture alone, learned from every image but its own copies."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from annotator.audit.duplicates import NEIGHBOURS
from annotator.kernels import space_for
from annotator.kernels.distances import sample_rows
from annotator.kernels.neighbours import Neighbours
from annotator.kernels.space import Space
from annotator.models.solvers.ridge import fit_kernel, fit_ridge
from annotator.utils import progress
from annotator.utils.parallel import blocks

_GAMMAS = (0.5, 1.0, 2.0, 4.0)
_PENALTIES = (0.3, 1.0, 3.0)
_IMAGES_FOR_SETTINGS = 800
_RANK = 2048


class VisualScores(NamedTuple):
    """`scores` (images × tags) are near 1 where a tag fits the picture and near 0 where not.

    `vote_weights` weighs the `neighbours`: copies share one vote, and an untagged image or a
    copy of the image itself has none.
    """

    scores: np.ndarray
    neighbours: Neighbours
    vote_weights: np.ndarray


def image_weights(groups: np.ndarray, is_tagged: np.ndarray) -> np.ndarray:
    """Each image's weight in learning: the tagged copies in a group share a weight of 1."""
    tagged_copies = np.bincount(groups, is_tagged)[groups]
    return (is_tagged / np.maximum(tagged_copies, 1)).astype(np.float32)


def score_visually(
    space: Space, labels: sparse.csr_array, groups: np.ndarray, weights: np.ndarray
) -> VisualScores:
    """In the ridge, a group of copies is one example with their mean tags.

    Leaving that example out, which is exact and free, leaves the whole group out.
    """
    tagged = np.flatnonzero(weights)
    _, first, place = np.unique(groups[tagged], return_index=True, return_inverse=True)
    averaging = sparse.csr_array((weights[tagged], (place, tagged)), (len(first), len(space)))
    rows = tagged[first]
    with progress.listening(None):  # The user has been told once that the collection is large.
        examples = space_for(space.features[rows])
    example_of_group = np.full(groups.max() + 1, -1)
    example_of_group[groups[rows]] = np.arange(len(rows))
    scores = _held_out_scores(space, examples, averaging @ labels, example_of_group[groups])

    near, distances = (part.copy() for part in space.neighbours(NEIGHBOURS))
    vote_weights = weights[near] * (groups[near] != groups[:, None])
    # An image among untagged ones, or among its copies, has to look further for tagged neighbours.
    width = min(near.shape[1], len(rows))
    isolated = np.flatnonzero(vote_weights.sum(axis=1) < width / 2)
    for block in progress.track(blocks(len(isolated), 1024), "Finding similar tagged images"):
        images = isolated[block]
        found = examples.neighbours(width, space.features[images])
        padding = (0, 0), (0, near.shape[1] - width)
        near[images] = np.pad(rows[found.rows], padding, "edge")
        distances[images] = np.pad(found.distances, padding, "edge")
        vote_weights[images] = np.pad(groups[rows[found.rows]] != groups[images, None], padding)
    return VisualScores(scores, Neighbours(near, distances), vote_weights)


def _held_out_scores(
    space: Space, examples: Space, targets: sparse.csr_array, example_of: np.ndarray
) -> np.ndarray:
    """Kernel ridge. `example_of` is -1 for an image that neither has tags nor a copy with tags."""
    gamma, penalty = _choose_settings(examples, targets)
    ridge, held_out = fit_ridge(examples, targets, gamma, penalty, _RANK)
    scores = held_out[example_of]
    unknown = np.flatnonzero(example_of < 0)
    for rows in blocks(len(unknown), 2048):
        scores[unknown[rows]] = ridge(space.features[unknown[rows]])
    return scores


def _choose_settings(space: Space, targets: sparse.csr_array) -> tuple[float, float]:
    """The kernel width and penalty with the least leave-one-out error on a sample."""
    rows = sample_rows(len(space), _IMAGES_FOR_SETTINGS)
    sample, truth = space.features[rows], targets[rows].toarray()
    apart = space.kernel_function("chi2").metric(sample, sample)

    def error(settings: tuple[float, float]) -> float:
        held_out = fit_kernel(np.exp(-settings[0] * apart), truth, settings[1]).held_out
        return float(np.square(held_out - truth).sum())

    return min(product(_GAMMAS, _PENALTIES), key=error)

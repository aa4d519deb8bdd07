"""Tags to keep for a collection's own untagged images.

Unlike new files, these have neighbours in the collection, tagged or not, which say more about them.
"""

from __future__ import annotations

from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from annotator.collection import Collection
from annotator.models.likely import SURE_FROM
from annotator.pipeline.study import Study
from annotator.pipeline.tagging import Model, Suggestion, ranked_suggestions
from annotator.search.groups import Dendrogram
from annotator.search.projection import Projection

_NEIGHBOURS = 6
_NEIGHBOURS_WEIGHT = 0.4
# On Corel-5k about one likely tag in eight is right with fewer, and two in three from here on.
_FEWEST_TO_TRUST = 20


def has_only_stray_tags(collection: Collection) -> bool:
    """Whether so few images are tagged, and each so differently, that a method can only guess."""
    tagged = collection.labels[collection.is_fully_tagged.nonzero()[0]]
    counts = tagged.sum(axis=0)
    return tagged.shape[0] < _FEWEST_TO_TRUST and 2 * (counts >= 3).sum() < (counts > 0).sum()


class Untagged(NamedTuple):
    """Rows of the collection, each tag's probability for them, and which show an unseen subject."""

    rows: np.ndarray
    probabilities: np.ndarray
    is_unseen: np.ndarray


def untagged_probabilities(study: Study, model: Model) -> Untagged:
    """Each tag's probability for the untagged images.

    An image of a subject that the method has never seen can get only taught tags.
    """
    collection, features = study.collection, study.features
    is_whole = collection.is_fully_tagged
    others = np.flatnonzero(~is_whole)
    if not len(others) or model.tagger is None:
        is_unseen = np.zeros(len(others), bool)
        probabilities = np.zeros((len(others), len(collection.tags)), np.float32)
    else:
        hierarchy = Dendrogram(Projection.fit(features)(features))
        is_unseen = hierarchy.is_unseen(is_whole)[others] | model.is_unfamiliar(features[others])
        probabilities = _smooth(study, others, model.tagger.predict_proba(features[others]))
        probabilities[is_unseen] = 0
    if model.taught and len(others):
        probabilities = model.taught.blended(features[others], probabilities, ~is_unseen)
    is_untagged = ~collection.is_tagged[others]
    return Untagged(others[is_untagged], probabilities[is_untagged], is_unseen[is_untagged])


def _smooth(study: Study, rows: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Draw probabilities towards the tags or probabilities of each image's nearest neighbours."""
    known = study.collection.labels.astype(np.float32).toarray()
    known[rows] = probabilities
    neighbours = study.space.neighbours(_NEIGHBOURS).rows[rows]
    around = sum(known[column] for column in neighbours.T) / neighbours.shape[1]
    own, theirs = (logit(np.clip(one, 1e-3, 1 - 1e-3)) for one in (probabilities, around))
    mixed = expit((1 - _NEIGHBOURS_WEIGHT) * own + _NEIGHBOURS_WEIGHT * theirs)
    return np.where(probabilities > 0, mixed, 0)


def tag_the_rest(
    study: Study, model: Model, *, top: int | None = None, min_probability: float | None = None
) -> tuple[list[Suggestion], list[str]]:
    """The tags to keep for the untagged images, and the images that show an unseen subject."""
    rows, probabilities, is_unseen = untagged_probabilities(study, model)
    names = [study.collection.images[row] for row in rows]
    least = SURE_FROM if min_probability is None else max(min_probability, 1e-6)
    found = (
        ranked_suggestions(names, model.tags, probabilities, probabilities, top, least)
        if names
        else ()
    )
    return list(found), list(compress(names, is_unseen))

"""Tags that were taught by answers on images whose other tags nobody has looked at.

A method cannot learn from such an image, as it would take every other tag for absent. So each
taught tag gets a model of its own, beside the method's.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from annotator.features.descriptor import Features
from annotator.features.loading import Described
from annotator.search.feedback import feedback_on
from annotator.search.index import Concept, Index
from annotator.search.phrases import UsualFit
from annotator.search.projection import Projection
from annotator.utils.blas import one_blas_thread
from annotator.utils.progress import track
from annotator.utils.storable import storable

_LEAST_PROBABILITY = 1e-4


@storable("TaughtTags")
@dataclass(frozen=True, eq=False)
class TaughtTags:
    """A concept for each of `columns`, and the share of the tag's images that only it has seen.

    `example` is one row of the features that it takes, and `siglip` the place of SigLIP's.
    """

    columns: np.ndarray
    shares: np.ndarray
    concepts: list[Concept]
    projection: Projection
    example: Features
    siglip: int | None
    usual_fit: UsualFit | None

    @staticmethod
    def learn(described: Described, seen_by_method: np.ndarray) -> TaughtTags | None:
        """Learn the tags of the images that are not `seen_by_method`; None if they have none."""
        collection, features = described.collection, described.features
        unseen = collection.labels[np.flatnonzero(~seen_by_method)].sum(axis=0)
        if not len(columns := np.flatnonzero(unseen)):
            return None
        index = Index(described)
        concepts = [
            index.learn(tag, feedback_on(collection, tag, index.row_of))[0]
            for tag in track([collection.tags[at] for at in columns], "Learning the taught tags")
        ]
        shares = unseen[columns] / collection.tag_counts[columns]
        siglip = features.names.index(index.siglip) if index.siglip else None
        usual = None if siglip is None else index.usual_fit
        return TaughtTags(columns, shares, concepts, index.projection, features[:1], siglip, usual)

    @one_blas_thread()
    def blended(
        self, features: Features, probabilities: np.ndarray, is_trusted: np.ndarray
    ) -> np.ndarray:
        """The method's `probabilities`, with the concepts' where it `is_trusted`, else theirs."""
        points, logits = self.projection(features), []
        if self.siglip is not None and self.usual_fit:
            embeddings = features.descriptors[self.siglip]
            usual = self.usual_fit(embeddings.values)
        for phrase, relevance in ((one.phrase, one.relevance) for one in self.concepts):
            fits = phrase(embeddings, usual) if phrase else np.zeros(len(points))
            logits.append(relevance(points, fits))
        theirs = probabilities[:, self.columns].clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        shares = np.where(is_trusted[:, None], self.shares, 1)
        out = probabilities.copy()
        out[:, self.columns] = expit(
            shares * np.column_stack(logits) + (1 - shares) * logit(theirs)
        )
        return out

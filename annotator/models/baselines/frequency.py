"""The baseline that ignores the pictures."""

from typing import Any

import numpy as np

from annotator.features.descriptor import Features
from annotator.kernels.space import Space
from annotator.models.base import Tagger
from annotator.utils.storable import storable


@storable("Frequency")
class Frequency(Tagger):
    """Gives every image the most frequent tags: the floor that any method must clear.

    Examples
    --------
    >>> from sklearn.datasets import make_multilabel_classification
    >>> X, Y = make_multilabel_classification(n_classes=8, allow_unlabeled=False, random_state=0)
    >>> Frequency().fit(X[:80], Y[:80]).predict(X[80:], top=2).shape
    (20, 8)
    """

    def prepare(self, space: Space) -> None:
        pass

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags

    def _fit(self, confirmed_absent: Any) -> np.ndarray:
        return self._score(self.space_.features)

    def _score(self, features: Features) -> np.ndarray:
        return np.tile((self.counts_ / len(self.space_)).astype(np.float32), (len(features), 1))

"""The discrete multiple-Bernoulli relevance model of Murthy, Can and Manmatha."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from annotator.features.descriptor import Descriptor, Features
from annotator.kernels.distances import sample_rows
from annotator.kernels.exact import AllImages
from annotator.kernels.neighbours import Neighbours
from annotator.models.base import Tagger
from annotator.models.selection import Validation
from annotator.models.solvers.lda import TopicModel
from annotator.models.voting import softmax
from annotator.utils import progress
from annotator.utils.parallel import blocks
from annotator.utils.storable import storable

_ALPHAS = (0.1, 0.5, 0.9)
_SHARPNESSES = (1.0, 1.5, 2.2, 3.3, 5.0)
# β in multiples of the number of training images.
_BETAS = (1000.0, 10.0, 1.0)
_TOPIC_IMAGES = 10_000
_LIKELIEST = 64


@storable("Visterms")
@dataclass
class Visterms:
    """Turns a descriptor into proportions of visual terms.

    A long histogram becomes LDA topics. Any other vector is centred, and its positive and
    negative parts are the counts.
    """

    topics: TopicModel | None
    centre: np.ndarray | None

    @staticmethod
    def fit(descriptor: Descriptor, topics: int, seed: int) -> "Visterms":
        values = descriptor.values
        if not descriptor.is_histogram:
            return Visterms(None, values.mean(axis=0))
        if values.shape[1] <= topics:
            return Visterms(None, None)

        sample = values[sample_rows(len(values), _TOPIC_IMAGES)]
        return Visterms(TopicModel(n_topics=topics, random_state=seed).fit(sample), None)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.topics is not None:
            values = self.topics.transform(values)
        elif self.centre is not None:
            values = values - self.centre
            values = np.maximum(np.hstack([values, -values]), 0)
        return (values / np.maximum(values.sum(axis=1, keepdims=True), 1e-12)).astype(np.float32)


def log_term_probabilities(terms: np.ndarray, alpha: float) -> np.ndarray:
    """log P(f|J), equation 3: each training image's terms, smoothed with everyone's."""
    out = (1 - alpha) * terms
    out += alpha * terms.mean(axis=0) + 1e-12
    return np.log(out, out=out)


@storable("DMBRM")
@dataclass(kw_only=True, eq=False, repr=False)
class DMBRM(Tagger):
    """P(w|f) = Σ_J P(J|f)·P(w|J) over the training images J, averaged over the descriptors.

    Parameters
    ----------
    alpha : the smoothing of an image's visual terms towards the collection's.
    beta : P(w|J) = (β·[J has w] + N_w)/(β + N).
    pseudo_count : how many visual terms an image counts as having; it is the temperature of
        P(J|f).
    topics : LDA topics for each histogram.

    None chooses a setting by leave-one-out F1 on the training images.

    References
    ----------
    Murthy, Can and Manmatha, "A Hybrid Model for Automatic Image Annotation", 2014.

    Examples
    --------
    >>> from sklearn.datasets import make_multilabel_classification
    >>> X, Y = make_multilabel_classification(n_classes=8, allow_unlabeled=False, random_state=0)
    >>> DMBRM().fit(X[:80], Y[:80]).predict(X[80:], top=2).shape
    (20, 8)
    """

    _scores_are_shares = True
    _score_matrices = 6

    alpha: float | None = None
    beta: float | None = None
    pseudo_count: float | None = None
    topics: int = 100
    random_state: int = 0

    def _smoothed(self, shares: np.ndarray, beta: float) -> np.ndarray:
        return (beta * shares + self.counts_.astype(np.float32)) / (beta + len(self.space_))

    def _trials(
        self, terms: np.ndarray, rows: np.ndarray, candidates: AllImages | Neighbours
    ) -> Iterator[tuple[tuple[float, float], float, np.ndarray]]:
        """((α, sharpness), pseudo-count, leave-one-out votes of `rows`) over the grid."""
        for alpha in _ALPHAS if self.alpha is None else (self.alpha,):
            logs = log_term_probabilities(terms, alpha)
            likelihoods = candidates.products(terms[rows], logs)
            # The likeliest images' spread sets the unit, so that one grid fits any descriptor.
            likeliest = np.sort(likelihoods[:200], axis=1)[:, 1:][:, -_LIKELIEST:]
            unit = 0.5 / max(float(likeliest.std(axis=1).mean()) if likeliest.size else 1, 1e-6)
            for sharpness in (1.0,) if self.pseudo_count else _SHARPNESSES:
                count = self.pseudo_count or sharpness * unit
                shares = candidates.votes(softmax(count * likelihoods), self.labels_)
                yield (alpha, sharpness), count, shares

    def _choose_settings(self, terms: list[np.ndarray]) -> None:
        validation = Validation(self.labels_, 1500)
        candidates = self.space_.candidates().of(validation.rows)
        shares: dict[tuple[float, float], Any] = {}
        counts: dict[tuple[float, float], list[float]] = {}
        for own in progress.track(terms, "Choosing DMBRM's smoothing"):
            for setting, count, vote in self._trials(own, validation.rows, candidates):
                shares[setting] = shares.get(setting, 0) + vote / len(terms)
                counts.setdefault(setting, []).append(count)
        betas = [self.beta] if self.beta else [b * len(self.space_) for b in _BETAS]
        grid = [(setting, beta) for setting in shares for beta in betas]
        setting, beta = validation.choose(
            grid, lambda pair: self._smoothed(shares[pair[0]], pair[1])
        )
        self.pseudo_counts_ = counts[setting]
        count = float(np.median(self.pseudo_counts_))
        self.settings_ = {"alpha": setting[0], "beta": beta, "pseudo_count": count}

    def _posterior(self, terms: list[np.ndarray], new: Features | None = None) -> np.ndarray:
        images, candidates = len(terms[0]), self.space_.candidates(new)
        shares = np.zeros((images, self.labels_.shape[1]), np.float32)
        for own, logs, count in zip(terms, self.logs_, self.pseudo_counts_, strict=True):
            for rows in blocks(images, 1024):
                near = candidates.of(rows)
                posterior = softmax(count * near.products(own[rows], logs))
                shares[rows] += near.votes(posterior, self.labels_) / len(terms)
        return self._smoothed(shares, self.settings_["beta"])

    def _fit(self, confirmed_absent: Any) -> np.ndarray:
        self.visterms_, terms = [], []
        for one in progress.track(self.space_.features.descriptors, "Learning visual terms"):
            self.visterms_.append(Visterms.fit(one, self.topics, self.random_state))
            terms.append(self.visterms_[-1](one.values))
        self._choose_settings(terms)
        self.logs_ = [log_term_probabilities(own, self.settings_["alpha"]) for own in terms]
        return self._posterior(terms)

    def _score(self, features: Features) -> np.ndarray:
        terms = [make(one.values) for make, one in zip(self.visterms_, features, strict=True)]
        return self._posterior(terms, features)

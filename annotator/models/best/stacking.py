"""One logistic regression, shared by all tags, over what several models say of a pair."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from annotator.models.calibration import log_share
from annotator.models.selection import Validation, assign_folds
from annotator.utils.parallel import blocks
from annotator.utils.storable import storable

Evidence = dict[str, np.ndarray]

_FOLDS = 3
_SHORTLIST, _SHARE_OF_THE_REST = 20, 0.04
_PAIRS_AT_ONCE = 2**21
_MEMBERS = ("ridge", "2pknn", "dmbrm", "ksvm", "ksvm-relaxed")


@storable("Stack")
@dataclass
class Stack:
    """`weights` holds a coefficient for each term of `terms`, and "intercept"."""

    counts: np.ndarray
    together: sparse.csr_array
    weights: dict[str, float]

    def terms(self, evidence: Evidence, own: Any = 0) -> Evidence:
        """Matrices of images × tags. `own` holds training images' tags, to take out of counts."""
        ridge = evidence["ridge"]
        counts = np.maximum(self.counts.astype(np.float32) - own, 1)
        frequency = np.log(counts)
        root = np.sign(ridge) * np.sqrt(np.abs(ridge))
        belief = np.clip(ridge, 0, 1) ** 2 + np.float32(1e-9)
        mass = belief.sum(axis=1, keepdims=True)
        # Tag context: how often the image's likely tags come with this one.
        given = belief / counts
        counted_in = own * ((given * own).sum(axis=1, keepdims=True) - given * own)
        context = (given @ self.together - counted_in) / mass
        rank = np.empty(ridge.shape, np.float32)
        np.put_along_axis(rank, np.argsort(-ridge, axis=1), np.arange(ridge.shape[1]), axis=1)
        terms = evidence | {
            "root": root,
            "frequency": frequency,
            "root × frequency": root * frequency,
            "mass": mass,
            "rank": np.log1p(rank),
            "context": log_share(context + np.float32(1e-3)),
            "2pknn": log_share(evidence["2pknn"]),
            "2pknn share": evidence["2pknn"],
        }
        if "dmbrm" in evidence:
            terms["dmbrm"] = log_share(evidence["dmbrm"])
        for name in {"ksvm", "ksvm-relaxed"} & set(evidence):
            terms[name] = logit(np.clip(evidence[name], 1e-7, 1 - 1e-6))
        if "text" in evidence:
            terms["text × frequency"] = evidence["text"] * frequency
            terms["share"] = np.exp(evidence["text share"])
        return {name: np.broadcast_to(term, ridge.shape) for name, term in terms.items()}

    def __call__(self, evidence: Evidence) -> np.ndarray:
        return _logits(self.terms(evidence), self.weights)

    @staticmethod
    def fit(
        evidence: Evidence, labels: sparse.csr_array, seed: int
    ) -> tuple["Stack", np.ndarray, str]:
        """From held-out `evidence`: the stack, its own held-out logits, and what was chosen.

        The regression is cross-validated too. A single member takes its place if that ranks
        better, as it can in a small collection.
        """
        tags = labels.astype(np.float32)
        together = sparse.csr_array(tags.T @ tags)
        together.setdiag(0)
        stack = Stack(np.asarray(labels.sum(axis=0)), together, {})
        validation = Validation(labels, max(2 * _PAIRS_AT_ONCE // labels.shape[1], 500))
        fold_of = assign_folds(labels, _FOLDS, seed)

        def terms_of(rows: Any) -> Evidence:
            own = labels[rows].toarray().astype(np.float32)
            return stack.terms({name: scores[rows] for name, scores in evidence.items()}, own)

        def crossed(terms: Evidence, models: list[dict[str, float]], rows: Any) -> np.ndarray:
            return np.choose(fold_of[rows, None], [_logits(terms, model) for model in models])

        terms = terms_of(validation.rows)
        candidates = {name: [{name: 1.0}] * _FOLDS for name in _MEMBERS if name in terms}
        if models := _regressions(
            terms, validation.truth, fold_of[validation.rows], stack.counts, seed
        ):
            candidates = {"combination": models} | candidates
        quality = {}
        for name, models in candidates.items():
            logits = crossed(terms, models, validation.rows)
            quality[name] = validation.map(logits) + validation.measures(logits)["image_recall"]
        chosen = max(quality, key=quality.__getitem__)
        models = candidates[chosen]
        stack.weights = {name: float(np.mean([m[name] for m in models])) for name in models[0]}
        parts = blocks(labels.shape[0], _PAIRS_AT_ONCE // labels.shape[1])
        return stack, np.concatenate([crossed(terms_of(r), models, r) for r in parts]), chosen


def _logits(terms: Evidence, weights: dict[str, float]) -> np.ndarray:
    out = np.full(terms["ridge"].shape, weights.get("intercept", 0), np.float32)
    for name, weight in weights.items():
        if name != "intercept":
            out += np.float32(weight) * terms[name]
    return out


def _regressions(
    terms: Evidence, truth: np.ndarray, fold_of: np.ndarray, counts: np.ndarray, seed: int
) -> list[dict[str, float]]:
    """A model without each fold; none where there are too few examples."""
    kept = np.where(truth | (terms["rank"] < np.log(_SHORTLIST)), 1, _SHARE_OF_THE_REST)
    sampled = (np.random.default_rng(seed).random(truth.shape) < kept) & (counts > 1)
    rows, columns = sampled.nonzero()
    y = truth[sampled]
    if min(y.sum(), (~y).sum()) < 100:
        return []
    table = np.stack([term[sampled] for term in terms.values()], axis=1).astype(float)
    centre, spread = table.mean(axis=0), np.maximum(table.std(axis=0), 1e-6)
    table = (table - centre) / spread
    # Rare tags count as much as common ones in the measures, so their pairs weigh more.
    weight = 1 / kept[sampled] / np.sqrt(counts[columns])
    weight /= weight[y].mean()
    models = []
    for fold in range(_FOLDS):
        used = fold_of[rows] != fold
        if len(np.unique(y[used])) < 2:
            return []
        fitted = LogisticRegression(solver="newton-cholesky")
        fitted.fit(table[used], y[used], weight[used])
        slopes = fitted.coef_[0] / spread
        intercept = float(fitted.intercept_[0] - slopes @ centre)
        models.append(dict(zip(terms, slopes.tolist(), strict=True)) | {"intercept": intercept})
    return models

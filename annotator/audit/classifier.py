"""From the evidence on a pair to its score, on one scale for all tags.

A classifier learns from the collection itself how likely an image is to carry a tag, given the
evidence on the pair. Whatever share of tags goes missing, the odds that an absent tag is a missing
one are proportional to these odds, so no faults have to be planted to learn from.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from annotator.audit.evidence import VISUAL_COLUMNS, Evidence
from annotator.utils.parallel import blocks
from annotator.utils.progress import track

# Prior odds that a tagged image's tag was left out, and that a given tag is wrong.
_MISSING_ODDS = 0.5
_WRONG_ODDS = 0.05
_CLASSIFIER_FOLDS = 3
# Slips favour common tags, though less than in proportion to their use.
_FREQUENCY_EXPONENT = 0.6
_TYPICAL_FREQUENCY = 0.05
_COOCCURRENCE_WEIGHT = 0.35
_CONTEXT_WEIGHT = 0.85
_FEWEST_FOR_REGRESSION = 40
_FEWEST_FOR_TREES = 1000


class RankedPairs(NamedTuple):
    """Pairs, most suspect first."""

    rows: np.ndarray
    columns: np.ndarray
    scores: np.ndarray

    def take(self, which: Any) -> "RankedPairs":
        return RankedPairs(*(part[which] for part in self))


def score_pairs(
    evidence: Evidence,
    folds: np.ndarray,
    frequency: np.ndarray,
    is_tagged: np.ndarray,
    swap_odds: np.ndarray,
) -> tuple[RankedPairs, RankedPairs]:
    """The absent pairs as missing tags, and the present pairs as wrong ones.

    `swap_odds` has a value for each present pair of `evidence`.
    """
    rows, columns, present = evidence[:3]
    log_odds = np.zeros(len(rows))
    turns = folds[rows] % _CLASSIFIER_FOLDS
    for turn in track(range(_CLASSIFIER_FOLDS), "Judging the tags"):
        asked, examples = turns == turn, evidence.is_example & (turns != turn)
        log_odds[asked] = _log_odds(evidence, slice(VISUAL_COLUMNS), examples, asked)
        # Among tagged images, "no other tag" would give the answer away: those go by looks alone.
        asked, examples = asked & evidence.has_context, examples & evidence.has_context
        if _fewest(present[examples]) >= _FEWEST_FOR_REGRESSION:
            in_context = _log_odds(evidence, slice(None), examples, asked)
            log_odds[asked] += _CONTEXT_WEIGHT * (in_context - log_odds[asked])

    # Similar images may all lack a tag. Its co-occurrence in the whole collection still shows.
    conditional = evidence.highest_conditional
    missing = np.exp(log_odds) + _COOCCURRENCE_WEIGHT * conditional**2 / (1.02 - conditional)
    missing[is_tagged[rows]] *= _MISSING_ODDS
    missing /= 1 + missing
    # Where untagged images are the majority, their suggestions would bury every other finding.
    missing[~is_tagged[rows]] *= min(1, is_tagged.sum() / max((~is_tagged).sum(), 1))

    typical = logit(_TYPICAL_FREQUENCY)
    prior = typical + _FREQUENCY_EXPONENT * (logit(frequency[columns[present]]) - typical)
    wrong = _WRONG_ODDS * (np.exp(prior - log_odds[present]) + swap_odds)
    wrong /= 1 + wrong
    return _ranked(evidence, ~present, missing[~present]), _ranked(evidence, present, wrong)


def _ranked(evidence: Evidence, among: np.ndarray, scores: np.ndarray) -> RankedPairs:
    order = np.argsort(-scores, kind="stable")
    return RankedPairs(evidence.rows[among][order], evidence.columns[among][order], scores[order])


def _fewest(answers: np.ndarray) -> int:
    return int(np.bincount(answers, minlength=2).min())


def _log_odds(
    evidence: Evidence, used: slice, examples: np.ndarray, asked: np.ndarray
) -> np.ndarray:
    """The mean of a logistic regression and boosted trees, or what the examples suffice for."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, StandardScaler

    values, answers = evidence.values[examples, used], evidence.present[examples]
    questions = evidence.values[asked, used]
    if _fewest(answers) < _FEWEST_FOR_REGRESSION or not asked.any():
        ridge_and_votes = questions[:, :2].mean(axis=1, dtype=float)
        return logit(0.02 + 0.96 * np.clip(ridge_and_votes, 0, 1))

    middle = np.median(values, axis=0)
    hinges = FunctionTransformer(lambda x: np.hstack([x, np.sqrt(np.maximum(x - middle, 0))]))
    regression = LogisticRegression(C=0.1, solver="newton-cholesky", tol=1e-3)
    models = [
        make_pipeline(hinges, StandardScaler(), regression).fit(values.astype(float), answers)
    ]
    if _fewest(answers) >= _FEWEST_FOR_TREES:
        trees = HistGradientBoostingClassifier(
            learning_rate=0.15,
            max_iter=60,
            max_leaf_nodes=16,
            min_samples_leaf=50,
            l2_regularization=10,
            max_features=0.3,
            max_bins=63,
            early_stopping=False,
            random_state=0,
        )
        models.append(trees.fit(values, answers))
    answered = [
        np.mean([model.decision_function(questions[rows]) for model in models], axis=0)
        for rows in blocks(len(questions), 2**17)
    ]
    # Absent pairs were thinned out for learning, which raised the odds by this much.
    return np.concatenate(answered).clip(-30, 30) + np.log(evidence.sampling_rate[asked])

"""How many faults there are, from the answers on a small sample of the findings.

The sample favours high scores, so it goes where the faults are expected. The answers recalibrate
the scores: the log odds that a finding is real are taken to follow the audit's, along a line with
one bend. The interval is that of the total under the posterior of that line.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, softmax

from annotator.audit.auditor import Auditor
from annotator.audit.ranking import log_odds
from annotator.review.edits import Verdict

SAMPLE_SIZE = 96
# Below 1, so that enough of the sample falls among the many low scores to tell how low they are.
_SAMPLING_POWER = 0.65
_OFFSET_SPREAD, _LOG_SLOPE_SPREAD = 1.5, 0.35
# The true calibration is not quite such a line. This error in log odds is allowed for that.
_MISFIT = 0.2
_PRIOR_DRAWS, _POSTERIOR_DRAWS = 20_000, 1000


class Estimate(NamedTuple):
    """A number of faults and its 95% interval."""

    faults: int
    low: int
    high: int


class SpotCheck:
    """A check of one kind of finding on a sample.

    `sample` lists the (image, tag) pairs to decide, among the tagged images' open findings.
    """

    def __init__(self, audit: Auditor, kind: str, seed: int = 0) -> None:
        collection, found = audit.collection, audit.rank_findings(kind, None, None)
        found = found.take(collection.is_fully_tagged[found.rows])
        self.adds, self._scores = kind == "missing", found.scores
        self._position = {
            (collection.images[found.rows[at]], collection.tags[found.columns[at]]): at
            for at in draw_sample(found.scores, seed)
        }
        self.sample = list(self._position)

    def answers(self, verdicts: Iterable[Verdict]) -> dict[int, bool]:
        """Whether each sampled finding that has been decided is real."""
        return {
            self._position[image, tag]: present == self.adds
            for image, tag, present in verdicts
            if (image, tag) in self._position
        }

    def estimate(self, verdicts: Iterable[Verdict]) -> Estimate | None:
        """The faults that there were before `verdicts`; None until half the sample is decided."""
        answers = self.answers(verdicts)
        if not answers or 2 * len(answers) < len(self.sample):
            return None
        return estimate_faults(self._scores, np.array([*answers]), np.array([*answers.values()]))


def draw_sample(scores: np.ndarray, seed: int) -> np.ndarray:
    """Positions among the falling `scores`: evenly spaced by weight, then shuffled."""
    random = np.random.default_rng(seed)
    if len(scores) <= SAMPLE_SIZE:
        return random.permutation(len(scores))
    # No finding is drawn twice, so none may have more than one draw's share of the weight.
    weights = np.maximum(scores, 1e-9) ** _SAMPLING_POWER
    rest = weights[::-1].cumsum()[::-1][:SAMPLE_SIZE]
    weights = np.minimum(weights, (rest / np.arange(SAMPLE_SIZE, 0, -1)).min())
    marks = (np.arange(SAMPLE_SIZE) + random.random()) * weights.sum() / SAMPLE_SIZE
    return random.permutation(np.unique(np.searchsorted(weights.cumsum()[:-1], marks)))


def estimate_faults(scores: np.ndarray, answered: np.ndarray, is_real: np.ndarray) -> Estimate:
    """Estimate the faults among all findings, given whether those at `answered` are real."""
    logits, random = log_odds(scores), np.random.default_rng(0)
    bend = np.quantile(logits[answered], 0.6)

    def terms(values: np.ndarray) -> np.ndarray:
        above, below = np.maximum(values - bend, 0), np.minimum(values - bend, 0)
        return np.array([np.ones(len(values)), above, below])

    offsets = random.normal(bend, _OFFSET_SPREAD, _PRIOR_DRAWS)
    lines = np.column_stack([offsets, random.lognormal(0, _LOG_SLOPE_SPREAD, (_PRIOR_DRAWS, 2))])
    fits = log_expit(np.where(is_real, 1, -1) * (lines @ terms(logits[answered]))).sum(axis=1)
    lines = random.choice(lines, _POSTERIOR_DRAWS, p=softmax(fits))
    lines[:, 0] += random.normal(0, _MISFIT, _POSTERIOR_DRAWS)
    levels, counts = np.unique(np.delete(logits, answered).round(1), return_counts=True)
    totals = is_real.sum() + random.binomial(counts, expit(lines @ terms(levels))).sum(axis=1)
    return Estimate(*(round(total) for total in np.quantile(totals, [0.5, 0.025, 0.975])))

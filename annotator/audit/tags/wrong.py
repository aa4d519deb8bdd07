"""The probability that a present tag is wrong, outside exclusive groups."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from annotator.audit.ranking import RankedPairs
from annotator.audit.tags.classifier import LogOdds
from annotator.audit.tags.evidence import TYPICAL_FREQUENCY, Evidence

# Slips favour common tags, though less than in proportion to their use.
_FREQUENCY_EXPONENT = 0.75
# Both are below 1 because the classifier has already seen a part of what they say.
_TEXT_WEIGHT = 0.6
_UNRECOGNISED_WEIGHT = 0.7
_PRIOR_IMAGES = 3
# An image's only tag names its subject, which people seldom get wrong.
_ONLY_TAG_LOG_ODDS = -1.0
# Mistakes that are related to the picture cannot be counted from the tags. Their log odds follow
# this line, which was set from model-labelled findings on the demo and Corel-5k.
_RELATED_SLOPE, _RELATED_MIDPOINT = 0.5, 7.0
_FEWEST_FOR_SLIPS = 40
_MOST_SLIPS = 0.3


def score_wrong(
    evidence: Evidence,
    log_odds: LogOdds,
    swap_odds: np.ndarray,
    weights: np.ndarray,
    frequency: np.ndarray,
    recognisability: np.ndarray,
) -> tuple[RankedPairs, np.ndarray]:
    """Score the present pairs of `evidence`, in its order, with each score's share due to a swap.

    `swap_odds` has a value for each pair, `weights` for each image, and the rest for each tag.
    """
    rows, columns, present = evidence[:3]
    usual, typical = logit(frequency[columns]), logit(TYPICAL_FREQUENCY)
    odds = np.exp(typical + _FREQUENCY_EXPONENT * (usual - typical) - log_odds.combined) + swap_odds
    suspicion = np.log(odds) + np.where(evidence.has_context, 0, _ONLY_TAG_LOG_ODDS)

    # The more of a tag's other images go unrecognised, the less it means that this one does.
    counted = weights[rows] * present
    unrecognised = mean_of_others(expit(usual - log_odds.visual), columns, counted)
    suspicion -= _UNRECOGNISED_WEIGHT * np.log(unrecognised)
    # The log likelihood ratio of two unit normals: at 0, and where the tag's other images are.
    usual_text = mean_of_others(evidence.text, columns, counted).clip(0)
    suspicion -= _TEXT_WEIGHT * usual_text * (evidence.text - usual_text / 2)
    suspicion = suspicion.clip(-30, 30)

    decoys = evidence.is_example & ~present
    decoy_weights = frequency[columns[decoys]] / evidence.sampling_rate[decoys]
    slips = slip_odds(suspicion[present], suspicion[decoys], decoy_weights)
    related = np.exp(_RELATED_SLOPE * (suspicion[present] - _RELATED_MIDPOINT))
    total = slips * recognisability[columns[present]] + related
    found = RankedPairs.of(rows[present], columns[present], total / (1 + total))
    return found, (swap_odds / odds)[present]


def mean_of_others(values: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each pair, the mean of its tag's other pairs, shrunk towards that of all tags."""
    sums = np.bincount(columns, values * weights)[columns] - values * weights
    counts = np.bincount(columns, weights)[columns] - weights
    return (sums + _PRIOR_IMAGES * np.average(values, weights=weights)) / (counts + _PRIOR_IMAGES)


def slip_odds(suspicion: np.ndarray, decoys: np.ndarray, decoy_weights: np.ndarray) -> np.ndarray:
    """The odds that each present tag was put on its image at random.

    `decoys` is the suspicion that absent pairs would have if they were added. The present pairs
    are a mixture of those and of right tags, with a log density ratio linear in the suspicion.
    The mixture's share and that line are fitted by telling the two samples apart.
    """
    if min(len(suspicion), len(decoys)) < _FEWEST_FOR_SLIPS:
        return np.zeros(len(suspicion))
    decoy_weights = decoy_weights / decoy_weights.sum()
    # Decoys are weighted down to about the share of slips, which is where the fit must be good.
    decoy_share = 0.03

    def loss(parameters: np.ndarray) -> float:
        slope, offset, share = parameters
        present, absent = (
            (np.exp(share) + np.exp(offset - slope * values)) / decoy_share
            for values in (suspicion, decoys)
        )
        return np.log1p(1 / present).mean() / decoy_share + decoy_weights @ np.log1p(absent)

    bounds = [(0.5, 2), (-10, 10), (-12, np.log(_MOST_SLIPS))]
    slope, offset, share = minimize(loss, [1, 2, -4], method="L-BFGS-B", bounds=bounds).x
    return np.exp(share + slope * suspicion - offset)

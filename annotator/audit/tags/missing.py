"""The probability that an absent tag is a missing one, outside exclusive groups.

If a share ρ of the deserved tags is left out, the odds that an absent tag is deserved are
ρ / (1 − ρ) times the odds that an image with such evidence carries it.
"""

import numpy as np

from annotator.audit.ranking import RankedPairs
from annotator.audit.tags.classifier import LogOdds
from annotator.audit.tags.evidence import TYPICAL_FREQUENCY, Evidence

# The tags cannot show this share, since a tag that is often left out looks the same as one that
# the pictures predict badly. Free keywords lack more, and carefully made data sets less.
_SHARE_MISSING = 0.4
_COOCCURRENCE_WEIGHT = 0.7
# A rare tag comes to mind less readily than a common one.
_RARITY_EXPONENT = 0.1


def score_missing(
    evidence: Evidence, log_odds: LogOdds, frequency: np.ndarray, is_tagged: np.ndarray
) -> RankedPairs:
    """Score the absent pairs of `evidence`, in its order."""
    # Similar images may all lack a tag. Its co-occurrence in the whole collection still shows.
    conditional = evidence.highest_conditional
    odds = np.exp(log_odds.combined) + _COOCCURRENCE_WEIGHT * conditional**2 / (1.02 - conditional)
    rarity = (TYPICAL_FREQUENCY / frequency[evidence.columns]) ** _RARITY_EXPONENT
    odds *= np.where(is_tagged[evidence.rows], rarity * _SHARE_MISSING / (1 - _SHARE_MISSING), 1)
    scores = odds / (1 + odds)
    return RankedPairs.of(evidence.rows, evidence.columns, scores).take(~evidence.present)

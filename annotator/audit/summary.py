"""How many tags are missing or wrong, and how many findings are worth a look."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from annotator.audit.ranking import RankedPairs
from annotator.collection import Collection

# A total is still given where tags without an estimate make up this share of all tags in use.
_NEGLIGIBLE_SHARE = 0.02


class Count(NamedTuple):
    """The number of faults of one kind.

    `estimated` is the expected number of faults, or None where the tags alone cannot tell.
    """

    estimated: int | None
    flagged: int


class Summary(NamedTuple):
    """The counts of a collection's faults.

    Decided pairs and the suggestions for untagged images are left out. `duplicates` counts pairs of
    near-duplicates, and `leaks` those that are in two splits. `by_tag` has the columns `tag`,
    `missing_estimated`, `missing_flagged`, `wrong_estimated` and `wrong_flagged`, and a row for
    each tag, worst first. An unknown estimate is `pandas.NA`.
    """

    missing: Count
    wrong: Count
    duplicates: int | None
    leaks: int | None
    by_tag: pd.DataFrame

    def worst_tags(self, count: int) -> pd.DataFrame:
        """The first rows of `by_tag`, as far as they have any fault."""
        worst = self.by_tag.head(count)
        return worst[worst.drop(columns="tag").fillna(0).to_numpy(int).any(axis=1)]


def summarise_tags(
    collection: Collection, is_estimable: np.ndarray, findings: Mapping[str, RankedPairs]
) -> Summary:
    """Count the open `findings` of each kind. Duplicates and leaks are left uncounted."""
    width, uses = len(collection.tags), collection.tag_counts
    has_total = is_estimable.any() and uses[~is_estimable].sum() <= _NEGLIGIBLE_SHARE * uses.sum()
    table, faults, counts = pd.DataFrame({"tag": collection.tags}), np.zeros(width), {}
    for kind, found in findings.items():
        found = found.take(collection.is_fully_tagged[found.rows])
        expected = np.bincount(found.columns, found.scores, width)
        flagged = np.bincount(found.columns[found.flagged], minlength=width)
        table[f"{kind}_estimated"] = pd.Series(expected.round(), dtype="Int64").where(is_estimable)
        table[f"{kind}_flagged"] = flagged
        faults += np.where(is_estimable, expected, flagged)
        total = round(float(expected[is_estimable].sum())) if has_total else None
        counts[kind] = Count(total, int(flagged.sum()))
    by_tag = table.iloc[np.argsort(-faults, kind="stable")].reset_index(drop=True)
    return Summary(counts["missing"], counts["wrong"], None, None, by_tag)

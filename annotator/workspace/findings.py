"""A study's audit, computed once and cached, less what the reviewer has already decided."""

import numpy as np
import pandas as pd
from scipy import sparse

from annotator.audit import Audit
from annotator.audit.copies import Copies
from annotator.audit.examination import Examination, examine
from annotator.audit.judge import Suspects
from annotator.workspace.decisions import Decisions
from annotator.workspace.study import Study

# Raise this when the audit's results change, so that cached ones are not taken for them.
AUDIT_VERSION = 1


class Findings(Audit):
    """With `skip_decided`, a pair that was accepted or rejected is never listed again."""

    def __init__(self, study: Study, *, skip_decided: bool = True) -> None:
        super().__init__(study.collection, study.space)
        self._study = study
        self._decisions = Decisions(study.collection) if skip_decided else None

    @property
    def copies(self) -> Copies:
        return self._study.remember(("copies", AUDIT_VERSION), self._find_copies)

    @property
    def examination(self) -> Examination:
        return self._study.remember(
            ("audit", AUDIT_VERSION),
            lambda: examine(self.collection, self._space, self.copies.groups),
        )

    def ranked(self, kind: str, limit: int, tag: str | None) -> pd.DataFrame:
        """`missing` or `wrong` without the reasons, which take most of their time."""
        rows, columns, scores = self._suspects(kind, limit, tag)
        images = [self.collection.images[row] for row in rows]
        tags = [self.collection.tags[column] for column in columns]
        return pd.DataFrame({"image": images, "tag": tags, "score": scores})

    def explained(self, kind: str, image: str, tag: str, score: float) -> pd.Series:
        """A row of `ranked`, with all the columns of `missing` or `wrong`."""
        found = self.collection.row_of[image], self.collection.column_of[tag], score
        suspect = Suspects(*(np.array([part]) for part in found))
        return self._reasons.tags(kind, suspect, self._examined.similar).iloc[0]

    def _settled(self) -> sparse.csr_array | None:
        return self._decisions.decided(self.collection) if self._decisions else None

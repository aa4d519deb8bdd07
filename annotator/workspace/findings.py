"""A study's audit, computed once and cached, less what the reviewer has already decided."""

from scipy import sparse

from annotator.audit import Audit
from annotator.audit.copies import Copies, find_copies
from annotator.audit.examination import Examination, examine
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
        return self._study.remember(("copies", AUDIT_VERSION), lambda: find_copies(self._space))

    @property
    def examination(self) -> Examination:
        return self._study.remember(
            ("audit", AUDIT_VERSION),
            lambda: examine(self.collection, self._space, self.copies.groups),
        )

    def _settled(self) -> sparse.csr_array | None:
        return self._decisions.decided(self.collection) if self._decisions else None

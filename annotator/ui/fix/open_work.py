"""What is left to do on the tags as they are now. Every page takes its counts from here."""

from __future__ import annotations

from typing import TYPE_CHECKING

from annotator.review.edits import Verdict
from annotator.ui import provenance
from annotator.ui.session import tasks
from annotator.ui.view import View

if TYPE_CHECKING:
    import pandas as pd

    from annotator.audit.spot_check import SpotCheck
    from annotator.audit.summary import Summary


def faults(view: View) -> Summary:
    """The missing and wrong tags that no decision or rule has settled, by their learned names."""
    return view.compute(tasks.open_findings, view.audit, provenance.current_tags(view))


def tag_pairs(view: View) -> pd.DataFrame:
    """The audit's confusable pairs by their present names, and whether each `is_open`."""
    pairs, current = view.compute(tasks.findings, view.audit.pairs), provenance.current_tags(view)
    return pairs.assign(
        is_open=pairs["tag"].combine(pairs["other"], current.tells_apart).astype(bool),
        **{side: pairs[side].map(view.own_name_now) for side in ("tag", "other")},
    )


def spot_check(view: View, kind: str) -> tuple[SpotCheck, list[Verdict]]:
    """The sample, and the answers that its cards show, be they from a decision or a rule."""
    check, answers = view.compute(tasks.spot_check, view.audit, kind), []
    for image, tag in check.sample:
        if outcome := view.now.outcome(image, view.name_now(tag), check.adds):
            answers.append((image, tag, check.adds == (outcome == "accepted")))
    return check, answers

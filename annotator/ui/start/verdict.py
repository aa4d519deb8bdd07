"""How bad a collection's tags are, with a link to each piece of work."""

from collections import Counter
from typing import TYPE_CHECKING

import streamlit as st

from annotator.ui.session import tasks
from annotator.ui.view import View
from annotator.ui.widgets.text import FINDINGS, plain
from annotator.wording import counted

if TYPE_CHECKING:
    from annotator.audit.summary import Summary

_WORST_TAGS = 6
_HEIGHT = 195


def _link(page: str, label: str, **filters: str) -> None:
    st.page_link(f"pages/fix/{page}.py", label=f":primary[{label}]", query_params=filters)


def _faults(view: View, summary: "Summary", kind: str) -> None:
    label, (estimated, flagged) = FINDINGS[kind], getattr(summary, kind)
    measured = view.compute(tasks.spot_check, view.audit, kind).estimate(view.new_verdicts)
    st.metric(label, f"{flagged:,} flagged" if estimated is None else f"about {estimated:,}")
    if measured:
        st.caption(f"The spot check puts it at {measured.low:,} to {measured.high:,} in all.")
    elif estimated is None:
        st.caption("The tags alone cannot tell how many there are in all.")
    else:
        st.caption(f"{flagged:,} are flagged as worth a look.")
    with st.container(horizontal=True):
        _link("review", "**Review**", kind=label)
        _link("spot_check", "Spot check", kind=label)


def _duplicates(view: View) -> None:
    from annotator.audit.images.groups import (
        groups_now,  # The first page is drawn sooner without it.
    )

    found = view.compute(tasks.duplicates)
    groups = groups_now(view.study.collection, found, view.now.collection)
    leaks = sum(group.is_leak for group in groups)
    st.metric("Near-duplicates", counted(len(groups), "group"))
    st.caption(f"{leaks:,} of them {'leaks' if leaks == 1 else 'leak'} between splits.")
    with st.container(horizontal=True):
        _link("images", "**See them**")
        _link("images", "Bad images", tab="Bad images")


@st.fragment(run_every=1)
def announce(view: View) -> None:
    """Holds the verdict's place during the first audit. Waiting would delay the whole page."""
    if view.specs in view.shared.audited:
        st.rerun()
    with st.container(border=True, height=_HEIGHT, vertical_alignment="center"):
        st.caption("Looking for missing and wrong tags…", text_alignment="center")


def verdict(view: View) -> None:
    current = view.compute(tasks.current_tags, view.now, view.trained)
    summary = view.compute(tasks.open_findings, view.audit, current)
    pairs = view.compute(tasks.findings, view.audit.pairs)
    kinds = Counter(
        pair.kind for pair in pairs.itertuples() if current.tells_apart(pair.tag, pair.other)
    )
    missing, wrong, confused, duplicates = (
        column.container(border=True, height="stretch", gap="xxsmall") for column in st.columns(4)
    )
    with missing:
        _faults(view, summary, "missing")
    with wrong:
        _faults(view, summary, "wrong")
    with confused:
        st.metric("Synonyms", counted(kinds["synonyms"], "pair"))
        st.caption(f"In {counted(kinds['implies'], 'pair')}, one tag implies the other.")
        _link("vocabulary", "**Tidy the vocabulary**")
    with duplicates:
        _duplicates(view)
    worst = summary.worst_tags(_WORST_TAGS)
    worst = worst.assign(tag=[current.name_of[tag] for tag in worst["tag"]])
    if len(worst := worst[worst["tag"] != ""]):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.markdown("Worst tags, with their flags:", width="content")
            for row in worst.itertuples():
                kind = "wrong" if row.wrong_flagged > row.missing_flagged else "missing"
                label = f"{plain(row.tag)} ({row.wrong_flagged + row.missing_flagged:,})"
                _link("review", label, kind=FINDINGS[kind], tag=row.tag)

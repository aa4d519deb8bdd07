"""Searching a collection while its features are still being computed."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

import streamlit as st

from annotator.ui.view import View
from annotator.ui.widgets import waiting

if TYPE_CHECKING:
    from annotator.search.index import Index

_PATIENCE_SECONDS = 1.5
_REFRESH_SECONDS = 2


def index(view: View) -> Index | None:
    """The index of all the images.

    Until they are ready, it is of those that are, or None, under a progress bar.
    """
    features = view.shared.features_job(view.specs)
    features.wanted_at = time.monotonic()
    with st.container(gap=None):
        if not features.step[0]:
            features.finished.wait(_PATIENCE_SECONDS)
        if features.finished.is_set():
            view.wait(features)
            return view.wait(view.shared.searching.index(view.specs))
        so_far = view.shared.searching.index_so_far(view.specs)
        _progress(view, len(so_far.images) if so_far else 0)
        return so_far


@st.fragment(run_every=_REFRESH_SECONDS)
def _progress(view: View, shown: int) -> None:
    """Draw the features' progress.

    The results stay as they are under the user's hand, until all images are ready.
    """
    features, so_far = (
        view.shared.features_job(view.specs),
        view.shared.searching.index_so_far(view.specs),
    )
    if features.finished.is_set() or (so_far and not shown):
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.button("Stop", key="stop features", on_click=view.shared.jobs.stop)
        covered = [f"using the first {shown:,} images"] if shown else []
        waiting.progress_bar(st.empty(), view.shared.jobs.running or features, after=covered)
        if (
            so_far
            and len(so_far.images) > shown
            and st.button(f"Use the {len(so_far.images):,} ready now")
        ):
            st.rerun()

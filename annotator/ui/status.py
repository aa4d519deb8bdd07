"""What every page says of the review: that results lag behind it, and what it cannot settle."""

import streamlit as st

from annotator.review import notices, opening
from annotator.review.notices import Offer
from annotator.ui import undoing
from annotator.ui.session import state
from annotator.ui.session.shared import SharedCollection
from annotator.ui.view import View
from annotator.ui.widgets import toasts
from annotator.ui.widgets.text import plain
from annotator.wording import counted

RETRAIN_PAGE, HISTORY_PAGE = "pages/fix/retrain.py", "pages/fix/history.py"
TO_SETTLE = "To settle"
_WATCH_SECONDS = 2


def header(view: View) -> None:
    with st.container(key="status", horizontal=True, vertical_alignment="center", width="content"):
        if not view.trained.collection.can_train:
            if last := undoing.last_action(view.now):
                st.markdown("Saved", width="content")
                undoing.button(view, last, key="last")
        elif pending := view.now.decisions_since(view.trained):
            st.markdown(f"Results predate **{counted(pending, 'decision')}**", width="content")
            undoing.button(view, undoing.last_action(view.now), key="last")
            if st.button("Retrain", key="retrain", type="primary"):
                view.shared.retrain()
                st.switch_page(RETRAIN_PAGE)
        _watch(view.shared, view.now.revision, view.trained.revision)


@st.fragment(run_every=_WATCH_SECONDS)
def _watch(shared: SharedCollection, *drawn: int) -> None:
    """Redraws the page when another tab or a command decides or retrains, or the source changes."""
    is_behind = (shared.now.revision, shared.trained.revision) != drawn
    if shared.is_outdated() or (is_behind and not state.current().image):  # See image_view.
        st.rerun()


def questions(view: View, *, with_warnings: bool) -> None:
    shared = view.shared
    conflicts, unplaced, offers = shared.open_notices(view.now)
    if offers:
        with st.container(border=True):
            st.markdown(
                "**Is one of these this collection's review?** It looks moved or much edited, so "
                "that is not certain. Until you choose, it goes without."
            )
            for offer in offers:
                st.button(
                    plain(f"Continue the review of {offer.place} ({counted(offer.steps, 'step')})"),
                    key=f"action attach {offer.number}",
                    on_click=_attach,
                    args=[shared, offer],
                )
            st.button("No, start afresh", key="action decline", on_click=dismiss, args=[shared])
    sentences = [notices.conflict_sentence(conflicts)] if conflicts else []
    if lost := [one for one in unplaced if one.is_new]:
        sentences.append(notices.unplaced_sentence(lost))
    if sentences and with_warnings:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(plain(" ".join(sentences)), icon=":material/warning:")
            st.page_link(HISTORY_PAGE, label="**Settle**", query_params={"tab": TO_SETTLE})


def _attach(shared: SharedCollection, offer: Offer) -> None:
    with toasts.refusals_shown():
        opening.attach(shared.log, offer.number)
    shared.expire()


def dismiss(shared: SharedCollection) -> None:
    with toasts.refusals_shown():
        shared.dismiss()

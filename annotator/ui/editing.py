"""Turning clicks into decisions, undoing them, and saying when results predate them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from annotator.errors import InputError
from annotator.formats.text import counted
from annotator.ui.gallery import Card, Proposal, new_events
from annotator.ui.session.shared import SharedCollection
from annotator.ui.text import plain
from annotator.ui.view import View

RETRAIN_PAGE = "pages/fix/retrain.py"
_WATCH_SECONDS = 2

# Skips are not saved. Each is kept with the revision that it followed, for undo.
Skips = list[tuple[int, set[tuple[str, str]]]]


@contextmanager
def refusals_shown() -> Iterator[None]:
    """For callbacks, where an error would otherwise replace the whole page."""
    try:
        yield
    except InputError as error:
        st.toast(plain(error), icon=":material/error:", duration="long")


def _skips() -> Skips:
    return st.session_state.setdefault("skipped", [])


def undo(shared: SharedCollection, skips: Skips | None = None) -> None:
    """Take back the last decision, or the last of `skips` if that came later."""
    with refusals_shown():
        if skips and skips[-1][0] >= shared.now.revision:
            skips.pop()
        elif undone := shared.log.undo():
            st.toast(plain(f"Undone: {undone}"), icon=":material/undo:")
        else:
            st.toast("Nothing to undo.")


def handle_events(shared: SharedCollection) -> bool:
    """Carry out what was done in the galleries; False if nothing was.

    Streamlit starts a rerun before the last has ended, and may stop that one at any use of
    `st`. So runs take turns, and nothing of `st` comes between taking an event and saving it.
    """
    event, skips = None, _skips()
    with st.session_state.setdefault("event lock", threading.Lock()):
        for event in new_events():
            with refusals_shown():
                match event["type"]:
                    case "accepted" | "rejected":
                        shared.log.decide(event["pairs"], f"suggestion {event['type']}")
                    case "skipped":
                        pairs = {(image, tag) for image, tag, _ in event["pairs"]}
                        skips.append((shared.now.revision, pairs))
                    case "undo":
                        undo(shared, skips)
                    case "page":
                        st.session_state["page"] = event["page"]
                    case "open":
                        st.query_params["image"] = event["image"]
    return event is not None


def proposal_card(view: View, image: str, tag: str, *, present: bool, swap: str = "") -> Card:
    """A card that asks whether to add, remove or swap a tag, and shows the answer once given."""
    card = view.card(image, [tag, swap])
    card.proposal = Proposal(tag, present, swap)
    card.title = f"{'Add' if present else 'Remove'} “{tag}”?"
    if swap:
        given, meant = (swap, tag) if present else (tag, swap)
        card.title = f"“{given}” → “{meant}”?"
    card.status = view.now.outcome(image, tag, present)
    if not card.status and any((image, tag) in pairs for _, pairs in _skips()):
        card.status = "skipped"
    return card


def status(view: View) -> None:
    """Shown in the header while results lag behind the tags."""
    with st.container(key="status", horizontal=True, vertical_alignment="center", width="content"):
        if pending := view.now.decisions_since(view.trained):
            st.markdown(f"Results predate **{counted(pending, 'decision')}**", width="content")
            st.button("Undo", key="undo", size="small", on_click=undo, args=[view.shared])
            if st.button("Retrain", key="retrain", size="small", type="primary"):
                view.shared.retrain()
                st.switch_page(RETRAIN_PAGE)
        _watch(view.shared, view.now.revision, view.trained.revision)


@st.fragment(run_every=_WATCH_SECONDS)
def _watch(shared: SharedCollection, *drawn: int) -> None:
    """Redraws the page when another tab or a command decides or retrains."""
    if (shared.now.revision, shared.trained.revision) != drawn:
        st.rerun()

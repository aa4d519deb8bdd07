"""Taking a step back, after saying which later steps rest on it."""

from collections.abc import Iterator, Sequence
from typing import Any

import streamlit as st

from annotator.review.dependence import Dependant, dependants
from annotator.review.log import ReviewLog
from annotator.review.snapshot import Action, Snapshot
from annotator.storage.cache import digest
from annotator.ui.messages import UNTICKED
from annotator.ui.session import state
from annotator.ui.view import View
from annotator.ui.widgets import events, toasts
from annotator.ui.widgets.text import plain
from annotator.wording import counted

_ASKED = "undo asked"
_LISTED = 8


def own_actions(now: Snapshot) -> Iterator[Action]:
    """This tab's actions, newest first."""
    tab = events.tab().id
    return (action for action in reversed(now.history) if action.id.startswith(tab))


def last_action(now: Snapshot) -> Action | None:
    return next(own_actions(now), None)


def undo(log: ReviewLog, id: str) -> bool:
    """Undo this action. If later ones rest on it, ask first, and return False."""
    with log.writing() as (_, now):
        action = _find(now, id)
        must_ask = action is not None and bool(dependants(log.start, now, action))
        if not must_ask:
            log.close(id)  # Also if it has yet to arrive.
            undone = action and log.undo(id)
    if must_ask:
        st.session_state[_ASKED] = id
    elif not (action and action.how == UNTICKED):
        toasts.add(f"Undone: {undone}" if undone else "This tab has nothing to undo.", "undo")
    return not must_ask


def _find(now: Snapshot, id: str) -> Action | None:
    return next((action for action in reversed(now.history) if action.id == id), None)


def button(view: View, action: Action | None, label: str = "Undo", **options: Any) -> None:
    """Draw a button that takes back this very action, whatever has been done since."""

    def act() -> None:
        if not state.current().image:
            state.note_request()
        with toasts.refusals_shown():
            undo(view.shared.newest.log, action.id if action else "")

    place = options.pop("key", label)
    st.button(
        label,
        key=f"action {place} {action and action.id}",
        help=action and plain(action.describe()),
        disabled=not action,
        on_click=act,
        **options,
    )


def is_asking() -> bool:
    return _ASKED in st.session_state


def _stop_asking() -> None:
    st.session_state.pop(_ASKED, None)


def ask_in_dialog(view: View) -> None:
    if is_asking():
        st.dialog("Later steps rest on this one", on_dismiss=_stop_asking)(question)(view)


def question(view: View) -> None:
    """List the steps that rest on the one to undo, and offer to undo them too."""
    log = view.shared.newest.log
    now = log.snapshot()
    if not (action := _find(now, st.session_state.get(_ASKED, ""))):
        _stop_asking()
        st.rerun()
    later = dependants(log.start, now, action)
    void = [one for one in later if one.is_void]
    lines = [
        f"- {plain(one.action.describe())}" + " :gray[(does nothing without it)]" * one.is_void
        for one in sorted(later, key=lambda one: not one.is_void)[:_LISTED]
    ]
    lines += [f"- and {len(later) - _LISTED:,} more"] * (len(later) > _LISTED)
    st.markdown("\n".join([f"Undoing **{plain(action.describe())}** affects:\n", *lines]))
    choices = {f"Undo it and {counted(len(later), 'later step')}": later}
    if staying := len(later) - len(void):
        choices[f"Undo it, and keep {counted(staying, 'step')}"] = void
        st.caption("A step that is kept stays as it is worded, with the names that it uses.")
    # The buttons are new ones if the list has changed, so a click is on the list that was seen.
    listed = digest(*(one.action.id for one in later))
    with st.container(horizontal=True):
        for label, along in choices.items():
            key = f"action {label} {listed}"
            st.button(label, key=key, on_click=_undo_with, args=[log, action, along])
        st.button("Cancel", key="action cancel undo", on_click=_stop_asking)


def _undo_with(log: ReviewLog, action: Action, along: Sequence[Dependant]) -> None:
    _stop_asking()
    with toasts.refusals_shown():
        with log.writing():
            for one in [*(later.action for later in reversed(along)), action]:
                log.undo(one.id)
        others = f", and {counted(len(along), 'later step')}" if along else ""
        toasts.add(f"Undone: {action.describe()}{others}", "undo")

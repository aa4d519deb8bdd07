"""Turning clicks and keys into decisions, and undoing them.

Each action has an id and belongs to the state that was on screen, so a repeated or late one does
nothing.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from annotator.errors import InputError
from annotator.review.snapshot import Action, Snapshot
from annotator.review.steps import BY_HAND, Decide, Step
from annotator.storage.cache import digest
from annotator.ui.image_actions import step_for
from annotator.ui.session import state
from annotator.ui.session.shared import SharedCollection
from annotator.ui.view import View
from annotator.ui.widgets import events, toasts
from annotator.ui.widgets.gallery import Card, Proposal
from annotator.ui.widgets.text import plain
from annotator.wording import counted

_REASONS = {
    "accepted": "suggestion accepted",
    "rejected": "suggestion rejected",
    "edited": BY_HAND,
}
# Skips are not saved. Each is kept with the state that it followed, for undo.
Skips = list[tuple[Snapshot, set[tuple[str, str]]]]


@contextmanager
def refusals_shown() -> Iterator[None]:
    """Show a callback's error as a toast. It would otherwise replace the whole page."""
    try:
        yield
    except InputError as error:
        toasts.add(error, "error")


def button(
    view: View,
    step: Step,
    label: str | Callable[[Step | None], str],
    *,
    then: Callable[[], None] = lambda: None,
    **options: Any,
) -> Step | None:
    """A button that records `step`, and is disabled if that would change nothing.

    `label` may be made from the step as it would be recorded, which is also returned.
    """
    shared, shown = view.shared, view.shared.preview(step)
    images = shown.touched() if shown else []

    def act() -> None:
        with refusals_shown():
            now = shared.log.preview(step)
            if now and now.touched() != images:
                raise InputError("The tags changed meanwhile, so nothing was done. Look again.")
            if done := shared.log.record(step):
                toasts.add(f"Done: {done.describe()}", "check")
                then()

    text = label if isinstance(label, str) else label(shown)
    subject = step.kind, shown and shown.describe(), "\0".join(images)
    key = f"action {digest(text, view.now.revision, *subject)}"
    st.button(text, key=key, on_click=act, disabled=not shown, **options)
    return shown


def last_action(now: Snapshot) -> Action | None:
    return next((action for action in reversed(now.history) if action.is_own), None)


def undo_button(view: View, action: Action | None, label: str = "Undo", **options: Any) -> None:
    """Takes back this very action, whatever has been done since."""
    place = options.pop("key", label)
    st.button(
        label,
        key=f"action {place} {action and action.id}",
        help=action and plain(action.describe()),
        disabled=not action,
        on_click=_undo,
        args=[view.shared, action],
        **options,
    )


def _undo(shared: SharedCollection, action: Action | None) -> None:
    with refusals_shown():
        undone = action and shared.log.undo(action.id)
        toasts.add(f"Undone: {undone}" if undone else "Nothing to undo.", "undo")


def _undo_last(view: View, skips: Skips, session: str) -> None:
    """Undo the last skip or action that this tab knows of, and not another tab's newest."""
    drawn = {action.id for action in view.now.history}
    known = [
        action
        for action in view.shared.now.history
        if action.is_own and (action.id in drawn or action.id.startswith(session))
    ]
    if skips and (not known or any(one.id == known[-1].id for one in skips[-1][0].history)):
        skips.pop()
    else:
        _undo(view.shared, known[-1] if known else None)


def _skips() -> Skips:
    return st.session_state.setdefault("skipped", {}).setdefault(events.session(), [])


def unticked_pairs() -> set[tuple[str, str]]:
    """The (image, tag) pairs that this tab has unticked since it came to the page."""
    return state.remember("unticked", st.session_state["visit"], set)


def handle_events(view: View) -> None:
    """Carry out what was done in the components that `view` drew.

    Streamlit starts a rerun before the last has ended, and may stop that one at any use of
    `st`. So runs take turns, and nothing of `st` comes between taking an event and saving it.
    """
    skips, off, shared = _skips(), unticked_pairs(), view.shared
    with st.session_state.setdefault("event lock", threading.Lock()):
        for event in events.new_events():
            with refusals_shown():
                id = f"{event['session']} {event['id']}"
                match event["type"]:
                    case kind if kind in _REASONS:
                        shared.log.record(Decide(event["pairs"], id=id, reason=_REASONS[kind]))
                    case "images":
                        shared.log.record(step_for(event, shared.log.snapshot().collection, id))
                    case "skipped":
                        pairs = {(image, tag) for image, tag, _ in event["pairs"]}
                        skips.append((shared.now, pairs))
                    case "ticked":
                        (off.discard if event["on"] else off.add)((event["image"], event["tag"]))
                    case "undo":
                        _undo_last(view, skips, event["session"])
                    case "page":
                        state.change(page=event["page"])
                    case "open":
                        state.change(image=event["image"])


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


def change_count_label(step: Step | None) -> str:
    """The end of a bulk button's label."""
    return f"changes {counted(len(set(step.touched())) if step else 0, 'image')}"

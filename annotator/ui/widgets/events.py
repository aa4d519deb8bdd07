"""Components of our own, and the events that they send back; see assets/events.js."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import streamlit as st

from annotator.ui.session import state

ASSETS = Path(__file__).parents[1] / "assets"
_KEY_PREFIX = "gallery "

Event = dict[str, Any]


def _new_id() -> str:
    return uuid.uuid4().hex[:16]


@dataclass
class BrowserTab:
    """What the server knows of the tab that it is drawing.

    `id` begins the id of each action that the tab makes. The browser keeps it through a reload
    or a restart, when the `session` is a new one. `replies` says of each event that was handled
    whether it was carried out, and `undoable` lists the tab's last actions.
    """

    id: str = field(default_factory=_new_id)
    session: str = field(default_factory=_new_id)
    replies: dict[str, bool] = field(default_factory=dict)
    undoable: list[str] = field(default_factory=list)
    lock: Lock = field(default_factory=Lock)


def tab() -> BrowserTab:
    return st.session_state.setdefault("browser tab", BrowserTab())


@cache
def asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def mount(name: str, key: str, data: dict[str, Any], **callbacks: Any) -> None:
    """Draw the component that assets/`name`.js exports, with the replies to the tab's events."""
    component = st.components.v2.component(
        f"annotator_{name}",
        html=f'<div class="component {name}"></div>',
        css=asset("gallery.css"),
        js="".join(asset(f"{one}.js") for one in ("events", "cards", "sliders", name)),
    )
    known, sent = tab(), (event["id"] for event in _received())
    about_tab = {
        "id": known.id,
        "session": known.session,
        "source": state.current().collection,
        "asked": state.last_request(),
        "handled": len(known.replies),
        "replies": {id: known.replies[id] for id in sent if id in known.replies},
        "undoable": known.undoable,
    }
    # In a list, since Streamlit would import pandas to look for tables in a dictionary.
    listed = [data | {"tab": about_tab}]
    component(key=_KEY_PREFIX + key, data=listed, on_events_change=lambda: None, **callbacks)


def reported_value(key: str, name: str) -> Any:
    """A value that the component of this key has set, before it is drawn again."""
    return (st.session_state.get(_KEY_PREFIX + key) or {}).get(name)


def _received() -> Iterator[Event]:
    """The events that each component last sent.

    A page that outlives its server still reports what it sent to the old one. That is passed
    over, and the browser sends anew whatever had no reply.
    """
    known, values = tab(), st.session_state
    for key in [key for key in values if str(key).startswith(_KEY_PREFIX)]:
        if (batch := (values[key] or {}).get("events")) and batch["session"] == known.session:
            known.id = batch["tab"]
            yield from batch["events"]


def unanswered() -> list[Event]:
    """What the user did in any component and has had no reply to, in order."""
    events = {event["id"]: event for event in _received() if event["id"] not in tab().replies}
    return sorted(events.values(), key=lambda event: event["at"])

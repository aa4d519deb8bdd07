"""Components of our own, and the events that they send back; see assets/events.js."""

import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

ASSETS = Path(__file__).parents[1] / "assets"
_KEY_PREFIX = "gallery "


@cache
def asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def session() -> str:
    """Names this tab, for as long as it shows one reading of one collection."""
    return st.session_state.setdefault("session", uuid.uuid4().hex)


def start_session() -> None:
    """Begin a new session, so that events from what was drawn before are dropped."""
    st.session_state.pop("session", None)


def mount(name: str, key: str, data: dict[str, Any], **callbacks: Any) -> None:
    """Draw the component that assets/`name`.js exports."""
    component = st.components.v2.component(
        f"annotator_{name}",
        html=f'<div class="component {name}"></div>',
        css=asset("gallery.css"),
        js="".join(asset(f"{one}.js") for one in ("events", "cards", "sliders", name)),
    )
    sent = {"session": session(), "handled": st.session_state.get("handled event", 0)}
    # In a list, since Streamlit would import pandas to look for tables in a dictionary.
    component(key=_KEY_PREFIX + key, data=[data | sent], on_events_change=lambda: None, **callbacks)


def reported_value(key: str, name: str) -> Any:
    """A value that the component of this key has set, before it is drawn again."""
    return (st.session_state.get(_KEY_PREFIX + key) or {}).get(name)


def new_events() -> Iterator[dict[str, Any]]:
    """What the user did in any component, each event once and in order.

    A page that outlives its server sends its old events again; their session tells them apart.
    """
    state = st.session_state
    keys = [key for key in state if str(key).startswith(_KEY_PREFIX)]
    events = [event for key in keys for event in (state[key] or {}).get("events") or ()]
    for event in sorted(events, key=lambda event: event["id"]):
        if event["session"] == state.get("session") and event["id"] > state.get("handled event", 0):
            state["handled event"] = event["id"]
            yield event

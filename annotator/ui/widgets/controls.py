"""Controls that show a field of the view state, and change it.

Each also has its value as its default. A run that is cut short may never tell the browser the
value, and the browser would then report the default as the user's choice.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from annotator.ui.session import state
from annotator.ui.widgets.text import plain


@dataclass
class _Control:
    """The value of a control that was last replaced unasked, as by a rename in another tab."""

    was_drawn: bool = False
    replaced: Any = None
    replaced_at: float = -math.inf

    def is_late_report(self, value: Any) -> bool:
        """Whether the browser sent this with a key before it heard of the new value.

        An option that has gone arrives as None.
        """
        is_soon = time.monotonic() < self.replaced_at + state.SECONDS_IN_FLIGHT
        return is_soon and value in (self.replaced, None)


def _state_value(name: str) -> Any:
    return getattr(state.current(), name)


def _bind(name: str, value: Any) -> dict[str, Any]:
    """The arguments of a widget that shows `value`, which replaces a given one that differs."""
    key = name.removesuffix("_")
    if _state_value(name) not in (None, value):
        state.settle(**{name: value})
    shown = list(value) if isinstance(value, tuple) else value
    control = state.remember(f"control {key}", state.last_request(), _Control)
    if key not in st.session_state or st.session_state[key] != shown:
        if control.was_drawn:  # Since the user's last request, so the change is not theirs.
            control.replaced, control.replaced_at = st.session_state.get(key), time.monotonic()
        st.session_state[key] = shown
    control.was_drawn = True

    def changed() -> None:
        if (chosen := st.session_state[key]) == shown and _state_value(name) is None:
            return  # A widget may report the value that it was given.
        if control.is_late_report(chosen):
            return
        state.change(**{name: tuple(chosen) if isinstance(chosen, list) else chosen})

    return {"key": key, "on_change": changed}


def _one_of(name: str, options: Sequence[str], default: str | None) -> str | None:
    if (given := _state_value(name)) is None or given in options:
        return given or default
    st.toast(plain(f"“{given}” is not among the choices here."), icon=":material/search_off:")
    return default


def select(
    label: str, options: Sequence[str], name: str, default: str | None = None, **more: Any
) -> Any:
    """Draw a select box. Its default is the first option, or with a `placeholder` None."""
    is_optional = "placeholder" in more or not options
    default = default or (None if is_optional else options[0])
    if more.get("accept_new_options") and _state_value(name):
        options = list(dict.fromkeys([*options, _state_value(name)]))
    value = _one_of(name, options, default)
    # Only a box with no default can be cleared.
    index = (
        None if is_optional or value is None or value not in options else list(options).index(value)
    )
    bound = _bind(name, value)
    if index is None:  # Its default is not its value, so every run tells the browser the value.
        st.session_state[bound["key"]] = value
    return st.selectbox(label, options, index, **bound, **more)


def select_many(
    label: str, options: Sequence[str], name: str, default: Sequence[str], **more: Any
) -> list[str]:
    given = default if _state_value(name) is None else _state_value(name)
    value = tuple(dict.fromkeys(one for one in given if one in options))
    return st.multiselect(label, options, value, select_all=False, **_bind(name, value), **more)


def choice(label: str, options: Sequence[str], name: str, **more: Any) -> str:
    value = _one_of(name, options, options[0])
    bound = _bind(name, value)
    chosen = st.segmented_control(label, options, default=value, required=True, **bound, **more)
    return str(chosen)


def slider(label: str, steps: Sequence[Any], name: str, default: Any, **more: Any) -> Any:
    """Draw a slider over evenly spaced `steps`. A link's value between two becomes the nearer."""
    wanted = default if _state_value(name) is None else _state_value(name)
    value = min(steps, key=lambda step: abs(step - wanted))
    step = round(steps[1] - steps[0], 6)
    return st.slider(label, steps[0], steps[-1], value, step, **_bind(name, value), **more)


def text(label: str, name: str, **more: Any) -> str:
    value = _state_value(name) or ""
    return st.text_input(label, value, **_bind(name, value), **more).strip()


def toggle(label: str, name: str, **more: Any) -> bool:
    value = bool(_state_value(name))
    return st.toggle(label, value, **_bind(name, value), **more)


def open_tab(labels: Sequence[str]) -> str:
    """Tabs whose contents the page draws only for the open one."""
    label = _one_of("tab", labels, None) or labels[0]
    st.tabs(labels, **_bind("tab", label))
    return label


def pagination(pages: int) -> int:
    page = min(max(_state_value("page") or 1, 1), pages)
    # Its width is set, as it otherwise drops pages to fit the first guess of it.
    st.pagination(pages, width=42 * (min(pages, 7) + 2), **_bind("page", page))
    return page

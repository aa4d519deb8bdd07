"""Short messages from callbacks, which may not draw within a fragment. The frame shows them."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from annotator.errors import InputError
from annotator.ui.widgets.text import plain


def _queue() -> list[tuple[str, str]]:
    return st.session_state.setdefault("toasts", [])


def add(message: object, icon: str) -> None:
    _queue().append((plain(message), icon))


@contextmanager
def refusals_shown() -> Iterator[None]:
    """Show a callback's error as a toast. It would otherwise replace the whole page."""
    try:
        yield
    except InputError as error:
        add(error, "error")


def are_waiting() -> bool:
    return bool(_queue())


def show() -> None:
    waiting = _queue()
    while waiting:
        message, icon = waiting.pop(0)
        st.toast(
            message, icon=f":material/{icon}:", duration="long" if icon == "error" else "short"
        )

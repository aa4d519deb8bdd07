"""Parts of a page that their own controls redraw alone, which is quicker than the whole page."""

from collections.abc import Callable
from functools import wraps

import streamlit as st

from annotator.errors import InputError
from annotator.ui import editing, image_view, undoing
from annotator.ui.view import current
from annotator.ui.widgets import toasts
from annotator.ui.widgets.text import plain
from annotator.wording import name_options_as_fields


def live(draw: Callable[[], None]) -> Callable[[], None]:
    """Make `draw` a fragment that handles its own events and errors.

    No click can interrupt it, Stop included, so long work belongs before it.
    """

    @st.fragment
    @wraps(draw)
    def part() -> None:
        name_options_as_fields()
        view, was_asking = current(), undoing.is_asking()
        editing.handle_events(view)
        is_behind = view.shared.newest.now is not view.now
        if is_behind or toasts.are_waiting() or undoing.is_asking() != was_asking:
            st.rerun()
        try:
            if not st.session_state["frame shows image"]:
                image_view.show_if_asked(view)
            draw()
        except InputError as error:  # A fragment's errors do not reach the frame.
            st.error(plain(error), icon=":material/error:")

    return part

"""Groups of similar untagged images, each to be named or passed over."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import streamlit as st

from annotator.review.snapshot import Action
from annotator.review.steps import Decide
from annotator.storage.cache import digest
from annotator.ui import editing, undoing
from annotator.ui.session import state
from annotator.ui.view import View
from annotator.ui.widgets import toasts
from annotator.ui.widgets.gallery import Card, Tick, gallery
from annotator.ui.widgets.text import plain
from annotator.wording import counted

if TYPE_CHECKING:
    from annotator.search.groups import Group
    from annotator.search.index import Index

SEARCH_PAGE = "pages/explore/search.py"
_AT_ONCE, _IMAGES_SHOWN = 3, 16
_REASON = "group named"


def groups_to_name(view: View, index: Index, among: Sequence[str] | None = None) -> int:
    """Draw the groups and return their number.

    A named group keeps its place until the user asks for more.
    """
    from annotator.search import groups as grouping

    passed: set[str] = st.session_state.setdefault("passed groups", set())

    def find() -> list[Group]:
        hierarchy = view.wait(view.shared.searching.hierarchy(index))
        found = grouping.groups_to_name(index, hierarchy, view.now.collection, among)
        return [one for one in found if one.images[0] not in passed]

    groups = state.remember("groups", (st.session_state["visit"], index), find)
    for group in groups[:_AT_ONCE]:
        with st.container(border=True):
            _group(view, group, passed)

    def show_more() -> None:
        passed.update(one.images[0] for one in groups[:_AT_ONCE])
        del st.session_state["groups"]

    if len(groups) > _AT_ONCE:
        label = f"Next groups ({len(groups) - _AT_ONCE:,} more)"
        st.button(label, key=f"action after {digest(groups[0].images[0])}", on_click=show_more)
    return len(groups)


def _naming_action(view: View, images: Sequence[str]) -> Action | None:
    history = reversed(view.now.history)
    return next((one for one in history if one.how == _REASON and _is_on(one, images)), None)


def _is_on(action: Action, images: Sequence[str]) -> bool:
    return not set(images).isdisjoint(action.steps[0].touched())


def _group(view: View, group: Group, passed: set[str]) -> None:
    first, shown = group.images[0], group.images[:_IMAGES_SHOWN]
    key, action = digest(first), _naming_action(view, shown)
    is_open = not action and first not in passed
    # The same height in each state, so that nothing moves under the pointer.
    with st.container(height=44, border=False, vertical_alignment="center"):
        if is_open:
            _form(view, group, key, passed)
        else:
            _outcome(view, action, first, passed)

    def card(image: str) -> Card:
        return Card(view.picture(image), ticks=[Tick(image not in editing.left_out(), not is_open)])

    gallery(map(card, shown), f"group {key}", width=105)


def _form(view: View, group: Group, key: str, passed: set[str]) -> None:
    shown = group.images[:_IMAGES_SHOWN]

    def name_them() -> None:
        editing.handle_events(view)  # An untick may arrive together with the click.
        name, left_out = st.session_state[f"name {key}"], editing.left_out()
        with toasts.refusals_shown():
            editing.record(
                view, Decide([(one, name, one not in left_out) for one in shown], reason=_REASON)
            )

    with (
        st.form(f"group {key}", border=False),
        st.container(horizontal=True, vertical_alignment="center", wrap=False),
    ):
        st.text_input(
            "Name",
            group.names[0] if group.names else "",
            key=f"name {key}",
            placeholder="Name this group",
            label_visibility="collapsed",
            width=220,
        )
        st.form_submit_button(
            "Tag the ticked",
            key=f"action name {key}",
            type="primary",
            on_click=name_them,
        )
        st.form_submit_button(
            "Pass", key=f"action pass {key}", on_click=passed.add, args=[group.images[0]]
        )
        count = counted(len(group.images), "similar image")
        said = f"{len(shown)} of {count}" if len(shown) < len(group.images) else count
        st.caption(said + (f" · or {', '.join(group.names[1:])}?" if group.names else ""))


def _outcome(view: View, action: Action | None, first: str, passed: set[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        # As wide as the box and its button, where a second click on those would land.
        text = st.container(width=440)
        if action is None:
            text.caption("Passed.")
            st.button(
                "Undo", key=f"action unpass {digest(first)}", on_click=passed.remove, args=[first]
            )
            return
        _, tag, _ = action.steps[0].pairs[0]
        tag = view.now.name_after(action.steps[0], tag)
        count = sum(present for _, _, present in action.steps[0].pairs)
        text.markdown(f":green[✓] **{plain(tag)}** is on {counted(count, 'image')}.")
        undoing.button(view, action, key="group")
        st.page_link(SEARCH_PAGE, label=":primary[**Find more**]", query_params={"teach": tag})

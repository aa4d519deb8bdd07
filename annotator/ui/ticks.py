"""Proposed tags that the user may untick, and the button that gives the rest."""

from collections.abc import Callable, Iterable, Sequence

import streamlit as st

from annotator.review.steps import Decide, Step, Suggest
from annotator.storage.cache import digest
from annotator.ui import editing
from annotator.ui.view import View
from annotator.ui.widgets import toasts
from annotator.ui.widgets.gallery import Tick
from annotator.wording import counted

Pair = tuple[str, str]


def tick(image: str, tag: str, label: str) -> Tick:
    return Tick(tag, label, (image, tag) not in editing.unticked_pairs())


def record(view: View, steps: Callable[[set[Pair]], Iterable[Step]]) -> None:
    """Record `steps(unticked)` as one action, in a button's callback."""
    editing.handle_events(view)  # A tick may arrive together with the click.
    with editing.refusals_shown():
        if action := view.shared.log.record(*steps(editing.unticked_pairs())):
            toasts.add(f"Done: {action.describe()}", "check")


def machine_tags_button(
    view: View, pairs: Sequence[Pair], reason: str, *, only_untagged: bool = False
) -> None:
    """Keeps the ticked `pairs` as machine tags, and rules out the others."""

    def steps(unticked: set[Pair]) -> list[Step]:
        now = view.shared.now.collection
        still = [one for one in pairs if not (only_untagged and now.is_tagged[now.row_of[one[0]]])]
        return [
            Suggest([(*one, True) for one in still if one not in unticked], reason=reason),
            Decide([(*one, False) for one in still if one in unticked], reason=reason),
        ]

    given = view.shared.preview(steps(editing.unticked_pairs())[0])
    label = f"Add {counted(len(given.touched()) if given else 0, 'machine tag')}"
    st.button(
        label,
        key=f"action {digest(view.now.revision, repr(pairs))}",
        type="primary",
        disabled=not given,
        on_click=record,
        args=[view, steps],
        help="They are exported like your own, but nothing learns from them or is measured against "
        "them until you confirm them. What you untick is ruled out. History undoes it in one step.",
    )

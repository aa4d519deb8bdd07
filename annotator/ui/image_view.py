"""One image at full size, with its editable tags, its scores and its neighbours."""

import pandas as pd
import streamlit as st

from annotator.errors import InputError
from annotator.formats.text import counted
from annotator.models import METHODS
from annotator.storage.thumbnails import thumbnail
from annotator.ui import widgets
from annotator.ui.editing import handle_events, refusals_shown
from annotator.ui.gallery import gallery
from annotator.ui.session import tasks
from annotator.ui.text import plain
from annotator.ui.view import View

_NEIGHBOURS = 6
_TAGS_SCORED = 6


def _close() -> None:
    st.query_params.pop("image", None)


def show_if_asked(view: View) -> None:
    """The image is named in the URL, so that the view can be shared and survives a reload."""
    image = st.query_params.get("image")
    if image in view.now.collection.row_of:
        st.dialog(plain(image), width="large", on_dismiss=_close)(_draw)(view, image)


def _draw(view: View, image: str) -> None:
    if handle_events(view.shared) or view.shared.now is not view.now:
        st.rerun()
    left, right = st.columns([2, 3], gap="medium")
    with left:
        if picture := thumbnail(view.picture(image).file, 1024):
            st.container(key="large-picture").image(picture, width="stretch")
        else:
            st.info("The picture's file is missing or cannot be read.")
    with right:
        _tags(view, image)
    try:
        if (row := view.study.collection.row_of.get(image)) is None:
            raise InputError("This image has no features, so it has no scores.")
        with right:
            _scores(view, image, row)
        _neighbours(view, row)
    except InputError as error:
        st.warning(plain(error))


def _tags(view: View, image: str) -> None:
    own, collection = view.now.tags_of(image), view.now.collection
    key = f"tags of {image} at {view.now.revision}"

    def save() -> None:
        chosen = st.session_state[key]
        edits = [(image, tag, False) for tag in own if tag not in chosen]
        edits += [(image, tag, True) for tag in chosen if tag not in own]
        with refusals_shown():
            view.shared.log.decide(edits, "edited by hand")
        st.session_state[key] = own

    split = "test" if collection.is_test[collection.row_of[image]] else "training"
    st.multiselect(
        f"Tags of this {split} image",
        collection.tags,
        own,
        key=key,
        on_change=save,
        accept_new_options=True,
        select_all=False,
        placeholder="Choose or type a tag",
        help="Each change is saved at once as a decision, and can be undone.",
    )


def _scores(view: View, image: str, row: int) -> None:
    view.compute(tasks.train, view.method)
    methods = list(dict.fromkeys([view.method, *view.trained_methods()]))
    table = pd.DataFrame({m: view.compute(tasks.probabilities, m, row) for m in methods})
    own = view.now.tags_of(image)
    table = table.sort_values(view.method, ascending=False, kind="stable")
    table = table[table.index.isin([*own, *table.index[:_TAGS_SCORED]])]
    table.insert(0, "has it", table.index.isin(own))
    formats = {m: st.column_config.NumberColumn(format="%.2f") for m in methods}
    widgets.table(
        table.reset_index(names="tag"),
        formats | {"tag": {"label": "Tag", "pinned": True}},
        row_height=28,
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        caption = "Each method's probability for a tag, made without seeing this image's tags."
        if pending := view.now.decisions_since(view.trained):
            caption += f" :orange[They predate {counted(pending, 'decision')}.]"
        st.caption(caption)
        untrained = [method for method in METHODS if method not in methods]
        if untrained and st.button(f"Train the other {len(untrained)}", size="small"):
            for method in untrained:
                view.compute(tasks.train, method)
            st.rerun()


def _neighbours(view: View, row: int) -> None:
    st.subheader("Most similar images", anchor=False)
    rows, distances = view.compute(tasks.neighbours).first(_NEIGHBOURS)
    cards = [view.card(view.study.collection.images[other]) for other in rows[row]]
    for card, distance in zip(cards, distances[row], strict=True):
        card.score = f"distance {distance:.2f}"
    gallery(cards, "neighbours", width=165)

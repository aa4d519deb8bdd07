"""Retrieval as the papers measure it: by a method's probabilities for one or more tags."""

import streamlit as st

from annotator import metrics
from annotator.pipeline.current_tags import CurrentTags
from annotator.ui import fragments, provenance
from annotator.ui.session import tasks
from annotator.ui.view import View
from annotator.ui.widgets import controls, elements
from annotator.ui.widgets.gallery import Card, paged_gallery
from annotator.ui.widgets.text import MEASURES, TERMS


def by_method(view: View) -> None:
    st.caption(
        f"Ranked by **{view.method}**'s probability that they show every chosen tag. No image is "
        "scored by a model that saw its tags."
    )
    view.compute(tasks.train, view.method)
    current_tags, search_area = provenance.current_tags(view), st.container()
    if len(view.study.test):
        _measures(view)

    @fragments.live
    def results() -> None:
        _results(view, current_tags)

    with search_area:
        results()


def _results(view: View, current_tags: CurrentTags) -> None:
    study, collection = view.study, view.study.collection
    with elements.toolbar():
        known = elements.by_frequency(view.now.collection)
        tags = controls.select_many("Tags", known, "tags", known[:1])
        scopes = ["All images", "Test images"] if len(study.test) else ["All images"]
        test_only = controls.choice("Among", scopes, "among") == "Test images"
    if not tags:
        elements.nothing_here("Choose one or more tags to search for.")
    for tag in tags:
        provenance.learned_column(current_tags, tag)

    found = view.compute(tasks.search, view.method, current_tags, tuple(tags), test_only)
    carrying, quality = st.columns(2)
    carrying.metric("Images that carry the tags", f"{found.relevant.sum():,}", border=True)
    quality.metric(
        "Average precision",
        f"{found.average_precision:.3f}" if found.relevant.any() else "–",
        border=True,
        help="Of this search: 1 when all the images that carry the tags come first.",
    )

    def card(place: int) -> Card:
        card = view.card(collection.images[found.rows[place]], tags)
        card.title = f"{place + 1:,}. {'✓ tagged' if found.relevant[place] else 'not tagged'}"
        card.score = f"{found.probabilities[place]:.0%}"
        return card

    paged_gallery(range(len(found.rows)), card, view=(*tags, test_only, view.method), width=140)


def _measures(view: View) -> None:
    st.subheader("Searching for every tag in turn", anchor=False)
    top = metrics.DEFAULT_TOP
    over_all, over_annotated = st.columns(2)
    over_all.metric(
        "mAP, all test images",
        f"{view.compute(tasks.apply_measure, metrics.mean_average_precision, view.method):.3f}",
        border=True,
        help=TERMS["map"],
    )
    over_annotated.metric(
        MEASURES["annotated_map"],
        f"{view.compute(tasks.apply_measure, metrics.annotated_map, view.method, top):.3f}",
        border=True,
        help=TERMS["annotated_map"],
    )
    provenance.caption(
        view, f"**{view.method}**", f"annotated with {provenance.tags_per_image_text(top)}"
    )

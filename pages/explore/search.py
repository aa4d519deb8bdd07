import streamlit as st

from annotator import metrics
from annotator.ui import widgets
from annotator.ui.gallery import Card, paged_gallery
from annotator.ui.session import tasks
from annotator.ui.text import TERMS
from annotator.ui.view import current

view = current()
widgets.heading(
    "Search",
    f"Images ranked by **{view.method}**'s probability that they show every chosen tag, whether or "
    "not they carry it. No image is scored by a model that saw its tags.",
)
study, collection = view.study, view.study.collection
with widgets.toolbar():
    known = widgets.by_frequency(collection)
    tags = st.multiselect(
        "Tags", known, known[:1], key="tags", bind="query-params", select_all=False
    )
    scopes = ["All images", "Test images"] if len(study.test) else ["All images"]
    test_only = widgets.choice("Among", scopes, "among") == "Test images"
if not tags:
    widgets.nothing_here("Choose one or more tags to search for.")

view.compute(tasks.train, view.method)
found = view.compute(tasks.search, view.method, tuple(tags), test_only)
columns = st.columns(4)
columns[0].metric("Images that carry the tags", f"{found.relevant.sum():,}", border=True)
columns[1].metric(
    "Average precision",
    f"{found.average_precision:.3f}" if found.relevant.any() else "–",
    border=True,
    help="Of this search: 1 when all the images that carry the tags come first.",
)
if len(study.test):
    annotated = view.compute(
        tasks.measured, metrics.annotated_map, view.method, metrics.DEFAULT_TOP
    )
    columns[2].metric(
        "mAP, all test images",
        f"{view.compute(tasks.measures, view.method)['map'].iloc[0]:.3f}",
        border=True,
        help=f"{TERMS['map']} Over every tag, each ranking all test images.",
    )
    columns[3].metric(
        "mAP, annotated only",
        f"{annotated:.3f}",
        border=True,
        help="The SVM-DMBRM paper's kind: each tag ranks only the test images that got it among "
        "their five. It is usually higher.",
    )


def card(place: int) -> Card:
    card = view.card(collection.images[found.rows[place]], tags)
    card.title = f"{place + 1:,}. {'✓ tagged' if found.relevant[place] else 'not tagged'}"
    card.score = f"{found.probabilities[place]:.0%}"
    return card


paged_gallery(range(len(found.rows)), card, view=(*tags, test_only, view.method), width=140)

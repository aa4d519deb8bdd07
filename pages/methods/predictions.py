import streamlit as st

from annotator.models import METHODS
from annotator.pipeline import rankings
from annotator.ui import widgets
from annotator.ui.gallery import Card, paged_gallery
from annotator.ui.session import tasks
from annotator.ui.text import TERMS, plain
from annotator.ui.view import current

view = current()
widgets.heading(
    "Predictions", f"What **{view.method}** says about the test images. {TERMS['test']}"
)
with widgets.toolbar():
    tag = widgets.tag_filter(widgets.by_frequency(view.trained.collection))
    best_first = widgets.choice("Order", ["Best first", "Worst first"], "order") == "Best first"
    other = st.selectbox(
        "Side by side with",
        [method for method in METHODS if method != view.method],
        None,
        placeholder="No other method",
        key="versus",
        bind="query-params",
        width=200,
    )
    top = widgets.top_slider(view.trained.collection, "stretch")

view.study.require_test_images()
study, collection = view.study, view.study.collection
methods = [view.method, other] if other else [view.method]
for method in methods:
    view.compute(tasks.train, method)
ranked = {method: view.compute(tasks.ranking, method)[:, :top] for method in methods}
measured = [view.compute(tasks.measures, method).loc[top] for method in methods]
widgets.measures(
    measured[0],
    (*widgets.MAIN_MEASURES, "map"),
    against=measured[1] if other else None,
    note="vs {}",
)

column = collection.column_of.get(tag, -1) if tag else None
order = rankings.by_quality(study.truth, ranked[view.method], column, best_first=best_first)
if not len(order):
    widgets.nothing_here(f"No test image has “{plain(tag)}” or is given it. Choose another tag.")


def card(at: int) -> Card:
    row = study.test[at]
    rows = {
        method if other else "": widgets.predicted_chips(collection, row, columns[at])
        for method, columns in ranked.items()
    }
    return Card(view.picture(collection.images[row]), rows=rows)


st.caption(widgets.CHIP_LEGEND)
paged_gallery(order, card, view=(tag, best_first, top, view.method), width=210)

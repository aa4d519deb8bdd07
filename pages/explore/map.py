import numpy as np
import streamlit as st

from annotator.formats.text import counted
from annotator.kernels import layout
from annotator.ui import figures, widgets
from annotator.ui.editing import refusals_shown
from annotator.ui.gallery import paged_gallery
from annotator.ui.session import tasks
from annotator.ui.text import TERMS, plain
from annotator.ui.view import current

DRAWN_WHOLE, SAMPLED = 5000, 1200

view = current()
widgets.heading(
    "Map", "Similar images lie close together. Drag a lasso around some to see and tag them."
)
with widgets.toolbar():
    colouring = widgets.choice("Colour by", ["Tag", "Tolerance t", "Error"], "colour")
    tag = (
        widgets.tag_choice(widgets.by_frequency(view.now.collection))
        if colouring != "Error"
        else ""
    )
    explanation = st.container()

collection = view.study.collection
view.compute(tasks.neighbours)
points = view.compute(tasks.layout)
has_tag = view.now.has_tag(collection, tag or "")
favoured, favoured_name = has_tag, "those with the tag"
if colouring == "Error":
    view.compute(tasks.train, view.method)
    values, legend = view.compute(tasks.errors, view.method), "Share of tags missed"
    explanation.caption(
        f"The share of an image's n tags that **{view.method}** leaves out of its n best. "
        "Untagged images are grey."
    )
elif colouring == "Tag":
    values, legend = has_tag, tag or ""
else:
    if tag not in collection.column_of:
        widgets.nothing_here(f"The models have not seen “{plain(tag)}” yet. Retrain first.")
    parts = view.compute(tasks.tolerance).parts(collection.column_of[tag])
    values, legend = np.full(len(points), np.nan), "Tolerance t"
    values[view.study.train] = parts.t()
    values[has_tag] = np.nan
    favoured, favoured_name = layout.lowest(values, SAMPLED // 4), "the most confusing"
    explanation.caption(f"{TERMS['t']} Images with the tag and test images are grey.")

drawn = layout.sample(favoured, DRAWN_WHOLE if len(points) <= DRAWN_WHOLE else SAMPLED)
names = [collection.images[row] for row in drawn]
figure = figures.image_map(
    points[drawn], names, values[drawn], legend, red_is_high=colouring == "Error"
)
if len(drawn) < len(points):
    figure = figures.with_backdrop(figure, points)
subject = (st.session_state["visit"], st.session_state["collection"], view.specs)


def keep_outline() -> None:
    """Streamlit drops a selection whenever the figure changes, as it does after tagging."""
    if len(outline := figures.outline(st.session_state["map"].selection)):
        st.session_state["outline"] = subject, outline


st.plotly_chart(
    figure,
    key="map",
    on_select=keep_outline,
    selection_mode=["lasso", "box"],
    config={"displaylogo": False, "modeBarButtonsToRemove": ["toImage", "autoScale2d"]},
)
if len(drawn) < len(points):
    favouring = f", favouring {favoured_name}" if tag else ""
    st.caption(
        f"The shading shows all {len(points):,} images. {len(drawn):,} are drawn as points"
        f"{favouring}. A lasso takes all images that lie within it."
    )

outlined, outline = st.session_state.get("outline", (None, None))
rows = layout.inside(points, outline) if outlined == subject else np.empty(0, int)
if not len(rows):
    widgets.nothing_here("Drag around a group of points, and its images appear here.")


def tag_all(chosen: str, present: bool) -> None:
    images = (collection.images[row] for row in rows)
    with refusals_shown():
        view.shared.log.decide([(image, chosen, present) for image in images], "map")


with widgets.toolbar():
    st.subheader(f"{counted(len(rows), 'image')} selected", anchor=False)
    chosen = st.selectbox(
        "Tag for all of them",
        widgets.by_frequency(view.now.collection),
        None,
        placeholder="Choose or type a tag",
        accept_new_options=True,
        key="lasso tag",
        width=240,
    )
    st.button(
        "Add to all", type="primary", disabled=not chosen, on_click=tag_all, args=(chosen, True)
    )
    st.button("Remove from all", disabled=not chosen, on_click=tag_all, args=(chosen, False))
paged_gallery(
    rows,
    lambda row: view.card(collection.images[row], [chosen or tag]),
    view=outline.tobytes(),
    width=140,
)

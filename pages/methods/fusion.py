import streamlit as st

from annotator.formats.text import counted
from annotator.models.fusion import WEIGHTS
from annotator.ui import figures, widgets
from annotator.ui.gallery import Card, gallery
from annotator.ui.text import MEASURES, TERMS
from annotator.ui.view import current
from annotator.workspace import rankings

SAMPLES = 8

view = current()
widgets.heading("Fusion", TERMS["lambda"])
results = view.tested_results()
study, collection = results.study, results.collection
fusion, sweep = view.wait(results.fusion())

with widgets.toolbar():
    weight = st.slider(
        f"λ, from the SVMs to DMBRM (validation suggests {fusion.suggested_weight:.2f})",
        0.0,
        1.0,
        float(fusion.suggested_weight),
        WEIGHTS[1],
        key="lambda",
        bind="query-params",
        help=TERMS["lambda"],
    )
    top = widgets.top_slider(collection, 240)
step = round(weight / WEIGHTS[1])
curves = sweep[sweep["top"] == top]
# At λ = 0 there would be nothing to compare, so that end is set against the other.
base, base_name = (0, "the SVMs alone") if step else (-1, "DMBRM alone")
widgets.measures(curves.iloc[step], against=curves.iloc[base], note=f"vs λ = {WEIGHTS[base]:g}")

left, right = st.columns([3, 2], gap="large")
with left:
    series = {MEASURES[name]: curves[name] for name in ("precision", "recall", "f1")}
    figures.show(figures.lines(WEIGHTS, series, "λ", marked=step))
with right:
    figures.show(
        figures.lines(
            WEIGHTS, {"N+": curves["n_plus"]}, "λ", "N+, tags ever given correctly", marked=step
        )
    )
st.caption(f"Measured on {counted(len(study.test), 'test image')}. {TERMS['n_plus']}")

before, after = (view.wait(results.fused_ranking(WEIGHTS[at]))[:, :top] for at in (base, step))
gains = rankings.tag_gains(study, before, after)
changed = rankings.changed_images(study.truth, before, after)
if not len(changed):
    widgets.nothing_here(
        f"Every test image gets the same tags as from {base_name}. Try fewer tags per image."
    )

st.subheader(f"Tags that gain and lose most against {base_name}", anchor=False)
if len(gains):
    moved = widgets.extremes(gains, 6)
    figures.show(figures.bars(moved.index, moved, "Change in the tag's F1", 2))
else:
    st.caption("No tag's F1 changes.")


def card(at: int) -> Card:
    row = study.test[at]
    rows = {
        f"λ = {WEIGHTS[place]:g}": widgets.predicted_chips(collection, row, ranked[at])
        for place, ranked in ((base, before), (step, after))
    }
    return Card(view.picture(collection.images[row]), rows=rows)


st.subheader(f"Some of the {counted(len(changed), 'image')} whose tags change", anchor=False)
st.caption(widgets.CHIP_LEGEND)
gallery(map(card, changed[:SAMPLES]), "changed", width=210)

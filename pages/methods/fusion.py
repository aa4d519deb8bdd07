import streamlit as st

from annotator.formats.text import counted
from annotator.models.fusion import WEIGHTS
from annotator.pipeline import rankings
from annotator.ui import sketches, widgets
from annotator.ui.gallery import Card, gallery
from annotator.ui.session import tasks
from annotator.ui.text import MEASURES, TERMS
from annotator.ui.view import current

SAMPLES = 8

view = current()
widgets.heading("Fusion", TERMS["lambda"])
view.study.require_test_images()
study, collection = view.study, view.study.collection
fusion, sweep = view.compute(tasks.fusion)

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

before, after = (
    view.compute(tasks.fused_ranking, fusion, WEIGHTS[at])[:, :top] for at in (base, step)
)
gains = widgets.extremes(rankings.tag_gains(study, before, after), 6)
changed = rankings.changed_images(study.truth, before, after)

left, right = st.columns([3, 2], gap="large")
with left:
    st.subheader("Measures over λ", anchor=False)
    series = {MEASURES[name]: curves[name] for name in widgets.MAIN_MEASURES}
    sketches.fusion_curves(series, step)
    st.caption(f"On {counted(len(study.test), 'test image')}. {TERMS['n_plus']}")
with right:
    st.subheader("Tags that gain and lose most", anchor=False)
    if len(gains):
        sketches.bars(list(gains.index), gains, f"Change in F1 from {base_name}", "+.2f", 370)
    else:
        st.caption(f"No tag's F1 differs from {base_name}.")
if not len(changed):
    widgets.nothing_here(
        f"Every test image gets the same tags as from {base_name}. Try fewer tags per image."
    )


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

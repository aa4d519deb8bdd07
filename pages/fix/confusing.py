import numpy as np
import streamlit as st

from annotator.models.tolerance import relaxed_hinge, t_hinge
from annotator.review.verdicts import verdicts_on
from annotator.ui import figures, widgets
from annotator.ui.editing import proposal_card
from annotator.ui.gallery import Card, paged_gallery
from annotator.ui.session import tasks
from annotator.ui.text import TERMS, plain
from annotator.ui.view import current

LISTED = 960
PARTS = {
    "reverse": ("Neighbour", "How high it stands among the K nearest of images that have the tag."),
    "visual": ("Looks", "How close it is to the nearest image that has the tag."),
    "cooccurrence": ("Other tags", "How often one of its own tags goes with this one."),
}

view = current()
widgets.heading(
    "Confusing samples", f"Training images that lack a tag, lowest t first. {TERMS['t']}"
)
with widgets.toolbar():
    tag = widgets.tag_choice(widgets.by_frequency(view.trained.collection))
    k = st.slider(
        "K",
        1,
        20,
        5,
        key="k",
        bind="query-params",
        help="How many nearest neighbours of each image with the tag count as its neighbours.",
    )
    weights = [
        st.slider(
            label,
            0.0,
            1.0,
            1.0,
            0.1,
            "%.1f",
            key=name,
            bind="query-params",
            help=f"{meaning} Its weight in t.",
        )
        for name, (label, meaning) in PARTS.items()
    ]
st.caption(
    "t is 1 minus the weighted mean of three scores. "
    + " ".join(
        f"**{label}**: {meaning[0].lower()}{meaning[1:]}" for label, meaning in PARTS.values()
    )
)
if not any(weights):
    widgets.nothing_here("Give at least one of the three scores some weight.")

collection = view.study.collection
tolerance = view.compute(tasks.tolerance)
if tag not in collection.column_of or not view.study.train_counts[collection.column_of[tag]]:
    widgets.nothing_here(f"No training image has “{plain(tag)}”. Choose another tag.")
table = tolerance.explain(collection.column_of[tag], k, weights)
if table.empty:
    widgets.nothing_here(f"Every training image has “{plain(tag)}”. Choose another tag.")


def card(at: int) -> Card:
    found = next(table.iloc[[at]].itertuples())
    card = proposal_card(view, collection.images[found.row], tag, present=True)
    card.score = "t 1.00" if card.status == "rejected" else f"t {found.t:.2f}"
    card.bars = {label: getattr(found, name) for name, (label, _) in PARTS.items()}
    if found.nearest_positive >= 0:
        nearest = collection.images[found.nearest_positive]
        card.evidence = [view.picture(nearest)]
        card.note = "Nearest with the tag\n"
        if not view.has_picture(nearest):
            card.note = f"Nearest with the tag: {nearest}\n"
    partner = found.cooccurring_column
    card.note += f"Related tag: “{collection.tags[partner]}”" if partner >= 0 else "No related tag"
    return card


if widgets.open_tab(["Images", "Distribution and loss"]) == "Images":
    arrival = view.on_arrival((tag, k, *weights))
    lowest = table["row"][: LISTED + len(verdicts_on(arrival.collection, tag))]
    images = [collection.images[row] for row in lowest]
    open_ones = np.flatnonzero(arrival.is_open(images, [tag] * len(images), present=True))[:LISTED]
    if not len(open_ones):
        widgets.nothing_here("Nothing is left to decide for this tag. Choose another, or retrain.")
    paged_gallery(open_ones, card, view=(tag, k, *weights), width=210)
else:
    # An image ruled out since the last training has t = 1 already.
    answers = verdicts_on(view.now.collection, tag)
    ruled_out = [collection.row_of.get(image) for image, has in answers.items() if not has]
    tolerances = table["t"].mask(table["row"].isin(ruled_out), 1)
    figures_row = [
        ("Images without the tag", f"{len(table):,}", None),
        ("Lowest t", f"{tolerances.min():.2f}", TERMS["t"]),
        ("Median t", f"{tolerances.median():.2f}", TERMS["t"]),
    ]
    for column, (label, value, help) in zip(st.columns(3), figures_row, strict=True):
        column.metric(label, value, border=True, help=help)
    t = st.slider("Tolerance t to draw", 0.0, 1.0, 0.5, 0.01, key="t", bind="query-params")
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("How t is spread", anchor=False)
        figures.show(figures.tolerance_histogram(tolerances, t))
        st.caption("Most images are clearly unrelated. The few on the left are the confusing ones.")
    with right:
        st.subheader("What a mistake costs", anchor=False)
        margins = np.linspace(-3, 3, 121)
        curves = {
            "SVM (t = 1)": t_hinge(margins, 1),
            "SVM-VT": t_hinge(margins, t),
            "relaxed": relaxed_hinge(margins, t),
            "error": (margins < 0).astype(float),
        }
        loss = figures.lines(margins, curves, "Margin y·f (below 0 is a mistake)", "Loss")
        figures.show(loss.update_traces(mode="lines"))
        st.caption(
            "SVM-VT, the paper's loss, charges less for a mistake on a low-t image but asks for a "
            "wider margin. The relaxed loss asks for a narrower one."
        )

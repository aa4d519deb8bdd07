import streamlit as st

from annotator.ui import outlines
from annotator.ui.editing import proposal_card
from annotator.ui.fix import open_work
from annotator.ui.view import current
from annotator.ui.widgets import elements
from annotator.ui.widgets.gallery import Card, paged_gallery

view = current()
elements.heading(
    "Spot check",
    "Decide a random sample to learn how many tags are missing or wrong in all. It has unlikely "
    "findings too, so expect to reject many. Retraining or restarting draws a new sample.",
)
with elements.toolbar():
    kind = elements.finding_kind(["missing", "wrong"])
check, answers = open_work.spot_check(view, kind)
if not check.sample:
    elements.nothing_here("There are no findings to draw a sample from.")

estimate = check.estimate(answers)
progress = f"{len(answers)} of {len(check.sample)} decided"
if estimate:
    st.markdown(
        f"**About {estimate.faults:,} tags were {kind}** (95% interval: {estimate.low:,} to "
        f"{estimate.high:,}), counting those that you have just fixed. {progress}."
    )
else:
    st.markdown(f"{progress}. The estimate appears halfway, and narrows from there.")


def card(pair: tuple[str, str]) -> Card:
    card = proposal_card(view, pair[0], view.name_now(pair[1]), present=check.adds)
    card.outline = outlines.of_tag(view, *pair)
    return card


paged_gallery(check.sample, card, view=kind, width=210)

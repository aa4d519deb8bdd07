import numpy as np
import pandas as pd
import streamlit as st

from annotator.formats.text import counted
from annotator.ui import widgets
from annotator.ui.editing import proposal_card
from annotator.ui.gallery import Card, paged_gallery
from annotator.ui.session import tasks
from annotator.ui.text import plain
from annotator.ui.view import current

LISTED = 1000

view = current()
widgets.heading(
    "Review",
    "Tags that look missing or wrong, most likely first. The percentage is the audit's confidence; "
    "the small pictures are similar images that back it. Click any picture to enlarge it.",
)
with widgets.toolbar():
    adding = widgets.choice("Look for", ["Missing tags", "Wrong tags"], "kind") == "Missing tags"
    tag = widgets.tag_filter(widgets.by_frequency(view.trained.collection))
    hint = st.container()
kind = "missing" if adding else "wrong"

audit = view.compute(tasks.audit)
arrival = view.on_arrival((kind, tag))
# A round number above those already decided, so that the same table serves for a long while.
limit = LISTED * (2 + arrival.decisions_since(view.shared.source) // LISTED)
found = view.compute(tasks.findings, audit.ranked, kind, limit, tag)
images = [audit.collection.images[row] for row in found.rows]
tags = pd.Series(audit.collection.tags).iloc[found.columns]
listed = np.flatnonzero(arrival.is_open(images, tags, adding))[:LISTED]
likely = tags.iloc[listed[found.scores[listed] >= 0.5]]
if tag:
    hint.caption(f"{counted(len(likely), 'suggestion')} at 50% or more")
elif len(likely):
    leaders = [f"{plain(name)} ({count})" for name, count in likely.value_counts()[:4].items()]
    hint.caption(f"Most often {kind}: {', '.join(leaders)}")


def card(at: int) -> Card:
    finding = audit.explained(kind, found.take([at])).iloc[0]
    card = proposal_card(view, finding["image"], finding["tag"], present=adding)
    card.score, card.note = f"{finding['score']:.0%}", finding["reason"]
    card.evidence = [view.picture(image) for image in finding["similar_images"]]
    return card


if len(listed):
    paged_gallery(listed, card, view=(kind, tag), width=210)
elif tag in audit.too_rare:
    st.info(
        f"Too few images have “{plain(tag)}” to judge it. Add it to more of them, then retrain."
    )
else:
    st.info(
        f"No {kind} tags are left to review here. Try another tag or the other kind, or retrain to "
        "get suggestions from your decisions."
    )
if rare := audit.too_rare:
    with st.expander(f"{counted(len(rare), 'tag')} too rare to judge"):
        st.text(", ".join(rare))

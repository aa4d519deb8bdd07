import streamlit as st

from annotator.formats.text import counted
from annotator.ui import widgets
from annotator.ui.editing import proposal_card
from annotator.ui.gallery import Card, paged_gallery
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

results = view.results()
findings = view.wait(results.findings())
arrival = view.on_arrival((kind, tag))
# A round number above those already decided, so that the same table serves for a long while.
limit = LISTED * (2 + arrival.decisions_since(view.bench.source) // LISTED)
table = view.wait(results.found("ranked", kind, limit, tag))
table = table.iloc[arrival.undecided(table["image"], table["tag"], adding)[:LISTED]]

likely = table["tag"][table["score"] >= 0.5]
if tag:
    hint.caption(f"{counted(len(likely), 'suggestion')} at 50% or more")
elif len(likely):
    leaders = [f"{plain(name)} ({count})" for name, count in likely.value_counts()[:4].items()]
    hint.caption(f"Most often {kind}: {', '.join(leaders)}")


def card(at: int) -> Card:
    finding = findings.explained(kind, *table.iloc[at])
    card = proposal_card(view, finding["image"], finding["tag"], present=adding)
    card.score, card.note = f"{finding['score']:.0%}", finding["reason"]
    card.evidence = [view.picture(image) for image in finding["similar_images"]]
    return card


if len(table):
    paged_gallery(range(len(table)), card, view=(kind, tag), width=210)
elif tag in findings.too_rare:
    st.info(
        f"Too few images have “{plain(tag)}” to judge it. Add it to more of them, then retrain."
    )
else:
    st.info(
        f"No {kind} tags are left to review here. Try another tag or the other kind, or retrain to "
        "get suggestions from your decisions."
    )
if rare := findings.too_rare:
    with st.expander(f"{counted(len(rare), 'tag')} too rare to judge"):
        st.text(", ".join(rare))

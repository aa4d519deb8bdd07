from functools import cache

import numpy as np
import pandas as pd
import streamlit as st

from annotator.audit.queue import UNTAGGED, WORTH_REVIEWING, ReviewQueue
from annotator.ui.editing import proposal_card
from annotator.ui.session import state, tasks
from annotator.ui.view import current
from annotator.ui.widgets import controls, elements
from annotator.ui.widgets.gallery import PAGE_SIZE, Card, paged_gallery, prefetch
from annotator.ui.widgets.text import plain
from annotator.wording import counted

view = current()
elements.heading(
    "Review",
    "Tags that look missing or wrong, with the probability that they are. Each page learns from "
    "your decisions so far. The small pictures are similar images; click any to enlarge it.",
)
with elements.toolbar():
    all_tagged = view.trained.collection.is_fully_tagged.all()
    kind = elements.finding_kind(
        ["missing", "wrong"] if all_tagged else ["missing", "wrong", UNTAGGED]
    )
    tag = elements.tag_filter(elements.by_frequency(view.now.collection))
    shows_all = controls.toggle("Unlikely ones too", "unlikely")
outlook = st.container()

audit = view.audit
if tag and view.name_trained(tag) not in audit.collection.column_of:
    elements.nothing_here(f"The audit has not seen “{plain(tag)}” yet. Retrain to review it.")
queue = view.compute(tasks.findings, ReviewQueue, audit, kind, tag and view.name_trained(tag))
arrival = view.on_arrival((kind, tag, shows_all))
# The cards that have been on screen keep their places and their scores. The rest are ranked anew.
seen = state.remember("queue", (queue, arrival, shows_all), dict[int, float])
probabilities = queue.probabilities(view.new_verdicts)
is_open = view.now.is_open(queue.images, map(view.name_now, queue.tags), queue.adds)
unseen = np.setdiff1d(np.flatnonzero(is_open), list(seen), assume_unique=True)
unseen = unseen[np.argsort(-probabilities[unseen], kind="stable")]
likely = unseen[probabilities[unseen] >= WORTH_REVIEWING]
listed = [*seen, *(unseen if shows_all else likely).tolist()]


@cache
def page_with_reasons(page: int) -> pd.DataFrame:
    positions = listed[page * PAGE_SIZE : (page + 1) * PAGE_SIZE]
    return audit.explain_findings(queue.kind, queue.found.take(positions))


def card(place: int) -> Card:
    at, finding = listed[place], page_with_reasons(place // PAGE_SIZE).iloc[place % PAGE_SIZE]
    image, swap = finding["image"], view.name_now(finding["swap"])
    if swap and not arrival.is_open([image], [swap], not queue.adds)[0]:
        swap = ""
    card = proposal_card(view, image, view.name_now(finding["tag"]), present=queue.adds, swap=swap)
    card.score = f"{seen.get(at, probabilities[at]):.0%}"
    card.note = view.with_names_now(finding["reason"])
    card.evidence = [view.picture(image) for image in finding["similar_images"]]
    return card


def what_remains() -> str:
    worthwhile = probabilities[is_open & (probabilities >= WORTH_REVIEWING)]
    if not len(worthwhile):
        best = np.sort(probabilities[is_open])[-PAGE_SIZE:]
        return (
            f"**Going on is no longer worth it:** of the next {len(best)} findings, about "
            f"{best.sum():.0f} would be real."
        )
    text = (
        f"**{counted(len(worthwhile), 'finding')} left** at {WORTH_REVIEWING:.0%} or more, "
        f"of which about {worthwhile.sum():,.0f} should be real."
    )
    estimated = getattr(view.compute(tasks.findings, audit.tag_summary), queue.kind).estimated
    if kind != UNTAGGED and estimated is not None:
        text += f" In all, about {queue.faults_among(is_open):,} probably remain."
    return text


if is_open.any():
    outlook.markdown(what_remains())
if listed:
    end = paged_gallery(range(len(listed)), card, view=(kind, tag, shows_all), width=210)
    if end > len(seen):
        prefetch(map(card, range(end, min(end + PAGE_SIZE, len(listed)))))
    seen |= {at: probabilities[at] for at in listed[len(seen) : end]}
elif tag and view.name_trained(tag) in audit.too_rare:
    st.info(
        f"Too few images have “{plain(tag)}” to judge it. Add it to more of them, then retrain."
    )
else:
    st.info(
        "Nothing likely is left to review here. Try another tag or another kind, or retrain to get "
        "suggestions from your decisions."
    )
if rare := audit.too_rare:
    with st.expander(f"{counted(len(rare), 'tag')} too rare to judge"):
        st.text(", ".join(map(view.name_now, rare)))

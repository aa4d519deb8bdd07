"""Groups of near-duplicates and bad images as the Images page shows them, and its actions."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from annotator.audit import mending
from annotator.audit.images.bad_images import bad_images, still_open
from annotator.audit.images.groups import (
    DUPLICATE,
    DuplicateGroup,
    group_of,
    groups_now,
)
from annotator.audit.images.quality import measure_quality
from annotator.collection import Collection
from annotator.pipeline.study import Study
from annotator.review.edits import updated
from annotator.review.snapshot import Snapshot
from annotator.ui.session import state, tasks
from annotator.ui.session.tasks import task
from annotator.ui.view import View
from annotator.ui.widgets.gallery import Card
from annotator.ui.widgets.triage import Choice, Finding
from annotator.wording import counted

_FINE = Choice("fine", "f", "Fine", "Called fine")
GROUP_CHOICES = (
    Choice("keep", "k", "Keep the chosen", "One kept"),
    Choice("same tags", "t", "Same tags", "Same tags"),
    Choice("one split", "s", "One split", "In one split"),
    _FINE,
)
IMAGE_CHOICES = (Choice("exclude", "x", "Exclude", "Excluded"), _FINE)
_MOST_CARDS = 24
_LIKENESS = {
    True: "copies of one picture",
    False: "similar images",
    None: "near-duplicates",
}


@task("Looking at the duplicates")
def measure_copies(study: Study) -> None:
    """Put the copies' quality in the cache, so that the page never waits without a word."""
    rows = np.unique(study.near_duplicates().pairs)
    measure_quality([study.collection.files[row] for row in rows])


@task("Looking for bad images")
def _bad_images(study: Study) -> pd.DataFrame:
    return bad_images(study.collection, measure_quality(study.collection.files), study.space)


@task("Reading the tags", quick=True)
def _rival_tags(study: Study) -> list[set[str]]:
    return mending.rival_tags(study.collection)


def _groups(view: View, state: Collection) -> list[DuplicateGroup]:
    whole = view.of_all_images
    return groups_now(whole.study.collection, whole.compute(tasks.duplicates), state)


def groups(view: View, at: Snapshot) -> list[DuplicateGroup]:
    return _groups(view, at.collection)


def leaks_called_fine(view: View) -> str:
    """A sentence on the groups that are still in two splits but no longer listed; "" if none."""
    now = view.now.collection
    every = _groups(view, updated(now, dismissed=frozenset())) if now.dismissed else []
    count = sum(
        group.is_leak and all((image, DUPLICATE) in now.dismissed for image in group.images)
        for group in every
    )
    verb = "is" if count == 1 else "are"
    return f"{counted(count, 'group')} that you called fine {verb} in two splits." if count else ""


def remaining_bad_images(view: View, at: Snapshot) -> pd.DataFrame:
    return still_open(view.of_all_images.compute(_bad_images), at.collection)


def on_arrival(view: View, subject: Hashable) -> Snapshot:
    """The review when this subject came on screen, so that what is settled keeps its place.

    Undoing an earlier step starts the list afresh, as that may bring a finding back.
    """
    key = st.session_state["visit"], view.trained, view.specs, subject
    held, arrival = st.session_state.get("images arrival", (None, view.now))
    if held != key or view.now.steps[: arrival.length] != arrival.steps:
        st.session_state["images arrival"] = key, (arrival := view.now)
        state.settle(page=None)
    return arrival


def start_afresh() -> None:
    st.session_state.pop("images arrival", None)
    state.note_request()


def _sizes(view: View, images: Sequence[str]) -> dict[str, str]:
    quality = measure_quality([view.picture(image).file for image in images])
    sizes = zip(images, quality.width, quality.height, strict=True)
    return {image: f"{width:.0f} × {height:.0f}" for image, width, height in sizes if width > 0}


def _card(view: View, image: str, sizes: Mapping[str, str], focus: Sequence[str] = ()) -> Card:
    now, card = view.now.collection, view.card(image, focus)
    card.title = image.rpartition("/")[2]
    card.note = " · ".join(filter(None, [now.split_of(now.row_of[image]), sizes.get(image)]))
    card.status = "excluded" if image in now.excluded else ""
    return card


def group_findings(view: View, shown: Sequence[DuplicateGroup], at: Snapshot) -> list[Finding]:
    """A finding for each group.

    The best copy comes first, as it was `at` arrival, and is the chosen one.
    """
    now = view.now.collection
    rivals = [set(map(view.name_now, tags)) for tags in view.compute(_rival_tags)]
    split, findings = mending.mending_split(now), []
    sizes = _sizes(view, [image for group in shown for image in group.images])
    for was, best in zip(shown, mending.best_copies(at.collection, shown), strict=True):
        images = sorted(was.images, key=lambda image: image != best)
        kept = [image for image in images if image not in now.excluded]
        group = group_of(now, kept or images, was.is_same_picture)
        cards = [_card(view, one, sizes, group.differing_tags) for one in images[:_MOST_CARDS]]
        finding = Finding(kept, cards)
        finding.title = f"{len(images):,} {_LIKENESS[was.is_same_picture]}"
        if len(images) > _MOST_CARDS:
            finding.title += f", of which {_MOST_CARDS} are shown"
        if len(kept) < 2:
            finding.status = "One kept" if kept else "Excluded"
        elif all((image, DUPLICATE) in now.dismissed for image in kept):
            finding.status = _FINE.outcome
        else:
            _offer(finding, group, view.now, rivals, split)
            done = {
                "Same tags": was.differing_tags and not group.differing_tags,
                "In one split": was.is_leak and not group.is_leak,
            }
            finding.status = " · ".join(text for text, is_done in done.items() if is_done)
        findings.append(finding)
    return findings


def _offer(
    finding: Finding, group: DuplicateGroup, at: Snapshot, rivals: list[set[str]], split: str
) -> None:
    now = at.collection
    shown = [card.picture.image for card in finding.cards]
    others = counted(len(group.images) - 1, "other")
    offers = {
        "keep": [f"Keep {image} and exclude {others}" for image in shown],
        "fine": ["Leave these as they are, and do not list them again"] * len(shown),
    }
    extras: list[dict[str, Any]] = [{"fault": DUPLICATE, "split": split} for _ in shown]
    warnings = []
    if group.is_leak:
        offers["one split"] = [f"Move them all to {split}"] * len(shown)
        warnings.append(f"Leak: {' and '.join(group.splits)}")
    if group.differing_tags:
        shared = [mending.shared_tags(now, group.images, image, rivals) for image in shown]
        for extra, tags in zip(extras, shared, strict=True):
            extra["same"] = [
                (image, at.renames.identify(tag), tag in tags)
                for image in group.images
                for tag in sorted({*at.tags_of(image)} ^ {*tags})
            ]
        offers["same tags"] = [f"Tag them all: {', '.join(tags)}" for tags in shared]
        warnings.append("Tags differ")
    finding.offers, finding.extras, finding.warning = offers, extras, " · ".join(warnings)


def image_findings(view: View, shown: Sequence[Mapping[str, Any]]) -> list[Finding]:
    now, findings = view.now.collection, []
    sizes = _sizes(view, [row["image"] for row in shown])
    for row in shown:
        image, fault = row["image"], row["fault"]
        card = _card(view, image, sizes)
        card.note += f"\n{row['reason']}"
        finding = Finding([image], [card], fault.capitalize(), extras=[{"fault": fault}])
        if image in now.excluded:
            finding.status = "Excluded"
        elif (image, fault) in now.dismissed:
            finding.status = _FINE.outcome
        else:
            finding.offers = {
                "exclude": ["Leave it out of training, the audit and exports"],
                "fine": ["Keep it, and do not list it again"],
            }
        findings.append(finding)
    return findings

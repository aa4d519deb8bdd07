from collections import Counter
from collections.abc import Sequence

import streamlit as st

from annotator.audit import mending
from annotator.audit.images.bad_images import FAULTS, still_open
from annotator.audit.images.groups import DuplicateGroup
from annotator.review.steps import Exclude, Move
from annotator.ui import editing, undoing
from annotator.ui.fix import image_findings
from annotator.ui.view import current
from annotator.ui.widgets import controls, elements
from annotator.ui.widgets.triage import triage
from annotator.wording import counted

ALL, PLAIN, DIFFERING = "All", "Plain copies", "Tags differ"
view = current()
now = view.now.collection


def offer_all(step: Exclude | Move, label: str, effect: str, **options: str) -> None:
    """One action on everything that is listed below and still open."""
    editing.button(view, step, label, then=image_findings.start_afresh, **options)
    st.caption(f"{effect} {mending.effect_on_splits(now, step)}")


def show(groups: Sequence[DuplicateGroup], subject: str) -> None:
    arrival = image_findings.on_arrival(view, subject)
    view.of_all_images.compute(image_findings.measure_copies)
    triage(
        groups,
        lambda shown: image_findings.group_findings(view, shown, arrival),
        image_findings.GROUP_CHOICES,
        size=12,
        view=(subject, arrival.revision),
    )


def duplicates() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        among = controls.choice(
            "Show", [ALL, PLAIN, DIFFERING], "among", label_visibility="collapsed"
        )
        groups = image_findings.groups(view, image_findings.on_arrival(view, among))
        if among == PLAIN:
            view.of_all_images.compute(image_findings.measure_copies)
            groups = mending.plain_copies(groups)
            left = mending.plain_copies(image_findings.groups(view, view.now))
            step = mending.keep_only([one.images for one in left], mending.best_copies(now, left))
            label = f"Keep the best of each · excludes {counted(len(step.answers), 'image')}"
            offer_all(step, label, "The first of each group stays.", type="primary")
        elif among == DIFFERING:
            groups = [group for group in groups if group.differing_tags]
        if groups and among != PLAIN:
            st.caption(
                f"{counted(len(groups), 'group')}. The best image of each comes first and is "
                "chosen. Blue tags are not on all of them."
            )
    if not groups:
        elements.nothing_here(
            "No near-duplicates are left." if among == ALL else "No such group is left."
        )
    show(groups, among)


def leaks() -> None:
    groups = image_findings.groups(view, image_findings.on_arrival(view, "leaks"))
    if not (groups := [group for group in groups if group.is_leak]):
        if accepted := image_findings.leaks_called_fine(view):
            elements.nothing_here(f"No leak is left to settle. {accepted} History can undo that.")
        elements.nothing_here("No leaks: no picture is in two splits.")
    step = mending.mend_leaks(now, image_findings.groups(view, view.now))
    with st.container(horizontal=True, vertical_alignment="center"):
        moved = f"{counted(len(step.moves), 'image')} to {mending.mending_split(now)}"
        effect = "A picture in two splits flatters the results."
        offer_all(step, f"Mend all leaks · moves {moved}", effect, type="primary")
    show(groups, "leaks")


def bad_images() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        labels = [ALL, *map(str.capitalize, FAULTS)]
        kind = controls.choice("Show", labels, "kind", label_visibility="collapsed")
        arrival = image_findings.on_arrival(view, ("bad", kind))
        found = image_findings.remaining_bad_images(view, arrival)
        if kind == ALL:
            counts = Counter(found["fault"]).items()
            st.caption(", ".join(f"{count:,} {fault}" for fault, count in counts))
        else:
            found = found[found["fault"] == kind.lower()]
            left = still_open(found, now)["image"]
            step = Exclude([(image, True) for image in left], reason=kind.lower())
            offer_all(step, f"Exclude all · {counted(len(left), 'image')}", "")
    if found.empty:
        faults = "blank, tiny, dark, blurred or an outlier" if kind == ALL else kind.lower()
        elements.nothing_here(f"No image is left that is {faults} for this collection.")
    triage(
        found.to_dict("records"),
        lambda shown: image_findings.image_findings(view, shown),
        image_findings.IMAGE_CHOICES,
        size=24,
        view=(kind, arrival.revision),
    )


with st.container(horizontal=True, vertical_alignment="center"):
    with st.container():
        elements.heading(
            "Images",
            "Pictures that are there twice, that leak between splits, or that are far worse than "
            "the rest. Excluding an image deletes no file.",
        )
    undoing.button(view, undoing.last_action(view.now), "Undo last change", icon=":material/undo:")
sections = {"Duplicates": duplicates, "Leaks": leaks, "Bad images": bad_images}
sections[controls.open_tab(list(sections))]()

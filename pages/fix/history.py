import pandas as pd
import streamlit as st

from annotator.review import notices, opening
from annotator.review.snapshot import Action
from annotator.review.steps import Exclude, Suggest
from annotator.ui import editing, status, undoing
from annotator.ui.view import current
from annotator.ui.widgets import controls, elements, toasts
from annotator.ui.widgets.gallery import paged_gallery
from annotator.ui.widgets.text import plain
from annotator.wording import counted

STEPS_A_PAGE = 15
ROWS_SHOWN = 1000
view = current()
collection = view.now.collection


def steps() -> None:
    # An undone step keeps its row during the visit, so that no other moves under the pointer.
    visit = st.session_state["visit"], view.shared
    if st.session_state.get("listed steps", (None,))[0] != visit:
        st.session_state["listed steps"] = visit, {}
    listed: dict[str, Action] = st.session_state["listed steps"][1]
    standing = {action.id: action for action in view.now.history}
    listed |= standing
    if not listed:
        elements.nothing_here("Nothing has been decided yet. Start with Review.")
    rows = st.container(key="steps", gap="xsmall")
    page = controls.pagination(-(-len(listed) // STEPS_A_PAGE))
    for action in list(listed.values())[::-1][(page - 1) * STEPS_A_PAGE : page * STEPS_A_PAGE]:
        with rows.container(horizontal=True, vertical_alignment="center", wrap=False):
            undoing.button(view, standing.get(action.id), key=action.id)
            text = plain(action.describe())
            text = text if action.id in standing else f":gray[~~{text}~~ undone]"
            details = plain(" · ".join(filter(None, [action.how, action.time])))
            st.markdown(f"{text}  \n:small[:gray[{details}]]", width="stretch")


def machine_tags() -> None:
    pairs = [(image, tag, False) for image, tags in collection.machine_tags.items() for tag in tags]
    if not pairs:
        elements.nothing_here("There are no machine tags. Tag new images can give some.")
    with elements.toolbar():
        st.caption(
            "A model gave these. They are exported like the others, but nothing learns from them "
            "or is measured against them until you confirm them. Click a picture to do that."
        )
        label = f"Remove all {counted(len(pairs), 'machine tag')}"
        editing.button(view, Suggest(pairs, reason="history"), label)
    paged_gallery(list(collection.machine_tags), view.card, view="machine tags", width=160)


def excluded_images() -> None:
    if not (images := sorted(collection.excluded)):
        elements.nothing_here("No image is excluded. Click any picture to exclude or move it.")
    with elements.toolbar():
        st.caption("They are left out of training, the audit and exports. Their files stay.")
        step = Exclude([(image, False) for image in images], reason="history")
        editing.button(view, step, f"Put back {counted(len(images), 'image')}")
    paged_gallery(images, view.card, view="excluded", width=160)


def place_by_name() -> None:
    with toasts.refusals_shown():
        opening.reopened(view.shared.log, by_name=True)
    view.shared.expire()


def to_settle() -> None:
    conflicts, unplaced, _ = view.shared.open_notices(view.now)
    if not conflicts and not unplaced:
        elements.nothing_here("Every decision has its picture, and none conflicts with the source.")
    if conflicts or any(one.is_new for one in unplaced):
        st.button(
            "Leave it so",
            key="action dismiss",
            on_click=status.dismiss,
            args=[view.shared],
            help="The source's edits stand, and none of this is mentioned on other pages again.",
        )
    for action in view.now.history:
        if own := [one[:3] for one in conflicts if one.action == action.id]:
            st.subheader(f"{counted(len(own), 'conflict')} found at {action.time}", anchor=False)
            columns = ["image", "you decided", "the source says"]
            elements.table(pd.DataFrame(own[:ROWS_SHOWN], columns=columns))
            undoing.button(view, action, "Keep my decisions")
    if unplaced:
        st.subheader("Decisions with no picture", anchor=False)
        st.caption(plain(f"{notices.unplaced_sentence(unplaced)} They apply again if it returns."))
        rows = [(*one[:2], "yes" if one.is_replaced else "") for one in unplaced[:ROWS_SHOWN]]
        columns = ["image", "decisions", "another picture has its name"]
        elements.table(pd.DataFrame(rows, columns=columns))
        if replaced := sum(one.is_replaced for one in unplaced):
            st.button(
                f"Give them to the {counted(replaced, 'picture')} of the same name",
                key="action by name",
                on_click=place_by_name,
                help="For pictures that were edited or resized, and not replaced.",
            )


elements.heading("History", "Every step of the review, newest first. Any of them can be undone.")
sections = {
    "Steps": steps,
    "Machine tags": machine_tags,
    "Excluded images": excluded_images,
    status.TO_SETTLE: to_settle,
}
sections[controls.open_tab(list(sections))]()

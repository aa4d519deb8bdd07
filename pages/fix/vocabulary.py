from collections.abc import Callable
from functools import partial

import streamlit as st

from annotator.review.edits import images_with
from annotator.review.steps import Imply, Rename, Step
from annotator.ui import editing, undoing
from annotator.ui.fix import open_work
from annotator.ui.session import state
from annotator.ui.view import current
from annotator.ui.widgets import controls, elements, figures
from annotator.ui.widgets.gallery import gallery, paged_gallery
from annotator.ui.widgets.text import plain
from annotator.wording import counted

GRAPHED = 14
view = current()


def offer(step: Rename | Imply, *, advised: bool, then: Callable[[], None]) -> list[str]:
    """A button for one change, which says what it does and to how many images."""

    def label(shown: Step | None) -> str:
        rule = shown if isinstance(shown, Rename | Imply) else step
        if isinstance(rule, Imply):
            text = rule.describe()
        elif rule.merges:
            text = f"Merge “{rule.tag}” into “{rule.target}”"
        else:
            text = f"Rename “{rule.tag}” to “{rule.target}”"
        text = f"{plain(text)} · {editing.change_count_label(shown)}"
        if spared := len(getattr(rule, "spared", ())):
            return f"{text}, not {spared:,} where you ruled it out"
        return text

    shown = editing.button(view, step, label, then=then, type="primary" if advised else "secondary")
    return shown.touched() if shown else []


def evidence(tag: str, other: str, reason: str) -> str:
    """The audit's reason, unless decisions have changed the counts in it."""
    now, then = view.now.collection, view.trained.collection
    first, second = (set(images_with(now, one)) for one in (tag, other))
    if [first, second] == [set(images_with(then, one)) for one in (tag, other)]:
        return reason
    return (
        f"Now {counted(len(first), 'image')} with “{tag}”, {len(second):,} with “{other}” and "
        f"{len(first & second):,} with both. Retrain to judge the pair anew."
    )


def confusable_pairs() -> None:
    pairs = open_work.tag_pairs(view)
    pairs["name"] = pairs["tag"] + " / " + pairs["other"]
    # A pair that has just been merged stays on screen, lest the next take over its buttons.
    pairs = pairs[pairs["is_open"] | (pairs["name"] == state.current().pair)].reset_index(drop=True)
    if pairs.empty:
        elements.nothing_here("No two tags are confused. You can still merge or rename any tag.")
    names = list(pairs["name"])

    def choose_row() -> None:
        if cells := st.session_state["pair table"].selection.cells:
            state.change(pair=names[cells[0][0]])

    left, right = st.columns(2, gap="medium")
    with right:
        elements.table(
            pairs[["tag", "kind", "other", "score"]],
            {
                "score": st.column_config.ProgressColumn(
                    "Evidence", format="%.2f", max_value=1, color="primary"
                )
            },
            height=330,
            key="pair table",
            on_select=choose_row,
            selection_mode="single-cell",
        )
    with elements.toolbar():
        at = names.index(controls.select("Pair", names, "pair", width=300))
        pair = pairs.iloc[at]
        tag, other = pair["tag"], pair["other"]
        st.markdown(plain(evidence(tag, other, pair["reason"])))
    with left:
        drawn = pairs[(pairs.index < GRAPHED) | (pairs.index == at)]
        drawn = drawn.sort_values("other", key=lambda tags: tags.factorize()[0], kind="stable")
        figures.show(figures.tag_graph(drawn, names[at]), "pairs")
        st.caption(
            ":blue[**→ implies**] the other, which is often left out · :green[**— synonyms**], two "
            "names for one thing · :orange[**┅ look-alike**], different but similar"
        )
    stay = partial(state.change, pair=names[at])
    with st.container(horizontal=True):
        if pair["kind"] == "implies":
            offer(Imply(tag, other), advised=True, then=stay)
        offer(Rename(tag, other), advised=pair["kind"] == "synonyms", then=stay)
    sides = (tag, other, pair["tag_images"]), (other, tag, pair["other_images"])
    for side, (column, (has, lacks, images)) in enumerate(
        zip(st.columns(2, gap="medium"), sides, strict=True)
    ):
        with column:
            st.markdown(f"**{plain(f'“{has}” without “{lacks}”')}**")
            still = [one for one in images if {has, lacks} & {*view.now.tags_of(one)} == {has}]
            gallery([view.card(image, [tag, other]) for image in still], f"side {side}", width=130)


def any_tag() -> None:
    tags = elements.by_frequency(view.now.collection)
    with elements.toolbar():
        tag = controls.select("Tag", tags, "tag", placeholder="Choose one", width=240)
        implies = controls.choice("Change", ["becomes", "implies"], "change") == "implies"
        target = controls.select(
            "Other tag",
            tags,
            "other",
            placeholder="Choose one, or type a new name",
            accept_new_options=True,
            width=280,
        )
    if not tag or not target or target == tag:
        elements.nothing_here(
            "Choose a tag, and a second to merge it into or to imply, or type a new name. You will "
            "see the images that would change before anything does."
        )
    step = Imply(tag, target) if implies else Rename(tag, target)
    view.shared.log.preview(step)  # A name that cannot be given is an error, not a grey button.
    if images := offer(step, advised=True, then=partial(state.change, tag=None, other=None)):
        paged_gallery(
            images, lambda image: view.card(image, [tag]), view=(tag, target), size=18, width=140
        )


with st.container(horizontal=True, vertical_alignment="center"):
    with st.container():
        elements.heading("Vocabulary", "Tags that get confused with each other.")
    if last := undoing.last_action(view.now):
        undoing.button(view, last, "Undo last change", icon=":material/undo:")
sections = {"Confusable pairs": confusable_pairs, "Merge, rename or imply": any_tag}
if not view.trained.collection.can_train:
    del sections["Confusable pairs"]
sections[controls.open_tab(list(sections))]()

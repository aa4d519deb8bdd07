import streamlit as st

from annotator.formats.text import counted
from annotator.review.steps import Imply, Rename, Step
from annotator.ui import figures, widgets
from annotator.ui.editing import refusals_shown, undo
from annotator.ui.gallery import Card, gallery, paged_gallery
from annotator.ui.session import tasks
from annotator.ui.text import plain
from annotator.ui.view import current

GRAPHED = 14
view = current()
known = view.now.collection.column_of


def apply(step: Step) -> None:
    with refusals_shown():
        view.shared.log.record(step)
        st.toast(plain(f"Done: {view.shared.now.steps[-1].describe()}"), icon=":material/check:")


def offer(step: Rename | Imply, *, advised: bool) -> list[str]:
    """A button for one change, which says how many images it would touch."""
    images, tag, target = view.shared.log.preview(step), step.tag, step.target
    if isinstance(step, Imply):
        label = step.describe()
    elif target in known:
        label = f"Merge “{tag}” into “{target}”"
    else:
        label = f"Rename “{tag}” to “{target}”"
    st.button(
        f"{plain(label)} · changes {counted(len(images), 'image')}",
        key=f"{step.kind} {tag} to {target}",
        type="primary" if advised else "secondary",
        disabled=not images,
        on_click=apply,
        args=[step],
    )
    return images


def confusable_pairs() -> None:
    pairs = view.compute(tasks.findings, view.audit.pairs)
    pairs = pairs[pairs["tag"].isin(known) & pairs["other"].isin(known)].reset_index(drop=True)
    if pairs.empty:
        widgets.nothing_here("No two tags are confused. You can still merge or rename any tag.")
    names = [f"{tag} / {other}" for tag, other in zip(pairs["tag"], pairs["other"], strict=True)]

    def choose_row() -> None:
        if cells := st.session_state["pair table"].selection.cells:
            st.session_state["pair"] = names[cells[0][0]]

    left, right = st.columns(2, gap="medium")
    with right:
        widgets.table(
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
    with widgets.toolbar():
        at = names.index(st.selectbox("Pair", names, key="pair", bind="query-params", width=300))
        pair = pairs.iloc[at]
        st.markdown(plain(pair["reason"]))
    tag, other = pair["tag"], pair["other"]
    with left:
        drawn = pairs[(pairs.index < GRAPHED) | (pairs.index == at)][["tag", "other", "kind"]]
        st.graphviz_chart(
            figures.tag_graph(drawn.to_numpy().tolist(), (tag, other)), height=290, width="stretch"
        )
        st.caption(
            ":blue[**→ implies**] the other, which is often left out · :green[**═ synonyms**], two "
            "names for one thing · :orange[**┅ look-alike**], different but similar"
        )
    with st.container(horizontal=True):
        if pair["kind"] == "implies":
            offer(Imply(tag, other), advised=True)
        offer(Rename(tag, other), advised=pair["kind"] == "synonyms")
    sides = (tag, other, pair["tag_images"]), (other, tag, pair["other_images"])
    for side, (column, (has, lacks, images)) in enumerate(
        zip(st.columns(2, gap="medium"), sides, strict=True)
    ):
        with column:
            st.markdown(f"**{plain(f'“{has}” without “{lacks}”')}**")
            gallery([view.card(image, [tag, other]) for image in images], f"side {side}", width=130)


def any_tag() -> None:
    tags = widgets.by_frequency(view.now.collection)
    with widgets.toolbar():
        tag = widgets.tag_choice(tags)
        implies = widgets.choice("Change", ["becomes", "implies"], "change") == "implies"
        target = st.selectbox(
            "Other tag",
            tags,
            None,
            placeholder="Choose one, or type a new name",
            accept_new_options=True,
            key="other",
            bind="query-params",
            width=280,
        )
    if not tag or not target or target == tag:
        widgets.nothing_here(
            "Choose a second tag to merge into or to imply, or type a new name. You will see the "
            "images that would change before anything does."
        )
    if images := offer(Imply(tag, target) if implies else Rename(tag, target), advised=True):
        paged_gallery(
            images, lambda image: view.card(image, [tag]), view=(tag, target), size=18, width=140
        )


def duplicates() -> None:
    table = view.compute(tasks.findings, view.audit.duplicates)
    if table.empty:
        widgets.nothing_here("No two images are nearly the same.")
    flagged = table["tags_differ"] | table["straddles_split"]
    st.caption(
        f"{counted(len(table), 'pair')} of near-duplicates. First come the {flagged.sum():,} whose "
        "tags differ or that straddle the training and test split. Blue tags are on one side "
        "only; click a picture to edit its tags."
    )

    def card(place: int) -> Card:
        pair = table.iloc[place // 2]
        image, twin = (
            (pair["other"], pair["image"]) if place % 2 else (pair["image"], pair["other"])
        )
        card = view.card(
            image, [t for t in view.now.tags_of(image) if t not in view.now.tags_of(twin)]
        )
        is_test = view.study.collection.is_test[view.study.collection.row_of[image]]
        card.title, card.score = image.rpartition("/")[2], "test" if is_test else "training"
        if pair["straddles_split"] and is_test:
            card.note = "Its twin is trained on, which flatters the results."
        return card

    paged_gallery(range(2 * len(table)), card, view="duplicates", paired=True)


with st.container(horizontal=True, vertical_alignment="center"):
    with st.container():
        widgets.heading(
            "Vocabulary", "Tags that get confused with each other, and images that are there twice."
        )
    if view.now.steps:
        last = plain(view.now.steps[-1].describe())
        st.button(
            "Undo last change", icon=":material/undo:", help=last, on_click=undo, args=[view.shared]
        )
sections = {
    "Confusable pairs": confusable_pairs,
    "Merge, rename or imply": any_tag,
    "Duplicates": duplicates,
}
sections[widgets.open_tab(list(sections))]()

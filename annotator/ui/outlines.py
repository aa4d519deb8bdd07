"""Outlines of where a tag seems to be, for cards and for the Image view."""

import io
from collections.abc import Sequence

import numpy as np
import streamlit as st
from PIL import Image, ImageDraw

from annotator.features.loading import Described
from annotator.ui.view import View
from annotator.ui.widgets.gallery import Outline
from annotator.ui.widgets.text import plain

# By the names that Streamlit's text has for them.
_COLOURS = {"orange": "#ff9f1a", "blue": "#2f8cff", "green": "#21c354", "violet": "#a566ff"}


def of_text(
    described: Described, image: str, label: str, text: np.ndarray | None
) -> Outline | None:
    """The outline for a `text` vector; None without regions or clear evidence."""
    regions, row = described.features.regions, described.collection.row_of.get(image)
    if regions is None or row is None or text is None:
        return None
    from annotator.search.outlines import outline  # The first page is drawn sooner without it.

    box = outline(regions, row, text)
    return box and Outline(label, box)


def of_tag(view: View, image: str, learned: str) -> Outline | None:
    """The outline of a tag, by the name under which the models know it."""
    study = view.study
    column = study.collection.column_of.get(learned)
    # The last of these reads files, so it is asked only where there can be an outline.
    if column is None or study.features.regions is None or not study.has_tag_vectors():
        return None
    text = study.tag_vectors[1][column] if study.tag_vectors else None
    return of_text(study.described, image, view.name_now(learned), text)


def carry_to_image_view(image: str, outline: Sequence | None) -> None:
    """Have the Image view show the outline of the card that opens it."""
    st.session_state["outline of card"] = {image: [Outline(*outline)]} if outline else {}


def show_picture(view: View, image: str, picture: bytes) -> None:
    """Draw the large picture, with its card's outline and those of its own tags."""
    found = list(st.session_state.get("outline of card", {}).get(image, ()))
    if view.shared.features_job(view.specs).succeeded:
        tags = [*view.now.tags_of(image), *view.now.collection.machine_tags.get(image, ())]
        found += [of_tag(view, image, view.name_trained(tag)) for tag in tags]
    boxes = dict(filter(None, found))
    drawn = _outlined(picture, list(boxes.values())) if boxes else picture
    st.container(key="large-picture").image(drawn, width="stretch", output_format="JPEG")
    if boxes:
        legend = (
            f":{colour}[▢ {plain(label)}]" for colour, label in zip(_COLOURS, boxes, strict=False)
        )
        st.caption(f"Where it seems to be: {' '.join(legend)}")


def _outlined(picture: bytes, boxes: Sequence[Sequence[float]]) -> Image.Image:
    image = Image.open(io.BytesIO(picture)).convert("RGB")
    pen, line = ImageDraw.Draw(image), max(round(max(image.size) / 160), 1)
    for at, (box, colour) in enumerate(zip(boxes, _COLOURS.values(), strict=False)):
        corners = np.multiply(box, 2 * image.size) + at * line * np.array([1, 1, -1, -1])
        if (corners[:2] < corners[2:]).all():  # Each is set in a little, so that equal ones show.
            pen.rectangle(corners.tolist(), outline=colour, width=line)
    return image

"""What a page's figures are of, said under them and in the files that they are downloaded as."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from annotator.pipeline.current_tags import CurrentTags
from annotator.ui.session import tasks
from annotator.ui.view import View
from annotator.ui.widgets import elements
from annotator.ui.widgets.text import plain
from annotator.wording import counted

if TYPE_CHECKING:
    import pandas as pd


def features(view: View) -> str:
    return " + ".join(Path(spec).name for spec in view.specs)


def tags_per_image_text(top: int) -> str:
    return f"{counted(top, 'tag')} an image"


def caption(view: View, *facts: str, test: bool = True) -> None:
    """The `facts`, the features, the `test` images and the state of the tags, in one line."""
    parts = [*facts, f"features: {plain(features(view))}"]
    if test:
        parts.append(counted(len(view.study.test), "test image"))
    if view.now.revision != view.trained.revision:
        parts.append("as at the last training")
    line = " · ".join(parts)
    st.caption(line[0].upper() + line[1:])


def download(view: View, label: str, table: pd.DataFrame, name: str, top: int | None) -> None:
    """Offer `table` for download.

    Every row, and the file's name, records the features and any number of tags an image.
    """
    facts: dict[str, object] = {"features": features(view)}
    parts = [name, re.sub(r"\W+", "-", features(view))[:60]]
    if top is not None:
        facts["top"] = top
        parts.append(f"top-{top}")
    facts["decisions"] = view.trained.decisions_since(view.shared.source)
    table = table.rename(columns={"map": "map_all_images"}).assign(**facts)
    elements.download_menu(label, table, "-".join(parts))


def current_tags(view: View) -> CurrentTags:
    return view.compute(tasks.current_tags, view.now, view.trained)


def learned_column(current: CurrentTags, tag: str) -> int:
    """Ends the page for a tag that came after the last training."""
    if tag not in current.column_of:
        elements.nothing_here(f"The models have not seen “{plain(tag)}” yet. Retrain first.")
    return current.column_of[tag]

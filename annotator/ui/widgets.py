"""Controls and displays that several pages share. Filters are kept in the URL."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import streamlit as st

from annotator.collection import Collection
from annotator.metrics import DEFAULT_TOP
from annotator.pipeline.rankings import MOST_TAGS
from annotator.ui.session.transfer import table_bytes
from annotator.ui.text import FINDINGS, MEASURES, TERMS

MAIN_MEASURES = ("precision", "recall", "f1", "n_plus")


def heading(title: str, purpose: str) -> None:
    st.title(title, anchor=False)
    st.caption(purpose)


def nothing_here(advice: str) -> NoReturn:
    """End the page with what to do next."""
    st.info(advice, icon=":material/info:")
    st.stop()


def toolbar() -> Any:
    return st.container(horizontal=True, vertical_alignment="bottom", gap="medium")


def by_frequency(collection: Collection) -> list[str]:
    return [collection.tags[at] for at in np.argsort(-collection.tag_counts, kind="stable")]


def tag_choice(tags: Sequence[str]) -> str:
    return st.selectbox("Tag", tags, key="tag", bind="query-params", width=240)


def tag_filter(tags: Sequence[str]) -> str | None:
    return st.selectbox(
        "Tag", tags, None, placeholder="All tags", key="tag", bind="query-params", width=240
    )


def choice(label: str, options: Sequence[str], key: str, **more: Any) -> str:
    return st.segmented_control(
        label, options, default=options[0], required=True, key=key, bind="query-params", **more
    )


def finding_kind(kinds: Sequence[str]) -> str:
    labels = {FINDINGS[kind]: kind for kind in kinds}
    return labels[choice("Look for", list(labels), "kind")]


def top_slider(collection: Collection, width: Any = 200) -> int:
    most = min(MOST_TAGS, len(collection.tags))
    if most < 2:
        return 1
    # With five of six tags given to every image, all methods would look alike.
    usual = min(DEFAULT_TOP, most - 1)
    return st.slider(
        "Tags per image",
        1,
        most,
        usual,
        key="top",
        bind="query-params",
        help=TERMS["top"],
        width=width,
    )


def open_tab(labels: Sequence[str]) -> str:
    """Tabs whose contents the page draws only for the open one."""
    tabs = st.tabs(labels, key="tab", bind="query-params")
    return next(label for label, tab in zip(labels, tabs, strict=True) if tab.open)


def figure_text(name: str, value: float, sign: str = "") -> str:
    return f"{value:{sign}.0f}" if name == "n_plus" else f"{value:{sign}.3f}"


def measures(
    values: Mapping[str, float],
    names: Sequence[str] = MAIN_MEASURES,
    *,
    against: Mapping[str, float] | None = None,
    note: str = "",
) -> None:
    """A row of figures; `note` may use {} for each one's value in `against`."""
    for name, column in zip(names, st.columns(len(names)), strict=True):
        change: dict[str, Any] = {}
        if against is not None:
            delta = round(values[name], 3) - round(against[name], 3)
            change = {
                "delta": figure_text(name, delta, "+" if delta else ""),
                "delta_description": note.format(figure_text(name, against[name])),
            } | ({} if delta else {"delta_color": "off", "delta_arrow": "off"})
        column.metric(
            MEASURES[name], figure_text(name, values[name]), help=TERMS[name], border=True, **change
        )


def table(frame: pd.DataFrame, columns: Mapping[str, Any] | None = None, **options: Any) -> Any:
    """A sortable table in which each measure is rounded and explained."""
    config = {
        name: st.column_config.NumberColumn(
            label, help=TERMS[name], format="%d" if name == "n_plus" else "%.3f"
        )
        for name, label in MEASURES.items()
    }
    titles = {name: name[:1].upper() + name[1:] for name in frame.columns}
    return st.dataframe(
        frame,
        hide_index=True,
        placeholder="",
        column_config=titles | config | dict(columns or {}),
        **options,
    )


def download(label: str, frame: pd.DataFrame, name: str, **options: Any) -> None:
    st.download_button(
        label,
        lambda: table_bytes(frame),
        name,
        "text/csv",
        on_click="ignore",
        icon=":material/download:",
        **options,
    )


def predicted_chips(collection: Collection, row: int, columns: np.ndarray) -> dict[str, str]:
    predicted, true = [collection.tags[column] for column in columns], collection.tags_of(row)
    chips = {tag: "correct" if tag in true else "extra" for tag in predicted}
    return chips | {tag: "missed" for tag in true if tag not in chips}


CHIP_LEGEND = (
    ":green-badge[✓ correct] predicted and true · :orange-badge[\\+ extra] predicted, but not "
    "among the image's tags · :gray-badge[− *missed*] true, but not predicted"
)


def extremes(gains: pd.Series, count: int) -> pd.Series:
    """The largest gains and the largest losses of a series in falling order."""
    return pd.concat([gains[gains > 0].head(count), gains[gains < 0].tail(count)])

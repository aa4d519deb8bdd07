"""The closer looks under the Compare page's table, one function a tab."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from annotator import metrics
from annotator.pipeline import experiments
from annotator.ui import figures, widgets
from annotator.ui.session import tasks
from annotator.ui.text import MEASURES, TERMS
from annotator.ui.view import View


def _measure(names: Sequence[str]) -> str:
    labels = {MEASURES[name]: name for name in names}
    name = labels[widgets.choice("Measure", list(labels), "measure")]
    st.caption(TERMS[name])
    return name


def _is_wanted(view: View, task: tasks.Task, label: str, *arguments: str) -> bool:
    """Long work starts on request, and goes on being shown once it has been asked for."""
    return view.was_asked(task, *arguments) or st.button(label, type="primary")


def per_tag(view: View, methods: list[str], top: int) -> None:
    labels = {"F1": "f1", "Precision": "precision", "Recall": "recall", "mAP": "average_precision"}
    name = labels[widgets.choice("Measure", list(labels), "measure")]
    tags = view.study.collection.tags
    table = pd.DataFrame(
        {
            "tag": tags,
            "training": view.study.train_counts,
            "test": view.study.truth.sum(axis=0),
        }
        | {
            method: view.compute(tasks.measured, metrics.per_tag, method, tags, top)[name]
            for method in methods
        }
    )
    table = table[table["test"] > 0].sort_values("training", ascending=False, kind="stable")
    columns = {method: st.column_config.NumberColumn(format="%.2f") for method in methods}
    widgets.table(table, columns | {"tag": {"label": "Tag", "pinned": True}})
    st.caption(
        "Training and test count the images with the tag. Tags with no test image are left out."
    )
    widgets.download("Download per tag", table, f"per-tag-{name}.csv")


def intervals(view: View, methods: list[str], top: int) -> None:
    name = _measure(("f1", "precision", "recall", "map"))
    table = pd.DataFrame(
        [(m, *view.compute(tasks.measured, metrics.bootstrap, m, top)[name]) for m in methods],
        columns=["method", name, "low", "high"],
    )
    left, right = st.columns([3, 2], gap="large")
    with left:
        figures.show(
            figures.intervals(
                table["method"], table[name], table["low"], table["high"], MEASURES[name]
            )
        )
    with right:
        ends = {
            end: st.column_config.NumberColumn(end.title(), format="%.3f")
            for end in ("low", "high")
        }
        widgets.table(table, ends, height="content", row_height=28)
    st.caption(
        "95% confidence intervals: how far a figure could move with another set of test images."
    )


def by_number_of_tags(view: View, methods: list[str], top: int) -> None:
    name = _measure(("f1", "precision", "recall", "n_plus", "image_precision"))
    sweeps = {method: view.compute(tasks.measures, method) for method in methods}
    series = {method: sweep[name] for method, sweep in sweeps.items()}
    tops = sweeps[methods[0]].index
    figures.show(
        figures.lines(tops, series, "Tags per image", MEASURES[name], marked=top - 1, height=400)
    )
    shown = view.method if view.method in sweeps else methods[0]
    st.markdown(f"**{shown}**, the method chosen in the sidebar" if shown == view.method else shown)
    widgets.table(sweeps[shown].drop(columns="map").reset_index(), {"top": "Tags per image"})
    everything = pd.concat(sweeps, names=["method"]).reset_index()
    widgets.download("Download for all methods", everything, "by-number-of-tags.csv")


def by_frequency(view: View, methods: list[str], top: int) -> None:
    name = _measure(("f1", "precision", "recall", "map"))
    counts = tuple(view.study.train_counts.tolist())
    tables = {
        m: view.compute(tasks.measured, metrics.by_frequency, m, counts, top) for m in methods
    }
    groups = [f"{row.group} ({row.tags} tags)" for row in tables[methods[0]].itertuples()]
    series = {method: table[name] for method, table in tables.items()}
    figures.show(
        figures.lines(groups, series, "Training images of a tag", MEASURES[name], height=400)
    )
    table = pd.DataFrame(series).set_axis(groups).T.reset_index(names="method")
    widgets.table(table, {group: st.column_config.NumberColumn(format="%.3f") for group in groups})


def descriptors(view: View, methods: list[str], top: int) -> None:
    st.caption(
        "What each descriptor contributes: how well 2PKNN does with it alone, at five tags an "
        "image, and the share of the weight that TagProp gives it among all of them."
    )
    if tasks.trains_quickly(view.study) or _is_wanted(
        view, tasks.contributions, "Try each descriptor"
    ):
        table = view.compute(tasks.contributions).sort_values("map", ascending=False)
        figures.show(figures.bars(list(table["descriptor"]), table["map"], "mAP alone", 3))
        weight = st.column_config.NumberColumn("TagProp's weight", format="percent")
        widgets.table(
            table.drop(columns=["image_precision", "image_recall"]), {"tagprop_weight": weight}
        )


def hidden_tags(view: View, methods: list[str], top: int) -> None:
    st.caption(
        "Real collections are incompletely tagged. Each method is trained again with a random "
        "share of the training tags hidden, and measured on the whole test tags."
    )
    name, slot, curves = _measure(("map", "f1", "n_plus")), st.empty(), {}
    if not _is_wanted(view, tasks.hidden_tag_curve, "Train with tags hidden", methods[0]):
        return
    for method in methods:
        table = view.compute(tasks.hidden_tag_curve, method)
        curves[method] = table[name]
        axis = {"tickformat": ".0%", "tickvals": list(table["hidden"])}
        with slot:
            figures.show(
                figures.lines(
                    table["hidden"],
                    curves,
                    "Training tags hidden",
                    MEASURES[name],
                    height=420,
                    xaxis=axis,
                )
            )


def reliability(view: View, methods: list[str], top: int) -> None:
    st.caption(
        "Do the probabilities mean what they say? Of the test images given a tag with 80%, about "
        "80% should have it. Points below the dotted line are overconfident."
    )
    first = [view.method] if view.method in methods else methods[:1]
    chosen = st.multiselect("Methods", methods, first, key="methods", bind="query-params")
    figures.show(figures.reliability({m: view.compute(tasks.reliability, m) for m in chosen}))


def published(view: View, methods: list[str], top: int) -> None:
    table = experiments.published()
    ours = experiments.benchmark_of(view.study.collection)
    names = sorted(table["benchmark"].unique(), key=lambda name: name != ours)
    benchmark = widgets.choice("Benchmark", names, "benchmark")
    table = table[table["benchmark"] == benchmark]
    shown = ["figures", "name", "top", *widgets.MAIN_MEASURES, "map", "source"]
    table = table.assign(
        figures="published", source=table["paper"] + ", table " + table["table"].astype(str)
    )
    if benchmark == ours:
        st.caption(
            f"This collection is {ours}, so each of our methods stands above its published rows. "
            "The papers use classic descriptors; only those compare like for like."
        )
        source = f"Run here on {st.session_state['features']}"
        measured = [
            {"figures": "ours", "name": method, "method": method, "top": count, "source": source}
            | dict(row)
            for method in methods
            for count, row in view.compute(tasks.measures, method).iterrows()
            if count in {metrics.DEFAULT_TOP, *table["top"][table["method"] == method]}
        ]
        table = pd.concat([pd.DataFrame(measured), table]).sort_values(
            ["method", "top"], kind="stable"
        )
    else:
        st.caption(
            f"The papers' own figures on {benchmark}. They say nothing about this collection, so "
            "ours are not set beside them."
        )
    widgets.table(table[shown], {"name": "Method", "top": "Tags per image"}, height=460)
    st.caption(
        "The published mAP may rank only the images given a tag; the Search page has both kinds."
    )
    widgets.download("Download these rows", table[shown], "published.csv")

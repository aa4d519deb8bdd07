"""The Plotly figures. Labels that come from the user pass through `plotted`."""

import html
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from PIL import Image

from annotator.ui.text import plotted

# Legible on both themes; lines differ in their markers too.
BLUE, ORANGE, GREEN, GREY = "#3574d6", "#e08a1e", "#1f9e72", "#9aa4b2"
_FAINT_GREY = "rgba(154, 164, 178, 0.45)"  # Drawn faster than a point with an opacity.
_BACKDROP_CELLS = 480, 200
_COLOURS = (BLUE, ORANGE, GREEN, "#c4569c", "#7d63d1", "#35a9c9", "#cf4f45", "#8a9a2b", GREY)
_SYMBOLS = ("circle", "square", "diamond", "triangle-up")
_LOG_AXIS = {"type": "log", "tickvals": [step * 10**power for power in range(7) for step in (1, 3)]}

Values = Any  # A sequence, an array or a pandas column.


def show(figure: go.Figure) -> None:
    st.plotly_chart(figure, config={"displayModeBar": False})


def _figure(traces: Sequence[Any], x: str, y: str, height: int, **layout: Any) -> go.Figure:
    base = {
        "height": height,
        "margin": {"l": 0, "r": 8, "t": 10, "b": 0},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "x": 0},
        "showlegend": len(traces) > 1,
        "dragmode": False,
    }
    axes = {
        name: {"title": {"text": title}} | layout.pop(name, {})
        for name, title in (("xaxis", x), ("yaxis", y))
    }
    return go.Figure(traces, base | axes | layout)


def _upright(x: float) -> dict[str, Any]:
    line = {"color": GREY, "dash": "dot", "width": 1.5}
    return {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line}


def lines(
    x: Values,
    series: Mapping[str, Values],
    x_title: str,
    y_title: str = "",
    *,
    marked: int | None = None,
    height: int = 300,
    **layout: Any,
) -> go.Figure:
    """A line for each series; the points at position `marked` are enlarged."""
    x = np.asarray(x).tolist()
    sizes = [12 if place == marked else 5 for place in range(len(x))]
    styles = zip(cycle(_COLOURS), cycle(_SYMBOLS))
    traces = [
        go.Scatter(
            x=x,
            y=np.asarray(values).tolist(),
            name=name,
            mode="lines+markers",
            line={"color": colour},
            marker={"size": sizes, "symbol": symbol, "opacity": 1, "line": {"width": 0}},
            hovertemplate="%{y:.3~f}",
        )
        for name, values, (colour, symbol) in zip(
            plotted(series), series.values(), styles, strict=False
        )
    ]
    shapes = [] if marked is None else [_upright(x[marked])]
    return _figure(traces, x_title, y_title, height, shapes=shapes, hovermode="x unified", **layout)


def bars(labels: Sequence[str], values: Values, title: str, digits: int = 0) -> go.Figure:
    """Horizontal bars, the first on top; those below zero are orange."""
    values = np.asarray(values, float)
    trace = go.Bar(
        x=values.tolist(),
        y=list(range(len(labels))),
        orientation="h",
        marker={"color": np.where(values < 0, ORANGE, BLUE).tolist()},
        customdata=plotted(labels),
        texttemplate=f"%{{x:,.{digits}f}}",
        textangle=0,
        hovertemplate=f"%{{customdata}}: %{{x:,.{digits}f}}<extra></extra>",
    )
    short = [label if len(label) <= 28 else f"{label[:27]}…" for label in labels]
    # Numbered positions: as categories, "007" would be read as a number.
    axis = {"tickvals": trace.y, "ticktext": plotted(short), "autorange": "reversed"}
    return _figure([trace], title, "", 70 + 22 * len(labels), yaxis=axis | {"showgrid": False})


def intervals(names: Values, values: Values, lows: Values, highs: Values, title: str) -> go.Figure:
    trace = go.Scatter(
        x=values,
        y=names,
        mode="markers",
        marker={"color": BLUE, "size": 9},
        error_x={"array": highs - values, "arrayminus": values - lows, "color": BLUE},
        hovertemplate="%{y}: %{x:.3f}<extra></extra>",
    )
    axis = {"autorange": "reversed", "type": "category"}
    return _figure([trace], title, "", 70 + 26 * len(names), yaxis=axis, xaxis={"showgrid": True})


def tolerance_histogram(tolerances: np.ndarray, marked: float) -> go.Figure:
    counts, edges = np.histogram(tolerances, bins=40, range=(0, 1))
    trace = go.Bar(
        x=(edges[:-1] + edges[1:]) / 2,
        y=counts,
        marker={"color": BLUE},
        hovertemplate="t near %{x:.2f}: %{y:,} images<extra></extra>",
    )
    return _figure(
        [trace],
        "Tolerance t",
        "Images (log scale)",
        300,
        yaxis=_LOG_AXIS,
        shapes=[_upright(marked)],
    )


def reliability(curves: Mapping[str, Any]) -> go.Figure:
    """Each curve is a table of `metrics.reliability`."""
    ideal = go.Scatter(
        x=[0, 1], y=[0, 1], name="ideal", mode="lines", line={"color": GREY, "dash": "dot"}
    )
    traces = [
        go.Scatter(
            x=table["predicted"].tolist(),
            y=table["observed"].tolist(),
            customdata=table["pairs"].tolist(),
            name=name,
            mode="lines+markers",
            line={"color": colour},
            hovertemplate="said %{x:.0%}, right %{y:.0%} of %{customdata:,} times",
        )
        for (name, table), colour in zip(curves.items(), cycle(_COLOURS))
    ]
    titles = "Predicted probability", "Share that has the tag"
    return _figure([ideal, *traces], *titles, 420)


def image_map(
    points: np.ndarray, names: Sequence[str], values: np.ndarray, legend: str, *, red_is_high: bool
) -> go.Figure:
    """Points coloured by `values`, which are booleans or numbers. False and NaN are grey."""
    scale = values.dtype != bool
    coloured = ~np.isnan(values) if scale else values
    colours = {
        "color": values[coloured],
        "colorscale": [[0, "#cf3b2f"], [0.5, "#f0c24b"], [1, BLUE]],
        "reversescale": red_is_high,
        "colorbar": {"title": {"text": legend, "side": "right"}, "thickness": 10, "len": 0.7},
    }
    labels = np.array(plotted(names), object)
    layers = (
        (~coloured, "other images", {"color": _FAINT_GREY, "size": 4}),
        (coloured, plotted([legend])[0], (colours if scale else {"color": ORANGE}) | {"size": 6}),
    )
    # Not WebGL, which remote desktops and some laptops lack.
    traces = [
        go.Scatter(
            x=points[rows, 0],
            y=points[rows, 1],
            text=labels[rows],
            name=name,
            mode="markers",
            marker=marker,
            unselected={"marker": {"opacity": 0.3}},
            selected={"marker": {"opacity": 1, "size": 7}},
            hoverinfo="text",
        )
        for rows, name, marker in layers
    ]
    hidden = {"visible": False}
    return _figure(
        traces, "", "", 470, xaxis=hidden, yaxis=hidden, dragmode="lasso", showlegend=not scale
    )


def with_backdrop(figure: go.Figure, points: np.ndarray) -> go.Figure:
    """Puts all the `points` behind a map of some, as one picture: darker where they crowd."""
    counts, xs, ys = np.histogram2d(points[:, 0], points[:, 1], bins=_BACKDROP_CELLS)
    pixels = np.full((*counts.T.shape, 2), 150, np.uint8)
    pixels[..., 1] = 170 * np.sqrt(np.minimum(counts / np.quantile(counts[counts > 0], 0.95), 1)).T
    picture = Image.fromarray(pixels[::-1])
    place = {"x": xs[0], "y": ys[-1], "sizex": np.ptp(xs), "sizey": np.ptp(ys)}
    return figure.add_layout_image(
        source=picture, xref="x", yref="y", sizing="stretch", layer="below", **place
    )


def outline(selection: Any) -> np.ndarray:
    """The corners of the last lasso or box drawn on a figure; none if there is neither."""
    if selection.lasso:
        return np.column_stack([selection.lasso[-1]["x"], selection.lasso[-1]["y"]])
    if selection.box:
        (left, right), (low, high) = selection.box[-1]["x"], selection.box[-1]["y"]
        return np.array([[left, low], [right, low], [right, high], [left, high]])
    return np.empty((0, 2))


def tag_graph(pairs: Sequence[tuple[str, str, str]], chosen: tuple[str, str]) -> str:
    """Graphviz source for (tag, other, kind) pairs; the `chosen` one is drawn heavier."""
    styles = {
        "implies": f'color="{BLUE}"',
        "synonyms": f'color="{GREEN}:invis:{GREEN}" dir=none',
        "look-alike": f'color="{ORANGE}" dir=none style=dashed',
    }
    numbers = {tag: n for n, tag in enumerate(dict.fromkeys(t for p in pairs for t in p[:2]))}
    nodes = [
        f"{number} [label=<{html.escape(tag).replace(chr(92), chr(92) * 2)}>"
        f' fillcolor="{"#ffe2a8" if tag in chosen else "#e9eef7"}"]'
        for tag, number in numbers.items()
    ]
    edges = [
        f"{numbers[tag]} -> {numbers[other]} [{styles[kind]} "
        f"penwidth={2.6 if (tag, other) == chosen else 1.3}]"
        for tag, other, kind in pairs
    ]
    look = (
        "bgcolor=transparent rankdir=LR nodesep=0.08 ranksep=0.35 pack=10 packmode=array_c2 "
        "edge [arrowsize=0.7] "
        'node [shape=box style="rounded,filled" penwidth=0 height=0.28 width=0 margin="0.09,0.03" '
        'fontsize=12 fontcolor="#1c2430"]'
    )
    return "\n".join(["digraph {", look, *nodes, *edges, "}"])

"""Charts as plain SVG, for the first page and for sliders.

Plotly takes over a second to load, and a third of one to redraw a figure.
"""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import streamlit as st

from annotator.ui.figures import BLUE, GREY, ORANGE


def _show(width: int, height: int, description: str, parts: Sequence[str]) -> None:
    # One line inside a div, so that Markdown leaves all of it alone.
    svg = (
        f'<div><svg viewBox="0 0 {width} {height}" width="100%" style="max-height: 380px" '
        f'role="img" aria-label="{escape(description)}" font-size="12" fill="currentColor">'
        f"{''.join(parts)}</svg></div>"
    )
    st.markdown(" ".join(svg.splitlines()), unsafe_allow_html=True)


def _text(x: float, y: float, text: str, anchor: str = "start", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {more}>{escape(text)}</text>'


def _curve(xs: np.ndarray, top: float, name: str, values: np.ndarray, marked: int) -> list[str]:
    """One measure over λ, 105 units high, on a scale of its own."""
    digits = 0 if values.dtype.kind == "i" else 3
    low, high = values.min(), values.max()
    ys = top + 125 - 100 * ((values - low) / (high - low) if high > low else 0.5 + 0 * values)
    left, right = xs[0], xs[-1]
    parts = [_text(left, top + 12, name, more='font-weight="600" font-size="13"')]
    for y, value in {ys.max(): low, ys.min(): high}.items():
        parts.append(f'<path d="M{left} {y:.1f}H{right}" stroke="{GREY}" opacity=".35"/>')
        parts.append(_text(left - 8, y + 4, f"{value:.{digits}f}", "end", 'opacity=".7"'))
    for x, label in ((left, "λ = 0"), ((left + right) / 2, "0.5"), (right, "1")):
        parts.append(_text(x, top + 146, label, "middle", 'opacity=".7"'))
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    parts.append(f'<polyline points="{points}" fill="none" stroke="{BLUE}" stroke-width="2"/>')
    for place, (x, y, value) in enumerate(zip(xs, ys, values, strict=True)):
        look = f'r="6" fill="{ORANGE}"' if place == marked else f'r="2.5" fill="{BLUE}"'
        parts.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" {look} stroke="transparent" stroke-width="8">'
            f"<title>{name} {value:.{digits}f} at λ = {place / (len(xs) - 1):g}</title></circle>"
        )
    return parts


def fusion_curves(series: Mapping[str, Any], marked: int) -> None:
    """Four measures over evenly spaced λ from 0 to 1, with the point `marked` enlarged."""
    parts = []
    for place, (name, values) in enumerate(series.items()):
        xs = np.linspace(45, 265, len(values)) + 285 * (place % 2)
        parts += _curve(xs, 165 * (place // 2), name, np.asarray(values), marked)
    _show(565, 320, f"{', '.join(series)} over λ", parts)


def bars(labels: Sequence[str], values: Any, title: str, form: str, width: int) -> None:
    """A bar for each label, to the left for a value below 0; `form` writes the values."""
    low, high = min(0, *values), max(0, *values)
    unit = (width - 190) / (high - low)
    zero, parts = 135 - low * unit, []
    for place, (label, value) in enumerate(zip(labels, values, strict=True)):
        y, short = 24 * place, label if len(label) <= 20 else f"{label[:19]}…"
        parts += [
            f"<g><title>{escape(label)}</title>{_text(127, y + 15, short, 'end')}</g>",
            f'<rect x="{zero + min(value, 0) * unit:.1f}" y="{y + 2}" height="18" rx="2" '
            f'width="{abs(value) * unit:.1f}" fill="{BLUE if value > 0 else ORANGE}"/>',
            _text(zero + max(value, 0) * unit + 6, y + 15, format(value, form)),
        ]
    bottom = 24 * len(labels)
    parts.append(_text((width + 80) / 2, bottom + 20, title, "middle", 'opacity=".7"'))
    _show(width, bottom + 28, title, parts)


def tag_frequencies(tags: Sequence[str], counts: np.ndarray) -> None:
    """Falling `counts` on a logarithmic scale; pointing at a column names its tag."""
    shown = np.unique(np.linspace(0, len(tags) - 1, 300).astype(int))
    step, unit, parts = 410 / len(shown), 280 / np.log(2 * counts[0]), []
    for tick in 10 ** np.arange(int(np.log10(counts[0])) + 1):
        y = 288 - unit * np.log(2 * tick)
        parts.append(f'<path d="M46 {y:.1f}H458" stroke="{GREY}" opacity=".35"/>')
        parts.append(_text(40, y + 4, f"{tick:,}", "end", 'opacity=".7"'))
    for place, at in enumerate(shown):
        height = unit * np.log(2 * counts[at])
        parts.append(
            f'<rect x="{48 + place * step:.2f}" y="{288 - height:.1f}" width="{0.85 * step:.2f}" '
            f'height="{height:.1f}" fill="{BLUE}">'
            f"<title>{escape(tags[at])}: {counts[at]:,}</title></rect>"
        )
    title = "Images of each tag, from the commonest (log scale)"
    _show(460, 316, title, [*parts, _text(253, 308, title, "middle", 'opacity=".7"')])

"""Charts as plain SVG, for where they follow a slider: Plotly takes a third of a second each."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import streamlit as st

from annotator.ui.figures import BLUE, GREEN, GREY, ORANGE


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


def changes(labels: Sequence[str], values: Sequence[float], title: str) -> None:
    """A bar for each label, to the right for a gain and to the left for a loss."""
    low, high = min(0, *values), max(0, *values)
    unit = 190 / (high - low)
    zero, parts = 135 - low * unit, []
    for place, (label, value) in enumerate(zip(labels, values, strict=True)):
        y, short = 24 * place, label if len(label) <= 20 else f"{label[:19]}…"
        parts += [
            f"<g><title>{escape(label)}</title>{_text(127, y + 15, short, 'end')}</g>",
            f'<rect x="{zero + min(value, 0) * unit:.1f}" y="{y + 2}" height="18" rx="2" '
            f'width="{abs(value) * unit:.1f}" fill="{GREEN if value > 0 else ORANGE}"/>',
            _text(368, y + 15, f"{value:+.2f}", "end"),
        ]
    bottom = 24 * len(labels)
    parts.append(_text(230, bottom + 20, title, "middle", 'opacity=".7"'))
    _show(370, bottom + 28, title, parts)

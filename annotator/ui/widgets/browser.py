"""Mounts the scripts that draw Plotly figures in the browser.

`st.plotly_chart` sets a figure up afresh whenever it changes, and cannot follow a slider or report
the pointer. These scripts use the plotly.js that comes with the `plotly` package.
"""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.components.v1 import declare_component

from annotator.ui.widgets.events import asset


def _plotly_url() -> str:
    """The address of plotly.js, whose folder Streamlit serves once it is declared a component."""
    package = find_spec("plotly")
    assert package and package.origin
    component = declare_component("plotly", Path(package.origin).with_name("package_data"))
    return f"component/{component.name}/plotly.min.js"


def mount(script: str, data: Mapping[str, Any], key: str | None, **callbacks: Any) -> Any:
    """Run assets/`script`.js on `data`. With a `key`, it keeps what it has drawn between runs."""
    component = st.components.v2.component(
        f"annotator_{script}",
        js=asset("plotly.js") + asset("sliders.js") + asset(f"{script}.js"),
        isolate_styles=False,  # Plotly's styles are the document's.
    )
    return component(key=key, data=[{**data, "plotly": _plotly_url()}], **callbacks)

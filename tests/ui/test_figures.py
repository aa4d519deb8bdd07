import numpy as np
import plotly.graph_objects as go

from annotator.ui.widgets import figures


def test_axes_show_no_half_tag_and_no_share_outside_0_to_1():
    drawn = figures.method_lines([1, 2], {"jec": [0.5, 0.5]}, "Tags per image", "F1")
    layout = go.Figure(drawn).layout
    assert layout.xaxis.dtick == 1
    assert (
        -0.05 < layout.yaxis.autorangeoptions.clipmin < layout.yaxis.autorangeoptions.clipmax < 1.05
    )
    assert go.Figure(figures.tag_frequencies(["a", "b"], np.array([2, 1]))).layout.xaxis.dtick == 1

"""The picture of its errors that an MLflow run holds, as PNG."""

import io
import textwrap

import numpy as np
from matplotlib.figure import Figure

from fitgate.report.drawing import dotted_rows

MOST_POINTS = 3000
TITLE_WIDTH = 45  # Characters on a line.


def residuals(along: np.ndarray, errors: np.ndarray, label: str, title: str) -> bytes:
    """Return a PNG of the errors against `along`, whose axis has this label."""
    figure, shown = Figure(figsize=(4.6, 3), dpi=140), dotted_rows(errors, MOST_POINTS)
    axes = figure.add_axes((0.22, 0.16, 0.73, 0.7))
    axes.plot(along[shown], errors[shown], "o", markersize=3, alpha=0.5, markeredgewidth=0)
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(xlabel=label, ylabel="predicted minus actual")
    # It may hold a candidate's name, in which dollar signs are no formula.
    lines = textwrap.fill(title, TITLE_WIDTH, max_lines=2, placeholder="...")
    figure.suptitle(lines, fontsize=10, parse_math=False)
    axes.locator_params(nbins=5)
    axes.spines[["top", "right"]].set_visible(False)
    buffer = io.BytesIO()
    figure.canvas.print_figure(buffer, format="png", pil_kwargs={"compress_level": 3})
    return buffer.getvalue()

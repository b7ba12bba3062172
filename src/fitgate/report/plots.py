"""The picture of its errors that an MLflow run holds, as PNG."""

import io
import textwrap

import numpy as np
from matplotlib.figure import Figure

from fitgate.evaluation.diagnosis import calibration
from fitgate.evaluation.metric import Actuals, scale_of, titled
from fitgate.report.drawing import dotted_rows, error_title
from fitgate.runtime.cells.columns import Column

MOST_POINTS = 3000
TITLE_WIDTH = 45  # Characters on a line.


def residuals(actual: Actuals, predicted: np.ndarray, target: Column, title: str) -> bytes:
    """Return a PNG of the errors against the predictions.

    A probability's own error tells nothing, so there a dot is a group of rows with similar ones.
    """
    observed, scale = actual.values, scale_of(target.unit)
    if target.outcomes:
        predicted, observed = calibration(actual, predicted)[["predicted", "observed"]].to_numpy().T
    along, errors = scale * predicted, scale * (predicted - observed)
    figure, shown = Figure(figsize=(4.6, 3), dpi=140), dotted_rows(errors, MOST_POINTS)
    axes = figure.add_axes((0.22, 0.16, 0.73, 0.7))
    axes.plot(along[shown], errors[shown], "o", markersize=3, alpha=0.5, markeredgewidth=0)
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set_xlabel(titled("predicted", target.unit), parse_math=False)
    axes.set_ylabel(error_title(target.unit), parse_math=False)
    # It may hold a candidate's name, in which dollar signs are no formula.
    lines = textwrap.fill(title, TITLE_WIDTH, max_lines=2, placeholder="...")
    figure.suptitle(lines, fontsize=10, parse_math=False)
    axes.locator_params(nbins=5)
    axes.spines[["top", "right"]].set_visible(False)
    buffer = io.BytesIO()
    figure.canvas.print_figure(buffer, format="png", pil_kwargs={"compress_level": 3})
    return buffer.getvalue()

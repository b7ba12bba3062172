"""Plots of errors, as PNG. They hold no user text, which only a browser has the fonts for."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator

MOST_POINTS = 3000
_INK, _POINT = "#5b6573", "#2563a8"


def predicted_against_actual(actual: np.ndarray, predicted: np.ndarray) -> bytes:
    axes = _scatter(actual, predicted, predicted - actual, "actual", "predicted")
    middle = float(np.median(actual))
    axes.axline((middle, middle), slope=1, color=_INK, linewidth=0.8)
    return _png(axes)


def residuals(along: np.ndarray, errors: np.ndarray, label: str) -> bytes:
    axes = _scatter(along, errors, errors, label, "predicted minus actual")
    axes.axhline(0, color=_INK, linewidth=0.8)
    if along.dtype.kind == "M":
        axes.xaxis.set_major_locator(AutoDateLocator(minticks=2, maxticks=6))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    return _png(axes)


def distribution(errors: np.ndarray) -> bytes:
    """The outermost 1% is counted in the end bars, so that the middle stays readable."""
    axes = _axes("predicted minus actual", "rows")
    clipped = np.clip(errors, *np.quantile(errors, [0.005, 0.995]))
    axes.stairs(*np.histogram(clipped, min(50, 5 + len(errors) // 10)), fill=True, color=_POINT)
    axes.axvline(0, color=_INK, linewidth=0.8)
    _tidy_ticks(axes, both=True)
    return _png(axes)


def _scatter(x: np.ndarray, y: np.ndarray, errors: np.ndarray, across: str, up: str) -> Axes:
    shown = np.arange(len(x))
    if len(x) > MOST_POINTS:  # A sample, and the worst rows, which a sample would miss.
        sample = np.random.default_rng(0).choice(len(x), MOST_POINTS, replace=False)
        shown = np.union1d(sample, np.argpartition(np.abs(errors), -10)[-10:])
    axes, few = _axes(across, up), len(shown) < 300
    size, alpha = (5, 0.7) if few else (3, 0.35)
    axes.plot(
        x[shown], y[shown], "o", color=_POINT, markersize=size, alpha=alpha, markeredgewidth=0
    )
    _tidy_ticks(axes, both=x.dtype.kind != "M")
    return axes


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(4.2, 3), dpi=140).add_axes((0.19, 0.16, 0.76, 0.8))
    axes.set_xlabel(across, color=_INK)
    axes.set_ylabel(up, color=_INK)
    axes.tick_params(colors=_INK, labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#c5cbd3")
    return axes


def _tidy_ticks(axes: Axes, both: bool) -> None:
    large = EngFormatter(sep="")
    for axis in (axes.yaxis, axes.xaxis)[: 1 + both]:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        short = np.abs(axis.get_view_interval()).max() >= 1e4
        axis.set_major_formatter(large if short else FuncFormatter(lambda v, _: f"{v:.6g}"))


def _png(axes: Axes) -> bytes:
    buffer = io.BytesIO()
    axes.figure.canvas.print_figure(buffer, format="png", pil_kwargs={"compress_level": 3})
    return buffer.getvalue()

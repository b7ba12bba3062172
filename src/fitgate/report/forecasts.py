"""The report's section on a forecast: every series ranked by its error, and the error by step.

It discloses every series' keys, errors and next forecast, and draws its recent target to the pixel,
so small whole numbers can be read exactly. A series adds about 350 bytes to the page.
"""

import base64
import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from fitgate.evaluation.figures import figure
from fitgate.evaluation.precision import FLOAT32_EPSILON
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.promotion.outcome import Outcome
from fitgate.report.drawing import Axis, Plot
from fitgate.report.forecast_rows import BOUNDED, backtest_rows, coming_rows
from fitgate.report.forecast_summary import ForecastSummary, written_times
from fitgate.report.series_plots import SeriesPlotter
from fitgate.report.wording import roughly

MOST_STEP_GROUPS = 24  # Lines in the table of steps.
ERROR_COLUMNS = ["error", "baseline_error", "test_error"]
HEIGHT = re.compile(r" (\d+)")  # In the path of a series, only a height follows a space.


def section(summary: ForecastSummary, outcome: Outcome) -> dict[str, Any]:
    """Return what forecast.html shows. Series are listed, and numbered, by falling error."""
    dataset = summary.dataset
    unit = dataset.schema.target.unit
    backtest = backtest_rows(summary)
    coming, note = coming_rows(dataset, outcome)
    ranked = ranked_series(dataset, backtest)
    orders = {
        by: np.argsort(-ranked[by].to_numpy(), kind="stable") for by in ("error", "loss", "size")
    }
    plotter = SeriesPlotter(dataset, backtest, coming)
    names, next_periods = ranked["name"].tolist(), _next_periods(dataset, coming)
    figures = ranked[[*ERROR_COLUMNS, "size"]].to_numpy()

    def plot(rank: int) -> Plot:
        return plotter.plot(ranked.index[rank], names[rank])

    frames, outlines, drawn = _packed(plotter, ranked.index[ranked["size"].notna()])
    return {
        "summary": summary,
        "note": note,
        "has_coming": len(coming) > 0,
        "level": summary.comparison.evaluate.interval,
        "series": [
            [
                name,
                *(_error(e, unit) for e in errors),
                "n/a" if math.isnan(size) else roughly(size, unit),
                next_periods.get(number, ""),
            ]
            for number, name, (*errors, size) in zip(ranked.index, names, figures, strict=True)
        ],
        "orders": {by: order.tolist() for by, order in orders.items()},
        "frames": frames,
        "outlines": outlines,
        "drawn": list(map(drawn.get, ranked.index)),
        "examples": {why: plot(rank) for rank, why in _examples(ranked, orders).items()},
        "steps": _by_step(backtest, dataset.spec.horizon, unit),
    }


def ranked_series(dataset: SeriesDataset, backtest: pd.DataFrame) -> pd.DataFrame:
    """Return each series' name, size and mean errors over every origin, the largest error first."""
    panel = dataset.panel
    table = backtest.groupby("series")[ERROR_COLUMNS].mean().reindex(range(len(panel.keys)))
    table["name"] = dataset.spec.series_names(panel.keys)
    table["size"] = pd.DataFrame(np.abs(panel.values)).mean(axis="columns")
    sizes = table["size"].where(table["size"] > 0)
    rounding = FLOAT32_EPSILON * sizes.fillna(table["error"].mean())
    errors = table[ERROR_COLUMNS]
    table[ERROR_COLUMNS] = errors.mask(errors.le(rounding, axis="index"), 0)
    # Not a ratio of the two errors, since the baseline's is zero for a constant series.
    table["loss"] = (table["error"] - table["baseline_error"]) / sizes
    return table.sort_values("error", ascending=False, kind="stable")


def _packed(
    plotter: SeriesPlotter, series: Iterable[int]
) -> tuple[list[Plot], list[tuple[str, str]], dict[int, Any]]:
    """Take plots apart, so that a page has room for every series. forecast.js joins them again.

    Returns what series share, and then what each has of its own:

    - frames: an empty plot for each time axis;
    - outlines: each path's class, and its text without the heights;
    - by series, the numbers of its frame and outlines, its heights as bytes in Base64, and the
      ticks of its vertical axis.
    """
    frames: dict[tuple[float, float], tuple[int, Plot]] = {}
    outlines: dict[tuple[str, str], int] = {}
    drawn: dict[int, Any] = {}
    for plot, group in plotter.alike(series):
        empty = Plot("", plot.x, Axis(plot.y.title, (0, 1), plot.y.ends, {}), {})
        frame = frames.setdefault(plot.x.span, (len(frames), empty))[0]
        shapes = ((style, HEIGHT.sub(" ", path)) for style, path in plot.paths.items())
        own = [outlines.setdefault(shape, len(outlines)) for shape in shapes]
        for number, (y, heights) in group.items():
            drawn[number] = [frame, own, base64.b64encode(bytes(heights)).decode(), y.ticks]
    return [empty for _, empty in frames.values()], list(outlines), drawn


def _examples(ranked: pd.DataFrame, orders: dict[str, np.ndarray]) -> dict[int, str]:
    """Return the ranks of the few series that are plotted without a script, and why each is."""
    reasons = {
        "The largest error": 0,
        "The worst beside the baseline": orders["loss"][0],
        "The median error": ranked["error"].count() // 2,
        "The largest series": orders["size"][0],
    }
    examples: dict[int, str] = {}
    for reason, rank in reasons.items():
        examples.setdefault(int(rank), reason)
    return examples


def _next_periods(dataset: SeriesDataset, coming: pd.DataFrame) -> dict[int, str]:
    """Return each series' first coming period as text, such as "2024Q1: 12 (9 to 15)"."""
    if coming.empty:
        return {}
    first = coming.drop_duplicates("series")
    times = written_times(dataset, first["period"].to_numpy())
    values = first[BOUNDED].map(figure, unit=dataset.schema.target.unit).to_numpy()
    return {
        series: f"{time}: {predicted} ({lower} to {upper})"
        for series, time, (predicted, lower, upper) in zip(
            first["series"], times, values, strict=True
        )
    }


def _by_step(backtest: pd.DataFrame, horizon: int, unit: str) -> list[dict[str, Any]]:
    """Return the errors of each step ahead over every origin, and its intervals on the test."""
    groups = backtest.groupby((backtest["step"] - 1) // math.ceil(horizon / MOST_STEP_GROUPS))
    worst, lines = groups["error"].mean().max() or 1, []
    for _, part in groups:
        first, last, test = part["step"].min(), part["step"].max(), part[part["is_test"]]
        inside = test["actual"].between(test["lower"], test["upper"])
        lines.append(
            {
                "steps": f"{first} to {last}" if first < last else str(first),
                **{name: _error(part[name].mean(), unit) for name in ERROR_COLUMNS},
                "bar": part["error"].mean() / worst,
                "inside": f"{inside.mean():.0%}" if len(test) else "n/a",
                "width": _error((test["upper"] - test["lower"]).mean(), unit),
            }
        )
    return lines


def _error(value: float, unit: str) -> str:
    return "n/a" if math.isnan(value) else figure(value, unit, is_difference=True, brief=True)

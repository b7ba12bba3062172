"""The report's section on a forecast: two series against their actuals, and the error by step."""

from typing import Any

import numpy as np
import pandas as pd

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.metric import figure
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.runtime.predictor import floored
from fitgate.runtime.series.frequency import moment
from fitgate.runtime.series.panel import Panel
from fitgate.runtime.series.rows import STEP

WIDTH, HEIGHT = 600, 200
MOST_STEP_GROUPS = 24


def section(comparison: Comparison, name: str) -> dict[str, Any] | None:
    """For the candidate `name`; None unless the project is a forecast."""
    dataset, test = comparison.dataset, comparison.dataset.split.test
    if not isinstance(dataset, SeriesDataset) or name not in comparison.fits:
        return None
    actual, predicted = comparison.actuals[test], comparison.predictions(name).test
    spread = comparison.fit_cache.spreads(comparison.fits[name]).test
    lower, upper = comparison.scores.candidates[name].band.around(predicted, spread)
    rows = pd.DataFrame({"at": dataset.backtest.periods[test], "predicted": predicted})
    rows["lower"], rows["upper"] = floored(lower, comparison.index.floors["tested"]), upper
    rows["inside"] = rows["lower"].le(actual.values) & rows["upper"].ge(actual.values)
    metric = comparison.metrics[
        "mae" if comparison.metrics["mase"](actual, predicted) is None else "mase"
    ]
    rows["error"] = np.abs(predicted - actual.values) / (
        actual.scales if metric.name == "mase" else 1
    )

    numbers = dataset.series[test]
    ranked = rows["error"].groupby(numbers).mean().dropna().sort_values(kind="stable")
    shown = {"The typical series": (len(ranked) - 1) // 2, "The worst series": len(ranked) - 1}
    charts = [
        {"title": title, "score": metric.show(ranked.iloc[rank])}
        | _chart(dataset.panel, ranked.index[rank], rows[numbers == ranked.index[rank]])
        for title, rank in (shown if len(ranked) > 1 else {"The series": 0}).items()
    ]

    steps = comparison.dataset.rows[STEP].to_numpy(int)[test]
    groups = (steps - 1) // -(-dataset.spec.horizon // MOST_STEP_GROUPS)
    rivals = {n: comparison.predictions(n).test for n in comparison.scores.baselines}
    worst = rows["error"].groupby(groups).mean().max() or 1
    by_step = [
        {
            "steps": " to ".join(map(str, np.unique(steps[own])[[0, -1]]))
            if np.ptp(steps[own])
            else str(steps[own][0]),
            "score": metric.show(score := metric(actual[own], predicted[own])),
            "bar": round(100 * (score or 0) / worst, 1),
            "rivals": [metric.show(metric(actual[own], p[own])) for p in rivals.values()],
            "inside": f"{rows['inside'][own].mean():.0%}",
            "width": figure((rows["upper"] - rows["lower"])[own].mean()),
        }
        for own in (groups == group for group in np.unique(groups))
    ]
    sizes = {"width": WIDTH, "height": HEIGHT}
    return {
        "name": name,
        "metric": metric.label,
        "charts": charts,
        "rivals": list(rivals),
        "steps": by_step,
    } | sizes


def _chart(panel: Panel, number: int, rows: pd.DataFrame) -> dict[str, Any]:
    """SVG points, since the page can draw a user's text and follow its theme, and a PNG cannot."""
    spec, values = panel.spec, panel.values[number]
    reach = max(4 * spec.horizon, min(2 * spec.season + spec.horizon, 200), 24)
    at = np.flatnonzero(~np.isnan(values))
    at = at[at > panel.present - reach]
    everything = np.concatenate([values[at], rows["lower"], rows["upper"]])
    low, high, first = (
        everything.min(),
        everything.max(),
        min(at[0], panel.present - spec.horizon),
    )

    def across(periods: Any) -> np.ndarray:
        return np.asarray(WIDTH * (periods - first) / (panel.present - first)).round(1)

    def points(periods: Any, heights: Any) -> list[tuple[float, float]]:
        up = np.asarray(HEIGHT * (high - heights) / (high - low or 1)).round(1)
        return list(zip(across(periods).tolist(), up.tolist(), strict=True))

    ends = panel.times(np.array([number] * 2), np.array([first, panel.present]))
    return {
        "name": panel.names(np.array([number]))[0],
        "actual": points(at, values[at]),
        "predicted": points(rows["at"], rows["predicted"]),
        "band": points(rows["at"], rows["upper"]) + points(rows["at"], rows["lower"])[::-1],
        "origin": float(across(panel.present - spec.horizon)),
        "values": [figure(low), figure(high)],
        "times": [moment(time) for time in ends],
    }

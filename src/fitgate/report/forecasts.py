"""The report's section on a forecast: two series against their actuals, and the error by step."""

import math
from typing import Any

import numpy as np
import pandas as pd

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.metric import Metric, figure
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.report import drawing
from fitgate.report.templating import short
from fitgate.runtime.predictor import floored
from fitgate.runtime.series.rows import STEP

MOST_STEP_GROUPS = 24  # Lines in the table of steps.
MOST_PAST_PERIODS = 200  # A plot has about as many pixels across.


def section(comparison: Comparison, name: str) -> dict[str, Any] | None:
    """Return what forecast.html shows of a candidate, or None unless the project is a forecast."""
    dataset, test = comparison.dataset, comparison.dataset.split.test
    if not isinstance(dataset, SeriesDataset) or name not in comparison.fits:
        return None
    actual, predicted = comparison.actuals[test], comparison.predictions(name).test
    spread = comparison.fit_cache.spreads(comparison.fits[name]).test
    lower, upper = comparison.scores.candidates[name].band.around(predicted, spread)
    lower = floored(lower, comparison.index.floors["tested"])
    rows = pd.DataFrame({"predicted": predicted, "lower": lower, "upper": upper})
    rows["inside"] = (lower <= actual.values) & (actual.values <= upper)
    rows["error"] = np.abs(predicted - actual.values)
    metric = comparison.metrics["mae"]
    if comparison.metrics["mase"](actual, predicted) is not None:
        metric = comparison.metrics["mase"]
        rows["error"] /= actual.scales

    rivals = {rival: comparison.predictions(rival).test for rival in comparison.scores.baselines}
    steps = dataset.rows[STEP].to_numpy(int)[test]
    groups = rows.groupby((steps - 1) // math.ceil(dataset.spec.horizon / MOST_STEP_GROUPS))
    worst, by_step = groups["error"].mean().max() or 1, []
    for _, part in groups:
        at = part.index.to_numpy()
        first, last = steps[at].min(), steps[at].max()
        by_step.append(
            {
                "steps": f"{first} to {last}" if first < last else str(first),
                "score": metric.show(metric(actual[at], predicted[at])),
                "bar": part["error"].mean() / worst,
                "rivals": [metric.show(metric(actual[at], own[at])) for own in rivals.values()],
                "inside": f"{part['inside'].mean():.0%}",
                "width": figure((part["upper"] - part["lower"]).mean()),
            }
        )
    return {
        "name": name,
        "metric": metric.label,
        "charts": _charts(dataset, rows, metric),
        "rivals": list(rivals),
        "steps": by_step,
    }


def _charts(dataset: SeriesDataset, rows: pd.DataFrame, metric: Metric) -> list[dict[str, Any]]:
    """Plot the series of median error and the worst one. `rows` are the test's forecasts."""
    panel, spec, test = dataset.panel, dataset.spec, dataset.split.test
    series = dataset.series[test]
    rows = rows.set_axis(spec.frequency.positions(panel.first[series] + dataset.split.groups[test]))
    ranked = rows["error"].groupby(series).mean().dropna().sort_values(kind="stable")
    ranks = {"The typical series": (len(ranked) - 1) // 2, "The worst series": -1}
    periods = spec.horizon + min(3 * max(spec.horizon, spec.season), MOST_PAST_PERIODS)
    charts = []
    for title, rank in (ranks if len(ranked) > 1 else {"The series": 0}).items():
        number, score = ranked.index[rank], metric.show(ranked.iloc[rank])
        name, values = panel.names(np.array([number]))[0], panel.values[number]
        at = np.flatnonzero(~np.isnan(values))[-periods:]
        actual = pd.Series(
            values[at], spec.frequency.positions(panel.first[number] + at), name=spec.target
        )
        forecasts = rows.loc[series == number, ["predicted", "lower", "upper"]].sort_index()
        caption = f"{title}: {short(name)} ({metric.label} {score})"
        charts.append({"name": name, "plot": drawing.forecast(caption, actual, forecasts)})
    return charts

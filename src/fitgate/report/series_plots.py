"""Plots of single series: the target's history, the backtest and the coming periods."""

import numpy as np
import pandas as pd

from fitgate.forecasting.dataset import SeriesDataset
from fitgate.report import drawing, wording
from fitgate.report.forecast_rows import BOUNDED
from fitgate.report.forecast_summary import given_times, written_times
from fitgate.report.templating import short
from fitgate.report.ticks import round_values

# The periods before the test: three horizons or seasons, within what suits a plot of 260 pixels.
LEAST_PAST_PERIODS, MOST_PAST_PERIODS = 50, 200


class SeriesPlotter:
    """Plots any series of a dataset, from the tables that forecast_rows.py makes."""

    def __init__(self, dataset: SeriesDataset, backtest: pd.DataFrame, coming: pd.DataFrame):
        spec, target = dataset.spec, dataset.schema.target
        self._dataset = dataset
        # As arrays, since a page slices them for thousands of series.
        self._backtest = backtest[["period", "origin", "is_test", *BOUNDED]].to_numpy(float)
        self._coming = coming[["period", *BOUNDED]].to_numpy(float)
        self._backtest_rows = backtest.groupby("series").indices
        self._coming_rows = coming.groupby("series").indices
        self._factor = wording.factor(target)
        self._title = short(wording.with_unit(target))
        self._axes: dict[tuple[int, int], tuple[drawing.Axis, np.ndarray]] = {}
        past = max(3 * spec.horizon, 3 * spec.season, LEAST_PAST_PERIODS)
        self._periods = spec.horizon + min(past, MOST_PAST_PERIODS)

    def plot(self, series: int, title: str) -> drawing.Plot:
        """Plot the last periods of a series that has values, with every forecast of them."""
        panel = self._dataset.panel
        valued = np.flatnonzero(~np.isnan(panel.values[series]))
        start = max(valued[0], valued[-1] + 1 - self._periods)
        actual = panel.values[series, start : valued[-1] + 1]
        first = int(panel.first[series] + start)
        backtest = self._backtest[self._backtest_rows.get(series, [])]
        coming = self._coming[self._coming_rows.get(series, [])]
        last = int(np.max(coming[:, 0], initial=first + len(actual) - 1))
        axis, positions = self._time_axis(first, last)

        def stretch(style: str, rows: np.ndarray) -> drawing.Stretch:
            times, values = positions[rows[:, 0].astype(int) - first], rows[:, -len(BOUNDED) :]
            return drawing.Stretch(style, times, *(self._factor * values.T))

        periods, origins, is_test = backtest[:, :3].T
        stretches = []
        for origin in _apart(origins, panel.spec.horizon):
            if (own := (origins == origin) & (periods >= first)).any():
                style = "predicted" if is_test[own].any() else "predicted fold"
                stretches.append(stretch(style, backtest[own]))
        if len(coming):
            stretches.append(stretch("predicted coming", coming))
        history = pd.Series(self._factor * actual, positions[: len(actual)], name=self._title)
        return drawing.series(title, axis, history, stretches)

    def _time_axis(self, first: int, last: int) -> tuple[drawing.Axis, np.ndarray]:
        """Return an axis for these periods, and where each lies on it. Most series share one."""
        if (first, last) not in self._axes:
            self._axes[first, last] = _time_axis(self._dataset, np.arange(first, last + 1))
        return self._axes[first, last]


def _time_axis(dataset: SeriesDataset, periods: np.ndarray) -> tuple[drawing.Axis, np.ndarray]:
    """Label dates by the calendar, and any other times, such as 2024Q1, as the table has them."""
    spec, ends = dataset.spec, (drawing.LEFT, drawing.RIGHT)
    if given_times(dataset, periods[:1], as_written=False).dtype.kind == "M":
        dates = spec.frequency.positions(periods)
        return drawing.Axis.of(short(spec.time), dates, ends), dates
    marked = round_values(periods[0], periods[-1], drawing.STEPS_ACROSS, whole=True).astype(int)
    marked = marked if len(marked) else periods[:1]
    ticks = dict(zip(marked.tolist(), written_times(dataset, marked), strict=True))
    span = drawing.Axis.of(spec.time, periods, ends).span
    return drawing.Axis.across(short(spec.time), span, ends, ticks), periods


def _apart(origins: np.ndarray, horizon: int) -> list[int]:
    """Return the latest origin, and the earlier ones whose forecasts do not run into each other."""
    kept: list[int] = []
    for origin in np.unique(origins)[::-1]:
        if not kept or origin + horizon <= kept[-1]:
            kept.append(origin)
    return kept

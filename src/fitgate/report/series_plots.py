"""Plots of single series: the target's history, the backtest and the coming periods."""

import math

import numpy as np
import pandas as pd

from fitgate.forecasting.dataset import SeriesDataset
from fitgate.report import drawing, wording
from fitgate.report.forecast_rows import BOUNDED
from fitgate.report.forecast_summary import given_times, written_times
from fitgate.report.templating import short

# The periods before the test: three horizons or seasons, within what suits a plot of 260 pixels.
LEAST_PAST_PERIODS, MOST_PAST_PERIODS = 50, 200
# What keeps a page of any number of series at a few MB. A plot's axes count as 200 points.
MOST_POINTS, AXES_POINTS = 400_000, 200


class SeriesPlotter:
    """Plots any series of a dataset, from the tables that forecast_rows.py makes."""

    def __init__(self, dataset: SeriesDataset, backtest: pd.DataFrame, coming: pd.DataFrame):
        spec, target = dataset.spec, dataset.schema.target
        self._dataset = dataset
        self._backtest = backtest[["series", "period", "origin", "is_test", *BOUNDED]]
        self._coming = coming
        self._backtest_rows = backtest.groupby("series").indices
        self._coming_rows = coming.groupby("series").indices
        self._factor = wording.factor(target)
        self._title = short(wording.with_unit(target))
        self._axes: dict[tuple[int, int], tuple[drawing.Axis, np.ndarray]] = {}
        past = max(3 * spec.horizon, 3 * spec.season, LEAST_PAST_PERIODS)
        self._periods = spec.horizon + min(past, MOST_PAST_PERIODS)

    @property
    def capacity(self) -> int:
        """How many plots a page has room for."""
        history = min(self._periods, self._dataset.panel.present + 1)
        # A line for the history and one for the backtest; two bands and the coming periods' line.
        points = 2 * history + 5 * self._dataset.spec.horizon
        return MOST_POINTS // (points + AXES_POINTS)

    def plot(self, series: int, title: str) -> drawing.Plot:
        """Plot the last periods of a series that has values, with every forecast of them."""
        panel = self._dataset.panel
        valued = np.flatnonzero(~np.isnan(panel.values[series]))
        start = max(valued[0], valued[-1] + 1 - self._periods)
        actual = panel.values[series, start : valued[-1] + 1]
        first = int(panel.first[series] + start)
        backtest = self._backtest.take(self._backtest_rows.get(series, []))
        coming = self._coming.take(self._coming_rows.get(series, []))
        last = int(np.max(coming["period"].to_numpy(), initial=first + len(actual) - 1))
        axis, positions = self._time_axis(first, last)

        def stretch(style: str, periods: np.ndarray, values: np.ndarray) -> drawing.Stretch:
            return drawing.Stretch(style, positions[periods - first], *(self._factor * values.T))

        periods, origins = backtest["period"].to_numpy(), backtest["origin"].to_numpy()
        values, is_test = backtest[BOUNDED].to_numpy(), backtest["is_test"].to_numpy()
        stretches = []
        for origin in _apart(origins, panel.spec.horizon):
            if (own := (origins == origin) & (periods >= first)).any():
                style = "predicted" if is_test[own].any() else "predicted fold"
                stretches.append(stretch(style, periods[own], values[own]))
        if len(coming):
            ahead = coming["period"].to_numpy(), coming[BOUNDED].to_numpy()
            stretches.append(stretch("predicted coming", *ahead))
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
    labels = written_times(dataset, periods)
    span = drawing.Axis.of(spec.time, periods, ends).span
    label_width = drawing.LETTER_WIDTH * (max(map(len, labels)) + 1)
    step = math.ceil(label_width * (span[1] - span[0]) / (drawing.RIGHT - drawing.LEFT))
    ticks = dict(zip(periods[::step].tolist(), labels[::step], strict=True))
    return drawing.Axis(short(spec.time), span, ends, ticks), periods


def _apart(origins: np.ndarray, horizon: int) -> list[int]:
    """Return the latest origin, and the earlier ones whose forecasts do not run into each other."""
    kept: list[int] = []
    for origin in np.unique(origins)[::-1]:
        if not kept or origin + horizon <= kept[-1]:
            kept.append(origin)
    return kept

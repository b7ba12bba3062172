"""Plots of single series: the target's history, the backtest and the coming periods."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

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

Shown = tuple[int, np.ndarray, np.ndarray, np.ndarray]
Heights = tuple[drawing.Axis, list[int]]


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
        axis, times, actual, stretches = self._lines(*self._shown(series))
        return drawing.series(title, axis, pd.Series(actual, times, name=self._title), stretches)

    def alike(self, series: Iterable[int]) -> Iterator[tuple[drawing.Plot, dict[int, Heights]]]:
        """Group series whose plots differ only in height. Yield one's plot, and each one's heights.

        Most series of a table fall into one group, which is far quicker than a plot for each.
        """
        groups: dict[object, dict[int, Shown]] = defaultdict(dict)
        for number in series:
            shown = first, actual, backtest, coming = self._shown(number)
            blanks = (np.isnan(values) for values in (actual, backtest, coming))
            layout = (array.tobytes() for array in (*blanks, backtest[:, :3], coming[:, 0]))
            groups[first, *layout][number] = shown
        for group in groups.values():
            firsts, *arrays = zip(*group.values(), strict=True)
            lines = self._lines(firsts[0], *(np.stack(each, axis=-1) for each in arrays))[1:]
            heights = dict(zip(group, drawing.heights(*lines), strict=True))
            yield self.plot(next(iter(group)), ""), heights

    def _shown(self, series: int) -> Shown:
        """Return a series' first period in the plot, its values from there, and its forecasts."""
        panel = self._dataset.panel
        valued = np.flatnonzero(~np.isnan(panel.values[series]))
        start = max(valued[0], valued[-1] + 1 - self._periods)
        return (
            int(panel.first[series] + start),
            panel.values[series, start : valued[-1] + 1],
            self._backtest[self._backtest_rows.get(series, [])],
            self._coming[self._coming_rows.get(series, [])],
        )

    def _lines(
        self, first: int, actual: np.ndarray, backtest: np.ndarray, coming: np.ndarray
    ) -> tuple[drawing.Axis, np.ndarray, np.ndarray, list[drawing.Stretch]]:
        """Lay out what `_shown` gives, or its arrays of series alike, stacked on a last axis."""

        def shared(rows: np.ndarray, column: int) -> np.ndarray:
            return rows[:, column] if rows.ndim == 2 else rows[:, column, 0]

        last = int(np.max(shared(coming, 0), initial=first + len(actual) - 1))
        axis, positions = self._time_axis(first, last)

        def stretch(style: str, rows: np.ndarray) -> drawing.Stretch:
            values = self._factor * rows[:, -len(BOUNDED) :].swapaxes(0, 1)
            return drawing.Stretch(style, positions[shared(rows, 0).astype(int) - first], *values)

        periods, origins, is_test = (shared(backtest, column) for column in range(3))
        stretches = []
        for origin in _apart(origins, self._dataset.spec.horizon):
            if (own := (origins == origin) & (periods >= first)).any():
                style = "predicted" if is_test[own].any() else "predicted fold"
                stretches.append(stretch(style, backtest[own]))
        if len(coming):
            stretches.append(stretch("predicted coming", coming))
        return axis, positions[: len(actual)], self._factor * actual, stretches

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

"""A forecast's history and its new rows, laid out by series and period."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fitgate.monitoring.limits import GROSS_FACTOR
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.steps import Levels
from fitgate.monitoring.summaries import measure
from fitgate.runtime.series.ahead import stack
from fitgate.runtime.series.panel import ForecastSpec


def steps_ahead(spec: ForecastSpec, history: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    """Return how many periods after the end of its series' history each row lies.

    A training row gets 0 or less. Where series end apart, a new one starts at 1.
    """
    past = history[history[spec.target].notna()]
    ends = pd.Series(spec.frequency.periods(past[spec.time]))
    periods = spec.frequency.periods(rows[spec.time])
    if spec.ends == "together":
        return np.asarray(periods - ends.max())
    series = hash_series(rows, spec.series)
    ends = ends.groupby(hash_series(past, spec.series)).max().reindex(series).to_numpy()
    starts = pd.Series(periods).groupby(series).transform("min")
    return np.asarray(periods - np.where(np.isnan(ends), starts - 1, ends), int)


@dataclass(frozen=True)
class Grid:
    """The target's `values`, with a row for each series and a column for each period that has any.

    Attributes
    ----------
    periods, seconds
        Each column counted from the end of the history; and as a time, if all series share dates.
    new_series, new_columns
        The place of each new row.
    """

    values: np.ndarray
    levels: Levels
    periods: np.ndarray
    seconds: np.ndarray | None
    new_series: np.ndarray
    new_columns: np.ndarray

    @classmethod
    def of(cls, spec: ForecastSpec, past: pd.DataFrame, new: pd.DataFrame) -> Self:
        """Lay out the `past` rows and the `new`, but for public holidays, when a shop may close."""
        rows = stack(*(part[[*spec.series, spec.time, spec.target]] for part in (past, new)))
        series = pd.factorize(hash_series(rows, spec.series))[0]
        columns, periods = pd.factorize(steps_ahead(spec, past, rows), sort=True)
        given, times = rows[spec.target].to_numpy(float), rows[spec.time]
        sizes, on_holiday = np.nan_to_num(np.abs(given)), spec.on_holiday(times)
        # No holiday explains a value far above those of all the other days.
        on_holiday = on_holiday & (sizes <= GROSS_FACTOR * sizes[~on_holiday].max(initial=0))
        values = np.full((series.max() + 1, len(periods)), np.nan)
        values[series, columns] = np.where(on_holiday, np.nan, given)
        seconds = None
        if spec.ends == "together" and times.dtype.kind == "M":
            seconds = pd.Series(measure(times)).groupby(columns).min().cummax().to_numpy()
        levels = Levels.of(values, periods, spec.week or spec.season)
        return cls(values, levels, periods, seconds, series[len(past) :], columns[len(past) :])

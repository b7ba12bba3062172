"""A forecast's history and its new rows, in wide form: by series and period."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fitgate.monitoring.level_shifts import LogSeries
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.summaries import as_numbers
from fitgate.monitoring.thresholds import GROSS_LEVEL_RATIO
from fitgate.runtime.series.panel import ForecastSpec, stack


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
class WidePanel:
    """The target, with a row for each series and a column for each period that has any value."""

    values: np.ndarray
    logs: LogSeries
    periods: np.ndarray  # Each column, counted from the end of the history.
    seconds: np.ndarray | None  # Its time, if all series share their dates.
    new_series: np.ndarray  # The place of each new row.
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
        largest = sizes[~on_holiday].max(initial=0)
        on_holiday = on_holiday & (sizes <= GROSS_LEVEL_RATIO * largest)
        values = np.full((series.max() + 1, len(periods)), np.nan)
        values[series, columns] = np.where(on_holiday, np.nan, given)
        seconds = None
        if spec.ends == "together" and times.dtype.kind == "M":
            seconds = pd.Series(as_numbers(times)).groupby(columns).min().cummax().to_numpy()
        logs = LogSeries.of(values, periods, spec.week or spec.season)
        return cls(values, logs, periods, seconds, series[len(past) :], columns[len(past) :])

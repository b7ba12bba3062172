"""A forecast's history and its new rows, laid out by series and period."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from fitgate.monitoring.limits import GROSS_FACTOR
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.steps import Levels
from fitgate.monitoring.summaries import measure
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
    """The rows of `past` and then of `new`, with each one's series and column on a grid.

    `periods` counts each column from the end of the history. Periods with no row have none.
    """

    spec: ForecastSpec
    past: pd.DataFrame
    new: pd.DataFrame
    series: np.ndarray
    columns: np.ndarray
    periods: np.ndarray

    @classmethod
    def of(cls, spec: ForecastSpec, history: pd.DataFrame, new: pd.DataFrame) -> Self:
        old_steps, new_steps = (steps_ahead(spec, history, rows) for rows in (history, new))
        past = history[old_steps <= 0]  # The others are plans.
        keys = np.concatenate([hash_series(rows, spec.series) for rows in (past, new)])
        columns, periods = pd.factorize(np.append(old_steps[old_steps <= 0], new_steps), sort=True)
        return cls(spec, past, new, pd.factorize(keys)[0], columns, periods)

    @property
    def new_series(self) -> np.ndarray:
        return self.series[len(self.past) :]

    @property
    def new_columns(self) -> np.ndarray:
        return self.columns[len(self.past) :]

    @cached_property
    def seconds(self) -> np.ndarray | None:
        """Each column's time in seconds, if the series share a calendar of dates."""
        if self.spec.ends == "apart" or self._times.dtype.kind != "M":
            return None
        return np.asarray(pd.Series(measure(self._times)).groupby(self.columns).min().cummax())

    def values(self, name: str) -> np.ndarray:
        """Return a column of numbers on the grid, without public holidays, when a shop may close.

        No holiday explains a value that is GROSS_FACTOR times the largest of the other days.
        """
        if name not in self._values:
            given = np.append(self.past[name], self.new[name]).astype(float)
            sizes, on_holiday = np.nan_to_num(np.abs(given)), self.spec.on_holiday(self._times)
            given[on_holiday & (sizes <= GROSS_FACTOR * sizes[~on_holiday].max(initial=0))] = np.nan
            self._values[name] = np.full((self.series.max() + 1, len(self.periods)), np.nan)
            self._values[name][self.series, self.columns] = given
        return self._values[name]

    def levels(self, name: str) -> Levels:
        return Levels.of(self.values(name), self.periods, self.spec.week or self.spec.season)

    @cached_property
    def _times(self) -> pd.Series:
        return pd.concat([self.past[self.spec.time], self.new[self.spec.time]], ignore_index=True)

    @cached_property
    def _values(self) -> dict[str, np.ndarray]:
        return {}

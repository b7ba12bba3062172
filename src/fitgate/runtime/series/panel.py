"""A table of dated values as a grid, with a row for each series and a column for each period."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from ..cells.text import cell_text
from ..errors import FitgateError, count, quote, some
from ..records import Record
from ..times.frequency import Frequency, moment
from ..times.zones import is_doubled, mark_by_order, unmarked
from .advice import on_gaps, on_repeats
from .public_holidays import Holidays

MAX_CELLS = 50_000_000  # Bounds the memory. A cell of a column other than the target counts half.
# A series has ended once it has had no value for a horizon, or for this many periods if more.
MIN_PERIODS_TO_END = 3


class ForecastSpec(Record):
    """The `forecast` section with nothing left to guess."""

    target: str
    time: str
    series: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    past: tuple[str, ...] = ()  # Columns that are known only up to the origin.
    frequency: Frequency = Field(alias="clock")  # The name that cards store it under.
    horizon: int
    season: int
    cycles: tuple[int, ...] = ()  # The calendar's seasonal periods that the history spans.
    gaps: Literal["zero", "unknown"] | None = None
    repeats: Literal["sum", "mean"] | None = None
    ends: Literal["together", "apart"] = "together"
    zone: str | None = None  # As given or guessed. Times may also bring a zone of their own.
    holidays: str | None = None  # A country, or a country and region.

    @property
    def week(self) -> int:
        """The periods in a week, if the series have a daily or weekly season; otherwise 0."""
        week = self.frequency.per_week
        has_season = self.season > 1 and self.season in (week, self.frequency.per_day)
        return week if has_season and week in self.cycles else 0

    @property
    def seasonal_period(self) -> int:
        """The cycle that is modelled: a week, of which a daily season is part, or the season."""
        return self.week or self.season

    def has_series_of(self, other: "ForecastSpec") -> bool:
        """Whether both have the same keys and periods."""
        return self.series == other.series and self.frequency.has_periods_of(other.frequency)

    def series_names(self, rows: pd.DataFrame) -> list[str]:
        """Return the name of each row's series, such as "north / 12"."""
        keys = rows[list(self.series)].astype(object).fillna("(blank)").to_numpy()
        return [" / ".join(map(cell_text, key)) or self.target for key in keys]

    def on_holiday(self, times: pd.Series) -> np.ndarray:
        """Return whether each typed time is on a public holiday. A week or a month never is."""
        if not (self.holidays and self.frequency.per_day and len(times)):
            return np.zeros(len(times), bool)
        periods = self.frequency.periods(times)
        holidays = Holidays.of(self.holidays, self.frequency, periods.min(), periods.max())
        return holidays.is_holiday(periods)

    def align(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return typed rows with the hour that repeats at the end of daylight saving resolved.

        It is two periods where the frequency counts elapsed time, and otherwise one. Every table
        of rows passes through here.
        """
        times, zone = rows[self.time], self.frequency.zone
        if zone:
            times = mark_by_order(times, number_series(rows, self.series)[0], zone)
        elif times.dtype.kind == "M":
            times = unmarked(times)
        return rows.assign(**{self.time: times})


@dataclass(frozen=True)
class Panel:
    """Every series' values and other columns, in grids of series by periods.

    All series have their last period, the *present*, in the same column. The methods take a
    series as its row of the grid, and a period as its column.
    """

    spec: ForecastSpec
    keys: pd.DataFrame  # One row for each series.
    first: np.ndarray  # For each series, the period that column 0 stands for.
    values: np.ndarray  # NaN where there is none. The last column is the present.
    # The other columns go on for a horizon more. A label is its position in `labels`.
    columns: dict[str, np.ndarray]
    labels: dict[str, pd.Index]
    row_numbers: np.ndarray  # For each cell, the position of its row in the table, or -1.

    @classmethod
    def of(cls, rows: pd.DataFrame, spec: ForecastSpec, *, is_new: bool = False) -> "Panel":
        """Lay typed rows out on the grid. Those after the last target give the `known` columns.

        `is_new` says that the rows came after training, when an error cannot advise a setting.
        """
        series, keys = number_series(rows, spec.series)
        periods = spec.frequency.periods(rows[spec.time])
        y = rows[spec.target].to_numpy(float)

        # Line the series up so that each one's present is in the same column.
        with_target = pd.Series(np.where(np.isnan(y), np.nan, periods)).groupby(series)
        starts, ends = with_target.min().to_numpy(), with_target.max().to_numpy()
        present = np.where(np.isnan(ends) | (spec.ends == "together"), np.nanmax(ends), ends)
        length = int(np.nanmax(present - starts)) + 1
        _refuse_too_large(rows[spec.time], len(keys), length, spec)
        first = present.astype(np.int64) - length + 1

        # Find each row's cell.
        shape = len(keys), length + spec.horizon
        at = periods - first[series]
        inside = (at >= 0) & (at < shape[1])
        cells = np.ravel_multi_index((series[inside], at[inside]), shape)
        row_numbers = np.full(shape, -1, np.int32)
        row_numbers.flat[cells] = np.flatnonzero(inside)
        has_no_row = (row_numbers < 0) & (np.arange(shape[1]) < length)

        def grid(values: np.ndarray, aggregate: str | None) -> np.ndarray:
            given = pd.Series(values[inside], cells).dropna()
            if spec.repeats:
                given = given.groupby(level=0).agg(aggregate)
            out = np.full(shape, np.nan)
            out.flat[given.index] = given.to_numpy()
            return out

        labels, columns = {}, {}
        for name in spec.known + spec.past:
            column = rows[name]
            if column.dtype.kind != "f":
                codes, labels[name] = column.astype(object).factorize(sort=True)
                column = pd.Series(codes).where(codes >= 0)
            given = grid(column.to_numpy(float), "max" if name in labels else "mean")
            # Left blank in a period without a row, a price would leak that nothing sold.
            carried_forward = pd.DataFrame(given.T).ffill().to_numpy().T
            columns[name] = np.where(has_no_row | (name in spec.past), carried_forward, given)

        values = grid(y, spec.repeats)[:, :length]
        absent = has_no_row[:, :length] & (np.arange(length) >= (starts - first)[:, None])
        if spec.zone and spec.frequency.zone:  # An hour that repeats may have been logged once.
            which, column_at = np.nonzero(absent)
            times = pd.Series(spec.frequency.times(first[which] + column_at))
            absent[which, column_at] = ~is_doubled(times, spec.zone)
        if spec.gaps == "zero":
            values[absent] = 0

        panel = cls(spec, keys, first, values, columns, labels, row_numbers)
        if not spec.repeats:
            repeats = np.bincount(cells, minlength=row_numbers.size).reshape(shape) > 1
            panel.refuse(repeats, "has more than one row for", on_repeats(spec.frequency, is_new))
        if not spec.gaps:
            gaps = absent & (np.arange(length) < (ends - first)[:, None])
            is_shared = not (row_numbers[:, gaps.any(axis=0).argmax()] >= 0).any()
            panel.refuse(gaps, "has no row for", on_gaps(spec.frequency, is_new, is_shared))
        return panel

    @property
    def present(self) -> int:
        """The grid column of the last period with a target, from which forecasts start."""
        return int(self.values.shape[1]) - 1

    @cached_property
    def counts(self) -> np.ndarray:
        """How many values each series has had, up to and including each period."""
        return np.cumsum(~np.isnan(self.values), axis=1, dtype=np.int32)

    @cached_property
    def is_active(self) -> np.ndarray:
        """Whether each period can be an origin: the series has begun, and has not ended."""
        wait = max(self.spec.horizon, MIN_PERIODS_TO_END)
        recent = self.counts.copy()
        recent[:, wait:] -= self.counts[:, :-wait]
        return recent > 0

    @cached_property
    def holidays(self) -> Holidays | None:
        """The public holidays of the grid's periods, the horizon and a period on either side."""
        if not self.spec.holidays:
            return None
        last = self.first.max() + self.present + self.spec.horizon + 1
        return Holidays.of(self.spec.holidays, self.spec.frequency, self.first.min() - 1, last)

    def times(self, series: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Return the time of each pair of a series and a grid column."""
        return self.spec.frequency.times(self.first[series] + at)

    def listed(self, which: np.ndarray) -> str:
        """Return the number of the marked series, with the first few names, for a message."""
        names = self.spec.series_names(self.keys[which])
        return f"{len(names):,} series ({some(map(quote, names), 4)})"

    def column(self, name: str, series: np.ndarray, at: np.ndarray) -> np.ndarray | pd.Categorical:
        """Return another column's value for each pair of a series and a grid column."""
        values = self.columns[name][series, at]
        if name not in self.labels:
            return np.asarray(values)
        codes = np.nan_to_num(values, nan=-1).astype(int)
        return pd.Categorical.from_codes(codes, self.labels[name])

    def index(self, series: np.ndarray, at: np.ndarray) -> pd.DataFrame:
        """Return the keys and the time of each pair of a series and a grid column."""
        keys = self.keys.iloc[series].reset_index(drop=True)
        return keys.assign(**{self.spec.time: self.times(series, at)})

    def table(self, periods: int) -> pd.DataFrame:
        """Return the last periods as rows, with none missing or repeated, and any plans after."""
        wanted = np.hstack([self.counts > 0, self.row_numbers[:, self.present + 1 :] >= 0])
        series, at = np.nonzero(wanted & (np.arange(wanted.shape[1]) > self.present - periods))
        values = self.values[series, at.clip(max=self.present)]
        values[at > self.present] = np.nan
        others = {name: self.column(name, series, at) for name in self.columns}
        return self.index(series, at).assign(**{self.spec.target: values} | others)

    def refuse(self, cells: np.ndarray, fault: str, remedy: str) -> None:
        """Raise an error that names the first of the marked grid cells, if there is one."""
        if cells.any():
            series, at = np.argwhere(cells)[:1].T
            (name,) = self.spec.series_names(self.keys.iloc[series])
            time = self.spec.frequency.label((self.first[series] + at)[0])
            raise FitgateError(
                f"The series {quote(name)} {fault} {self.spec.time} {time} "
                f"({count(int(cells.sum()), 'such period')} "
                f"in {cells.any(axis=1).sum():,} series). {remedy}"
            )


def _refuse_too_large(times: pd.Series, series: int, length: int, spec: ForecastSpec) -> None:
    grids = 1 + len(spec.known + spec.past) / 2
    if series * (length + spec.horizon) * grids > MAX_CELLS:
        raise FitgateError(
            f"{series:,} series over {length:,} periods, from {moment(times.min())} to "
            f"{moment(times.max())}, are more than the limit of {MAX_CELLS:,} cells. Correct any "
            "stray time, or leave out old periods or other columns."
        )


def number_series(rows: pd.DataFrame, keys: tuple[str, ...]) -> tuple[np.ndarray, pd.DataFrame]:
    """Return the number of each row's series, and a table of the series' keys in that order."""
    series = np.zeros(len(rows), np.int64)
    if keys:
        series = rows.groupby(list(keys), dropna=False, observed=True).ngroup().to_numpy()
    firsts = np.unique(series, return_index=True)[1]
    return series, rows[list(keys)].iloc[firsts].reset_index(drop=True)


def stack(*tables: pd.DataFrame) -> pd.DataFrame:
    """Concatenate tables, keeping a column categorical even where their categories differ."""
    labelled = [name for name, column in tables[0].items() if column.dtype == "category"]
    loose = [t.astype({name: object for name in labelled if name in t}) for t in tables]
    return pd.concat(loose, ignore_index=True).astype(dict.fromkeys(labelled, "category"))

"""A table of dated values as a grid, with a row for each series and a column for each period."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field

from ..errors import FitgateError, count, quote, some
from ..records import Record
from .frequency import Frequency, moment

MOST_CELLS = 50_000_000


class ForecastSpec(Record):
    """The `forecast` section with nothing left to guess."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    target: str
    time: str
    series: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    past: tuple[str, ...] = ()  # Columns that are known only up to the origin.
    frequency: Frequency = Field(alias="clock")  # The name that cards store it under.
    horizon: int
    season: int
    cycles: tuple[int, ...] = ()  # Those of the calendar that the history was long enough for.
    gaps: Literal["zero", "unknown"] | None = None
    repeats: Literal["sum", "mean"] | None = None
    ends: Literal["together", "apart"] = "together"


@dataclass(frozen=True)
class Panel:
    spec: ForecastSpec
    keys: pd.DataFrame
    first: np.ndarray  # For each series, the period that column 0 stands for.
    values: np.ndarray  # NaN where there is none. The last column is the present.
    # The other columns go on for a horizon more. A label is its position in `labels`.
    columns: dict[str, np.ndarray]
    labels: dict[str, pd.Index]
    places: np.ndarray  # The position of each period's row in the table, or -1.

    @classmethod
    def of(cls, rows: pd.DataFrame, spec: ForecastSpec) -> "Panel":
        """Rows after the last target give the values that are known in advance."""
        series, keys = number_series(rows, spec.series)
        periods, y = spec.frequency.periods(rows[spec.time]), rows[spec.target].to_numpy(float)
        dated = pd.Series(np.where(np.isnan(y), np.nan, periods)).groupby(series)
        starts, ends = dated.min().to_numpy(), dated.max().to_numpy()
        last = np.where(np.isnan(ends) | (spec.ends == "together"), np.nanmax(ends), ends)
        length = int(np.nanmax(last - starts)) + 1
        shape = len(keys), length + spec.horizon
        if shape[0] * shape[1] * (1 + len(spec.known + spec.past) / 2) > MOST_CELLS:
            raise FitgateError(
                f"{shape[0]:,} series over {length:,} periods, from "
                f"{moment(rows[spec.time].min())} to {moment(rows[spec.time].max())}, are more "
                f"than the limit of {MOST_CELLS:,} cells. Correct any stray time, or leave out "
                "old periods or other columns."
            )
        first = last.astype(np.int64) - length + 1
        at = periods - first[series]
        inside = (at >= 0) & (at < shape[1])
        cells = np.ravel_multi_index((series[inside], at[inside]), shape)

        def grid(values: np.ndarray, how: str) -> np.ndarray:
            given = pd.Series(values[inside], cells).dropna()
            given = given.groupby(level=0).agg(how) if spec.repeats else given
            out = np.full(shape, np.nan)
            out.flat[given.index] = given.to_numpy()
            return out

        held = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
        labels, columns = {}, {}
        for name in spec.known + spec.past:
            column = rows[name]
            if column.dtype.kind != "f":
                codes, labels[name] = column.astype(object).factorize(sort=True)
                column = pd.Series(codes).where(codes >= 0)
            given = grid(column.to_numpy(float), "max" if name in labels else "mean")
            # Left blank in a period without a row, a price would give away that nothing sold.
            carried = (held == 0) & (np.arange(shape[1]) < length) | (name in spec.past)
            columns[name] = np.where(carried, pd.DataFrame(given.T).ffill().to_numpy().T, given)

        values = grid(y, spec.repeats or "")[:, :length]
        absent = (held[:, :length] == 0) & (np.arange(length) >= (starts - first)[:, None])
        if spec.gaps == "zero":
            values[absent] = 0
        places = np.full(shape, -1, np.int32)
        places.flat[cells] = np.flatnonzero(inside)
        panel = cls(spec, keys, first, values, columns, labels, places)
        if not spec.repeats:
            panel.refuse(
                held > 1,
                "has more than one row for",
                "Add the column that tells them apart to forecast.series, or set forecast.repeats "
                "to sum or mean.",
            )
        if not spec.gaps:
            panel.refuse(
                absent & (np.arange(length) < (ends - first)[:, None]),
                "has no row for",
                "If no row means none, as with sales, set forecast.gaps to zero. If the value was "
                "not recorded, set it to unknown.",
            )
        return panel

    @property
    def present(self) -> int:
        return int(self.values.shape[1]) - 1

    @cached_property
    def seen(self) -> np.ndarray:
        """How many values each series has had, up to and including each period."""
        return np.cumsum(~np.isnan(self.values), axis=1, dtype=np.int32)

    @cached_property
    def live(self) -> np.ndarray:
        """Whether each period can be an origin: the series has begun, and has not ended."""
        recent, wait = self.seen.copy(), max(self.spec.horizon, 3)
        recent[:, wait:] -= self.seen[:, :-wait]
        return recent > 0

    def times(self, series: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.spec.frequency.times(self.first[series] + columns)

    def names(self, series: np.ndarray) -> list[str]:
        keys = self.keys.iloc[series].astype(object).fillna("(blank)").to_numpy()
        return [" / ".join(map(moment, key)) or self.spec.target for key in keys]

    def listed(self, which: np.ndarray) -> str:
        """A count of some series, with the first few names."""
        return f"{which.sum():,} series ({some(map(quote, self.names(np.flatnonzero(which))), 4)})"

    def column(self, name: str, series: np.ndarray, at: np.ndarray) -> np.ndarray | pd.Categorical:
        values = self.columns[name][series, at]
        if name not in self.labels:
            return np.asarray(values)
        return pd.Categorical.from_codes(
            np.nan_to_num(values, nan=-1).astype(int), self.labels[name]
        )

    def index(self, series: np.ndarray, at: np.ndarray) -> pd.DataFrame:
        keys = self.keys.iloc[series].reset_index(drop=True)
        return keys.assign(**{self.spec.time: self.times(series, at)})

    def table(self, periods: int, hidden: int = 0) -> pd.DataFrame:
        """The last periods, with none missing or repeated, and any plans after them, as rows.

        The last `hidden` periods come without their targets.
        """
        wanted = np.hstack([self.seen > 0, self.places[:, self.present + 1 :] >= 0])
        series, at = np.nonzero(wanted & (np.arange(wanted.shape[1]) > self.present - periods))
        values = self.values[series, at.clip(max=self.present)]
        values[at > self.present - hidden] = np.nan
        others = {name: self.column(name, series, at) for name in self.columns}
        return self.index(series, at).assign(**{self.spec.target: values} | others)

    def refuse(self, cells: np.ndarray, fault: str, remedy: str) -> None:
        if cells.any():
            series, at = np.argwhere(cells)[:1].T
            raise FitgateError(
                f"The series {quote(self.names(series)[0])} {fault} {self.spec.time} "
                f"{moment(self.times(series, at)[0])} ({count(int(cells.sum()), 'such period')} "
                f"in {cells.any(axis=1).sum():,} series). {remedy}"
            )


def number_series(rows: pd.DataFrame, keys: tuple[str, ...]) -> tuple[np.ndarray, pd.DataFrame]:
    """The number of each row's series, and each series' keys in order."""
    series = np.zeros(len(rows), np.int64)
    if keys:
        series = rows.groupby(list(keys), dropna=False, observed=True).ngroup().to_numpy()
    firsts = np.unique(series, return_index=True)[1]
    return series, rows[list(keys)].iloc[firsts].reset_index(drop=True)

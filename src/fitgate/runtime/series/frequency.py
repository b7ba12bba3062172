"""Evenly spaced periods: finding their length, and going between times and period numbers."""

from typing import Literal

import numpy as np
import pandas as pd

from ..errors import FitgateError, quote
from ..records import Record

SECOND = 10**6
DAY = 86_400 * SECOND
MONTH_END = 31
# Where most periods have no row, the commonest step is a multiple of the true one. So a finer
# step wins if it is at least this common beside it; a rarer one is a stray time.
FINER_STEP_SHARE = 0.2
Unit = Literal["number", "microsecond", "weekday", "month", "yyyymm"]
_SPANS = {"week": 7 * DAY, "day": DAY, "hour": 3600 * SECOND, "minute": 60 * SECOND}
_NAMES: dict[Unit, dict[str, int]] = {
    "number": {"period": 1},
    "microsecond": _SPANS | {"second": SECOND, "microsecond": 1},
    "weekday": {"working day": 1},
    "month": {"year": 12, "quarter": 3, "month": 1},
    "yyyymm": {"year": 12, "quarter": 3, "month": 1},
}


class Frequency(Record):
    """Period n is at `phase + n * step` units."""

    unit: Unit
    step: int = 1
    phase: int = 0
    day: int = 1  # Of the month, where the unit is one.

    @classmethod
    def of(cls, times: pd.Series, series: np.ndarray) -> "Frequency":
        """Infer the frequency from the commonest step between the times of one series."""
        distinct = pd.Series(times.unique())
        unit = _unit(distinct)
        ticks = _ticks(times, unit)
        order = np.lexsort((ticks, series))
        steps = np.diff(ticks[order])[np.diff(series[order]) == 0]
        if not steps.any():
            raise FitgateError(
                f"No series has more than one {quote(times.name)}, so there is no history to "
                "forecast from. Correct forecast.time or forecast.series."
            )
        step = _commonest(steps[steps > 0])
        finest = int(np.gcd.reduce(steps))
        if (steps == finest).sum() > FINER_STEP_SHARE * (steps == step).sum():
            step = finest
        day = 1
        if unit == "month":
            day = MONTH_END if distinct.dt.is_month_end.all() else _commonest(distinct.dt.day)
        return cls(unit=unit, step=step, phase=_commonest(ticks % step), day=day)

    def __str__(self) -> str:
        name, size = next((n, s) for n, s in _NAMES[self.unit].items() if self.step % s == 0)
        return name if self.step == size else f"{self.step // size} {name}s"

    @property
    def cycles(self) -> list[int]:
        """The periods in each cycle of the calendar, shortest first: a day, a week, a year."""
        lengths = {
            "number": [],
            "microsecond": [DAY, 7 * DAY, 364 * DAY],  # 52 weeks, so that weekdays line up.
            "weekday": [5, 260],
        }.get(self.unit, [12])
        return [n // self.step for n in lengths if n % self.step == 0 and n > self.step]

    def periods(self, times: pd.Series) -> np.ndarray:
        """Return the number of each time's period, or refuse a time that lies between two."""
        periods, rest = np.divmod(_ticks(times, self.unit) - self.phase, self.step)
        astray = rest != 0
        if self.unit == "weekday":
            astray |= times.dt.day_of_week.to_numpy() > 4
        elif self.unit != "month" and times.dtype.kind != "M":
            astray |= self.times(periods) != times.to_numpy()
        if astray.any():
            raise FitgateError(
                f"Column {quote(times.name)}: {moment(times[astray].iloc[0])} is out of step with "
                f"the other times, which come every {self}. Correct it, or round the times to "
                "the period that you want to forecast and set forecast.repeats."
            )
        return np.asarray(periods)

    def times(self, periods: np.ndarray) -> np.ndarray:
        """Return the time of each period: the inverse of `periods`."""
        ticks: np.ndarray = periods * self.step + self.phase
        if self.unit == "number":
            return ticks
        if self.unit == "yyyymm":
            return np.asarray(ticks // 12 * 100 + ticks % 12 + 1)
        if self.unit == "weekday":
            ticks = np.busday_offset(np.datetime64(0, "D"), ticks)
        elif self.unit == "month":
            first, after = ((ticks + n).astype("M8[M]").astype("M8[D]") for n in (0, 1))
            ticks = np.minimum(first + self.day, after) - 1
        return ticks.astype("M8[us]")

    def calendar(self, periods: np.ndarray) -> dict[str, np.ndarray]:
        """Where each period lies in the day, the week, the month and the year."""
        if self.unit in ("month", "yyyymm"):
            return {"month": (periods * self.step + self.phase) % 12 + 1}
        if self.unit == "number":
            return {}
        times = pd.DatetimeIndex(self.times(periods))
        parts = {"day of year": times.day_of_year, "day of month": times.day}
        if self.unit == "weekday" or self.step < 7 * DAY:
            parts["weekday"] = times.day_of_week
        if self.unit == "microsecond" and self.step < DAY:
            parts["hour"] = times.hour + times.minute / 60
        return {name: np.asarray(part) for name, part in parts.items()}


def moment(time: object) -> str:
    """A time as people write it."""
    if isinstance(time, np.datetime64 | pd.Timestamp):
        return str(pd.Timestamp(time)).removesuffix(" 00:00:00")
    return str(time).removesuffix(".0")


def _unit(distinct: pd.Series) -> Unit:
    """Return what these distinct times count in: numbers, months, working days or plain time."""
    if distinct.dtype.kind != "M":
        is_month = distinct.between(190001, 220012) & (distinct % 100).between(1, 12)
        return "yyyymm" if is_month.all() and (distinct // 100).nunique() > 1 else "number"
    if (distinct != distinct.dt.normalize()).any():
        return "microsecond"
    gaps = np.diff(np.sort(distinct)) / np.timedelta64(1, "D")
    # One day a month, which may wander as the last working day does. Every 4 weeks is not that.
    if len(gaps) and np.median(gaps) > 28 and (gaps % 7).any():
        return "month"
    is_working = distinct.dt.day_of_week.max() < 5 and len(gaps) > 10 and np.median(gaps) == 1
    return "weekday" if is_working else "microsecond"


def _ticks(times: pd.Series, unit: Unit) -> np.ndarray:
    """Return each time as a whole number of units."""
    values = times.to_numpy()
    if unit == "weekday":
        return np.asarray(np.busday_count("1970-01-01", values.astype("M8[D]")))
    if unit == "yyyymm":
        values = values // 100 * 12 + values % 100 - 1
    elif unit != "number":
        values = values.astype("M8[M]" if unit == "month" else "M8[us]")
    return np.asarray(values.astype(np.int64))


def _commonest(values: np.ndarray | pd.Series) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])

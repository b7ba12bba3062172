"""The periods of a series, and going between their times and their numbers."""

from typing import Literal

import numpy as np
import pandas as pd

from ..errors import FitgateError, quote
from ..records import Record
from .zones import is_doubled, is_skipped, restore_midnights, to_instants, to_local, unmarked

SECOND = 10**6
HOUR = 3600 * SECOND
DAY = 24 * HOUR
MONTH_END = 31
MONDAY_TO_FRIDAY = "1111100"
IN_THE_YEAR = ("month", "week", "day of year")  # Of the parts that `calendar` gives.
Unit = Literal["number", "microsecond", "weekday", "month", "yyyymm", "yyyyww"]
_SPANS = {"week": 7 * DAY, "day": DAY, "hour": HOUR, "minute": 60 * SECOND, "second": SECOND}
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_PARTS_OF_A_YEAR = {2: "half year", 4: "quarter", 24: "half month", 36: "third of a month"}
_ANOTHER_CLOCK = " If they follow a clock with daylight saving, name it in forecast.zone."
_FIRST_MONDAY = pd.Timestamp("1970-01-05")


class Frequency(Record):
    """Period n is at `phase + n * step` units. The unit is one of these:

    - `number`: the times are whole numbers.
    - `microsecond`: on the local clock or, with a `zone`, as they elapse across its clock changes.
    - `weekday`: the days of the week that `weekdays` lists.
    - `month`: a day of each month, or several.
    - `yyyymm`: a number made of the year and a month, or another of its `per_year` parts.
    - `yyyyww`: a number made of the ISO year and week.
    """

    unit: Unit
    step: int = 1
    phase: int = 0
    zone: str = ""
    midnight_zone: str = ""  # Set if periods start with the local day, which may be at 01:00.
    time_of_day: int = 0  # In microseconds, for `weekday` and `month`.
    weekdays: str = MONDAY_TO_FRIDAY  # A weekmask of NumPy's.
    day: int = 1  # Of the month.
    later_days: tuple[int, ...] = ()
    # Where a day of the month goes if it is not among `weekdays`. The last working day is day 31
    # rolled backward, and the third Friday is day 15 rolled forward.
    roll: Literal["forward", "backward"] | None = None
    per_year: int = 12
    year_factor: int = 100  # 10 where the part has one digit, as in 20234.

    def __str__(self) -> str:
        names = {
            "microsecond": _SPANS | {"microsecond": 1},
            "weekday": {"working day": 1},
            "yyyyww": {"week": 1},
        }.get(self.unit, {"period": 1})
        if self.unit in ("month", "yyyymm"):
            part = _PARTS_OF_A_YEAR.get(self.per_year, "period")
            names = _MONTHS if self.per_year == 12 else {part: 1}
        name, size = next((n, s) for n, s in names.items() if self.step % s == 0)
        return name if self.step == size else f"{self.step // size} {name}s"

    def has_periods_of(self, other: "Frequency") -> bool:
        """Whether both have the same periods, if perhaps on other days of a month or in a zone."""
        return str(self) == str(other) and (self.phase == other.phase or self.zone != other.zone)

    @property
    def cycles(self) -> list[int]:
        """The seasons: the periods in a day, a week, a month and a year, where those are whole."""
        working_days = self.weekdays.count("1")
        lengths = {
            "number": [],
            "microsecond": [DAY, 7 * DAY, 364 * DAY],  # 52 weeks, so that weekdays line up.
            "weekday": [working_days, 52 * working_days],
            "month": [len(self._days), self.per_year],
            "yyyymm": [self.per_year],
            "yyyyww": [52],
        }[self.unit]
        return [n // self.step for n in lengths if n % self.step == 0 and n > self.step]

    @property
    def per_day(self) -> int:
        """The periods in a day, or 0 if that is no whole number."""
        if self.unit == "weekday":
            return int(self.step == 1)
        return DAY // self.step if self.unit == "microsecond" and DAY % self.step == 0 else 0

    @property
    def per_week(self) -> int:
        """The periods in a week, or 0 if a day has no whole number of them."""
        return self.per_day * (self.weekdays.count("1") if self.unit == "weekday" else 7)

    @property
    def is_within_a_day(self) -> bool:
        """Whether a day has several periods."""
        return self.unit == "microsecond" and self.step < DAY

    def periods(self, times: pd.Series) -> np.ndarray:
        """Return the number of each time's period, or refuse a time that lies in none."""
        if self.midnight_zone:
            times = restore_midnights(times, self.midnight_zone)
        periods, rest = np.divmod(self.ticks(times) - self.phase, self.step)
        astray = rest != 0
        if self.unit == "weekday" or times.dtype.kind != "M":
            astray |= self.times(periods) != times.to_numpy()
        if astray.any():
            _refuse(
                times[astray],
                f"is out of step with the other times, which come every {self}. Correct it, or "
                "round the times to the period that you want to forecast and set forecast.repeats."
                + (_ANOTHER_CLOCK if times.dtype.kind == "M" else ""),
            )
        return np.asarray(periods)

    def ticks(self, times: pd.Series) -> np.ndarray:
        """Return each time as a whole number of units."""
        if self.unit == "microsecond":
            counted = _in_utc(times, self.zone) if self.zone else unmarked(times)
            return np.asarray(counted.to_numpy("M8[us]").view(np.int64))
        if self.unit == "weekday":
            return np.asarray(np.busday_count("1970-01-01", times.to_numpy("M8[D]"), self.weekdays))
        if self.unit == "month":
            months = times.to_numpy("M8[us]").astype("M8[M]").view(np.int64)
            nearest = np.abs(times.dt.day.to_numpy()[:, None] - self._days).argmin(axis=1)
            return np.asarray(months * len(self._days) + nearest)
        numbers = times.to_numpy().astype(np.int64)
        if self.unit == "yyyymm":
            years, parts = np.divmod(numbers, self.year_factor)
            return np.asarray(years * self.per_year + parts - 1)
        if self.unit == "yyyyww":
            return np.asarray((_mondays(times) - _FIRST_MONDAY).dt.days // 7)
        return np.asarray(numbers)

    def times(self, periods: np.ndarray) -> np.ndarray:
        """Return the typed time of each period: the inverse of `periods`."""
        ticks: np.ndarray = periods * self.step + self.phase
        if self.unit == "number":
            return ticks
        if self.unit == "yyyymm":
            years, parts = np.divmod(ticks, self.per_year)
            return np.asarray(years * self.year_factor + parts + 1)
        if self.unit == "yyyyww":
            iso = pd.DatetimeIndex(self.positions(periods)).isocalendar()
            return np.asarray(100 * iso.year + iso.week, np.int64)
        if self.unit == "microsecond":
            times = ticks.astype("M8[us]")
            if self.zone:
                return np.asarray(to_local(pd.Series(times).dt.tz_localize("UTC"), self.zone))
            return times
        if self.unit == "weekday":
            days = np.busday_offset("1970-01-01", ticks, "forward", self.weekdays)
        else:
            days = self._days_of_months(ticks)
        return np.asarray(days + np.timedelta64(self.time_of_day, "us"))

    def positions(self, periods: np.ndarray) -> np.ndarray:
        """Return times that are evenly spaced on an axis: dates in place of numbers like 202351."""
        ticks = periods * self.step + self.phase
        if self.unit == "yyyyww":
            return np.asarray(_FIRST_MONDAY + pd.to_timedelta(7 * ticks, "D"))
        if self.unit == "yyyymm":
            years, parts = np.divmod(ticks, self.per_year)
            new_year = (years - 1970).astype("M8[Y]").astype("M8[D]")
            return np.asarray(new_year + parts * 365 // self.per_year)
        return self.times(periods)

    def on_local_clock(self, periods: np.ndarray) -> np.ndarray:
        """Return periods' numbers as the local clock counts, which skips or repeats an hour."""
        if not self.zone:
            return periods
        shown = unmarked(pd.Series(self.times(periods))).to_numpy("M8[us]").view(np.int64)
        return np.asarray((shown - self.phase) // self.step)

    def label(self, period: int) -> str:
        """Return a period's time for a message, with its offset if the clock showed it twice."""
        time = pd.Series(self.times(np.array([period])))
        if self.zone and is_doubled(time, self.zone).any():
            time = to_instants(time, self.zone)
        return moment(time.iloc[0])

    def calendar(self, periods: np.ndarray) -> dict[str, np.ndarray]:
        """Return where each period lies in the day, the week, the month and the year."""
        if self.unit in ("month", "yyyymm"):
            return {"month": (periods * self.step + self.phase) % self.per_year + 1}
        if self.unit == "yyyyww":
            return {"week": self.times(periods) % 100}
        if self.unit == "number":
            return {}
        times = pd.DatetimeIndex(self.times(periods))
        parts = {"day of year": times.day_of_year, "day of month": times.day}
        if self.unit == "weekday" or self.step < 7 * DAY:
            parts["weekday"] = times.day_of_week
        if self.is_within_a_day:
            parts["hour"] = times.hour + times.minute / 60
        return {name: np.asarray(part) for name, part in parts.items()}

    @property
    def _days(self) -> np.ndarray:
        return np.array([self.day, *self.later_days])

    def _days_of_months(self, ticks: np.ndarray) -> np.ndarray:
        months, which = np.divmod(ticks, len(self._days))
        first, after = ((months + n).astype("M8[M]").astype("M8[D]") for n in (0, 1))
        days = np.minimum(first + self._days[which], after) - 1
        return np.asarray(
            np.busday_offset(days, 0, self.roll, self.weekdays) if self.roll else days
        )


def moment(time: object) -> str:
    """Return a time as people write it."""
    if isinstance(time, np.datetime64 | pd.Timestamp):
        text = str(pd.Timestamp(time))
        return text.removesuffix(".000001").removesuffix(" 00:00:00")
    return str(time).removesuffix(".0")


def _in_utc(local: pd.Series, zone: str) -> pd.Series:
    if (skipped := is_skipped(unmarked(local), zone)).any():
        _refuse(
            local[skipped],
            f"never was in {zone}, whose clocks skipped it. Correct the time or forecast.zone, "
            "which is UTC for a clock that never changes.",
        )
    return to_instants(local, zone).dt.tz_convert(None)


def _mondays(weeks: pd.Series) -> pd.Series:
    """Return the first day of each ISO week that is written like 202351."""
    texts = weeks.astype(np.int64).astype("str")
    mondays = pd.to_datetime(texts + "1", format="%G%V%u", errors="coerce")
    iso = mondays.dt.isocalendar()
    if (is_other := (100 * iso.year + iso.week).fillna(0) != weeks).any():
        _refuse(
            weeks[is_other],
            "is not an ISO week, as the other times are. Correct it. If your calendar numbers its "
            "weeks in another way, write the date on which each week begins.",
        )
    return mondays


def _refuse(times: pd.Series, fault: str) -> None:
    raise FitgateError(f"Column {quote(times.name)}: {moment(times.iloc[0])} {fault}")

"""Finding the frequency of a column of times.

`pd.infer_freq` needs one series with no period missing, which few tables are.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ..errors import FitgateError, quote
from .frequency import DAY, MONDAY_TO_FRIDAY, MONTH_END, Frequency
from .zones import restore_midnights, unmarked

# Where most periods have no row, the commonest step is a multiple of the true one. So a finer
# step wins if it is at least this common beside it; a rarer one is a stray time.
FINER_STEP_SHARE = 0.2
# A calendar holds if it gives this share of the dates. Holidays may move or remove the others.
MOST_DATES = 0.8
FEWEST_WORKING_DAYS = 12  # Over two weeks, so that a day without rows has been missed twice.
SHORTEST_MONTH, MEAN_MONTH = 28, 30.4
YEARS = 1900, 2200  # Those that may begin a number such as 202351.
LAST_WEEK = 54  # A spreadsheet's WEEKNUM goes so far.
PARTS_OF_A_YEAR = (2, 4, 13, 24, 26)  # Beside months and weeks.
_WEEK_NAME = re.compile(r"week|wk|woche|semaine|semana|(?<![a-z])[ck]w(?![a-z])")


def infer_frequency(
    times: pd.Series, series: np.ndarray, zone: str = "", *, absent_is_zero: bool = False
) -> Frequency:
    """Return the frequency that the commonest step within a series shows.

    `times` are typed, on the clock of `zone` if they have one. Under `absent_is_zero` a day of the
    week that never has a row still counts, unless those days are the weekend.
    """
    distinct = pd.Series(np.unique(times), name=times.name)
    if times.dtype.kind != "M":
        return _with_step(calendar_of_numbers(distinct), times, series)
    if zone and restore_midnights(distinct, zone).equals(distinct.dt.normalize()):
        days = infer_frequency(times.dt.normalize(), series, absent_is_zero=absent_is_zero)
        return days.model_copy(update={"midnight_zone": zone})
    on_the_clock = _with_step(_calendar_of_dates(distinct, absent_is_zero), times, series)
    if on_the_clock.unit != "microsecond" or not zone or zone.startswith("UTC"):
        return on_the_clock
    # Hours run on through a clock change, and days keep their local hour, unless the times differ.
    elapsed = _with_step(Frequency(unit="microsecond", zone=zone), times, series)
    choices = [elapsed, on_the_clock] if elapsed.step < DAY else [on_the_clock, elapsed]
    return max(choices, key=lambda choice: (choice.step, _share_in_step(choice, distinct)))


def _with_step(calendar: Frequency, times: pd.Series, series: np.ndarray) -> Frequency:
    """Return the calendar with the step and the phase that these times have in it."""
    ticks = calendar.ticks(times)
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
    return calendar.model_copy(update={"step": step, "phase": _commonest(ticks % step)})


def _share_in_step(frequency: Frequency, times: pd.Series) -> float:
    return float((frequency.ticks(times) % frequency.step == frequency.phase).mean())


def calendar_of_numbers(distinct: pd.Series) -> Frequency:
    """Return how whole numbers count: as a year and its week, month or other part, or plainly."""
    for factor in (100, 10):
        years, parts = distinct // factor, set(distinct % factor)
        if not years.between(*YEARS).all() or max(parts) > LAST_WEEK:
            continue
        last = int(max(parts))
        is_named_week = factor == 100 and _WEEK_NAME.search(str(distinct.name).lower())
        fills_years = years.nunique() > 1 and parts == set(range(1, last + 1))
        if fills_years and last in PARTS_OF_A_YEAR and not is_named_week:
            return Frequency(unit="yyyymm", per_year=last, year_factor=factor)
        if factor == 100 and last > 0:
            return Frequency(unit="yyyyww" if last > 12 or is_named_week else "yyyymm")
    return Frequency(unit="number")


def without_year_jumps(numbers: np.ndarray) -> np.ndarray:
    """Return numbers such as 202352 and 202401 as a count of periods, and others as they are."""
    times = pd.Series(numbers)
    calendar = calendar_of_numbers(times.drop_duplicates())
    with suppress(FitgateError):  # The weeks are not ISO's.
        return numbers if calendar.unit == "number" else calendar.ticks(times)
    return numbers


def _calendar_of_dates(distinct: pd.Series, absent_is_zero: bool) -> Frequency:
    """Return how sorted times count: in days of the month, in working days, or in plain time."""
    plain = Frequency(unit="microsecond")
    days = distinct.dt.normalize()
    hours = (unmarked(distinct) - days).unique()
    if len(days) < 2 or len(hours) > 1 or days.nunique() < 2:
        return plain
    gaps = days.diff().dt.days.dropna().to_numpy(int)
    found = _days_of_the_month(days, gaps) or _working_days(days, gaps, absent_is_zero)
    time_of_day = hours[0] // pd.Timedelta(microseconds=1)
    return found.model_copy(update={"time_of_day": time_of_day}) if found else plain


def _days_of_the_month(days: pd.Series, gaps: np.ndarray) -> Frequency | None:
    """Return the calendar of dates that come on the same days of each month, or None."""
    usual, common_step = np.median(gaps), np.gcd.reduce(gaps)
    per_month = max(1, round(MEAN_MONTH / max(usual, 1)))
    is_in_weeks = common_step % 7 == 0
    is_evenly_spaced = common_step == usual
    if is_evenly_spaced or per_month > 3 or (is_in_weeks and gaps.min() < SHORTEST_MONTH):
        return None

    def share_given(calendar: Frequency) -> float:
        return float((calendar.times(calendar.ticks(days)) == days).mean())

    best = max(_monthly_calendars(days, per_month), key=share_given)
    # One reading a month is monthly on whatever day it is taken.
    is_monthly = usual > SHORTEST_MONTH or (is_in_weeks and days.dt.to_period("M").is_unique)
    return best if is_monthly or share_given(best) >= MOST_DATES else None


def _monthly_calendars(days: pd.Series, per_month: int) -> Iterator[Frequency]:
    """Yield the calendars that could give these dates, the simplest first."""
    numbers = days.dt.day
    choices = [
        sorted(counted.value_counts().index[:per_month])
        for counted in (numbers.mask(days.dt.is_month_end, MONTH_END), numbers)
    ]
    if per_month == 1:
        choices += [[1], [MONTH_END], [8], [15], [22]]  # From which a weekday is the nth or last.
    rules: list[dict[str, Any]] = [{}]
    for weekdays in (MONDAY_TO_FRIDAY, _weekmask({_commonest(days.dt.day_of_week)})):
        rules += [{"roll": roll, "weekdays": weekdays} for roll in ("forward", "backward")]
    for rule in rules:
        for first, *later in choices:
            per_year = 12 * (1 + len(later))
            calendar = Frequency(
                unit="month", day=first, later_days=later, per_year=per_year, **rule
            )
            ticks = np.arange(28 * per_year)  # The weekdays of a month recur after 28 years.
            if (calendar.ticks(pd.Series(calendar.times(ticks))) == ticks).all():
                yield calendar  # No day of it rolls into another month.


def _working_days(days: pd.Series, gaps: np.ndarray, absent_is_zero: bool) -> Frequency | None:
    """Return the calendar of dates that keep to some days of the week, or None."""
    seen = set(days.dt.day_of_week)
    if len(days) < FEWEST_WORKING_DAYS or len(seen) in (1, 7):
        return None
    is_daily = np.median(gaps) == 1
    if absent_is_zero:
        return Frequency(unit="weekday") if is_daily and max(seen) < 5 else None
    calendar = Frequency(unit="weekday", weekdays=_weekmask(seen))
    filled = len(days) / (np.ptp(calendar.ticks(days)) + 1)
    return calendar if is_daily or filled >= MOST_DATES else None


def _weekmask(weekdays: set[int]) -> str:
    return "".join(str(int(day in weekdays)) for day in range(7))


def _commonest(values: np.ndarray | pd.Series) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])

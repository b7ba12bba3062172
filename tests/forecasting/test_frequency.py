"""Finding a calendar in times, and carrying it on."""

import numpy as np
import pandas as pd
import pytest

from fitgate.runtime.errors import FitgateError
from fitgate.runtime.times.frequency import Frequency
from fitgate.runtime.times.inference import infer_frequency
from fitgate.runtime.times.zones import to_instants, to_local


def carried_on(times, seen, zone=""):
    """The frequency of the first times, and as many times in all as it gives."""
    times = pd.Series(times, name="t")
    frequency = infer_frequency(times[:seen], np.zeros(seen), zone)
    return frequency, frequency.times(frequency.periods(times[:1]) + np.arange(len(times)))


@pytest.mark.parametrize("start", ["2019-11-04", "2021-02-27 16:30"])
@pytest.mark.parametrize(
    ("freq", "name", "season"),
    [
        ("15min", "15 minutes", 96),
        ("h", "hour", 24),
        ("D", "day", 7),
        ("B", "working day", 5),
        (pd.offsets.CDay(weekmask="Sun Mon Tue Wed Thu"), "working day", 5),
        (pd.offsets.CDay(weekmask="1111110"), "working day", 6),
        (pd.offsets.CDay(weekmask="Mon Wed Fri"), "working day", 3),
        ("W-SUN", "week", 52),
        ("2W-FRI", "2 weeks", 26),
        ("4W-MON", "4 weeks", 13),
        ("30D", "30 days", None),
        ("SMS", "half month", 2),
        ("SMS-16", "half month", 2),
        ("SME", "half month", 2),
        ("MS", "month", 12),
        ("ME", "month", 12),
        ("BMS", "month", 12),
        ("BME", "month", 12),
        ("WOM-3FRI", "month", 12),
        ("LWOM-SAT", "month", 12),
        ("QE", "quarter", 4),
        ("BQE", "quarter", 4),
        ("QS-FEB", "quarter", 4),
        ("YS", "year", None),
        ("BYE", "year", None),
    ],
    ids=str,
)
def test_the_frequency_carries_a_calendar_on(start, freq, name, season):
    times = pd.date_range(start, periods=90, freq=freq, unit="us")
    frequency, carried = carried_on(times, 40)
    assert (str(frequency), min(frequency.cycles, default=None)) == (name, season)
    assert (carried == times).all()


@pytest.mark.parametrize("days", [[25], [15, 31], [10, 20, 31]])
def test_paydays_move_to_the_working_day_before(days):
    months = pd.period_range("2020-01", periods=60, freq="M")
    due = [month.start_time.replace(day=min(day, month.day)) for month in months for day in days]
    times = pd.DatetimeIndex([pd.offsets.BDay().rollback(day) for day in due])
    assert (carried_on(times, 30)[1] == times).all()


def test_a_holiday_does_not_hide_the_last_working_day():
    times = pd.date_range("2021-01-01", periods=60, freq="BME")
    moved = times.where(times != "2021-05-31", pd.Timestamp("2021-05-28"))
    assert (carried_on(moved, 30)[1] == times).all()


WEEKS = pd.date_range("2019-06-03", periods=420, freq="W-MON").strftime("%G%V").astype(int)


@pytest.mark.parametrize(
    ("numbers", "seen", "name"),
    [
        (WEEKS, 20, "week"),
        (WEEKS, 100, "week"),
        (WEEKS[::2], 60, "2 weeks"),
        ([y * 100 + m for y in (2022, 2023, 2024) for m in range(1, 13)], 12, "month"),
        ([y * 100 + m for y in (2022, 2023, 2024) for m in range(1, 13)], 20, "month"),
        ([y * 100 + m for y in (2022, 2023, 2024) for m in (3, 6, 9, 12)], 7, "quarter"),
        ([y * 100 + p for y in (2022, 2023, 2024) for p in range(1, 14)], 20, "period"),
        ([y * 10 + q for y in (2022, 2023, 2024) for q in range(1, 5)], 7, "quarter"),
        (range(1990, 2030), 20, "period"),
        (range(20001, 20050), 30, "period"),
        (range(200001, 200200), 120, "period"),
    ],
)
def test_numbers_run_on_into_the_next_year_as_their_calendar_does(numbers, seen, name):
    frequency, carried = carried_on(np.array(numbers, float), seen)
    assert (str(frequency), carried.tolist()) == (name, list(numbers))


def test_week_numbers_are_plotted_at_their_mondays():
    frequency, weeks = Frequency(unit="yyyyww"), pd.Series([202053, 202101])
    mondays = frequency.positions(frequency.periods(weeks))
    assert (mondays == pd.to_datetime(["2020-12-28", "2021-01-04"])).all()


@pytest.mark.parametrize("odd", [202353, 202400])
def test_a_week_of_another_calendar_is_refused_by_name(odd):
    with pytest.raises(FitgateError, match=f"{odd} is not an ISO week.*write the date"):
        carried_on([*range(202330, 202353), odd, 202401], 25)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Chicago", "Australia/Lord_Howe"])
@pytest.mark.parametrize(
    ("freq", "on_the_clock", "seen"),
    [
        ("30min", False, 50),
        ("h", False, 9000),
        ("6h", False, 600),
        ("6h", True, 600),
        ("24h", False, 200),
        ("D", True, 20),
        ("D", True, 200),
    ],
)
def test_a_frequency_crosses_both_clock_changes(zone, freq, on_the_clock, seen):
    times = pd.date_range("2024-01-01", "2025-06-01", freq=freq, tz=None if on_the_clock else zone)
    times = pd.Series(times.tz_localize(zone) if on_the_clock else times)
    carried = carried_on(to_local(times, zone), seen, zone)[1]
    assert (to_instants(pd.Series(carried), zone) == times).all()


def test_a_clock_of_format_2_gives_the_times_that_it_gave():
    stored = Frequency.model_validate_json('{"unit": "month", "step": 3, "phase": 2, "day": 31}')
    ends = pd.Series(pd.date_range("2024-01-01", periods=5, freq="QE"))
    assert (stored.times(stored.periods(ends[:1]) + np.arange(5)) == ends).all()
    assert stored.has_periods_of(carried_on(ends, 5)[0])

"""Time zones: finding one that explains a column, and going between local times and instants.

When the clocks go back, they show an hour twice. A typed time has no zone to tell the two apart,
so the second carries a mark: it is one microsecond late, which no feature or page notices.
"""

import zoneinfo
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

UTC_ZONE = "UTC+00:00"
CHECKED = 500  # Times that a zone is tried on, besides one with each offset.
# Where more of the steps than this are irregular, a missing hour may meet a clock change by chance.
IRREGULAR_SHARE = 0.01
_MARK, _HOUR = pd.Timedelta(microseconds=1), pd.Timedelta(hours=1)
# Tried first, as many smaller zones have shared their rules for some years only.
_LARGE_ZONES = ["Europe/Berlin", "Europe/London", "Europe/Athens", "Australia/Sydney"]
_LARGE_ZONES += [f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")]


def to_local(instants: pd.Series, zone: str) -> pd.Series:
    """Return datetimes of any zone as typed times on the clock of this one."""
    shown = instants.dt.tz_convert(zone).dt.tz_localize(None).dt.as_unit("us")
    is_second = instants - to_instants(shown, zone) > _MARK
    return shown.mask(is_second, shown + _MARK)


def to_instants(local: pd.Series, zone: str) -> pd.Series:
    """Return typed times as datetimes in a zone. One that its clocks skipped is moved forward."""
    is_first = ~is_marked(local)
    return unmarked(local).dt.tz_localize(zone, ambiguous=is_first, nonexistent="shift_forward")


def is_marked(local: pd.Series) -> np.ndarray:
    """Return whether each typed time is the second that the clock showed so."""
    return np.asarray(local.dt.microsecond == 1)


def unmarked(local: pd.Series) -> pd.Series:
    """Return typed times exactly as the clock showed them."""
    return local.mask(is_marked(local), local - _MARK)


def is_skipped(local: pd.Series, zone: str) -> np.ndarray:
    """Return whether the zone's clocks jumped over each time."""
    instants = local.dt.tz_localize(zone, ambiguous=np.ones(len(local), bool), nonexistent="NaT")
    return np.asarray(instants.isna() & local.notna())


def is_doubled(local: pd.Series, zone: str) -> np.ndarray:
    """Return whether the zone's clocks showed each time twice."""
    instants = local.dt.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward")
    return np.asarray(instants.isna() & local.notna())


def restore_midnights(local: pd.Series, zone: str) -> pd.Series:
    """Return typed times with each day's first instant as midnight, even if clocks skipped that."""
    midnights = local.dt.normalize()
    return local.mask(to_instants(local, zone) == to_instants(midnights, zone), midnights)


def mark_by_order(local: pd.Series, series: np.ndarray, zone: str) -> pd.Series:
    """Mark the later of a series' two rows for a doubled time, where no offset told them apart.

    The later is the lower in the table, unless the series runs from newest to oldest.
    """
    times = local.reset_index(drop=True)
    by_series = times.groupby(series)
    runs_backwards = by_series.transform("first") > by_series.transform("last")
    at = np.flatnonzero(is_doubled(times, zone))
    pairs = times[at].groupby([series[at], unmarked(times[at])])
    is_untold = (pairs.transform("size") == 2) & (pairs.transform("nunique") == 1)
    is_later = (pairs.cumcount() == 1) != runs_backwards[at]
    return local.mask(times.index.isin(at[is_untold & is_later]), local + _MARK)


def zone_of_offsets(instants: np.ndarray, offsets: np.ndarray) -> str:
    """Return a zone that has these offsets from UTC at these instants, or "". Both are in seconds.

    One offset throughout gives a fixed zone such as UTC+01:00. Several must follow the daylight
    saving of a named zone.
    """
    distinct, firsts = np.unique(offsets, return_index=True)
    if len(distinct) == 1:
        hours, minutes = divmod(round(abs(distinct[0]) / 60), 60)
        return f"UTC{'-' if distinct[0] < 0 else '+'}{hours:02}:{minutes:02}"
    some_rows = [*firsts, *range(0, len(offsets), len(offsets) // CHECKED + 1)]
    by_time = np.argsort(instants)
    changes = np.flatnonzero(np.diff(offsets[by_time]))[:CHECKED]
    some_rows += [*by_time[changes], *by_time[changes + 1]]
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    checks = [
        (epoch + timedelta(seconds=instants[at]), timedelta(seconds=offsets[at]))
        for at in some_rows
        if abs(instants[at]) < 1e10  # A placeholder such as 9999-12-31 would overflow.
    ]
    known = zoneinfo.available_timezones() if checks else set()
    for name in (name for name in [*_LARGE_ZONES, *sorted(known)] if name in known):
        zone = zoneinfo.ZoneInfo(name)
        if all(moment.astimezone(zone).utcoffset() == offset for moment, offset in checks):
            return name
    return ""


def zone_of_clock_changes(local: pd.Series) -> str:
    """Return a zone whose clock changes explain a missing or doubled hour in local times, or "".

    Zones that change at the same local times cannot be told apart, and need not be.
    """
    rows = local.value_counts().sort_index()
    times = rows.index.to_series()
    steps = times.diff()
    step = steps.median()
    if not step <= _HOUR:
        return ""
    is_twice_as_common = rows == 2 * rows.median()
    for zone in _LARGE_ZONES:
        is_jump = (steps == step + _HOUR) & is_skipped(times - step, zone)
        is_repeat = is_twice_as_common & is_doubled(times, zone)
        is_regular = ((steps > step) & ~is_jump).mean() <= IRREGULAR_SHARE
        if (is_jump | is_repeat).any() and is_regular and not is_skipped(times, zone).any():
            return zone
    return ""

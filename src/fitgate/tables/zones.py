"""Finding the time zone of a column of times, from their offsets from UTC."""

import zoneinfo
from datetime import UTC, datetime, timedelta

import numpy as np

from fitgate.runtime.cells.parsing import Parsed

CHECKED = 500  # Times that a zone is tried on, besides one with each offset.
# Tried first, as many smaller zones have shared their rules for some years only.
_LARGE_ZONES = ["Europe/Berlin", "Europe/London", "Europe/Athens", "Australia/Sydney"]
_LARGE_ZONES += [f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")]


def find_zone(parsed: Parsed) -> str:
    """Return a time zone that explains a column's offsets, or "" if none does.

    One offset throughout gives a fixed zone such as UTC+01:00. Several must follow the daylight
    saving of a named zone. Where there are dates that read alike in both orders, only those count.
    """
    if key := getattr(getattr(parsed.cells.dtype, "tz", None), "key", None):
        return str(key)
    if parsed.offsets is None:
        return ""
    in_utc = np.fmax(*parsed.by_style) - parsed.offsets
    given = np.isfinite(in_utc) & (parsed.by_style[0] == parsed.by_style[1])
    given = given if given.any() else np.isfinite(in_utc)
    offsets, instants = parsed.offsets[given], in_utc[given]
    distinct, firsts = np.unique(offsets, return_index=True)
    if len(distinct) == 1:
        hours, minutes = divmod(round(abs(distinct[0]) / 60), 60)
        return f"UTC{'-' if distinct[0] < 0 else '+'}{hours:02}:{minutes:02}"
    some_rows = [*firsts, *range(0, len(offsets), len(offsets) // CHECKED + 1)]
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

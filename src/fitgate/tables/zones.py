"""Whose clock a column's times show, from their offsets."""

import zoneinfo
from datetime import UTC, datetime, timedelta

import numpy as np

from fitgate.runtime.cells.parsing import Parsed

# Tried first, as many smaller zones have shared their rules for some years only.
_LARGE_ZONES = ["Europe/Berlin", "Europe/London", "Europe/Athens", "Australia/Sydney"]
_LARGE_ZONES += [f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")]


def find_zone(parsed: Parsed) -> str:
    """A time zone that explains every offset in a column, or "" for none."""
    if key := getattr(getattr(parsed.cells.dtype, "tz", None), "key", None):
        return str(key)
    if parsed.offsets is None:
        return ""
    given = np.isfinite(parsed.offsets) & (parsed.ways[0] == parsed.ways[1])
    given = given if given.any() else np.isfinite(parsed.offsets + np.fmax(*parsed.ways))
    offsets, instants = parsed.offsets[given], (np.fmax(*parsed.ways) - parsed.offsets)[given]
    distinct, firsts = np.unique(offsets, return_index=True)
    if len(distinct) == 1:
        hours, minutes = divmod(round(abs(distinct[0]) / 60), 60)
        return f"UTC{'-' if distinct[0] < 0 else '+'}{hours:02}:{minutes:02}"
    some_rows = [*firsts, *range(0, len(offsets), len(offsets) // 500 + 1)]
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    checks = [
        (epoch + timedelta(seconds=instants[at]), timedelta(seconds=offsets[at]))
        for at in some_rows
        if abs(instants[at]) < 1e10
    ]
    known = zoneinfo.available_timezones() if checks else set()
    for name in (name for name in [*_LARGE_ZONES, *sorted(known)] if name in known):
        zone = zoneinfo.ZoneInfo(name)
        if all(moment.astimezone(zone).utcoffset() == offset for moment, offset in checks):
            return name
    return ""

"""Dates as people write them, read both day-first and month-first."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np

_EPOCH = datetime(1970, 1, 1)
_MONTH_NAMES = "january february march april may june july august september october november"
_MONTHS = {
    name[:length]: number
    for number, name in enumerate([*_MONTH_NAMES.split(), "december"], 1)
    for length in (3, 4, 9)
}
_CLOCK = re.compile(
    r"(?:^|t|,? )(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d{1,9})?))? ?([ap]m)?"
    r" ?(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR, _NAME = r"(?P<y>\d{4}|\d\d)", r"(?P<m>[a-z]{3,9})\.?"
_DAY = r"(?P<d>\d{1,2})(?:st|nd|rd|th|\.)?"
_EITHER_WAY = re.compile(rf"(?P<d>\d{{1,2}})([-/])(?P<m>\d{{1,2}})\2{_YEAR}")
_SPELLINGS = [
    re.compile(r"(?P<y>\d{4})([-/.])(?P<m>\d{1,2})\2(?P<d>\d{1,2})"),
    _EITHER_WAY,
    re.compile(r"(?P<d>\d{1,2})\. ?(?P<m>\d{1,2})\. ?(?P<y>\d{4})"),
    re.compile(r"(?P<d>\d\d)\.(?P<m>\d\d)\.(?P<y>\d\d)"),
    re.compile(rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?{_YEAR}"),
    re.compile(rf"{_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}"),
    re.compile(rf"{_NAME}[-/ ](?P<y>\d{{4}})"),
    re.compile(r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d)"),
    re.compile(r"(?P<m>\d{1,2})/(?P<y>(?:19|20)\d\d)"),
    re.compile(r"(?P<y>\d{4})[- ]?q(?P<q>[1-4])"),
    re.compile(r"q(?P<q>[1-4])[- ](?P<y>\d{4})"),
    re.compile(r"(?P<y>\d{4})年(?P<m>\d{1,2})月(?P<d>\d{1,2})日"),
    # These are numbers too, so only a column known to hold dates gets this far.
    re.compile(r"(?P<y>(?:19|20)\d\d)(?:(?P<m>\d\d)(?P<d>\d\d))?(?:\.0)?"),
]
_SERIAL = re.compile(r"[1-7]\d{4}(\.\d+)?")  # A spreadsheet's days since 1899-12-30.


def parse_dates(texts: Sequence[str]) -> np.ndarray:
    """Two rows of seconds since 1970: the texts read day-first, and month-first.

    NaN marks a text that is no date that way. A time with an offset is moved to UTC, and a time
    without a date falls on 1 January 1970.
    """
    return np.array([_parse(text) for text in texts], dtype=float).reshape(-1, 2).T


def _parse(text: str) -> tuple[float, float]:
    if not text or len(text) > 60:
        return np.nan, np.nan
    text, seconds = _WEEKDAY.sub("", text.lower()), 0.0
    if clock := _CLOCK.search(text):
        text, seconds = text[: clock.start()], _seconds(*clock.groups())
        if not text:
            return seconds, seconds
    if _SERIAL.fullmatch(text):
        seconds += round((float(text) - 25_569) * 86_400)
        return seconds, seconds
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            parts = found.groupdict()
            month = str(3 * int(parts["q"]) - 2) if "q" in parts else parts["m"] or "1"
            day = parts.get("d") or "1"
            first = _midnight(parts["y"], month, day)
            second = _midnight(parts["y"], day, month) if spelling is _EITHER_WAY else first
            return first + seconds, second + seconds
    return np.nan, np.nan


def _midnight(year: str, month: str, day: str) -> float:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    try:
        moment = datetime(century + int(year), _MONTHS.get(month) or int(month), int(day))
    except ValueError:
        return np.nan
    return (moment - _EPOCH) / timedelta(seconds=1)


def _seconds(*parts: str | None) -> float:
    half, sign = parts[3:5]
    hour, minute, second, zone_hour, zone_minute = (float(p or 0) for p in parts[:3] + parts[5:])
    if hour > (12 if half else 24) or minute > 59 or second >= 61:
        return np.nan
    if half:
        hour = hour % 12 + (12 if half == "pm" else 0)
    offset = (zone_hour * 60 + zone_minute) * (-60 if sign == "-" else 60)
    return hour * 3600 + minute * 60 + second - offset

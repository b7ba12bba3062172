"""Dates as people write them, read both day-first and month-first."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

LONGEST = 70  # Characters. Longer text is prose, on which the patterns would be slow.
_EPOCH = datetime(1970, 1, 1)
_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
)
_MONTHS = {
    name[:length]: number
    for names in _MONTH_NAMES
    for number, name in enumerate(names.split(), 1)
    for length in (3, 4, 5, 10)
}
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"edt": -4, "est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_ZONE = r" ?(?P<zone>z|utc|gmt|[a-z]{1,3}t)? ?(?:(?P<sign>[+-])(?P<zh>\d\d?):?(?P<zm>\d\d)?)?"
_SECOND = r"(?P<s>\d\d(?:[.,]\d{1,9})?)"
_TIME = re.compile(
    r"(?:^|t|,? (?:at )?|(?<=\d{4})[:_])"  # What separates it from the day.
    rf"(?P<h>\d\d?)(?::(?P<m>\d\d)(?::{_SECOND})?|(?= ?[ap]\.?m)) ?(?:(?P<half>[ap])\.?m\.?)?"
    rf"{_ZONE}(?: ?[\[(][\w/ ]+[\])]| [a-z]{{3,4}})?"  # +01:00 [Europe/Paris]
    r"(?P<year> \d{4})?$"  # Mon Jan 4 09:30:00 UTC 2021
)
_COMPACT_TIME = re.compile(  # 20210104T0930
    rf"(?<=^(?:19|20)\d\d[01]\d[0-3]\d)[t _-]?(?P<h>[0-2]\d)(?P<m>[0-5]\d){_SECOND}?{_ZONE}$"
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR, _FULL_YEAR = r"'?(?P<y>\d{4}|\d\d)", r"(?P<y>(?:1[89]|2[01])\d\d)"
_DAY, _NAME = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<m>[^\W\d_]{3,10})\.?"
_EITHER_ORDER = re.compile(rf"(?P<d>\d\d?)([-/])(?P<m>\d\d?)\2{_YEAR}")  # 03/04/21
_SPELLINGS = [
    re.compile(r"(?P<y>\d{4})([-/.]) ?(?P<m>\d\d?)\2 ?(?P<d>\d\d?)\.?"),  # 2021/1/31
    re.compile(r"(?P<y>\d{4})-(?P<m>\d\d)-(?P<d>\d\d)/\d{4}-\d\d-\d\d"),  # A week, from pandas.
    _EITHER_ORDER,
    re.compile(r"(?P<d>\d\d?)\. ?(?P<m>\d\d?)\. ?(?P<y>\d{4})"),  # 31.1.2021, always day first
    re.compile(r"(?P<d>\d\d)\.(?P<m>\d\d)\.(?P<y>\d\d)"),  # 31.01.21, but not version 1.2.10
    re.compile(rf"{_DAY}(?:[-/ ]| de | of )?{_NAME},?(?:[-/ ]| de )?{_YEAR}"),  # 31 Jan 2021
    re.compile(rf"{_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}"),  # Jan 31, 2021
    re.compile(rf"{_NAME},?[-/ ]?{_YEAR}"),  # Jan-21
    re.compile(rf"{_FULL_YEAR}[-/ ]?{_NAME}(?:[-/ ]{_DAY})?"),  # 2021-Jan
    re.compile(rf"{_FULL_YEAR}(?:[-/](?=\d\d)|[-/ :]?m)(?P<m>\d\d?)"),  # 2021-01, 2021M1
    re.compile(rf"(?P<m>\d\d?)[-/]{_FULL_YEAR}"),  # 1/2021
    re.compile(r"(?P<y>\d{4})[-/ ]?q(?P<q>[1-4])"),  # 2021 Q1
    re.compile(rf"q(?P<q>[1-4])(?:[-/ ]|(?='|\d{{4}})){_YEAR}"),  # Q1 2021
    re.compile(rf"(?P<q>[1-4])q ?{_YEAR}"),  # 1Q21
    re.compile(rf"{_FULL_YEAR}[-/ ]?w(?P<w>\d\d?)(?:-?(?P<d>[1-7]))?"),  # 2021-W04
    re.compile(rf"(?:w|wk|week|cw|kw) ?(?P<w>\d\d?),?[-/ ]{_FULL_YEAR}"),  # Week 4 2021
    re.compile(r"(?P<y>\d{4})[年년] ?(?P<m>\d\d?)[月월] ?(?:(?P<d>\d\d?)[日일])?"),  # 2021年1月
    # 20210131 is a number too, so only a column known to hold dates gets this far.
    re.compile(r"(?P<y>(?:19|20)\d\d)(?:(?P<m>\d\d)(?P<d>\d\d)?)?(?:\.0)?"),
]
_SERIAL = re.compile(r"[1-7]\d{4}(\.\d+)?")  # A spreadsheet's days since 1899-12-30.
_SINCE_1970 = re.compile(r"-?(\d{9,19}(\.\d+)?|\d\.\d+e\+?1\d)")
_ISO = r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-5][0-9](\.[0-9]{1,6})?)?)?"


def parse_dates(texts: Sequence[str] | pd.Series) -> np.ndarray:
    """Return three rows: the texts' local times day-first, the same month-first, and UTC offsets.

    Times are in seconds since 1970, and offsets in seconds. NaN marks a text that is no date in
    that order, or has no offset. A time without a date falls on 1 January 1970. pandas parses the
    ISO 8601 texts all at once, and the rest are parsed one by one.
    """
    cells = pa.array(texts, pa.large_string())
    values = np.full((3, len(cells)), np.nan)
    is_iso = pc.match_substring_regex(cells, f"^({_ISO})$")
    if len(iso := cells.filter(is_iso)):
        times = pd.to_datetime(np.asarray(iso), format="ISO8601", errors="coerce")
        values[:2, np.flatnonzero(is_iso)] = _seconds(times.to_numpy("datetime64[us]"))
    if (rest := np.isnan(values[0])).any():
        values[:, rest] = np.transpose([_parse(text) for text in cells.filter(rest).to_pylist()])
    return values


def local_seconds(moments: pd.Series) -> np.ndarray:
    """Return datetimes as seconds since 1970 in their own local time, whatever their zone."""
    return _seconds(moments.dt.tz_localize(None).to_numpy("datetime64[us]"))


def _seconds(shown: np.ndarray) -> np.ndarray:
    return np.asarray((shown - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def _parse(text: str) -> tuple[float, float, float]:
    """Return one text's three values for `parse_dates`."""
    if not text or len(text) > LONGEST:
        return np.nan, np.nan, np.nan
    whole = text = _WEEKDAY.sub("", " ".join(text.lower().split()))
    seconds, offset = 0.0, np.nan
    if time := _TIME.search(text) or _COMPACT_TIME.search(text):
        parts = time.groupdict("")
        seconds, offset = _time(parts)
        text = text[: time.start()] + parts.get("year", "")
    first, second = _midnights(text) if text else (0, 0)
    if np.isnan(first + seconds) and _SINCE_1970.fullmatch(whole):
        # Seconds, or their thousandths and so on: the first that falls before the year 2286.
        moment = float(whole)
        moment /= next((unit for unit in (1, 1e3, 1e6) if abs(moment) < 1e10 * unit), 1e9)
        return moment, moment, 0
    return first + seconds, second + seconds, offset


@lru_cache(maxsize=50_000)
def _midnights(text: str) -> tuple[float, float]:
    """Return the start of a day in seconds since 1970, read day-first and month-first."""
    if _SERIAL.fullmatch(text):  # Day 25,569 is 1 January 1970.
        seconds = round((float(text) - 25_569) * 86_400)
        return seconds, seconds
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            parts = found.groupdict("1")
            first = _midnight(parts)
            if spelling is _EITHER_ORDER:
                return first, _midnight(parts | {"d": parts["m"], "m": parts["d"]})
            if not np.isnan(first):
                return first, first
    return np.nan, np.nan


def _midnight(parts: dict[str, str]) -> float:
    """Return the start of the day that a match of `_SPELLINGS` names, or NaN if there is none."""
    year, day = int(parts["y"]), int(parts.get("d", 1))
    if len(parts["y"]) == 2:
        year += 1900 if year >= 69 else 2000
    try:
        if "w" in parts:
            moment = datetime.fromisocalendar(year, int(parts["w"]), day)
        elif "q" in parts:
            moment = datetime(year, 3 * int(parts["q"]) - 2, 1)
        else:
            moment = datetime(year, _MONTHS.get(parts["m"]) or int(parts["m"]), day)
    except ValueError:
        return np.nan
    return (moment - _EPOCH) / timedelta(seconds=1)


def _time(parts: dict[str, str]) -> tuple[float, float]:
    """Return a matched time as seconds since midnight, and its offset from UTC in seconds."""
    hour, minute, second = (float(parts[key].replace(",", ".") or 0) for key in "hms")
    half = parts.get("half")
    if hour > (12 if half else 24) or minute > 59 or second >= 61:
        return np.nan, np.nan
    if half:
        hour = hour % 12 + (12 if half == "p" else 0)
    # A name such as IST or CST means several zones, so it says no more than a bare time does.
    offset = _ZONES.get(parts["zone"], np.nan) * 60
    if parts["sign"]:
        minutes = int(parts["zh"]) * 60 + int(parts["zm"] or 0)
        offset = -minutes if parts["sign"] == "-" else minutes
    if abs(offset) > 16 * 60:  # No zone is so far from UTC.
        return np.nan, np.nan
    return hour * 3600 + minute * 60 + second, offset * 60

"""Durations as people and programs write them, in seconds."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from ..times.parsing import LONGEST
from .numbers import Amounts, parse_amounts
from .units import DURATION, SECONDS, unit_key

_SPAN = re.compile(r"(\d+(?:[.,]\d+)?) ?([a-z]+)\.?(?:,? and |,? |:)?")  # 2 hours,
_WITH_COLONS = re.compile(
    r"(?!-\d+[.:])"  # The minus of "-1 days +23:00:00" is the days' alone; that of -1:30 is not.
    r"(?:(?P<days>-?\d+)(?: days?,? \+?|d |[.:]))??"
    r"(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>[0-5]\d(?:[.,]\d+)?)"
)


def parse_durations(texts: Sequence[str]) -> Amounts:
    """As `parse_amounts`, in seconds. A bare number keeps its value and has no unit."""
    amounts = parse_amounts(texts)  # "1,200 s" depends on the decimal mark.
    by_style, units = amounts.by_style, amounts.units
    by_style *= pd.Series(units).map({**SECONDS, "": 1}).to_numpy(float)
    rest = np.isnan(by_style).all(axis=0)
    by_style[:, rest] = [_duration(text) for text in compress(texts, rest)]
    return amounts._replace(units=np.where(rest | (units != ""), DURATION, ""))


def _duration(text: str) -> float:
    """Seconds in "1h 41m", "PT1H41M", "1:41:00", "2 days 01:41:00" or, as minutes, "10:41"."""
    text = text.lower()
    if len(text) > LONGEST:
        return np.nan
    if found := _WITH_COLONS.fullmatch(text):
        parts = (float((part or "0").replace(",", ".")) for part in found.groups())
        return float(np.dot(list(parts), (86_400, 3600, 60, 1)))
    if text.startswith("-"):
        return -_duration(text[1:].lstrip("-"))
    if re.fullmatch(r"p(\d+[wd])*(t\d.*)?", text):  # Before the T, an M would be months.
        text = text[1:].replace("t", "")
    text = re.sub(r"(?<=\dh)\d\d$", r"\g<0>m", text)  # 1h30
    if not text or _SPAN.sub("", text):
        return np.nan
    spans = _SPAN.findall(text)
    return sum(float(n.replace(",", ".")) * SECONDS.get(unit_key(u), np.nan) for n, u in spans)

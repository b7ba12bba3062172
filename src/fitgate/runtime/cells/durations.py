"""Durations as people and programs write them, in seconds."""

import re
from collections.abc import Sequence

import numpy as np

from .numbers import Amounts, parse_amounts
from .units import DURATION, SECONDS, unit_key

_SPAN = re.compile(r"(\d+(?:[.,]\d+)?) ?([a-z]+)\.?(?:,? and |,? |:)?")
_CLOCK = re.compile(
    r"(?!-\d+[.:])(?:(-?\d+)(?: days?,? \+?|d |[.:]))??(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)"
)


def parse_durations(texts: Sequence[str]) -> Amounts:
    """As `parse_amounts`. A bare number is in seconds already."""
    amounts = parse_amounts(texts)
    ways, unread = amounts.ways, np.isnan(amounts.ways).all(axis=0)
    for unit, at in amounts.units.items():
        ways[:, at] *= SECONDS.get(unit, np.nan)  # "1,200 s" depends on the decimal mark.
        unread[at] = unit not in SECONDS
    ways[:, unread] = [_duration(texts[at]) for at in np.flatnonzero(unread).tolist()]
    named = np.concatenate([np.flatnonzero(unread), *amounts.units.values()])
    return Amounts(ways, {DURATION: named}, amounts.bounds)


def _duration(text: str) -> float:
    """Seconds in "1h 41m", "PT1H41M", "1:41:00", "2 days 01:41:00" or, as minutes, "10:41"."""
    text = text.lower()
    if len(text) > 60:
        return np.nan
    if clock := _CLOCK.fullmatch(text):
        parts = (float((part or "0").replace(",", ".")) for part in clock.groups())
        return float(np.dot(list(parts), (86_400, 3600, 60, 1)))
    if text.startswith("-"):
        return -_duration(text[1:].lstrip("-"))
    if re.fullmatch(r"p(\d+[wd])*(t\d.*)?", text):  # Before the T, an M would be months.
        text = text[1:].replace("t", "")
    text = re.sub(r"(?<=\dh)\d\d$", r"\g<0>m", text)
    if not text or _SPAN.sub("", text):
        return np.nan
    spans = _SPAN.findall(text)
    return sum(float(n.replace(",", ".")) * SECONDS.get(unit_key(u), np.nan) for n, u in spans)

"""Ticks for an axis of dates: on round times, and labelled to suit the span."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Spacing:
    """Ticks at multiples of one of NumPy's units of time, and their strftime patterns."""

    unit: str
    multiples: tuple[int, ...]
    label: str
    turn: str  # The label where the next larger unit begins, such as the year at January.
    larger: str  # A pattern that changes when that unit does.
    context: str  # What the labels leave out.
    offset: int = 0  # From 1970-01-01 to a round time: a Monday, or the year 2000.


SPACINGS = (
    Spacing("s", (1, 2, 5, 10, 15, 30), ":%S", "%H:%M", "%M", "%d %b %Y"),
    Spacing("m", (1, 2, 5, 10, 15, 30), "%H:%M", "%b %d", "%d", "%d %b %Y"),
    Spacing("h", (1, 2, 3, 6, 12), "%H:%M", "%b %d", "%d", "%d %b %Y"),
    Spacing("D", (1, 2, 4, 7, 14), "%d", "%b %d", "%m", "%b %Y", offset=4),
    Spacing("M", (1, 2, 3, 4, 6), "%b", "%Y", "%Y", "%Y"),
    Spacing("Y", (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000), "%Y", "%Y", "", "", offset=30),
)
MOST_TICKS = 9


def date_ticks(moments: np.ndarray, letters: float) -> tuple[dict[float, str], str]:
    """Return labels by their positions, and the dates that the labels leave out.

    The ticks are the closest whose labels stay apart on an axis that is `letters` long, but no
    closer than the moments are: monthly values get no ticks for days.
    """
    distinct = np.unique(moments)
    first, last = distinct[0], distinct[-1]
    closest = np.diff(distinct).min() if len(distinct) > 1 else np.timedelta64(0, "s")
    for spacing in SPACINGS:
        for multiple in spacing.multiples:
            ticks = _round_times(first, last, spacing, multiple)
            if len(ticks) < 2 or np.diff(ticks).max() < closest:
                continue
            labels = _labels(ticks, spacing)
            room = letters * (np.diff(ticks).min() / (last - first))
            if all(len(left + right) / 2 + 1 <= room for left, right in pairwise(labels)):
                ends = (_spell(pd.Timestamp(end), spacing.context) for end in (first, last))
                context = " to ".join(dict.fromkeys(ends)) if spacing.context else ""
                return dict(zip(ticks.astype(float).tolist(), labels, strict=True)), context
    # One moment, or a few with no two round times among them.
    return {float(first.astype(float)): str(np.datetime_as_string(first, "auto"))}, ""


def _round_times(
    first: np.datetime64, last: np.datetime64, spacing: Spacing, multiple: int
) -> np.ndarray:
    """Return the round times in a range, or none if there are more than an axis can show."""
    unit = f"M8[{spacing.unit}]"
    start, stop = np.array([first, last]).astype(unit).astype(np.int64).tolist()
    numbers = range(start + (spacing.offset - start) % multiple, stop + 1, multiple)
    ticks = np.array(numbers if len(numbers) <= MOST_TICKS else [], unit).astype(first.dtype)
    return np.asarray(ticks[ticks >= first])


def _labels(ticks: np.ndarray, spacing: Spacing) -> list[str]:
    """Return each tick's label, which names the larger unit where that has changed."""
    times = pd.DatetimeIndex(ticks)
    before = times[0] - (times[1] - times[0])
    labels = []
    for earlier, time in pairwise([before, *times]):
        turns = earlier.strftime(spacing.larger) != time.strftime(spacing.larger)
        labels.append(_spell(time, spacing.turn if turns else spacing.label))
    return labels


def _spell(time: pd.Timestamp, pattern: str) -> str:
    """As strftime, but a day has no leading zero, with which "Mar 1 08" would read as a year."""
    return str(time.strftime(pattern.replace("%d", str(time.day))))

"""What the calendar says of new rows: a mistyped year, and what happened a year before."""

import math

import numpy as np
import pandas as pd

from fitgate.monitoring.limits import MIN_FACTOR
from fitgate.monitoring.summaries import SECONDS_A_DAY

MONTH = 28 * SECONDS_A_DAY  # Whole weeks, so that each weekday counts alike.
# To the same date and the same weekday, and a week to either side, as a holiday's week may move.
YEARS = tuple(days * SECONDS_A_DAY for days in (365.25, 364, 357, 371))
MAX_STRAYS = 0.125  # Of the times. More are a period of their own, after a pause.


def first_stray(times: np.ndarray) -> int | None:
    """Return where a few last times begin that lie further on than all the others span.

    The times are sorted. Negate and reverse them to test the first few.
    """
    start = int(np.diff(times, prepend=times[0]).argmax())
    is_few = len(np.unique(times[start:])) < MAX_STRAYS * len(np.unique(times))
    is_far = times[start] - times[start - 1] > times[start - 1] - times[0]
    return start if is_few and is_far else None


def steps_at(levels: pd.Series, first: float, last: float) -> tuple[float, list[float]]:
    """Return the step that some levels take at a run of times, and those of a year earlier.

    `levels` is indexed by sorted times in seconds. A step is the logarithm of the mean level in the
    run's first month over that in the month before it.
    """
    times = levels.index.to_numpy(float)
    during = times[(times >= first) & (times <= min(last, first + MONTH))]
    before = times[times < first]
    if not (len(during) and len(before)):
        return math.nan, []
    before = before[before >= before[-1] - MONTH]
    floor = 0.01 * levels.abs().mean() or 1  # So that a fall to zero has a size.

    def step(shift: float) -> float:
        now, then = (np.abs(np.interp(at - shift, times, levels)).mean() for at in (during, before))
        return math.log((now + floor) / (then + floor))

    return step(0), [step(year) for year in YEARS if before[-1] - year >= times[0]]


def explains(earlier: float, step: float, surprise: float) -> bool:
    """Whether an `earlier` step accounts for half of the `surprise` in this `step`.

    A third will do if that step was large too, since an event is deeper in one year than the next.
    """
    return (step - earlier) / surprise < (2 / 3 if abs(earlier) > math.log(MIN_FACTOR) else 1 / 2)

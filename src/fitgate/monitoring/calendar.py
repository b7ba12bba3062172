"""Two checks by the calendar: for mistyped years, and for changes that come every year."""

import math

import numpy as np
import pandas as pd

from fitgate.monitoring.summaries import SECONDS_A_DAY
from fitgate.monitoring.thresholds import (
    MAX_OUTLYING_TIMES,
    MIN_LEVEL_RATIO,
    MIN_YEARLY_SHARE,
    MIN_YEARLY_SHARE_OF_EVENT,
)

MONTH = 28 * SECONDS_A_DAY  # Whole weeks, so that each weekday counts equally.
# To the same date, to the same weekday, and a week to either side, as a holiday's week may move.
YEAR_LAGS = tuple(days * SECONDS_A_DAY for days in (365.25, 364, 357, 371))
LOG_OFFSET = 0.01  # Of the mean level. It is added before a logarithm is taken, to allow for zeros.


def first_outlying_time(times: np.ndarray) -> int | None:
    """Return where the outliers begin at the end of some sorted times, if there are any.

    They are a few times after a gap that is longer than the range of all the others, as in Dixon's
    gap test. Negate and reverse the times to test the first few.
    """
    gaps = np.diff(times, prepend=times[0])
    start = int(gaps.argmax())
    are_few = len(np.unique(times[start:])) < MAX_OUTLYING_TIMES * len(np.unique(times))
    are_far = gaps[start] > times[start - 1] - times[0]
    return start if are_few and are_far else None


def yearly_changes(levels: pd.Series, first: float, last: float) -> tuple[float, list[float]]:
    """Return the change in level at the times from `first` to `last`, and those a year earlier.

    `levels` is indexed by sorted times in seconds. A change is the log ratio of the mean level in
    the first month to that in the month before. There is an earlier one for each of YEAR_LAGS that
    the levels reach back to.
    """
    times = levels.index.to_numpy(float)
    during = times[(times >= first) & (times <= min(last, first + MONTH))]
    before = times[times < first]
    if not (len(during) and len(before)):
        return math.nan, []
    before = before[before >= before[-1] - MONTH]
    offset = LOG_OFFSET * levels.abs().mean() or 1

    def log_level(at: np.ndarray) -> float:
        return math.log(np.abs(np.interp(at, times, levels)).mean() + offset)

    lags = [lag for lag in YEAR_LAGS if before[-1] - lag >= times[0]]
    now, *earlier = (log_level(during - lag) - log_level(before - lag) for lag in (0, *lags))
    return now, earlier


def explains(earlier: float, change: float, unexpected: float) -> bool:
    """Return whether an `earlier` change accounts for enough of what is `unexpected` in this one.

    All three are log ratios.
    """
    explained_share = 1 - (change - earlier) / unexpected
    was_event = abs(earlier) > math.log(MIN_LEVEL_RATIO)
    return explained_share > (MIN_YEARLY_SHARE_OF_EVENT if was_event else MIN_YEARLY_SHARE)

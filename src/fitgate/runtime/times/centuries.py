"""The century of years that are written with two digits."""

import numpy as np
import pandas as pd

from .parsing import local_seconds

LAST_YEAR = 2068  # As in POSIX, 69 is 1969 and 68 is 2068, unless the column shows otherwise.
LATEST_START = 2040  # Dates may run on further, as those of loans do, but none start so late.
NEIGHBOURS = 5  # Years. Where 68 and 69 are no further apart, one run of years goes across them.


def last_year_of(seconds: np.ndarray) -> int:
    """Return the last of the hundred years that dates lie in, which were read up to `LAST_YEAR`.

    Births from 45 to 05, or months from 60 to 24, are one run. It ends at its widest gap.
    """
    years = np.unique(_years(seconds[np.isfinite(seconds)]))
    if len(years) and years[0] >= LATEST_START:
        return LATEST_START - 1
    if len(years) < 2 or years[0] + 100 - years[-1] > NEIGHBOURS:
        return LAST_YEAR
    gaps = np.diff(years)[years[:-1] < LATEST_START]
    widest = len(gaps) - 1 - gaps[::-1].argmax()  # Of equal gaps, the latest.
    return int(years[widest] + gaps[widest] // 2)


def has_short_year(texts: pd.Series) -> np.ndarray:
    """Return which texts of dates lack a year of four digits."""
    return np.asarray(~texts.str.contains(r"\d{4}"))


def moved_back(seconds: np.ndarray, last_year: int) -> np.ndarray:
    """Return times in seconds since 1970, with those after `last_year` a century earlier."""
    is_late = _years(np.nan_to_num(seconds)) > last_year
    earlier = pd.Series(pd.to_datetime(seconds[is_late], unit="s")) - pd.DateOffset(years=100)
    moved = seconds.copy()
    moved[is_late] = local_seconds(earlier)
    return moved


def _years(seconds: np.ndarray) -> np.ndarray:
    return np.asarray(seconds.astype("int64").astype("M8[s]").astype("M8[Y]").astype(int) + 1970)

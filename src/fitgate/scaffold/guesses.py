"""What init proposes from a cleaned table: how to split it and which candidates suit it."""

import re

import numpy as np
import pandas as pd

from fitgate.config import Splitting
from fitgate.errors import quote
from fitgate.tables.cleaning import Cleaned
from fitgate.tables.inference import words

_SUBJECT = re.compile(
    r"(subject|patient|participant|person|customer|user|student|animal)( (id|no|number|code|#))?"
    r"|.*\b(id|uuid)"
)


def guess_split(cleaned: Cleaned) -> tuple[Splitting, str]:
    """The split, and the reason for it where it is not the random one."""
    rows, features = cleaned.rows, cleaned.reading.features
    for name in (column.name for column in features if column.kind == "date"):
        if _is_time_series(rows[name]):
            reason = f"{quote(name)} looks like a time series, so the latest rows are the test."
            return Splitting(method="time", column=name), reason
    for name in (column.name for column in features if _SUBJECT.fullmatch(words(column.name))):
        subjects = rows[name].nunique()
        if 10 <= subjects <= len(rows) / 1.5 and rows[name].notna().all():
            reason = f"{quote(name)} names {subjects:,} subjects, so each stays on one side."
            return Splitting(method="group", column=name), reason
    return Splitting(), ""


def _is_time_series(moments: pd.Series) -> bool:
    """Dates that stand in order, or that tick evenly with about as many rows each time."""
    counts = moments.value_counts().sort_index()
    is_time_of_day = moments.dt.normalize().nunique() == 1
    if len(counts) < 20 or moments.isna().mean() > 0.02 or is_time_of_day:
        return False
    given = moments.dropna()
    if given.is_monotonic_increasing or given.is_monotonic_decreasing:
        return True
    gaps = np.diff(counts.index) / np.timedelta64(1, "s")
    ticks = (np.abs(gaps / np.median(gaps) - 1) < 0.15).mean()
    return bool(ticks > 0.75 and (counts == counts.median()).mean() > 0.8)


def guess_log(target: pd.Series) -> str | None:
    """The target transform that these values allow."""
    return "log" if target.min() > 0 else "log1p" if target.min() == 0 else None

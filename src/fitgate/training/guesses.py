"""What a cleaned table says of its own split, and of its markers of a missing value."""

import re

import numpy as np
import pandas as pd

from fitgate.config import Splitting
from fitgate.runtime.errors import quote, some
from fitgate.tables.cleaning import Cleaned
from fitgate.tables.possible_types import words

_SUBJECT = re.compile(
    r"(subject|patient|participant|person|customer|user|student|animal)( (id|no|number|code|#))?"
    r"|.*\b(id|uuid)"
)


def guess_split(cleaned: Cleaned) -> tuple[Splitting, str]:
    """The split, and the reason for it where it is not the random one."""
    rows, features = cleaned.rows, cleaned.schema.features
    for column in features:
        if {label.lower() for label in column.labels} == {"train", "test"} and column.complete:
            reason = f"{quote(column.name)} marks the test rows, so those are the test."
            return Splitting(method="given", column=column.name), reason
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


def guess_markers(rows: pd.DataFrame) -> tuple[tuple[str, ...], list[str]]:
    """Numbers that stand for a missing value, and notices of those and of less certain ones.

    A marker recurs far below all other values, and is all nines or does so in several columns.
    """
    found: dict[str, list[str]] = {}
    for name, values in rows.select_dtypes(float).items():
        lowest = values.min()
        rest = values[values > lowest]
        recurs = lowest <= -9 and lowest % 1 == 0 and (values == lowest).sum() > 2
        if recurs and rest.nunique() > 5 and rest.min() - lowest > max(rest.std(), -lowest / 2):
            found.setdefault(f"{lowest:.0f}", []).append(str(name))
    markers = tuple(m for m, names in found.items() if len(names) > 2 or re.fullmatch("-99+", m))
    return markers, [
        f"{marker} stands far below all other values in {some(map(quote, names), 3)}. "
        + ("Read as missing; see" if marker in markers else "If it means missing, add it to")
        + " data.missing."
        for marker, names in found.items()
    ]

"""Guessing, from a cleaned table, how to split it and which numbers mark a missing value."""

import math
import re

import numpy as np
import pandas as pd

from fitgate.config import Splitting
from fitgate.runtime.errors import quote, some
from fitgate.runtime.times.forms import TIME_INDEX
from fitgate.runtime.times.inference import YEARS, calendar_of_numbers
from fitgate.tables.cleaning import NAMELESS, Cleaned
from fitgate.tables.possible_types import words
from fitgate.training.subjects import LEAST_ROWS_EACH, LEAST_SUBJECTS

_ID = re.compile(
    r"(subject|patient|participant|person|customer|user|student|animal)( (id|no|number|code|#))?"
    r"|.*\b(id|uuid)"
)
_PERIOD = re.compile(r"week|wk|month|quarter|period|yyyy")
LEAST_MOMENTS = 20  # Fewer distinct dates are batches or terms more often than a series.
LEAST_DAYS = 8  # To fill a test set of a fifth, five folds and the rows before them.
LEAST_YEARS = 5  # One to test, three folds, and one before them.
# Times are taken for a panel's if they are evenly spaced, and either each has as many rows or the
# file steps through them in runs. Each limit is a judgement, and is the share that must be regular.
MIN_EVEN_GAPS = 0.75  # Of the gaps between distinct times. It allows for weekends.
MIN_EQUAL_COUNTS = 0.8  # Of the distinct times, by their numbers of rows.
MIN_STEPS_TO_NEXT = 0.7  # Of the steps from one row to the next.
DATE_GAP_TOLERANCE = 0.15  # Months differ in length by a tenth.
YEAR_COUNT_TOLERANCE = 0.05  # A few members of a yearly panel may come and go.
MAX_BLANK_DATES = 0.02  # Of the rows. A split by time drops them.


def guess_split(cleaned: Cleaned) -> tuple[Splitting, str]:
    """Return the split that suits the table, with its reason or a doubt, if there is one."""
    rows, features = cleaned.rows, cleaned.schema.features
    for column in features:
        if {label.lower() for label in column.labels} == {"train", "test"} and column.complete:
            reason = f"{quote(column.name)} marks the test rows, so those are the test."
            return Splitting(method="given", column=column.name), reason
    times = _time_columns(cleaned)
    for name, moments in times.items():
        if _is_time_series(moments):
            reason = f"{quote(name)} looks like a time series, so the latest rows are the test."
            return Splitting(method="time", column=name), reason
    years = [column.name for column in features if _are_years(rows[column.name])]
    for name in years:
        if _is_yearly(rows[name]):
            reason = f"{quote(name)} counts years, so the latest are the test."
            later = rows[name].nunique() - math.ceil(rows[name].nunique() * Splitting().test_size)
            folds = min(Splitting().folds, later - 1)
            return Splitting(method="time", column=name, folds=folds), reason
    days = {name: moments.dt.normalize().nunique() for name, moments in times.items()}
    days = {name: count for name, count in days.items() if count >= LEAST_DAYS}
    days |= {name: rows[name].nunique() for name in years if _is_named_year(name)}
    return Splitting(), _doubt_about_time(max(days, key=days.__getitem__)) if days else ""


def guess_groups(cleaned: Cleaned) -> tuple[Splitting, str] | None:
    """Return a split by a column that is named as an id and repeats, which is then no feature."""
    for name in (c.name for c in cleaned.schema.features if _ID.fullmatch(words(c.name))):
        values = cleaned.rows[name]
        if (
            LEAST_SUBJECTS <= values.nunique() <= len(values) / LEAST_ROWS_EACH
            and not values.hasnans
        ):
            reason = (
                f"{quote(name)} names {values.nunique():,} subjects, so each stays on one side."
            )
            return Splitting(method="group", column=name), reason
    return None


def _time_columns(cleaned: Cleaned) -> dict[str, pd.Series]:
    """Return, as dates, the features and any index that hold times, such as the week 202351."""
    rows, found = cleaned.rows, {}
    names = [column.name for column in cleaned.schema.features]
    if cleaned.report.left_out.get(TIME_INDEX) == NAMELESS:
        names.append(TIME_INDEX)
    for name in names:
        values = rows[name]
        if values.dtype.kind == "M":
            found[name] = values
        elif values.dtype.kind == "f" and _PERIOD.search(words(name)) and values.count():
            calendar = calendar_of_numbers(values.dropna().drop_duplicates())
            if calendar.unit != "number":  # Only their order and spacing count, so ranks will do.
                found[name] = pd.to_datetime(values.rank(method="dense"), unit="D")
    return found


def _are_years(values: pd.Series) -> bool:
    if values.dtype.kind != "f" or (values % 1 > 0).any() or values.nunique() < LEAST_YEARS:
        return False
    return _is_named_year(str(values.name)) or bool(values.dropna().between(*YEARS).all())


def _is_named_year(name: str) -> bool:
    return words(name) in ("year", "yr")


def _is_yearly(years: pd.Series) -> bool:
    """Whether years date the rows, as in a panel, and are no trait such as the year of birth."""
    counts = years.value_counts().sort_index()
    gaps, steps = np.diff(counts.index), np.abs(np.diff(years))
    gap, steps = np.median(gaps), steps[steps > 0]
    is_balanced = _share_near(counts, counts.median(), YEAR_COUNT_TOLERANCE) > MIN_EQUAL_COUNTS
    is_in_runs = len(steps) > len(counts) and _share_near(steps, gap) > MIN_STEPS_TO_NEXT
    is_sorted = len(steps) < len(counts) >= LEAST_DAYS and years.min() >= YEARS[0]
    is_even = _share_near(gaps, gap) > MIN_EVEN_GAPS
    return bool(is_even and (is_balanced or is_in_runs or is_sorted) and not years.hasnans)


def _is_time_series(moments: pd.Series) -> bool:
    """Whether dates stand in order, or are those of a panel."""
    counts = moments.value_counts().sort_index()
    is_time_of_day = moments.dt.normalize().nunique() == 1
    if len(counts) < LEAST_MOMENTS or moments.isna().mean() > MAX_BLANK_DATES or is_time_of_day:
        return False
    given = moments.dropna()
    if given.is_monotonic_increasing or given.is_monotonic_decreasing:
        return True
    gaps = np.diff(counts.index) / np.timedelta64(1, "s")
    gap, steps = np.median(gaps), given.diff().abs().dt.total_seconds()
    is_balanced = _share_near(counts, counts.median()) > MIN_EQUAL_COUNTS
    is_in_runs = _share_near(steps, gap, DATE_GAP_TOLERANCE) > MIN_STEPS_TO_NEXT
    is_even = _share_near(gaps, gap, DATE_GAP_TOLERANCE) > MIN_EVEN_GAPS
    return is_even and (is_balanced or is_in_runs)


def _share_near(values: np.ndarray | pd.Series, usual: float, tolerance: float = 0) -> float:
    """Return the share of the values that are within a relative tolerance of the usual one."""
    return float(np.mean(np.abs(values / usual - 1) <= tolerance))


def _doubt_about_time(name: str) -> str:
    return (
        f"The split ignores {quote(name)}, whose dates do not look like a time series. If the "
        f"model will predict later rows, its scores are too good: set split.method to time and "
        f"split.column to {quote(name)}."
    )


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
    notices = []
    for marker, names in found.items():
        advice = "Read as missing; see" if marker in markers else "If it means missing, add it to"
        where = some(map(quote, names), 3)
        notices.append(
            f"{marker} stands far below all other values in {where}. {advice} data.missing."
        )
    return markers, notices

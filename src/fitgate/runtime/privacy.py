"""The rules that keep a table's rows out of what is handed on: a model, a page or a record.

They are those of statistical disclosure control. A label needs a minimum count. Numbers and dates
are top-coded before anything is learnt from them, or one extreme cell would show in every mean and
deviation. A figure is rounded, or it could be a cell, or give one by its change from the last.
"""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .errors import quote

# The fewest rows behind a leaf, a support point, a label or a term. The mean of two gives one row
# away to whoever knows the other. It costs about 2% of accuracy, and `kernel` alone 4%.
MIN_ROWS = 3
# In a shorter table ordinary values would be top-coded: of 12 normal ones, one in 15 already is.
MIN_TOP_CODED_ROWS = 4 * MIN_ROWS
TAIL_ROWS = 10  # They give the scale of a tail to within a third.
# A figure is rounded to between 20 and 200 steps of its column's spread. From a few hundred rows
# on, one more row then moves a mean by less than a step.
STEPS_IN_SPREAD = 20
SAMPLE_ROWS = 100_000  # Enough to place a quartile.


def common_labels(values: pd.Series) -> pd.Series:
    """Count the rows of each label that has at least MIN_ROWS, commonest first, then by name."""
    counts = values.value_counts()
    counts = counts[counts >= MIN_ROWS]
    by_name = counts.set_axis(counts.index.astype("str")).sort_index()
    return by_name.sort_values(ascending=False, kind="stable")


def inner_range(values: np.ndarray) -> tuple[Any, Any]:
    """Return the lowest and highest number or date that MIN_ROWS rows reach; blanks if none do."""
    given, ends = values[~np.isnan(values)], [MIN_ROWS - 1, -MIN_ROWS]
    if len(given) < 2 * MIN_ROWS - 1:
        return tuple(np.full(2, None, values.dtype))
    return tuple(np.partition(given, ends)[ends])


def outer_range(values: np.ndarray) -> tuple[float, float]:
    """Return round ends to stand for the least and the greatest number, which play no part in them.

    A new value falls outside them about as often as outside the true ones.
    """
    ordered = np.sort(values[~np.isnan(values)]).clip(*inner_range(values))
    if not len(ordered) or np.isnan(ordered[0]):
        return math.nan, math.nan
    return 0.0 - _end_of_tail(-ordered[::-1]), _end_of_tail(ordered)


def _end_of_tail(ordered: np.ndarray) -> float:
    """Return the last value plus the scale of an exponential tail that is censored there."""
    tail = ordered[-TAIL_ROWS - MIN_ROWS :]
    last, scale = float(tail[-1]), float(((tail - tail[0]) / TAIL_ROWS).sum())
    scale = min(scale, -last / 2) if last <= 0 else scale  # A column keeps its sign.
    end = rounded(last + scale, 2 * scale)
    whole = np.round if last > 0 else np.floor
    return end if (tail % 1).any() else float(whole(end))


def top_coded(values: np.ndarray) -> np.ndarray:
    """Return numbers or dates with none further beyond their inner range than that is wide.

    That changes at most two values at each end, and in most columns none. A column with too few
    values to have such a range becomes blank.
    """
    if len(values) < MIN_TOP_CODED_ROWS:
        return values
    low, high = inner_range(values)
    with np.errstate(over="ignore"):
        return values.clip(low - (high - low), high + (high - low))


def is_far(values: np.ndarray) -> np.ndarray:
    """Mark the numbers that top-coding moves."""
    return np.asarray(np.abs(top_coded(values) - values) > 0)


def top_coded_columns(rows: pd.DataFrame) -> pd.DataFrame:
    """Return typed rows with each column of numbers or dates top-coded. No other is copied."""
    rows = rows.copy(deep=False)
    for name, column in rows.items():
        if column.dtype.kind in "fM":
            coded = top_coded(values := column.to_numpy())
            if not np.array_equal(coded, values, equal_nan=True):
                rows[name] = coded
    return rows


def rounded(figure: float, spread: float) -> float:
    """Round a mean or another summary to a power of ten that is small beside a `spread`."""
    if not 0 < spread < math.inf:
        return float(figure)
    return round(float(figure), -math.floor(math.log10(spread) - math.log10(STEPS_IN_SPREAD)))


def rounded_like(figures: Iterable[float], values: np.ndarray) -> list[float]:
    """Round quantiles or means of some values to two digits or more, unless MIN_ROWS rows are so.

    Those of whole numbers are whole.
    """
    given = values[~np.isnan(values)]
    given = given[:: 1 + len(given) // SAMPLE_ROWS]
    distinct, counts = np.unique(given, return_counts=True)
    common, is_whole = set(distinct[counts >= MIN_ROWS].tolist()), not (distinct % 1).any()
    spread = float(np.ptp(np.quantile(given, [0.25, 0.75]))) if len(given) else 0
    found = (
        figure if figure in common else rounded(figure, min(spread or math.inf, 2 * abs(figure)))
        for figure in figures
    )
    return [float(np.round(figure) if is_whole else figure) for figure in found]


def without_cells(message: str, names: Iterable[str]) -> str:
    """Return a message for a page or a record, with all that it quotes taken out but `names`.

    A cell may hold quotation marks itself, so all goes from the first such mark to the last.
    """
    kept = [re.escape(quote(name)) for name in names if f'"{str(name)[:60]}' in message]
    pattern = "|".join([*sorted(kept, key=len, reverse=True), r'(?<=^Read the sheet )"[^"]*"', '"'])
    marks = [found.start() for found in re.finditer(pattern, message) if found[0] == '"']
    return f'{message[: marks[0]]}"…"{message[marks[-1] + 1 :]}' if marks else message


def without_labels(message: str, rows: pd.DataFrame) -> str:
    """Return a library's message with each label or text of these rows that it quotes taken out."""
    for _, column in rows.select_dtypes(["category", "str"]).items():
        for text in column.dropna().unique():
            message = message.replace(repr(text), "'…'").replace(f'"{text}"', '"…"')
    return message

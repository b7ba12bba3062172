"""Finding the rows of one file that sum up others."""

import re

import numpy as np
import pandas as pd

from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.parsing import parse
from fitgate.runtime.cells.text import distinct_texts

_TOTAL = (
    r"(?:(?:grand|sub|sous)[- ]?)?tota{1,2}l[es]{0,2}|sum|somme|suma|razem|toplam|"
    r"(?:zwischen|gesamt)?summe|(?:ins)?gesamt[a-z]*|ergebnis|итого|всего|[合小总總][計计]|[합소]계"
)
_AMONG_WORDS = rf"(?i)(?:^|[ (*_:-])(?:{_TOTAL})(?:$|[ )*_:-])"
_GROUP_MEAN = r". [Aa]verage$"
_ALONE = rf"(?i)[ *]*(?:{_TOTAL})[ *:]*"
_MEAN = re.compile(r"(?i)\W*(average|avg|mean|mittelwert|durchschnitt|moyenne|all|overall)\W*")
LAST = 5  # Only these rows may be a mean.
MOST_COLUMNS = 12


def labels(cells: pd.DataFrame) -> np.ndarray:
    """Three masks of rows: all such as "North Total", "Total" alone, and "North Average"."""
    is_labelled, is_alone, is_average = np.zeros((3, len(cells)), bool)
    for position, (_, column) in enumerate(cells.items()):
        starts_with_digit = str(column.iloc[0]).lstrip("-")[:1].isdigit()
        if column.dtype.kind in "biufmM" or (starts_with_digit and position > 2):
            continue
        texts = _texts(column)
        if (has_word := texts.str.contains(f"{_AMONG_WORDS}|{_GROUP_MEAN}").to_numpy()).any():
            is_labelled |= has_word & (texts.str.len() <= 60).to_numpy()
            is_alone |= texts.str.fullmatch(_ALONE).to_numpy()
            is_average |= texts.str.contains(_GROUP_MEAN).to_numpy()
        for row in range(len(texts))[-LAST:]:
            text = texts.iloc[row]
            if _MEAN.fullmatch(text) and (texts == text).sum() == 1:  # Not Good, Average and Poor.
                is_alone[row] = True
    return np.stack([is_labelled | is_alone, is_alone, is_average])


def labelled_totals(cells: pd.DataFrame) -> pd.Index:
    """A film is named "Total Recall", so most rows with such a label must also act like totals."""
    is_labelled, is_alone, is_average = labels(cells)
    at, is_data = np.flatnonzero(is_labelled), ~is_labelled
    columns: list[np.ndarray] = []
    for _, column in cells.items():
        columns += _numbers(column) if len(columns) < MOST_COLUMNS else []
    if not columns or not len(at) or is_data.sum() < 2:
        return cells.index[:0]
    values = np.column_stack(columns)
    own, data = values[at], np.where(is_data[:, None], values, np.nan)
    is_bare = is_alone[at] & (is_alone.sum() <= 3)  # More may be a brand.
    before_first = ((1, 0), (0, 0))
    sums = np.pad(np.nancumsum(data, axis=0), before_first)
    sizes = np.pad(np.isfinite(data).cumsum(axis=0), before_first)
    varies = np.fmax.reduce(data) > np.fmin.reduce(data)

    def sums_up(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """For each labelled row, whether it holds the sums or means of its stretch of rows."""
        total, size = sums[end] - sums[start], sizes[end] - sizes[start]
        is_sum = _is_near(own, total) & (size > 0) & (own != 0)
        is_mean = _is_near(own, total / np.maximum(size, 1)) & (size > 1)
        fitting, given = (is_sum | is_mean).sum(axis=1), np.isfinite(own).sum(axis=1)
        may_be_mean = is_bare | (is_average[at] & (fitting == given))
        is_sure = (is_sum & (size > 1)).any(axis=1)
        is_sure |= (is_mean & varies).any(axis=1) & may_be_mean
        return np.asarray(is_sure & (fitting >= given / 3))

    # A bare "Total" needs no sum if it leaves gaps, or tops every row: some may be filtered out.
    is_full = [(_texts(column) != "").to_numpy() for _, column in cells.iloc[:, :50].items()]
    has_gap = np.any([~full[at] & full[is_data].all() for full in is_full], axis=0)
    is_top = (own > 1.5 * np.fmax.reduce(np.abs(data))).any(axis=1)
    is_grand = sums_up(np.zeros_like(at), np.full_like(at, len(cells))) & ~is_average[at]
    is_grand |= is_bare & (has_gap | is_top)
    previous, following = np.append(0, at[:-1]), np.append(at[1:], len(cells))
    fits = is_grand | (has_gap & is_alone[at]) | sums_up(previous, at) | sums_up(at, following)
    return cells.index[at if fits.mean() >= 0.5 else at[is_grand]]


def unlabelled_totals(target: pd.Series) -> pd.Index:
    """Sums below or above their rows, through the whole table, whatever their label or language."""
    for values in _numbers(target):
        given = pd.Series(values, target.index).dropna()
        for series in (given, given.iloc[::-1]):
            if found := _sums_below(series.to_numpy()):
                return series.index[found]
    return target.index[:0]


def _sums_below(values: np.ndarray) -> list[int]:
    """The positions of a last sum of all, or of sums that follow one another to the end."""
    last = len(values) - 1
    is_large = last > 5 and values[last] > 2 * np.abs(values[:last]).max()
    if is_large and _is_near(values[last], values[:last].sum(), 1e-4):
        return [last]
    found, start = list[int](), 0
    while start < last - 1 and len(found) < 2000:
        part = values[start : start + 100_000]
        is_sum = _is_near(part[1:], np.cumsum(part)[:-1], 1e-4)
        is_sum &= part[1:] > 1.2 * np.maximum.accumulate(np.abs(part))[:-1]
        if not is_sum.any():
            break
        found.append(start + 1 + int(is_sum.argmax()))
        start = found[-1] + 1
    if len(found) < 2 or start < 4 * len(found):  # Small counts add up by chance.
        return []
    if start == last and _is_near(values[last], values[found].sum(), 1e-4):
        return [*found, last]
    return found if start > last else []


def _texts(column: pd.Series) -> pd.Series:
    if column.dtype == "str":
        return column.fillna("")
    codes, texts = distinct_texts(column)
    return texts.iloc[codes]


def _numbers(cells: pd.Series) -> list[np.ndarray]:
    """A column's values under each decimal mark that reads most of it."""
    for part in (cells.iloc[:50], cells):  # The first rows spare parsing a column of labels.
        parsed = parse(part, Column(name="", kind="number"), ())
        ways = parsed.ways[:, parsed.codes]
        read = np.isfinite(ways).sum(axis=1)
        if read.max() <= len(part) / 2:
            return []
    return [ways[0]] if np.array_equal(ways[0], ways[1], True) else list(ways[read == read.max()])


def _is_near(values: np.ndarray, expected: np.ndarray, share: float = 1e-3) -> np.ndarray:
    """Equal but for rounding."""
    allowed = np.abs(values) * share + np.minimum(0.006, np.abs(values) / 100)
    return np.asarray(np.abs(values - expected) <= allowed)

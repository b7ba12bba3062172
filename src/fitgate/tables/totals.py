"""Finding the rows that sum up others, such as a spreadsheet's subtotals, and so are not data.

A label does not prove it, since a film is named "Total Recall", and neither does one sum, since
small counts add up by chance. So a row needs a label and numbers that bear it out, or else a place
in a run of sums through the whole table.
"""

import re

import numpy as np
import pandas as pd

from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.parsing import parse
from fitgate.runtime.cells.text import distinct_texts
from fitgate.runtime.errors import SettingError, count, some
from fitgate.tables.formats.formulas import UNCALCULATED
from fitgate.tables.table import FILE_STEP, Table, join

_TOTAL = (
    r"(?:(?:grand|sub|sous)[- ]?)?tota{1,2}l[es]{0,2}|sum|somme|suma|razem|toplam|"
    r"(?:zwischen|gesamt)?summe|(?:ins)?gesamt[a-z]*|ergebnis|итого|всего|[合小总總][計计]|[합소]계"
)
_AMONG_WORDS = rf"(?i)(?:^|[ (*_:-])(?:{_TOTAL})(?:$|[ )*_:-])"
_GROUP_MEAN = r". [Aa]verage$"
_ALONE = rf"(?i)[ *]*(?:{_TOTAL})[ *:]*"
_MEAN = re.compile(r"(?i)\W*(average|avg|mean|mittelwert|durchschnitt|moyenne|all|overall)\W*")
LONGEST_LABEL = 60  # Characters. Prose says "total" and means no sum.
FOOTER_ROWS = 5  # Above these last rows, "Average" alone is a rating.
MOST_BARE = 3  # On more rows than this, "Total" alone may be a brand.
FAR_ABOVE = 1.5  # Times a column's largest value: only a sum is likely to be that large.
ROWS_PER_SUM = 4  # Unlabelled sums that come more often than this may be chance.
LABELLED_ROUNDING, UNLABELLED_ROUNDING = 1e-3, 1e-4  # A sum without a label must fit more closely.
# Bounds on the work in a large table.
MOST_NUMBER_COLUMNS, MOST_GAP_COLUMNS, TRIAL_ROWS = 12, 50, 50
MOST_SUMS, LONGEST_GROUP = 2000, 100_000


class Totals:
    """Finds total rows in a table's chunks, and stops the run unless data.totals says otherwise.

    `found` holds the indexes of the rows to skip. Sums without a label are looked for only in a
    `target`, and only if the table comes as one chunk.
    """

    def __init__(self, table: Table, target: str | None = None) -> None:
        self.table = table
        self.target = target
        self.found: set[int] = set()
        self._previous: dict[int, pd.DataFrame] = {}  # A sum may reach into its file's last chunk.

    def add(self, cells: pd.DataFrame) -> None:
        if self.table.form.totals == "keep":
            return
        for file, part in cells.groupby(cells.index // FILE_STEP):
            if _labels(part).any():
                recent = join([self._previous[file], part]) if file in self._previous else part
                self.found.update(_labelled_totals(recent).intersection(part.index))
            if self.target:
                others = part[self.target].drop(self.found, errors="ignore")
                self.found.update(_unlabelled_totals(others))
            self._previous = {file: part}
        if self.found and self.table.form.totals == "stop":
            raise SettingError(
                f"{self.table.where(min(self.found))}: this looks like a Total row, not data. "
                f"Delete such rows ({self._places}) or set data.totals to drop. If they are data, "
                "set it to keep."
            )

    @property
    def _places(self) -> str:
        return some(map(self.table.places.locate, sorted(self.found)), 5)

    @property
    def notices(self) -> list[str]:
        notice = f"Skipped {count(len(self.found), 'Total row')}: {self._places}."
        return [notice] if self.found else []


def _labels(cells: pd.DataFrame) -> np.ndarray:
    """Return three masks of rows: with any total's label, with "Total" alone, with "X Average"."""
    is_labelled, is_alone, is_average = np.zeros((3, len(cells)), bool)
    for position, (_, column) in enumerate(cells.items()):
        # A label stands in a column of words or in one of the first three, which may hold years.
        starts_with_digit = str(column.iloc[0]).lstrip("-")[:1].isdigit()
        if column.dtype.kind in "biufmM" or (starts_with_digit and position > 2):
            continue
        codes, texts = distinct_texts(column)
        if (has_word := texts.str.contains(f"{_AMONG_WORDS}|{_GROUP_MEAN}")).any():
            is_labelled |= (has_word & (texts.str.len() <= LONGEST_LABEL)).to_numpy()[codes]
            is_alone |= texts.str.fullmatch(_ALONE).to_numpy()[codes]
            is_average |= texts.str.contains(_GROUP_MEAN).to_numpy()[codes]
        footer = codes[-FOOTER_ROWS:]
        is_mean = [bool(_MEAN.fullmatch(text)) for text in texts.iloc[footer]]
        is_once = np.bincount(codes)[footer] == 1  # Not Good, Average and Poor.
        is_alone[-FOOTER_ROWS:] |= is_once & is_mean
    return np.stack([is_labelled | is_alone, is_alone, is_average])


def _labelled_totals(cells: pd.DataFrame) -> pd.Index:
    """Return all labelled rows if half of them act like totals, and else only the grand totals.

    A row acts like a total if it holds the sums or means of all the data rows, or of those between
    it and the labelled row above or below. "Total" alone needs no sum if it leaves a gap in a full
    column or is far above every row, since rows that it summed may have been filtered out.
    """
    is_labelled, is_alone, is_average = _labels(cells)
    at, is_data = np.flatnonzero(is_labelled), ~is_labelled
    columns: list[np.ndarray] = []
    for _, column in cells.items():
        if len(columns) < MOST_NUMBER_COLUMNS:
            columns += _numbers(column)
    if not columns or not len(at) or is_data.sum() < 2:
        return cells.index[:0]
    values = np.column_stack(columns)
    own, data = values[at], np.where(is_data[:, None], values, np.nan)
    is_bare = is_alone[at] & (is_alone.sum() <= MOST_BARE)
    varies = np.fmax.reduce(data) > np.fmin.reduce(data)
    # Prefix sums, which give the sum and the size of any stretch of data rows by subtraction.
    zeros_first = ((1, 0), (0, 0))
    sums = np.pad(np.nancumsum(data, axis=0), zeros_first)
    sizes = np.pad(np.isfinite(data).cumsum(axis=0), zeros_first)

    def sums_up(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Mark the labelled rows that hold their stretch's sums or means in a third of columns."""
        total, size = sums[end] - sums[start], sizes[end] - sizes[start]
        is_sum = _is_near(own, total, LABELLED_ROUNDING) & (size > 0) & (own != 0)
        is_mean = _is_near(own, total / np.maximum(size, 1), LABELLED_ROUNDING) & (size > 1)
        fitting, given = (is_sum | is_mean).sum(axis=1), np.isfinite(own).sum(axis=1)
        may_be_mean = is_bare | (is_average[at] & (fitting == given))
        # The sum of one row and the mean of a constant prove nothing.
        is_proven = (is_sum & (size > 1)).any(axis=1)
        is_proven |= (is_mean & varies).any(axis=1) & may_be_mean
        return np.asarray(is_proven & (fitting >= given / 3))

    distinct = (distinct_texts(column) for _, column in cells.iloc[:, :MOST_GAP_COLUMNS].items())
    filled = [~texts.isin(["", UNCALCULATED]).to_numpy()[codes] for codes, texts in distinct]
    has_gap = np.any([~is_filled[at] & is_filled[is_data].all() for is_filled in filled], axis=0)
    is_top = (own > FAR_ABOVE * np.fmax.reduce(np.abs(data))).any(axis=1)
    is_grand = sums_up(np.zeros_like(at), np.full_like(at, len(cells))) & ~is_average[at]
    is_grand |= is_bare & (has_gap | is_top)
    previous, following = np.append(0, at[:-1]), np.append(at[1:], len(cells))
    fits = is_grand | (has_gap & is_alone[at]) | sums_up(previous, at) | sums_up(at, following)
    return cells.index[at if fits.mean() >= 0.5 else at[is_grand]]


def _unlabelled_totals(target: pd.Series) -> pd.Index:
    """Return the rows whose target is the sum of the rows above them, or of those below."""
    for values in _numbers(target):
        given = pd.Series(values, target.index).dropna()
        for series in (given, given.iloc[::-1]):
            if found := _closing_sums(series.to_numpy()):
                return series.index[found]
    return target.index[:0]


def _closing_sums(values: np.ndarray) -> list[int]:
    """Return the positions of sums that close their groups, if such groups fill the whole column.

    To rule out chance, a lone sum must follow six rows and be twice the largest of them, and a
    group's sum must be a fifth above its largest row. A sum of the sums may come last.
    """
    last = len(values) - 1
    is_large = last >= 6 and values[last] > 2 * np.abs(values[:last]).max()
    if is_large and _is_near(values[last], values[:last].sum(), UNLABELLED_ROUNDING):
        return [last]
    found: list[int] = []
    start = 0
    while start < last - 1 and len(found) < MOST_SUMS:
        part = values[start : start + LONGEST_GROUP]
        is_sum = _is_near(part[1:], np.cumsum(part)[:-1], UNLABELLED_ROUNDING)
        is_sum &= part[1:] > 1.2 * np.maximum.accumulate(np.abs(part))[:-1]
        if not is_sum.any():
            break
        found.append(start + 1 + int(is_sum.argmax()))
        start = found[-1] + 1
    if len(found) < 2 or start < ROWS_PER_SUM * len(found):
        return []
    if start == last and _is_near(values[last], values[found].sum(), UNLABELLED_ROUNDING):
        return [*found, last]
    return found if start > last else []


def _numbers(cells: pd.Series) -> list[np.ndarray]:
    """Return a column's values under each decimal mark that reads the most; none for labels."""
    for part in (cells.iloc[:TRIAL_ROWS], cells):
        parsed = parse(part, Column(name="", kind="number"), ())
        values = parsed.by_style[:, parsed.codes]
        read = np.isfinite(values).sum(axis=1)
        if read.max() <= len(part) / 2:
            return []
    if np.array_equal(values[0], values[1], equal_nan=True):
        return [values[0]]
    return list(values[read == read.max()])


def _is_near(values: np.ndarray, expected: np.ndarray, share: float) -> np.ndarray:
    """Mark the values that are off by no more than this share, plus the rounding to a cent."""
    allowed = np.abs(values) * share + np.minimum(0.006, np.abs(values) / 100)
    return np.asarray(np.abs(values - expected) <= allowed)

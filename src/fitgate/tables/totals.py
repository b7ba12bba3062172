"""Rows that sum up others, and so are not data."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.parsing import parse
from fitgate.runtime.cells.text import distinct_texts
from fitgate.runtime.errors import SettingError, count, some
from fitgate.tables.table import FILE_STEP, Table, join

_TOTAL = (
    r"(?:(?:grand|sub|sous)[- ]?)?tota{1,2}l[es]{0,2}|sum|somme|suma|razem|toplam|"
    r"(?:zwischen|gesamt)?summe|(?:ins)?gesamt[a-z]*|ergebnis|итого|всего|[合小总總][計计]|[합소]계"
)
_AMONG_WORDS = rf"(?i)(?:^|[ (*_:-])(?:{_TOTAL})(?:$|[ )*_:-])"
_ALONE = re.compile(rf"(?i)[ *]*(?:{_TOTAL})[ *:]*")
_MEAN = re.compile(r"(?i)\W*(average|avg|mean|mittelwert|durchschnitt|moyenne|all|overall)\W*")
LAST = 5  # Only these rows may be a mean.
MOST_COLUMNS = 12


class Totals:
    """Finds such rows in the batches of a table, and does as data.totals says."""

    def __init__(self, table: Table, target: str | None = None) -> None:
        self.table, self.target = table, target
        self.found: set[int] = set()
        self._before: list[pd.DataFrame] = []  # A sum may reach back into the previous batch.

    def add(self, cells: pd.DataFrame) -> "Totals":
        if self.table.form.totals == "keep":
            return self
        for _, part in cells.groupby(cells.index // FILE_STEP):
            before = [
                b for b in self._before if b.index[0] // FILE_STEP == part.index[0] // FILE_STEP
            ]
            if _labels(part).any():
                self.found |= {*_labelled(join([*before, part]))} & {*part.index}
            if self.target:
                self.found |= {*_unlabelled(part[self.target].drop(self.found, errors="ignore"))}
            self._before = [part]
        if self.found and self.table.form.totals == "stop":
            first, *others = sorted(self.found)
            more = f" So do {some(map(self.table.places.locate, others), 5)}." if others else ""
            is_lined = self.table.places.noun == "line" and not self.table.places.files
            skip = f", add {some([first, *others])} to data.skip_lines" if is_lined else ""
            raise SettingError(
                f"{self.table.where(first)}: this looks like a Total row, not data.{more} Delete "
                f"such rows{skip} or set data.totals to drop. If they are data, set it to keep."
            )
        return self

    @property
    def notices(self) -> list[str]:
        where = some(map(self.table.places.locate, sorted(self.found)), 5)
        return [f"Skipped {count(len(self.found), 'Total row')}: {where}."] if self.found else []


def _labels(cells: pd.DataFrame) -> np.ndarray:
    """For each row, 2 if a cell says only "Total", 1 if one says it among few words, or else 0."""
    found = np.zeros(len(cells), int)
    for position, (_, column) in enumerate(cells.items()):
        starts_with_digit = str(column.iloc[0]).lstrip("-")[:1].isdigit()
        if column.dtype.kind in "biufmM" or (starts_with_digit and position > 2):
            continue
        texts = column if column.dtype == "str" else _texts(column)
        at = np.flatnonzero(pc.match_substring_regex(pa.array(texts).fill_null(""), _AMONG_WORDS))
        for row, text in zip(at.tolist(), texts.iloc[at].tolist(), strict=True):
            found[row] = max(found[row], 2 if _ALONE.fullmatch(text) else len(text) <= 60)
        for row, text in enumerate(texts.iloc[-LAST:].fillna(""), max(0, len(texts) - LAST)):
            if _MEAN.fullmatch(text) and (texts == text).sum() == 1:  # Not Good, Average and Poor.
                found[row] = 2
    return found


def _texts(column: pd.Series) -> pd.Series:
    codes, texts = distinct_texts(column)
    return texts.iloc[codes]


def _numbers(cells: pd.Series) -> list[np.ndarray]:
    """A column's values under each decimal mark that reads most of it."""
    ways = []
    for part in (cells.iloc[:50], cells):
        parsed = parse(part, Column(name="", kind="number"), ())
        ways = [way[parsed.codes] for way in parsed.ways]
        read = [np.isfinite(way).sum() for way in ways]
        ways = [way for way, n in zip(ways, read, strict=True) if n == max(read) > len(part) / 2]
        if not ways:
            break
    return ways[:1] if len(ways) > 1 and np.array_equal(ways[0], ways[1], True) else ways


def _labelled(cells: pd.DataFrame) -> Iterable[int]:
    """ "Total Recall" is a film, so most rows with such a label must also act like totals."""
    labels = _labels(cells)
    at, is_data = np.flatnonzero(labels), labels == 0
    columns: list[np.ndarray] = []
    for _, column in cells.items():
        columns += _numbers(column) if len(columns) < MOST_COLUMNS else []
    if not columns or is_data.sum() < 2:
        return []
    values = np.column_stack(columns)
    is_bare = (labels[at] == 2) & ((labels == 2).sum() <= 3)  # More may be a brand.
    own, data = values[at], np.where(is_data[:, None], values, np.nan)
    sums, sizes = (
        np.vstack([np.zeros(len(columns)), np.nancumsum(part, axis=0)])
        for part in (data, np.isfinite(data))
    )

    def sums_up(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        total, size = sums[end] - sums[start], sizes[end] - sizes[start]
        is_sum = _is_near(own, total) & (size > 0) & (own != 0)
        is_mean = _is_near(own, total / np.maximum(size, 1)) & (size > 1)
        is_sure = (is_sum & (size > 1)).any(axis=1) | (is_mean.any(axis=1) & is_bare)
        return np.asarray(is_sure & ((is_sum | is_mean).sum(1) >= np.isfinite(own).sum(1) / 3))

    edges = np.concatenate([[0], at, [len(cells)]])
    is_grand = sums_up(0 * at, 0 * at + len(cells))
    # A bare "Total" needs no sum if it leaves gaps, or tops every row: some may be filtered out.
    is_full = [(_texts(column) != "").to_numpy() for _, column in cells.iloc[:, :50].items()]
    has_gap = np.any([~full[at] & full[is_data].all() for full in is_full], axis=0)
    is_top = (own > 1.5 * np.fmax.reduce(np.abs(data))).any(axis=1)
    is_grand |= is_bare & (has_gap | is_top)
    fits = (
        is_grand | (has_gap & (labels[at] == 2)) | sums_up(edges[:-2], at) | sums_up(at, edges[2:])
    )
    return list(cells.index[at if fits.mean() >= 0.5 else at[is_grand]])


def _unlabelled(target: pd.Series) -> Iterable[int]:
    """Sums that follow one another to the end of the table, whatever their label and language."""
    for values in _numbers(target):
        index, values = target.index[np.isfinite(values)], values[np.isfinite(values)]
        running, found, start = np.cumsum(values), list[int](), 0
        is_large = len(values) > 6 and values[-1] > 2 * np.abs(values[:-1]).max()
        if is_large and _is_near(values[-1], running[-2], 1e-4):
            return [index[-1]]
        while start < len(values) - 2 and len(found) < 2000:
            part = values[start : start + 100_000]
            is_sum = _is_near(part[1:], np.cumsum(part)[:-1], 1e-4)
            is_sum &= part[1:] > 1.2 * np.maximum.accumulate(np.abs(part))[:-1]
            if not is_sum.any():
                break
            found.append(start + 1 + int(is_sum.argmax()))
            start = found[-1] + 1
        if len(found) > 1 and start >= 4 * len(found):
            if start == len(values) - 1 and _is_near(values[-1], values[found].sum(), 1e-4):
                return list(index[[*found, -1]])
            if start == len(values):
                return list(index[found])
    return []


def _is_near(values: np.ndarray, expected: np.ndarray, share: float = 1e-3) -> np.ndarray:
    """Equal but for rounding."""
    allowed = np.abs(values) * share + np.minimum(0.006, np.abs(values) / 100)
    return np.asarray(np.abs(values - expected) <= allowed)

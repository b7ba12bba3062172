"""Typed rows as plain arrays, which is how they pass from the reader to the learners.

A call of pandas takes microseconds however few the rows. One for each column at each step would be
most of the time that a row takes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

SPARE_LABELS = 500  # With more labels than rows by this many, to number them anew is faster.
BLOCK_CELLS = 32_768  # Columns are worked on together up to this size, which stays in the cache.


@dataclass(frozen=True)
class Words:
    """A column of labels or of free text: row i holds `labels[codes[i]]`, and a blank is None.

    A label may be listed twice, or held by no row.
    """

    codes: np.ndarray
    labels: list[Any]
    is_text: bool = False

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        """Return a typed column with each label listed once, and None last."""
        array = values.array
        is_category = isinstance(array, pd.Categorical)
        if is_category and len(array.categories) <= SPARE_LABELS + len(array):
            codes, found = array.codes.astype(np.intp), array.categories
        else:
            codes, found = pd.factorize(array)
        return cls(np.where(codes < 0, len(found), codes), [*found.tolist(), None], not is_category)

    def __getitem__(self, rows: slice) -> Self:
        codes, labels = self.codes[rows], self.labels
        if len(labels) > SPARE_LABELS + len(codes):
            held, codes = np.unique(codes, return_inverse=True)
            labels = [labels[code] for code in held]
        return type(self)(codes, labels, self.is_text)

    def where(self, marks: list[bool]) -> np.ndarray:
        """Mark the rows that hold a marked label."""
        return np.asarray(np.array(marks, bool)[self.codes])

    def array(self) -> Any:
        """Return the values with the dtype str if they are free text, and otherwise category."""
        labels = pd.array(self.labels, dtype="str")
        if self.is_text:
            return labels[self.codes]
        return pd.Categorical(labels)[self.codes].remove_unused_categories()


class Arrays:
    """Typed rows: a numpy array for each column of numbers or dates, and `Words` for any other."""

    def __init__(self, columns: dict[str, Any], index: pd.Index) -> None:
        self._columns, self.index = columns, index
        self._source: pd.DataFrame | None = None

    @classmethod
    def of(cls, rows: "pd.DataFrame | Arrays") -> "Arrays":
        """Return typed rows as arrays. A frame's columns are each converted when first used."""
        if isinstance(rows, Arrays):
            return rows
        arrays = cls({}, rows.index)
        arrays._source = rows
        return arrays

    def __len__(self) -> int:
        return len(self.index)

    @property
    def width(self) -> int:
        return len(self._columns if self._source is None else self._source.columns)

    def __contains__(self, name: str) -> bool:
        return name in (self._columns if self._source is None else self._source)

    def __getitem__(self, name: str) -> Any:
        if name not in self._columns and self._source is not None:
            values = self._source[name]
            self._columns[name] = (
                Words.of(values) if values.dtype.kind == "O" else values.to_numpy()
            )
        return self._columns[name]

    def blanks(self, name: str) -> np.ndarray:
        """Mark a column's missing values."""
        values = self[name]
        if isinstance(values, Words):
            return values.where([label is None for label in values.labels])
        return np.asarray(np.isnan(values))

    def has_blanks(self, name: str) -> bool:
        """Whether a column has a missing value."""
        if isinstance(values := self[name], Words) and None not in values.labels:
            return False
        return bool(np.count_nonzero(self.blanks(name)))

    def part(self, rows: slice) -> "Arrays":
        """Return a run of the rows."""
        if len(range(len(self))[rows]) == len(self):
            return self
        if self._source is not None:
            return Arrays.of(self._source.iloc[rows])
        return Arrays({name: held[rows] for name, held in self._columns.items()}, self.index[rows])

    def series(self, name: str) -> pd.Series:
        """Return one column for pandas."""
        if self._source is not None:
            return self._source[name]
        return pd.Series(_for_pandas(self._columns[name]), self.index, copy=False)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """All the columns for pandas."""
        if self._source is not None:
            return self._source
        return pd.DataFrame({name: _for_pandas(v) for name, v in self._columns.items()}, self.index)


def _for_pandas(values: np.ndarray | Words) -> Any:
    return values.array() if isinstance(values, Words) else values


def column_blocks(columns: int, rows: int) -> list[slice]:
    """Return runs of columns to work on together: all for a few rows, and one each for many."""
    step = 1 + BLOCK_CELLS // max(rows, 1)
    return [slice(start, start + step) for start in range(0, columns, step)]

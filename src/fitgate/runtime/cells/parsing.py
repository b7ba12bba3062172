"""Cells of any dtype as numbers or dates, read in both styles until one is settled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api import types

from .columns import Column
from .dates import parse_dates
from .numbers import parse_numbers
from .text import MISSING, cell_text, distinct_texts, exact_text

# The two readings that each parser returns, by the names that params.yaml gives them.
STYLES = {"number": (".", ","), "date": ("day_first", "month_first")}
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6}  # So that 950 stays below 1.2K.


@dataclass(frozen=True)
class Parsed:
    """The distinct cells of a number or date column, read in both styles."""

    cells: pd.Series
    codes: np.ndarray  # For each row, which of the distinct cells it holds.
    ways: np.ndarray
    missing: np.ndarray
    markers: np.ndarray  # The numbers in data.missing. Whether 999,000 is 999 depends on the style.

    @cached_property
    def times(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.missing))

    @property
    def strays(self) -> np.ndarray:
        return np.asarray(np.isnan(self.ways).all(axis=0) & ~self.missing)

    def rows(self, which: np.ndarray, most: int | None = None) -> pd.Series:
        """The text of each row that holds one of these distinct cells."""
        found = self.cells.iloc[np.flatnonzero(which[self.codes])[:most]]
        return pd.Series([cell_text(cell).strip() for cell in found], found.index, dtype="str")

    def values(self, column: Column) -> pd.Series:
        way = int(column.style == STYLES[column.kind][1])
        values = np.where(np.isnan(self.ways[way]), self.ways[1 - way], self.ways[way])
        values[np.isin(values, self.markers)] = np.nan
        if column.kind == "date":
            values = np.round(values * 1e6).astype("datetime64[us]")
        return pd.Series(values[self.codes], self.cells.index)


def holds_numbers(cells: pd.Series) -> bool:
    return bool(types.is_float_dtype(cells) or types.is_integer_dtype(cells))


def parse(cells: pd.Series, column: Column, markers: Sequence[str]) -> Parsed:
    numbers = parse_numbers(markers)[0] if markers and column.kind == "number" else np.empty(0)
    if column.kind == "number" and holds_numbers(cells):
        values = cells.to_numpy(float, na_value=np.nan)
        missing = ~np.isfinite(values)
        ways = np.stack([np.where(missing, np.nan, values)] * 2)
        return Parsed(cells, np.arange(len(cells)), ways, missing, numbers)
    codes, texts = distinct_texts(cells, exact_text if column.kind == "number" else cell_text)
    texts = texts.str.strip()
    if column.kind == "date":
        ways = parse_dates(texts.tolist())
    else:
        ways = parse_numbers(texts.str.removesuffix(column.unit).str.rstrip().array)
        if column.unit in _MULTIPLES:
            ways[:, texts.str.endswith(column.unit).to_numpy()] *= _MULTIPLES[column.unit]
    blanks = MISSING | {marker.strip().lower() for marker in markers}
    missing = texts.str.lower().isin(blanks).to_numpy(copy=True)
    missing |= (np.isin(ways, numbers) | np.isnan(ways)).all(axis=0) & ~np.isnan(ways).all(axis=0)
    ways[:, missing] = np.nan
    return Parsed(cells, codes, ways, missing, numbers)

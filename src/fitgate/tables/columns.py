"""A column's type, and how its cells become values. This part ships inside every model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from fitgate.files import Record
from fitgate.tables.dates import parse_dates
from fitgate.tables.numbers import parse_numbers
from fitgate.tables.text import MISSING, cell_text, exact_text, label_key, name_key, tidy

# The two readings that each parser returns, by the names that params.yaml gives them.
STYLES = {"number": (".", ","), "date": ("day_first", "month_first")}


class Column(Record):
    name: str
    kind: Literal["number", "category", "date"]
    header: str = ""  # The name as typed in the training file.
    style: str | None = None  # One of STYLES; None if the file never showed which.
    unit: str = ""  # As in "12 kg".
    labels: tuple[str, ...] = ()
    null_label: str = ""  # What a NaN from pandas most likely was: "", "NA", "None"...

    @cached_property
    def _spellings(self) -> dict[str, str]:
        loose = {f"~{label_key(label)}": label for label in self.labels}
        return loose | {f"={label}": label for label in self.labels}

    def label(self, text: str) -> str:
        """The known label that this text spells or, failing that, the text."""
        known = self._spellings
        return known.get(f"={text}") or known.get(f"~{label_key(text)}", text)


@dataclass(frozen=True)
class Parsed:
    """The distinct cells of a number or date column, read in both styles."""

    codes: pd.Series  # For each row, which of the distinct cells it holds.
    texts: pd.Series
    ways: np.ndarray
    missing: np.ndarray

    @property
    def strays(self) -> np.ndarray:
        return np.asarray(np.isnan(self.ways).all(axis=0) & ~self.missing)

    @property
    def ambiguous(self) -> np.ndarray:
        return np.asarray(np.abs(self.ways[0] - self.ways[1]) > 0)

    def only(self, way: int) -> np.ndarray:
        """The cells that can be read one way and not the other."""
        return np.asarray(~np.isnan(self.ways[way]) & np.isnan(self.ways[1 - way]))

    def rows(self, which: np.ndarray) -> pd.Series:
        """The text of each row that holds one of these distinct cells."""
        codes = self.codes[which[self.codes]]
        return self.texts.iloc[codes].set_axis(codes.index)

    def values(self, column: Column) -> pd.Series:
        way = int(column.style == STYLES[column.kind][1])
        values = np.where(np.isnan(self.ways[way]), self.ways[1 - way], self.ways[way])
        if column.kind == "date":
            values = np.round(values * 1e6).astype("datetime64[us]")
        return pd.Series(values[self.codes], self.codes.index)


def parse(cells: pd.Series, column: Column, markers: Sequence[str]) -> Parsed:
    if cells.dtype != "str":
        to_text = exact_text if column.kind == "number" else cell_text
        cells = cells.astype(object).where(cells.notna(), None).map(to_text).astype("str")
    codes, distinct = cells.fillna("").factorize()
    texts = pd.Series(distinct).str.strip()
    if column.kind == "date":
        ways = parse_dates(texts.tolist())
    else:
        ways = parse_numbers(texts.str.removesuffix(column.unit).str.rstrip().array)
    lowered = texts.str.lower()
    missing = lowered.isin([marker.strip().lower() for marker in markers]).to_numpy(copy=True)
    missing |= lowered.isin(MISSING).to_numpy()
    if column.kind == "number" and markers:
        missing |= np.isin(ways, parse_numbers(markers)[0]).any(axis=0) & ~np.isnan(ways).all(0)
    ways[:, missing] = np.nan
    return Parsed(pd.Series(codes, cells.index), texts, ways, missing)


def convert(
    cells: pd.Series, column: Column, markers: Sequence[str]
) -> tuple[pd.Series, pd.Series]:
    """Cells of any dtype as the column's values, and the text of those that do not fit it."""
    if column.kind == "category":
        labels = _labels(cells, column, markers)
        return labels, labels[labels.notna() & ~labels.isin(column.labels)].astype("str")
    if column.kind == "number" and (types.is_float_dtype(cells) or types.is_integer_dtype(cells)):
        values = cells.astype(float)
        given = np.isfinite(values) & ~values.isin(parse_numbers(markers)[0])
        return values.where(given), pd.Series(dtype="str")
    parsed = parse(cells, column, markers)
    return parsed.values(column), parsed.rows(parsed.strays)


def _labels(cells: pd.Series, column: Column, markers: Sequence[str]) -> pd.Series:
    codes, distinct = cells.factorize()
    blank = {"", *(label_key(name_key(marker)) for marker in markers)}
    texts = [tidy(cell_text(cell)) for cell in distinct.tolist()] + [column.null_label]
    labels = pd.Categorical([None if label_key(t) in blank else column.label(t) for t in texts])
    return pd.Series(labels[codes], cells.index).cat.remove_unused_categories()

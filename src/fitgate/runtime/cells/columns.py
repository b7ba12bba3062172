"""A column's type, and how its cells become values. This part ships inside every model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from ..errors import FitgateError, quote
from ..records import Record
from .dates import parse_dates
from .numbers import parse_numbers
from .text import MISSING, cell_text, exact_text, label_key, name_key, tidy

# The two readings that each parser returns, by the names that params.yaml gives them.
STYLES = {"number": (".", ","), "date": ("day_first", "month_first")}
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6}  # So that 950 stays below 1.2K.


class Column(Record):
    name: str
    kind: Literal["number", "category", "date"]
    header: str = ""  # The name as typed in the training file.
    style: str | None = None  # One of STYLES; None if the file never showed which.
    unit: str = ""  # As in "12 kg".
    labels: tuple[str, ...] = ()
    null_label: str = ""  # What a NaN from pandas most likely was: "", "NA", "None"...

    @property
    def in_pandas(self) -> str:
        """The name that pd.read_csv gives this column of the training file."""
        position = self.name.removeprefix("column_")
        unnamed = not self.header and position.isdecimal()
        return f"Unnamed: {int(position) - 1}" if unnamed else self.header or self.name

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
    markers: np.ndarray  # The numbers in data.missing. Whether 999,000 is 999 depends on the style.

    @property
    def strays(self) -> np.ndarray:
        return np.asarray(np.isnan(self.ways).all(axis=0) & ~self.missing)

    @property
    def ambiguous(self) -> np.ndarray:
        return np.asarray(np.abs(self.ways[0] - self.ways[1]) > 0)

    def proven(self, kind: str) -> set[str]:
        """The styles that some cell can be read in, and in no other."""
        only = ~np.isnan(self.ways) & np.isnan(self.ways[::-1])
        return {style for style, cells in zip(STYLES[kind], only, strict=True) if cells.any()}

    def rows(self, which: np.ndarray) -> pd.Series:
        """The text of each row that holds one of these distinct cells."""
        codes = self.codes[which[self.codes]]
        return self.texts.iloc[codes].set_axis(codes.index)

    def values(self, column: Column) -> pd.Series:
        way = int(column.style == STYLES[column.kind][1])
        values = np.where(np.isnan(self.ways[way]), self.ways[1 - way], self.ways[way])
        values[np.isin(values, self.markers)] = np.nan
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
        if column.unit in _MULTIPLES:
            ways[:, texts.str.endswith(column.unit).to_numpy()] *= _MULTIPLES[column.unit]
    lowered = texts.str.lower()
    missing = lowered.isin([marker.strip().lower() for marker in markers]).to_numpy(copy=True)
    missing |= lowered.isin(MISSING).to_numpy()
    numbers = parse_numbers(markers)[0] if markers and column.kind == "number" else np.empty(0)
    missing |= (np.isin(ways, numbers) | np.isnan(ways)).all(axis=0) & ~np.isnan(ways).all(axis=0)
    ways[:, missing] = np.nan
    return Parsed(pd.Series(codes, cells.index), texts, ways, missing, numbers)


def restyled(cells: pd.Series, column: Column, markers: Sequence[str]) -> Column:
    """The column with the style that these cells of a data frame prove, or else training's."""
    if column.kind == "category" or types.is_numeric_dtype(cells):
        return column
    parsed = parse(cells, column, markers)
    if len(proven := parsed.proven(column.kind)) == 1:
        return column.model_copy(update={"style": proven.pop()})
    if column.kind == "date" and column.style is None and parsed.ambiguous.any():
        raise FitgateError(
            f"Column {quote(column.name)}: {quote(parsed.rows(parsed.ambiguous).iloc[0])} could be "
            "day-first or month-first. Write dates as 2024-12-31."
        )
    return column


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

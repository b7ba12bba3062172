"""Cells of any dtype as numbers or dates, read in both styles until one is settled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from .columns import Column
from .dates import clock_seconds, parse_dates
from .durations import parse_durations
from .numbers import Amounts, parse_amounts, plain_numbers
from .text import MISSING, cell_text, distinct_texts, exact_text
from .units import DURATION, is_measure, needs_no_name

# The two readings that each parser returns, by the names that params.yaml gives them.
STYLES = {"number": (".", ","), "date": ("day_first", "month_first")}
_SECONDS = -62_135_596_800, 253_402_300_799  # The years 1 to 9999, which Python can hold.

Cell = tuple[int, str]  # A row's index, and its text.


@dataclass(frozen=True)
class Parsed:
    """The distinct cells of a number or date column, read in both styles."""

    cells: pd.Series
    codes: np.ndarray  # For each row, which of the distinct cells it holds.
    missing: np.ndarray
    markers: np.ndarray  # The numbers in data.missing. Whether 999,000 is 999 depends on the style.
    ways: np.ndarray  # These three are as in Amounts.
    units: np.ndarray
    bounds: np.ndarray
    offsets: np.ndarray | None = None  # Of times, from UTC.

    @cached_property
    def times(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.missing))

    @cached_property
    def strays(self) -> np.ndarray:
        return np.asarray(np.isnan(self.ways).all(axis=0) & ~self.missing)

    @cached_property
    def units_read(self) -> list[str]:
        named = self.units[(self.units != "") & ~self.strays & ~self.missing]
        return [str(unit) for unit in np.unique(named)]

    def first(self, which: np.ndarray) -> Cell:
        rows = self.rows(which, 1)
        return rows.index[0], rows.iloc[0]

    def rows(self, which: np.ndarray, most: int | None = None) -> pd.Series:
        """The text of each row that holds one of the distinct cells that `which` marks."""
        found = self.cells.iloc[np.flatnonzero(which[self.codes])[:most]]
        return pd.Series([cell_text(cell).strip() for cell in found], found.index, dtype="str")

    def values(self, column: Column) -> pd.Series:
        """Each cell in the column's style or, if it can only be read so, in the other."""
        way = int(column.style == STYLES[column.kind][1])
        values = np.where(np.isnan(self.ways[way]), self.ways[1 - way], self.ways[way])
        values[np.isin(values, self.markers)] = np.nan
        if column.kind == "date":
            if column.zone and self.offsets is not None:
                in_utc = pd.Series(_moments(values - self.offsets)).dt.tz_localize("UTC")
                moved = clock_seconds(in_utc.dt.tz_convert(column.zone))
                values = np.where(np.isnan(moved), values, moved)
            values = _moments(values)
        return pd.Series(values[self.codes], self.cells.index)


def parse(cells: pd.Series, column: Column, markers: Sequence[str]) -> Parsed:
    if column.kind == "date":
        return _dates(cells, column, markers)
    numbers = _numbers_among(tuple(markers))
    if amounts := _plain_amounts(cells, markers):
        codes, missing = np.arange(len(cells)), np.isnan(amounts.ways).all(axis=0)
    else:
        codes, texts = distinct_texts(cells, exact_text)
        texts, missing = _blanked(texts, markers)
        if column.unit == DURATION:
            amounts = parse_durations(texts.tolist())
        else:
            amounts = parse_amounts(texts.array, column.unit)
        words = [unit for unit in pd.unique(amounts.units) if not _is_unit(unit, column)]
        amounts.ways[:, np.isin(amounts.units, words)] = np.nan
    return Parsed(cells, codes, missing | _blank_markers(amounts.ways, numbers), numbers, *amounts)


def _blanked(texts: pd.Series, markers: Sequence[str]) -> tuple[pd.Series, np.ndarray]:
    """The texts with "" for each that means a missing value, and which those are."""
    texts = texts.str.strip()
    missing = texts.str.lower().isin(MISSING | {marker.strip().lower() for marker in markers})
    return texts.mask(missing, ""), missing.to_numpy()


def _is_unit(word: str, column: Column) -> bool:
    """Whether a number with this word is a number. A rival unit is, so that it can be refused."""
    if needs_no_name(word) or word == column.unit:
        return True
    return bool(column.unit) and (
        is_measure(word) or (len(word) > 1 and not needs_no_name(column.unit))
    )


@lru_cache
def _numbers_among(markers: tuple[str, ...]) -> np.ndarray:
    (values, _), units, bounds = parse_amounts(markers)
    return np.asarray(values[np.isfinite(values) & (units == "") & ~bounds])  # <0.5 is not 0.5.


def _plain_amounts(cells: pd.Series, markers: Sequence[str]) -> Amounts | None:
    """One amount a row, if the cells are numbers or durations already, or only digits."""
    if cells.dtype == "str":
        ways = plain_numbers((cells.mask(cells.isin(markers)) if markers else cells).array)
        return None if ways is None else Amounts.bare(ways)
    if cells.dtype.kind == "m":
        values = cells / pd.Timedelta(seconds=1)
    elif cells.dtype.kind == "f" and cells.dtype.itemsize == 4:  # 1.1, not 1.100000023
        values = pa.array(cells).cast(pa.string()).cast(pa.float64()).to_pandas()
    elif types.is_float_dtype(cells) or types.is_integer_dtype(cells):
        values = cells
    else:
        return None
    ways = np.stack([values.to_numpy(float, na_value=np.nan)] * 2)
    ways[np.isinf(ways)] = np.nan
    units = np.full(len(cells), DURATION if cells.dtype.kind == "m" else "")
    return Amounts.bare(ways)._replace(units=units)


def _dates(cells: pd.Series, column: Column, markers: Sequence[str]) -> Parsed:
    if types.is_datetime64_any_dtype(cells) and not isinstance(cells.dtype, pd.ArrowDtype):
        shown = clock_seconds(cells)
        codes, missing, ways = np.arange(len(cells)), np.isnan(shown), np.stack([shown, shown])
        offsets = None
        if cells.dt.tz:
            offsets = np.round(shown - clock_seconds(cells.dt.tz_convert("UTC")))
    else:
        codes, texts = distinct_texts(cells)
        texts, missing = _blanked(texts, markers)
        read = parse_dates(texts)
        ways, offsets = read[:2], read[2]
        if column.is_early:  # Near 1970, the milliseconds that pandas sends look like seconds.
            days = texts.where(texts.str.fullmatch(r"-?[0-9]{1,10}")).astype(float) / 86_400_000
            is_whole = (days % 1 == 0).to_numpy()
            ways[:, is_whole] = days[is_whole] * 86_400
    return Parsed(cells, codes, missing, np.empty(0), *Amounts.bare(ways), offsets)


def _blank_markers(ways: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """Blank the cells that are a marker in whichever style they can be read, and mark them."""
    if not len(markers):
        return np.zeros(ways.shape[1], bool)
    unread = np.isnan(ways)
    marked = (np.isin(ways, markers) | unread).all(axis=0) & ~unread.all(axis=0)
    ways[:, marked] = np.nan
    return np.asarray(marked)


def _moments(seconds: np.ndarray) -> np.ndarray:
    return np.asarray(np.round(np.clip(seconds, *_SECONDS) * 1e6), "datetime64[us]")

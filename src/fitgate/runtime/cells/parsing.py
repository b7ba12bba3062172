"""Cells of any dtype as numbers or dates, read in both styles until one is settled."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from .columns import Column
from .dates import clock_seconds, parse_dates
from .durations import parse_durations
from .numbers import parse_amounts, plain_numbers
from .text import MISSING, cell_text, distinct_texts, exact_text
from .units import DURATION, is_measure, needs_no_name

# The two readings that each parser returns, by the names that params.yaml gives them.
STYLES = {"number": (".", ","), "date": ("day_first", "month_first")}
_SECONDS = -62_135_596_800, 253_402_300_799  # The years 1 to 9999, which Python can hold.


@dataclass(frozen=True)
class Parsed:
    """The distinct cells of a number or date column, read in both styles."""

    cells: pd.Series
    codes: np.ndarray  # For each row, which of the distinct cells it holds.
    ways: np.ndarray
    missing: np.ndarray
    markers: np.ndarray  # The numbers in data.missing. Whether 999,000 is 999 depends on the style.
    units: dict[str, np.ndarray] = field(default_factory=dict)  # The cells that have each.
    bounds: np.ndarray | None = None
    offsets: np.ndarray | None = None

    @cached_property
    def times(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.missing))

    @cached_property
    def strays(self) -> np.ndarray:
        return np.asarray(np.isnan(self.ways).all(axis=0) & ~self.missing)

    def rows(self, which: np.ndarray, most: int | None = None) -> pd.Series:
        """The text of each row that holds one of these distinct cells, by mask or position."""
        chosen = np.zeros(len(self.missing), bool)
        chosen[which] = True
        found = self.cells.iloc[np.flatnonzero(chosen[self.codes])[:most]]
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
    is_number = column.kind == "number"
    numbers = _numbers_among(tuple(markers) if is_number else ())
    if direct := _plain_numbers(cells, markers) if is_number else _moments_as_given(cells):
        return direct
    codes, texts = distinct_texts(cells, exact_text if is_number else cell_text)
    texts = texts.str.strip()
    blanks = MISSING | {marker.strip().lower() for marker in markers}
    missing = texts.str.lower().isin(blanks).to_numpy(copy=True)
    texts = texts.mask(missing, "")
    if not is_number:
        read = parse_dates(texts)
        if column.is_early:  # Near 1970, the milliseconds that pandas sends look like seconds.
            days = texts.where(texts.str.fullmatch(r"-?[0-9]{1,10}")).astype(float) / 86_400_000
            whole = (days % 1 == 0).to_numpy()
            read[:2, whole] = days[whole] * 86_400
        return Parsed(cells, codes, read[:2], missing, numbers, offsets=read[2])
    is_span = column.unit == DURATION
    amounts = (
        parse_durations(texts.tolist()) if is_span else parse_amounts(texts.array, column.unit)
    )
    for unit, at in amounts.units.items():
        # A rival to the column's unit is kept, to be refused. Other words are strays.
        is_rival = not needs_no_name(column.unit) and len(unit) > 1
        is_rival |= bool(column.unit) and is_measure(unit)
        if not (needs_no_name(unit) or unit == column.unit or is_rival):
            amounts.ways[:, at] = np.nan
    missing |= _blank_markers(amounts.ways, numbers)
    return Parsed(cells, codes, amounts.ways, missing, numbers, amounts.units, amounts.bounds)


@lru_cache
def _numbers_among(markers: tuple[str, ...]) -> np.ndarray:
    amounts = parse_amounts(markers)
    is_plain = np.isfinite(amounts.ways[0]) & ~amounts.bounds  # The marker "<0.5" is not 0.5.
    for at in amounts.units.values():
        is_plain[at] = False
    return np.asarray(amounts.ways[0, is_plain])


def _plain_numbers(cells: pd.Series, texts: Sequence[str]) -> Parsed | None:
    codes, units, markers = np.arange(len(cells)), {}, _numbers_among(tuple(texts))
    if cells.dtype == "str":
        if (ways := plain_numbers(cells.array)) is None:
            return None
        ways[:, cells.isin(texts).to_numpy() if texts else []] = np.nan
    else:
        if cells.dtype.kind == "m":
            values, units = (cells / pd.Timedelta(seconds=1)), {DURATION: codes[cells.notna()]}
        elif cells.dtype.kind == "f" and cells.dtype.itemsize == 4:  # 1.1, not 1.100000023
            values = pa.array(cells).cast(pa.string()).cast(pa.float64()).to_pandas()
        elif types.is_float_dtype(cells) or types.is_integer_dtype(cells):
            values = cells
        else:
            return None
        ways = np.stack([values.to_numpy(float, na_value=np.nan)] * 2)
        ways[np.isinf(ways)] = np.nan
    _blank_markers(ways, markers)
    units = {unit: at for unit, at in units.items() if len(at)}
    return Parsed(cells, codes, ways, np.isnan(ways).all(axis=0), markers, units)


def _moments_as_given(cells: pd.Series) -> Parsed | None:
    if not types.is_datetime64_any_dtype(cells) or isinstance(cells.dtype, pd.ArrowDtype):
        return None
    shown = clock_seconds(cells)
    offsets = np.round(shown - clock_seconds(cells.dt.tz_convert("UTC"))) if cells.dt.tz else None
    ways = np.stack([shown, shown])
    return Parsed(cells, np.arange(len(cells)), ways, np.isnan(shown), np.empty(0), offsets=offsets)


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

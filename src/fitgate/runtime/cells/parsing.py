"""Parsing a column of any dtype as numbers or dates, in both styles until one is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from ..times.centuries import LAST_YEAR, has_short_year, moved_back
from ..times.forms import TimeForm, as_periods
from ..times.parsing import local_seconds, parse_dates
from ..times.zones import to_local, zone_of_offsets
from .columns import Column
from .durations import parse_durations
from .guard import GUARD
from .numbers import Amounts, parse_amounts, plain_numbers
from .text import (
    MISSING,
    NO_TEXT,
    are_flags,
    arrow_strings,
    cell_text,
    distinct_cells,
    exact_text,
    flag_digit,
    outcome_key,
)
from .units import DURATION, is_built_in, is_measure

# The two styles that each parser tries, by the names that params.yaml gives them.
STYLES = {"number": (".", ","), "date": ("day_first", "month_first")}
_TIME_RANGE = -62_135_596_800, 253_402_300_799  # The years 1 to 9999, which Python can hold.
FORM_SAMPLE = 100  # A pattern of dates is tried on the first so many, and as many from all over.
EVERY_ROW = slice(None)  # Where cells are parsed one by one. An array would take 8 bytes for each.

Cell = tuple[int, str]  # A row's index, and its text.


@dataclass(frozen=True)
class Parsed:
    """A number or date column, parsed in both styles.

    `cells` and `codes` have an entry for each row. The other arrays, and the masks that the methods
    take as `which`, have one for each distinct cell.
    """

    cells: pd.Series
    codes: np.ndarray | slice  # Which of the distinct cells each row holds, or else EVERY_ROW.
    missing: np.ndarray
    markers: np.ndarray  # The numbers in data.missing. Whether 999,000 is 999 depends on the style.
    by_style: np.ndarray  # These five are as in Amounts.
    units: np.ndarray
    bounds: np.ndarray
    powers: np.ndarray
    accounting: np.ndarray
    offsets: np.ndarray | None = None  # Of dates, from UTC, in seconds.

    def count(self, which: np.ndarray) -> int:
        """Return the number of rows that hold a marked cell."""
        return int(np.count_nonzero(which[self.codes]))

    @cached_property
    def strays(self) -> np.ndarray:
        """The cells that are not missing and yet parse in neither style."""
        return np.asarray(np.isnan(self.by_style).all(axis=0) & ~self.missing)

    @cached_property
    def units_read(self) -> list[str]:
        """The distinct units of the cells that parsed, sorted."""
        named = self.units[(self.units != "") & ~self.strays & ~self.missing]
        return [str(unit) for unit in np.unique(named)]

    @cached_property
    def sorts(self) -> tuple[np.ndarray, ...]:
        """The cells that only the first style reads, only the second, and the ambiguous."""
        one, other = ~np.isnan(self.by_style)
        return one & ~other, other & ~one, one & other & (self.by_style[0] != self.by_style[1])

    def first(self, which: np.ndarray) -> Cell:
        """Return the first row that holds a marked cell."""
        at = int(np.argmax(which[self.codes]))
        return self.cells.index[at], cell_text(self.cells.array[at]).strip()

    def texts(self, which: np.ndarray, most: int | None = None) -> pd.Series:
        """Return the text of the rows that hold a marked cell, or of the first `most`."""
        found = self.cells.iloc[np.flatnonzero(which[self.codes])[:most]]
        return pd.Series([cell_text(cell).strip() for cell in found], found.index, dtype="str")

    def values(self, column: Column) -> pd.Series:
        """Return `array` on the index of the cells."""
        return pd.Series(self.array(column), self.cells.index)

    def array(self, column: Column) -> np.ndarray:
        """Return each row's value in the column's style or, where only the other fits, in that.

        A time with an offset from UTC is moved to the column's zone.
        """
        style = int(column.style == STYLES[column.kind][1])
        own, other = self.by_style[style], self.by_style[1 - style]
        values = np.where(np.isnan(own), other, own)
        if len(self.markers):
            values[np.isin(values, self.markers)] = np.nan
        if column.kind == "date":
            if column.zone and self.offsets is not None:
                in_utc = pd.Series(_datetimes(values - self.offsets)).dt.tz_localize("UTC")
                moved = local_seconds(to_local(in_utc, column.zone))
                values = np.where(np.isnan(moved), values, moved)
            values = _datetimes(values)
        return np.asarray(values[self.codes])

    def zone(self) -> str:
        """Return the dates' time zone, or one that explains their offsets, or "".

        Where there are dates that read alike in both orders, only those count.
        """
        if key := getattr(getattr(self.cells.dtype, "tz", None), "key", None):
            return str(key)
        if self.offsets is None:
            return ""
        in_utc = np.fmax(*self.by_style) - self.offsets
        given = np.isfinite(in_utc) & (self.by_style[0] == self.by_style[1])
        given = given if given.any() else np.isfinite(in_utc)
        return zone_of_offsets(in_utc[given], self.offsets[given])

    def form(self, column: Column) -> TimeForm:
        """Return the form that the dates came in. The column's style must be settled."""
        if column.form:
            return column.form
        times = self.values(column)
        at = np.flatnonzero(times.dt.year.between(1800, 2200))  # Leaves out placeholders.
        at = np.union1d(at[:FORM_SAMPLE], at[:: len(at) // FORM_SAMPLE + 1])
        cells = self.cells.iloc[at]
        if not len(at) or isinstance(cells.iloc[0], date):
            return TimeForm(zone=column.zone)
        texts = pd.Series([cell_text(cell).strip() for cell in cells])
        return TimeForm.of_texts(texts, times.iloc[at], column.zone, column.style != "month_first")


def parse(cells: pd.Series, column: Column, markers: Sequence[str]) -> Parsed:
    """Parse cells as the column's kind and unit. `markers` are the words of data.missing."""
    if column.kind == "date":
        return _dates(cells, column, markers)
    if column.outcomes:
        return _outcomes(cells, column.outcomes, markers)
    if plain := parse_plain(cells, markers):
        return plain
    codes, distinct = distinct_cells(cells, exact_text)
    texts, missing = _blanked(distinct, markers)
    if are_flags(texts.to_pylist()) if column.largest is None else column.largest in (0, 1):
        texts = arrow_strings([flag_digit(text) for text in texts.to_pylist()])
    if column.unit == DURATION:
        amounts = parse_durations(texts.to_pylist())
    else:
        amounts = parse_amounts(texts, column.unit)
    words = [unit for unit in pd.unique(amounts.units) if not _is_unit(unit, column)]
    amounts.by_style[:, np.isin(amounts.units, words)] = np.nan
    return _numbers(cells, codes, missing, amounts, markers)


def parse_plain(cells: pd.Series, markers: Sequence[str]) -> Parsed | None:
    """Parse cells as numbers if they need no parser beyond a cast, whatever their column."""
    if amounts := _plain_amounts(cells, markers):
        return _numbers(cells, EVERY_ROW, np.isnan(amounts.by_style).all(axis=0), amounts, markers)
    return None


def _numbers(
    cells: pd.Series,
    codes: np.ndarray | slice,
    missing: np.ndarray,
    amounts: Amounts,
    markers: Sequence[str],
) -> Parsed:
    """Return parsed numbers, of which those that data.missing lists are missing too."""
    numbers = _numbers_among(tuple(markers))
    if len(numbers):
        missing = missing | _blank_markers(amounts.by_style, numbers)
    return Parsed(cells, codes, missing, numbers, *amounts)


def _outcomes(cells: pd.Series, outcomes: tuple[str, str], markers: Sequence[str]) -> Parsed:
    """Parse a yes/no target's two labels as 0 and 1. Any other value is a stray."""
    codes, texts = distinct_cells(cells)
    digits = {outcome_key(label): digit for digit, label in enumerate(outcomes)}
    values = np.array([digits.get(outcome_key(text), np.nan) for text in texts], float)
    missing = _blanked(texts, markers)[1] & np.isnan(values)
    return Parsed(cells, codes, missing, np.empty(0), *Amounts.bare(np.stack([values, values])))


def _blanked(texts: list[str], markers: Sequence[str]) -> tuple[pa.Array, np.ndarray]:
    """Return the texts with "" for each that means a missing value, and a mask of those."""
    cells = arrow_strings(texts)
    if pc.any(pc.match_substring(cells, "'")).as_py():
        cells = pc.replace_substring_regex(cells, GUARD, r"\1")
    cells = pc.utf8_trim_whitespace(cells)
    missing = pc.is_in(pc.utf8_lower(cells), _missing_words(tuple(markers)))
    return pc.if_else(missing, NO_TEXT, cells), missing.to_numpy(zero_copy_only=False)


@lru_cache
def _missing_words(markers: tuple[str, ...]) -> pa.Array:
    return arrow_strings([*MISSING, *(marker.strip().lower() for marker in markers)])


def _is_unit(word: str, column: Column) -> bool:
    """Whether digits with this word after them are a number in this column, and not a stray.

    A rival to the column's unit, such as lb among kg, counts as a unit. The mix is then refused,
    where a stray would only be blanked.
    """
    if is_built_in(word) or word == column.unit:
        return True
    return bool(column.unit) and (
        is_measure(word) or (len(word) > 1 and not is_built_in(column.unit))
    )


@lru_cache
def _numbers_among(markers: tuple[str, ...]) -> np.ndarray:
    """Return the values of those markers that are plain numbers, such as -999."""
    (values, _), units, bounds, *_ = parse_amounts(markers)
    return np.asarray(values[np.isfinite(values) & (units == "") & ~bounds])  # <0.5 is not 0.5.


def _plain_amounts(cells: pd.Series, markers: Sequence[str]) -> Amounts | None:
    """Return an amount for each row if the cells need no parser beyond a cast; else None."""
    if cells.dtype == "str":
        by_style = plain_numbers((cells.mask(cells.isin(markers)) if markers else cells).array)
        return None if by_style is None else Amounts.bare(by_style)
    if cells.dtype.kind == "m":
        values = cells / pd.Timedelta(seconds=1)
    elif cells.dtype.kind == "f" and cells.dtype.itemsize == 4:  # 1.1, not 1.100000023
        values = pa.array(cells).cast(pa.string()).cast(pa.float64()).to_pandas()
    elif types.is_float_dtype(cells) or types.is_integer_dtype(cells):
        values = cells
    else:
        return None
    by_style = np.array([values.to_numpy(float, na_value=np.nan)] * 2)
    by_style[np.isinf(by_style)] = np.nan
    units = np.full(len(cells), DURATION if cells.dtype.kind == "m" else "")
    return Amounts.bare(by_style)._replace(units=units)


def _dates(cells: pd.Series, column: Column, markers: Sequence[str]) -> Parsed:
    periods = None if cells.dtype == "str" else as_periods(cells)
    times = cells if periods is None else periods.dt.start_time
    if types.is_datetime64_any_dtype(times) and not isinstance(times.dtype, pd.ArrowDtype):
        shown = local_seconds(times)
        codes, missing, by_style = np.arange(len(cells)), np.isnan(shown), np.stack([shown, shown])
        offsets = None
        if times.dt.tz:
            offsets = np.round(shown - local_seconds(times.dt.tz_convert("UTC")))
    else:
        codes, distinct = distinct_cells(cells)
        strings, missing = _blanked(distinct, markers)
        texts = pd.Series(pd.array(strings, dtype="str"))
        read = parse_dates(column.form.clarify(texts) if column.form else texts)
        by_style, offsets = read[:2], read[2]
        if column.last_year != LAST_YEAR:
            is_short = has_short_year(texts)
            by_style[:, is_short] = moved_back(by_style[:, is_short], column.last_year)
        if column.is_early:  # Near 1970, the milliseconds that pandas sends look like seconds.
            days = texts.where(texts.str.fullmatch(r"-?[0-9]{1,10}")).astype(float) / 86_400_000
            is_whole = (days % 1 == 0).to_numpy()
            by_style[:, is_whole] = days[is_whole] * 86_400
    return Parsed(cells, codes, missing, np.empty(0), *Amounts.bare(by_style), offsets=offsets)


def _blank_markers(by_style: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """Set to NaN the cells that equal a marker in every style that fits, and return their mask."""
    unread = np.isnan(by_style)
    marked = (np.isin(by_style, markers) | unread).all(axis=0) & ~unread.all(axis=0)
    by_style[:, marked] = np.nan
    return np.asarray(marked)


def _datetimes(seconds: np.ndarray) -> np.ndarray:
    return np.asarray(np.round(np.clip(seconds, *_TIME_RANGE) * 1e6), "datetime64[us]")

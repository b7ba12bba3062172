"""Choosing each column's decimal mark or date order, and refusing columns that mix units."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import FitgateError, SettingError, quote
from ..times.parsing import parse_dates
from .columns import Column
from .notations import LARGEST_FRACTION, QUESTIONS, Notation, judge_notations
from .parsing import STYLES, Cell, Parsed
from .units import COUNT, DURATION, LETTERS, PERCENT, is_money

LONG_DATE_COLUMN = 24  # Among more ambiguous dates than this, a lone clear one may be a slip.
# To settle a table's decimal mark takes this many clear cells, and one to every so many ambiguous
# ones, so that a few slips such as 2,3 cannot turn every 13,400 into 13.4.
FEWEST_CLEAR, AMBIGUOUS_PER_CLEAR = 3, 12

AMBIGUOUS = 2  # The third sort of cell in StyleEvidence.
_PLAIN = "plain numbers"  # In place of a unit, for numbers that have none.
# Beside these, a plain 17 could mean two things. Dr is a debit.
SCALED = {PERCENT, DURATION, "dr", *LETTERS.values()}
_KEYS = {"number": "data.decimal", "date": "data.date_order"}
_QUESTIONS = {
    "number": 'could hold a decimal mark or a thousands separator. Set data.decimal to "." or ","',
    "date": "could be day-first or month-first. Write dates as 2024-12-31, or set data.date_order "
    "to day_first or month_first",
}
_NAMES = {".": "a decimal point", ",": "a decimal comma"}
_NAMES |= {"day_first": "the day first", "month_first": "the month first"}

Describe = Callable[[Cell], str]  # Gives a cell's file, line, column and text, for a message.


@dataclass
class StyleEvidence:
    """What one column's cells show of its style and unit, gathered over any number of chunks.

    Three sorts of cell count: 0, those that only the first of `STYLES` reads, such as 1.5; 1, those
    that only the second reads, such as 1,5; and 2, the ambiguous, such as 1.101.
    """

    rows: np.ndarray = field(default_factory=lambda: np.zeros(3, int))  # Of each sort.
    first: dict[int, Cell] = field(default_factory=dict)  # The first cell of each sort.
    units: dict[str, Cell] = field(default_factory=dict)  # The first cell in each unit.
    plain: Cell | None = None  # The first number that lacks a unit and may need one.
    date: Cell | None = None  # The first date among numbers that could be dates themselves.
    bounds: int = 0  # Rows such as <5.
    # The first cell in each notation that needs bearing out, and the notations that are borne out.
    doubts: dict[Notation, Cell] = field(default_factory=dict)
    borne_out: set[Notation] = field(default_factory=set)

    def add(self, parsed: Parsed, column: Column) -> None:
        for sort, cells in enumerate(parsed.sorts):
            self.rows[sort] += parsed.count(cells)
            if sort not in self.first and cells.any():
                self.first[sort] = parsed.first(cells)
        sizes = np.fmin(*np.abs(parsed.by_style))
        for unit in set(parsed.units_read) - self.units.keys():
            self.units[unit] = parsed.first((parsed.units == unit) & ~np.isnan(sizes))
        is_plain = (parsed.units == "") & (sizes > _largest_without_unit(column))
        if not self.plain and is_plain.any():
            self.plain = parsed.first(is_plain)
        self.date = self.date or _date_among_numbers(parsed, column)
        self.bounds += parsed.count(parsed.bounds)
        for notation, cells, is_borne_out in judge_notations(parsed, column):
            if notation not in self.doubts and cells.any():
                self.doubts[notation] = parsed.first(cells)
            if is_borne_out:
                self.borne_out.add(notation)


def _date_among_numbers(parsed: Parsed, column: Column) -> Cell | None:
    """Return the first date in a column of numbers that could be dates too, as 45321 could."""
    if column.kind != "number" or not parsed.strays.any():
        return None
    largest = column.largest or np.fmax.reduce(parsed.by_style, axis=None)
    if np.isnan(parse_dates([f"{largest:.0f}"])[0, 0]):
        return None
    strays = parsed.texts(parsed.strays).drop_duplicates()
    return next(strays[np.isfinite(parse_dates(strays)[:2]).any(axis=0)].items(), None)


def _largest_without_unit(column: Column) -> float:
    """Return the largest number that needs no unit: after training, 0.17 may stand for 17%.

    No number may stand for a duration: people mean seconds, and pandas sends milliseconds.
    """
    if column.largest is None or column.unit == DURATION:
        return 0
    return max(1, LARGEST_FRACTION * column.largest)


def without_marks(
    columns: Sequence[Column], implied: str | None
) -> tuple[list[Column], str | None]:
    """Return the columns and the `implied` decimal mark for a file with another separator.

    Training's marks do not hold for a file that was saved another way. But where training had
    decimal commas, 7.804 may still be thousands, so the cells themselves must show a point.
    """
    had_commas = any(column.style == "," for column in columns)
    unmarked = [c.model_copy(update={"style": None}) if c.kind == "number" else c for c in columns]
    return unmarked, None if had_commas and implied == "." else implied


def settle_styles(
    columns: Sequence[Column],
    evidence: Mapping[str, StyleEvidence],
    where: Callable[[int], str],
    declared: Mapping[str, str | None],
    implied: str | None,
    others: np.ndarray,
) -> list[Column]:
    """Return the columns, each that has evidence with its style, or stop at a value in doubt.

    The first of these that exists is a column's style:

    1. the one that the user `declared` for its kind, "number" or "date";
    2. training's, so that no row's value depends on the rows that come with it;
    3. the one that its cells show, or else those of the whole table;
    4. the decimal mark `implied` by the kind of file.

    The user may also have `declared` a notation, which then needs no bearing out.

    `where` turns a row's index into its place, as in "sales.csv, line 12". `others` counts the
    numbers of each sort in the table's other columns.
    """
    pooled = {"number": others.copy(), "date": np.zeros(3, int)}
    for column in columns:
        if column.name in evidence:
            pooled[column.kind] += evidence[column.name].rows
    if implied == ".":  # The kind of file counts as one more cell.
        pooled["number"][0] += 1

    def styled(column: Column) -> Column:
        def describe(cell: Cell) -> str:
            return f"{where(cell[0])}, column {quote(column.name)}: {quote(cell[1])}"

        own, kind = evidence[column.name], column.kind
        if own.date:
            raise SettingError(
                f"{describe(own.date)} is a date, but the column is read as numbers. If those are "
                "dates too, make it a date in data.types and train again. If not, correct the "
                "cell or add it to data.missing."
            )
        _refuse_mixed_units(column, own, describe)
        for notation, cell in own.doubts.items():
            if notation not in own.borne_out and not declared.get(notation):
                raise SettingError(f"{describe(cell)} {QUESTIONS[notation]}.")
        style = declared.get(kind) or column.style or _shown_style(kind, own.rows, pooled[kind])
        style = style or (implied if kind == "number" else None)
        # With no ambiguous cell, each is read in the one style that fits it. But $13,400 counts as
        # clear only because of its currency, which $2,3 beside it puts in doubt.
        is_contradicted = own.units and own.rows[0] and own.rows[1]
        if own.rows[AMBIGUOUS] or is_contradicted or (kind == "date" and declared.get(kind)):
            _require_style(column, own, style, describe)
        return column if style == column.style else column.model_copy(update={"style": style})

    return [styled(column) if column.name in evidence else column for column in columns]


def _shown_style(kind: str, own: np.ndarray, pooled: np.ndarray) -> str | None:
    """Return the style that enough clear cells show, in the column or else in the whole table."""
    ambiguous = pooled[AMBIGUOUS]
    if kind == "date":
        own_needed = pooled_needed = 2 if ambiguous > LONG_DATE_COLUMN else 1
    else:
        own_needed = own[AMBIGUOUS] + 1
        pooled_needed = min(ambiguous, max(FEWEST_CLEAR, ambiguous / AMBIGUOUS_PER_CLEAR))
    for (first, second, _), needed in ((own, own_needed), (pooled, pooled_needed)):
        if first != second and max(first, second) >= needed:
            return STYLES[kind][0 if first > second else 1]
    return None


def _require_style(
    column: Column, own: StyleEvidence, style: str | None, describe: Describe
) -> None:
    """Stop unless there is a style, and every cell of the column fits it."""
    if style is None:
        cell = own.first.get(AMBIGUOUS) or own.first[0]
        clear = [describe(own.first[sort]) for sort in (0, 1) if sort in own.first]
        too_few = "".join(f" Too few cells are like {text}." for text in clear)
        raise SettingError(f"{describe(cell)} {_QUESTIONS[column.kind]}.{too_few}")
    other = 1 - STYLES[column.kind].index(style)
    if own.rows[other]:
        whose = "training had" if style == column.style else "the column is read with"
        raise SettingError(
            f"{describe(own.first[other])} does not fit: {whose} {_NAMES[style]}. Correct the cell "
            f"or add it to data.missing. If the whole file is written that way, set "
            f"{_KEYS[column.kind]} to {quote(STYLES[column.kind][other])}."
        )


def _refuse_mixed_units(column: Column, own: StyleEvidence, describe: Describe) -> None:
    """Stop at the first cell in another unit than training's or, in training, than the column's."""
    units = dict(own.units)
    if own.plain and SCALED & {column.unit, *units}:
        units[_PLAIN] = own.plain
    in_order = sorted(units, key=lambda unit: (unit == COUNT, units[unit]))
    is_trained = column.largest is not None
    if column.unit and (is_trained or own.units):
        usual = column.unit
    elif SCALED & units.keys() and (column.largest or 0) > LARGEST_FRACTION:
        usual = _PLAIN  # Training had 17, so a new 17% must not become 0.17.
    else:
        usual = next(iter(in_order), "")
    for unit in in_order:
        is_same = unit == usual or (unit.lower() == usual and not column.unit_has_case)
        if is_same or (COUNT in (unit, usual) and (is_money(unit) or is_money(usual))):
            continue  # $950 and 1.2K go together.
        like = describe(units[usual]) if usual in units else f"training's {quote(usual)}"
        fix = " Write a duration as 90s or PT90S." if usual == DURATION else ""
        fix += "" if is_trained else " If it holds labels, name it in data.types."
        raise FitgateError(
            f"{describe(units[unit])} has another unit or currency than {like}. "
            f"Write the whole column in one, and name it in each cell.{fix}"
        )

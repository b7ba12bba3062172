"""Settling each column's decimal mark or date order, for training and for every prediction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import FitgateError, SettingError, quote
from .columns import Column
from .parsing import STYLES, Cell, Parsed
from .units import COUNT, DURATION, PERCENT, is_money

Where = Callable[[int], str]  # From a row's index to its place, as in "sales.csv, line 12".
Place = Callable[[Cell], str]  # The same, with the column and the cell's text.

_QUESTIONS = {
    "number": 'could hold a decimal mark or a thousands separator. Set data.decimal to "." or ","',
    "date": "could be day-first or month-first. Write dates as 2024-12-31, or set data.date_order "
    "to day_first or month_first",
}
_NAMES = {".": "a decimal point", ",": "a decimal comma"}
_NAMES |= {"day_first": "the day first", "month_first": "the month first"}
_KEYS = {"number": "data.decimal", "date": "data.date_order"}
_EITHER = 2
_SCALED = {PERCENT, DURATION}  # Beside these, a plain 17 could mean two things.
_PLAIN = "plain numbers"  # In place of a unit, for such a 17.
MOST_FRACTION = 3  # Numbers up to this, or up to this many times training's, may be fractions.


@dataclass
class StyleEvidence:
    """What a column's cells show, gathered over any number of batches."""

    # The rows that read only in the first style, only in the second, or in either as another value.
    rows: np.ndarray = field(default_factory=lambda: np.zeros(3, int))
    first: dict[int, Cell] = field(default_factory=dict)  # Of each of those sorts.
    units: dict[str, Cell] = field(default_factory=dict)  # The first cell that has each.
    plain: Cell | None = None  # The first number without a unit, other than 0 or a fraction.
    bounds: int = 0

    def add(self, parsed: Parsed, column: Column) -> "StyleEvidence":
        one, other = ~np.isnan(parsed.ways)
        differ = parsed.ways[0] != parsed.ways[1]
        for sort, cells in enumerate((one & ~other, other & ~one, one & other & differ)):
            self.rows[sort] += parsed.times @ cells
            if sort not in self.first and cells.any():
                self.first[sort] = parsed.first(cells)
        for unit in set(parsed.units_read) - self.units.keys():
            self.units[unit] = parsed.first((parsed.units == unit) & (one | other))
        if not self.plain:
            is_plain = (parsed.units == "") & (np.fmin(*np.abs(parsed.ways)) > _harmless(column))
            self.plain = parsed.first(is_plain) if is_plain.any() else None
        self.bounds += int(parsed.times @ parsed.bounds)
        return self


def _harmless(column: Column) -> float:
    """The largest number that needs no unit. After training, 0.17 may stand for 17%.

    No number may stand for a duration: people mean seconds, and pandas sends milliseconds.
    """
    if column.largest is None or column.unit == DURATION:
        return 0
    return max(1, MOST_FRACTION * column.largest)


def settle(
    columns: Sequence[Column],
    evidence: Mapping[str, StyleEvidence],
    where: Where,
    asked: Mapping[str, str | None],
    implied: str | None = None,
) -> list[Column]:
    """Give each column with evidence its style, or stop at a cell that leaves its values in doubt.

    `asked` holds the user's style by kind, and `implied` is the decimal mark that the kind of file
    suggests. A style that a column has from training stands, so that no row depends on its batch.
    """
    pooled = {kind: np.zeros(3, int) for kind in STYLES}
    for column in columns:
        if column.name in evidence:
            pooled[column.kind] += evidence[column.name].rows
    if implied == ".":  # The kind of file counts as one more cell.
        pooled["number"][0] += 1

    def styled(column: Column) -> Column:
        def place(cell: Cell) -> str:
            return f"{where(cell[0])}, column {quote(column.name)}: {quote(cell[1])}"

        own, kind = evidence[column.name], column.kind
        _refuse_mixed_units(column, own, place)
        style = asked.get(kind) or column.style or _shown(kind, own.rows, pooled[kind])
        style = style or (implied if kind == "number" else None)
        is_split = own.rows[:_EITHER].all() and own.units  # $13,400 is in no doubt, but $2,3 is.
        if own.rows[_EITHER] or is_split or (kind == "date" and asked.get(kind)):
            _refuse_doubt(column, own, style, place)
        return column.model_copy(update={"style": style})

    return [styled(column) if column.name in evidence else column for column in columns]


def _shown(kind: str, own: np.ndarray, pooled: np.ndarray) -> str | None:
    """The style that a column's own cells show or, failing that, those of the whole table."""
    doubts = pooled[_EITHER]
    if kind == "date":  # One date in a long column may be a slip.
        own_needed = pooled_needed = 2 if doubts > 24 else 1
    else:  # So may a few cells such as 2,3 among many such as 13,400.
        own_needed, pooled_needed = own[_EITHER] + 1, min(doubts, max(3, doubts / 12))
    for (first, second, _), needed in ((own, own_needed), (pooled, pooled_needed)):
        if first != second and max(first, second) >= needed:
            return STYLES[kind][0 if first > second else 1]
    return None


def _refuse_doubt(column: Column, own: StyleEvidence, style: str | None, place: Place) -> None:
    if style is None:
        sort = _EITHER if _EITHER in own.first else 0
        odd = [f" Too few cells are like {place(own.first[s])}." for s in (0, 1) if s in own.first]
        raise SettingError(f"{place(own.first[sort])} {_QUESTIONS[column.kind]}.{''.join(odd)}")
    other = 1 - STYLES[column.kind].index(style)
    if own.rows[other]:
        whose = "training had" if style == column.style else "the column is read with"
        raise SettingError(
            f"{place(own.first[other])} does not fit: {whose} {_NAMES[style]}. Correct the cell or "
            f"add it to data.missing. If the whole file is written that way, set "
            f"{_KEYS[column.kind]} to {quote(STYLES[column.kind][other])}."
        )


def _refuse_mixed_units(column: Column, own: StyleEvidence, place: Place) -> None:
    units = dict(own.units)
    if own.plain and _SCALED & {column.unit, *units}:
        units[_PLAIN] = own.plain
    if not units:
        return
    in_order = sorted(units, key=lambda unit: (unit == COUNT, units[unit]))
    is_trained = column.largest is not None
    if column.unit and (is_trained or column.unit in units):
        usual = column.unit
    elif _SCALED & units.keys() and (column.largest or 0) > MOST_FRACTION:
        usual = _PLAIN
    else:
        usual = in_order[0]
    for unit in in_order:
        if unit == usual or (COUNT in (unit, usual) and (is_money(unit) or is_money(usual))):
            continue  # $950 and 1.2K go together.
        like = place(units[usual]) if usual in units else f"training's {quote(usual)}"
        fix = " Write a duration as 90s or PT90S." if usual == DURATION else ""
        fix += "" if is_trained else " If it holds labels, name it in data.types."
        raise FitgateError(
            f"{place(units[unit])} has another unit or currency than {like}. "
            f"Write the whole column in one, and name it in each cell.{fix}"
        )

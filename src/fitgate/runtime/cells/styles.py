"""Settling each column's decimal mark or date order, for training and for every prediction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import FitgateError, SettingError, quote
from .columns import Column
from .parsing import STYLES, Parsed
from .units import COUNT, DURATION, PERCENT, is_money

Where = Callable[[int], str]  # From a row's index to its place, as in "sales.csv, line 12".
Cell = tuple[int, str]

_QUESTIONS = {
    "number": 'could hold a decimal mark or a thousands separator. Set data.decimal to "." or ","',
    "date": "could be day-first or month-first. Write dates as 2024-12-31, or set data.date_order "
    "to day_first or month_first",
}
_NAMES = {".": "a decimal point", ",": "a decimal comma"}
_NAMES |= {"day_first": "the day first", "month_first": "the month first"}
_KEYS = {"number": "data.decimal", "date": "data.date_order"}
_EITHER = 2
# These units change a number's scale, so beside them a plain 17 could mean two things. After
# training it passes as a fraction, or as seconds, up to this many times training's largest value.
_SCALED = {PERCENT: 3, DURATION: 10}
_WHOLE = "plain numbers"  # In place of a unit, for those that do not pass.


@dataclass
class Evidence:
    """What a column's cells show, gathered over any number of batches."""

    # The rows that read only in the first style, only in the second, or in either as another value.
    rows: np.ndarray = field(default_factory=lambda: np.zeros(3, int))
    first: dict[int, Cell] = field(default_factory=dict)
    units: dict[str, Cell] = field(default_factory=dict)
    bounds: int = 0

    def add(self, parsed: Parsed, column: Column) -> "Evidence":
        def first(which: np.ndarray) -> Cell:
            return next(iter(parsed.rows(which, 1).items()))  # type: ignore[no-any-return]

        read = ~np.isnan(parsed.ways)
        sorts = *(read & ~read[::-1]), read.all(axis=0) & (parsed.ways[0] != parsed.ways[1])
        for sort, cells in enumerate(sorts):
            if cells.any():
                self.rows[sort] += parsed.times @ cells
                self.first[sort] = self.first.get(sort) or first(cells)
        units = {unit: at for unit, at in parsed.units.items() if read[:, at].any()}
        for unit in _SCALED.keys() & {column.unit, *units, *self.units}:
            most = 0 if column.largest is None else max(1, _SCALED[unit] * column.largest)
            whole = np.fmin(*np.abs(parsed.ways)) > most
            for at in parsed.units.values():
                whole[at] = False
            units |= {_WHOLE: whole} if whole.any() else {}
        self.units |= {unit: first(at) for unit, at in units.items() if unit not in self.units}
        self.bounds += 0 if parsed.bounds is None else int(parsed.times @ parsed.bounds)
        return self


def settle(
    columns: Sequence[Column],
    evidence: Mapping[str, Evidence],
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
    pooled["number"][0] += implied == "."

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
    # A few cells such as 2,3 among many such as 13,400 may be slips, and so may one date.
    doubts = pooled[_EITHER]
    enough = 1 + (doubts > 24) if kind == "date" else min(doubts, max(3, doubts / 12))
    for rows, needed in ((own, enough if kind == "date" else own[_EITHER] + 1), (pooled, enough)):
        way = int(rows[1] > rows[0])
        if rows[way] > rows[1 - way] and rows[way] >= needed:
            return STYLES[kind][way]
    return None


def _refuse_doubt(
    column: Column, own: Evidence, style: str | None, place: Callable[[Cell], str]
) -> None:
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


def _refuse_mixed_units(column: Column, own: Evidence, place: Callable[[Cell], str]) -> None:
    units = dict(sorted(own.units.items(), key=lambda item: (item[0] == COUNT, item[1])))
    is_trained = column.largest is not None
    usual = column.unit if is_trained or column.unit in units else ""
    if units.keys() & _SCALED and not usual and (column.largest or 0) > 3:
        usual = _WHOLE
    usual = usual or next(iter(units), "")
    for unit, cell in units.items():
        is_fine = COUNT in (unit, usual) and (is_money(unit) or is_money(usual))  # $950 and 1.2K
        if unit != usual and not is_fine:
            like = place(units[usual]) if usual in units else f"training's {quote(usual)}"
            fix = "" if is_trained else " If it holds labels, name it in data.types."
            raise FitgateError(
                f"{place(cell)} has another unit or currency than {like}. "
                f"Write the whole column in one, and name it in each cell.{fix}"
            )

"""Deciding each column's decimal mark or date order, for training and for every prediction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import FitgateError, quote
from .columns import Column
from .parsing import STYLES, Parsed

Where = Callable[[int], str]  # From a row's index to its place, as in "sales.csv, line 12".
_QUESTIONS = {
    "number": 'could hold a decimal mark or a thousands separator. Set data.decimal to "." or ","',
    "date": "could be day-first or month-first. Write dates as 2024-12-31, or set data.date_order "
    "to day_first or month_first",
}
_NAMES = {".": "a decimal point", ",": "a decimal comma"}
_KEYS = {"number": "data.decimal", "date": "data.date_order"}
_EITHER = 2


@dataclass
class Evidence:
    """How many of a column's rows read only in the first style, only in the second, or in either
    with another value; and the first row of each sort."""

    rows: np.ndarray = field(default_factory=lambda: np.zeros(3, int))
    first: dict[int, tuple[int, str]] = field(default_factory=dict)

    def add(self, parsed: Parsed) -> "Evidence":
        read = ~np.isnan(parsed.ways)
        sorts = *(read & ~read[::-1]), np.abs(parsed.ways[0] - parsed.ways[1]) > 0
        for sort, cells in enumerate(sorts):
            if cells.any():
                self.rows[sort] += parsed.times[cells].sum()
                if sort not in self.first:
                    self.first[sort] = next(iter(parsed.rows(cells, 1).items()))
        return self


def settle(
    columns: Sequence[Column],
    evidence: Mapping[str, Evidence],
    where: Where,
    asked: Mapping[str, str | None],
    implied: str | None = None,
) -> list[Column]:
    """Give each column with evidence its style, or stop at a cell that leaves it in doubt.

    `asked` holds the user's style by kind, and `implied` is the decimal mark that the kind of file
    suggests. A style that a column has from training stands, so that no row depends on its batch.
    """
    pooled = {kind: np.zeros(3, int) for kind in STYLES}
    for column in columns:
        if column.name in evidence:
            pooled[column.kind] += evidence[column.name].rows
    pooled["number"][0] += implied == "."

    def styled(column: Column) -> Column:
        own, kind = evidence[column.name], column.kind
        style = asked.get(kind) or column.style or _shown(kind, own.rows, pooled[kind])
        style = style or (implied if kind == "number" else None)
        if own.rows[_EITHER] or (kind == "date" and asked.get(kind)):
            _refuse_doubt(column, own, style, where)
        return column.model_copy(update={"style": style})

    return [styled(column) if column.name in evidence else column for column in columns]


def _shown(kind: str, own: np.ndarray, pooled: np.ndarray) -> str | None:
    """The style that a column's own cells show or, failing that, those of the whole table."""
    for rows in (own, pooled):
        way = int(rows[1] > rows[0])
        proofs, against = rows[way], rows[1 - way]
        # A few cells such as 2,3 among many such as 13,400 may be slips. A 13th month cannot be.
        is_enough = kind == "date" or proofs > rows[_EITHER]
        is_enough |= rows is pooled and proofs >= min(rows[_EITHER], max(3, rows[_EITHER] / 12))
        if proofs > against and is_enough:
            return STYLES[kind][way]
    return None


def _refuse_doubt(column: Column, own: Evidence, style: str | None, where: Where) -> None:
    def place(sort: int) -> str:
        index, text = own.first[sort]
        return f"{where(index)}, column {quote(column.name)}: {quote(text)}"

    if style is None:
        odd = "".join(f" Too few cells are like {place(s)}." for s in (0, 1) if s in own.first)
        raise FitgateError(f"{place(_EITHER)} {_QUESTIONS[column.kind]}.{odd}")
    other = 1 - STYLES[column.kind].index(style)
    if own.rows[other]:
        whose = "training had" if style == column.style else "the column is read with"
        raise FitgateError(
            f"{place(other)} does not fit: {whose} {_NAMES.get(style, f'{style} dates')}. Correct "
            f"the cell or add it to data.missing. If it is right, set {_KEYS[column.kind]} to "
            f"{quote(STYLES[column.kind][other])}."
        )

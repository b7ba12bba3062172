"""Deciding each column's decimal mark or date order from the whole file's evidence."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field

import pandas as pd

from fitgate.runtime.cells.columns import Column, Parsed, parse
from fitgate.runtime.errors import FitgateError, quote
from fitgate.tables.table import Table

_QUESTIONS = {
    "number": 'could hold a decimal mark or a thousands separator. Set data.decimal to "." or ","',
    "date": "could be day-first or month-first. Set data.date_order to day_first or month_first",
}


@dataclass
class Evidence:
    """The styles that a column's cells prove, and its first cell that could be either."""

    proven: set[str] = field(default_factory=set)
    doubt: tuple[int, str] | None = None

    def add(self, parsed: Parsed, kind: str) -> "Evidence":
        self.proven |= parsed.proven(kind)
        if self.doubt is None and parsed.ambiguous.any():
            self.doubt = next(iter(parsed.rows(parsed.ambiguous).items()))
        return self


def gather(
    batches: Iterable[pd.DataFrame], columns: Sequence[Column], markers: Sequence[str]
) -> dict[str, Evidence]:
    """The evidence in batches of cells whose columns bear the names of `columns`."""
    styled = [column for column in columns if column.kind != "category"]
    evidence = {column.name: Evidence() for column in styled}
    for cells in batches:
        for column in styled:
            evidence[column.name].add(parse(cells[column.name], column, markers), column.kind)
    return evidence


def settle(table: Table, columns: Sequence[Column], evidence: dict[str, Evidence]) -> list[Column]:
    """Give each column its style. A style that a column already has is only the last resort."""
    marks = {
        s for column in columns if column.kind == "number" for s in evidence[column.name].proven
    }

    def style(column: Column) -> str | None:
        own = evidence[column.name]
        is_number = column.kind == "number"
        if asked := table.form.decimal if is_number else table.form.date_order:
            return asked
        hints: list[Set[str | None]] = [{column.style}]
        if is_number:
            hints = [marks, *hints, {table.decimal}]
        for choices in [own.proven] if own.proven else hints:
            if len(choices) == 1 and None not in choices:
                return next(iter(choices))
        if own.doubt:
            line, text = own.doubt
            raise FitgateError(
                f"{table.path}, line {line}, column {quote(column.name)}: "
                f"{quote(text)} {_QUESTIONS[column.kind]}."
            )
        return None

    return [
        column if column.kind == "category" else column.model_copy(update={"style": style(column)})
        for column in columns
    ]

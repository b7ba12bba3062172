"""From a table's cells to typed columns, with a notice of each guess and each blanked cell."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.config import Kind
from fitgate.runtime.cells.columns import Column, read_words
from fitgate.runtime.cells.notices import bound_notices
from fitgate.runtime.cells.parsing import Parsed
from fitgate.runtime.cells.styles import StyleEvidence, settle
from fitgate.runtime.cells.text import distinct_texts, find_column, tidy
from fitgate.runtime.cells.units import DURATION, needs_no_name
from fitgate.runtime.errors import SettingError, count, quote, some
from fitgate.tables.inference import infer_column
from fitgate.tables.table import Table, join, skip_notices
from fitgate.tables.totals import Totals
from fitgate.tables.zones import find_zone


@dataclass(frozen=True)
class Typed:
    rows: pd.DataFrame
    columns: dict[str, Column]
    notices: list[str]


def read_numbers(table: Table, names: Sequence[str]) -> pd.DataFrame:
    """Some columns that must hold numbers or blanks. The others are only evidence."""
    wanted = list(dict.fromkeys(find_column(name, table.names, table.path) for name in names))
    return type_table(table, {}, wanted, set(table.names) - set(wanted)).rows[wanted]


def type_table(
    table: Table, types: Mapping[str, Kind], numbers: Sequence[str], unused: Collection[str]
) -> Typed:
    """Type every column. A stray word is an error in `numbers`, of which the first is the target,
    and elsewhere a blank. Nothing in an `unused` column holds up the run."""
    skipped = Counter[str]()
    cells = join([batch.cells for batch in table.batches(skipped)])
    totals = Totals(table, numbers[0]).add(cells)
    cells = cells.drop(list(totals.found)) if totals.found else cells
    types = {**types, **dict.fromkeys(numbers, "number")}
    columns, parsed, evidence = [], {}, {}
    for name, header in zip(table.names, table.sheet.header, strict=True):
        if not header.strip() and name not in types and not _spellings(cells[name]) - {""}:
            continue
        column, found = infer_column(name, cells[name], table.form.missing, types.get(name))
        known = {"header": header if tidy(header) == name else ""}
        if found:
            parsed[name], evidence[name] = found, StyleEvidence().add(found, column)
            known["zone"] = find_zone(found)
            known["unit"] = column.unit or min(found.units_read, default="")
            if name in unused:  # It may show the table's style, but has no doubts to refuse.
                evidence[name] = StyleEvidence(evidence[name].rows * [1, 1, 0])
        elif table.sheet.noun == "row" and "" in _spellings(cells[name]):
            known["null_label"] = ""  # This table told its nulls from its labels.
        columns.append(column.model_copy(update=known))

    notices = [*table.notices, *skip_notices(skipped), *totals.notices, *bound_notices(evidence)]
    columns, values = settle(columns, evidence, table.where, table.asked, table.sheet.decimal), {}
    for column in columns:
        name = column.name
        if found := parsed.pop(name, None):
            values[name] = found.values(column)
            if name not in unused:
                notices += _guesses(column, found, values[name])
                notices += _strays(table, column, found, is_strict=name in numbers)
        else:
            values[name] = read_words(cells[name], column, table.form.missing)
            if column.labels and (merged := _spellings(cells[name]) - {"", *column.labels}):
                texts = some(map(quote, sorted(merged)), 3)
                notices += [f"{quote(name)}: read {texts} as other spellings of the same labels."]
    return Typed(pd.DataFrame(values), {column.name: column for column in columns}, notices)


def _spellings(cells: pd.Series) -> set[str]:
    return {tidy(text) for text in distinct_texts(cells)[1].tolist()}


def _guesses(column: Column, parsed: Parsed, values: pd.Series) -> list[str]:
    said = []
    if column.unit == DURATION:
        said.append("read as durations in seconds, where 10:41 is 641")
    elif not needs_no_name(column.unit):
        said.append(f"read as numbers in {quote(column.unit)}")
    if column.kind == "date":
        is_short = not parsed.rows(~parsed.missing, 100).str.contains(r"\d{4}").any()
        if is_short and (values.dropna().dt.year != 1970).any():
            said.append("read years of two digits as 1969 to 2068")
        if parsed.offsets is not None and np.isfinite(parsed.offsets).any():
            said.append(f"read times on the clock of {column.zone or 'their own offsets'}")
    return [f"{quote(column.name)}: {text}." for text in said]


def _strays(table: Table, column: Column, parsed: Parsed, is_strict: bool) -> list[str]:
    if not (rows := int(parsed.times @ parsed.strays)):
        return []
    problem = stray_cell(table, column, *parsed.first(parsed.strays))
    if is_strict or 2 * rows > parsed.times @ ~parsed.missing:
        fix = "" if is_strict else " If the column holds labels, correct data.types."
        raise SettingError(f"{problem} Correct the cell, or add it to data.missing.{fix}")
    return [f"{problem} Read {count(rows, 'such cell')} as blank."]


def stray_cell(table: Table, column: Column, index: int, text: str) -> str:
    return (
        f"{table.where(index)}, column {quote(column.name)}: {quote(text)} is not a {column.kind}."
    )

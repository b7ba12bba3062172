"""From a table's cells to typed columns, with a notice of each guess and each blanked cell."""

import zoneinfo
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from fitgate.config import Kind
from fitgate.runtime.cells.columns import Column, read_words
from fitgate.runtime.cells.notices import bound_notices
from fitgate.runtime.cells.parsing import Parsed
from fitgate.runtime.cells.styles import Evidence, settle
from fitgate.runtime.cells.text import distinct_texts, find_column, tidy
from fitgate.runtime.cells.units import DURATION, needs_no_name
from fitgate.runtime.errors import SettingError, count, quote, some
from fitgate.tables.inference import infer_column
from fitgate.tables.table import Table
from fitgate.tables.totals import Totals

# Tried first, as many smaller zones have shared their rules for some years only.
_LARGE_ZONES = ["Europe/Berlin", "Europe/London", "Europe/Athens", "Australia/Sydney"]
_LARGE_ZONES += [f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")]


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
    cells, empty_rows = table.read()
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
            parsed[name], evidence[name] = found, Evidence().add(found, column)
            known |= {
                "zone": _zone(found),
                "unit": column.unit or min(evidence[name].units, default=""),
            }
            if name in unused:
                evidence[name] = Evidence(evidence[name].rows * [1, 1, 0])
        elif table.sheet.noun == "row" and "" in _spellings(cells[name]):
            known["null_label"] = ""  # This table told its nulls from its labels.
        columns.append(column.model_copy(update=known))

    skipped = [f"Skipped {count(empty_rows, 'empty row')}."] if empty_rows else []
    values, notices = {}, [*table.notices, *skipped, *totals.notices, *bound_notices(evidence)]
    columns = settle(columns, evidence, table.where, table.asked, table.sheet.decimal)
    for column in columns:
        name = column.name
        if found := parsed.pop(name, None):
            values[name] = found.values(column)
            said = [] if name in unused else _guesses(column, found, values[name])
            if found.strays.any() and name not in unused:
                said.append(_strays(table, column, found, name in numbers))
        else:
            values[name] = read_words(cells[name], column, table.form.missing)
            merged = column.labels and sorted(_spellings(cells[name]) - {"", *column.labels})
            text = f"read {some(map(quote, merged), 3)} as other spellings of the same labels"
            said = [f"{quote(name)}: {text}."] if merged else []
        notices += said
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


def _strays(table: Table, column: Column, parsed: Parsed, is_strict: bool) -> str:
    rows = int(parsed.times @ parsed.strays)
    index, text = next(iter(parsed.rows(parsed.strays, 1).items()))
    problem = stray_cell(table, column, index, text)
    if is_strict or 2 * rows > parsed.times @ ~parsed.missing:
        fix = "" if is_strict else " If the column holds labels, correct data.types."
        raise SettingError(f"{problem} Correct the cell, or add it to data.missing.{fix}")
    return f"{problem} Read {count(rows, 'such cell')} as blank."


def stray_cell(table: Table, column: Column, index: int, text: str) -> str:
    return (
        f"{table.where(index)}, column {quote(column.name)}: {quote(text)} is not a {column.kind}."
    )


def _zone(parsed: Parsed) -> str:
    """A time zone that explains every offset in a column, or "" for none."""
    if key := getattr(getattr(parsed.cells.dtype, "tz", None), "key", None):
        return str(key)
    if parsed.offsets is None:
        return ""
    given = np.isfinite(parsed.offsets) & (parsed.ways[0] == parsed.ways[1])
    given = given if given.any() else np.isfinite(parsed.offsets + np.fmax(*parsed.ways))
    offsets, instants = parsed.offsets[given], (np.fmax(*parsed.ways) - parsed.offsets)[given]
    distinct, firsts = np.unique(offsets, return_index=True)
    if len(distinct) == 1:
        hours, minutes = divmod(round(abs(distinct[0]) / 60), 60)
        return f"UTC{'-' if distinct[0] < 0 else '+'}{hours:02}:{minutes:02}"
    some_rows = [*firsts, *range(0, len(offsets), len(offsets) // 500 + 1)]
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    checks = [
        (epoch + timedelta(seconds=instants[at]), timedelta(seconds=offsets[at]))
        for at in some_rows
        if abs(instants[at]) < 1e10
    ]
    known = zoneinfo.available_timezones() if checks else set()
    for name in (name for name in [*_LARGE_ZONES, *sorted(known)] if name in known):
        zone = zoneinfo.ZoneInfo(name)
        if all(moment.astimezone(zone).utcoffset() == offset for moment, offset in checks):
            return name
    return ""

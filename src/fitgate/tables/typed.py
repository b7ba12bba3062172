"""Typing a table that no model has seen, with a notice of each guess and each blanked cell."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.config import Kind
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.parsing import Parsed, parse
from fitgate.runtime.cells.reader import Reader, convert_cells
from fitgate.runtime.cells.styles import StyleEvidence
from fitgate.runtime.cells.text import are_flags, distinct_texts, find_column, tidy
from fitgate.runtime.cells.units import COUNT, CRORE, DURATION, LETTERS, is_built_in
from fitgate.runtime.errors import FitgateError, SettingError, count, quote, some
from fitgate.runtime.times.centuries import LAST_YEAR, has_short_year, last_year_of
from fitgate.runtime.times.forms import BARE_WEEKS
from fitgate.tables.inference import SAMPLE_CELLS, infer_column, sample_cells
from fitgate.tables.memory import within_memory
from fitgate.tables.names import kind_by_name
from fitgate.tables.possible_types import FEW, NEARLY_ALL
from fitgate.tables.table import Table, join, skip_notices
from fitgate.tables.totals import Totals
from fitgate.tables.yes_no import find_outcomes


@dataclass(frozen=True)
class Typed:
    """A table's rows with typed values, the type of each column, and what to tell the user."""

    rows: pd.DataFrame
    columns: dict[str, Column]
    notices: list[str]


def read_numbers(
    table: Table, names: Sequence[str], positive: str | None = None
) -> tuple[pd.DataFrame, str]:
    """Return these columns, which must hold numbers, and the unit of the first.

    The first may hold two labels, if they spell yes and no or `positive` names one. The table's
    other columns only help show the decimal mark.
    """
    wanted = list(dict.fromkeys(find_column(name, table.names, table.path) for name in names))
    typed = type_table(table, {}, wanted, set(table.names) - set(wanted), positive)
    labels = typed.columns[wanted[0]].outcomes
    if labels and positive is None and not are_flags(labels):
        raise FitgateError(
            f"{quote(wanted[0])} holds {some(map(quote, labels))}. Say with --positive which of "
            "them the predictions are probabilities of."
        )
    return typed.rows[wanted], typed.columns[wanted[0]].unit


def type_table(
    table: Table,
    types: Mapping[str, Kind],
    numbers: Sequence[str],
    unused: Collection[str],
    positive: str | None = None,
) -> Typed:
    """Read a whole table, and infer the type of each column that `types` does not declare.

    The columns in `numbers`, of which the first is the target, may hold only numbers and blanks.
    Elsewhere a stray word is read as a blank. No cell of an `unused` column stops the run.
    A target of two labels is read as 1 for yes, which `positive` may name, and 0 for no.
    """
    skipped = Counter[str]()
    cells = join([*within_memory(table.path, (chunk.cells for chunk in table.chunks(skipped)))])
    totals = Totals(table, numbers[0])
    totals.add(cells)
    cells = cells[~cells.index.isin(totals.found)]
    table.require_calculated(cells, numbers)
    used = [name for name in table.names if name not in unused]
    table.require_calculated(cells, used, "If it is a feature that can go, add it to data.drop.")
    declared: dict[str, Kind] = {**types, **dict.fromkeys(numbers, "number")}
    columns, parsed, by_name = _infer_columns(table, cells, declared)
    target, markers = numbers[0], table.form.missing
    sample = sample_cells(cells[target], markers)
    if outcomes := find_outcomes(target, parsed[target], sample, markers, positive):
        at = [column.name for column in columns].index(target)
        columns[at] = columns[at].model_copy(update={"outcomes": outcomes, "unit": ""})
        parsed[target] = parse(cells[target], columns[at], markers)

    reader = Reader(columns, table.form.missing)
    reader.survey(cells, parsed)
    for name in parsed.keys() & unused:  # Only its clear cells count, towards the table's style.
        reader.evidence[name] = StyleEvidence(reader.evidence[name].rows * [1, 1, 0])
    reader.settle(table.where, table.declared_styles, table.sheet.decimal)
    reader.columns = [
        c.model_copy(update={"form": parsed[c.name].form(c)}) if c.kind == "date" else c
        for c in reader.columns
    ]
    guesses = {c.name: _guesses(c, parsed[c.name]) for c in reader.columns if c.is_parsed}
    rows, odd = convert_cells(cells, reader.columns, table.form.missing, parsed)

    notices = [*table.notices, *skip_notices(skipped), *totals.notices]
    notices += reader.notices(table.places.locate)
    for column in reader.columns:
        name = column.name
        if name in by_name and name not in unused:
            notices.append(
                f"{quote(name)}: its name suggests the type {column.kind}, and it was read so. "
                "If that is wrong, give its type in data.types."
            )
        if column.is_parsed and name not in unused:
            if name not in declared and name in odd:
                _refuse_flags(table, rows[name], odd[name])
            notices += guesses[name] + check_strays(table, column, rows, odd, name in numbers)
        elif column.labels and len(spelt := _spellings(cells[name]) - {""}) > len(column.labels):
            texts = some(map(quote, sorted(spelt.difference(column.labels))), 3)
            notices.append(f"{quote(name)}: read {texts} as other spellings of the same labels.")
    return Typed(rows, {column.name: column for column in reader.columns}, notices)


def _infer_columns(
    table: Table, cells: pd.DataFrame, types: Mapping[str, Kind]
) -> tuple[list[Column], dict[str, Parsed], set[str]]:
    """Type each column that has a name or a value.

    Returns the columns, the cells that were parsed on the way, and the names that decided a type.
    """
    columns, parsed, by_name = [], {}, set()
    for name, header in zip(table.names, table.sheet.header, strict=True):
        if not header.strip() and name not in types and not _spellings(cells[name]) - {""}:
            continue
        sample, kind = sample_cells(cells[name], table.form.missing), types.get(name)
        if not kind and (kind := kind_by_name(name, sample)):
            by_name.add(name)
        column, found = infer_column(name, cells[name], sample, table.form.missing, kind)
        known = {"header": header if tidy(header) == name else "", "unit_has_case": True}
        if found and _has_short_years(column, found):
            column = column.model_copy(update={"last_year": last_year_of(np.fmax(*found.by_style))})
            if column.last_year != LAST_YEAR:
                found = parse(cells[name], column, table.form.missing)
        if found:
            parsed[name] = found
            known["zone"] = found.zone()
            known["unit"] = column.unit or min(found.units_read, default="")
        elif table.sheet.noun == "row" and "" in _spellings(cells[name]):
            known["null_label"] = ""  # This frame has true nulls, so a later null is no lost label.
        columns.append(column.model_copy(update=known))
    return columns, parsed, by_name


def _spellings(cells: pd.Series) -> set[str]:
    return {tidy(text) for text in distinct_texts(cells)[1].tolist()}


def _has_short_years(column: Column, parsed: Parsed) -> bool:
    if column.kind != "date":
        return False
    return bool(has_short_year(parsed.texts(~parsed.missing, SAMPLE_CELLS)).all())


def _guesses(column: Column, parsed: Parsed) -> list[str]:
    """Return a notice of each thing assumed about a column's unit, century or time zone."""
    said = []
    if column.unit == DURATION:
        said.append("read as durations in seconds, where 10:41 is 641")
    elif (parsed.powers == CRORE).any():
        said.append("read Cr as crores, of ten million each")
    elif column.unit == COUNT:
        said.append("read K as thousands and M as millions")
    elif column.unit in LETTERS.values() or not is_built_in(column.unit):
        said.append(f"read as numbers in {quote(column.unit)}")
    if column.kind == "date":
        # Times without a date fall in 1970, and have no year to guess.
        if (
            _has_short_years(column, parsed)
            and (parsed.values(column).dropna().dt.year != 1970).any()
        ):
            said.append(
                f"read years of two digits as {column.last_year - 99} to {column.last_year}"
            )
        if column.form and column.form.pattern == BARE_WEEKS:
            said.append("read as ISO years and weeks")
        if parsed.offsets is not None and np.isfinite(parsed.offsets).any():
            said.append(f"read times on the clock of {column.zone or 'their own offsets'}")
    return [f"{quote(column.name)}: {text}." for text in said]


def _refuse_flags(table: Table, values: pd.Series, strays: pd.Series) -> None:
    """Stop where too many cells to be blanked hold a number and more, as 412.3 p does."""
    flagged = strays[strays.str.contains(r"\d")]
    if len(flagged) > max(1, (1 - NEARLY_ALL) * (len(strays) + values.count())):
        raise SettingError(
            f"{table.where(flagged.index[0])}, column {quote(values.name)}: "
            f"{quote(flagged.iloc[0])} is one of {len(flagged):,} cells with more than a number. "
            "Leave only the numbers, or add the column to data.drop. Or say in data.types that it "
            "is a category, or a number in which such cells are blank."
        )


def check_strays(
    table: Table, column: Column, rows: pd.DataFrame, odd: Mapping[str, pd.Series], is_strict: bool
) -> list[str]:
    """Return a notice of the words that `convert_cells` found among a column's numbers or dates.

    They stop the run if `is_strict`, or if they outnumber a column of few values.
    """
    if not column.is_parsed or column.name not in odd:
        return []
    strays = odd[column.name]
    place = f"{table.where(strays.index[0])}, column {quote(column.name)}"
    expected = " or ".join(map(quote, column.outcomes or ())) or f"a {column.kind}"
    problem = f"{place}: {quote(strays.iloc[0])} is not {expected}."
    values = rows[column.name]
    if is_strict or (len(strays) > values.count() and values.nunique() <= FEW / 2):
        fix = "" if is_strict else " If the column holds labels, correct data.types."
        raise SettingError(f"{problem} Correct the cell, or add it to data.missing.{fix}")
    return [f"{problem} Read {count(len(strays), 'such cell')} as blank."]

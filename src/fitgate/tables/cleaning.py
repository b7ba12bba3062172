"""From a file to typed rows, counting everything that changes on the way."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.config import Clean, Data, Kind, Splitting
from fitgate.files import fingerprint
from fitgate.runtime.cells.columns import Column, convert
from fitgate.runtime.cells.reading import Reading, hash_rows
from fitgate.runtime.cells.text import find_column, tidy
from fitgate.runtime.errors import FitgateError, count, quote, some
from fitgate.runtime.records import Document
from fitgate.tables.header import total_error
from fitgate.tables.inference import infer_column, why_not_a_feature
from fitgate.tables.styles import Evidence, settle
from fitgate.tables.table import Table, open_table


class DataReport(Document):
    path: str
    target: str
    fingerprint: str
    rows_read: int
    rows_kept: int
    rows_dropped: dict[str, int]  # By rule, in the order applied.
    features: dict[str, Kind]
    left_out: dict[str, str]
    blanks: dict[str, int]
    notices: list[str]


@dataclass(frozen=True)
class Cleaned:
    rows: pd.DataFrame  # Every column, typed, indexed by line in the file.
    reading: Reading
    report: DataReport


def clean_table(data: Data, rules: Clean, splitting: Splitting) -> Cleaned:
    table = open_table(data.path, data, data.target)

    def find(name: str, setting: str) -> str:
        return find_column(name, table.names, f"{data.path}, {setting}")

    target = find(data.target, "data.target")
    key = splitting.key and find(splitting.key, "split.column")
    types = {find(name, "data.types"): kind for name, kind in data.types.items()}
    ranges = {find(name, "clean.ranges"): bounds for name, bounds in rules.ranges.items()}
    left_out = {find(name, "data.drop"): "in data.drop" for name in data.drop}
    if target in left_out or target == key or types.get(target, "number") != "number":
        raise FitgateError(
            f"params.yaml: {quote(target)} is the target, so it must be a number and cannot be "
            "in data.drop or be split.column."
        )
    if key and splitting.method != "time":
        left_out[key] = "split.column"

    cells, empty_rows = table.read()
    unused = left_out.keys() - ranges.keys() - {key}
    rows, columns, notices = _typed(table, cells, types | {target: "number"}, {target}, unused)
    rows_read, dropped = len(rows), {}
    _refuse_total(table, rows[target])

    def drop(rule: str, unwanted: pd.Series) -> pd.DataFrame:
        dropped[rule] = int(unwanted.sum())
        return rows[~unwanted] if dropped[rule] else rows

    rows = drop("no target", rows[target].isna())
    if rules.duplicates == "drop":
        rows = drop("duplicate", pd.Series(hash_rows(rows), rows.index).duplicated())
    for name, bounds in ranges.items():
        if columns[name].kind != "number":
            raise FitgateError(f"params.yaml, clean.ranges: {quote(name)} is not a number column.")
        low, high = bounds.ends
        rows = drop(f"{name} out of range", (rows[name] < low) | (rows[name] > high))
    if key:
        rows = drop(f"no {key} to split by", rows[key].isna())
    if rows[target].nunique() < 2:
        lost = some(f"{rule}: {number:,}" for rule, number in dropped.items() if number)
        raise FitgateError(
            f"{data.path}: {quote(target)} does not vary over the {count(len(rows), 'row')} left, "
            "so there is nothing to predict." + (f" Rows dropped: {lost}." if lost else "")
        )

    others = [column for name, column in columns.items() if name != target and name not in left_out]
    left_out |= _unfit(others, rows, types)
    features = tuple(column for column in others if column.name not in left_out)
    if not features:
        reasons = some(f"{quote(name)} is {why}" for name, why in left_out.items())
        raise FitgateError(
            f"{data.path} has no feature to predict from. "
            + (f"{reasons}. Name a column in data.types to keep it." if reasons else "")
        )
    reading = Reading(
        target=columns[target],
        features=features,
        key=columns[key] if key else None,
        missing=data.missing,
        separator=table.separator,
    )
    blanks = {column.name: int(rows[column.name].isna().sum()) for column in features}
    skipped = [f"Skipped {count(empty_rows, 'empty row')}."] if empty_rows else []
    report = DataReport(
        path=data.path.as_posix(),
        target=target,
        fingerprint=fingerprint(reading.identify(rows)),
        rows_read=rows_read,
        rows_kept=len(rows),
        rows_dropped=dropped,
        features={column.name: column.kind for column in features},
        left_out=left_out,
        blanks={name: number for name, number in blanks.items() if number},
        notices=[*table.notices, *skipped, *notices],
    )
    return Cleaned(rows, reading, report)


def read_numbers(table: Table, names: Sequence[str]) -> pd.DataFrame:
    """Some columns that must hold numbers or blanks. The others are only evidence."""
    wanted = list(dict.fromkeys(find_column(name, table.names, str(table.path)) for name in names))
    types: dict[str, Kind] = dict.fromkeys(wanted, "number")
    rows, _, _ = _typed(table, table.read()[0], types, wanted, set(table.names) - set(wanted))
    _refuse_total(table, rows[wanted[0]])
    return rows[wanted]


def _typed(
    table: Table,
    cells: pd.DataFrame,
    types: dict[str, Kind],
    strict: Collection[str],
    unused: Collection[str],
) -> tuple[pd.DataFrame, dict[str, Column], list[str]]:
    """Values, columns and notices. A stray word is an error in `strict` columns, else a blank."""
    markers = table.form.missing
    columns, parsed, evidence = [], {}, {}
    for name, header in zip(table.names, table.header, strict=True):
        if not header.strip() and name not in types and not cells[name].str.strip().any():
            continue
        column, found = infer_column(name, cells[name], markers, types.get(name))
        if found:
            parsed[name], evidence[name] = found, Evidence().add(found, column.kind)
            if name in unused:  # A column that nothing reads must not hold up the run.
                evidence[name].doubt = None
        columns.append(column.model_copy(update={"header": header}))

    values, notices = {}, []
    columns = settle(table, columns, evidence)
    for column in columns:
        name = column.name
        if name not in parsed:
            values[name] = convert(cells[name], column, markers)[0]
            spellings = {tidy(text) for text in cells[name].unique()} - {""}
            if merged := sorted(spellings - set(column.labels)):
                notices.append(f"{quote(name)}: read {some(map(quote, merged), 3)} as other "
                               "spellings of the same labels.")  # fmt: skip
            continue
        found = parsed.pop(name)
        values[name], strays = found.values(column), found.rows(found.strays)
        if column.unit:
            notices.append(f"{quote(name)}: read as numbers in {quote(column.unit)}.")
        is_short = column.kind == "date" and not found.texts.str.contains(r"\d{4}").any()
        if is_short and (values[name].dropna().dt.year != 1970).any():
            notices.append(f"{quote(name)}: read years of two digits as 1969 to 2068.")
        if strays.empty or name in unused:
            continue
        where = f"{table.path}, line {strays.index[0]}, column {quote(name)}"
        problem = f"{where}: {quote(strays.iloc[0])} is not a {column.kind}."
        if name in strict or len(strays) > values[name].count():
            fix = "" if name in strict else " If the column holds labels, correct data.types."
            raise FitgateError(f"{problem} Correct the cell, or add it to data.missing.{fix}")
        notices.append(f"{problem} Read {count(len(strays), 'such cell')} as blank.")
    return pd.DataFrame(values), {column.name: column for column in columns}, notices


def _refuse_total(table: Table, target: pd.Series) -> None:
    """A Total row gives itself away by its target, whatever its label and language."""
    target = target.dropna()  # A footnote may follow it.
    above, last = target.iloc[:-1], target.iloc[-1:].sum()
    if len(above) > 5 and last > 2 * above.abs().max() and np.isclose(last, above.sum(), rtol=1e-4):
        raise total_error(table.path, target.index[-1])


def _unfit(columns: list[Column], rows: pd.DataFrame, declared: Collection[str]) -> dict[str, str]:
    """The columns that cannot be features, with the reason. Naming one in data.types keeps it."""
    distinct = rows[~pd.Series(hash_rows(rows), rows.index).duplicated()]
    judged = {c.name: why_not_a_feature(c, distinct[c.name]) for c in columns}
    unfit = {name: why for name, why in judged.items() if why and name not in declared}
    if len(unfit) == len(columns):  # With nothing else to go on, 1, 2, 3... is the x of a trend.
        return {name: why for name, why in unfit.items() if why != "a row number"}
    return unfit

"""From a file to typed rows, counting everything that changes on the way."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.config import Clean, Data, Kind, Splitting
from fitgate.files import fingerprint
from fitgate.runtime.cells.columns import Column, read_words
from fitgate.runtime.cells.reading import Reading, hash_rows
from fitgate.runtime.cells.styles import Evidence, settle
from fitgate.runtime.cells.text import distinct_texts, find_column, tidy
from fitgate.runtime.errors import FitgateError, count, quote, some
from fitgate.runtime.records import Document
from fitgate.tables.header import total_error
from fitgate.tables.inference import infer_column, why_not_a_feature
from fitgate.tables.table import Places, Table, frame_table, open_table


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
    places: Places = Places()

    def locate(self, index: int) -> str:
        """Where a row came from: "line 12", "march.csv, line 12" or "row 11"."""
        return self.places.locate(index)


@dataclass(frozen=True)
class Cleaned:
    rows: pd.DataFrame  # Every column, typed, with the index that DataReport.locate takes.
    reading: Reading
    report: DataReport


def clean_table(
    data: Data, rules: Clean, splitting: Splitting, frame: pd.DataFrame | None = None
) -> Cleaned:
    if frame is not None:
        table = frame_table(frame, data)
    elif data.path:
        table = open_table(data.path, data, data.target)
    else:
        raise FitgateError("params.yaml, data.path: this key is required.")

    def find(name: str, setting: str) -> str:
        return find_column(name, table.names, f"{table.path}, {setting}")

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
    weight = data.weight and find(data.weight, "data.weight")
    if weight in (target, key) and weight:
        raise FitgateError(f"data.weight: {quote(weight)} cannot be the target or split.column.")
    if weight:
        left_out[weight] = "data.weight"
    if key and types.get(key) == "text":
        types[key] = "category"

    cells, empty_rows = table.read()
    strict: dict[str, Kind] = {name: "number" for name in (target, weight) if name}
    unused = left_out.keys() - ranges.keys() - {key, weight}
    rows, columns, notices = _typed(table, cells, types | strict, strict, unused, key)
    rows_read, dropped = len(rows), {}
    _refuse_total(table, rows[target])

    def drop(rule: str, unwanted: pd.Series) -> pd.DataFrame:
        dropped[rule] = int(unwanted.sum())
        return rows[~unwanted] if dropped[rule] else rows

    rows = drop("no target", rows[target].isna())
    if weight:
        if len(bad := rows.index[~(rows[weight] >= 0)]):
            raise FitgateError(
                f"{table.where(bad[0])}, column {quote(weight)}: a weight cannot be blank or "
                "negative. Correct the cell; a weight of 0 leaves the row out."
            )
        rows = drop("weight 0", rows[weight] == 0)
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
            f"{table.path}: {quote(target)} does not vary over the {count(len(rows), 'row')} left, "
            "so there is nothing to predict." + (f" Rows dropped: {lost}." if lost else "")
        )

    others = [column for name, column in columns.items() if name != target and name not in left_out]
    left_out |= _unfit(others, rows, types)
    features = tuple(c.seen_in(rows[c.name]) for c in others if c.name not in left_out)
    if not features:
        reasons = some(f"{quote(name)} is {why}" for name, why in left_out.items())
        raise FitgateError(
            f"{table.path} has no feature to predict from. "
            + (f"{reasons}. Name a column in data.types to keep it." if reasons else "")
        )
    reading = Reading(
        target=columns[target],
        features=features,
        key=columns[key] if key else None,
        weight=columns[weight] if weight else None,
        missing=data.missing,
        encoding=data.encoding,
        date_order=data.date_order,
        separator=table.separator,
    )
    blanks = {column.name: int(rows[column.name].isna().sum()) for column in features}
    skipped = [f"Skipped {count(empty_rows, 'empty row')}."] if empty_rows else []
    report = DataReport(
        path=table.path,
        target=target,
        fingerprint=fingerprint(reading.identify(rows)),
        rows_read=rows_read,
        rows_kept=len(rows),
        rows_dropped=dropped,
        features={column.name: column.kind for column in features},
        left_out=left_out,
        blanks={name: number for name, number in blanks.items() if number},
        notices=[*table.notices, *skipped, *notices],
        places=table.places,
    )
    for name in rows.select_dtypes("category"):
        rows[name] = rows[name].cat.remove_unused_categories()
    return Cleaned(rows.set_axis(pd.Index(rows.index.to_numpy("int64"))), reading, report)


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
    key: str | None = None,
) -> tuple[pd.DataFrame, dict[str, Column], list[str]]:
    """Values, columns and notices. A stray word is an error in `strict` columns, else a blank."""
    markers = table.form.missing
    columns, parsed, evidence = [], {}, {}
    for name, header in zip(table.names, table.header, strict=True):
        if not header.strip() and name not in types and not _spellings(cells[name]):
            continue
        column, found = infer_column(name, cells[name], markers, types.get(name))
        if name == key and column.kind == "text":
            column, found = infer_column(name, cells[name], markers, "category")
        if found:
            parsed[name], evidence[name] = found, Evidence().add(found)
            if name in unused:  # A column that nothing reads must not hold up the run.
                evidence[name].rows[2] = 0
        if (
            table.separator is None
            and "" in distinct_texts(cells[name].iloc[: 0 if found else None])[1].tolist()
        ):
            column = column.model_copy(update={"null_label": ""})
        columns.append(column.model_copy(update={"header": header}))

    values, notices = {}, []
    columns = settle(columns, evidence, table.where, table.asked, table.decimal)
    for column in columns:
        name = column.name
        if name not in parsed:
            values[name] = read_words(cells[name], column, markers)
            if merged := column.labels and sorted(_spellings(cells[name]) - set(column.labels)):
                notices.append(f"{quote(name)}: read {some(map(quote, merged), 3)} as other "
                               "spellings of the same labels.")  # fmt: skip
            continue
        found = parsed.pop(name)
        values[name], strays = found.values(column), found.rows(found.strays)
        if column.unit:
            notices.append(f"{quote(name)}: read as numbers in {quote(column.unit)}.")
        is_short = (
            column.kind == "date"
            and not found.rows(~found.missing, 100).str.contains(r"\d{4}").any()
        )
        if is_short and (values[name].dropna().dt.year != 1970).any():
            notices.append(f"{quote(name)}: read years of two digits as 1969 to 2068.")
        if strays.empty or name in unused:
            continue
        where = f"{table.where(strays.index[0])}, column {quote(name)}"
        problem = f"{where}: {quote(strays.iloc[0])} is not a {column.kind}."
        if name in strict or len(strays) > values[name].count():
            fix = "" if name in strict else " If the column holds labels, correct data.types."
            raise FitgateError(f"{problem} Correct the cell, or add it to data.missing.{fix}")
        notices.append(f"{problem} Read {count(len(strays), 'such cell')} as blank.")
    return pd.DataFrame(values), {column.name: column for column in columns}, notices


def _spellings(cells: pd.Series) -> set[str]:
    return {tidy(text) for text in distinct_texts(cells)[1].tolist()} - {""}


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

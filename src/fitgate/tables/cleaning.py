"""From a training table to typed rows and their schema, counting all that changes on the way."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pandas as pd

from fitgate.config import Clean, Data, Kind, Splitting
from fitgate.files import fingerprint
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.schema import Schema, hash_rows
from fitgate.runtime.cells.text import find_column, match_column
from fitgate.runtime.errors import FitgateError, SettingError, count, quote, some
from fitgate.runtime.privacy import without_cells
from fitgate.runtime.records import Document
from fitgate.runtime.times.forms import TIME_INDEX
from fitgate.tables.digests import Digest
from fitgate.tables.formats.sheet import UNNAMED_INDEX
from fitgate.tables.inference import why_not_a_feature
from fitgate.tables.table import Places, Table, frame_table, open_table
from fitgate.tables.typed import type_table
from fitgate.tables.yes_no import describe_outcomes, settle_outcomes

LATE = "not in the first file"
NAMELESS = "an index without a name"


class DataReport(Document):
    """What was read, dropped and left out. A project keeps it as reports/data.json."""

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
    id: str | None = None  # The column that pages may name a row by.
    declared: tuple[str, ...] = ()  # The columns that data.types or `forecast` names.
    digest: Digest = Digest()  # Of the targets as the file has them, before any rule drops a row.

    def locate(self, index: int) -> str:
        """Where a row came from: "line 12", "march.csv, line 12" or "row 11"."""
        return self.places.locate(index)

    def to_publish(self, schema: Schema) -> "DataReport":
        """Return the report for git and for pages, whose notices quote no cell."""
        names = [self.target, *self.features, *self.left_out, *schema.target.target_kind.classes]
        names += [column.unit for column in (schema.target, *schema.features) if column.unit]
        return self.model_copy(update={"notices": [without_cells(n, names) for n in self.notices]})


@dataclass(frozen=True)
class Cleaned:
    """The result of `clean_table`."""

    rows: pd.DataFrame  # Every column, typed, with the index that DataReport.locate takes.
    schema: Schema
    report: DataReport


def clean_table(
    data: Data,
    rules: Clean,
    splitting: Splitting,
    frame: pd.DataFrame | None = None,
    *,
    is_series: bool = False,
) -> Cleaned:
    """Read `frame`, or else the files of data.path, drop unusable rows and choose the features.

    `rules` is the section `clean` of params.yaml. `splitting` names the column to split by, which
    must not be blank and is a feature only if it is the time. With `is_series`, a target of 0 and 1
    is a quantity like any other.
    """
    if frame is not None:
        table = frame_table(frame, data)
    elif data.path:
        table = open_table(data.path, data, data.target)
    else:
        raise FitgateError("params.yaml, data.path: this key is required.")

    if len(table.names) == 1 and table.sheet.separator:
        raise SettingError(
            f"{table.path} has no feature, as it is read as the one column {quote(table.names[0])}"
            ". If it has more, set data.separator."
        )

    def find(name: str, setting: str) -> str:
        return find_column(name, table.names, f"{table.path}, {setting}")

    target = find(data.target, "data.target")
    key = splitting.key and find(splitting.key, "split.column")
    types = {find(name, "data.types"): kind for name, kind in data.types.items()}
    ranges = {find(name, "clean.ranges"): bounds.ends for name, bounds in rules.ranges.items()}
    # Whether a later file has a column shows only once all are read.
    late = [n for n in data.drop if table.places.files and not match_column(n, table.names)]
    left_out = {find(name, "data.drop"): "in data.drop" for name in data.drop if name not in late}
    weight = data.weight and find(data.weight, "data.weight")
    row_id = data.id and find(data.id, "data.id")
    exposure = data.exposure and find(data.exposure, "data.exposure")
    subject = data.subject and find(data.subject, "data.subject")
    roles = (*left_out, key, weight, row_id)
    if target in (*roles, exposure, subject) or types.get(target, "number") != "number":
        raise FitgateError(
            f"params.yaml: {quote(target)} is the target, so it cannot be in data.types, "
            "data.drop, data.weight, data.exposure, data.subject, data.id or split.column."
        )
    if exposure and (exposure in (*roles, subject) or types.get(exposure, "number") != "number"):
        raise FitgateError(
            f"params.yaml, data.exposure: {quote(exposure)} must be a column of numbers that has "
            "no other role. It weights the rows already."
        )
    subject = None if subject in (*left_out, key) else subject  # Then no model can lean on it.
    types |= {exposure: "number"} if exposure else {}
    types |= {subject: "category"} if subject else {}
    if key and splitting.method != "time":
        left_out[key] = "split.column"
    if weight and weight == key:
        raise FitgateError(f"data.weight: {quote(weight)} cannot be split.column too.")
    if weight:
        left_out[weight] = "data.weight"
    if row_id and row_id not in (key, weight, *ranges, *types):
        left_out[row_id] = "data.id"
        types[row_id] = "category"  # As labels, 007 stays 007.

    unused = left_out.keys() - ranges.keys() - {key, weight}
    typed = type_table(
        table, types, [target, weight] if weight else [target], unused, data.positive
    )
    rows, columns = typed.rows, typed.columns
    for name in late:
        find_column(name, [*table.names, *table.late_columns], f"{table.path}, data.drop")
    left_out |= dict.fromkeys(sorted(table.late_columns), LATE)
    if key and columns[key].kind == "text":  # However wordy, each is one group.
        rows = rows.astype({key: "category"})
        labels = tuple(rows[key].cat.categories)
        columns[key] = columns[key].model_copy(update={"kind": "category", "labels": labels})
    for name in ranges:
        if columns[name].kind != "number":
            raise FitgateError(f"params.yaml, clean.ranges: {quote(name)} is not a number column.")
    weights = {role: name for role, name in (("weight", weight), ("exposure", exposure)) if name}
    rows, dropped = _drop_rows(table, rows, target, weights, key, rules.duplicates, ranges)
    columns[target] = settle_outcomes(columns[target], rows[target], is_series or bool(exposure))

    others = [column for name, column in columns.items() if name != target and name not in left_out]
    left_out |= _not_features(others, rows, types)
    is_spare = sum(column.name not in left_out for column in others) > 1
    if UNNAMED_INDEX in table.sheet.header and TIME_INDEX not in types and is_spare:
        left_out.setdefault(TIME_INDEX, NAMELESS)  # New rows may well lack it.
    features = tuple(c.seen_in(rows[c.name]) for c in others if c.name not in left_out)
    if not features:
        whys = {target: "the target"} | left_out
        for name in (name for name, why in left_out.items() if why == "an id"):
            whys[name] += f" (its cells are like {quote(rows[name].dropna().iloc[0])})"
        reasons = some(f"{quote(name)} is {why}" for name, why in whys.items())
        raise FitgateError(
            f"{table.path} has no feature to predict from: {reasons}. Add a column or, to keep "
            "one that is left out, name it in data.types and not in data.drop."
        )
    schema = Schema(
        target=columns[target],
        features=features,
        key=columns[key] if key else None,
        weight=columns[weight] if weight else None,
        exposure=exposure,
        subject=subject,
        missing=data.missing,
        encoding=None if table.sheet.is_unicode else table.sheet.encoding,
        date_order=data.date_order,
        separator=table.sheet.separator,
    )
    blanks = {column.name: int(rows[column.name].isna().sum()) for column in features}
    report = DataReport(
        path=table.path,
        target=target,
        fingerprint=fingerprint(schema.identify(rows)),
        rows_read=len(typed.rows),
        rows_kept=len(rows),
        rows_dropped=dropped,
        features={column.name: column.kind for column in features},
        left_out=left_out,
        blanks={name: number for name, number in blanks.items() if number},
        notices=describe_outcomes(schema.target, rows[target]) + typed.notices,
        places=table.places,
        id=row_id,
        declared=tuple(types),
        digest=Digest.of(typed.rows[target].dropna().to_numpy()),
    )
    for name in rows.select_dtypes("category"):
        rows[name] = rows[name].cat.remove_unused_categories()
    return Cleaned(rows.set_axis(pd.Index(rows.index.to_numpy("int64"))), schema, report)


def no_key(key: str) -> str:
    """Return the name of the rule that drops rows with a blank in the split's column."""
    return f"no {key} to split by"


def _drop_rows(
    table: Table,
    rows: pd.DataFrame,
    target: str,
    weights: Mapping[str, str],
    key: str | None,
    duplicates: str,
    ranges: Mapping[str, tuple[float, float]],
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Return the rows that pass every rule, and how many each rule dropped."""
    dropped = {}

    def drop(rule: str, unwanted: pd.Series) -> pd.DataFrame:
        dropped[rule] = int(unwanted.sum())
        return rows[~unwanted]

    rows = drop("no target", rows[target].isna())
    for role, name in weights.items():
        if len(bad := rows.index[~(rows[name] >= 0)]):
            raise FitgateError(
                f"{table.where(bad[0])}, column {quote(name)}: a row's {role} cannot be blank or "
                "negative. Correct the cell; 0 leaves the row out."
            )
        rows = drop(f"{role} 0", rows[name] == 0)
    if duplicates == "drop":
        rows = drop("duplicate", pd.Series(hash_rows(rows), rows.index).duplicated())
    for name, (low, high) in ranges.items():
        rows = drop(f"{name} out of range", (rows[name] < low) | (rows[name] > high))
    if key:
        rows = drop(no_key(key), rows[key].isna())
    if rows[target].nunique() < 2:
        lost = some(f"{rule}: {number:,}" for rule, number in dropped.items() if number)
        raise FitgateError(
            f"{table.path}: {quote(target)} does not vary over the {count(len(rows), 'row')} left, "
            "so there is nothing to predict." + (f" Rows dropped: {lost}." if lost else "")
        )
    return rows, dropped


def _not_features(
    columns: list[Column], rows: pd.DataFrame, declared: Collection[str]
) -> dict[str, str]:
    """Return the columns to leave out, with the reasons. None that is `declared` is among them."""
    distinct = rows[~pd.Series(hash_rows(rows), rows.index).duplicated()]
    judged = {c.name: why_not_a_feature(c, distinct[c.name]) for c in columns}
    unfit = {name: why for name, why in judged.items() if why and name not in declared}
    if len(unfit) == len(columns):  # With nothing else to go on, 1, 2, 3... is the x of a trend.
        return {name: why for name, why in unfit.items() if why != "a row number"}
    return unfit

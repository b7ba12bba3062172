"""Reading new rows by a model's types, and writing a table back with more columns."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from fitgate.config import Format
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.notices import Tally, bound_notices
from fitgate.runtime.cells.parsing import parse
from fitgate.runtime.cells.schema import Converted, Schema, locate
from fitgate.runtime.cells.styles import StyleEvidence, settle
from fitgate.runtime.cells.text import match_column
from fitgate.runtime.errors import FitgateError, SettingError, some
from fitgate.tables.sources import files_of
from fitgate.tables.table import Table, frame_table, open_table, skip_notices
from fitgate.tables.totals import Totals
from fitgate.tables.typed import stray_cell
from fitgate.tables.writing import Extended, check_output, write_table

# A model's own parsers, which may be older than these: from cells, the columns to make of them
# and the markers of a missing value.
Convert = Callable[[pd.DataFrame, Sequence[Column], Sequence[str]], Converted]


def extend_table(
    path: Path,
    output: Path | None,
    form: Format,
    schema: Schema,
    convert: Convert | None,
    compute: Callable[[pd.DataFrame], pd.DataFrame],
) -> tuple[int, list[str]]:
    """Write each row as it was typed, plus what `compute` makes of its typed features.

    Returns the number of rows and notices. Without `output`, the rows go to standard output.
    """
    if output and output.exists() and any(map(output.samefile, files_of(path))):
        raise FitgateError(f"{output} is the input. Name another file after -o.")
    if output:
        check_output(output)
    reader = _Reader(_open(path, form, schema), schema, convert)
    sheet = reader.table.sheet
    computed = ((kept, compute(rows)) for kept, rows in reader.batches())
    first = next(computed)
    wanted, added = [str(name) for name in first[1].columns], list[str]()
    for name in wanted:
        added.append(_free_name(name, [*sheet.names, *added]))
    batches = (
        (kept, [pa.array(values.to_numpy(), from_pandas=True) for _, values in new.items()])
        for kept, new in chain([first], computed)
    )
    commas = sheet.separator is not None and any(c.style == "," for c in reader.features)
    write_table(Extended(sheet, added, batches, commas), output)
    notices = reader.notices()
    if added != wanted:
        notices.append(f"The input has some of these names, so the new columns are {some(added)}.")
    return reader.rows, notices


def read_rows(
    source: Path | pd.DataFrame,
    form: Format,
    schema: Schema,
    convert: Convert | None = None,
    extra: Sequence[Column] = (),
) -> tuple[pd.DataFrame, list[str]]:
    """All typed features and those `extra` columns that the table has, by line; and notices."""
    table = _open(source, form, schema)
    features = {column.name for column in schema.features}
    extra = [c for c in extra if c.name not in features and match_column(c.name, table.names)]
    reader = _Reader(table, schema, convert, extra)
    rows = pd.concat([rows for _, rows in reader.batches()])
    labelled = {c.name: "category" for c in (*schema.features, *extra) if c.kind == "category"}
    return rows.astype(labelled), reader.notices()  # Batches with other labels join as text.


def _open(source: Path | pd.DataFrame, form: Format, schema: Schema) -> Table:
    settings = {
        "missing": schema.missing + form.missing,
        "date_order": form.date_order or schema.date_order,
    }
    form = form.model_copy(update=settings)
    if isinstance(source, pd.DataFrame):
        return frame_table(source, form)
    return open_table(source, form, schema.features[0].name, schema.encoding)


class _Reader:
    """A table read twice: to settle styles and find bad rows before any output, then for values."""

    def __init__(
        self, table: Table, schema: Schema, convert: Convert | None, extra: Sequence[Column] = ()
    ) -> None:
        self.table, self.convert = table, convert
        columns = [*schema.features, *extra]
        self.found = locate(columns, table.names, table.path)
        if table.sheet.noun == "line" and table.sheet.separator != schema.separator:
            # Training's decimal marks say nothing about a file that was saved another way.
            unmarked = {"style": None}
            columns = [c.model_copy(update=unmarked) if c.kind == "number" else c for c in columns]
        evidence = {column.name: StyleEvidence() for column in columns if column.is_parsed}
        self.rows, self.skipped, self.totals = 0, Counter[str](), Totals(table)
        for batch in table.batches(self.skipped):
            self.totals.add(batch.cells)
            for column in (column for column in columns if column.is_parsed):
                cells = batch.cells[self.found[column.name]]
                evidence[column.name].add(parse(cells, column, table.form.missing), column)
        columns = settle(columns, evidence, table.where, table.asked, table.sheet.decimal)
        self.features, self.extra = columns[: len(schema.features)], columns[len(schema.features) :]
        self.schema = schema.model_copy(update={"missing": table.form.missing})
        self.tally, self.bounds = Tally(self.features), bound_notices(evidence)

    def batches(self) -> Iterator[tuple[list[Any], pd.DataFrame]]:
        """The file's own columns and the typed rows."""
        for batch in self.table.batches(Counter()):
            cells, kept = batch.cells, batch.original
            if self.totals.found:
                is_data = ~cells.index.isin(self.totals.found)
                cells, kept = cells[is_data], [_filtered(column, is_data) for column in kept]
            if cells.empty:
                continue
            self.rows += len(cells)
            cells = cells[list(self.found.values())].set_axis(list(self.found), axis=1)
            rows, oddities = (
                self.convert(cells, self.features, self.schema.missing)
                if self.convert
                else self.schema.convert(cells, self.features)
            )
            self.tally.add(cells, rows, oddities)
            yield kept, rows.join(self._extra(cells)) if self.extra else rows

    def _extra(self, cells: pd.DataFrame) -> pd.DataFrame:
        rows, oddities = self.schema.convert(cells, self.extra)
        for column in self.extra:
            if column.is_parsed and (odd := oddities.get(column.name)) is not None:
                problem = stray_cell(self.table, column, odd.index[0], odd.iloc[0])
                raise SettingError(f"{problem} Correct the cell, or add it to data.missing.")
        return rows

    def notices(self) -> list[str]:
        skipped = skip_notices(self.skipped)
        odd = self.tally.notices(self.table.places.locate)
        return [*self.table.notices, *odd, *self.bounds, *skipped, *self.totals.notices]


def _filtered(column: Any, kept: Any) -> Any:
    return column.filter(kept) if isinstance(column, pa.Array) else list(compress(column, kept))


def _free_name(name: str, taken: Sequence[str]) -> str:
    return name if match_column(name, taken) is None else _free_name(f"{name}_new", taken)

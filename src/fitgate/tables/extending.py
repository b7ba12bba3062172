"""Reading new rows by a model's types, and writing a table back with more columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd

from fitgate.config import Format
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.notices import Tally
from fitgate.runtime.cells.parsing import parse
from fitgate.runtime.cells.reading import Converted, Reading, locate
from fitgate.runtime.cells.styles import Evidence, settle
from fitgate.runtime.cells.text import match_column
from fitgate.runtime.errors import FitgateError, count, quote, some
from fitgate.tables.sources import files_of
from fitgate.tables.table import Batch, Table, frame_table, open_table
from fitgate.tables.writing import Extended, write_table

# A model's own parsers: from cells named as its features, their styles and the missing markers.
Convert = Callable[[pd.DataFrame, Mapping[str, str | None], Sequence[str]], Converted]


def extend_table(
    path: Path,
    output: Path | None,
    form: Format,
    reading: Reading,
    convert: Convert,
    compute: Callable[[pd.DataFrame], pd.DataFrame],
) -> tuple[int, list[str]]:
    """Write each row as it was typed, plus what `compute` makes of its typed features.

    Returns the number of rows and notices. Without `output`, the rows go to standard output.
    """
    if output and output.exists() and any(map(output.samefile, files_of(path))):
        raise FitgateError(f"{output} is the input. Name another file after -o.")
    reader = _Reader(_open(path, form, reading), reading, convert)
    table = reader.table
    batches = ((batch, compute(rows)) for batch, rows in reader.batches())
    first = next(batches)
    wanted, added = [str(name) for name in first[1].columns], list[str]()
    for name in wanted:
        added.append(_free_name(name, [*table.names, *added]))
    commas = table.separator not in (None, ",") and "," in reader.styles.values()
    content = Extended(
        table, [*table.header, *added], chain([first], batches), "," if commas else "."
    )
    write_table(content, output)
    renamed = f"The input has some of these names, so the new columns are {some(added)}."
    return reader.rows, reader.notices() + [renamed] * (added != wanted)


def read_rows(
    source: Path | pd.DataFrame,
    form: Format,
    reading: Reading,
    convert: Convert,
    extra: Sequence[Column] = (),
) -> tuple[pd.DataFrame, list[str]]:
    """All typed features and those `extra` columns that the table has, by line; and notices."""
    table = _open(source, form, reading)
    features = {column.name for column in reading.features}
    extra = [c for c in extra if c.name not in features and match_column(c.name, table.names)]
    reader = _Reader(table, reading, convert, extra)
    rows = pd.concat([rows for _, rows in reader.batches()])
    labelled = {c.name: "category" for c in (*reading.features, *extra) if c.kind == "category"}
    return rows.astype(labelled), reader.notices()  # Batches with other labels join as text.


def _open(source: Path | pd.DataFrame, form: Format, reading: Reading) -> Table:
    settings = {
        "missing": reading.missing + form.missing,
        "date_order": form.date_order or reading.date_order,
    }
    form = form.model_copy(update=settings)
    if isinstance(source, pd.DataFrame):
        return frame_table(source, form)
    return open_table(source, form, reading.features[0].name)


class _Reader:
    """A table read twice: to settle styles and find bad rows before any output, then for values."""

    def __init__(
        self, table: Table, reading: Reading, convert: Convert, extra: Sequence[Column] = ()
    ) -> None:
        self.table, self.convert = table, convert
        columns = [*reading.features, *extra]
        self.found = locate(columns, table.names, table.path)
        if table.separator and table.separator != reading.separator:
            # Training's decimal marks say nothing about a file that was saved another way.
            unmarked = {"style": None}
            columns = [c.model_copy(update=unmarked) if c.kind == "number" else c for c in columns]
        evidence = {column.name: Evidence() for column in columns if column.is_parsed}
        self.rows = self.empty_rows = 0
        for batch in table.batches():
            self.rows += len(batch.cells)
            self.empty_rows += batch.empty_rows
            for column in (column for column in columns if column.is_parsed):
                cells = batch.cells[self.found[column.name]]
                evidence[column.name].add(parse(cells, column, table.form.missing))
        columns = settle(columns, evidence, table.where, table.asked, table.decimal)
        features, self.extra = columns[: len(reading.features)], columns[len(reading.features) :]
        self.styles = {column.name: column.style for column in features}
        self.reading = reading.model_copy(update={"missing": table.form.missing})
        self.tally = Tally(features)

    def batches(self) -> Iterator[tuple[Batch, pd.DataFrame]]:
        for batch in self.table.batches():
            if batch.cells.empty:
                continue
            cells = batch.cells[list(self.found.values())].set_axis(list(self.found), axis=1)
            rows, oddities = self.convert(
                cells[list(self.styles)], self.styles, self.reading.missing
            )
            self.tally.add(cells, rows, oddities)
            yield batch, rows.join(self._extra(cells)) if self.extra else rows

    def _extra(self, cells: pd.DataFrame) -> pd.DataFrame:
        rows, oddities = self.reading.convert(cells, self.extra)
        for column in self.extra:
            if column.is_parsed and (odd := oddities.get(column.name)) is not None:
                raise FitgateError(
                    f"{self.table.where(odd.index[0])}, column {quote(column.name)}: "
                    f"{quote(odd.iloc[0])} is not a {column.kind}. "
                    "Correct the cell, or add it to data.missing."
                )
        return rows

    def notices(self) -> list[str]:
        skipped = [f"Skipped {count(self.empty_rows, 'empty row')}."] if self.empty_rows else []
        return [*self.table.notices, *self.tally.notices(self.table.places.locate), *skipped]


def _free_name(name: str, taken: Sequence[str]) -> str:
    return name if match_column(name, taken) is None else _free_name(f"{name}_new", taken)

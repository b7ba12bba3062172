"""Reading new rows by a model's schema, and writing them back with more columns."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from fitgate.config import Format
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.guard import GUARD
from fitgate.runtime.cells.reader import Converted, Reader, convert_cells, find_columns
from fitgate.runtime.cells.schema import Schema
from fitgate.runtime.cells.styles import without_marks
from fitgate.runtime.cells.text import free_name, match_column
from fitgate.runtime.errors import some
from fitgate.tables.memory import within_memory
from fitgate.tables.table import Table, frame_table, open_table, skip_notices
from fitgate.tables.totals import Totals
from fitgate.tables.typed import check_strays
from fitgate.tables.writing import Extended, check_output, write_table

# A model's own copy of `convert_cells`, which may be older than this one.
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

    Returns the number of rows, and notices. Without `output`, the rows go to standard output.
    """
    if output:
        check_output(output)
    new = _NewRows(open_new_rows(path, form, schema), schema)
    sheet = new.table.sheet
    computed = ((original, compute(rows)) for original, rows in new.chunks(convert))
    first = next(computed)
    wanted = [str(name) for name in first[1].columns]
    added: list[str] = []
    for name in wanted:
        added.append(free_name(name, lambda free: match_column(free, [*sheet.names, *added])))
    chunks = (
        (original, [pa.array(values.to_numpy(), from_pandas=True) for _, values in more.items()])
        for original, more in chain([first], computed)
    )
    commas = sheet.separator is not None and any(c.style == "," for c in new.features)
    write_table(Extended(sheet, added, chunks, commas), output)
    notices = new.notices()
    if added != wanted:
        notices.append(f"The input has some of these names, so the new columns are {some(added)}.")
    return new.rows, notices


def read_rows(
    source: Path | pd.DataFrame,
    form: Format,
    schema: Schema,
    convert: Convert | None = None,
    extra: Sequence[Column] = (),
) -> tuple[pd.DataFrame, list[str]]:
    """Return the typed features of a file or frame, indexed by line, and notices.

    Those `extra` columns that the table has come too, such as the true values. A word among their
    numbers or dates is an error, where in a feature it is a blank.
    """
    table = open_new_rows(source, form, schema)
    features = {column.name for column in schema.features}
    extra = [c for c in extra if c.name not in features and match_column(c.name, table.names)]
    new = _NewRows(table, schema, extra)
    rows = pd.concat(within_memory(table.path, (rows for _, rows in new.chunks(convert))))
    labelled = {c.name: "category" for c in (*schema.features, *extra) if c.kind == "category"}
    return rows.astype(labelled), new.notices()  # Chunks with other labels join as text.


def open_new_rows(source: Path | pd.DataFrame, form: Format, schema: Schema) -> Table:
    """Open a table with training's settings, and on top of those the ones given for it."""
    settings = {
        "missing": schema.missing + form.missing,
        "date_order": form.date_order or schema.date_order,
    }
    form = form.model_copy(update=settings)
    if isinstance(source, pd.DataFrame):
        return frame_table(source, form)
    return open_table(source, form, schema.features[0].name, schema.encoding)


class _NewRows:
    """Takes a table through a `Reader` in two passes, so that it need not fit in memory.

    Building it is the first pass, which settles the styles and finds bad rows before anything is
    written. `chunks` is the second.
    """

    def __init__(self, table: Table, schema: Schema, extra: Sequence[Column] = ()) -> None:
        columns, implied = [*schema.features, *extra], table.sheet.decimal
        if table.sheet.noun == "line" and table.sheet.separator != schema.separator:
            columns, implied = without_marks(columns, implied)
        self.table = table
        self.names = find_columns(columns, table.names, table.path)
        self.reader = Reader(columns, table.form.missing)
        self.totals = Totals(table)
        self.skipped = Counter[str]()
        self.rows = 0
        for chunk in table.chunks(self.skipped):
            self.totals.add(chunk.cells)
            is_data = ~chunk.cells.index.isin(self.totals.found)
            table.require_calculated(chunk.cells[is_data], self.names.values())
            self.reader.survey(self._select(chunk.cells), {})
        self.reader.settle(table.where, table.declared_styles, implied)
        self.features = self.reader.columns[: len(schema.features)]
        self.extra = self.reader.columns[len(schema.features) :]

    def _select(self, cells: pd.DataFrame) -> pd.DataFrame:
        return cells[list(self.names.values())].set_axis(list(self.names), axis=1)

    def chunks(self, convert: Convert | None) -> Iterator[tuple[list[Any], pd.DataFrame]]:
        """Yield each chunk's columns as the file has them, and its typed rows."""
        for chunk in self.table.chunks(Counter()):
            cells, original = self._select(chunk.cells), chunk.original
            if self.totals.found:
                is_data = ~cells.index.isin(self.totals.found)
                cells = cells[is_data]
                original = [_filtered(column, is_data) for column in original]
            if cells.empty:
                continue
            self.rows += len(cells)
            rows, odd = (convert or convert_cells)(
                _unguarded(cells, self.features), self.features, self.reader.markers
            )
            self.reader.tally(cells, rows, odd)
            extra, odd = convert_cells(cells, self.extra, self.reader.markers)
            for column in self.extra:
                check_strays(self.table, column, extra, odd, is_strict=True)
            yield original, rows.join(extra)

    def notices(self) -> list[str]:
        findings = self.reader.notices(self.table.places.locate)
        return [*self.table.notices, *findings, *skip_notices(self.skipped), *self.totals.notices]


def _unguarded(cells: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """Return the cells without their `GUARD`, which models of formats 1 to 3 take for text."""
    names = [c.name for c in columns if any(label[:1] in "=+-@" for label in c.labels)]
    texts = cells[names].select_dtypes("str")
    return cells.assign(**{n: texts[n].str.replace(GUARD, r"\1", regex=True) for n in texts})


def _filtered(column: Any, kept: Any) -> Any:
    return column.filter(kept) if isinstance(column, pa.Array) else list(compress(column, kept))

"""`fitgate predict`: every row of a table as it was typed, plus its prediction and interval."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd

from fitgate import console
from fitgate.config import Format
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.reading import Reading, locate
from fitgate.runtime.cells.text import match_column
from fitgate.runtime.errors import FitgateError, count, quote, some
from fitgate.tables.styles import gather, settle
from fitgate.tables.table import Batch, Table, open_table
from fitgate.tables.writing import Extended, write_table
from fitgate.training.shipped import OUTPUTS, Model, data_folder, version_changes

SHOWN = 5


def run(path: Path, output: Path | None, model_path: Path, form: Format) -> None:
    model = Model.load(data_folder(model_path))
    reading = model.card.reading
    reading = reading.model_copy(update={"missing": reading.missing + form.missing})
    table = open_table(path, form, reading.features[0].name)
    if output and output.exists() and output.samefile(path):
        raise FitgateError(f"{output} is the input. Name another file after -o.")
    renamed = {
        theirs: ours for ours, theirs in locate(reading.features, table.names, str(path)).items()
    }

    def features(batch: Batch) -> pd.DataFrame:
        return batch.cells[list(renamed)].rename(columns=renamed)

    # A first pass settles decimal marks and date orders, and finds bad rows before any output.
    with console.progress("Reading", None):
        evidence = gather(map(features, table.batches()), reading.features, reading.missing)
    columns = settle(table, _with_fallback_styles(reading, table), evidence)
    odd: dict[str, list[tuple[int, pd.Series]]] = defaultdict(list)
    totals = {"rows": 0, "empty": 0}

    def predictions() -> Iterator[tuple[Batch, np.ndarray]]:
        for batch in table.batches():
            rows, oddities = reading.convert(features(batch), columns)
            for name, cells in oddities.items():
                odd[name].append((len(cells), cells.drop_duplicates().iloc[: SHOWN + 1].copy()))
            totals["rows"] += len(rows)
            totals["empty"] += batch.empty_rows
            yield batch, model.predict_rows(rows).to_numpy()

    added = [_free_name(name, table) for name in OUTPUTS]
    commas = table.separator != "," and any(column.style == "," for column in columns)
    with console.progress("Predicting", None) if output else nullcontext():
        decimal = "," if commas and table.separator else "."
        write_table(Extended(table, [*table.header, *added], predictions(), decimal), output)

    notices = [version_changes(model.card), *table.notices]
    notices += [_describe(column, odd[column.name]) for column in columns if column.name in odd]
    notices += [f"Skipped {count(totals['empty'], 'empty row')}."] if totals["empty"] else []
    if added != list(OUTPUTS):
        notices.append(f"The input has some of these names, so the new columns are {some(added)}.")
    for notice in filter(None, notices):
        console.warn(notice)
    if output:
        console.say(
            f"Wrote {count(totals['rows'], 'prediction')} by {model.card.candidate} to {output}."
        )


def _with_fallback_styles(reading: Reading, table: Table) -> list[Column]:
    """Training's decimal marks say nothing about a file that was saved another way."""
    if table.separator == reading.separator and table.separator:
        return list(reading.features)
    return [
        c.model_copy(update={"style": None}) if c.kind == "number" else c for c in reading.features
    ]


def _free_name(name: str, table: Table) -> str:
    return name if match_column(name, table.names) is None else _free_name(f"{name}_new", table)


def _describe(column: Column, found: list[tuple[int, pd.Series]]) -> str:
    examples = pd.concat([cells for _, cells in found]).drop_duplicates()
    shown = ", ".join(map(quote, examples.iloc[:SHOWN])) + (
        ", ..." if len(examples) > SHOWN else ""
    )
    what = f"a value that is not a {column.kind}, read as blank"
    return (
        f"{quote(column.name)}: {count(sum(rows for rows, _ in found), 'row')} with "
        f"{'a label unseen in training' if column.kind == 'category' else what}, "
        f"first on line {examples.index[0]}: {shown}."
    )

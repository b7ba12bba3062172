"""`fitgate forecast`: from files to a model's forecasts, and those to a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from fitgate.config import Format
from fitgate.evaluation.checks import details
from fitgate.files import read_document
from fitgate.model.model import ForecastModel
from fitgate.project import paths
from fitgate.project.outputs import refuse_harm
from fitgate.promotion.data_checks import check_against_champion, find_faults
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.errors import FitgateError, quote
from fitgate.runtime.series.forecaster import required_columns, with_given_times
from fitgate.tables.cleaning import DataReport
from fitgate.tables.extending import read_rows
from fitgate.tables.formats.frames import as_cells
from fitgate.tables.formats.sheet import Sheet
from fitgate.tables.writing import Extended, check_output, write_table


def write_forecasts(
    model: ForecastModel,
    sources: Mapping[str, Path | None],
    output: Path | None,
    form: Format,
    is_own: bool,
    **asked: Any,
) -> tuple[int, list[str]]:
    """Write a model's forecasts to a file or standard output. Return their number, and notices.

    `sources` has the files for "history" and "future". `is_own` says that the model is the
    project's, whose table is then the history if it is newer than the model, and sound. `asked` may
    hold the `quantiles` and `by` of `ForecastModel.forecast`.
    """
    columns = required_columns(model.spec, model.card.reading)
    if output:
        refuse_harm(output, sources.values())
        check_output(output)
    tables = dict.fromkeys(sources)
    notices = []
    for name, path in sources.items():
        if path:
            tables[name], about = _read(model, path, form, columns[name])
            notices += about
    if is_own and tables["history"] is None:
        tables["history"], about = _todays_history(model, columns["history"])
        notices += about
    elif is_own and _is_refused(model, tables["history"]):
        raise FitgateError(
            f"{sources['history']} holds rows that the gate refuses; `fitgate monitor` names them. "
            "Mend them, or accept them in params.yaml and run `dvc repro`."
        )
    forecasts, about = model.forecast_rows(**tables, **asked)
    is_text = not (output and output.suffix.lower() in (".xlsx", ".parquet", ".pq"))
    forecasts = with_given_times(forecasts, model.spec, model.card.reading, as_written=is_text)
    if is_text:  # All times in one form, with or without the hour.
        times = forecasts.select_dtypes(["datetime", "datetimetz"])
        forecasts = forecasts.astype(dict.fromkeys(times, "str"))
    _write(forecasts, output)
    return len(forecasts), notices + about


def _read(
    model: ForecastModel, source: Path | pd.DataFrame, form: Format, columns: list[Column]
) -> tuple[pd.DataFrame, list[str]]:
    """Return these columns of a table, typed as in training, and notices about them."""
    target = model.card.reading.target
    features = tuple(column for column in columns if column != target)
    schema = model.card.reading.model_copy(update={"features": features})
    extra = [target] if target in columns else []
    rows, notices = read_rows(source, form, schema, model.convert, extra)
    if extra and target.name not in rows:
        raise FitgateError(
            f"The history has no column {quote(target.name)}. For plans, use --future."
        )
    return model.spec.align(rows), notices


def _todays_history(
    model: ForecastModel, columns: list[Column]
) -> tuple[pd.DataFrame | None, list[str]]:
    """Return the project's table if it is newer than the model and the gate would let it in."""
    if not (report := _newer_report(model)):
        return None, []
    if (rows := _todays_rows()) is None:
        raise FitgateError("The table is newer than the model. Run `dvc pull`, or give --history.")
    history = _read(model, as_cells(rows), Format(), columns)[0]
    if (found := check_against_champion(model, rows, report)) and found.has_failed:
        why = details(check for check in found.checks if check.status == "failed")
        own = "This forecast starts from the model's own history"
        return None, [f"{own}, as the gate refuses today's table: {why}."]
    return history, ["The model was fitted on an earlier table; this forecast starts from today's."]


def _is_refused(model: ForecastModel, history: pd.DataFrame) -> bool:
    """Whether a history has a fault for which the gate refuses the project's table."""
    if not (report := _newer_report(model)) or (rows := _todays_rows()) is None:
        return False
    found = check_against_champion(model, rows, report)
    refused = {(f.column, f.since, *f.series) for f in found.faults} if found else set()
    faults = find_faults(model, history, str) if refused else []
    return any((f.column, f.since, *f.series) in refused for f in faults)


def _newer_report(model: ForecastModel) -> DataReport | None:
    """Return the report on the project's table, if the model was fitted on another one."""
    path = (paths.find_root() or Path()) / paths.DATA_REPORT
    report = read_document(DataReport, path) if path.exists() else None
    return report if report and report.fingerprint != model.card.data else None


def _todays_rows() -> pd.DataFrame | None:
    path = (paths.find_root() or Path()) / paths.ROWS
    return pd.read_parquet(path) if path.exists() else None


def _write(forecasts: pd.DataFrame, output: Path | None) -> None:
    table = pa.Table.from_pandas(forecasts, preserve_index=False)
    columns = [column.combine_chunks() for column in table.columns]
    no_input = Sheet([], [], lambda: iter(()))  # The writer adds columns to a table that was read.
    write_table(Extended(no_input, list(forecasts), [([], columns)], False), output)

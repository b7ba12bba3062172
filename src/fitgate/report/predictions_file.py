"""reports/predictions.csv, which `dvc plots show` draws and a person looks rows up in."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from fitgate.evaluation.prediction_tables import backtest_table
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.promotion.outcome import Outcome
from fitgate.report.reported_model import ReportedModel, best_candidate
from fitgate.runtime.cells.guard import guarded
from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.predictor import to_stable_digits
from fitgate.runtime.series.forecaster import join_columns
from fitgate.tables.writing import delimited
from fitgate.training.dataset import Dataset

PLOT_DATA_ROWS = 2000  # Of a table. DVC puts every one into its page.
# DVC writes each cell into a script element, which these would end. A backslash after < stops that.
_ENDS_SCRIPT = re.compile(r"<(?=/script|!--)", re.IGNORECASE)


def predictions_csv(reported: ReportedModel, outcome: Outcome) -> str:
    """Return a forecast's whole backtest, or a sample of a table's test rows.

    Both have the columns that dvc.yaml plots: `actual`, `predicted` and `error`.
    """
    comparison = outcome.comparison
    if isinstance(comparison.dataset, SeriesDataset):
        name = reported.name if reported.card else best_candidate(outcome)
        rows = backtest_table(comparison, name, as_written=True)
        actual, predicted = (rows.iloc[:, at] for at in (-4, -3))  # A key may have their names.
        rows = rows.rename(columns={predicted.name: "predicted"})
        rows = join_columns(rows, pd.DataFrame({"error": predicted - actual}))
        header = ([name] for name in _as_text(pd.Series(rows.columns)))
        body = (_as_arrow(column) for _, column in rows.items())
        return b"".join(delimited(columns, ",") for columns in (header, body)).decode()
    sample = comparison.sample
    test = sample.dataset.split.test
    actual, predicted = sample.actuals.values[test], reported.predicted[test]
    rows = pd.DataFrame(
        {"actual": actual, "predicted": predicted, "error": predicted - actual}, index=test
    ).dropna()
    shown = rows.iloc[np.linspace(0, len(rows) - 1, min(len(rows), PLOT_DATA_ROWS), dtype=int)]
    shown = shown.join(_row_names(sample.dataset, shown.index))
    return str(shown.to_csv(index=False, float_format="%.6g", lineterminator="\n"))


def _row_names(dataset: Dataset, rows: pd.Index) -> pd.DataFrame:
    """Return the `file`, the `line` and any `id` of the rows at these positions."""
    report = dataset.report
    names = report.places.as_index(dataset.rows.index[rows]).to_frame().set_axis(rows)
    if "file" not in names:
        names.insert(0, "file", report.path)
    if report.id:
        names["id"] = [cell_text(cell) for cell in dataset.rows[report.id].iloc[rows]]
    for column in names.columns.drop("line"):
        names[column] = _as_text(names[column])
    return names


def _as_arrow(cells: pd.Series) -> pa.Array:
    """Return numbers rounded, and other cells as text, of which each is made just once."""
    if cells.dtype.kind == "f":
        return pa.array(to_stable_digits(cells.to_numpy()))
    codes, distinct = cells.factorize()
    texts = _as_text(pd.Series(distinct.astype("str") if cells.dtype.kind == "M" else distinct))
    return pa.array(texts, pa.large_string()).take(pa.array(codes, mask=codes < 0))


def _as_text(cells: pd.Series) -> pd.Series:
    """Return the cells in a form that a spreadsheet and the page of DVC's plots take for text."""
    texts = guarded(pa.array(map(cell_text, cells), pa.large_string())).to_pylist()
    return pd.Series([_ENDS_SCRIPT.sub(r"<\\", text) for text in texts], cells.index)

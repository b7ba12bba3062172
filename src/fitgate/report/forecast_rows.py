"""The forecasts that a page shows, with their intervals: the backtest and the coming periods.

Both are tables with the number of each row's `series`, its `period`, and the columns of `BOUNDED`.
"""

import numpy as np
import pandas as pd

from fitgate.evaluation.prediction_tables import held_out_bounds
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.model.model import ForecastModel
from fitgate.promotion.outcome import Outcome
from fitgate.report.forecast_summary import ForecastSummary
from fitgate.runtime.cells.text import free_name
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.intervals import OUTPUTS
from fitgate.runtime.series.features import ORIGIN, STEP
from fitgate.runtime.series.forecaster import required_columns
from fitgate.runtime.series.panel import number_series

BOUNDED = ["predicted", "lower", "upper"]


def backtest_rows(summary: ForecastSummary) -> pd.DataFrame:
    """Return the forecasts from every origin, with their errors and the baseline's.

    Only the test's have an interval, since the folds' errors are what set its width.
    """
    comparison, dataset, name = summary.comparison, summary.dataset, summary.candidate
    folds, test = dataset.split.scored()[0], dataset.split.test
    at = np.concatenate([folds, test])
    ours, theirs = comparison.predictions(name), comparison.predictions(summary.baseline)
    series, actual = dataset.series[at], comparison.actuals.values[at]
    predicted = np.concatenate([ours.cv, ours.test])
    rows = pd.DataFrame(
        {
            "series": series,
            "period": dataset.panel.first[series] + dataset.split.groups[at],
            "origin": dataset.rows[ORIGIN].to_numpy(int)[at],
            "step": dataset.rows[STEP].to_numpy(int)[at],
            "is_test": np.arange(len(at)) >= len(folds),
            "actual": actual,
            "predicted": predicted,
            "error": np.abs(predicted - actual),
            "baseline_error": np.abs(np.concatenate([theirs.cv, theirs.test]) - actual),
        }
    )
    rows["lower"], rows["upper"] = np.where(
        rows["is_test"], held_out_bounds(comparison, name), np.nan
    )
    rows["test_error"] = rows["error"].where(rows["is_test"])
    return rows


def coming_rows(dataset: SeriesDataset, outcome: Outcome) -> tuple[pd.DataFrame, str]:
    """Return the forecasts of the model in service from the table's end, and a note on them.

    Where there can be none, the table is empty and the note says why.
    """
    none = pd.DataFrame(columns=["series", "period", *BOUNDED], dtype=int)
    if (model := outcome.model) is None:
        return none, "No coming periods are shown, since no model has shipped."
    if outcome.refuses_rows:
        return none, "No coming periods are shown, since the gate has refused today's rows."
    spec, name = dataset.spec, model.card.candidate
    if not (
        isinstance(model, ForecastModel)
        and model.spec.has_series_of(spec)
        and model.spec.target == spec.target
    ):
        return none, f"No coming periods are shown: {name}, in service, forecasts something else."
    try:
        made, notices = model.forecast_rows(_newer_history(dataset, model), None)
        periods = spec.frequency.periods(made[model.spec.time])
    except FitgateError as error:
        plans = " To see them here, add those rows to the table, with the target blank."
        return none, f"No coming periods are shown. {error}{plans if _lacks_plans(dataset) else ''}"
    # An output gives way to a key of the same name.
    outputs = [free_name(name, (*spec.series, model.spec.time).__contains__) for name in OUTPUTS]
    rows = made[outputs].set_axis(BOUNDED, axis="columns")
    rows = rows.assign(series=_series_numbers(dataset.panel.keys, made), period=periods)
    source = f"The coming periods are forecast by the model in service, {name}."
    return rows[rows["series"] >= 0], " ".join([source, *notices])


def _lacks_plans(dataset: SeriesDataset) -> bool:
    """Whether a series has no row for a coming period, though a `known` column needs one."""
    panel = dataset.panel
    return bool(
        panel.spec.known
        and (panel.row_numbers[panel.is_active[:, -1], panel.present + 1 :] < 0).any()
    )


def _newer_history(dataset: SeriesDataset, model: ForecastModel) -> pd.DataFrame | None:
    """Return today's table as the model types it, or None if the model already holds its end."""
    if model.card.data == dataset.report.fingerprint:
        return None
    schema, panel = model.card.reading, dataset.panel
    table = panel.table(panel.present + 1)
    return schema.read(table, required_columns(model.spec, schema)["history"])[0]


def _series_numbers(keys: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    """Return the position in `keys` of each row's series, or -1. Keys are matched as text."""
    both = pd.concat([table[keys.columns].astype("str") for table in (keys, rows)])
    numbers = number_series(both, tuple(keys.columns))[0]
    return np.asarray(pd.Index(numbers[: len(keys)]).get_indexer(numbers[len(keys) :]))

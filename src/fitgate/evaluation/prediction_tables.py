"""Held-out predictions as tables for the user: every candidate's, and a forecast's backtest."""

import numpy as np
import pandas as pd

from fitgate.evaluation.comparison import Comparison
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.runtime.predictor import floored
from fitgate.runtime.series.features import ORIGIN, STEP
from fitgate.runtime.series.forecaster import join_columns, with_given_keys, with_given_times
from fitgate.training.splits import TEST, Split


def prediction_table(comparison: Comparison, name: str) -> pd.DataFrame:
    """Return each held-out row's part, fold and true value, and a column for each candidate.

    A table's rows keep their places in the file as the index, and come once for each repeat of
    the folds. A forecast's are its backtest, with the bounds of the candidate `name`.
    """
    dataset = comparison.dataset
    rows, order = _scored_rows(dataset.split)
    if isinstance(dataset, SeriesDataset):
        table = backtest_table(comparison, name)
    else:
        table = _parts(comparison).set_axis(dataset.rows.index[rows])
    stored = {own: comparison.predictions(own) for own in comparison.fits}
    candidates = {own: np.append(p.cv, p.test)[order] for own, p in stored.items()}
    return join_columns(table, pd.DataFrame(candidates))


def backtest_table(comparison: Comparison, name: str, *, as_written: bool = False) -> pd.DataFrame:
    """Return a candidate's forecasts of the folds and the test, by series, origin and step.

    The times have the table's own form: as a frame holds them or, `as_written`, as a file does.
    """
    dataset = comparison.dataset
    assert isinstance(dataset, SeriesDataset)
    spec, panel = dataset.spec, dataset.panel
    rows, order = _scored_rows(dataset.split)
    series = dataset.series[rows]
    origins, steps = (dataset.rows[column].to_numpy(int)[rows] for column in (ORIGIN, STEP))

    def named(periods: np.ndarray) -> pd.DataFrame:
        index = panel.index(series, periods)
        return with_given_times(index, spec, dataset.schema, as_written=as_written)

    predicted = comparison.held_out(name)[rows]
    lower, upper = held_out_bounds(comparison, name)[:, order]
    added = pd.DataFrame({"origin": named(origins)[spec.time], "step": steps})
    added = added.join(_parts(comparison))
    added = added.assign(prediction=predicted, lower=lower, upper=upper)
    return join_columns(with_given_keys(named(origins + steps), spec.series), added)


def held_out_bounds(comparison: Comparison, name: str) -> np.ndarray:
    """Return a candidate's lower and upper bounds, each for the folds and then for the test."""
    predicted = comparison.predictions(name)
    spreads = comparison.fit_cache.spreads(comparison.fits[name])
    bounds = comparison.scores.candidates[name].band.around(
        np.append(predicted.cv, predicted.test), np.append(spreads.cv, spreads.test)
    )
    return floored(np.array(bounds), comparison.index.floors["tested"])


def _scored_rows(split: Split) -> tuple[np.ndarray, np.ndarray]:
    """Return the row of each held-out prediction in the table's order, and its stored position."""
    rows = np.append(split.scored()[0], split.test)
    order = np.argsort(rows, kind="stable")
    return rows[order], order


def _parts(comparison: Comparison) -> pd.DataFrame:
    """Return each prediction's `part`, its `fold`, which is blank in the test, and `actual`."""
    split = comparison.dataset.split
    rows, order = _scored_rows(split)
    numbers = np.append(split.scored()[1] + 1, np.full(len(split.test), TEST))
    folds = pd.Series(numbers[order], dtype="Int64")
    is_test = (folds == TEST).to_numpy(bool)
    parts = {"part": np.where(is_test, "test", "cv"), "fold": folds.mask(is_test)}
    return pd.DataFrame(parts).assign(actual=comparison.actuals.values[rows])

"""Rolling-origin evaluation: which forecasts each fold is scored on, and what it learns from.

An origin is the last period that a forecast may look at. Scored rows cover the whole horizon from
a few origins. Training rows are a sample from all origins. A fold is fitted once, on the targets
up to its first origin, and forecasts from its later origins with newer history and no refit.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.forecasting.splits import RollingSplit
from fitgate.runtime.errors import FitgateError, count
from fitgate.runtime.series.batch import window_length
from fitgate.runtime.series.features import ORIGIN, PAST, SERIES, STEP, horizon_rows, make_rows
from fitgate.runtime.series.panel import Panel
from fitgate.runtime.series.smoothing import divide
from fitgate.training.splits import TEST

# These bound the time and the memory that a fit takes. A pair is a series and an origin.
MAX_TRAINING_ROWS = 200_000
MAX_TRAINING_ROWS_WITH_WEEK = 80_000  # Trees only correct a linear model there, and need fewer.
MAX_TRAINING_PAIRS = 60_000
MAX_WINDOW_CELLS = 8_000_000
MAX_ROWS_PER_TARGET = 10  # Neighbouring origins give much the same rows for one target.
MAX_SCORED_ROWS = 3_000_000

MIN_PAIRS_PER_FOLD = 40  # To steady its score, a fold of fewer series takes several origins.
MIN_FIRST_FIT_ROWS = 2  # The fewest that a model can be fitted to.


@dataclass(frozen=True)
class Backtest:
    """A panel as rows of features and a target, with their split."""

    rows: pd.DataFrame
    split: RollingSplit
    scales: np.ndarray  # MASE's denominator for each row; NaN where the series has been constant.


def backtest(panel: Panel, folds: int, seed: int) -> Backtest:
    """Make the scored rows of each fold and of the test, and a sample of training rows."""
    test_origin = np.array([panel.present - panel.spec.horizon])
    origins = [*_fold_origins(panel, folds), test_origin]
    scored = _scored_rows(panel, origins)
    training = make_rows(panel, *_training_sample(panel, seed))
    rows = pd.concat([scored, training], ignore_index=True)
    rows[PAST] = scored[PAST].reindex(rows.index)  # Keeps it categorical, and so small.

    # Drop the rows whose target is blank or still to come.
    periods = (rows[ORIGIN] + rows[STEP]).to_numpy(int)
    actual = panel.values[rows[SERIES], periods.clip(max=panel.present)]
    kept = np.flatnonzero(~np.isnan(actual) & (periods <= panel.present))
    rows[panel.spec.target] = actual
    rows = rows.iloc[kept].reset_index(drop=True)
    periods = periods[kept]
    is_scored = kept < len(scored)

    # Each fit learns from the targets up to its first origin, its cutoff.
    cutoffs = np.array([at[0] for at in origins])
    fold = np.searchsorted(cutoffs, rows[ORIGIN], side="right")
    fold[fold > folds] = TEST
    fold[~is_scored] = 0
    first_fit = np.searchsorted(cutoffs, periods) + 1
    # No fit learns from scored rows, which come from a few origins and would outweigh the sample.
    last_fit = folds + 2  # After the folds' fits come the tested fit and the fit on all rows.
    first_fit[is_scored] = last_fit + 1
    if {TEST, *range(1, folds + 1)} - set(fold) or (first_fit == 1).sum() < MIN_FIRST_FIT_ROWS:
        raise _too_many_blanks(panel)
    scales = _mase_scales(panel)[rows[SERIES], rows[ORIGIN]]
    return Backtest(rows, RollingSplit(periods, fold[None], True, first_fit), scales)


def _scored_rows(panel: Panel, origins: list[np.ndarray]) -> pd.DataFrame:
    """Return the rows for the whole horizon of each series that is active at each origin."""
    every_origin = np.concatenate(origins)
    series, at = np.nonzero(panel.is_active[:, every_origin])
    if (wanted := len(series) * panel.spec.horizon) > MAX_SCORED_ROWS:
        raise FitgateError(
            f"The folds and the test would take {wanted:,} forecasts; the limit is "
            f"{MAX_SCORED_ROWS:,}. Lower forecast.horizon or split.folds, or leave out series."
        )
    if not all(panel.is_active[:, own].any() for own in origins):
        raise _too_many_blanks(panel)
    return horizon_rows(panel, series, every_origin[at])


def _fold_origins(panel: Panel, folds: int) -> list[np.ndarray]:
    """Return each fold's origins, evenly spaced, and so early that no forecast meets the test."""
    horizon = panel.spec.horizon
    last = panel.present - 2 * horizon
    if (lacking := folds + MIN_FIRST_FIT_ROWS - last) > 0:
        raise FitgateError(
            f"Too little history: the longest series has {count(int(panel.counts.max()), 'value')}"
            f", and judging a horizon of {horizon} on a test and {folds} folds takes "
            f"{panel.values.shape[1] + lacking} in a row. Lower forecast.horizon or split.folds."
        )
    active = panel.is_active[:, -1]
    wanted = folds * math.ceil(MIN_PAIRS_PER_FOLD / active.sum())
    # The first fold keeps two thirds of a typical series' history to learn from.
    typical_start = int(np.median((panel.counts[active] > 0).argmax(axis=1)))
    span = max((last - typical_start) // 3, folds - 1)
    span = min(span, (wanted - 1) * horizon)  # Origins are at most a horizon apart.
    spaced = np.linspace(last - span, last, min(wanted, span + 1))
    return np.array_split(spaced.round().astype(int), folds)


def _mase_scales(panel: Panel) -> np.ndarray:
    """Return MASE's scale for each series and origin: the MAE of seasonal naive until then.

    While that is unknown or zero, the MAE of repeating the last value stands in.
    """
    scales = np.full(panel.values.shape, np.nan)
    for lag in sorted({1, panel.spec.season}):
        changes = np.abs(panel.values[:, lag:] - panel.values[:, :-lag])
        mean = divide(np.nancumsum(changes, axis=1), np.cumsum(~np.isnan(changes), axis=1))
        scales[:, lag:] = np.where(mean > 0, mean, scales[:, lag:])
    return scales


def _training_sample(panel: Panel, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return series, origins and steps to learn from: many origins, with a few steps each."""
    horizon, window = panel.spec.horizon, window_length(panel.spec)
    random = np.random.default_rng(seed)
    pairs = np.flatnonzero(panel.is_active[:, :-1])
    max_rows = MAX_TRAINING_ROWS_WITH_WEEK if panel.spec.week else MAX_TRAINING_ROWS
    rows = min(max_rows, MAX_ROWS_PER_TARGET * len(pairs))
    # A pair's window costs more than its rows do, so each pair is given at least two steps.
    max_pairs = min(rows // 2, MAX_TRAINING_PAIRS, MAX_WINDOW_CELLS // window)
    if len(pairs) > max_pairs:
        pairs = np.sort(random.choice(pairs, max_pairs, replace=False))
    series, origins = np.divmod(pairs, panel.present)
    # Systematic sampling: each pair's steps are evenly spaced, from a random start.
    each = int(np.clip(rows // len(pairs), 1, horizon))
    steps = (np.arange(each) + random.random((len(pairs), 1))) * horizon / each
    return series, origins, steps.astype(int) + 1


def _too_many_blanks(panel: Panel) -> FitgateError:
    last = panel.spec.frequency.label(panel.first[0] + panel.present)
    return FitgateError(
        f"Too few of the periods up to {last} have values to fill the folds and the test. "
        "Correct any stray time, or lower forecast.horizon or split.folds."
    )

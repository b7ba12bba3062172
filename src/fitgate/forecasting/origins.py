"""Rolling origins: which forecasts each fold is scored on, and which rows it may learn from.

An origin is the last period that a forecast may look at. There are two kinds of rows. Scored rows
cover the whole horizon from a few origins. Training rows are a sample from all origins.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.forecasting.splits import RollingSplit
from fitgate.runtime.errors import FitgateError, count
from fitgate.runtime.series.panel import Panel
from fitgate.runtime.series.rows import ORIGIN, PAST, SERIES, STEP, horizon_rows, make_rows
from fitgate.runtime.series.smoothing import divide
from fitgate.runtime.series.window import window_length
from fitgate.training.splits import TEST

# These bound the time and the memory that a fit takes. A pair is a series and an origin.
MOST_TRAINING_ROWS = 200_000
MOST_ROWS_WITH_WEEK = 80_000  # Trees only correct a linear model there, and need fewer.
MOST_TRAINING_PAIRS = 60_000
MOST_WINDOW_CELLS = 8_000_000
MOST_ROWS_A_VALUE = 10  # Neighbouring origins give much the same rows for one target.
MOST_SCORED_ROWS = 3_000_000
SCORED_PAIRS = 40  # A fold of fewer series than this forecasts them from several origins.


@dataclass(frozen=True)
class Backtest:
    """A panel as rows of features and a target, with their split."""

    rows: pd.DataFrame
    split: RollingSplit
    scales: np.ndarray  # MASE's; NaN where the series has not moved.


def backtest(panel: Panel, folds: int, seed: int) -> Backtest:
    """Make the scored rows of each fold and of the test, and a sample of training rows."""
    test_origin = np.array([panel.present - panel.spec.horizon])
    origins = [*fold_origins(panel, folds), test_origin]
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
    first_fit[is_scored] = folds + 3  # They come from a few origins, and would drown the sample.
    if {TEST, *range(1, folds + 1)} - set(fold) or (first_fit == 1).sum() < 2:
        raise _empty(panel)
    scales = naive_errors(panel)[rows[SERIES], rows[ORIGIN]]
    return Backtest(rows, RollingSplit(periods, fold[None], True, first_fit), scales)


def _scored_rows(panel: Panel, origins: list[np.ndarray]) -> pd.DataFrame:
    """Return the rows for the whole horizon of each series that is live at each origin."""
    every_origin = np.concatenate(origins)
    series, at = np.nonzero(panel.live[:, every_origin])
    if (wanted := len(series) * panel.spec.horizon) > MOST_SCORED_ROWS:
        raise FitgateError(
            f"The folds and the test would take {wanted:,} forecasts; the limit is "
            f"{MOST_SCORED_ROWS:,}. Lower forecast.horizon or split.folds, or leave out series."
        )
    if not all(panel.live[:, own].any() for own in origins):
        raise _empty(panel)
    return horizon_rows(panel, series, every_origin[at])


def fold_origins(panel: Panel, folds: int) -> list[np.ndarray]:
    """Return each fold's origins, evenly spaced, and so early that no forecast meets the test."""
    horizon = panel.spec.horizon
    last = panel.present - 2 * horizon
    if last < folds + 2:
        raise _too_short(panel, folds)
    live = panel.live[:, -1]
    wanted = folds * math.ceil(SCORED_PAIRS / live.sum())
    # The first fold keeps two thirds of a typical series' history to learn from.
    typical_start = int(np.median((panel.seen[live] > 0).argmax(axis=1)))
    span = max((last - typical_start) // 3, folds - 1)
    span = min(span, (wanted - 1) * horizon)  # Origins are at most a horizon apart.
    spaced = np.linspace(last - span, last, min(wanted, span + 1))
    return np.array_split(spaced.round().astype(int), folds)


def naive_errors(panel: Panel) -> np.ndarray:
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
    horizon = panel.spec.horizon
    random = np.random.default_rng(seed)
    pairs = np.flatnonzero(panel.live[:, :-1])
    most_rows = MOST_ROWS_WITH_WEEK if panel.spec.week else MOST_TRAINING_ROWS
    rows = min(most_rows, MOST_ROWS_A_VALUE * len(pairs))
    most = min(rows // 2, MOST_TRAINING_PAIRS, MOST_WINDOW_CELLS // window_length(panel.spec))
    if len(pairs) > most:
        pairs = np.sort(random.choice(pairs, most, replace=False))
    series, origins = np.divmod(pairs, panel.present)
    # Systematic sampling: each pair's steps are evenly spaced, from a random start.
    each = int(np.clip(rows // len(pairs), 1, horizon))
    steps = (np.arange(each) + random.random((len(pairs), 1))) * horizon / each
    return series, origins, steps.astype(int) + 1


def _empty(panel: Panel) -> FitgateError:
    last = panel.spec.frequency.label(panel.first[0] + panel.present)
    return FitgateError(
        f"Too few of the periods up to {last} have values to fill the folds and the test. "
        "Correct any stray time, or lower forecast.horizon or split.folds."
    )


def _too_short(panel: Panel, folds: int) -> FitgateError:
    horizon = panel.spec.horizon
    return FitgateError(
        f"Too little history: the longest series has {count(int(panel.seen.max()), 'value')}, and "
        f"judging a horizon of {horizon} on a test and {folds} folds takes "
        f"{2 * horizon + folds + 3} in a row. Lower forecast.horizon or split.folds."
    )

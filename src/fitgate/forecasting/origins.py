"""Rolling origins: which forecasts each fold is judged on, and which rows it may learn from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.runtime.errors import FitgateError, count
from fitgate.runtime.series.frequency import moment
from fitgate.runtime.series.panel import Panel
from fitgate.runtime.series.rows import ORIGIN, SERIES, STEP, build
from fitgate.runtime.series.window import divide, window_length
from fitgate.training.splits import TEST

LEARNING_ROWS = 200_000
LEARNING_PAIRS = 60_000
WINDOW_CELLS = 20_000_000
JUDGED_PAIRS = 40  # A fold of fewer series than this forecasts them from several origins.
MOST_JUDGED_ROWS = 3_000_000


@dataclass(frozen=True)
class Backtest:
    rows: pd.DataFrame  # With the target.
    folds: np.ndarray  # The fold that is judged on a row, from 1; TEST; or 0 for none.
    # The first fit that may learn from a row: a fold's, then the tested one, then the last.
    learnt_from: np.ndarray
    periods: np.ndarray  # Of each row's target.
    scales: np.ndarray  # MASE's; NaN where the series has not moved.


def backtest(panel: Panel, folds: int, seed: int) -> Backtest:
    horizon = panel.spec.horizon
    origins = [*fold_origins(panel, folds), np.array([panel.present - horizon])]
    if (wanted := sum(panel.live[:, at].sum() for at in origins) * horizon) > MOST_JUDGED_ROWS:
        raise FitgateError(
            f"The folds and the test would take {wanted:,} forecasts; the limit is "
            f"{MOST_JUDGED_ROWS:,}. Lower forecast.horizon or split.folds, or leave out series."
        )
    if not all(panel.live[:, at].any() for at in origins):
        raise _empty(panel)
    series, at = np.nonzero(panel.live[:, np.concatenate(origins)])
    steps = np.tile(np.arange(1, horizon + 1), (len(series), 1))
    judged = build(panel, series, np.concatenate(origins)[at], steps, judged=True)
    learning = build(panel, *_sample(panel, seed), judged=False)
    rows = pd.concat([judged, learning], ignore_index=True)
    last = judged.columns[-1]  # The past, which concat would spell out for every row.
    codes = np.append(judged[last].cat.codes, np.full(len(learning), -1))
    rows[last] = pd.Categorical.from_codes(codes, dtype=judged[last].dtype)

    cutoffs = np.array([first for first, *_ in origins])
    fold = np.searchsorted(cutoffs, rows[ORIGIN], side="right")
    fold = np.where(np.arange(len(rows)) < len(judged), np.where(fold > folds, TEST, fold), 0)
    periods = (rows[ORIGIN] + rows[STEP]).to_numpy(int)
    actual = panel.values[rows[SERIES], periods.clip(max=panel.present)]
    rows[panel.spec.target] = actual
    kept = ~np.isnan(actual) & (periods <= panel.present)
    # Judged rows come from a few origins, and would drown the sample if they were learnt from.
    learnt_from = np.where(fold == 0, np.searchsorted(cutoffs, periods) + 1, folds + 3)
    if {TEST, *range(1, folds + 1)} - set(fold[kept]) or (learnt_from[kept] == 1).sum() < 2:
        raise _empty(panel)
    scales = naive_errors(panel)[rows[SERIES], rows[ORIGIN]]
    rows = rows[kept].reset_index(drop=True)
    return Backtest(rows, *(part[kept] for part in (fold, learnt_from, periods, scales)))


def fold_origins(panel: Panel, folds: int) -> list[np.ndarray]:
    """Each fold's origins. Its fit stops at the first, and none of its forecasts meets the test."""
    horizon, live = panel.spec.horizon, panel.live[:, -1]
    last = panel.present - 2 * horizon
    starts = (panel.seen[live] > 0).argmax(axis=1)
    room = min(last - int(np.median(starts)), last)
    if last < folds + 2:
        raise _too_short(panel, folds)
    # The first fold keeps two thirds of a typical series' history to learn from.
    span = max(room // 3, folds - 1)
    each = -(-JUDGED_PAIRS // int(live.sum()))
    span = min(span, (folds * each - 1) * horizon)
    spaced = np.linspace(last - span, last, min(folds * each, span + 1))
    return np.array_split(spaced.round().astype(int), folds)


def naive_errors(panel: Panel) -> np.ndarray:
    """Up to each period, the series' mean change over a season, or over a period while new."""
    scales = np.full(panel.values.shape, np.nan)
    for lag in sorted({1, panel.spec.season}):
        changes = np.abs(panel.values[:, lag:] - panel.values[:, :-lag])
        mean = divide(np.nancumsum(changes, axis=1), np.cumsum(~np.isnan(changes), axis=1))
        scales[:, lag:] = np.where(mean > 0, mean, scales[:, lag:])
    return scales


def _sample(panel: Panel, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Series, origins and steps to learn from. Many origins with a few steps each teach most."""
    horizon, random = panel.spec.horizon, np.random.default_rng(seed)
    pairs = np.flatnonzero(panel.live[:, :-1])
    most = min(LEARNING_PAIRS, WINDOW_CELLS // window_length(panel.spec.season))
    if len(pairs) > most:
        pairs = np.sort(random.choice(pairs, most, replace=False))
    series, origins = np.divmod(pairs, panel.present)
    each = int(np.clip(LEARNING_ROWS // len(pairs), 1, horizon))
    evenly = (np.arange(each) + random.random((len(pairs), 1))) * horizon / each
    return series, origins, evenly.astype(int) + 1


def _empty(panel: Panel) -> FitgateError:
    last = moment(panel.times(np.array([0]), np.array([panel.present]))[0])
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

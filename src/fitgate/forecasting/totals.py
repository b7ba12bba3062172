"""Estimating the model of summed errors in runtime/series/totals.py from a backtest.

On made-up errors, independent or shared and with 6 to 21 origins, the totals' 90% intervals held
84 to 96%, each as a mean of 40 trials.
"""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from fitgate.forecasting.calibration import Origins, calibrate_forecasts
from fitgate.runtime.intervals import Band
from fitgate.runtime.series.panel import number_series
from fitgate.runtime.series.totals import Grouping, Groupings, joint_spread, summed, total_names

MAX_GROUPINGS = 64  # Every choice among six keys. Each takes a pass over the backtest.
MIN_RELATIVE_ERROR = 0.01  # Of the mean error, so that an error of zero has a logarithm.


def learn_totals(keys: pd.DataFrame, backtest: pd.DataFrame, band: Band) -> Groupings:
    """Return a grouping for each choice of keys, the shortest first, up to MAX_GROUPINGS.

    `keys` has a row for each series, and `band` is that of single series. `backtest` is the
    table that `SeriesDataset.errors` gives.
    """
    names = list(keys)
    groupings: list[Grouping] = []
    for length in range(len(names)):
        if len(groupings) + comb(len(names), length) > MAX_GROUPINGS:
            break
        groupings += [_grouping(keys, by, backtest, band) for by in combinations(names, length)]
    return Groupings(groupings=tuple(groupings))


def _grouping(keys: pd.DataFrame, by: tuple[str, ...], rows: pd.DataFrame, band: Band) -> Grouping:
    total_of, labels = number_series(keys, by)
    error, spread = (rows["actual"] - rows["predicted"]).to_numpy(), rows["spread"].to_numpy()
    cells = [total_of[rows["series"]], rows["origin"].to_numpy(), rows["step"].to_numpy()]
    sums = summed(cells, spread, error=error, square=error**2, product=error * spread)
    sums = sums[sums["members"] > 1]
    if sums.empty:  # No two series have been seen together, so they are taken to err together.
        return Grouping(by=by, band=band)
    totals, origins, steps = (sums.index.get_level_values(n).to_numpy() for n in range(3))
    at = Origins(origins, steps)

    shift = at.common_bias((sums["error"] / sums["spread"]).groupby(origins).mean())
    correlation = _equicorrelation(sums, shift)
    errors = (sums["error"] - shift * sums["spread"]).to_numpy() / joint_spread(sums, correlation)
    factors, held_out = _credibility_factors(np.abs(errors), totals, at)
    names = total_names(labels.iloc[factors.index])
    return Grouping(
        by=by,
        shift=float(f"{shift:.6g}"),
        correlation=float(f"{correlation:.3g}"),
        factors={name: f for name, f in zip(names, factors.round(3), strict=True) if f != 1},
        band=calibrate_forecasts(errors / held_out, at, band.level),
    )


def _equicorrelation(sums: pd.DataFrame, shift: float) -> float:
    """Estimate the correlation between any two series of a total, by the method of moments."""
    squared_sum = (sums["error"] - shift * sums["spread"]) ** 2
    summed_squares = sums["square"] - 2 * shift * sums["product"] + shift**2 * sums["squares"]
    cross_products = squared_sum - summed_squares
    if_fully_correlated = summed_squares * (sums["spread"] ** 2 / sums["squares"] - 1)
    observed = (cross_products / sums["spread"] ** 2).sum()
    maximum = (if_fully_correlated / sums["spread"] ** 2).sum()
    return float(np.clip(observed / maximum, 0, 1)) if maximum > 0 else 1.0


def _credibility_factors(
    sizes: np.ndarray, totals: np.ndarray, at: Origins
) -> tuple[pd.Series, np.ndarray]:
    """Return each total's relative size of error, shrunk towards 1 by Bühlmann credibility.

    The second result has each error's factor with its own origin left out, so that the band that
    is calibrated on them is not too narrow.
    """
    means = pd.Series(sizes).groupby([totals, at.ranks]).mean()
    logs = np.log(means.clip(lower=MIN_RELATIVE_ERROR * (sizes.mean() or 1)))
    logs -= logs.groupby(level=1).transform("mean")  # An origin may be hard for all totals.
    by_total = logs.groupby(level=0)
    within, between = by_total.var().mean() / at.effective_count, by_total.mean().var()
    credibility = 1 - within / between if between > within else 0
    others = (by_total.transform("sum") - logs) / (by_total.transform("size") - 1).clip(lower=1)
    held_out = others.reindex(pd.MultiIndex.from_arrays([totals, at.ranks])).to_numpy()
    return np.exp(credibility * by_total.mean()), np.exp(credibility * held_out)

"""Learning how the errors of a backtest add up, for the totals by any of the keys."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from fitgate.forecasting.calibration import Origins, calibrate_forecasts
from fitgate.runtime.intervals import Band
from fitgate.runtime.series.panel import number_series
from fitgate.runtime.series.totals import Grouping, Groupings, joint_spread, summed, total_names

MOST_GROUPINGS = 64  # Every choice among six keys. Each takes a pass over the backtest.


def learn_totals(keys: pd.DataFrame, backtest: pd.DataFrame, band: Band) -> Groupings:
    """Return a grouping for each choice of keys, the shortest first, up to MOST_GROUPINGS.

    `keys` has a row for each series, and `band` is that of single series. `backtest` is the
    table that `SeriesDataset.errors` gives.
    """
    names = list(keys)
    groupings: list[Grouping] = []
    for length in range(len(names)):
        if len(groupings) + comb(len(names), length) > MOST_GROUPINGS:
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

    shift = at.lasting_shift((sums["error"] / sums["spread"]).groupby(origins).mean())
    correlation = _correlation(sums, shift)
    errors = (sums["error"] - shift * sums["spread"]).to_numpy() / joint_spread(sums, correlation)
    factors, held_out = _factors(np.abs(errors), totals, at)
    names = total_names(labels.iloc[factors.index])
    return Grouping(
        by=by,
        shift=float(f"{shift:.6g}"),
        correlation=float(f"{correlation:.3g}"),
        factors={name: f for name, f in zip(names, factors.round(3), strict=True) if f != 1},
        band=calibrate_forecasts(errors / held_out, at, band.level),
    )


def _correlation(sums: pd.DataFrame, shift: float) -> float:
    """Return the correlation between series that explains the size of their summed errors."""
    squared_sum = (sums["error"] - shift * sums["spread"]) ** 2
    summed_squares = sums["square"] - 2 * shift * sums["product"] + shift**2 * sums["squares"]
    # The products of all pairs of errors: as they were, and as they would be if they moved as one.
    pairs = squared_sum - summed_squares
    as_one = summed_squares * (sums["spread"] ** 2 / sums["squares"] - 1)
    found, most = ((products / sums["spread"] ** 2).sum() for products in (pairs, as_one))
    return float(np.clip(found / most, 0, 1)) if most > 0 else 1.0


def _factors(sizes: np.ndarray, totals: np.ndarray, at: Origins) -> tuple[pd.Series, np.ndarray]:
    """Return the size of each total's errors beside the others', by Bühlmann's credibility.

    A total's own mean counts as far as totals differ by more than chance. The second result has
    each error's factor as the other origins alone give it, so that the band is not too narrow.
    """
    means = pd.Series(sizes).groupby([totals, at.numbers]).mean()
    logs = np.log(means.clip(lower=(sizes.mean() or 1) / 100))  # A size of zero has no logarithm.
    logs -= logs.groupby(level=1).transform("mean")  # An origin may be hard for all.
    by_total = logs.groupby(level=0)
    chance, found = by_total.var().mean() / at.independent, by_total.mean().var()
    credibility = 1 - chance / found if found > chance else 0
    others = (by_total.transform("sum") - logs) / (by_total.transform("size") - 1).clip(lower=1)
    held_out = others.reindex(pd.MultiIndex.from_arrays([totals, at.numbers])).to_numpy()
    return np.exp(credibility * by_total.mean()), np.exp(credibility * held_out)

"""One test for each way in which a column of numbers breaks, be it an input or the target.

Each finds cells that chance does not explain. Its caller decides whether they may still be real.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fitgate.monitoring import thresholds
from fitgate.monitoring.agreement import exceedances, winsorised_deviations
from fitgate.monitoring.summaries import MAX_CODE_VALUES
from fitgate.monitoring.thresholds import reaches_ratio
from fitgate.monitoring.validation.scan import BaseRate, Cluster, scan
from fitgate.monitoring.validation.timeline import Timeline

RATE_SMOOTHING = 0.005  # Added to each base rate, so that an unseen value can be ranked too.


def repeated_value(
    rows: Timeline, values: np.ndarray, base_rate_of: Callable[[float], BaseRate]
) -> tuple[float, Cluster] | None:
    """Find one number in far more rows than usual: 0, -999, or that of a sensor that is stuck.

    Of the commonest values, the one with the largest ratio of observed to expected rows is scanned.
    """
    counts = pd.Series(values).value_counts().head(MAX_CODE_VALUES)
    repeated = counts.index[counts >= thresholds.MIN_FAULT_CELLS]
    rates = {value: base_rate_of(value) for value in repeated}
    if not rates:
        return None
    value = max(rates, key=lambda value: counts[value] / (rates[value].share + RATE_SMOOTHING))
    cluster = scan(rows, values == value, rates[value])
    return (float(value), cluster) if cluster else None


class RescaledRun(NamedTuple):
    """Rows whose values are off those expected by some factor."""

    cluster: Cluster  # Either all of its rows are marked, or only those that are grossly off.
    may_be_seasonal: bool  # It is not significant if the rows' autocorrelation is allowed for.
    is_abrupt: bool  # It is gross or begins with a jump, and gross errors used to be rare.


def rescaled_runs(
    rows: Timeline,
    values: np.ndarray,
    expected: np.ndarray,
    exceedance_rates: Mapping[float, float],
    base: BaseRate,
) -> list[RescaledRun]:
    """Scan for runs in which values exceed a ratio to those expected more often than they did.

    Each ratio of `exceedances` gets a scan, which is a sign test and so ignores heavy tails. Runs
    in which only some rows are off come first, and then whole runs, the most significant first.
    """
    without_autocorrelation = base.dependence.model_copy(update={"design_effects": ()})
    gross = thresholds.GROSS_LEVEL_RATIO
    partial, whole = [], []
    for ratio, marks in exceedances(values, expected).items():
        rate = replace(base, share=exceedance_rates[ratio])
        if cluster := scan(rows, marks, replace(rate, dependence=without_autocorrelation)):
            is_gross = reaches_ratio(ratio, gross)
            gross_ratio = max(ratio, gross) if ratio > 1 else min(ratio, 1 / gross)
            was_rare = exceedance_rates[gross_ratio] < thresholds.ORDINARY_GROSS_SHARE
            is_abrupt = was_rare and (is_gross or _jumps_at_start(cluster.run, values, expected))
            run = RescaledRun(cluster, not scan(rows, marks, rate), is_abrupt)
            if is_gross and cluster.share < thresholds.WHOLE_RUN_SHARE:
                partial.append(run)
            whole.append(run._replace(cluster=replace(cluster, marks=np.ones_like(cluster.marks))))
    return partial + sorted(whole, key=lambda run: -run.cluster.evidence)


def _jumps_at_start(run: slice, values: np.ndarray, expected: np.ndarray) -> bool:
    """Return whether the level ratio differs much between the two sides of a run's start."""
    width = min(run.start, run.stop - run.start, thresholds.MIN_TEST_ROWS)
    before, after = slice(run.start - width, run.start), slice(run.start, run.start + width)
    # The two ratios are cross-multiplied, since any of the sums may be 0.
    ratio_before = np.abs(values[before]).sum() * np.abs(expected[after]).sum()
    ratio_after = np.abs(values[after]).sum() * np.abs(expected[before]).sum()
    low, high = sorted([ratio_before, ratio_after])
    return bool(width >= thresholds.MIN_FAULT_CELLS and high > thresholds.MIN_LEVEL_RATIO * low)


def unrelated_run(rows: Timeline, term: np.ndarray, usual_slope: float = 1) -> slice | None:
    """Find a run in which the true values do not follow one `term` of their predictions.

    This is a Mincer-Zarnowitz regression of the partial residuals on the term. Its slope is 1 if
    the term is right, and 0 if it has no bearing on them, as when a column's rows are misaligned.
    """
    if len(rows) < thresholds.MIN_TEST_ROWS or usual_slope <= 0:
        return None
    x = winsorised_deviations(usual_slope * term)
    y = winsorised_deviations(rows.actual - rows.predicted + term)
    log_ratios = (x / 2 - y) * x / (np.var(y - x) or 1)  # Of slope 0 against 1, for normal errors.
    run = rows.changed_run(log_ratios)
    # Chernoff's bound on a normal tail, with Bonferroni's correction for the runs of this length.
    possible_runs = len(rows) / (run.stop - run.start)
    critical_z = math.sqrt(2 * math.log(possible_runs / thresholds.VALIDATION_ALPHA))
    # The run was picked for its residuals, so those of the other rows count if they are larger.
    others, min_deviation = np.delete(np.arange(len(x)), run), 0.0
    if len(others) >= thresholds.MIN_TEST_ROWS:
        min_deviation = _robust_deviation(x[others], (y - x)[others])
    x, y = x[run], y[run]
    if not _slope_is_lost(x, y, critical_z, min_deviation):
        return None
    # A slow drift can cancel a slope too, but not that of the first differences, which are noisier.
    if rows.batch.has_clock and not _slope_is_lost(np.diff(x), np.diff(y), critical_z / 2):
        return None
    return run


def _slope_is_lost(
    x: np.ndarray, y: np.ndarray, critical_z: float, min_deviation: float = 0
) -> bool:
    """Return whether the least-squares slope of y on x is small, and significantly under 1."""
    if len(x) < thresholds.MIN_TEST_ROWS or not np.ptp(x):
        return False
    x, y = x - x.mean(), y - y.mean()
    slope = x @ y / (x @ x)
    standard_error = max(_robust_deviation(x, y - slope * x), min_deviation) / math.sqrt(x @ x)
    return bool(slope < thresholds.MAX_UNRELATED_SLOPE and 1 - slope > critical_z * standard_error)


def _robust_deviation(x: np.ndarray, residuals: np.ndarray) -> float:
    """Return the residuals' deviation, weighted by x² as in White's standard error of a slope."""
    return math.sqrt(np.square(x * residuals).sum() / (x @ x or 1))

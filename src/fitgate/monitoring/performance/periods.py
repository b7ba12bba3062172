"""The errors of each period, and the CUSUM change point from which they have been too high."""

import numpy as np
import pandas as pd

from fitgate.monitoring.batch import Batch
from fitgate.monitoring.change_point import cusum_run, exponential_log_ratio
from fitgate.monitoring.degradation import Errors, is_degraded
from fitgate.monitoring.findings import MAX_LISTED_SLICES, Performance, Slice
from fitgate.monitoring.performance.promise import Promise
from fitgate.monitoring.thresholds import (
    DEGRADATION_ALPHA,
    LARGE_ERROR_RATIO,
    MIN_TEST_ROWS,
    TOLERATED_ERROR_RATIO,
)
from fitgate.runtime.privacy import MIN_ROWS

MAX_PERIODS = 24  # Two years by month.


def with_periods(
    overall: Performance, promise: Promise, batch: Batch, errors: Errors
) -> Performance:
    """Add the score of each period and the start of a lasting rise, if the batch has times.

    Every period is tested against the promise for all rows, with Bonferroni's correction.
    """
    if not (batch.time and (times := batch.shown_times).notna().any()):
        return overall
    codes, periods = pd.factorize(_periods(times), sort=True)
    starts = [str(period).partition("/")[0] for period in periods]
    are_weeks = "/" in str(periods[0])  # pandas writes a week as its first and last day.
    labels = [f"week of {start}" for start in starts] if are_weeks else starts
    alpha, promised = DEGRADATION_ALPHA / len(periods), promise.errors.score(promise.tested[0])
    by_period = [promise.tests(errors[codes == at]) for at in range(len(periods))]
    slices = [
        Slice.of(label, tests[0], promised, is_degraded(tests, alpha))
        for label, tests in zip(labels, by_period, strict=True)
        if batch.is_forecast or len(tests[0].errors) >= MIN_ROWS
    ]

    rows, ratios = np.array([(len(tests[0].errors), tests[0].ratio) for tests in by_period]).T
    run = cusum_run(rows * exponential_log_ratio(ratios, max(ratios[-1], LARGE_ERROR_RATIO)))
    goes_on = batch.has_clock and run.stop == len(periods) and ratios[-1] > TOLERATED_ERROR_RATIO
    since = None
    if goes_on and is_degraded(promise.tests(errors[codes >= run.start]), alpha):
        # The rows may begin in the middle of a week.
        since = f"{times[codes == run.start].min():%Y-%m-%d}" if are_weeks else starts[run.start]
    return overall.model_copy(update={"time": batch.time, "periods": slices, "since": since})


def _periods(times: pd.Series) -> pd.Series:
    """Return each row's period: of the shortest length that gives few, with rows to score."""
    limit = int(np.clip(len(times) // MIN_TEST_ROWS, 2, MAX_PERIODS))
    if times.dtype.kind != "M":
        return _numbered_periods(times, limit)
    days = pd.Series(times.dt.normalize().dropna().unique())
    limits = {"D": limit, "W": min(limit, MAX_LISTED_SLICES), "M": limit, "Q": limit}
    fitting = (unit for unit, most in limits.items() if days.dt.to_period(unit).nunique() <= most)
    return times.dt.to_period(next(fitting, "Y"))


def _numbered_periods(times: pd.Series, limit: int) -> pd.Series:
    """Return each number as a period of its own or, if there are too many, its quantile bin."""
    if times.nunique() <= limit:
        return times.astype("category").cat.rename_categories("{:.15g}".format)
    bins = pd.qcut(times, limit, duplicates="drop")
    upper_ends = times.groupby(bins).transform("max").astype("category")
    edges = [f"{edge:.15g}" for edge in upper_ends.cat.categories[:-1]]
    last = f"above {edges[-1]}" if edges else "all"
    return upper_ends.cat.rename_categories([*(f"up to {edge}" for edge in edges), last])

"""The thresholds that decide what monitoring and the gate report, by subject.

A value is a judgement unless its comment gives a measurement. benchmarks/monitoring.py and
benchmarks/gate.py measure the false alarms and the missed faults that they give together.
"""

# Performance degradation. An error ratio is the new error divided by the promised one.

# The significance level of each of five tests: of all rows, the intervals, the latest periods, the
# segments and the series. Together they give a false alarm in under 5% of batches.
DEGRADATION_ALPHA = 0.01
MIN_TEST_ROWS = 20  # Fewer rows give no verdict, bootstrap interval or regression slope.
TOLERATED_ERROR_RATIO = 1.05  # The null hypothesis, so that no number of rows proves a tiny rise.
# This ratio on this many rows is degradation whatever its p-value, and even if a season explains
# it. Unchanged errors with heavy tails reach it in under 5% of simulations.
HARD_LIMIT_RATIO, HARD_LIMIT_ROWS = 1.5, 100
LARGE_ERROR_RATIO = 1.25  # Halfway to the hard limit.
# How far the coverage of intervals may be below their level. Those that are calibrated on a
# hundred rows miss it by up to 0.06 by chance.
MAX_COVERAGE_SHORTFALL = 0.1
# The share that failed segments or series must add to all errors to call for a retrain. One in
# fifty adds this when its errors double.
MIN_ADDED_ERROR = 0.02
MIN_FAILED_PERIODS = 3  # One or two bad periods of a series are an event that no retrain mends.
FAILED_SERIES_RATIO = 3  # The alternative hypothesis of the CUSUM that finds those periods.
MIN_PEER_SERIES = 5  # The median error of fewer series does not show a shock common to all.

# Drift of the inputs.

DRIFT_ALPHA = 0.002  # The significance level for all bins of all columns together.
MIN_DRIFT_SHARE = 0.02  # Of the rows, in a bin. A large table makes smaller changes significant.
MIN_INPUT_EFFECT = 0.25  # Of the promised MAE. Moving predictions by less hardly adds to it.

# Data validation. A level ratio is a value divided by what was expected of it, or the inverse.

VALIDATION_ALPHA = 0.001  # The significance level of each test for a kind of fault.
MIN_LEVEL_RATIO = 1.4  # Less is drift. Kilometres for miles, 1.61, must show despite some bias.
NOTICEABLE_LEVEL_RATIO = 1.2  # Halfway to that, for single values, which scatter around the level.
GROSS_LEVEL_RATIO = 3  # More than an ordinary prediction error.
# If this share of held-out rows was off by that, a spell of such rows must be significant despite
# their autocorrelation. Rainfall has 0.2 each way, and without this 6 of its 12 retrains stopped.
ORDINARY_GROSS_SHARE = 0.1
OUTLIER_LEVEL_RATIO = 9  # Of a single value to the largest so far: more than a long tail gives.
IMPOSSIBLE_LEVEL_RATIO = 30  # More than any season or group of rows explains.
MIN_FAULT_CELLS = 3  # Fewer odd cells, with sound ones after them, are an event and no fault.
MIN_FAULT_SHARE = 0.05  # Of the rows. Fewer odd cells do a model no harm.
WHOLE_RUN_SHARE = 0.9  # If this share of a run's rows is off by a factor, all are taken to be.
MAX_EVENT_DAYS = 4  # A dip this short that has passed is an event, such as Easter.
MAX_PAST_OUTAGE_SHARE = 0.25  # Of the rows. An outage that has ended cannot be mended any more.
SEASONAL_ZERO_SHARE = 0.25  # Zeros that were this common in training can fill a whole season.
STUCK_RUN_RATIO = 2  # Times training's longest run of equal values, which chance may just beat.
MIN_SETTLING_ROWS = 6  # Fewer true values cannot clear or confirm a suspect input.
MAX_IMPUTED_ERROR_RATIO = 1.1  # If the median predicts about as well as a value, that is not real.
MAX_UNRELATED_SLOPE = 1 / 3  # Of the usual calibration slope: clearly nearer to none than to that.
IMPORTANT_INPUT_R2 = 0.1  # An input that explains this much of the target can harm any model.
MAX_OUTLYING_TIMES = 0.125  # Of the distinct times. More are a period of their own, after a pause.
ACCEPTED_FACTOR_MARGIN = 1.5  # An accepted factor is an estimate, so it covers a larger one.
# The share of a change in level that the change a year earlier must explain. Less will do if that
# one reached MIN_LEVEL_RATIO too, since a holiday's dip is deeper in one year than in the next.
MIN_YEARLY_SHARE, MIN_YEARLY_SHARE_OF_EVENT = 1 / 2, 1 / 3

# Level shifts in a forecast's series. A score is a shift divided by the series' mean absolute one.

SHIFT_WINDOWS = (1, 3, 9, 27)  # The periods that are averaged. A noisy series needs many.
MIN_PAST_SHIFTS = 8  # Fewer do not show what is usual for a series.
MIN_SHIFT_SCORE = 5  # Four standard deviations, if the shifts are normal.
MIN_SHIFT_SCORE_OVER_GAP = 3.5  # Of a single series. Changes over many periods have thin tails.
# A score must also be this margin above this quantile of the history's largest scores. With the
# maximum in place of a quantile, one old fault would excuse the next.
PRECEDENT_MARGIN, PRECEDENT_QUANTILE = 1.5, 0.75
INTERMITTENT_ZERO_SHARE = 0.05  # Ratios say little of a series that reaches 0 more often.

FLOAT_TOLERANCE = 1e-9  # Of a value. A smaller difference is rounding error.


def reaches_ratio(factor: float, ratio: float) -> bool:
    """Return whether a factor is at least `ratio`, or at most its inverse, as 0 and less are."""
    return not 1 / ratio < factor < ratio

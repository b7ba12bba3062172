"""CUSUM change points: where a change in a sequence begins and ends."""

import numpy as np

# The log likelihood ratio that it takes to place a change point, and not let the change go on to
# that end of the sequence. It is odds of 55 to 1.
CHANGE_POINT_PENALTY = 4


def cusum_run(log_ratios: np.ndarray, penalty: float = CHANGE_POINT_PENALTY) -> slice:
    """Return the run of consecutive items that has most likely changed, by Page's CUSUM.

    `log_ratios` holds each item's log likelihood ratio of changed against unchanged. The run is the
    one with the largest sum, less `penalty` for each of its ends that lies inside the sequence.
    """
    sums = np.cumsum(np.append(0.0, log_ratios))
    sums[0] -= penalty
    sums[-1] += penalty
    cusum = sums[1:] - np.minimum.accumulate(sums[:-1])
    stop = int(cusum.argmax()) + 1
    return slice(int(sums[:stop].argmin()), stop)


def exponential_log_ratio(losses: np.ndarray | float, mean: float) -> np.ndarray:
    """Return the log likelihood ratio that exponential losses have this `mean`, and not 1."""
    return np.asarray(losses * (1 - 1 / mean) - np.log(mean))

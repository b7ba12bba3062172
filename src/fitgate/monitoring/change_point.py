"""Where a change begins and ends."""

import numpy as np

# The log likelihood ratio that it takes to say that a change began after the first row, or ended
# before the last. It is odds of 55 to 1.
END_PREFERENCE = 4


def likeliest_run(evidence: np.ndarray, preference: float = END_PREFERENCE) -> slice:
    """Return the run of consecutive items with the largest sum of evidence, by Page's CUSUM.

    `evidence` is each item's log likelihood ratio of changed against unchanged. A run gains
    `preference` for each end of the items that it reaches.
    """
    totals = np.cumsum(np.append(0.0, evidence))
    totals[0] -= preference
    totals[-1] += preference
    stop = int((totals[1:] - np.minimum.accumulate(totals[:-1])).argmax()) + 1
    return slice(int(totals[:stop].argmin()), stop)


def rise_evidence(ratios: np.ndarray, rise: float | np.ndarray) -> np.ndarray:
    """Return the log likelihood ratio of a `rise`, for exponential errors `ratios` times usual."""
    return np.asarray(ratios * (1 - 1 / rise) - np.log(rise))

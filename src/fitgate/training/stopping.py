"""The rows that a fit sets aside, to find how long to train."""

import numpy as np

from fitgate.training.splits import Split

# One of this many parts is set aside. It needs no more than about ENOUGH_ROWS rows, which measure
# an error to within 1%.
LEAST_PARTS, MOST_PARTS, ENOUGH_ROWS = 10, 100, 20_000
STRETCHES = 4  # In time, a part is this many stretches, evenly spaced.


def hold_out(
    split: Split, rows: np.ndarray, y: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the groups of these rows, numbered anew, and a mask of those for early stopping.

    `y` holds their targets. In time the latest rows are never set aside, since a network that
    stops early is kept, and must have learnt from them. On the tuning tables of
    benchmarks/dated.py that took 5% off the networks' error.
    """
    # The rows of a group are alike, and so are the zeros beside a rare outcome.
    groups = len(rows) if split.forward else np.count_nonzero(np.bincount(split.groups[rows]))
    telling = min(groups, np.count_nonzero(y != np.median(y)))
    parts = int(np.clip(telling // ENOUGH_ROWS, LEAST_PARTS, MOST_PARTS))
    inner = split.within(rows, parts, seed)
    if not split.forward:
        return inner.groups, inner.folds[0] == inner.per_repeat
    moments = inner.groups.max() + 1
    stretches = inner.groups * min(STRETCHES * parts, moments) // moments
    is_middle = stretches % parts == min(parts, moments) // 2 - 1
    return inner.groups, is_middle & (stretches < stretches.max())

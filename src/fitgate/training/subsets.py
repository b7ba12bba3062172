"""The samples of rows on which fits make their extra predictions, the same for every candidate."""

import numpy as np

from fitgate.training.splits import Split, sample_rows

TRAIN_SCORE_ROWS = 2500  # A sample shows overfitting as well as all rows do.
PROBE_PREDICTIONS = 18_000  # Rows times features, which bounds the time that importances take.


def train_score_rows(split: Split) -> np.ndarray:
    """Return the rows behind the train scores."""
    return split.seen_sample(TRAIN_SCORE_ROWS)


def checked_rows(split: Split) -> np.ndarray:
    """Return the rows on which the fit on all rows is compared with the folds' fits."""
    return split.refit_sample(TRAIN_SCORE_ROWS)


def probe_rows(split: Split, features: int) -> np.ndarray:
    """Return the held-out rows whose features are shuffled to measure their importance."""
    last_fold = split.fold(split.per_repeat - 1)[1]
    return sample_rows(last_fold, int(np.clip(PROBE_PREDICTIONS // features, 40, 500)))

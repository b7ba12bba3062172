"""The samples of rows on which fits make their extra predictions, the same for every candidate."""

import numpy as np

from fitgate.training.splits import Split

TRAIN_SCORE_ROWS = 2500


def train_score_rows(split: Split) -> np.ndarray:
    """The rows behind the train scores. A sample shows overfitting as well as all rows do."""
    if split.learnt_from is None:
        return sample_rows(split.train, TRAIN_SCORE_ROWS)
    # Only judged rows carry their past. They go in runs, since each origin costs some models a fit.
    rows = split.scored()[0]
    runs = np.arange(len(rows)) // 25
    return np.asarray(rows[np.isin(runs, sample_rows(np.unique(runs), TRAIN_SCORE_ROWS // 25))])


def checked_rows(split: Split) -> np.ndarray:
    """The training rows on which the fit on all rows is checked. A forecast has none."""
    scored = np.unique(split.scored()[0])
    return sample_rows(scored, TRAIN_SCORE_ROWS if split.learnt_from is None else 0)


def probe_rows(split: Split, features: int) -> np.ndarray:
    """The held-out rows whose features are shuffled to measure their importance."""
    return sample_rows(
        split.fold(split.per_repeat - 1)[1], int(np.clip(18_000 // features, 40, 500))
    )


def sample_rows(rows: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(rows, min(most, len(rows)), replace=False))

"""Finding the column that names a subject with several rows: a patient, a machine or a shop.

Such a column shows itself by the errors of a model that has not seen its subjects: they are alike
within each. The measure is their intraclass correlation, from a one-way analysis of variance.
"""

import calendar
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from fitgate.learners.boosting_names import REPEATABLE
from fitgate.tables.cleaning import Cleaned
from fitgate.tables.possible_types import words

LEAST_SUBJECTS = 10  # Fewer labels are kinds of thing, such as grades, more often than subjects.
SMALL_STUDY = 6, 25  # But so many will do, if each has no more than so many rows.
LEAST_ROWS_EACH = 1.5  # On average.
MOST_SHARE = 0.25  # Of the rows. A value that more of them have, such as 0, names no subject.
# With this correlation a new subject's errors are 15% larger than a known one's, and a 90%
# interval for the known holds 85% of the new.
LEAST_CORRELATION = 0.25
SIGNIFICANCE = 0.01
# Von Neumann's ratio is about 1 where the order of some numbers means nothing, as with ids, and
# near 0 where their effect is smooth, as with ages and hours.
LEAST_ROUGHNESS = 0.5
# These bound the time: the columns that get a model each, its rows, and the rows of one subject.
MOST_TRIED, SAMPLE_ROWS, MOST_ROWS_EACH = 4, 2000, 100
FOLDS, TREES = 3, 60
BOOSTER = {"learning_rate": 0.15, "num_leaves": 12, "min_data_in_leaf": 5, "max_bin": 63}
_CALENDAR_PARTS = {"hour", "hr", "weekday", "dow", "day", "week", "month", "mnth"}  # None is new.
_CALENDAR = (*calendar.month_name, *calendar.month_abbr, *calendar.day_name, *calendar.day_abbr)


@dataclass(frozen=True)
class Clustering:
    """How alike some values are within each label.

    Attributes:
        correlation: The intraclass correlation, or 0 where chance explains it.
        roughness: Half the mean squared step between neighbouring labels' means, over their
            variance (von Neumann's ratio). It is 1 for labels that have no order.
    """

    correlation: float
    roughness: float

    @classmethod
    def of(cls, values: np.ndarray, labels: pd.Series) -> "Clustering":
        codes = pd.factorize(labels, sort=True)[0]
        sizes = np.bincount(codes)
        means = np.bincount(codes, values) / sizes
        degrees = len(sizes) - 1, len(values) - len(sizes)
        between = sizes @ (means - values.mean()) ** 2 / max(degrees[0], 1)
        within = np.sum((values - means[codes]) ** 2) / max(degrees[1], 1)
        if not (within and fdtrc(*degrees, between / within) < SIGNIFICANCE):
            return cls(0, 0)
        size = (len(values) - sizes @ sizes / len(values)) / degrees[0]
        roughness = np.mean(np.diff(means) ** 2) / 2 / means.var(ddof=1)
        return cls(
            (between - within) / (between + (size - 1) * within),
            roughness if labels.dtype.kind == "f" else 1,
        )


def find_subject(cleaned: Cleaned) -> str | None:
    """Return the feature whose new labels a model would miss by far more than its known ones."""
    schema, rows = cleaned.schema, cleaned.rows
    names = [c.name for c in schema.features if c.kind != "text" and c.name != schema.exposure]
    time = schema.key and schema.key.name
    target = rows[schema.target.name] / (rows[schema.exposure] if schema.exposure else 1)
    numbers = [c.name for c in schema.features if c.kind == "number"]
    settled = {time, *set(numbers).intersection(cleaned.report.declared)}
    samples = {n: _sample(rows[n]) for n in names if n not in settled and _may_name(rows[n])}

    def ranks(name: str) -> np.ndarray:
        """Return the targets of a column's sample as ranks, so that no far one decides."""
        return np.asarray(target.iloc[samples[name]].rank(pct=True))

    def promise(name: str) -> float:
        found = Clustering.of(ranks(name), rows[name].iloc[samples[name]])
        return found.correlation * found.roughness

    def correlation(name: str) -> float:
        x = rows.iloc[samples[name]][names]
        found = Clustering.of(_new_subject_errors(x, ranks(name), name), x[name])
        return found.correlation if found.roughness >= LEAST_ROUGHNESS else 0

    tried = sorted(samples, key=promise, reverse=True)[:MOST_TRIED]
    found = {name: value for name in tried if (value := correlation(name)) >= LEAST_CORRELATION}

    def is_attribute(name: str) -> bool:
        """Whether it is the same for all rows of a finer subject, as a patient's age is."""
        finer = (other for other in found if rows[other].nunique() > rows[name].nunique())
        return any(rows.groupby(other)[name].nunique().max() == 1 for other in finer)

    finest = (name for name in found if not is_attribute(name))
    return max(finest, key=found.__getitem__, default=None)


def _may_name(values: pd.Series) -> bool:
    """Whether a column holds labels or whole numbers, enough of them, and each several times."""
    if values.dtype.kind == "M" or (values.dtype.kind == "f" and (values % 1 > 0).any()):
        return False
    counts = values.value_counts()
    least = SMALL_STUDY[0] if counts.mean() <= SMALL_STUDY[1] else LEAST_SUBJECTS
    if not least <= len(counts) <= counts.sum() / LEAST_ROWS_EACH:
        return False
    if values.dtype.kind == "f":
        is_label = _CALENDAR_PARTS.isdisjoint(words(str(values.name)).split())
        is_label &= _are_ids(values, counts)
    else:
        is_label = not counts.index.astype(str).str.title().isin(_CALENDAR).all()
    return is_label and counts.iloc[0] <= MOST_SHARE * counts.sum()


def _are_ids(values: pd.Series, counts: pd.Series) -> bool:
    """Whether whole numbers with these counts may be ids, and are no quantity.

    A quantity piles up on its usual values or, as a dose does, is set at round ones. A few
    numbers are too few to show a smooth effect, so each one's rows must stand in runs.
    """
    runs = np.count_nonzero(np.diff(values.dropna())) + 1
    is_shown = len(counts) >= LEAST_SUBJECTS or runs <= len(values) / 2
    return bool(is_shown and counts.std() <= counts.mean() and (values % 5 > 0).any())


def _sample(labels: pd.Series) -> np.ndarray:
    """Return the positions of up to SAMPLE_ROWS rows, drawn subject by subject."""
    random = np.random.default_rng(0)
    codes = pd.factorize(labels, sort=True)[0]
    rows = random.permutation(np.flatnonzero(codes >= 0))
    each = np.clip(SAMPLE_ROWS // (codes.max() + 1), FOLDS + 1, MOST_ROWS_EACH)
    rows = rows[pd.Series(rows).groupby(codes[rows]).cumcount() < each]
    turns = random.permutation(codes.max() + 1)[codes[rows]]
    return np.sort(rows[np.argsort(turns, kind="stable")[:SAMPLE_ROWS]])


def _new_subject_errors(x: pd.DataFrame, y: np.ndarray, subject: str) -> np.ndarray:
    """Return each row's error by a booster that has seen neither its subject nor that column."""
    import lightgbm

    columns = [
        values.astype(float if values.dtype.kind == "f" else "category")
        for name, values in x.items()
        if name != subject
    ]
    # Dates and labels go by their order. A column of zeros stands in where there is no other.
    numbers = [c.cat.codes if c.dtype == "category" else c for c in columns]
    matrix = np.column_stack([np.zeros(len(y)), *numbers])
    codes = pd.factorize(x[subject], sort=True)[0]
    folds = np.random.default_rng(0).permutation(codes.max() + 1)[codes] % FOLDS
    errors = np.empty(len(y))
    for own in (folds == fold for fold in range(FOLDS)):
        learnt = lightgbm.Dataset(matrix[~own], y[~own])
        booster = lightgbm.train(BOOSTER | REPEATABLE, learnt, TREES)
        errors[own] = y[own] - booster.predict(matrix[own])
    return errors

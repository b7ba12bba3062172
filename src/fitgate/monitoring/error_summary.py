"""A model's held-out errors, microaggregated: the mean and deviation of each group of a few rows.

A model must hold no row of its table, but a metric is a function of rows. So synthetic ones are
rebuilt from the groups, with the same mean error and mean squared error as the true ones.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from fitgate.evaluation.metric import Actuals
from fitgate.files import pack_arrays, unpack_arrays
from fitgate.runtime.intervals import bins_of
from fitgate.runtime.privacy import MIN_ROWS, rounded_like

GROUP_ROWS = 5  # A mean and a deviation do not determine this many values.
MAX_SUMMARISED_ROWS = 50_000  # They give a mean error to about 0.5%, a tenth of what is tolerated.
MAX_STRATA, ROWS_PER_STRATUM = 10, 100  # Strata keep errors beside values of their size, for MAPE.
POSITIVE_MARGIN = 1e-3  # Of its error: how far a synthetic prediction is kept above zero.


@dataclass(frozen=True)
class ErrorSummary:
    """Each array has one value for each group of rows with similar predictions and errors."""

    counts: np.ndarray
    actual: np.ndarray
    error: np.ndarray  # The mean of predicted minus actual.
    deviation: np.ndarray  # The standard deviation of the errors.
    weights: np.ndarray | None = None
    scales: np.ndarray | None = None
    series: np.ndarray | None = None  # In a forecast, the hash of the series' keys.

    @classmethod
    def of(cls, actual: Actuals, predicted: np.ndarray, series: np.ndarray | None = None) -> Self:
        """Stratify the rows by series or by prediction, and group each stratum by error.

        Classes are their own strata and keep no deviation, so that `rows` gives probabilities.
        """
        columns = {"actual": actual.values, "error": predicted - actual.values}
        optional = {"weights": actual.weights, "scales": actual.scales}
        columns |= {name: values for name, values in optional.items() if values is not None}
        by_class = series is None and actual.target_kind.classes
        if series is None:
            count = int(np.clip(len(actual) // ROWS_PER_STRATUM, 1, MAX_STRATA))
            strata = actual.values if by_class else bins_of(predicted, count)
            rows = pd.DataFrame(columns).assign(stratum=strata)
            rows = rows.sample(min(len(rows), MAX_SUMMARISED_ROWS), random_state=0)
        else:
            rows = pd.DataFrame(columns).assign(stratum=series)

        rows = rows.sort_values(["stratum", "error"], kind="stable")
        by_stratum = rows.groupby("stratum")["error"]
        stratum_rows = by_stratum.transform("size")
        stratum_groups = (stratum_rows // GROUP_ROWS).clip(lower=1)
        rows["group"] = by_stratum.cumcount() * stratum_groups // stratum_rows
        groups = rows[stratum_rows >= MIN_ROWS].groupby(["stratum", "group"])

        means = groups.mean()
        if series is None:  # Unrounded, two models' sums would give a row that only one has.
            for name in columns.keys() & {"actual", "weights"}:
                means[name] = rounded_like(means[name], columns[name])
        return cls(
            counts=groups.size().to_numpy(),
            deviation=groups["error"].std(ddof=0).to_numpy() * (not by_class),
            series=None if series is None else means.index.get_level_values(0).to_numpy(),
            **{name: means[name].to_numpy() for name in columns},
        )

    @classmethod
    def decode(cls, content: bytes) -> Self:
        return cls(**unpack_arrays(content))

    def encode(self) -> bytes:
        return pack_arrays(**vars(self))

    @property
    def series_by_row(self) -> np.ndarray:
        """The hash of each synthetic row's series, in a forecast."""
        assert self.series is not None
        return self.series.repeat(self.counts)

    def rows(self) -> tuple[Actuals, np.ndarray]:
        """Return synthetic true values and their predictions.

        Each group's errors have the two-point distribution with its mean and deviation. One row
        lies far from zero, as the largest error of a long tail does, and the others are equal.
        """
        group = np.repeat(np.arange(len(self.counts)), self.counts)
        is_first = np.diff(group, prepend=-1) > 0
        root = np.sqrt(self.counts[group] - 1)
        z_scores = np.where(is_first, root, -1 / root)
        away_from_zero = np.where(self.error[group] < 0, -1, 1)
        errors = self.error[group] + away_from_zero * z_scores * self.deviation[group]

        actual = Actuals(self.actual, self.weights, self.scales)[group]
        none_is_negative = (np.minimum(self.actual, self.actual + self.error) >= 0).all()
        if none_is_negative and self.deviation.any():  # A negative one would leave RMSLE undefined.
            lowest = -errors * (1 + POSITIVE_MARGIN)
            actual = replace(actual, values=np.maximum(actual.values, lowest))
        return actual, actual.values + errors

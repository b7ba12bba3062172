"""A model's held-out errors, kept as the means and deviations of small groups and not as rows.

A model must hold no row of its table, but the permutation test needs rows. So `rows` builds
synthetic ones, with each group's mean error and mean squared error.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from fitgate.evaluation.metric import Actuals
from fitgate.files import pack_arrays, unpack_arrays
from fitgate.runtime.intervals import bins_of
from fitgate.runtime.privacy import MIN_ROWS, rounded_like

GROUP_ROWS = 5  # A mean and a deviation leave this many values undetermined.
MOST_ROWS = 50_000  # Their mean is known to about 0.5%, a tenth of what monitoring ignores.
MOST_STRATA, ROWS_PER_STRATUM = 10, 100  # Strata keep errors beside values of their size, for MAPE.


@dataclass(frozen=True)
class ErrorSummary:
    """Each array has one value for each group of rows with similar predictions and errors."""

    counts: np.ndarray
    actual: np.ndarray
    error: np.ndarray  # The mean of predicted minus actual.
    deviation: np.ndarray  # Of the errors, around that.
    weights: np.ndarray | None = None
    scales: np.ndarray | None = None
    series: np.ndarray | None = None  # In a forecast, the hash of the series' keys.

    @classmethod
    def of(cls, actual: Actuals, predicted: np.ndarray, series: np.ndarray | None = None) -> Self:
        """Cut rows into strata, by series or by prediction, and each into groups by error.

        Rows of classes are cut by class and keep no deviation, so that `rows` makes probabilities.
        """
        columns = {"actual": actual.values, "error": predicted - actual.values}
        others = {"weights": actual.weights, "scales": actual.scales}
        columns |= {name: values for name, values in others.items() if values is not None}
        strata = int(np.clip(len(actual) // ROWS_PER_STRATUM, 1, MOST_STRATA))
        by_class = series is None and actual.target_kind.classes
        by_row = actual.values if by_class else bins_of(predicted, strata)
        rows = pd.DataFrame(columns).assign(stratum=by_row if series is None else series)
        if series is None:
            rows = rows.sample(min(len(rows), MOST_ROWS), random_state=0)
        rows = rows.sort_values(["stratum", "error"], kind="stable")
        by_stratum = rows.groupby("stratum")["error"]
        size = by_stratum.transform("size")
        group_count = (size // GROUP_ROWS).clip(lower=1)
        rows["group"] = by_stratum.cumcount() * group_count // size
        groups = rows[size >= MIN_ROWS].groupby(["stratum", "group"])
        means = groups.mean()
        if series is None:  # Or their sum would give the one row that a retrain has added.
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

    def rows(self) -> tuple[Actuals, np.ndarray, np.ndarray]:
        """Return synthetic true values, their predictions, and each row's group.

        The first row of a group lies far from zero, as the largest error of a long tail does, and
        the others share the value that gives the group its mean and deviation.
        """
        group = np.repeat(np.arange(len(self.counts)), self.counts)
        is_first = np.diff(group, prepend=-1) > 0
        root = np.sqrt(self.counts[group] - 1)
        outward = np.where(is_first, root, -1 / root) * self.deviation[group]
        errors = self.error[group] + np.where(self.error[group] < 0, -outward, outward)
        actual = self.actual[group]
        if self.deviation.any() and (np.minimum(self.actual, self.actual + self.error) >= 0).all():
            # Keep the predictions above zero, or a metric such as RMSLE would become undefined.
            actual = np.maximum(actual, -errors * (1 + 1e-3))
        by_row = Actuals(self.actual, self.weights, self.scales)[group]
        return replace(by_row, values=actual), actual + errors, group

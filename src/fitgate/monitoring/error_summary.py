"""The spread of a model's held-out errors, kept as summaries of small groups and not as rows.

Monitoring tests new errors against these. It needs rows to deal from, so `rows` makes up as many
as there were, with each group's mean error and mean squared error.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fitgate.evaluation.metric import Actuals
from fitgate.files import pack_arrays, unpack_arrays
from fitgate.runtime.intervals import bins_of
from fitgate.runtime.privacy import MIN_ROWS

GROUP_ROWS = 5  # A mean and a deviation leave this many values undetermined.
MOST_ROWS = 50_000  # Their mean is known to about 0.5%, a tenth of what monitoring ignores.
MOST_STRATA, ROWS_PER_STRATUM = 10, 100


@dataclass(frozen=True)
class ErrorSummary:
    """Each array has a value for each group: rows of like prediction, or series, and like error."""

    counts: np.ndarray
    actual: np.ndarray
    error: np.ndarray  # The mean of predicted minus actual.
    deviation: np.ndarray  # Of the errors, around that.
    weights: np.ndarray | None = None
    scales: np.ndarray | None = None
    series: np.ndarray | None = None  # In a forecast, the hash of the series' keys.

    @classmethod
    def of(cls, actual: Actuals, predicted: np.ndarray, series: np.ndarray | None = None) -> Self:
        columns = {"actual": actual.values, "error": predicted - actual.values}
        others = {"weights": actual.weights, "scales": actual.scales}
        columns |= {name: values for name, values in others.items() if values is not None}
        strata = int(np.clip(len(actual) // ROWS_PER_STRATUM, 1, MOST_STRATA))
        rows = pd.DataFrame(columns).assign(
            stratum=bins_of(predicted, strata) if series is None else series
        )
        if series is None:
            rows = rows.sample(min(len(rows), MOST_ROWS), random_state=0)
        rows = rows.sort_values(["stratum", "error"], kind="stable")
        by_stratum = rows.groupby("stratum")["error"]
        size = by_stratum.transform("size")
        rows["group"] = by_stratum.cumcount() * (size // GROUP_ROWS).clip(lower=1) // size
        groups = rows[size >= MIN_ROWS].groupby(["stratum", "group"])
        means = groups.mean()
        return cls(
            counts=groups.size().to_numpy(),
            deviation=groups["error"].std(ddof=0).to_numpy(),
            series=None if series is None else means.index.get_level_values(0).to_numpy(),
            **{name: means[name].to_numpy() for name in columns},
        )

    @classmethod
    def decode(cls, content: bytes) -> Self:
        return cls(**unpack_arrays(content))

    def encode(self) -> bytes:
        return pack_arrays(**vars(self))

    def rows(self) -> tuple[Actuals, np.ndarray, np.ndarray]:
        """Return made-up true values, predictions, and the group that each stands for.

        One row of a group lies outward of the rest, as the largest error of a long tail does.
        """
        group = np.repeat(np.arange(len(self.counts)), self.counts)
        others = np.sqrt(self.counts[group] - 1)
        offset = np.where(np.diff(group, prepend=-1), others, -1 / others) * self.deviation[group]
        errors = self.error[group] + np.where(self.error[group] < 0, -offset, offset)
        actual = self.actual[group]
        if (np.minimum(self.actual, self.actual + self.error) >= 0).all():
            actual = np.maximum(actual, -errors * (1 + 1e-3))  # No negative value was there.
        weights, scales = (None if a is None else a[group] for a in (self.weights, self.scales))
        return Actuals(actual, weights, scales), actual + errors, group

"""How well held-out true values agreed with their predictions, to validate new ones by."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field

from fitgate.monitoring import thresholds
from fitgate.runtime.privacy import MIN_ROWS
from fitgate.runtime.records import Record
from fitgate.runtime.target_kind import YES_NO, TargetKind

# Models store a rate under each of these and its inverse, so another value is a new stored key.
RATIO_LADDER = (
    thresholds.NOTICEABLE_LEVEL_RATIO,
    thresholds.MIN_LEVEL_RATIO,
    thresholds.GROSS_LEVEL_RATIO,
    thresholds.IMPOSSIBLE_LEVEL_RATIO,
)
OTHER_SIGN = -1.0  # The key for values whose sign is not that of their prediction.
NEAR_ZERO = 0.05  # Of the mean prediction. A ratio of smaller values, as in closed hours, is noise.
WINSORISED_SHARE = 0.02  # At each end, so that no few rows decide a slope.


class Agreement(Record):
    """Summaries of some true values and their predictions, rounded so that they hold no cell."""

    mean_prediction: float = Field(alias="size")  # Of their absolute values, as in the next.
    level_ratio: float = Field(alias="level")  # The mean true value over the mean prediction.
    exceedance_rates: dict[float, float] = Field(alias="shares")  # See `exceedances`.
    slope: float  # The calibration slope: of the true values, regressed on the predictions.
    modal_share: float = Field(alias="commonest")  # Of the commonest true value other than 0.
    largest: float  # The absolute value that MIN_ROWS true values reach.
    is_yes_no: bool

    @classmethod
    def of(cls, actual: np.ndarray, predicted: np.ndarray) -> Self:
        def rounded(value: float, digits: int = 3) -> float:
            return float(f"{value:.{digits}g}")

        mean_prediction, sizes = np.abs(predicted).mean(), np.sort(np.abs(actual))
        x, y = winsorised_deviations(predicted), winsorised_deviations(actual)
        marks = exceedances(actual, predicted)
        modal_rows = pd.Series(actual[actual != 0]).value_counts().to_numpy().max(initial=0)
        return cls(
            mean_prediction=rounded(mean_prediction),
            level_ratio=rounded(sizes.mean() / mean_prediction) if mean_prediction else 1,
            exceedance_rates={ratio: rounded(marked.mean()) for ratio, marked in marks.items()},
            slope=rounded(x @ y / (x @ x)) if x.any() else 0,
            modal_share=rounded(modal_rows / len(actual)),
            largest=rounded(sizes[-MIN_ROWS:][0], 2),
            is_yes_no=TargetKind.of_values(actual) is YES_NO,
        )


def exceedances(values: np.ndarray, expected: np.ndarray) -> dict[float, np.ndarray]:
    """Mark the values that differ from those expected by more than each ratio of RATIO_LADDER.

    The key 3 marks those over three times as large, and 1/3 those under a third as large.
    """
    sizes, expected_sizes = np.abs(values), np.abs(expected)
    mean_expected = expected_sizes.sum() / max(len(values), 1)
    has_ratio = np.maximum(sizes, expected_sizes) > NEAR_ZERO * mean_expected
    marks = {OTHER_SIGN: has_ratio & (values * expected < 0)}
    for ratio in RATIO_LADDER:
        marks[float(ratio)] = has_ratio & (sizes > ratio * expected_sizes)
        marks[1 / ratio] = has_ratio & (ratio * sizes < expected_sizes)
    return marks


def winsorised_deviations(values: np.ndarray) -> np.ndarray:
    """Winsorise some values, and return their deviations from their mean."""
    clipped = values.clip(*np.quantile(values, [WINSORISED_SHARE, 1 - WINSORISED_SHARE]))
    return np.asarray(clipped - clipped.mean())

"""The kinds of target: a quantity, a count, and a yes/no outcome.

Code that treats them differently asks the kind for what it needs, and not which kind it is.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .errors import FitgateError
from .privacy import rounded

# No table can show that an event is rarer than half an occurrence among all of its rows.
PSEUDO_COUNT = 0.5


@dataclass(frozen=True)
class TargetKind:
    """A quantity, such as a price. The other kinds override what differs from it."""

    # The labels that are read as 0, 1 and so on. A split keeps their shares alike in each fold.
    classes: tuple[str, ...] = ()

    name: ClassVar[str] = "number"
    # The metrics that every view shows, whichever one selects. The first two lead.
    usual_metrics: ClassVar[tuple[str, ...]] = ("mae", "rmse", "gap", "r2")
    # Those that a check of new rows shows.
    monitored_metrics: ClassVar[tuple[str, ...]] = ("mae", "rmse", "gap", "bias")
    # Those that have no meaning for it, and those that would only repeat another's ranking.
    meaningless_metrics: ClassVar[tuple[str, ...]] = ("log_loss", "brier")
    redundant_metrics: ClassVar[tuple[str, ...]] = ()
    # The name and label of the metric that judges features and data, whichever one selects. By
    # RMSE, one outlier would decide.
    plain_error: ClassVar[tuple[str, str]] = ("mae", "MAE")
    # Whether only a proper scoring rule, which the true probability minimises, may judge it.
    needs_proper_scores: ClassVar[bool] = False
    baselines: ClassVar[tuple[str, ...]] = ("mean", "median")  # The constants to beat.
    has_intervals: ClassVar[bool] = True  # Whether a prediction has an interval and quantiles.
    has_outliers: ClassVar[bool] = True  # Whether a value or an error can lie far from the rest.
    # Whether large errors in some rows mean that the model is weak there. If not, only bias does.
    is_judged_by_error_size: ClassVar[bool] = True

    @staticmethod
    def of_values(actual: np.ndarray) -> "TargetKind":
        """Return the kind that true values suggest, where no column's type says it."""
        return YES_NO if ((actual == 0) | (actual == 1)).all() else QUANTITY

    def prediction_limits(
        self, y: np.ndarray, mean: float, predicts_mean: bool
    ) -> tuple[float, float] | None:
        """Return the range to clip a learner's predictions to, given its targets and their mean."""
        return None

    def check_predictions(self, predicted: np.ndarray, where: str) -> None:
        """Refuse values that cannot be predictions of this kind of target."""

    def min_bias_error(self, mae: Any, rows: Any) -> Any:
        """Return a floor for the standard error of the mean error of some rows."""
        return 0.0

    def min_expected_mae(self, predicted: np.ndarray) -> float:
        """Return the MAE that these predictions would have through chance, were they right."""
        return 0.0

    def effective_rows(self, actual: np.ndarray) -> int:
        """Return the sample size that these true values are worth."""
        return len(actual)


class Count(TargetKind):
    """A count, or an amount that is often 0. It differs from a quantity only while it is fitted."""

    name = "count"

    def prediction_limits(
        self, y: np.ndarray, mean: float, predicts_mean: bool
    ) -> tuple[float, float] | None:
        """Keep an expected value above 0, where a deviance is undefined. A median may be 0."""
        least = PSEUDO_COUNT * mean / (np.count_nonzero(y) + 1)
        return (rounded(least, least), np.inf) if predicts_mean else None


class YesNo(TargetKind):
    """Two outcomes, held as 0 and 1. A prediction is the probability of the second."""

    name = "yes/no"
    usual_metrics = ("log_loss", "brier", "r2")
    monitored_metrics = ("brier", "mae", "rmse", "bias")
    meaningless_metrics = ()
    redundant_metrics = ("rmse", "r2")  # They rank as the Brier score does.
    # MAE favours wrong probabilities. A metric of the user's own may have taken the name brier.
    plain_error = ("mse", "Brier score")
    needs_proper_scores = True
    baselines = ("mean",)  # The base rate. The median would be certain of one outcome.
    has_intervals = False  # A probability says all that is known of the outcome.
    has_outliers = False
    is_judged_by_error_size = False  # True probabilities near a half have the largest errors.

    def prediction_limits(
        self, y: np.ndarray, mean: float, predicts_mean: bool
    ) -> tuple[float, float] | None:
        """Keep a probability away from 0 and 1, where log loss is infinite."""
        least = PSEUDO_COUNT / (len(y) + 1)
        return least, 1 - least

    def check_predictions(self, predicted: np.ndarray, where: str) -> None:
        if ((predicted < 0) | (predicted > 1)).any():
            raise FitgateError(
                f"{where} must hold probabilities, from 0 to 1, for a yes/no target."
            )

    def min_bias_error(self, mae: Any, rows: Any) -> Any:
        """Return the binomial standard error, with the MAE as an upper bound of the variance.

        The errors' own variance will not do: where no row was a yes, they hardly vary.
        """
        return np.sqrt(mae / rows)

    def min_expected_mae(self, predicted: np.ndarray) -> float:
        """Return the mean of 2p(1 - p), the expected absolute error of a true probability p."""
        return float(np.mean(2 * predicted * (1 - predicted)))

    def effective_rows(self, actual: np.ndarray) -> int:
        """Return twice the count of the rarer outcome, or all rows if only one outcome occurs."""
        yes = int(actual.sum())
        return 2 * min(yes, len(actual) - yes) or len(actual)


QUANTITY, YES_NO = TargetKind(), YesNo(("0", "1"))

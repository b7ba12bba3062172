"""The check of the refit: the fit on all rows, which ships but has no held-out rows to score it."""

import numpy as np

from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.memo import memoized
from fitgate.evaluation.precision import FLOAT32_TOLERANCE
from fitgate.monitoring.degradation import Errors
from fitgate.runtime.errors import some
from fitgate.training.splits import Split

NAME = "Retraining on all rows does no harm"
# The refit's in-sample MAE over the cross-validated MAE of the same rows, which is normally below
# 1. The value is a judgement.
MAX_REFIT_ERROR_RATIO = 1.5
ROWS_NAMED = 3


@memoized
def check_refit(comparison: Comparison, name: str) -> Check | None:
    """Fail a refit that predicts the training rows far worse than cross-validation did.

    That points to wrong targets among the test rows, which no other fit learns from. Returns None
    for a forecast, in which no row is both learnt from and scored.
    """
    dataset, split = comparison.dataset, comparison.dataset.split
    if not len(rows := split.checked_rows()):
        return None
    actual, held_out = comparison.actuals, comparison.held_out(name)
    errors, mae = held_out - actual.values, comparison.metrics["mae"]
    cv_mae = Errors(actual[rows], held_out[rows]).size(mae)
    refit_mae = Errors(actual[rows], comparison.predictions(name).refit).size(mae)
    rounding = FLOAT32_TOLERANCE * np.abs(actual.values[rows]).mean()
    limit = MAX_REFIT_ERROR_RATIO * cv_mae + _level_shift(split, errors) + rounding
    worst = split.test[np.argsort(-np.abs(errors[split.test]), kind="stable")[:ROWS_NAMED]]
    places = map(dataset.report.locate, dataset.rows.index[worst])
    return Check(
        name=NAME,
        status="failed" if refit_mae > limit else "passed",
        detail=f"retrained with the test rows, its MAE on the other rows is {mae.show(refit_mae)}, "
        f"against {mae.show(cv_mae)} in cross-validation",
        remedy=f"Look for wrong targets among the test rows, first on {some(places)}; or set "
        "`selection.ship` to tested, for the fit that did not learn from them.",
    )


def _level_shift(split: Split, errors: np.ndarray) -> float:
    """Estimate a shift of level in a test period: the larger median error of its two halves.

    The refit should follow such a shift, even if it then fits earlier rows worse by as much.
    """
    if not split.forward:
        return 0
    in_time_order = split.test[np.argsort(split.groups[split.test], kind="stable")]
    halves = np.array_split(in_time_order, 2)
    return max(float(abs(np.median(errors[half]))) for half in halves if len(half))

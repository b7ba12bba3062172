"""Where a model's errors come from: a few rows, a segment, or a pattern across all rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.judging.metrics import figure
from fitgate.runtime.intervals import bins_of

MOST_SEGMENTS = 12


@dataclass(frozen=True)
class Segment:
    label: str
    rows: int
    mae: float
    bias: float
    is_biased: bool


def worst_rows(actual: pd.Series, predicted: np.ndarray, most: int) -> pd.DataFrame:
    """The rows with the largest errors, each with its share of all squared error."""
    rows = pd.DataFrame({"actual": actual, "predicted": predicted, "error": predicted - actual})
    squared = (rows["error"] / (rows["error"].abs().max() or 1)) ** 2
    worst = rows.assign(share=squared / (squared.sum() or 1)).nlargest(most, "share")
    return worst[worst["error"] != 0]


def is_biased(errors: np.ndarray) -> bool:
    """Whether the mean error is both large beside the MAE and beyond chance."""
    bias = abs(errors.mean())
    beyond_chance = len(errors) >= 10 and bias > 3 * errors.std() / np.sqrt(len(errors))
    return bool(beyond_chance and bias > 0.25 * np.abs(errors).mean())


def segments(values: pd.Series, errors: np.ndarray) -> list[Segment]:
    """Errors by label, or by quarter of a column with many numbers or dates."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        common = values.value_counts(sort=True).index[:MOST_SEGMENTS].tolist()
        codes = values.cat.set_categories(common).cat.codes.to_numpy()
        groups = {str(label): codes == code for code, label in enumerate(common)}
        groups["(other labels)"] = (codes < 0) & values.notna().to_numpy()
    else:
        given = values.dropna()
        show = "{:.8g}".format if values.dtype == float else _moment
        if given.nunique() <= MOST_SEGMENTS:
            groups = {show(value): values == value for value in sorted(given.unique())}
        else:
            quarters = given.groupby(bins_of(given.to_numpy().astype(float), 4)).agg(["min", "max"])
            groups = {
                f"{show(low)} to {show(high)}": values.between(low, high)
                for low, high in quarters.itertuples(index=False)
            }
    groups["(blank)"] = values.isna()
    parts = {label: errors[np.asarray(rows)] for label, rows in groups.items() if rows.any()}
    return [
        Segment(label, len(part), np.abs(part).mean(), part.mean(), is_biased(part))
        for label, part in parts.items()
    ]


def _moment(moment: pd.Timestamp) -> str:
    return str(moment).removesuffix(" 00:00:00")


def patterns(
    actual: np.ndarray, predicted: np.ndarray, train_mae: float | None, cv_mae: float | None
) -> list[str]:
    """A sentence for each harmful pattern in held-out predictions."""
    errors, found = predicted - actual, []
    if is_biased(errors):
        found.append(
            f"Bias: predictions run too {'high' if errors.mean() > 0 else 'low'} by "
            f"{figure(abs(errors.mean()))} on average, so their totals will be off too."
        )
    fifths = bins_of(np.abs(predicted), 5)
    small, large = (np.abs(errors[fifths == end]) for end in (fifths.min(), fifths.max()))
    if min(len(small), len(large)) >= 10 and large.mean() > 2 * small.mean():
        found.append(
            f"Errors grow with size: MAE is {figure(small.mean())} for the smallest fifth of "
            f"predictions and {figure(large.mean())} for the largest."
        )
    if train_mae is not None and cv_mae and train_mae < 0.5 * cv_mae:
        found.append(
            f"Overfitting: MAE is {figure(train_mae)} on rows the model trained on and "
            f"{figure(cv_mae)} in cross-validation. Expect the second on new rows."
        )
    return found


def importances(actual: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """How much MAE grows when each feature is shuffled. By RMSE, one odd row would decide."""
    maes = np.abs(probe - actual).mean(axis=1)
    return np.asarray(maes[1:] - maes[0])

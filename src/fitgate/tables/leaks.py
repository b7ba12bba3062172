"""Finding features that give the target away: a copy of it, a label for it, or its parts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fitgate.runtime.cells.schema import Schema
from fitgate.runtime.cells.text import find_column, match_column
from fitgate.runtime.errors import LeakError, quote

SAMPLE_ROWS = 2000  # Rows. With MOST_TERMS, the columns in a sum, this bounds the work.
MOST_TERMS = 12
# Fewer rows than these may agree by chance: with a line, with a value for each label, and nearly.
FEWEST_FOR_LINE, FEWEST_FOR_LABELS, FEWEST_FOR_NEAR = 10, 20, 30
# The share of the target's variance that a leak may leave over, for rounding. Honest signal leaves
# far more: Longley's six columns together leave 0.0045.
LEFT_OVER = 2e-5
NEARLY = 0.1  # Of a constant's error. Carat leaves 0.3 of it in the price of diamonds.
AGREEING = 0.95  # Of the rows, so that a few mistyped ones do not hide a leak.
MOST_RATINGS = 20  # With no more, such as ratings, an honest feature often equals the target.
SMOOTH = 0.3  # A series is smooth if its usual step is below this share of its spread.
YES_NO_SAMPLE_ROWS = 50_000  # Rows, so that a rare outcome has some.
IN_STEP = 0.8  # A leak's steps go the target's way, or all the other way, at least this clearly.


def refuse_leaks(rows: pd.DataFrame, schema: Schema, allowed: Sequence[str]) -> None:
    """Stop if features of these training rows, other than the `allowed`, give the target away."""
    known = [find_column(name, rows.columns, "params.yaml, data.allow_leaks") for name in allowed]
    rows = _sample(rows, schema)
    target = rows[schema.target.name]
    if len(rows) < FEWEST_FOR_LINE or target.nunique() < 2:
        return
    for column in schema.features:
        values = rows[column.name]
        if column.name in (*known, schema.exposure) or column.kind not in ("number", "category"):
            continue
        if schema.target.outcomes:
            gives = _misplaced(values, target) == 0
        else:
            gives = (_is_rescaled if column.kind == "number" else _is_label_for)(values, target)
        if gives:
            raise _leak(f"{quote(column.name)} alone gives {quote(target.name)}", [column.name])
    if schema.target.outcomes:  # The rows that a sum may miss could hold every yes.
        return
    parts = _plain_sum(rows[[c.name for c in schema.features if c.kind == "number"]], target)
    if parts and not parts.keys() <= set(known):
        terms = " ".join(f"{'+' if sign > 0 else '-'} {name}" for name, sign in parts.items())
        raise _leak(f"{terms.removeprefix('+ ')} = {target.name}", list(parts))


def near_leaks(rows: pd.DataFrame, schema: Schema, allowed: Sequence[str]) -> list[str]:
    """Return a warning for each feature, other than the `allowed`, that nearly gives the target."""
    known = {schema.exposure, *(match_column(name, rows.columns) for name in allowed)}
    sample, target = _sample(rows, schema), schema.target.name
    nearly_gives = _nearly_separates if schema.target.outcomes else _nearly_gives
    found = {
        column.name: nearly_gives(sample[column.name], sample[target])
        for column in schema.features
        if column.name not in known and column.kind in ("number", "category")
    }
    return [
        f"{quote(name)} {how}: if it is not known at the time of a prediction, add it to "
        "data.drop; if it is, to data.allow_leaks."
        for name, how in found.items()
        if how
        and (
            schema.target.outcomes
            or not _knows_only_the_past(rows[name].sort_index(), rows[target].sort_index())
        )
    ]


def _nearly_gives(values: pd.Series, target: pd.Series) -> str | None:
    """Say how one feature nearly gives the target away, or return None if it does not.

    Each row's target is predicted from other rows: those with its label, or its two neighbours in
    the feature's order, which follow any smooth curve. The square roots scale the residuals to the
    size of the noise.
    """
    values, y = values.dropna(), target[values.notna()]
    if len(y) < max(FEWEST_FOR_NEAR, len(target) / 4) or y.nunique() < 3:
        return None
    if values.dtype == "category":
        by_label = y.groupby(values, observed=True)
        size = by_label.transform("size")
        residuals = ((y - by_label.transform("mean")) * np.sqrt(size / (size - 1)))[size > 1]
    else:
        # Counts that are mostly 0 agree by chance, so the commonest value is left out.
        equal = (values == y)[y != y.mode()[0]].mean()
        if equal > 0.5 and y.nunique() > MOST_RATINGS:
            return f"equals {quote(target.name)} in {equal:.0%} of the rows"
        y = y.iloc[np.argsort(values.to_numpy(), kind="stable")]
        residuals = (y - (y.shift(1) + y.shift(-1)) / 2) / np.sqrt(1.5)
    share = residuals.abs().mean() / (y - y.median()).abs().mean()
    if residuals.count() < len(y) / 2 or share > NEARLY:
        return None
    return f"alone predicts {quote(target.name)} with {1 - share:.1%} less error than a constant"


def _nearly_separates(values: pd.Series, target: pd.Series) -> str | None:
    """As `_nearly_gives`, for a yes/no target."""
    share = _misplaced(values, target)
    if share > NEARLY:
        return None
    return f"alone predicts {quote(target.name)} with {1 - share:.1%} fewer misses than a constant"


def _misplaced(values: pd.Series, target: pd.Series) -> float:
    """Return the yes/no rows that one feature gets wrong, over those that a constant does.

    A number is cut at its best threshold, with its blanks apart. A label predicts each row by the
    other rows that have it. The result is 1 if an outcome is too rare to rule out chance.
    """
    is_rare = target != round(target.mean())
    if is_rare.sum() < FEWEST_FOR_LINE:
        return 1
    counts = is_rare.groupby(values, observed=True, dropna=False).agg(["sum", "size"])
    rare, common = counts["sum"].to_numpy(), (counts["size"] - counts["sum"]).to_numpy()
    if values.dtype == "category":
        wrong = rare[rare - 1 <= common].sum() + common[rare > common - 1].sum()
    else:
        is_blank = counts.index.isna()
        wrong = min(rare[is_blank].sum(), common[is_blank].sum())
        rare, common = (np.append(0, rows[~is_blank].cumsum()) for rows in (rare, common))
        wrong += np.minimum(rare + common[-1] - common, common + rare[-1] - rare).min()
    return float(wrong / is_rare.sum())


def _knows_only_the_past(values: pd.Series, target: pd.Series) -> bool:
    """Whether a feature, such as a lag, knows no more of a smooth series than its past tells.

    In a smooth series, the last row's target predicts well too. A leak also knows which way the
    next step goes.
    """
    steps = target.diff()
    is_sorted = target.is_monotonic_increasing or target.is_monotonic_decreasing
    if is_sorted or steps.abs().median() > SMOOTH * (target - target.median()).abs().median():
        return False
    is_number = values.dtype != "category"
    agreement = (np.sign(values.diff()) * np.sign(steps))[steps != 0].mean() if is_number else 0
    return not abs(agreement) > IN_STEP


def _sample(rows: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Return a sample of rows without copies, which would agree with each other for free."""
    most = YES_NO_SAMPLE_ROWS if schema.target.outcomes else SAMPLE_ROWS
    rows = rows.sample(min(most, len(rows)), random_state=0)
    return rows[~pd.Series(schema.identify(rows), rows.index).duplicated()]


def _leak(finding: str, names: list[str]) -> LeakError:
    listed = ", ".join(f'"{name}"' for name in names)
    return LeakError(
        f"Leak: on the training rows, {finding}. A model would score well here and fail in use. "
        f"Add {listed} to data.drop in params.yaml or, if known at the time of a prediction, "
        "to data.allow_leaks."
    )


def _inliers(residuals: np.ndarray) -> np.ndarray:
    """Mark the AGREEING share of the residuals that lie nearest to their median."""
    distance = np.abs(residuals - np.median(residuals))
    return np.asarray(distance <= np.quantile(distance, AGREEING, method="higher"))


def _explains(residuals: np.ndarray, y: np.ndarray) -> bool:
    """Whether the residuals, outliers aside, hold no more than LEFT_OVER of the variance of y."""
    # Both sides are measured on the same rows, or a target that is mostly 0 would look explained.
    kept = _inliers(residuals)
    spread = min(y[kept].var(), y[_inliers(y)].var() or np.inf)
    return bool(spread > 0 and residuals[kept].var() <= LEFT_OVER * spread)


def _is_rescaled(values: pd.Series, target: pd.Series) -> bool:
    """Whether the column is the target in other units, or its logarithm, or a power of it."""
    given = values.notna().to_numpy()
    x, y = values.to_numpy()[given], target.to_numpy()[given]
    if len(x) < max(FEWEST_FOR_LINE, len(values) / 2):
        return False
    with np.errstate(all="ignore"):
        for a, b in (x, y), (x, np.log(y)), (x, np.log1p(y)), (np.log(x), np.log(y)):
            if np.isfinite(a + b).all() and _explains(b - _trimmed_fit(a[:, None], b)[1], b):
                return True
    return False


def _is_label_for(values: pd.Series, target: pd.Series) -> bool:
    """Whether rows with the same label have the same target."""
    by_label = target.groupby(values, observed=True)
    repeated = by_label.transform("size") > 1
    if repeated.sum() < max(FEWEST_FOR_LABELS, len(values) / 2) or target[repeated].nunique() < 3:
        return False
    residuals = (target - by_label.transform("median"))[repeated]
    return _explains(residuals.to_numpy(), target[repeated].to_numpy())


def _trimmed_fit(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the slopes and fitted values of least squares, refitted twice on its inliers."""
    scale = np.abs(x).max(axis=0) + 1e-300
    design = np.column_stack([x / scale, np.ones(len(y))])
    kept = np.ones(len(y), bool)
    for _ in range(3):
        weights = np.linalg.lstsq(design[kept], y[kept], rcond=None)[0]
        kept = _inliers(y - design @ weights)
    return weights[:-1] / scale, design @ weights


def _plain_sum(numbers: pd.DataFrame, target: pd.Series) -> dict[str, int]:
    """Return columns that add up to the target, each with its sign of 1 or -1; or none.

    This is forward stepwise regression. Each step takes the column that most lowers the squared
    residual, and projects it out of the others by Gram-Schmidt. The search ends when the chosen
    columns' slopes, rounded to whole numbers, explain the target.
    """
    x, y = numbers.fillna(0).to_numpy(), target.to_numpy()
    remaining = x - x.mean(axis=0)
    residuals = y - y.mean()
    collinear = 1e-12 * (remaining**2).sum(axis=0)  # A column with less left is rounding error.
    chosen: list[int] = []
    for _ in range(min(MOST_TERMS, x.shape[1], len(y) // 3)):
        squares = (remaining**2).sum(axis=0)
        gain = (residuals @ remaining) ** 2 / np.where(squares > collinear, squares, np.inf)
        if not gain.max() > 0:
            break
        best = int(gain.argmax())
        chosen.append(best)
        direction = remaining[:, best] / np.sqrt(squares[best])
        remaining = remaining - np.outer(direction, direction @ remaining)
        residuals = residuals - direction * (direction @ residuals)
        signs = np.round(_trimmed_fit(x[:, chosen], y)[0])
        if np.abs(signs).max() == 1 and _explains(y - x[:, chosen] @ signs, y):
            parts = sorted(zip(chosen, signs, strict=True))
            return {numbers.columns[at]: int(sign) for at, sign in parts if sign}
    return {}

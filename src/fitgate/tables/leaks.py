"""Features that give the target away: a copy of it, a label for it, or its parts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fitgate.runtime.cells.schema import Schema
from fitgate.runtime.cells.text import find_column, match_column
from fitgate.runtime.errors import FitgateError, LeakError, quote

SAMPLE = 2000
MOST_PARTS = 12
# The share of the target's variance that a leak may leave over, for rounding. Honest signal leaves
# far more: Longley's six columns together leave 0.0045.
LEFT_OVER = 2e-5
NEARLY = 0.1  # Of a constant's error. Carat leaves 0.3 of it in the price of diamonds.
AGREEING = 0.95  # A few mistyped rows do not hide a leak.


def refuse_leaks(rows: pd.DataFrame, schema: Schema, allowed: Sequence[str]) -> None:
    """Stop if the features of these training rows give their target away."""
    known = [find_column(name, rows.columns, "params.yaml, data.allow_leaks") for name in allowed]
    rows = _sample(rows, schema)
    target = rows[schema.target.name]
    if len(rows) < 10 or target.nunique() < 2:
        return
    numbers = rows[[column.name for column in schema.features if column.kind == "number"]]
    for column in schema.features:
        values = rows[column.name]
        if column.name not in known and (
            (column.kind == "number" and _is_rescaled(values, target))
            or (column.kind == "category" and _is_label_for(values, target))
        ):
            raise _leak(f"{quote(column.name)} alone gives {quote(target.name)}", [column.name])
    parts = _plain_sum(numbers, target)
    if parts and not parts.keys() <= set(known):
        terms = " ".join(f"{'+' if sign > 0 else '-'} {name}" for name, sign in parts.items())
        raise _leak(f"{terms.removeprefix('+ ')} = {target.name}", list(parts))


def near_leaks(rows: pd.DataFrame, schema: Schema, allowed: Sequence[str]) -> list[str]:
    """A sentence for each feature that alone nearly gives the target away."""
    known = {match_column(name, rows.columns) for name in allowed}
    sample, target = _sample(rows, schema), schema.target.name
    found = {
        column.name: _nearly_gives(sample[column.name], sample[target])
        for column in schema.features
        if column.name not in known and column.kind in ("number", "category")
    }
    return [
        f"{quote(name)} {how}. If it is not known at the time of a prediction, add it to "
        "data.drop; if it is, to data.allow_leaks."
        for name, how in found.items()
        if how and not _is_its_past(rows[name].sort_index(), rows[target].sort_index())
    ]


def _nearly_gives(values: pd.Series, target: pd.Series) -> str | None:
    values, y = values.dropna(), target[values.notna()]
    if len(y) < max(30, len(target) / 4) or y.nunique() < 3:
        return None
    if values.dtype == "category":
        by_label = y.groupby(values, observed=True)
        size = by_label.transform("size")
        left = ((y - by_label.transform("mean")) * np.sqrt(size / (size - 1)))[size > 1]
    else:
        # Counts that are mostly 0 agree by chance, so the commonest value is left out.
        if (equal := (values == y)[y != y.mode()[0]].mean()) > 0.5 and y.nunique() > 20:
            return f"equals {quote(target.name)} in {equal:.0%} of the rows"
        # Each row is guessed from its neighbours in the feature, which follows any smooth curve.
        y = y.iloc[np.argsort(values.to_numpy(), kind="stable")]
        left = (y - (y.shift(1) + y.shift(-1)) / 2) / np.sqrt(1.5)
    share = left.abs().mean() / (y - y.median()).abs().mean()
    if left.count() < len(y) / 2 or share > NEARLY:
        return None
    return f"alone predicts {quote(target.name)} with {1 - share:.1%} less error than a constant"


def _is_its_past(values: pd.Series, target: pd.Series) -> bool:
    """Whether the feature is a lag, or knows no more of a smooth series than the row before."""
    is_number = values.dtype != "category"
    is_varied = is_number and target.nunique() > len(target) / 2
    if is_varied and values.dropna().isin(target).mean() > 0.7 and (values == target).mean() < 0.1:
        return True  # It holds the target's values, but those of other rows.
    steps = target.diff()
    is_sorted = target.is_monotonic_increasing or target.is_monotonic_decreasing
    if is_sorted or steps.abs().median() > 0.3 * (target - target.median()).abs().median():
        return False
    # A leak goes up and down with the target.
    agreeing = is_number and (np.sign(values.diff()) * np.sign(steps))[steps != 0].mean()
    return not abs(agreeing) > 0.8


def _sample(rows: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    rows = rows.sample(min(SAMPLE, len(rows)), random_state=0)
    return rows[~pd.Series(schema.identify(rows), rows.index).duplicated()]


def _leak(finding: str, names: list[str]) -> FitgateError:
    listed = ", ".join(f'"{name}"' for name in names)
    return LeakError(
        f"Leak: on the training rows, {finding}. A model would score well here and fail in use. "
        f"Add {listed} to data.drop in params.yaml or, if known at the time of a prediction, "
        "to data.allow_leaks."
    )


def _typical(residuals: np.ndarray) -> np.ndarray:
    distance = np.abs(residuals - np.median(residuals))
    return np.asarray(distance <= np.quantile(distance, AGREEING, method="higher"))


def _explains(residuals: np.ndarray, y: np.ndarray) -> bool:
    # Both sides are measured on the same rows, or a target that is mostly 0 would look explained.
    kept = _typical(residuals)
    spread = min(y[kept].var(), y[_typical(y)].var() or np.inf)
    return bool(spread > 0 and residuals[kept].var() <= LEFT_OVER * spread)


def _is_rescaled(values: pd.Series, target: pd.Series) -> bool:
    """Whether the column is the target in other units, or its logarithm, or a power of it."""
    given = values.notna().to_numpy()
    x, y = values.to_numpy()[given], target.to_numpy()[given]
    if len(x) < max(10, len(values) / 2):
        return False
    with np.errstate(all="ignore"):
        pairs = [(x, y), (x, np.log(y)), (x, np.log1p(y)), (np.log(x), np.log(y))]
        return any(
            np.isfinite(a + b).all() and _explains(b - _fit(a[:, None], b)[1], b) for a, b in pairs
        )


def _is_label_for(values: pd.Series, target: pd.Series) -> bool:
    by_label = target.groupby(values, observed=True)
    repeated = by_label.transform("size") > 1
    if repeated.sum() < max(20, len(values) / 2) or target[repeated].nunique() < 3:
        return False
    residuals = (target - by_label.transform("median"))[repeated]
    return _explains(residuals.to_numpy(), target[repeated].to_numpy())


def _fit(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Least-squares slopes and fitted values, fitted again without the rows that fit worst."""
    scale = np.abs(x).max(axis=0) + 1e-300
    design, kept = np.column_stack([x / scale, np.ones(len(y))]), np.ones(len(y), bool)
    for _ in range(3):
        weights = np.linalg.lstsq(design[kept], y[kept], rcond=None)[0]
        kept = _typical(y - design @ weights)
    return weights[:-1] / scale, design @ weights


def _plain_sum(numbers: pd.DataFrame, target: pd.Series) -> dict[str, int]:
    """Columns and signs that add up to the target, found by adding the most helpful in turn."""
    x, y = numbers.fillna(0).to_numpy(), target.to_numpy()
    chosen: list[int] = []
    free, left = x - x.mean(axis=0), y - y.mean()
    floor = 1e-12 * (free**2).sum(axis=0)
    for _ in range(min(MOST_PARTS, x.shape[1], len(y) // 3)):
        size = (free**2).sum(axis=0)
        gain = np.divide((left @ free) ** 2, size, out=np.zeros_like(size), where=size > floor)
        if not gain.max() > 0:
            break
        chosen.append(int(gain.argmax()))
        direction = free[:, chosen[-1]] / np.sqrt(size[chosen[-1]])
        free = free - np.outer(direction, direction @ free)
        left = left - direction * (direction @ left)
        signs = np.round(_fit(x[:, chosen], y)[0])
        parts = {at: int(sign) for at, sign in sorted(zip(chosen, signs, strict=True)) if sign}
        if parts and np.abs(signs).max() == 1 and _explains(y - x[:, chosen] @ signs, y):
            return {numbers.columns[at]: sign for at, sign in parts.items()}
    return {}

"""From a dataset to the two problems that each candidate is fitted to."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fitgate.config import Cost, Data
from fitgate.runtime.card import Scope
from fitgate.runtime.cells.text import find_column
from fitgate.runtime.errors import FitgateError, quote
from fitgate.runtime.features import Function, derive
from fitgate.runtime.target_kind import Count
from fitgate.training.dataset import Dataset
from fitgate.training.efforts import default_metric
from fitgate.training.losses import POWERS
from fitgate.training.own_code import import_object
from fitgate.training.problem import Problem
from fitgate.training.splits import sample_rows


def make_problems(
    dataset: Dataset, data: Data, cost: Cost, given: pd.DataFrame
) -> dict[Scope, Problem]:
    """Return the problem that candidates are scored on, and the one with all rows to learn from."""
    columns = dataset.features
    split = dataset.split
    y = dataset.target.to_numpy()
    function = import_object(data.features, "data.features")
    x = derive(function, columns)
    monotonic = {}
    for asked, way in data.monotonic.items():
        name = find_column(asked, x.columns, "params.yaml, data.monotonic")
        if x[name].dtype.kind not in "fM":
            raise FitgateError(
                f"params.yaml, data.monotonic: {quote(name)} has labels, not an order."
            )
        monotonic[name] = 1 if way == "increasing" else -1
    if function:
        _check_function(function, columns, x, monotonic)
    exposure = dataset.schema.exposure
    if exposure and not (exposure in x and _same(x[exposure], columns[exposure])):
        raise FitgateError(
            f"params.yaml, data.features: the function must leave the exposure, {quote(exposure)}, "
            "as it is."
        )

    def floor(seen: np.ndarray) -> float | None:
        return None if data.allow_negative or seen.min() < 0 else 0.0

    is_count = default_metric(y[split.train], bool(exposure)) in POWERS
    without_test = np.full(len(y), np.nan)
    for earlier in (split.train, split.scored()[0]):
        without_test[earlier] = y[earlier]
    tested = dataset.problem(
        columns=columns,
        function=function,
        x=x,
        y=without_test,
        weights=dataset.weights,
        split=split,
        seed=dataset.splitting.seed,
        cost=cost,
        monotonic=monotonic,
        floor=floor(y[split.train]),
        inputs=[[column.name] for column in dataset.schema.features],
        given=given,
        checked=split.checked_rows(),
        target_kind=Count() if is_count else dataset.target_kind,
        exposure=exposure,
        subjects=dataset.subject_folds,
    )
    all_rows = replace(tested, y=y, split=split.with_test(tested.seed), floor=floor(y))
    return {"tested": tested, "all_rows": all_rows}


def _check_function(
    function: Function, columns: pd.DataFrame, x: pd.DataFrame, monotonic: dict[str, int]
) -> None:
    """Refuse a feature function that looks at other rows, or derives from a monotonic column.

    It runs once on the whole table, so only a function of each row alone cannot leak across folds.
    """

    def differences(changed: pd.DataFrame) -> list[str]:
        made, before = derive(function, changed), x.loc[changed.index]
        return [n for n in x if n not in made or not _same(made[n], before[n])]

    some = columns.iloc[sample_rows(np.arange(len(x)), 200)]
    for part in (some[::2], *(some.iloc[[at]] for at in (0, len(some) // 2, -1))):
        if names := differences(part):
            raise FitgateError(
                f"params.yaml, data.features: a row's {quote(names[0])} depends on the other rows, "
                "so it would leak across folds and change with the batch. Put a step that learns "
                "from rows, such as a mean or a rank, in a Pipeline of your own."
            )
    for name in monotonic.keys() & set(columns):
        moved = some.assign(**{name: some[name].to_numpy()[::-1]})
        names = [other for other in differences(moved) if other != name]
        if names or not _same(x[name], columns[name]):
            raise FitgateError(
                f"params.yaml, data.monotonic: data.features makes {quote((names or [name])[0])} "
                f"from {quote(name)}, so no model could promise to follow {quote(name)} one way."
            )


def _same(a: pd.Series, b: pd.Series) -> bool:
    if a.dtype.kind == b.dtype.kind == "f":
        return bool(np.allclose(a, b, rtol=1e-9, atol=0, equal_nan=True))
    return bool(((a.astype(object) == b.astype(object)) | (a.isna() & b.isna())).all())

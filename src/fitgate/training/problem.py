"""All that a fit may see: features, folds, and targets with the test rows' blanked out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fitgate.config import Cost, Data, Loss
from fitgate.files import fingerprint
from fitgate.runtime.card import Scope
from fitgate.runtime.cells.schema import hash_rows
from fitgate.runtime.cells.text import find_column
from fitgate.runtime.errors import FitgateError, quote
from fitgate.runtime.features import Function, derive
from fitgate.runtime.learners.sample import Sample
from fitgate.training.dataset import Dataset
from fitgate.training.own_code import import_object
from fitgate.training.splits import Split

TRAIN_SCORE_ROWS = 2500


@dataclass(frozen=True)
class Problem:
    columns: pd.DataFrame  # The typed features.
    function: Function | None
    x: pd.DataFrame  # What the function makes of them.
    y: np.ndarray
    weights: np.ndarray | None
    split: Split
    seed: int
    cost: Cost
    monotonic: dict[str, int]
    floor: float | None
    inputs: list[list[str]]  # For each of the table's features, the columns that come from it.
    given: pd.DataFrame  # The predictions of the baselines that need no fit.
    season: int | None  # Only a forecast has these two.
    scales: np.ndarray | None
    checked: np.ndarray | None = None  # Where there is no test: the rows to predict all the same.

    def emphasis(self, loss: Loss) -> np.ndarray | None:
        """What each row's error counts for."""
        if loss != "mase" or self.scales is None or np.isnan(self.scales).all():
            return self.weights
        return np.where(self.scales > 0, np.nanmedian(self.scales) / self.scales, 1e-9)

    def sample(self, rows: np.ndarray) -> Sample:
        inner = self.split.within(rows, 10, self.seed)
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].mean()
        stop = inner.folds[0] == inner.per_repeat
        return Sample(self.x.iloc[rows], self.y[rows], weights, inner.groups, inner.forward, stop)

    def fingerprint(self) -> str:
        arrays = (hash_rows(self.x), self.y, self.weights, self.split.groups, self.split.folds)
        kinds = self.x.dtypes.astype(str).to_dict()
        return fingerprint(
            *arrays, kinds, self.split.forward, self.seed, self.monotonic, self.floor
        )


def pose(dataset: Dataset, data: Data, cost: Cost, given: pd.DataFrame) -> dict[Scope, Problem]:
    """The problem on which candidates are judged, and the one on which they learn from all rows."""
    columns, split, y = dataset.features, dataset.split, dataset.target.to_numpy()
    function = import_object(data.features, "data.features")
    x = derive(function, columns)
    monotonic = {
        find_column(name, x.columns, "params.yaml, data.monotonic"): 1
        if way == "increasing"
        else -1
        for name, way in data.monotonic.items()
    }
    for name in monotonic:
        if x[name].dtype.kind not in "fM":
            raise FitgateError(
                f"params.yaml, data.monotonic: {quote(name)} has labels, not an order."
            )
    if function:
        _check_function(function, columns, x, monotonic)

    def floor(seen: np.ndarray) -> float | None:
        return None if data.allow_negative or seen.min() < 0 else 0.0

    series, seed = dataset.series, dataset.splitting.seed
    blanked, earlier = np.full(len(y), np.nan), np.union1d(split.train, split.scored()[0])
    blanked[earlier] = y[earlier]
    inputs = [
        [name, *(made for made in columns if series and made.startswith(f"{name}: "))]
        for name in (column.name for column in dataset.schema.features)
    ]
    forecast = (series.spec.season, series.backtest.scales) if series else (None, None)
    parts = (columns, function, x, blanked, dataset.weights, split, seed, cost, monotonic)
    tested = Problem(*parts, floor(y[split.train]), inputs, given, *forecast)
    everything = split.with_test(seed)
    return {
        "tested": tested,
        "all_rows": replace(
            tested, y=y, split=everything, floor=floor(y), checked=checked_rows(split)
        ),
    }


def _check_function(
    function: Function, columns: pd.DataFrame, x: pd.DataFrame, monotonic: dict[str, int]
) -> None:
    """A function of each row alone can carry nothing from one fold to another."""

    def differences(changed: pd.DataFrame) -> list[str]:
        made, before = derive(function, changed), x.loc[changed.index]
        return [n for n in x if n not in made or not _same(made[n], before[n])]

    some = columns.iloc[_sample(np.arange(len(x)), 200)]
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


def train_score_rows(split: Split) -> np.ndarray:
    """The rows behind the train scores. A sample shows overfitting as well as all rows do."""
    if split.learnt_from is None:
        return _sample(split.train, TRAIN_SCORE_ROWS)
    # Only judged rows carry their past. They go in runs, since each origin costs some models a fit.
    rows = split.scored()[0]
    runs = np.arange(len(rows)) // 25
    return np.asarray(rows[np.isin(runs, _sample(np.unique(runs), TRAIN_SCORE_ROWS // 25))])


def checked_rows(split: Split) -> np.ndarray:
    """The training rows on which the fit on all rows is checked. A forecast has none."""
    scored = np.unique(split.scored()[0])
    return _sample(scored, TRAIN_SCORE_ROWS if split.learnt_from is None else 0)


def probe_rows(split: Split, features: int) -> np.ndarray:
    """The held-out rows whose features are shuffled to measure their importance."""
    return _sample(split.fold(split.per_repeat - 1)[1], int(np.clip(18_000 // features, 40, 500)))


def _sample(rows: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(rows, min(most, len(rows)), replace=False))

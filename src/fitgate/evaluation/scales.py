"""MASE's scale for each row: how far off a naive guess was on the training rows of its series."""

import numpy as np

from fitgate.config import Evaluate
from fitgate.evaluation.metric import Actuals
from fitgate.forecasting.specs import guess_series, occupancy
from fitgate.runtime.cells.text import find_column
from fitgate.runtime.series.panel import number_series
from fitgate.training.dataset import Dataset

# Sales of houses have dates and districts too. A table holds series only if nearly every row is
# alone at its key and time, and most rows follow one of the same key at the time before.
ALONE, FOLLOWING = 0.95, 0.6


def mase_scales(dataset: Dataset, evaluate: Evaluate) -> np.ndarray | None:
    """Return each row's scale: NaN where its series has none, and None where no row has one."""
    if dataset.scales is not None:
        return dataset.scales
    y = Actuals(dataset.target.to_numpy(), dataset.weights)
    split = dataset.split
    keys = series_keys(dataset, evaluate)
    if not keys:
        moments = split.groups[split.train] if split.forward else None
        scale = naive_error(y[split.train], moments, evaluate.season)
        return None if scale is None else np.full(len(y), scale)

    series, names = number_series(dataset.rows, keys)
    train = dataset.target.iloc[split.train]
    means = train.groupby([series[split.train], split.groups[split.train]]).mean()
    errors = (means - means.groupby(level=0).shift(evaluate.season)).abs()
    scales = errors.groupby(level=0).mean().reindex(range(len(names)))
    return np.asarray(scales.where(scales > 0).iloc[series])


def series_keys(dataset: Dataset, evaluate: Evaluate) -> tuple[str, ...]:
    """Return the columns that name a series under a time split, as given or guessed."""
    rows, time = dataset.rows, dataset.schema.key
    if not (dataset.split.forward and time):
        return ()
    if evaluate.series is not None:
        where = "params.yaml, evaluate.series"
        return tuple(find_column(name, rows.columns, where) for name in evaluate.series)
    others = rows.drop(columns=[time.name, dataset.schema.target.name])
    keys = guess_series(rows[time.name], others)
    filled, following = occupancy(number_series(rows, keys)[0], dataset.split.groups)
    return keys if filled > ALONE * len(rows) and following > FOLLOWING else ()


def naive_error(actual: Actuals, moments: np.ndarray | None, season: int) -> float | None:
    """Return MASE's scale: the MAE of the value a season earlier or, without time, the median's."""
    values = actual.values
    if moments is None:
        return float(actual.mean(np.abs(values - actual.median(values))))
    step = np.unique(moments, return_inverse=True)[1]
    means = np.bincount(step, values) / np.bincount(step)
    later = step >= season
    errors = np.abs(values[later] - means[step[later] - season])
    return float(actual[later].mean(errors)) if later.any() else None

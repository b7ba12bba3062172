"""The denominator of MASE for each row: a naive forecast's MAE on its series' training rows."""

import numpy as np

from fitgate.config import Evaluate
from fitgate.evaluation.metric import Actuals
from fitgate.forecasting.specs import guess_series, occupancy
from fitgate.runtime.cells.text import find_column
from fitgate.runtime.series.panel import number_series
from fitgate.training.dataset import Dataset

# House sales have dates and districts too, but are no series. These shares of the rows tell panel
# data from such a table, and are judgements.
MIN_UNIQUE_SHARE = 0.95  # Rows that are the only one with their key and time.
MIN_CONSECUTIVE_SHARE = 0.6  # Rows whose key also occurs at the previous time.


def mase_scales(dataset: Dataset, evaluate: Evaluate) -> np.ndarray | None:
    """Return each row's scale: NaN where its series has none, and None where no row has one."""
    if dataset.scales is not None:
        return dataset.scales
    y = Actuals(dataset.target.to_numpy(), dataset.weights)
    split = dataset.split
    keys = series_keys(dataset, evaluate)
    if not keys:
        times = split.groups[split.train] if split.forward else None
        scale = naive_error(y[split.train], times, evaluate.season)
        return None if scale is None else np.full(len(y), scale)

    series, names = number_series(dataset.rows, keys)
    train = dataset.target.iloc[split.train]
    values = train.groupby([series[split.train], split.groups[split.train]]).mean()
    seasonal_naive = values.groupby(level=0).shift(evaluate.season)
    scales = (values - seasonal_naive).abs().groupby(level=0).mean().reindex(range(len(names)))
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
    occupied, consecutive = occupancy(number_series(rows, keys)[0], dataset.split.groups)
    is_panel = occupied > MIN_UNIQUE_SHARE * len(rows) and consecutive > MIN_CONSECUTIVE_SHARE
    return keys if is_panel else ()


def naive_error(actual: Actuals, times: np.ndarray | None, season: int) -> float | None:
    """Return the MAE of the seasonal naive forecast or, without `times`, that of the median.

    Where a time has several rows, their mean is the forecast.
    """
    values = actual.values
    if times is None:
        return float(actual.mean(np.abs(values - actual.median(values))))
    period = np.unique(times, return_inverse=True)[1]
    period_means = np.bincount(period, values) / np.bincount(period)
    has_forecast = period >= season
    errors = np.abs(values[has_forecast] - period_means[period[has_forecast] - season])
    return float(actual[has_forecast].mean(errors)) if has_forecast.any() else None

"""The candidates and the metric that a forecast starts with."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fitgate.forecasting.combining import effective_size
from fitgate.runtime.series.batch import Batch
from fitgate.runtime.series.panel import Panel
from fitgate.runtime.series.regressors import known_effects
from fitgate.runtime.series.smoothing import nanmean, nanmedian
from fitgate.training.efforts import Effort

# The candidates. With hundreds of series, global models are well ahead of theta and ets. Folds hide
# that, since they leave global models less to learn from, so a blend would lean on the wrong ones.
MAX_SERIES_FOR_LOCAL_MODELS = 100
MIN_VALUES_FOR_NETWORK = 1000  # On the benchmark's sets with fewer, it was well behind.
TREES = {"quick": 150, "default": 400, "best": 1200}
NETWORKS = {"default": 1, "best": 4}

# The metric. MASE needs running medians that add up to this share of the running means. Short
# windows understate a shortfall: at 0.94, forecasts chosen by MASE came to as little as 0.83.
MIN_MEDIAN_TO_MEAN = 0.95
MIN_MEDIAN_WINDOW, MAX_MEDIAN_WINDOW = 5, 9  # Enough values for a median, and near in time.
MAX_SERIES_SAMPLED = 2000  # Enough to show a skew, and it bounds the time.


def forecast_metric(panel: Panel) -> tuple[str, list[str]]:
    """Return "mase" or, with a sentence on why, "rmse" where medians would understate the total.

    It compares running medians and means of each seasonal subseries, so that a seasonal peak is not
    taken for skew. For the same reason, the effects of the `known` columns are removed first.
    """
    spec = panel.spec
    series = np.flatnonzero(panel.is_active[:, -1])
    series = series[:: 1 + len(series) // MAX_SERIES_SAMPLED, None]
    latest = Batch(panel, series, np.full_like(series, panel.present), np.zeros_like(series))
    values = latest.past - known_effects(latest)[0] if spec.known else latest.past
    values = values[:, -panel.values.shape[1] :]
    length = values.shape[1]
    lag = next((n for n in (spec.week, spec.season, 1) if 0 < n * MIN_MEDIAN_WINDOW <= length), 0)
    if not lag or (panel.values < 0).any():
        return "mase", []
    size = min(length // lag, MAX_MEDIAN_WINDOW)
    windows = sliding_window_view(values, (size - 1) * lag + 1, axis=1)[..., ::lag]
    medians = sum(np.nansum(nanmedian(own)) for own in windows)
    means = sum(np.nansum(nanmean(own)) for own in windows)
    if medians >= MIN_MEDIAN_TO_MEAN * means:
        return "mase", []
    return "rmse", [
        "The series are sparse or skewed, so the starting metric is rmse, whose forecasts add up "
        "to the likely total. Those chosen by mase or mae would fall short of it."
    ]


def forecast_candidates(panel: Panel, effort: Effort) -> dict[str, dict[str, Any]]:
    """Return the default candidates for these series, as params.yaml holds them."""
    spec = panel.spec
    names = ["combined_mean", "combined_median"]
    # With a weekly season, theta, ets and (without known columns) huber are well behind those.
    if not spec.week and len(panel.keys) <= MAX_SERIES_FOR_LOCAL_MODELS:
        names = ["theta", "ets", *names]
    if not spec.week or spec.known:
        names.append("huber")
    singles: dict[str, dict[str, Any]] = {name: {"model": name} for name in names}
    values = effective_size(panel.counts[:, -1].sum(), spec)
    if spec.week and effort != "quick" and values >= MIN_VALUES_FOR_NETWORK:
        network = {"loss": "mae", "epochs": 3, "members": NETWORKS[effort], "frequency": 1}
        singles["network"] = {"model": "network", "params": network}
    if effort == "best":
        singles["chronos"] = {"model": "chronos"}
        singles["chronos_mean"] = {"model": "chronos", "params": {"objective": "mean"}}
    boost = _boosting(values, TREES[effort])
    return singles | {
        "boost": {"model": "lightgbm", "params": boost},
        "boost_quantile": {"model": "lightgbm", "params": {"objective": "quantile"} | boost},
        "blend_rmse": {"model": "blend", "loss": "rmse"},
        "blend_mase": {"model": "blend", "loss": "mase"},
        "blend_cost": {"model": "blend", "loss": "cost"},
    }


def _boosting(values: float, max_trees: int) -> dict[str, Any]:
    """Return LightGBM's parameters for a table with this many values of the target.

    Up to ten rows share each value, so a small table has many rows but supports a small model.
    """

    def by_size(*settings: float) -> float:
        """Interpolate between the settings for about 300, 10,000 and 100,000 values."""
        return float(np.interp(np.log10(values), [2.5, 4, 5], settings))

    return {
        "n_estimators": round(max_trees * by_size(0.15, 0.4, 1)),
        "learning_rate": round(by_size(1.4, 2, 1.4) / max_trees**0.5, 2),
        "num_leaves": round(by_size(8, 31, 31)),
        "min_child_samples": round(by_size(100, 60, 30)),
        # Rows from one origin are much alike, so random splits do better than stopping early.
        "extra_trees": True,
        "colsample_bytree": 0.5,
        "max_bin": 63,
        "early_stopping_round": 0,
    }

"""The candidates and the metric that a forecast starts with."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fitgate.runtime.series.panel import Panel
from fitgate.runtime.series.rows import unexplained_past
from fitgate.runtime.series.smoothing import fading_mean, median
from fitgate.training.efforts import Effort

# With hundreds of series, models of all of them are well ahead of theta and ets. Folds hide that,
# since they leave those models less to learn from, so a blend would lean on the wrong ones.
MOST_SERIES_ONE_BY_ONE = 100
TREES = {"quick": 150, "default": 400, "best": 1200}
NETWORKS = {"default": 1, "best": 4}
NETWORK_NEEDS_VALUES = 1000  # On the benchmark's sets with fewer, it was well behind.
# Medians of a few like periods must add up to this share of their total. So few understate a
# shortfall: where they came to 0.94, forecasts chosen by MASE came to as little as 0.83.
LEAST_TOTAL = 0.95
FEWEST_ALIKE, MOST_ALIKE = 5, 9
MOST_SERIES_JUDGED = 2000  # Enough to show a skew, and it bounds the time.


def forecast_metric(panel: Panel) -> tuple[str, list[str]]:
    """Return "mase" or, with a sentence on why, "rmse" where medians would miss the total.

    The medians are of the same place in neighbouring weeks or seasons, so that a peak is no skew.
    Nor is a promotion that a `known` column announces.
    """
    spec = panel.spec
    series = np.flatnonzero(panel.live[:, -1])
    values = unexplained_past(panel, series[:: 1 + len(series) // MOST_SERIES_JUDGED])
    values = values[:, -panel.values.shape[1] :]
    lags = [n for n in (spec.week, spec.season, 1) if 0 < n * FEWEST_ALIKE <= values.shape[1]]
    if not lags or (panel.values < 0).any():
        return "mase", []
    alike = min(values.shape[1] // lags[0], MOST_ALIKE)
    windows = sliding_window_view(values, (alike - 1) * lags[0] + 1, axis=1)[..., :: lags[0]]
    medians, total = (sum(np.nansum(f(own)) for own in windows) for f in (median, fading_mean))
    if medians >= LEAST_TOTAL * total:
        return "mase", []
    return "rmse", [
        "The series are sparse or skewed, so the starting metric is rmse, whose forecasts add up "
        "to the likely total. Those chosen by mase or mae would fall short of it."
    ]


def forecast_candidates(panel: Panel, effort: Effort) -> dict[str, dict[str, Any]]:
    """Return the default candidates for these series, as params.yaml holds them."""
    spec = panel.spec
    names = ["combined_mean", "combined_median"]
    # With a week, these three are well behind the combinations, unless there are known columns.
    if not spec.week and len(panel.keys) <= MOST_SERIES_ONE_BY_ONE:
        names = ["theta", "ets", *names]
    if not spec.week or spec.known:
        names.append("huber")
    singles: dict[str, dict[str, Any]] = {name: {"model": name} for name in names}
    # The hours of a day move together, so they count for the root of their number.
    values = panel.seen[:, -1].sum() / max(spec.frequency.per_day, 1) ** 0.5
    if spec.week and effort != "quick" and values >= NETWORK_NEEDS_VALUES:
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


def _boosting(values: float, most_trees: int) -> dict[str, Any]:
    """Return LightGBM's parameters for a table with this many values of the target.

    Up to ten rows share each value, so a small table has many rows but supports a small model.
    """

    def by_size(*settings: float) -> float:
        """Interpolate between the settings for 300, 10,000 and 100,000 values."""
        return float(np.interp(np.log10(values), [2.5, 4, 5], settings))

    return {
        "n_estimators": round(most_trees * by_size(0.15, 0.4, 1)),
        "learning_rate": round(by_size(1.4, 2, 1.4) / most_trees**0.5, 2),
        "num_leaves": round(by_size(8, 31, 31)),
        "min_child_samples": round(by_size(100, 60, 30)),
        # Rows from one origin are much alike, so random splits do better than stopping early.
        "extra_trees": True,
        "colsample_bytree": 0.5,
        "max_bin": 63,
        "early_stopping_round": 0,
    }

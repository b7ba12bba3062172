"""The candidates of a forecast."""

from typing import Any

from fitgate.training.efforts import Effort

# theta and ets are fitted again for each series and origin, so their time grows with the series.
MOST_SERIES_ONE_BY_ONE = {"quick": 0, "default": 3000, "best": 30_000}
TREES = {"quick": 150, "default": 400, "best": 1200}


def forecast_candidates(series: int, effort: Effort) -> dict[str, dict[str, Any]]:
    """Return the default candidates for this many series, as params.yaml holds them."""
    trees = TREES[effort]
    # Rows from one origin are much alike, so random splits do better here than stopping early.
    boost = {"n_estimators": trees, "learning_rate": round(1.4 / trees**0.5, 2), "num_leaves": 31}
    boost |= {"min_child_samples": 30, "extra_trees": True, "colsample_bytree": 0.5}
    boost |= {"max_bin": 63, "early_stopping_round": 0}
    one_by_one = ("theta", "ets") if series <= MOST_SERIES_ONE_BY_ONE[effort] else ()
    singles: dict[str, dict[str, Any]] = {name: {"model": name} for name in one_by_one}
    if effort == "best":
        singles["chronos"] = {"model": "chronos"}
        singles["chronos_mean"] = {"model": "chronos", "params": {"objective": "mean"}}
    return singles | {
        "huber": {"model": "huber"},
        "boost": {"model": "lightgbm", "params": boost},
        "boost_quantile": {"model": "lightgbm", "params": {"objective": "quantile"} | boost},
        "blend_rmse": {"model": "blend", "loss": "rmse"},
        "blend_mase": {"model": "blend", "loss": "mase"},
        "blend_cost": {"model": "blend", "loss": "cost"},
    }

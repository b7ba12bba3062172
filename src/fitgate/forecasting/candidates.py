"""The candidates of a forecast, and how any model is fitted as one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fitgate.runtime.learners.sample import Sample
from fitgate.runtime.learners.series import Relative
from fitgate.runtime.series.rows import CENTRE, UNIT, shown
from fitgate.runtime.series.window import FURTHEST, divide
from fitgate.training.efforts import Effort

MOST_SERIES_ONE_BY_ONE = {"quick": 0, "default": 3000, "best": 30_000}
STRETCHES = 6
TREES = {"quick": 150, "default": 400, "best": 1200}


def forecast_candidates(series: int, effort: Effort) -> dict[str, dict[str, Any]]:
    """As params.yaml holds them, the simplest first."""
    trees = TREES[effort]
    # Rows from one origin are much alike, so random splits do better here than stopping early.
    boost = {"n_estimators": trees, "learning_rate": round(1.4 / trees**0.5, 2), "num_leaves": 31}
    boost |= {"min_child_samples": 30, "extra_trees": True, "colsample_bytree": 0.5}
    boost |= {"max_bin": 63, "early_stopping_round": 0}
    one_by_one = ("theta", "ets") if series <= MOST_SERIES_ONE_BY_ONE[effort] else ()
    return {name: {"model": name} for name in one_by_one} | {
        "huber": {"model": "huber"},
        "boost": {"model": "lightgbm", "params": boost},
        "boost_quantile": {"model": "lightgbm", "params": {"objective": "quantile"} | boost},
        "blend_rmse": {"model": "blend", "loss": "rmse"},
        "blend_mase": {"model": "blend", "loss": "mase"},
        "blend_cost": {"model": "blend", "loss": "cost"},
    }


def fit_relative(fit: Callable[[Sample], Any], sample: Sample, quantile: float | None) -> Relative:
    """`quantile` is the one that the model aims at, if any."""
    x = sample.x
    y = divide(sample.y - x[CENTRE].to_numpy(), x[UNIT].to_numpy()).clip(-FURTHEST, FURTHEST)
    sample, shift = replace(sample, x=shown(x), y=y), 0.0
    # Each period is the target of many rows, so a model takes its errors for smaller than they
    # will be, and stops short of an outer quantile. Periods that it has not seen say by how much.
    periods = np.unique(sample.groups, return_inverse=True)[1]
    if quantile and quantile != 0.5 and periods.max() >= STRETCHES:
        half = periods * STRETCHES // (periods.max() + 1) % 2 == 0
        errors = [
            y[own] - fit(sample.take(np.flatnonzero(~own))).predict(sample.x[own])
            for own in (half, ~half)
        ]
        shift = float(np.quantile(np.concatenate(errors), quantile))
    return Relative(fit(sample), shift)

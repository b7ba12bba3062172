"""The candidates and the metric that a table starts with."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from fitgate.runtime.privacy import MIN_ROWS

Effort = Literal["quick", "default", "best"]
Candidates = dict[str, dict[str, Any]]

QUICK = {"linear", "poisson", "tweedie", "kernel", "boost", "boost_quantile", "boost_deviance"}
# These learn from a sample, so on a larger table they add little but time.
MOST_ROWS = {"log_kernel": 200_000, "forest": 200_000, "kernel": 500_000}


def default_metric(y: np.ndarray) -> str:
    """A deviance where MAE would favour predicting too little, or nothing at all."""
    above = y[y > 0]
    if y.min() < 0 or len(np.unique(above)) < 2:
        return "mae"
    zeros = 1 - len(above) / len(y)
    # Prices do not start at 0, 1, 2. A rating may, but it has no thin tail on the right.
    small_and_whole = (y % 1 == 0).all() and zeros >= 0.02 and (above <= 3).mean() >= 0.05
    tail = (y == y.max()).sum() <= max(1, 0.02 * len(y)) and y.var() >= 0.7 * y.mean()
    if small_and_whole and tail and np.mean((y - y.mean()) ** 3) > 0.3 * y.std() ** 3:
        return "poisson"
    return "tweedie" if zeros >= 1 / 3 and len(np.unique(above)) > 10 else "mae"


def default_candidates(
    rows: pd.DataFrame, y: np.ndarray, effort: Effort = "default", forward: bool = False
) -> Candidates:
    """Candidates as params.yaml holds them, the simplest first.

    No linear model gets a log target: one odd row makes it miss by enough to spoil a blend.
    """
    log = None if y.min() < 0 else "log1p" if y.min() == 0 else "log"
    metric = default_metric(y)
    deviance = None if metric == "mae" else metric
    candidates = _singles(len(rows), effort == "best", log, deviance)
    unwanted = {
        "log_kernel": not log,
        "log_boost": not log,
        "boost_deviance": not deviance,
    }
    if effort != "best":
        unwanted |= {name: True for name, most in MOST_ROWS.items() if len(rows) > most}
    kept = {
        name.replace("deviance", metric): candidate
        for name, candidate in candidates.items()
        if not unwanted.get(name) and (effort != "quick" or name in QUICK)
    }
    losses = dict.fromkeys(["rmse", "mae", metric])
    return kept | {f"blend_{loss}": {"model": "blend", "loss": loss} for loss in losses}


def _singles(rows: int, best: bool, log: str | None, deviance: str | None) -> Candidates:
    def passes(budget: int, least: int, most: int) -> int:
        """Epochs that show a network about `budget` rows."""
        return min(max(round(budget / rows), least), most)

    kernel: dict[str, Any] = {}
    forest: dict[str, Any] = {}
    boost: dict[str, Any] = {}
    net: dict[str, Any] = {"epochs": passes(400_000, 2, 30)}
    net |= {"members": 2} if rows < 5_000 else {}
    if best:
        kernel = {"steps": 200, "neighbours": 1000, "exact_rows": 5000}
        forest = {"n_estimators": 100, "max_features": 0.6}
        if rows <= 50_000:
            forest |= {"bootstrap": False, "min_samples_leaf": MIN_ROWS}
        rate = round(float(np.interp(np.log10(rows), [3, 4.5, 6], [0.015, 0.035, 0.1])), 3)
        boost = {"learning_rate": rate, "num_iterations": 2000, "early_stopping_round": 150}
        net = {"epochs": passes(1_000_000, 4, 40), "members": passes(60_000, 2, 6)}

    singles = {
        "linear": _entry("linear"),
        "huber": _entry("huber"),
        **({deviance: _entry(deviance)} if deviance else {}),
        "tree": _entry("tree", max_depth=4),
        "kernel": _entry("kernel", **kernel),
        "log_kernel": _entry("kernel", log, **kernel, **({"random_state": 1} if best else {})),
        "forest": _entry("extra_trees", **forest),
        "boost": _entry("lightgbm", **boost),
        # Absolute loss while evaluate.cost is even; otherwise the quantile that costs least.
        "boost_quantile": _entry("lightgbm", log, objective="quantile"),
        "boost_deviance": _entry("lightgbm", objective=deviance, **boost),
        "network": _entry("network", **net),
        "network_mae": _entry("network", log, loss="mae", frequency=20, **net),
    }
    if not best:
        return singles
    wide = {"width": 192, "frequency": 10, "learning_rate": 0.01, "weight_decay": 0.2}
    return singles | {
        "log_boost": _entry("lightgbm", log, **boost),
        "network_fine": _entry("network", frequency=30, **net),
        "network_wide": _entry(
            "network", None, **wide, epochs=passes(2_200_000, 6, 100), members=2
        ),
    }


def _entry(model: str, transform: str | None = None, **params: Any) -> dict[str, Any]:
    entry = {"model": model, "params": params, "target_transform": transform}
    return {key: value for key, value in entry.items() if value}

"""The candidates and the metric that a table starts with."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from fitgate.config import Splitting
from fitgate.runtime.privacy import MIN_ROWS

Effort = Literal["quick", "default", "best"]
Candidates = dict[str, dict[str, Any]]

QUICK = {"linear", "kernel", "boost", "boost_quantile"}
QUICK |= {"poisson", "tweedie", "boost_poisson", "boost_tweedie", "logistic"}
# Logistic regression replaces the first, and the others aim at or near the median.
NOT_FOR_YES_NO = {"linear", "huber", "boost_quantile", "network_mae"}
# These learn from a sample or have 16 leaves, so on a larger table they add little but time.
ROW_LIMITS = {"tree": 200_000, "log_kernel": 200_000, "forest": 200_000, "kernel": 500_000}
MOST_WIDENED_ROWS = 1_000_000  # Past these, memory is too scarce to give a network more columns.
# From here, four folds save a sixth of the fitting, with intervals as five give at 15,000 rows.
# Three would save a third, but take over twice the gap between two candidates to break a tie.
FOUR_FOLD_ROWS = 20_000
MOST_SCORED_ROWS = 1_000_000  # For split.max_rows. At ten million, the rows fitted fall to a third.


def default_metric(y: np.ndarray, has_exposure: bool = False) -> str:
    """Return "mae", or a deviance where MAE would favour predicting too little or nothing."""
    if np.isin(y, (0, 1)).all() and not has_exposure:
        return "log_loss"
    if y.min() < 0:
        return "mae"
    positive, is_whole = y[y > 0], (y % 1 == 0).all()
    distinct, zeros = len(pd.unique(positive)), 1 - len(positive) / len(y)
    # Counts start at 0, 1, 2, which prices do not.
    small_and_whole = is_whole and zeros >= 0.02 and np.sum(positive <= 3) > 0.05 * len(positive)
    if has_exposure or zeros >= 1 / 2:  # Totals matter, or the median is 0.
        return "poisson" if small_and_whole or (is_whole and not zeros) else "tweedie"
    # So may ratings, but they pile up at their top, and vary and lean less than a Poisson does.
    thin_tail = (y == y.max()).sum() <= max(1, 0.02 * len(y))
    dispersed = y.var() >= 0.7 * y.mean()
    right_skewed = np.mean((y - y.mean()) ** 3) > 0.3 * y.std() ** 3
    if small_and_whole and distinct > 1 and thin_tail and dispersed and right_skewed:
        return "poisson"
    return "tweedie" if zeros >= 1 / 3 and distinct > 10 else "mae"


def default_splitting(rows: int, how: Splitting, effort: Effort) -> dict[str, int]:
    """Return the keys of `split` that save time on a large table. What ships learns from it all.

    Groups and stretches of time may be few though the rows are many, so they keep their folds.
    """
    if effort == "best":
        return {}
    has_many = rows >= FOUR_FOLD_ROWS and how.method not in ("group", "time")
    found = {"folds": 4} if has_many else {}
    return found | ({"max_rows": MOST_SCORED_ROWS} if rows > MOST_SCORED_ROWS else {})


def default_candidates(
    rows: int,
    y: np.ndarray,
    effort: Effort = "default",
    has_exposure: bool = False,
    in_time: bool = False,
) -> Candidates:
    """Return the candidates for a table of this many rows, as params.yaml holds them.

    The simplest come first. A linear model gets a log target only `in_time`, to follow growth by
    a percentage. Elsewhere it adds little, and one odd row can make it spoil a blend.
    """
    log = None if y.min() < 0 else "log1p" if y.min() == 0 else "log"
    metric = default_metric(y, has_exposure)
    deviance = None if metric == "mae" else metric
    losses: tuple[str, ...] = ("rmse", "mae", metric)
    if metric == "log_loss":
        singles, losses = _for_probabilities(rows, effort == "best"), ("rmse", metric)
    else:
        singles = _singles(rows, effort == "best", log, deviance)
    if not (in_time and log == "log"):
        singles.pop("log_huber", None)
    if effort == "quick":
        singles = {name: single for name, single in singles.items() if name in QUICK}
    if effort != "best":
        singles = {n: single for n, single in singles.items() if rows <= ROW_LIMITS.get(n, rows)}
    blends = {f"blend_{loss}": {"model": "blend", "loss": loss} for loss in losses}
    return singles | blends


def _for_probabilities(rows: int, best: bool) -> Candidates:
    """Return logistic regression and the candidates that aim at the mean, the probability."""
    singles = _singles(rows, best, None, None)
    singles["boost"]["params"] = {"objective": "binary"} | singles["boost"].get("params", {})
    others = {name: single for name, single in singles.items() if name not in NOT_FOR_YES_NO}
    return {"logistic": _candidate("logistic")} | others


def _singles(rows: int, best: bool, log: str | None, deviance: str | None) -> Candidates:
    """Return every candidate but the blends, without those that need a log or deviance it lacks."""

    def passes(budget: int, least: int, most: int) -> int:
        """Epochs that show a network about `budget` rows."""
        return min(max(round(budget / rows), least), most)

    kernel: dict[str, Any] = {}
    forest: dict[str, Any] = {}
    boost: dict[str, Any] = {}
    # Past a million rows shown, a network gains little: a quarter as many cost it 0.5%.
    enough = max(round(1_000_000 / rows, 1), 0.5)
    net: dict[str, Any] = {"epochs": min(passes(400_000, 2, 30), enough)}
    net |= {"members": 2} if rows < 5_000 else {}
    if best:
        kernel = {"steps": 200, "neighbours": 1000, "exact_rows": 5000}
        forest = {"n_estimators": 100, "max_features": 0.6}
        if rows <= 50_000:
            forest |= {"bootstrap": False, "min_samples_leaf": MIN_ROWS}
        rate = round(float(np.interp(np.log10(rows), [3, 4.5, 6], [0.015, 0.035, 0.1])), 3)
        boost = {"learning_rate": rate, "num_iterations": 2000, "early_stopping_round": 150}
        net = {"epochs": passes(1_000_000, 4, 40), "members": passes(60_000, 2, 6)}

    # Only one kernel and one network get components, since a blend gains by members that differ.
    widened = {"components": 16} if rows <= MOST_WIDENED_ROWS else {}
    singles = {
        "linear": _candidate("linear"),
        "huber": _candidate("huber"),
        "log_huber": log and _candidate("huber", log),
        f"{deviance}": deviance and _candidate(deviance),
        "tree": _candidate("tree", max_depth=4),
        "kernel": _candidate("kernel", **kernel),
        "log_kernel": log and _candidate("kernel", log, **kernel, components=0, random_state=1),
        "forest": _candidate("extra_trees", **forest),
        "boost": _candidate("lightgbm", **boost),
        # Absolute loss while evaluate.cost is even; otherwise the quantile that costs least.
        "boost_quantile": _candidate("lightgbm", log, objective="quantile"),
        f"boost_{deviance}": deviance and _candidate("lightgbm", objective=deviance, **boost),
        "network": _candidate("network", None, **net | widened),
        "network_mae": _candidate("network", log, loss="mae", frequency=20, **net),
    }
    if best:
        wide = {"width": 192, "frequency": 10, "learning_rate": 0.01, "weight_decay": 0.2}
        wide |= {"epochs": passes(2_200_000, 6, 100), "members": 2}
        singles["log_boost"] = log and _candidate("lightgbm", log, **boost)
        singles["network_fine"] = _candidate("network", frequency=30, **net)
        singles["network_wide"] = _candidate("network", None, **wide)
    return {name: single for name, single in singles.items() if isinstance(single, dict)}


def _candidate(model: str, transform: str | None = None, **params: Any) -> dict[str, Any]:
    entry = {"model": model, "params": params, "target_transform": transform}
    return {key: value for key, value in entry.items() if value}

"""LightGBM with defaults that suit the table's size and a tree count found by early stopping."""

from collections.abc import Mapping
from typing import Any, Self

import lightgbm
import numpy as np
from lightgbm.basic import _ConfigAliases
from sklearn.base import BaseEstimator, RegressorMixin

# These model a ratio to the target, so the target may be scaled but not shifted.
RATIO_OBJECTIVES = {"poisson", "gamma", "tweedie", "mape", "mean_absolute_percentage_error"}
SUM_OBJECTIVES = {"regression", "regression_l1", "huber", "quantile"}  # These have no link.
TREES_AT_ONCE = 25


def native_names() -> dict[str, str]:
    """Maps each LightGBM parameter and alias to its main name, which no public call does."""
    aliases = _ConfigAliases._get_all_param_aliases()
    return {alias: name for name, group in aliases.items() for alias in group}


class Boosting(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Finds the tree count on the `stop` rows, then trains on all rows.

    The search runs at up to four times the learning rate, so it costs a fraction of the fit.
    The target is standardised: Huber's `alpha` and the penalties are in units of its spread.
    """

    def __init__(self, params: Mapping[str, Any], seed: int) -> None:
        self.params = params
        self.seed = seed

    def fit(self, x: np.ndarray, y: np.ndarray, stop: np.ndarray | None = None) -> Self:
        params = self._settings(*x.shape)
        trees, patience = params.pop("num_iterations"), params.pop("early_stopping_round")
        if params["objective"] in RATIO_OBJECTIVES:
            self.centre_, self.scale_ = 0.0, float(np.median(np.abs(y[y != 0]))) if y.any() else 1.0
        else:
            self.centre_ = float(np.median(y))
            self.scale_ = float(np.mean(np.abs(y - self.centre_))) or 1.0
        data = lightgbm.Dataset(x, (y - self.centre_) / self.scale_, params=params)

        if stop is not None and 0 < stop.sum() < len(y) - 1 and patience > 0:
            rate = params["learning_rate"]
            stride = int(np.clip(0.35 / rate, 1, 4))
            booster = lightgbm.train(
                {**params, "learning_rate": rate * stride},
                data.subset(np.flatnonzero(~stop).tolist()),
                -(-trees // stride),
                valid_sets=[data.subset(np.flatnonzero(stop).tolist())],
                callbacks=[lightgbm.early_stopping(-(-patience // stride), verbose=False)],
                keep_training_booster=True,
            )
            # A few stopping rows often call a halt far too soon, hence the floor.
            floor = 4 / rate * (1 if stop.sum() < 1_000 else 0)
            trees = min(trees, round(max(1.1 * stride * booster.best_iteration, floor, 1)))
        self.booster_ = lightgbm.train(
            params, data, trees, keep_training_booster=True
        ).free_dataset()
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        x, trees = np.ascontiguousarray(x), self.booster_.num_trees()
        settings = self.booster_.params
        is_sum = settings["objective"] in SUM_OBJECTIVES and not {"boosting", "reg_sqrt"} & {
            *settings
        }
        # A few trees at a time stay in the processor's cache, which is over twice as fast.
        step = TREES_AT_ONCE if is_sum else trees
        standard = np.zeros(len(x))
        for first in range(0, trees, step):
            standard += np.asarray(self.booster_.predict(x, first, step, num_threads=1))
        return np.asarray(standard * self.scale_ + self.centre_)

    def _settings(self, rows: int, columns: int) -> dict[str, Any]:
        names = native_names()
        given = {names.get(name, name): value for name, value in self.params.items()}
        objective = given.get("objective", "regression")
        squared = objective == "regression"

        def by_size(*values: float) -> float:
            return float(np.interp(np.log10(rows), [3, 4, 4.5, 5, 6], values))

        # Absolute losses take shorter steps than the squared loss at the same rate.
        rates = (0.04, 0.07, 0.085, 0.11, 0.17) if squared else (0.046, 0.095, 0.13, 0.14, 0.195)
        trees = (1000, 650, 480, 380, 200) if squared else (1000, 520, 350, 330, 200)
        rate = by_size(*rates)
        settings = {
            "objective": objective,
            "num_iterations": round(by_size(*trees)),
            "early_stopping_round": round(by_size(100, 60, 45, 30, 20)),
            "learning_rate": rate,
            "num_leaves": round(by_size(12, 48, 63, 63, 95)),
            "min_data_in_leaf": round(min(by_size(3, 4, 6, 20, 50), max(rows / 20, 1))),
            "min_data_in_bin": 1 if rows < 100 else 3,
            "max_bin": 63 if columns > 200 else 255,
            "feature_fraction": float(
                np.clip(2.2 / np.sqrt(columns), 0.1, 0.65 if squared else 0.8)
            ),
            "bagging_fraction": 0.8,
            "bagging_freq": int(rows >= 50),
            "lambda_l2": 3.0,
            "path_smooth": 10.0 * squared,
            "seed": self.seed,
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": not given.get("force_row_wise"),
            "verbosity": -1,
        }
        if objective == "huber":
            settings |= {"alpha": 0.3, "boost_from_average": False, "learning_rate": rate * 1.2}
        if "goss" in (given.get("boosting"), given.get("data_sample_strategy")):
            settings["bagging_freq"] = 0
        if given.get("boosting") == "dart":  # it rewrites earlier trees, so it cannot stop early
            settings["early_stopping_round"] = 0
        return settings | given

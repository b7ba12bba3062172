"""The metric and the candidates that a table starts with."""

import numpy as np
import pandas as pd
import pytest

import fitgate
from fitgate.config import Candidate, Splitting
from fitgate.learners.built_in import check_model
from fitgate.training.efforts import default_candidates, default_metric, default_splitting

RANDOM = np.random.default_rng(0)
PRICES = RANDOM.lognormal(5, 1, 2000).round()
TARGETS = {
    "rare events": (RANDOM.poisson(0.15, 2000), "poisson"),
    "visits": (RANDOM.negative_binomial(1, 0.15, 2000), "poisson"),
    "goals": (RANDOM.poisson(2.5, 2000), "poisson"),
    "claims": (PRICES * (RANDOM.random(2000) < 0.1), "tweedie"),
    "rainfall": (RANDOM.gamma(1, 3, 2000) * (RANDOM.random(2000) < 0.5), "tweedie"),
    "whole prices": (PRICES, "mae"),
    "prices, some free": (PRICES * (RANDOM.random(2000) < 0.95), "mae"),
    "stars": (RANDOM.choice(6, 2000, p=[0.05, 0.05, 0.1, 0.2, 0.3, 0.3]), "mae"),
    "low ratings": (RANDOM.choice(5, 2000, p=[0.4, 0.25, 0.15, 0.1, 0.1]), "mae"),
    "yes or no": (RANDOM.random(2000) < 0.1, "log_loss"),
    "differences": (RANDOM.poisson(1, 2000) - 1, "mae"),
    "mostly zero, on a scale": (RANDOM.choice([0, 0, 0, 0, 0, 0, 1, 3, 12], 2000), "poisson"),
}


@pytest.mark.parametrize(("y", "metric"), TARGETS.values(), ids=TARGETS)
def test_only_counts_and_mostly_zero_targets_get_a_deviance(y, metric):
    assert default_metric(y.astype(float)) == metric


@pytest.mark.parametrize("effort", ["quick", "default", "best"])
@pytest.mark.parametrize("target", ["goals", "claims", "whole prices", "differences"])
@pytest.mark.parametrize("rows", [2000, 1_000_000])
def test_each_effort_gives_valid_candidates_and_a_blend_for_each_metric(effort, target, rows):
    y, metric = TARGETS[target]
    found = default_candidates(rows, y.astype(float), effort)
    candidates = [Candidate(**candidate) for candidate in found.values()]
    assert {c.loss for c in candidates if c.model == "blend"} == {"mae", "rmse", metric}
    assert any(c.params.get("objective") == metric for c in candidates) == (metric != "mae")
    for candidate in candidates:
        assert not (candidate.target_transform and y.min() < 0)
        if candidate.model != "blend":
            check_model(candidate.model, candidate.params)


@pytest.mark.parametrize(
    ("rows", "method", "effort", "expected"),
    [
        (19_000, "stable", "default", {}),
        (50_000, "stable", "default", {"folds": 4}),
        (50_000, "group", "default", {}),
        (3_000_000, "time", "quick", {"max_rows": 1_000_000}),
        (3_000_000, "stable", "best", {}),
    ],
)
def test_only_a_large_table_is_scored_with_less_work(rows, method, effort, expected):
    assert default_splitting(rows, Splitting(method=method, column="key"), effort) == expected


def test_a_mostly_zero_cost_ships_a_model_whose_predictions_add_up():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.uniform(0, 1, 1000), "power": random.normal(size=1000)})
    table["cost"] = random.gamma(3, 100, 1000) * (random.random(1000) < 0.4 * table["age"] ** 2)
    result = fitgate.compare(table, "cost", effort="quick", split={"folds": 2})
    predicted = result.model.predict(table)["prediction"]
    assert predicted.sum() == pytest.approx(table["cost"].sum(), rel=0.2)

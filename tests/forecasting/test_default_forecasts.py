"""What the default candidates make of series that are hard to forecast."""

import numpy as np
import pandas as pd
import pytest
from series import sales

import fitgate
from fitgate.proposal import propose


def table_of(values, step):
    times = pd.date_range("2022-01-03", periods=values.shape[1], freq=step)
    keys = [[f"p{number}" for number in range(len(values))], times]
    rows = pd.MultiIndex.from_product(keys, names=["part", "time"]).to_frame(index=False)
    return rows.assign(y=values.ravel())


@pytest.mark.parametrize(("step", "effort"), [("W-MON", "quick"), ("D", "default")])
def test_sparse_demand_selected_by_rmse_keeps_its_total(step, effort):
    random, shape = np.random.default_rng(3), (60, 35)
    # With 30 series, the mean of their last ten periods is itself off by 11% or so.
    demand = (random.random(shape) < 0.25) * random.integers(1, 9, shape)
    settings = {"forecast": {"horizon": 2}, "split": {"folds": 2}, "effort": effort}
    result = fitgate.compare(table_of(demand, step), "y", "rmse", **settings)
    assert ("network" in result.leaderboard.index) == (effort == "default")
    assert result.model.forecast().prediction.mean() == pytest.approx(0.25 * 4.5, rel=0.15)


def test_a_random_walk_gets_a_forecast_though_nothing_beats_its_last_value():
    walks = 100 + np.random.default_rng(0).normal(size=(3, 100)).cumsum(axis=1)
    settings = {"forecast": {"horizon": 2}, "split": {"folds": 2}, "effort": "quick"}
    result = fitgate.compare(table_of(walks, "D"), "y", **settings)
    first_steps = result.model.forecast().groupby("part").prediction.first()
    assert first_steps.to_numpy() == pytest.approx(walks[:, -1], abs=1.5)


def test_a_blend_for_the_median_starts_from_the_members_that_aim_at_it():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=120)})
    rows["y"] = random.lognormal(3, 1, 120)
    candidates = {name: {"model": name} for name in ("combined_mean", "combined_median")}
    candidates["mase"] = {"model": "blend", "loss": "mase"}
    result = fitgate.compare(rows, "y", forecast={"horizon": 7}, candidates=candidates)
    first = result.predictions.query("fold == 1")
    np.testing.assert_allclose(first["mase"], first["combined_median"])
    assert not np.allclose(first["combined_mean"], first["combined_median"])


@pytest.mark.parametrize(("own", "ships"), [([], True), (["plan"], False)])
def test_a_built_in_baseline_ships_where_no_candidate_matches_it(own, ships):
    random = np.random.default_rng(0)
    walk = 100 + random.normal(size=140).cumsum()
    rows = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=140), "units": walk})
    rows = rows.assign(plan=walk + random.normal(0, 0.3, 140)) if own else rows
    settings = {"candidates": {"tree": {"model": "tree"}}, "evaluate": {"baselines": own}}
    result = fitgate.compare(rows, "units", forecast={"horizon": 3}, **settings)
    assert (result.shipped, result.winner) == (ships, "baseline_naive" if ships else "tree")


def sparse(random, shape, most_often=0.4):
    sells = random.random(shape) < random.uniform(0.01, most_often, (shape[0], 1))
    return sells * random.integers(1, 9, shape)


@pytest.mark.parametrize(
    ("make", "step", "metric"),
    [
        (lambda random: sparse(random, (20, 80)), "D", "rmse"),
        (lambda random: sparse(random, (20, 36)), "MS", "rmse"),
        (lambda random: random.lognormal(3, 1, (20, 80)), "W-MON", "rmse"),
        (lambda random: random.poisson(50, (20, 80)), "D", "mase"),
        (lambda random: random.poisson(np.resize([0, 0, 0, 0, 0, 90, 60], (5, 84))), "D", "mase"),
        (lambda random: random.poisson(np.resize([50] * 11 + [300], (5, 72))), "MS", "mase"),
        (lambda random: random.normal(0, 1, (5, 80)), "D", "mase"),
    ],
)
def test_demand_starts_on_rmse_where_medians_would_miss_its_total(make, step, metric):
    table = table_of(make(np.random.default_rng(0)), step)
    given = {"data": {"target": "y"}, "forecast": {"horizon": 4}}
    assert propose(given, table, "quick", "test").params.selection.metric == metric


@pytest.mark.parametrize(("known", "metric"), [([], "rmse"), (["promo"], "mase")])
def test_promotions_are_a_skew_unless_they_are_known(known, metric):
    given = {"data": {"target": "units"}, "forecast": {"horizon": 4, "known": known}}
    assert propose(given, sales(), "quick", "test").params.selection.metric == metric


def test_the_combination_for_the_mean_keeps_the_total_of_rare_demand():
    demand = sparse(np.random.default_rng(0), (150, 70), most_often=0.08)
    settings = {"forecast": {"horizon": 4}, "candidates": {"mean": {"model": "combined_mean"}}}
    folds = fitgate.compare(table_of(demand, "D"), "y", **settings).predictions
    assert folds["mean"].mean() == pytest.approx(demand.mean(), rel=0.1)


@pytest.mark.parametrize(("step", "periods"), [("W-MON", 156), ("MS", 48)])
def test_a_straight_line_is_carried_on(step, periods):
    line = 100 + 5 * np.arange(periods) + np.random.default_rng(0).normal(size=(1, periods))
    candidates = {name: {"model": name} for name in ("ets", "linear")}
    made = fitgate.compare(
        table_of(line, step), "y", forecast={"horizon": 8}, candidates=candidates
    ).predictions
    errors = made[["ets", "linear", "baseline_naive"]].sub(made.actual, axis=0).abs().mean()
    assert errors["ets"] < 1.5
    assert errors["linear"] < errors["baseline_naive"] / 2

"""What the default candidates make of series that are hard to forecast."""

import numpy as np
import pandas as pd
import pytest

import fitgate


def table_of(values, step):
    times = pd.date_range("2022-01-03", periods=values.shape[1], freq=step)
    keys = [[f"p{number}" for number in range(len(values))], times]
    rows = pd.MultiIndex.from_product(keys, names=["part", "time"]).to_frame(index=False)
    return rows.assign(y=values.ravel())


@pytest.mark.parametrize(("step", "effort"), [("W-MON", "quick"), ("D", "default")])
def test_sparse_demand_selected_by_rmse_keeps_its_total(step, effort):
    random = np.random.default_rng(3)
    # With 30 series, the mean of their last ten periods is itself off by 11% or so.
    demand = (random.random((90, 80)) < 0.25) * random.integers(1, 9, (90, 80))
    table = table_of(demand, step)
    model = fitgate.compare(table, "y", "rmse", forecast={"horizon": 4}, effort=effort).model
    assert model.forecast().prediction.mean() == pytest.approx(0.25 * 4.5, rel=0.15)


def test_a_random_walk_gets_a_forecast_though_nothing_beats_its_last_value():
    walks = 100 + np.random.default_rng(0).normal(size=(3, 200)).cumsum(axis=1)
    result = fitgate.compare(table_of(walks, "D"), "y", forecast={"horizon": 5}, effort="quick")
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

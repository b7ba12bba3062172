"""Counts in proportion to an exposure: every candidate learns a rate."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import PoissonRegressor

import fitgate
from fitgate.runtime.errors import FitgateError

RATES = {"old": 3.0, "new": 0.5}


def fleet(rows, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"kind": random.choice(list(RATES), rows), "load": random.random(rows)})
    table["years"] = random.lognormal(0, 1, rows).round(3)
    return table.assign(faults=random.poisson(table["kind"].map(RATES) * table["years"]))


def compare(table, data=(), **more):
    return fitgate.compare(table, "faults", data={"exposure": "years", **dict(data)}, **more)


@pytest.fixture(scope="module")
def result():
    own = {"own": {"model": PoissonRegressor, "params": {"alpha": 0.001}}}
    return compare(fleet(500), effort="quick", extra_candidates=own, split={"folds": 2})


def test_every_candidate_predicts_its_rate_times_the_exposure(result):
    rows = pd.DataFrame({"kind": "old", "load": 0.5, "years": [1, 2, 100, 0]})
    assert result.outcome.selection.metric == "poisson"
    for name in ["poisson", "boost_poisson", "kernel", "own", "blend_poisson", "baseline_mean"]:
        predicted = result.select(candidate=name).model.predict(rows)["prediction"]
        assert list(predicted / predicted[0]) == pytest.approx([1, 2, 100, 0]), name
    assert result.model.predict(rows)["prediction"][0] == pytest.approx(RATES["old"], rel=0.1)


def test_the_baseline_is_the_total_over_the_total_exposure():
    table = fleet(400).query("0.5 < years < 3")
    model = compare(table, candidates={"linear": {"model": "linear"}})
    rate = model.select(candidate="baseline_mean").model.predict(table.assign(years=1))
    assert rate["prediction"].mean() == pytest.approx(table["faults"].sum() / table["years"].sum())


def test_intervals_hold_for_short_and_long_exposures(result):
    new = fleet(4000, seed=1)
    predicted = result.model.predict(new)
    inside = new["faults"].between(predicted["lower"], predicted["upper"])
    assert inside.groupby(pd.qcut(new["years"], 3)).mean().between(0.82, 0.97).all()
    assert not result.model.predict(new.assign(years=0)).to_numpy().any()


@pytest.mark.parametrize("bad", [np.nan, -1])
def test_a_blank_or_negative_exposure_is_refused(result, bad):
    table = fleet(100)
    table.loc[7, "years"] = bad
    with pytest.raises(FitgateError, match=r'"years".*exposure cannot be blank or negative'):
        compare(table)
    with pytest.raises(FitgateError, match='blank or negative "years"'):
        result.model.predict(table)


def test_rows_without_exposure_are_left_out_and_zeros_and_ones_are_counts():
    table = fleet(200).assign(faults=lambda t: t["faults"].clip(upper=1))
    table.loc[:9, "years"] = 0
    dataset = compare(table, candidates={"p": {"model": "poisson"}}).outcome.comparison.dataset
    assert (dataset.report.rows_dropped["exposure 0"], dataset.target_kind.name) == (10, "number")


@pytest.mark.parametrize("data", [{"weight": "years"}, {"drop": ["years"]}, {"exposure": "kind"}])
def test_an_exposure_is_a_number_with_no_other_role(data):
    with pytest.raises(FitgateError, match=r"no other role|is not a number"):
        compare(fleet(100), data)


def test_a_model_of_a_mean_count_never_predicts_0_so_its_deviance_is_defined():
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 3))
    counts = random.poisson(np.exp(x[:, 0] - 1.5) * random.gamma(1, 1, 600))
    table = pd.DataFrame(x, columns=list("abc")).assign(y=counts)
    listed = {name: {"model": name} for name in ("linear", "lightgbm")}
    result = fitgate.compare(table, "y", candidates=listed)
    assert result.outcome.selection.metric == "poisson"
    assert not result.outcome.decision.ineligible
    assert result.outcome.action == "ship"

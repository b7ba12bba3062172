"""Weights, a given test set, a cut-off, a feature function, monotonic columns and gates on cost."""

import numpy as np
import pandas as pd
import pytest
from projects import skewed_table
from sklearn import metrics as sk
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fitgate

LINEAR = {"linear": {"model": "linear"}}


def compare(rows, candidates=LINEAR, **sections):
    return fitgate.compare(rows, "price", candidates=candidates, **sections)


def held_for_test(result):
    return result.outcome.comparison.dataset.split.test


def test_weights_reach_the_fits_and_the_scores():
    rows = (
        skewed_table()
        .drop(columns="zone")
        .assign(w=np.random.default_rng(1).uniform(size=400) ** 4)
    )
    result = compare(rows, data={"weight": "w"})
    test, x = rows.index.isin(held_for_test(result)), rows[["size", "rooms"]]
    predicted = LinearRegression().fit(x[~test], rows.price[~test], rows.w[~test]).predict(x[test])
    for name, metric in {"mae": sk.mean_absolute_error, "r2": sk.r2_score}.items():
        expected = metric(rows.price[test], predicted, sample_weight=rows.w[test])
        assert result.leaderboard.loc["linear", f"test_{name}"] == pytest.approx(expected)
    expected = LinearRegression().fit(x, rows.price, rows.w).predict(x)
    assert result.model.predict(x)["prediction"].tolist() == pytest.approx(expected)


def test_a_column_marks_the_test_rows():
    rows = skewed_table().assign(part=["train", "TEST", "Train", "train"] * 100)
    for split in ({"method": "given", "column": "part"}, None):
        result = compare(rows, split=split)
        assert held_for_test(result).tolist() == list(range(1, 400, 4))
        assert "part" not in result.outcome.comparison.dataset.report.features
    with pytest.raises(fitgate.FitgateError, match='must hold train or test, but has "valid"'):
        compare(rows.replace("Train", "valid"), split={"method": "given", "column": "part"})


def test_the_test_starts_at_the_cutoff():
    rows = skewed_table().assign(day=pd.date_range("2024-01-01", periods=400))
    split = {"method": "time", "column": "day"}
    assert held_for_test(compare(rows, split=split | {"cutoff": "2025-01-01"}))[0] == 366
    for cutoff in ("2030-01-01", "soon"):
        with pytest.raises(fitgate.FitgateError, match="must be a date after 2024-01-01"):
            compare(rows, split=split | {"cutoff": cutoff})


@pytest.mark.parametrize(
    "function",
    [
        lambda t: t.assign(area=t["size"] * t.rooms, far=t.zone + "!"),
        lambda t: pd.DataFrame({"area": t["size"] * t.rooms}),
    ],
)
def test_a_feature_function_ships_in_the_model(function, tmp_path):
    rows = skewed_table().assign(price=lambda t: 7 + 3 * t["size"] * t.rooms + t.index % 2)
    compare(rows, data={"features": function}).model.save(tmp_path / "model")
    new = pd.DataFrame({"size": [100], "rooms": [2], "zone": ["EU"]})
    assert fitgate.load(tmp_path / "model").predict(new).iloc[0, 0] == pytest.approx(607.5, abs=0.3)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda t: t.assign(d=t["size"] - t["size"].mean()), '"d" depends on the other rows'),
        (lambda t: t.assign(d=t.price), "raised AttributeError"),
        (lambda t: t[t.rooms > 1], "the rows that it was given"),
        (lambda t: t.assign(d=-t["size"]), 'makes "d" from "size"'),
    ],
)
def test_a_feature_function_that_would_leak_or_break_a_promise_is_refused(function, message):
    with pytest.raises(fitgate.FitgateError, match=message):
        compare(skewed_table(), data={"features": function, "monotonic": {"size": "increasing"}})


def test_a_pipeline_gets_the_typed_columns_by_name():
    columns = make_column_transformer(
        (OneHotEncoder(drop="first"), ["zone"]), remainder="passthrough"
    )
    result = compare(
        skewed_table(), LINEAR | {"own": {"model": make_pipeline(columns, LinearRegression())}}
    )
    assert result.leaderboard.cv_mae["own"] == pytest.approx(result.leaderboard.cv_mae["linear"])


def test_only_a_candidate_that_keeps_a_column_monotonic_can_ship():
    rows = skewed_table().assign(
        price=lambda t: t.price / 9 + 2 * t["size"] + 90 * np.sin(t["size"] / 9)
    )
    candidates = {name: {"model": name} for name in ("kernel", "lightgbm", "linear", "blend")}
    result = compare(
        rows, candidates, data={"monotonic": {"Size": "increasing"}}, split={"folds": 2}
    )
    assert result.leaderboard.status.iloc[:1].to_dict() == {"kernel": "not eligible"}
    grid = pd.DataFrame({"size": np.linspace(0, 250, 500), "rooms": 2, "zone": "EU"})
    assert result.model.predict(grid)["prediction"].diff().min() >= 0


def test_a_gate_on_size_ships_the_best_model_that_is_small_enough():
    rows = skewed_table().assign(price=lambda t: t.price + 500 * (t.rooms % 2))
    result = compare(rows, LINEAR | {"forest": {"model": "extra_trees"}})
    costs = result.leaderboard[["fit_seconds", "predict_us", "size_mb"]]
    assert (costs.size_mb > 0).all()
    assert costs.notna().all(axis=None)
    small = result.select(gates={"size_mb": {"max": costs.size_mb["forest"] / 2}})
    assert (result.winner, small.winner, small.shipped) == ("forest", "linear", True)


@pytest.mark.parametrize("allowed", [False, True])
def test_a_target_that_is_never_negative_gets_no_negative_prediction_or_bound(allowed):
    rows = skewed_table().assign(price=lambda t: (t.price - 600).clip(lower=0))
    predicted = compare(rows, data={"allow_negative": allowed}).model.predict(rows)
    assert (predicted.min()[["prediction", "lower"]] < 0).tolist() == [allowed] * 2


def test_a_feature_that_nearly_gives_the_target_away_is_named_in_the_verdict():
    rows = skewed_table().assign(
        tax=lambda t: t.price * np.random.default_rng(1).normal(0.2, 0.002, 400)
    )
    assert '"tax"' in compare(rows).verdict
    assert '"tax"' not in compare(rows, data={"allow_leaks": ["tax"]}).verdict

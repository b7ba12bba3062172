"""Each LightGBM parameter works or is refused, and the fast form predicts as LightGBM does."""

from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
from samples import fit, mixed_table, sample_of

from fitgate.learners import boosting_export
from fitgate.learners.boosting_names import NAMES
from fitgate.learners.built_in import check_model, fit_model
from fitgate.runtime.learners.masks import Masks

X, Y = mixed_table(600)
X = X.drop(columns="note")


@pytest.mark.parametrize(
    ("params", "fast"),
    [({"num_leaves": leaves}, leaves <= 64) for leaves in (2, 8, 9, 32, 64, 65)]
    + [({"min_gain_to_split": 3}, True), ({"min_gain_to_split": 1e9}, True)]
    + [({"zero_as_missing": True}, False), ({"linear_tree": True}, False)],
)
def test_exported_trees_predict_as_lightgbm_does(params, fast):
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 10)).round(1)
    x[:, 4:] = x[:, 4:] > 0  # Flags, which share lookups.
    x[np.ix_(random.random(3000) < 0.1, [0, 1, 4])] = np.nan
    x[2000::7, [3, 5]] = np.nan  # Never blank in training.
    y = np.nansum(np.sin(3 * x), axis=1) + np.isnan(x[:, 0])
    settings = params | {"min_data_in_leaf": 2, "verbosity": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(x[:2000], y[:2000]), 70)
    ours = boosting_export.export(booster.model_to_string())
    assert isinstance(ours, Masks) == fast
    assert ours.predict(x) == pytest.approx(booster.predict(x), abs=1e-6)


def test_trees_whose_masks_would_take_too_much_memory_are_left_to_lightgbm(monkeypatch):
    monkeypatch.setattr(boosting_export, "MOST_TABLE_BYTES", 100)
    assert not isinstance(fit("lightgbm", X, Y, {"n_estimators": 20}).model.model, Masks)


@pytest.mark.parametrize(
    ("spelt", "main"),
    [
        ({"boosting": "RF"}, {"boosting": "rf"}),
        ({"boost": "Random_Forest"}, {"boosting": "rf"}),
        ({"boosting_type": "DART"}, {"boosting": "dart"}),
        ({"data_sample_strategy": "GOSS"}, {"data_sample_strategy": "goss"}),
        ({"loss": "MAE", "force_row_wise": "False"}, {"objective": "l1"}),
    ],
)
def test_a_value_means_the_same_in_capitals_and_by_alias(spelt, main):
    one, other = (fit("lightgbm", X, Y, {"n_iter": 20, **params}) for params in (spelt, main))
    assert (one.predict(X) == other.predict(X)).all()


def test_each_alias_is_one_of_lightgbms():
    theirs = lightgbm.basic._ConfigAliases._get_all_param_aliases()
    assert {a: main for main in NAMES.values() for a in theirs[main]} == NAMES


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"weight_column": 0}, r"Set data\.weight"),
        ({"mc": [1]}, r"Set data\.monotonic"),
        ({"interaction_constraints": [[0]]}, "position"),
        ({"categorical_feature": [0]}, r"data\.types"),
        ({"loss": "quantil"}, 'Did you mean "quantile"'),
        ({"eta": 0.1, "learning_rate": 0.2}, "twice"),
        ({"label_column": 1}, "has no parameter"),
    ],
)
def test_a_parameter_that_would_not_be_followed_is_refused(params, message):
    with pytest.raises(ValueError, match=message):
        check_model("lightgbm", params)


@pytest.mark.parametrize(
    ("alias", "main"),
    [({"loss": "mse"}, {}), ({"objective": "l2"}, {}), ({"app": "MAE"}, {"objective": "l1"})],
)
def test_an_alias_changes_nothing(alias, main):
    assert (fit("lightgbm", X, Y, alias).predict(X) == fit("lightgbm", X, Y, main).predict(X)).all()


@pytest.mark.parametrize("monotonic", [{}, {"a": 1}])
@pytest.mark.parametrize(("params", "share"), [({}, 0.2), ({"alpha": 0.7}, 0.7)])
def test_the_quantile_is_the_cheapest_one_unless_given(params, share, monotonic):
    a, noise = np.random.default_rng(0).uniform(size=(2, 4000))
    x, y = pd.DataFrame({"a": a}), 3 * a + noise
    params = params | {"loss": "quantile"}
    learner = fit("lightgbm", x[:2000], y[:2000], params, quantile=0.2, monotonic=monotonic)
    assert (y < learner.predict(x))[2000:].mean() == pytest.approx(share, abs=0.05)


def test_mape_finds_the_value_with_the_least_relative_error():
    y = np.tile([0.001, 0.01, 0.01, 0.01, 5], 100)
    x = pd.DataFrame({"a": np.zeros(500)})
    assert fit("lightgbm", x, y, {"objective": "mape"}).predict(x) == pytest.approx(0.001)


@pytest.mark.parametrize("kind", ["rf", "dart", "goss"])
def test_other_kinds_of_boosting_learn(kind):
    params = {"boosting": kind, "n_estimators": 60, "learning_rate": 0.2}
    assert np.mean((fit("lightgbm", X, Y, params).predict(X) - Y) ** 2) < 0.6 * Y.var()


@pytest.mark.parametrize("name", ["poisson", "tweedie"])
@pytest.mark.parametrize("boosted", [False, True])
def test_a_count_model_finds_the_rate_of_a_mostly_zero_target(name, boosted):
    random = np.random.default_rng(0)
    x = pd.DataFrame({"a": random.normal(size=4000)})
    rate = np.exp(x.a.to_numpy() - 2)
    model, params = ("lightgbm", {"objective": name}) if boosted else (name, {})
    predicted = fit(model, x, random.poisson(rate), params).predict(x)
    assert predicted.min() > 0
    assert np.abs(predicted - rate).mean() < (0.4 if boosted else 0.1) * rate.mean()
    with pytest.raises(ValueError, match="cannot take a negative target"):
        fit(model, x, -np.ones(4000), params)


@pytest.mark.parametrize(("every", "fits"), [(10, 2), (30, 1)])
def test_a_fit_that_spared_few_rows_for_stopping_is_kept(monkeypatch, every, fits):
    random, boosters, train = np.random.default_rng(0), [], lightgbm.train
    x = pd.DataFrame({"a": random.normal(size=33_000)})
    y = x["a"].to_numpy() + random.normal(size=len(x))
    sample = replace(sample_of(x, y), stop=np.arange(len(x)) % every == 0)

    def recorded(*given, **named):
        boosters.append(train(*given, **named))
        return boosters[-1]

    monkeypatch.setattr(lightgbm, "train", recorded)
    learner = fit_model("lightgbm", {}, None, sample, seed=0, monotonic={}, quantile=0.5)
    assert len(boosters) == fits
    assert len(learner.model.model.values) == (
        boosters[-1].best_iteration or boosters[-1].num_trees()
    )
    assert np.abs(learner.predict(x) - x["a"]).mean() < 0.1


def test_stopping_that_is_set_to_null_is_off():
    off, null = (
        {"n_iter": 30, "early_stopping_round": value, "max_depth": None} for value in (0, None)
    )
    assert (fit("lightgbm", X, Y, off).predict(X) == fit("lightgbm", X, Y, null).predict(X)).all()


def test_lightgbms_own_estimator_stops_early_and_gets_its_categories():
    params = {"early_stopping_round": 5, "categorical_feature": ["kind"], "n_estimators": 5000}
    learner = fit(lightgbm.LGBMRegressor, X, Y, params | {"verbosity": -1})
    booster = learner.model.estimator.booster_
    assert 10 < booster.best_iteration < 500
    assert booster.pandas_categorical == [[0, 1, 2, 3, 4]]  # Three labels, any other, and blank.
    unseen = X[:50].assign(kind=pd.Categorical(["z", None] * 25))
    assert np.abs(learner.predict(unseen) - Y[:50]).mean() < 0.7 * np.abs(Y - Y.mean()).mean()

"""A user's class, Pipeline or function as a learner."""

import zlib

import numpy as np
import pandas as pd
import pytest
from samples import fit, mixed_table
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder

from fitgate.learners.built_in import check_model
from fitgate.runtime import storage
from fitgate.runtime.errors import FitgateError

X, Y = mixed_table(300)


def by_kind(alpha=1.0):
    columns = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["kind"]))
    return Pipeline([("columns", columns), ("ridge", Ridge(alpha))])


class ByKind(Pipeline):
    def __init__(self, alpha=1.0):
        self.alpha = alpha
        super().__init__(by_kind(alpha).steps)


class Codes:
    def fit(self, x, y, **ignored):
        pass

    def predict(self, x):
        return x["kind"].cat.codes


@pytest.mark.parametrize(
    ("model", "key"), [(by_kind(), "ridge__alpha"), (by_kind, "alpha"), (ByKind, "alpha")]
)
def test_a_pipeline_gets_named_columns_its_params_and_the_weights(model, key):
    weights = np.random.default_rng(0).uniform(0.1, 1.9, 300)
    learner = fit(model, X, Y, {key: 50}, weights=weights)
    expected = by_kind(50).fit(X, Y, ridge__sample_weight=weights).predict(X)
    assert storage.loads(storage.dumps(learner)).predict(X) == pytest.approx(expected)
    with pytest.raises(ValueError, match=f'Did you mean "{key}"'):
        check_model(model, {key + "s": 1})


def test_the_users_own_object_is_left_unfitted():
    mine = by_kind()
    fit(mine, X, Y, {"ridge__alpha": 9})
    assert (mine[-1].alpha, hasattr(mine[-1], "coef_")) == (1, False)


def test_a_label_keeps_its_code_whatever_the_batch():
    rows = X[:2].assign(kind=pd.Categorical(["c", "another"]))
    assert fit(Codes(), X, Y).predict(rows).tolist() == [2, 3]


def test_a_class_gets_numbers_and_a_seed():
    first, second = (fit(RandomForestRegressor, X, Y, {"n_estimators": 3}) for _ in range(2))
    rows = X.assign(size=1e308)
    assert (first.predict(rows) == second.predict(rows)).all()


@pytest.mark.parametrize("model", [KNeighborsRegressor, Codes()])
def test_a_model_that_cannot_take_weights_fails(model):
    with pytest.raises(ValueError, match="has no sample_weight"):
        fit(model, X, Y, weights=np.ones(300))


def test_weights_reach_the_regressor_inside_a_transformed_target():
    weights = np.random.default_rng(0).uniform(0.1, 1.9, 300)
    learner = fit(TransformedTargetRegressor(by_kind()), X, Y, weights=weights)
    expected = by_kind().fit(X, Y, ridge__sample_weight=weights).predict(X)
    assert learner.predict(X) == pytest.approx(expected)


def test_a_class_is_not_given_a_second_seed_under_another_name():
    class TwoNames(Codes):
        def __init__(self, random_state=None, random_seed=None):
            self.seeds = random_state, random_seed

    assert fit(TwoNames, X, Y).model.estimator.seeds == (0, None)
    assert fit(TwoNames, X, Y, {"random_seed": 7}).model.estimator.seeds == (None, 7)


def test_a_stored_model_can_name_only_the_parts_of_a_learner():
    with pytest.raises(FitgateError, match="no part of a learner"):
        storage.loads(zlib.compress(b'{"is":"learner.blocks"}\n'))


def test_a_pickle_is_known_and_can_be_refused():
    learner = fit(Ridge, X, Y, transform="log")
    assert storage.is_pickled(learner)
    with pytest.raises(FitgateError, match="pickle"):
        storage.loads(storage.dumps(learner), pickles=False)

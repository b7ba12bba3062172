"""Every built-in model, fitted on typed columns in memory."""

import importlib
import shutil
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import fit, mixed_table, sample_of
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression

from fitgate.learners.built_in import BUILT_IN, Recipe, check_model, honours_monotonic
from fitgate.learners.optimiser import Optimiser
from fitgate.runtime import storage
from fitgate.runtime.learners.encoding import Encoder
from fitgate.runtime.learners.learner import Linear
from fitgate.training.defaults import defaults_of

LEARNERS = [name for name in BUILT_IN if name not in ("mean", "median")]
X, Y = mixed_table(1500)


@cache
def fitted(model):
    return fit(model, X[:1200], Y[:1200])


@pytest.mark.parametrize("model", LEARNERS)
def test_a_model_learns_from_every_kind_of_column(model):
    assert np.mean((fitted(model).predict(X[1200:]) - Y[1200:]) ** 2) < 0.5 * Y.var()


@pytest.mark.parametrize("model", BUILT_IN)
def test_a_fit_repeats_to_the_byte_and_predicts_the_same_once_loaded(model):
    predicted = fitted(model).predict(X)
    content = storage.dumps(fitted(model))
    assert content == storage.dumps(fit(model, X[:1200], Y[:1200]))
    assert b"fitgate" not in zlib.decompress(content)
    assert not storage.is_pickled(fitted(model))
    assert (storage.loads(content, pickles=False).predict(X) == predicted).all()


@pytest.mark.parametrize("model", BUILT_IN)
def test_a_prediction_depends_on_its_own_row_alone(model):
    def alone(row):
        rows = X[row : row + 1][X.columns[::-1]]
        rows["shop"] = rows["shop"].cat.remove_unused_categories()
        return fitted(model).predict(rows)[0]

    with ThreadPoolExecutor(2) as pool:
        singly = list(pool.map(alone, range(0, 1500, 50)))
    assert singly == pytest.approx(fitted(model).predict(X)[::50], rel=1e-12)
    assert fitted(model).predict(X[:0]).shape == (0,)


@pytest.mark.parametrize("model", BUILT_IN)
def test_far_out_blank_and_unseen_values_give_finite_predictions(model):
    rows = X[:5].assign(
        size=[1e39, 1e308, -1e308, np.nan, 0],
        shop=pd.Categorical(["new", None, "new", "s1", "other"]),
        day=np.array(["0001-01-01", "9999-12-31", "NaT", "NaT", "NaT"], "M8[us]"),
        note=pd.array([None, "", "☃", "never seen " * 5000, "\0"], "str"),
    )
    assert np.isfinite(fitted(model).predict(rows)).all()


@pytest.mark.parametrize("model", BUILT_IN)
@pytest.mark.parametrize("rows", [1, 2, 12])
def test_a_model_fits_a_few_rows_and_a_constant_target(model, rows):
    assert np.isfinite(fit(model, X[:rows], Y[:rows]).predict(X[:20])).all()
    assert fit(model, X[:rows], np.full(rows, 3.0)).predict(X[:20]) == pytest.approx(3)


@pytest.mark.parametrize("model", BUILT_IN)
def test_weights_decide_between_rows_that_disagree(model):
    x = pd.DataFrame({"a": np.repeat(np.linspace(0, 1, 10), 40)})
    y, weights = np.tile([10.0, 20.0], 200), np.tile([0.1, 1.9], 200)
    assert fit(model, x, y, weights=weights).predict(x).mean() == pytest.approx(19.6, abs=0.7)
    assert fit(model, x, y, weights=2.0 * (y == 10)).predict(x) == pytest.approx(10)


@pytest.mark.parametrize(
    ("model", "params"),
    [(name, {}) for name in LEARNERS if honours_monotonic(name, {})]
    + [
        ("lightgbm", {"objective": name}) for name in ("l1", "quantile", "mape", "poisson", "huber")
    ],
)
def test_a_monotonic_column_never_turns_the_prediction_back(model, params):
    random = np.random.default_rng(0)
    a, b, c, d = random.uniform(0, 6, (4, 600))
    day = np.datetime64("2020-01-01", "us") + (c * 200).astype("m8[D]")
    x = pd.DataFrame({"shop": X["shop"][:600], "a": a, "b": b, "day": day, "d": d})
    y = 20 + 2 * a + 3 * np.sin(2 * a) - b + 2 * np.cos(3 * b) + np.sin(4 * c) - d / 2
    signs = {"a": 1, "b": -1, "day": 1, "d": 1}
    learner = fit(model, x, y, params, monotonic=signs)
    assert np.mean((learner.predict(x) - y) ** 2) < 0.75 * y.var()
    for name, sign in signs.items():
        grid = x.loc[np.repeat(range(20), 600)].assign(**{name: np.tile(np.sort(x[name]), 20)})
        assert (sign * np.diff(learner.predict(grid).reshape(20, 600)) >= 0).all()


def test_a_model_that_cannot_be_monotonic_says_so():
    assert not honours_monotonic("kernel", {})
    assert not honours_monotonic("lightgbm", {"linear_tree": True})
    assert not honours_monotonic(LinearRegression, {})


def test_linear_is_exact_whatever_the_units_of_a_column():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)) * [1e9, 1, 1e-3]).add_prefix("x")
    y = x.to_numpy() @ [1e-9, 2, 3e3] + 4
    assert fit("linear", x, y).predict(x) == pytest.approx(y)
    assert LinearRegression().fit(x, y).predict(x) != pytest.approx(y)  # The trap.


def test_a_forest_predicts_as_scikit_learn_does():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 4))).add_prefix("x")
    params = {"n_estimators": 5, "max_features": 2, "min_samples_leaf": 1, "random_state": 1}
    learner = fit("extra_trees", x[:400], Y[:400], params)
    encoded = learner.encoder.transform(x)
    theirs = ExtraTreesRegressor(**params).fit(encoded[:400], Y[:400])
    assert learner.predict(x) == pytest.approx(theirs.predict(encoded), rel=1e-12)


def test_the_kernel_model_follows_a_smooth_signal_past_its_exact_size():
    x = pd.DataFrame(np.random.default_rng(0).uniform(-2, 2, (5000, 3)), columns=[*"abc"])
    y = (np.sin(3 * x.a) * x.b).to_numpy()
    assert np.abs(fit("kernel", x[:4000], y[:4000]).predict(x[4000:]) - y[4000:]).mean() < 0.03


def test_a_log_target_is_refused_below_zero_and_capped_above():
    with pytest.raises(ValueError, match="log cannot take a negative target"):
        fit("ridge", X, Y - 100, transform="log")
    far = fit("linear", X, Y, transform="log").predict(X[:1].assign(size=1e9))
    assert far == pytest.approx(2 * Y.max(), rel=0.05)


def test_an_unknown_parameter_gets_its_near_match():
    with pytest.raises(ValueError, match=r'tree has no parameter "max_dept"\. Did you mean "max_d'):
        check_model("tree", {"max_dept": 3})
    with pytest.raises(ValueError, match=r"Set data\.monotonic instead"):
        check_model("extra_trees", {"monotonic_cst": [1]})
    with pytest.raises(ValueError, match="Delete it, or run `fitgate upgrade`"):
        check_model("linear", {"n_jobs": 2})


@pytest.mark.parametrize(
    ("model", "params", "how", "message"),
    [
        ("kernel", {"neighbours": 0}, {}, "of 1 or more"),
        ("network", {"epochs": 0}, {}, "above 0"),
        ("network", {"loss": "rsme"}, {}, 'no loss "rsme"'),
        ("linear", {"positive": True}, {"monotonic": {"size": -1}}, "contradicts"),
        ("lightgbm", {"objective": "mape"}, {}, "a target of 0"),
        ("lightgbm", {"objective": "poisson", "boosting": "rf"}, {}, "rf cannot take"),
        ("mean", {}, {"weights": np.zeros(20)}, "a weight of 0"),
        (lambda: 3, {}, {}, "not a model with fit and predict"),
    ],
)
def test_a_fit_that_makes_no_sense_says_why(model, params, how, message):
    with pytest.raises(ValueError, match=message):
        fit(model, X[:20], np.arange(20), params, **how)


def test_a_new_model_needs_only_a_fit_function_and_a_recipe(monkeypatch):
    def fit_quantile(task, *, level=0.25):
        return Linear(np.zeros(task.x.shape[1]), np.quantile(task.y, level))

    monkeypatch.setitem(BUILT_IN, "quantile", Recipe("", fit_quantile, Encoder("scaled")))
    learner = fit("quantile", X[:101], np.arange(101), {"level": 0.9})
    assert storage.loads(storage.dumps(learner)).predict(X[:1]) == pytest.approx(90)
    assert defaults_of({"model": "quantile", "params": {}}, 101)["level"] == 0.25
    assert not honours_monotonic("quantile", {})
    with pytest.raises(ValueError, match='Did you mean "level"'):
        check_model("quantile", {"levl": 0.5})


def test_a_forest_records_the_defaults_for_the_size_of_its_table():
    small, large = (defaults_of({"model": "extra_trees", "params": {}}, n) for n in (900, 9000))
    assert (small["n_estimators"], small["bootstrap"], large["max_samples"]) == (40, False, 5000)


def test_the_plain_encoder_has_one_column_a_category_and_no_text():
    x = X.drop(columns="day")
    encoder = storage.loads(storage.dumps(Encoder.plain().fit(sample_of(x, Y))))
    assert encoder.transform(x).shape == (len(x), len(x.columns) - 1)
    np.testing.assert_array_equal(encoder.transform(x)[:, 0], x["size"])


def test_a_learner_loads_under_another_package_name(tmp_path, monkeypatch):
    shutil.copytree(Path(storage.__file__).parent, tmp_path / "carried_learners")
    monkeypatch.syspath_prepend(tmp_path)
    content = storage.dumps(fitted("lightgbm"))
    carried = importlib.import_module("carried_learners.storage")
    loaded = carried.loads(content)
    assert type(loaded).__module__.startswith("carried_learners.")
    assert (loaded.predict(X) == fitted("lightgbm").predict(X)).all()
    assert carried.dumps(loaded) == content


def test_built_in_models_predict_without_the_libraries_that_fitted_them(tmp_path):
    for model in BUILT_IN:
        (tmp_path / f"{model}.bin").write_bytes(storage.dumps(fitted(model)))
    X[:3].to_parquet(tmp_path / "rows.parquet")
    script = """
import pathlib, sys, pandas
from fitgate.runtime.storage import loads
for path in pathlib.Path().glob("*.bin"):
    loads(path.read_bytes()).predict(pandas.read_parquet("rows.parquet"))
assert not {"sklearn", "lightgbm"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize("model", ["kernel", "network"])
@pytest.mark.parametrize("rows", [400, 4000])
def test_a_smooth_model_finds_a_wave_across_its_columns_with_no_noise(model, rows):
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 4))).add_prefix("x")
    x = pd.concat([x, x[:100]], ignore_index=True)
    y = 5 + np.sin(x.to_numpy() @ [1, -1, 0.5, 0])
    learner = fit(model, x[200:], y[200:])
    predicted = learner.predict(x[100:200])
    assert np.abs(predicted - y[100:200]).mean() < 0.08
    singly = [learner.predict(x[row : row + 1])[0] for row in range(100, 120)]
    assert singly == pytest.approx(predicted[:20], rel=1e-11)


def test_the_kernel_model_bears_an_exact_line_through_repeated_rows():
    x = pd.DataFrame(np.random.default_rng(0).integers(5, size=(3500, 2)) * 1.0, columns=[*"ab"])
    y = (3 * x.a - x.b).to_numpy()
    assert fit("kernel", x, y, {"steps": 200}).predict(x) == pytest.approx(y, abs=0.03)


def test_a_network_is_not_stopped_in_its_first_passes(monkeypatch):
    steps, step = [], Optimiser.step
    monkeypatch.setattr(Optimiser, "step", lambda *given: steps.append(given[0]) or step(*given))
    x, noise = np.random.default_rng(0).normal(size=(2, 256 * 200))
    fit("network", pd.DataFrame({"x": x}), noise, {"epochs": 2, "width": 8, "learning_rate": 0.1})
    assert steps.count(steps[0]) == 400


@pytest.mark.parametrize(("loss", "level"), [("rmse", 1), ("mae", np.log(2))])
def test_a_network_predicts_the_mean_or_the_median_as_its_loss_asks(loss, level):
    random = np.random.default_rng(0)
    x = pd.DataFrame({"a": random.uniform(size=3000)})
    y = 4 * x.a + random.exponential(size=3000)
    predicted = fit("network", x, y, {"loss": loss, "members": 2}).predict(x)
    assert (predicted - 4 * x.a).mean() == pytest.approx(level, abs=0.1)

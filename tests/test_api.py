"""fitgate from Python."""

import importlib
import pickle
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from projects import CANDIDATES, run, skewed_table
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import fitgate

LINEAR = {"linear": {"model": "linear"}}


class Counted(LinearRegression):
    fits = 0

    def fit(self, x, y):
        type(self).fits += 1
        return super().fit(x, y)


@pytest.fixture(scope="module")
def result():
    return fitgate.compare(skewed_table(), target="price", metric="mae", candidates=CANDIDATES)


def test_compare_gives_the_numbers_of_dvc_repro(result, original):
    for name, parts in original.report("metrics").items():
        for key in ("mae", "rmse", "r2", "gap"):
            for part in ("cv", "test"):
                assert result.leaderboard.loc[name, f"{part}_{key}"] == parts[part][key]
    assert list(result.leaderboard.index) == original.report("selection")["ranking"]
    rows = skewed_table(50, seed=1).set_axis(list("ab") * 25)
    predicted = result.model.predict(rows)
    assert predicted.equals(fitgate.load(original.path / "models/shipped").predict(rows))
    assert list(predicted) == ["prediction", "lower", "upper"]
    assert predicted.index.equals(rows.index)


def test_it_writes_nothing_prints_nothing_and_imports_neither_mlflow_nor_dvc(tmp_path):
    skewed_table(60).to_csv(tmp_path / "t.csv", index=False)
    script = """
import sys, pandas, fitgate
result = fitgate.compare("t.csv", "price", effort="quick", split={"folds": 2}, tracking=None)
result.select("rmse").model.predict(pandas.read_csv("t.csv")), repr(result), result._repr_html_()
print({"mlflow", "dvc"} & set(sys.modules))
"""
    assert run(sys.executable, "-c", script, cwd=tmp_path, FITGATE_JOBS="2") == "set()\n"
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_another_metric_fits_nothing_and_leaves_the_first_result_as_it_was():
    candidates = {"counted": {"model": Counted}, "huber": {"model": "huber"}}
    first = fitgate.compare(skewed_table(), "price", candidates=candidates)
    assert Counted.fits == 5 + 2
    second = first.select("rmse")
    assert len(second.model.predict(skewed_table())) == 400
    assert (first.winner, second.winner, Counted.fits) == ("huber", "counted", 7)
    with pytest.raises(fitgate.FitgateError, match='Did you mean "rmse"'):
        first.select("rsme")


@pytest.mark.parametrize(
    ("ship", "told"), [("all_rows", "all 400 rows"), ("tested", "320 training")]
)
def test_what_ships_has_learnt_from_the_rows_that_the_verdict_names(ship, told):
    rows = skewed_table().drop(columns="zone")
    result = fitgate.compare(rows, "price", candidates=LINEAR, selection={"ship": ship})
    x = rows.drop(columns="price")
    learnt = rows.index if ship == "all_rows" else result.outcome.comparison.dataset.split.train
    expected = LinearRegression().fit(x.iloc[learnt], rows.price[learnt]).predict(x)
    assert result.model.predict(x)["prediction"].tolist() == pytest.approx(expected)
    assert told in result.verdict


def test_the_notebook_view_holds_the_verdict_and_text_stays_text():
    page = fitgate.compare(
        skewed_table(), "price", candidates={"<b>": LINEAR["linear"]}
    )._repr_html_()
    assert "Shipped &lt;b&gt;" in page
    assert "<b>" not in page


def test_a_time_series_gets_the_split_that_init_would_give_it():
    rows = skewed_table().assign(day=pd.date_range("2024-01-01", periods=400))
    result = fitgate.compare(rows, "price", candidates=LINEAR, split={"folds": 3})
    assert result.outcome.comparison.dataset.split.test.tolist() == list(range(320, 400))
    (guess,) = [notice for notice in result.notices if "time series" in notice]
    assert guess in repr(result)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "prize"}, 'Did you mean "price"'),
        ({"splits": {}}, 'Did you mean "split"'),
        ({"split": "time"}, "expected keys and values"),
        ({"selection": "mae"}, "expected keys and values"),
        ({"candidates": {"a": "linear"}}, "as in {model: value}"),
        ({"effort": "fast"}, "no effort"),
        ({"target": None}, "data.target: this key is required"),
    ],
)
def test_a_mistake_gets_one_clear_error(arguments, message):
    with pytest.raises(fitgate.FitgateError, match=message):
        fitgate.compare(skewed_table(), **{"target": "price"} | arguments)


def test_save_replaces_a_model_and_nothing_else(result, tmp_path):
    result.model.save(tmp_path / "model")
    result.select("rmse").model.save(tmp_path / "model")
    assert fitgate.load(tmp_path / "model").card.candidate == "linear"
    (tmp_path / "model/data/sales.csv").write_text("mine")
    (tmp_path / "app").mkdir()
    (tmp_path / "app/requirements.txt").write_text("mine")
    for folder in (tmp_path, tmp_path / "model", tmp_path / "app"):
        with pytest.raises(fitgate.FitgateError, match="other things than a model"):
            result.model.save(folder)
    assert (tmp_path / "model/data/sales.csv").read_text() == "mine"


def test_a_model_takes_one_record_or_an_arrow_table_and_a_result_can_be_pickled(result):
    rows, model = skewed_table(2), pickle.loads(pickle.dumps(result)).select("mae").model
    expected = result.model.predict(rows)
    assert model.predict(pa.Table.from_pandas(rows)).equals(expected)
    assert model.predict(rows.iloc[0].to_dict()).equals(expected[:1])
    assert model.predict(rows.iloc[1]).equals(expected[1:])


def test_candidates_that_differ_only_in_an_object_are_fitted_apart():
    def candidate(function):
        steps = {"functiontransformer__func": function}
        return {"model": make_pipeline(FunctionTransformer(), LinearRegression()), "params": steps}

    candidates = {"a": candidate(lambda x: x[["rooms"]]), "b": candidate(lambda x: x[["size"]])}
    assert fitgate.compare(skewed_table(), "price", candidates=candidates).winner == "b"


def test_a_module_that_changed_after_its_import_does_not_ship(tmp_path, monkeypatch):
    (tmp_path / "drafted.py").write_text("def add(t): return t.assign(size=t['size'] * 2)")
    monkeypatch.syspath_prepend(tmp_path)
    function = importlib.import_module("drafted").add
    (tmp_path / "drafted.py").write_text("def add(t): return t.assign(size=t['size'] * 30)")
    with pytest.raises(fitgate.FitgateError, match="reload it"):
        fitgate.compare(skewed_table(), "price", candidates=LINEAR, data={"features": function})


def test_score_takes_lists_series_and_a_models_frame():
    actual = pd.Series([100, 200, 300, 400, 500])
    blunder = fitgate.score(actual, [100, 200, 300, 400, 550])
    assert (blunder["mae"], blunder["mase"]) == (10, None)
    assert blunder["rmse"] == pytest.approx(22.36068)
    assert fitgate.score(actual, (actual + 10).to_frame("prediction"))["rmse"] == 10
    with pytest.raises(fitgate.FitgateError, match="different orders"):
        fitgate.score(actual, actual[::-1])
    with pytest.warns(UserWarning, match="1 row with a blank"):
        assert fitgate.score([1, 2, None], [2, 4, 9], weights=[3, 1, 1])["mae"] == 1.25
    with pytest.raises(fitgate.FitgateError, match="as many of each"):
        fitgate.score([1, 2], [1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"season": 0}, "1 or more"),
        ({"weights": [1, -1]}, "no weight below 0"),
        ({"history": ["a", "b"]}, "`history` must be one column of numbers"),
    ],
)
def test_score_refuses_an_argument_that_it_cannot_use(arguments, message):
    with pytest.raises(fitgate.FitgateError, match=message):
        fitgate.score([1, 2], [1, 3], **arguments)


def test_a_result_takes_no_pin_and_has_no_model_where_nothing_shipped(result):
    with pytest.raises(fitgate.FitgateError, match="belongs to a project"):
        result.select(pin=1)
    with pytest.raises(fitgate.FitgateError, match="Nothing shipped"):
        _ = result.select(gates={"r2": {"min": 0.999}}).model


@parametrize_with_checks([fitgate.Regressor(candidates=LINEAR, split={"folds": 2})])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_regressor_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_regressor_is_compare_and_takes_labels(result):
    x, y = skewed_table().drop(columns="price"), skewed_table().price
    regressor = fitgate.Regressor("mae", candidates=CANDIDATES)
    assert cross_val_score(fitgate.Regressor(candidates=LINEAR), x, y, cv=2).min() > 0.75
    thawed = pickle.loads(pickle.dumps(regressor.fit(x, y)))
    assert np.array_equal(thawed.predict(x), result.model.predict(x)["prediction"])

"""What a notebook takes from a result: importances, plots and an estimator; and what it adds."""

import pickle
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.inspection import PartialDependenceDisplay, partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import fitgate
from fitgate.training import efforts

LINEAR = {"linear": {"model": "linear"}}
SPLIT = {"method": "random", "folds": 2}
SHOPS = ["north", "<b>&\x1b"]


def homes(rows=300):
    """The price is 5 for each unit of size, 30 for each room and 40 more in the EU."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": np.where(random.random(rows) < 0.2, np.nan, random.uniform(0, 50, rows)),
            "zone": random.choice(["Asia", "EU", "US"], rows),
            "rooms": random.integers(1, 6, rows),
            "size": random.uniform(20, 200, rows),
            "sold": pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 4, rows), "D"),
        }
    )
    price = 5 * table["size"] + 30 * table["rooms"] + 40 * (table["zone"] == "EU")
    return table, (price + random.normal(0, 1, rows)).rename("price")


def curved(rows=120):
    x = np.random.default_rng(0).uniform(-3, 3, rows)
    return pd.DataFrame({"x": x, "y": np.sin(3 * x) + 0.3 * x})


@pytest.fixture(scope="module")
def result():
    x, y = homes()
    return fitgate.compare(x.join(y), "price", candidates=LINEAR, split=SPLIT)


@pytest.fixture(scope="module")
def forecast():
    random, months = np.random.default_rng(0), pd.date_range("2018", periods=48, freq="MS")
    rows = [
        (shop, month, 100 + 2 * at + random.normal(0, noise))
        for shop, noise in zip(SHOPS, (0.2, 2), strict=True)
        for at, month in enumerate(months)
    ]
    return fitgate.compare(
        pd.DataFrame(rows, columns=["shop", "month", "sales"]),
        "sales",
        forecast={"horizon": 3},
        candidates={"huber": {"model": "huber"}, "blend": {"model": "blend"}},
        extra_candidates={"mine": LinearRegression},
    )


def texts(picture):
    return [text.text for text in ElementTree.fromstring(picture.svg).iterfind(".//{*}text")]


def test_importance_is_the_rise_in_mae_with_the_most_important_first(result):
    importance = result.importance["importance"]
    assert list(importance.index[:3]) == ["size", "rooms", "zone"]
    assert sorted(importance.index) == sorted(homes()[0])
    # Two draws from a uniform range differ by a third of it on average.
    assert importance["size"] == pytest.approx(5 * 180 / 3, rel=0.2)


def test_the_report_shows_the_same_importances(result, tmp_path):
    result.report(tmp_path / "report.html")
    table = (tmp_path / "report.html").read_text("utf-8").split('class="features"')[1]
    shown = re.findall(r"<tr><td>(\w+)</td><td>([\d.]+)</td>", table)[:3]
    expected = result.importance["importance"].head(3).to_dict()
    assert {name: float(value) for name, value in shown} == pytest.approx(expected, rel=0.01)


class Rounded(LinearRegression):
    """The second column enters its predictions only as a rounding error."""

    def predict(self, x):
        return (x["x"] * 1000.1 + x["other"] * 1e3) - x["other"] * 1e3


def test_rounding_noise_is_no_importance():
    x, other = np.random.default_rng(0).uniform(1, 2, (2, 200))
    table = pd.DataFrame({"x": x, "other": other, "y": 1000 * x + np.resize([30, -30], 200)})
    allowed = {"allow_leaks": ["x"]}
    result = fitgate.compare(table, "y", candidates={"mine": Rounded()}, split=SPLIT, data=allowed)
    assert result.importance.loc["other", "importance"] == 0
    assert "other" not in texts(result.plots["importance"])


def test_each_plot_is_a_picture_that_holds_its_own_styles(result, forecast):
    assert list(result.plots) == ["predicted", "errors", "histogram", "importance"]
    for picture in [*result.plots.values(), *forecast.plots.values()]:
        svg = ElementTree.fromstring(picture._repr_svg_())
        style = svg.findtext("{http://www.w3.org/2000/svg}style")
        assert set(re.findall(r"var\((--\w+)", picture.svg)) <= set(re.findall(r"(--\w+):", style))
        assert all(
            rule.startswith("svg.plot") for rule in style.strip().splitlines() if "{" in rule
        )
    assert result.plots._repr_html_().count("<img") == 4
    assert next(text for text in texts(result.plots["importance"]) if text in homes()[0]) == "size"


def test_a_plot_is_saved_as_svg_and_under_no_other_name(result, tmp_path):
    result.plots["errors"].save(tmp_path / "errors.svg")
    assert (tmp_path / "errors.svg").read_text("utf-8") == result.plots["errors"].svg
    with pytest.raises(fitgate.FitgateError, match=r"End the file's name in \.svg"):
        result.plots["errors"].save(tmp_path / "errors.png")
    with pytest.raises(KeyError, match='Did you mean "errors"'):
        result.plots["error"]


def test_a_forecast_has_a_plot_of_each_series_the_worst_first(forecast):
    names = [name for name in forecast.plots if name.startswith("series")]
    assert names == [f"series {shop}" for shop in reversed(SHOPS)]
    assert texts(forecast.plots[names[0]])[0].strip() == "<b>&"
    assert {"folds", "test", "coming"} <= set(texts(forecast.plots["series north"]))
    assert "<b>" not in forecast.plots._repr_html_()
    assert list(pickle.loads(pickle.dumps(forecast)).plots) == list(forecast.plots)


def test_the_estimator_predicts_as_the_model_from_frames_arrays_and_lists(result):
    x, estimator = homes(20)[0], result.model.as_estimator()
    expected = result.model.predict(x)["prediction"].to_numpy()
    assert list(estimator.feature_names_in_) == list(x)
    for given in (x, x.iloc[:, ::-1].assign(other=1), x.to_numpy(), x.to_numpy().tolist()):
        np.testing.assert_array_equal(estimator.predict(given), expected)
    with pytest.raises(fitgate.FitgateError, match='an array with 5 columns, "age", "zone"'):
        estimator.predict(x.to_numpy()[:, 1:])


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray])
def test_sklearn_finds_the_true_effects(result, form):
    (x, y), estimator = homes(40), result.model.as_estimator()
    rows = form(x.astype({"rooms": float}))
    found = permutation_importance(estimator, rows, y, n_repeats=1, random_state=0)
    assert list(x.columns[np.argsort(-found.importances_mean)[:2]]) == ["size", "rooms"]
    by_rooms = partial_dependence(estimator, rows, [2])
    np.testing.assert_allclose(np.diff(by_rooms["average"][0]), 30, atol=1)
    by_zone = partial_dependence(estimator, rows, [1], categorical_features=[1])
    np.testing.assert_allclose(np.diff(by_zone["average"][0]), [40, -40], atol=1)


def test_sklearn_draws_numbers_labels_and_whole_numbers_and_varies_dates(result):
    x, estimator = homes(40)[0], result.model.as_estimator()
    options = {"categorical_features": ["zone", "rooms", "sold"], "grid_resolution": 3}
    drawn = PartialDependenceDisplay.from_estimator(
        estimator, x, ["size", "zone", "rooms"], ax=Figure().subplots(), **options
    )
    sizes, prices = drawn.lines_[0, 0].get_data()
    np.testing.assert_allclose(np.diff(prices) / np.diff(sizes), 5, atol=0.1)
    assert np.ptp(partial_dependence(estimator, x, ["sold"], **options)["average"]) < 1


def test_the_estimator_never_learns_again(result):
    (x, y), estimator = homes(20), result.model.as_estimator()
    with pytest.warns(UserWarning, match="`fit` changes nothing"):
        again = clone(estimator).fit(x, -y)
    np.testing.assert_array_equal(again.predict(x), estimator.predict(x))


def test_the_estimator_tells_of_an_unseen_label_once(result, caplog):
    x, y = homes(20)
    x.loc[3, "zone"] = "Mars"
    permutation_importance(result.model.as_estimator(), x, y, n_repeats=1, random_state=0)
    assert caplog.text.count("Mars") == 1


def test_a_forecast_says_that_it_has_no_estimator(forecast):
    with pytest.raises(fitgate.FitgateError, match="A forecast has no scikit-learn estimator"):
        forecast.model.as_estimator()


def members(result, blend):
    comparison = result.outcome.comparison
    return comparison.fit_cache.entry(comparison.fits[blend]).chosen


def test_extra_candidates_join_the_default_ones_and_their_blends(monkeypatch):
    monkeypatch.setattr(efforts, "QUICK", {"linear"})  # The others only take longer.
    extra = {"near": KNeighborsRegressor(2), "stump": {"model": "tree", "params": {"max_depth": 1}}}
    result = fitgate.compare(curved(), "y", effort="quick", extra_candidates=extra, split=SPLIT)
    names = [name for name in result.outcome.comparison.fits if "baseline" not in name]
    assert names == ["linear", "near", "stump", "blend_rmse", "blend_mae"]
    assert members(result, "blend_mae")["near"] > 0.8


def test_extra_candidates_join_a_forecast_and_a_regressor(forecast):
    assert {"huber", "mine"} <= members(forecast, "blend").keys()
    table, extra = curved(), {"near": KNeighborsRegressor(2)}
    regressor = clone(fitgate.Regressor(candidates=LINEAR, extra_candidates=extra, split=SPLIT))
    assert list(regressor.fit(table[["x"]], table["y"]).leaderboard_.index[:2]) == [
        "near",
        "linear",
    ]


def test_an_object_that_cannot_take_labels_is_told_how_to_get_numbers():
    x, y = homes(100)
    extra = {"object": LinearRegression(), "class": LinearRegression}
    result = fitgate.compare(x.join(y), "price", candidates=LINEAR, extra_candidates=extra)
    assert "give the class LinearRegression as `model`" in result.verdict
    assert result.leaderboard.loc["class", "cv_r2"] > 0.99


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"boost": LinearRegression}, 'already a candidate "boost". Give yours another name'),
        ({"blend_mae": LinearRegression}, 'already a candidate "blend_mae"'),
        ({"baseline_mean": LinearRegression}, "baseline_mean is always added"),
        ({"mine": {"modle": "tree"}}, 'extra_candidates.mine: unknown key "modle"'),
        ({"mine": "tree"}, "extra_candidates.mine: expected keys and values, as in {model: "),
        ([LinearRegression()], "extra_candidates: expected keys and values"),
    ],
)
def test_a_wrong_extra_candidate_is_refused_by_name(extra, message):
    with pytest.raises(fitgate.FitgateError, match=re.escape(message)):
        fitgate.compare(curved(), "y", extra_candidates=extra)

"""What a planner takes from a forecast: intervals, quantiles, totals and the backtest."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fitgate
from fitgate.cli import forecast
from fitgate.forecasting.calibration import Origins, calibrate_forecasts
from fitgate.model.packing import pack
from fitgate.report import pages
from fitgate.runtime.errors import FitgateError

MONTHS = pd.period_range("2015-01", periods=84, freq="M").astype("str")
SHOPS, HORIZON, NOISE = 30, 4, 5
Z = 1.645  # The normal distribution's quantile at 0.95.


def shops(seed=0):
    """Two regions of seasonal shops. In the north all err as one; in the south each by itself."""
    random = np.random.default_rng(seed)
    keys = [["north", "south"], range(SHOPS), MONTHS]
    table = pd.MultiIndex.from_product(keys, names=["region", "shop", "month"]).to_frame(False)
    noise = random.normal(0, NOISE, (2, SHOPS, len(MONTHS)))
    noise[0] = 0.95 * noise[0, 0] + 0.3 * noise[0]
    season = 10 * np.sin(np.arange(len(MONTHS)) * np.pi / 6)
    return table.assign(units=(100 + season + noise).ravel())


def compare(table, **settings):
    spec = {"horizon": HORIZON, "time": "month", "series": ["region", "shop"]} | settings
    return fitgate.compare(table, "units", forecast=spec, candidates={"m": {"model": "huber"}})


@pytest.fixture(scope="module")
def result():
    return compare(shops())


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    place = tmp_path_factory.mktemp("model")
    result.model.save(place)
    return str(place)


def half_widths(made):
    return (made.upper - made.lower) / 2


@pytest.mark.parametrize("age", [3, 13, 15, 60])
def test_the_interval_of_a_new_series_holds_whatever_its_age(result, age):
    new = pd.concat(
        shops(seed).query("region == 'south'").assign(region=f"r{seed}") for seed in (1, 2, 3)
    )
    history = new[new.month.isin(MONTHS[-age - HORIZON : -HORIZON])]
    made = result.model.forecast(history).merge(new)
    assert len(made) == 3 * SHOPS * HORIZON
    assert 0.85 <= made.units.between(made.lower, made.upper).mean() <= (0.96 if age == 60 else 1)
    assert half_widths(made).mean() < 3 * Z * NOISE


def test_a_new_series_of_zeros_has_an_interval(result):
    history = pd.DataFrame({"region": "new", "shop": 1, "month": MONTHS[-2:], "units": 0})
    assert (result.model.forecast(history).upper > 1).all()


def test_the_interval_of_a_random_walk_grows_as_the_root_of_the_step():
    table = shops()
    steps = np.random.default_rng(0).normal(size=(2 * SHOPS, len(MONTHS)))
    found = compare(table.assign(units=500 + steps.cumsum(axis=1).ravel()), season=1)
    made = pack(found.outcome.comparison, "m", "all_rows", found.outcome.selection).forecast()
    by_step = half_widths(made).groupby(made.month).mean()
    assert by_step.to_numpy() == pytest.approx(Z * np.sqrt([1, 2, 3, 4]), rel=0.2)


def band_ends(errors):
    """The ends of the 90% band of errors that have a row for each origin."""
    origins, each = errors.shape
    at = Origins(np.repeat(np.arange(origins), each), np.ones(errors.size, int))
    band = calibrate_forecasts(errors.ravel(), at, 0.9)
    return np.concatenate(band.around(np.zeros(1), np.ones(1)))


def test_a_band_keeps_skew_and_a_lasting_shift_and_is_not_set_by_one_origin():
    random = np.random.default_rng(0)
    skewed, noise = random.exponential(size=(6, 2000)) - 1, random.normal(size=(6, 2000))
    assert band_ends(skewed) == pytest.approx(-np.log([0.95, 0.05]) - 1, abs=0.1)
    assert band_ends(noise - 1) == pytest.approx([-1 - Z, -1 + Z], abs=0.1)
    noise[1] *= 3
    assert band_ends(noise)[1] < 1.4 * Z


def test_totals_add_up_and_their_quantiles_never_cross(result):
    each = result.model.forecast(quantiles=[0.1, 0.5])
    for by in (["region"], ["shop"], []):
        totals = result.model.forecast(by=by, quantiles=[0.05, 0.1, 0.5])
        assert list(totals)[: len(by) + 2] == [*by, "month", "prediction"]
        sums = each.groupby([*by, "month"]).prediction.sum()
        assert totals.set_index([*by, "month"]).prediction.to_dict() == pytest.approx(
            sums.to_dict()
        )
        assert totals["q0.05"].equals(totals.lower)
        assert (np.diff(totals[["lower", "q0.1", "q0.5", "upper"]]) > 0).all()
    assert result.model.forecast(by=["shop", "region"], quantiles=[0.1, 0.5]).equals(each)


def test_the_interval_of_a_total_follows_the_correlation_of_its_series(result):
    totals = result.model.forecast(by="region")
    widths = half_widths(totals).groupby(totals.region).mean()
    backtest = result.predictions.groupby(["region", "origin", "step"])[["actual", "m"]].sum()
    squares = ((backtest.actual - backtest.m) ** 2).groupby("region").mean()
    assert widths.tolist() == pytest.approx((Z * squares**0.5).tolist(), rel=0.35)
    assert widths["north"] > 2 * widths["south"]


def test_totals_take_in_series_that_are_new_since_the_backtest(result):
    table = shops()
    later = table[(table.shop == 0) & (table.region == "south")].assign(region="west")
    history = pd.concat([table, later, later.assign(region="south", shop=99)])
    each, totals = (result.model.forecast(history, by=by) for by in (None, ["region"]))
    assert totals.prediction.sum() == pytest.approx(each.prediction.sum())
    alone = (made.query("region == 'west'").upper.tolist() for made in (each, totals))
    assert next(alone) == next(alone)


def test_the_quantiles_of_a_total_make_up_for_summed_medians():
    table = shops()
    skewed = np.random.default_rng(0).exponential(10, len(table))
    total = compare(table.assign(units=skewed), season=1).model.forecast(by=[], quantiles=[0.5])
    assert total["q0.5"].mean() == pytest.approx(2 * SHOPS * 10, rel=0.07)


def test_totals_by_another_column_or_over_other_periods_are_refused(result):
    with pytest.raises(FitgateError, match=r'by "brand".*"region", "shop"'):
        result.model.forecast(by=["brand"])
    table = shops().query("shop < 3 and not (region == 'north' and month > '2021-06')")
    model = compare(table, ends="apart").model
    assert len(model.forecast(by=["region"])) == 2 * HORIZON
    with pytest.raises(FitgateError, match="end at different times"):
        model.forecast(by=[])


@pytest.mark.parametrize(
    ("options", "params", "by"),
    [
        ([], {}, None),
        (["--by", "region"], {"by": ["region"]}, ["region"]),
        (["--by", "shop,region"], {"by": ["shop", "region"]}, None),
        (["--total"], {"total": True}, []),
    ],
)
def test_the_command_and_mlflow_give_the_same_totals(result, folder, tmp_path, options, params, by):
    import mlflow

    expected, out = result.model.forecast(by=by, quantiles=[0.9]), str(tmp_path / "out.csv")
    given = ["--model", folder, "-o", out, "--quantiles", "0.9", *options]
    assert CliRunner().invoke(forecast.command, given).exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv(out), expected)
    served = mlflow.pyfunc.load_model(folder)
    made = served.predict(pd.DataFrame({"month": []}), params=params | {"quantiles": [0.9]})
    pd.testing.assert_frame_equal(made, expected)


def test_the_backtest_joins_to_the_table_and_gives_the_scores(result):
    backtest = result.predictions
    assert list(backtest)[:12] == [
        *("region", "shop", "month", "origin", "step", "part", "fold"),
        *("actual", "prediction", "lower", "upper", "m"),
    ]
    joined = backtest.merge(shops())
    assert (
        joined.actual.tolist() == backtest.actual.tolist() == pytest.approx(joined.units.tolist())
    )
    assert (
        MONTHS.get_indexer(backtest.month) - MONTHS.get_indexer(backtest.origin) == backtest.step
    ).all()
    assert set(backtest.query("part == 'test'").origin) == {MONTHS[-1 - HORIZON]}
    errors = (backtest.prediction - backtest.actual).abs().groupby(backtest.part).mean()
    assert errors.tolist() == pytest.approx(
        result.leaderboard.loc["m", ["cv_mae", "test_mae"]].tolist()
    )
    assert backtest.actual.between(backtest.lower, backtest.upper).mean() == pytest.approx(
        0.9, abs=0.05
    )

    written = pd.read_csv(io.StringIO(pages.render(result.outcome, None)["predictions.csv"]))
    assert written.iloc[:, :6].equals(backtest.iloc[:, :6])
    assert written.predicted.tolist() == pytest.approx(backtest.prediction.tolist())
    assert written.error.tolist() == pytest.approx((backtest.m - backtest.actual).tolist())


def test_the_backtest_keeps_a_keys_name_and_its_file_keeps_a_formula_as_text():
    table = shops().query("shop < 2").replace({"region": {"north": "=1+1"}})
    found = compare(table.rename(columns={"region": "origin"}), series=["origin", "shop"])
    assert set(found.predictions.origin) == {"=1+1", "south"}
    assert set(found.predictions.origin_new) < set(MONTHS)
    written = pages.render(found.outcome, None)["predictions.csv"]
    assert set(pd.read_csv(io.StringIO(written)).origin) == {"'=1+1", "south"}


def test_a_message_names_a_series_as_its_key_is_written():
    rows = pd.DataFrame({"app": "v2.0", "t": [*range(20), *range(21, 40)], "y": range(39)})
    with pytest.raises(FitgateError, match=r'The series "v2\.0" has no row'):
        fitgate.compare(rows, "y", forecast={"horizon": 2, "time": "t", "series": ["app"]})

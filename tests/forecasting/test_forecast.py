"""Forecasts through the Python API: leaks, quantiles, intervals, the champion, and MLflow."""

import logging
import re

import numpy as np
import pandas as pd
import pytest
from growing import failed
from series import sales

import fitgate
from fitgate.model.packing import pack
from fitgate.promotion import champion, compatibility
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.series.features import ORIGIN
from fitgate.training.calibration import calibrate_in_time

FORECAST = {"horizon": 6, "known": ["price", "promo"]}
TREES = {"n_estimators": 10, "learning_rate": 0.3, "early_stopping_round": 0}
ONE = {"combined": {"model": "combined_median"}}
SEVERAL = {
    "huber": {"model": "huber"},
    "boost": {"model": "lightgbm", "params": {"objective": "quantile"} | TREES},
    "blend": {"model": "blend", "loss": "mase"},
}
EVERY_KIND = SEVERAL | {name: {"model": name} for name in ("theta", "ets")}
EVERY_KIND["blend_cost"] = {"model": "blend", "loss": "cost"}
TABLE = sales(periods=112, freq="D", season=7)
DAYS = TABLE.week.unique()
SMALL = sales(1, 3, 70, "D", 7).drop(columns="store")


def days(start, stop):
    return TABLE[TABLE.week.isin(DAYS[start:stop])]


def plans(start, stop):
    return days(start, stop).drop(columns=["units", "visits"])


def compare(table, forecast=FORECAST, candidates=ONE, **sections):
    sections |= {"split": {"folds": 2}}
    return fitgate.compare(table, "units", forecast=forecast, candidates=candidates, **sections)


@pytest.fixture(scope="module")
def result():
    return compare(days(0, 100), candidates=SEVERAL)


def compare_every_kind(table):
    return compare(table, candidates=EVERY_KIND, evaluate={"cost": {"over": 3}}).outcome


@pytest.fixture(scope="module")
def every_kind():
    return compare_every_kind(SMALL)


@pytest.fixture(scope="module")
def without_plans():
    """A model that needs no known columns, and takes a period with no row for zero."""
    table = days(0, 60)[["store", "item", "week", "units"]]
    return compare(table, {"horizon": 6, "gaps": "zero"}).model


@pytest.fixture(scope="module")
def small_champion():
    return compare(SMALL[SMALL.week < DAYS[60]]).model


@pytest.fixture(scope="module")
def of_rows():
    """The same table as `result`'s, as plain rows under a time split."""
    return compare(days(0, 100), None, {"m": {"model": "huber"}})


def test_forecasts_join_to_the_callers_table_and_use_the_plans(result):
    made = result.model.forecast(future=plans(100, 106))
    assert list(made) == ["store", "item", "week", "prediction", "lower", "upper"]
    joined = made.merge(days(100, 106), validate="1:1")
    assert len(joined) == len(made) == 12 * 6
    assert (joined.prediction / joined.units - 1).abs().median() < 0.12
    assert joined.units.between(joined.lower, joined.upper).mean() >= 0.85
    assert made.prediction.between(made.lower, made.upper, inclusive="neither").all()


def test_a_winner_is_held_against_naive_forecasts(result):
    board, wide = result.leaderboard, days(0, 100).units.to_numpy().reshape(12, 100)
    scales = np.abs(wide[:, 7:94] - wide[:, :87]).mean(axis=1, keepdims=True)
    expected = {"baseline_naive": wide[:, 93:94], "baseline_seasonal": wide[:, 87:93]}
    assert set(board.index) == {*SEVERAL, *expected}
    for name, guess in expected.items():
        errors = np.abs(guess - wide[:, 94:])
        assert board.test_mase[name] == pytest.approx((errors / scales).mean())
        assert board.test_wape[name] == pytest.approx(errors.sum() / wide[:, 94:].sum())


@pytest.mark.parametrize("fold", [1, "test"])
def test_scrambling_everything_after_an_origin_changes_no_forecast_from_it(every_kind, fold):
    before, table = every_kind.comparison, SMALL.copy()
    split = before.dataset.split
    rows = split.test if fold == "test" else split.fold(fold)[1]
    origins = before.dataset.rows[ORIGIN].to_numpy()[rows]
    rows, later = rows[origins == origins.min()], table.week > DAYS[origins.min()]

    noise = np.random.default_rng(1).integers(1, 5000, (later.sum(), 2))
    table.loc[later, ["units", "visits"]] = noise
    table.loc[table.week > DAYS[origins.min() + 6], "price"] = 99
    after = compare_every_kind(table).comparison
    assert len(rows) == 3 * 6
    for name in before.fits:
        assert after.held_out(name)[rows] == pytest.approx(before.held_out(name)[rows], rel=1e-9)


@pytest.mark.parametrize("name", EVERY_KIND)
def test_the_tested_fit_forecasts_what_it_was_scored_on(every_kind, name, tmp_path):
    comparison, is_test = every_kind.comparison, SMALL.week >= DAYS[64]
    pack(comparison, name, "tested", every_kind.selection).save(tmp_path)
    future = SMALL[is_test].drop(columns=["units", "visits"])
    made = fitgate.load(tmp_path).forecast(SMALL[~is_test], future)
    assert made.prediction.to_numpy() == pytest.approx(comparison.predictions(name).test)


def test_newer_history_moves_the_forecast_on_and_may_bring_a_series(result):
    whole = result.model.forecast(days(0, 106), plans(106, 112))
    assert set(whole.week) == set(DAYS[106:])
    pd.testing.assert_frame_equal(result.model.forecast(days(100, 106), plans(106, 112)), whole)
    history, future = (
        pd.concat([table, table[table.store == "s0"].assign(store="new")])
        for table in (days(104, 106), plans(106, 112))
    )
    made = result.model.forecast(pd.concat([days(100, 104), history]), future)
    assert len(made[made.store == "new"]) == 4 * 6


def test_mlflow_takes_history_and_plans_as_one_table(result, without_plans, tmp_path):
    import mlflow

    result.model.save(tmp_path / "model")
    served = mlflow.pyfunc.load_model(str(tmp_path / "model"))
    expected = result.model.forecast(days(100, 106), plans(106, 112))
    both = pd.concat([days(100, 106), plans(106, 112)])
    pd.testing.assert_frame_equal(served.predict(both), expected)
    assert set(served.predict(plans(100, 106)).week) == set(DAYS[100:106])

    without_plans.save(tmp_path / "alone")
    made = mlflow.pyfunc.load_model(str(tmp_path / "alone")).predict(pd.DataFrame())
    pd.testing.assert_frame_equal(made, without_plans.forecast())


def test_plans_may_stand_in_the_table_and_a_blank_is_never_zero():
    table = pd.concat([days(0, 60), plans(60, 66)]).drop(index=20)
    table.loc[10, "units"] = np.nan
    model = compare(table, FORECAST | {"gaps": "zero"}).model
    assert set(model.forecast().week) == set(DAYS[60:66])
    assert np.isnan(model.history.units[10])
    assert model.history.units[20] == 0


def test_a_history_of_one_shop_does_not_put_zeros_in_the_others(without_plans, caplog):
    newer = days(60, 66)
    one, every = without_plans.forecast(newer[newer.store == "s0"]), without_plans.forecast(newer)
    pd.testing.assert_frame_equal(one, every[every.store == "s0"], check_categorical=False)
    assert "8 series" in caplog.text


def test_awkward_series_are_forecast_or_named(caplog):
    table = days(0, 60).assign(id=lambda t: t.store + "-" + t.item.astype(str))
    table = table[["id", "week", "units"]]
    table = table[~((table.id == "s0-1") & (table.week > DAYS[30]))]
    table = table[~((table.id == "s0-2") & (table.week < DAYS[59]))]
    table.loc[table.id == "s0-3", "units"] = 0
    table.loc[(table.id == "s0-4") & (table.index % 9 > 0), "units"] = 0
    found = compare(table, {"horizon": 6}, SEVERAL | {"ets": {"model": "ets"}})
    named = {notice.split(",")[0]: re.findall(r'"(s\d-\d)"', notice) for notice in found.notices}
    expected = {"Ended": ["s0-1"], "Too new to be tested": ["s0-2"]}
    assert named.items() >= (expected | {"Mostly zero": ["s0-3", "s0-4"]}).items()
    with caplog.at_level(logging.WARNING):
        made = found.model.forecast().set_index("id")
    assert "s0-1" not in made.index
    assert "s0-1" in caplog.text
    assert (made.prediction["s0-3"] == 0).all()
    assert (made.lower >= 0).all()
    assert (made.upper > made.lower)["s0-2"].all()


def test_selecting_by_cost_ships_the_quantile_that_costs_least():
    table = sales(6, 7, 46, "D", 7)
    settings = {"metric": "cost", "evaluate": {"cost": {"under": 9, "over": 1}}}
    model = compare(table[table.week < DAYS[40]], FORECAST, None, effort="quick", **settings).model
    joined = model.forecast(future=table.drop(columns="units")).merge(table)
    assert (joined.units <= joined.prediction).mean() == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("stop", [60, 62])
def test_a_retrain_ships_and_a_worse_one_does_not(small_champion, stop):
    table, blind_to_prices = SMALL[SMALL.week < DAYS[stop]], {"theta": {"model": "theta"}}
    assert compare(table, champion=small_champion).shipped
    worse = compare(table, candidates=blind_to_prices, champion=small_champion)
    assert (worse.shipped, failed(worse)) == (False, [champion.NAMES["not_worse"]])


def test_a_harder_stretch_alone_does_not_refuse_a_retrain(small_champion):
    table = SMALL[SMALL.week < DAYS[66]].astype({"units": float})
    table.loc[table.week >= DAYS[60], "units"] *= 1.3
    assert compare(table, champion=small_champion).shipped


def test_a_forecast_and_a_model_of_rows_point_to_each_other(result, of_rows):
    with pytest.raises(FitgateError, match="fitgate forecast"):
        result.model.predict(TABLE)
    with pytest.raises(FitgateError, match="--horizon"):
        of_rows.model.forecast()
    assert compatibility.NAME in failed(compare(days(0, 100), champion=of_rows.model))
    back = compare(days(0, 100), None, {"m": {"model": "huber"}}, champion=result.model)
    assert compatibility.NAME in failed(back)


@pytest.mark.parametrize("forecast", [FORECAST, None])
def test_the_users_own_forecast_is_a_baseline(forecast):
    table = days(0, 60).assign(plan=lambda t: t.units * (1 + 0.01 * (t.index % 3)))
    given = {"evaluate": {"baselines": ["plan"]}, "data": {"drop": ["plan"]}}
    given["candidates"] = {"m": {"model": "huber"}}
    found = compare(table, forecast, **given)
    assert found.leaderboard.test_mape["baseline_plan"] == pytest.approx(0.01, abs=0.002)
    assert not found.shipped
    with pytest.raises(FitgateError, match=r'"plan" is blank in 12 rows'):
        compare(table.assign(plan=table.plan.where(table.week < DAYS[59])), forecast, **given)


def test_a_known_column_that_gives_the_target_away_is_refused():
    table = days(0, 60).assign(revenue=lambda t: t.units * 3)
    assert compare(table).shipped
    with pytest.raises(FitgateError, match='"revenue" alone gives'):
        compare(table, {"horizon": 6, "known": ["revenue"]})


def test_settings_that_a_forecast_cannot_follow_are_refused():
    with pytest.raises(FitgateError, match=r"Remove data\.weight"):
        compare(TABLE, data={"weight": "price"})
    with pytest.raises(FitgateError, match="theta needs a `forecast` section"):
        compare(TABLE, None, {"theta": {"model": "theta"}})


def test_a_first_fold_that_is_far_out_does_not_set_the_interval():
    folds, ones = np.repeat(np.arange(4), 200), np.ones(800)
    noise = np.random.default_rng(0).normal(size=800)
    for sizes, worst in (([50, 1, 2, 1], 2), ([3, 1, 2, 1], 3)):
        band = calibrate_in_time(noise * np.repeat(sizes, 200), 0 * ones, ones, 0.9, folds)
        lower, upper = band.around(np.zeros(1), np.ones(1))
        assert upper[0] == -lower[0] == pytest.approx(1.645 * worst, rel=0.15)


def test_under_a_plain_time_split_mase_is_scaled_by_series(of_rows):
    comparison, wide = of_rows.outcome.comparison, days(0, 100).units.to_numpy().reshape(12, 100)
    errors = np.abs(comparison.predictions("m").test.reshape(12, 20) - wide[:, 80:])
    scales = np.abs(np.diff(wide[:, :80])).mean(axis=1, keepdims=True)
    assert of_rows.leaderboard.test_mase["m"] == pytest.approx((errors / scales).mean())


def test_under_a_plain_time_split_intervals_bear_a_drift_that_turns():
    random, time = np.random.default_rng(0), np.arange(600)
    drift = 4 * np.repeat([0, 1, 2, 3, 4, 5, 1.6], [80] * 6 + [120])
    x = random.normal(size=600)
    table = pd.DataFrame({"t": time, "x": x, "y": 50 + 20 * x + drift + random.normal(size=600)})
    by_time = {"method": "time", "column": "t"}
    found = fitgate.compare(table, "y", split=by_time, candidates={"m": {"model": "linear"}})
    assert found.outcome.comparison.scores.candidates["m"].coverage[0].covered >= 0.85


def test_the_users_own_forecast_is_summed_as_the_target_is():
    table = days(0, 40)[["store", "week", "units"]].assign(plan=lambda t: t.units + 1)
    forecast = {"horizon": 3, "series": ["store"], "repeats": "sum"}
    given = {"evaluate": {"baselines": ["plan"]}, "data": {"drop": ["plan"]}}
    found = compare(table, forecast, **given)
    assert found.leaderboard.test_mae["baseline_plan"] == pytest.approx(4)  # One for each item.

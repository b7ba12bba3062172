"""A surprise in the newest rows stops the run, and a person decides."""

import numpy as np
import pandas as pd
import pytest
from growing import GOOD, accepted, changed, compare, table
from series import sales

import fitgate
from fitgate.evaluation.soundness import column_break, target_break

FAULTS = {
    "not loaded": (594, {"y": lambda y: 0 * y}, '"y" are all 0'),
    "partly loaded": (594, {"y": lambda y: 0.6 * y}, '"y" are about 0.59 times their predictions'),
    "another unit": (480, {"y": lambda y: 60 * y}, '"y" are about 60 times those before'),
    "a third in another unit": (402, {"y": lambda y: y / 60}, '"y" are about 0.017 times'),
    "stuck": (540, {"y": lambda y: 0 * y + 50}, '"y" are all 50'),
    "out of step": (480, {"y": np.flip}, '"y" no longer follow the predictions'),
    "negated": (570, {"y": np.negative}, "far from the prediction"),
    "an input blank": (540, {"a": lambda a: a * np.nan}, '"a" are blank'),
    "an input in another unit": (540, {"a": lambda a: a * 10.76}, '"a" are about 11 times'),
}


@pytest.mark.parametrize("split", ["random", "time"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_stretch_stops_a_first_model_and_is_described(fault, split):
    start, change, words = FAULTS[fault]
    result = compare(changed(table(0, 600), start, **change), split=split)
    assert not result.shipped
    assert words in result.verdict.splitlines()[0]


def test_the_refusal_names_the_rows_and_both_ways_on():
    champion = compare(table(0, 540), split="time").model
    rows = changed(table(0, 600), 594, y=lambda y: 0 * y)
    result = compare(rows, GOOD, champion, "time", selection={"champion": "ignore"})
    assert 'the 6 rows of 2024-04-09 (from row 595), the values of "y" are all 0' in result.verdict
    assert "Mend those rows" in result.verdict
    assert result.model is champion
    shipped = accepted(result)
    assert shipped.shipped
    assert f'accept: "{shipped.model.card.fingerprint}"' in result.verdict
    assert "Accepted by selection.accept: in the 6 rows" in shipped.verdict


@pytest.mark.parametrize("split", ["random", "time"])
def test_an_acceptance_covers_its_own_surprise_and_no_later_one(split):
    def doubled(end):
        return changed(table(0, end), 540, y=lambda y: 2 * y)

    huber = {"huber": {"model": "huber"}}
    first = accepted(compare(doubled(600), huber, split=split))
    selection = first.outcome.selection.model_dump(include={"accept"})
    assert not compare(doubled(606), huber, split=split, selection=selection).shipped
    assert compare(doubled(600), huber, first, split).shipped
    assert compare(doubled(606), huber, first, split).shipped
    later = changed(doubled(630), 618, a=lambda a: a * np.nan)
    assert '"a" are blank' in compare(later, huber, first, split, selection=selection).verdict


def test_a_mistyped_year_does_not_become_the_tables_end():
    rows = table(0, 600)
    rows.loc[100, "day"] = pd.Timestamp("2042-01-17")
    assert 'the 1 row of 2042-01-17 (row 101), the values of "day" lie far beyond' in (
        compare(rows, split="time").verdict
    )


def test_an_id_that_is_not_one_is_refused_with_what_to_do():
    with pytest.raises(fitgate.FitgateError, match="Copy it, in quotes, from the refusal"):
        compare(table(0, 100), selection={"accept": True})


@pytest.mark.parametrize("series", [(1, 1), (3, 4)], ids=["one series", "twelve"])
@pytest.mark.parametrize(("factor", "ships"), [(0, False), (0.15, False), (1, True), (1.15, True)])
def test_a_forecasts_last_period_is_checked(series, factor, ships):
    rows = sales(*series, 120, "D", 7).astype({"units": float})
    rows.loc[rows.week == rows.week.max(), "units"] *= factor
    forecast = {"horizon": 6, "known": ["price", "promo"]}
    result = fitgate.compare(rows, "units", forecast=forecast, candidates={"a": {"model": "huber"}})
    assert result.shipped == ships
    assert ships or "of 2021-05-03" in result.verdict


def test_one_store_that_has_not_reported_stops_a_forecast():
    rows = sales(3, 4, 120, "D", 7)[["store", "item", "week", "units"]]
    rows.loc[(rows.store == "s1") & (rows.week == rows.week.max()), "units"] = 0
    candidates = {"a": {"model": "huber"}}
    result = fitgate.compare(rows, "units", forecast={"horizon": 6}, candidates=candidates)
    assert not result.shipped
    assert "include 4 that are 0" in result.verdict


@pytest.mark.parametrize("by", ["y", "a", "spare"])
@pytest.mark.parametrize("ascending", [True, False])
def test_a_sorted_file_is_no_surprise(by, ascending):
    rows = table(0, 600).assign(y=lambda t: np.exp(t.y / 5 - 10), a=lambda t: np.exp(2 * t.a - 20))
    rows.loc[::20, "a"] = np.nan
    result = compare(rows.sort_values(by, ascending=ascending), {"b": {"model": "lightgbm"}})
    assert result.shipped, result.verdict


def test_an_input_that_does_not_matter_may_go_blank():
    assert compare(changed(table(0, 600), 500, spare=lambda s: s * np.nan), split="time").shipped


@pytest.mark.parametrize("rows", [40, 400, 4000])
@pytest.mark.parametrize("kind", ["normal", "long tail", "counts", "mostly zero", "around zero"])
def test_sound_rows_seldom_raise_an_alarm(kind, rows):
    alarms, starts = 0, np.arange(rows)
    for random in map(np.random.default_rng, range(60)):
        mean = np.exp(random.normal(0, 0.5, rows))
        actual, predicted = {
            "normal": (10 * mean + random.normal(size=rows), 10 * mean),
            "long tail": (mean * random.lognormal(0, 1, rows), mean),
            "counts": (random.poisson(mean).astype(float), mean),
            "mostly zero": (mean * random.exponential(5, rows) * (random.random(rows) < 0.2), mean),
            "around zero": (np.log(mean) + random.normal(size=rows), np.log(mean)),
        }[kind]
        found = target_break(actual, predicted, starts, in_time=True)
        alarms += bool(found or column_break(pd.Series(actual), starts))
    assert alarms <= 3


@pytest.mark.parametrize(("split", "wrong"), [("given", [300]), ("time", [490])])
def test_wrong_targets_among_the_test_rows_do_not_ship_in_the_fit_on_all_rows(split, wrong):
    rows = table(0, 600)
    rows.loc[wrong, "y"] *= 200
    result = compare(rows, split=split)
    assert not result.shipped
    assert "Look for wrong targets among the test rows, first on row " in result.verdict


@pytest.mark.parametrize("model", ["lightgbm", "kernel", "extra_trees", "network"])
def test_a_handful_of_recent_rows_does_not_steer_the_future(model):
    rows, later = changed(table(0, 1500), 1494, y=lambda y: y - 12), table(1500, 1800)
    result = compare(rows, {"a": {"model": model}}, split="time")
    assert abs(fitgate.score(later.y, result.model.predict(later))["bias"]) < 12 / 6


def test_one_test_window_does_not_veto_a_forecast_that_wins_over_all():
    rows = sales(2, 3, 120, "D", 7)[["store", "item", "week", "units"]].astype({"units": float})
    days = np.sort(rows.week.unique())
    rows.loc[rows.week.isin(days[-3:]), "units"] = np.repeat(
        rows.units[rows.week == days[-4]], 3
    ).to_numpy()
    result = fitgate.compare(
        rows, "units", forecast={"horizon": 3}, candidates={"a": {"model": "huber"}}
    )
    assert result.leaderboard.test_mae["baseline_naive"] == 0
    assert result.shipped, result.verdict

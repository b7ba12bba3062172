"""A worse model never ships: the winner against the baselines and against the champion."""

import numpy as np
import pandas as pd
import pytest
from fitgate.shipping.evidence import Evidence

import fitgate

GOOD = {"good": {"model": "linear"}}
STUMP = {"stump": {"model": "tree", "params": {"max_depth": 1}}}
MEMORISER = {"memoriser": {"model": "tree"}}
SPLITS = {
    "random": {"method": "random"},
    "stable": {"method": "stable", "column": "key"},
    "group": {"method": "group", "column": "shop"},
    "time": {"method": "time", "column": "day"},
    "given": {"method": "given", "column": "part"},
}


def table(start, end, drift=0.0):
    """Rows `start` to `end` of one endless table."""
    n = np.arange(start, end)
    a, b, c, noise = np.random.default_rng(0).normal(size=(end, 4))[start:].T
    y = 50 + (3 + drift * n / 1000) * a + 2 * b + c + noise
    rows = pd.DataFrame({"a": a, "b": b, "c": c, "y": y, "key": [f"k{i}" for i in n]})
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(n // 2, "D")
    return rows.assign(shop=n // 5, day=day, part=np.where(n % 5 == 0, "test", "train"))


def ratings(start, end):
    rows = table(start, end)
    return rows.assign(y=((rows.y - 50) / 2 + 5.5).round().clip(1, 10))


def compare(rows, candidates, champion=None, split="random", target="y", **sections):
    how = SPLITS[split]
    unused = [name for name in ("key", "shop", "day", "part") if name != how.get("column")]
    data = {"drop": unused} | sections.pop("data", {})
    return fitgate.compare(
        rows, target, candidates=candidates, split=how, data=data, champion=champion, **sections
    )


def damaged(model):
    return fitgate.Model({n: b"" if n.endswith(".model") else c for n, c in model.files.items()})


def assert_refused(result, champion):
    assert not result.shipped
    assert result.model is champion
    assert "set selection.champion to ignore" in result.verdict


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("rows", [(0, 500), (0, 550), (200, 700), (500, 1000)], ids=str)
def test_a_duel_is_held_under_every_split_as_the_table_grows_or_rolls(split, rows):
    champion = compare(table(0, 500), GOOD, split=split).model
    worse = compare(table(*rows), STUMP, champion, split)
    assert_refused(worse, champion)
    assert "clearly worse than the champion" in worse.verdict
    assert "held out from both" in worse.verdict
    assert compare(table(*rows), {"alike": {"model": "ridge"}}, champion, split).shipped


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("ship", ["all_rows", "tested"])
def test_a_champion_that_knows_its_rows_by_heart_gains_nothing_from_it(split, ship):
    champion = compare(table(0, 500), MEMORISER, split=split, selection={"ship": ship}).model
    result = compare(table(0, 540)[::-1], GOOD, champion, split, selection={"champion": "better"})
    assert result.shipped


@pytest.mark.parametrize("make", [table, ratings])
def test_rows_exported_again_with_a_changed_column_are_not_new_to_the_champion(make):
    champion = compare(make(0, 500), MEMORISER).model
    again = compare(make(0, 600).assign(a=lambda t: t.a + 1e-4)[::-1], GOOD)
    unseen = Evidence(champion, again.outcome.comparison).unseen
    assert unseen.tolist() == [True] * 100 + [False] * 500


def test_a_group_that_the_champion_saw_is_not_new_to_it():
    champion = compare(table(0, 500), GOOD, split="group").model
    later = compare(table(500, 1000).assign(shop=lambda t: t.shop - 50), GOOD, split="group")
    unseen = Evidence(champion, later.outcome.comparison).unseen
    assert unseen.tolist() == [False] * 250 + [True] * 250


def test_an_equal_rating_does_not_make_a_row_seen():
    champion = compare(ratings(0, 1000), GOOD).model
    result = compare(ratings(300, 1300), STUMP, champion)
    assert_refused(result, champion)
    assert Evidence(champion, result.outcome.comparison).unseen.sum() == 300


@pytest.mark.parametrize("rows", [(0, 500), (500, 1000)], ids=["same rows", "new rows"])
@pytest.mark.parametrize("obstacle", ["does not load", "lost a column"])
def test_a_champion_that_cannot_predict_is_judged_by_what_it_stored(obstacle, rows):
    champion, later = compare(table(0, 500), GOOD).model, table(*rows)
    if obstacle == "does not load":
        champion = damaged(champion)
    else:
        later = later.rename(columns={"a": "renamed"})
    assert_refused(compare(later, STUMP, champion), champion)
    equal = compare(later, {"alike": {"model": "ridge"}}, champion)
    assert equal.shipped
    assert "not clearly worse than the champion" in equal.verdict


def test_with_nothing_to_compare_on_the_run_stops_and_one_setting_overrides():
    champion = compare(table(0, 500), GOOD).model
    other = compare(
        table(0, 500).drop(columns="y").assign(z=lambda t: t.a**3), GOOD, champion, target="z"
    )
    assert_refused(other, champion)
    assert 'it predicts another target, "y"' in other.verdict
    assert other.select(champion="ignore").shipped


def test_a_renamed_target_is_still_compared():
    champion = compare(table(0, 500), GOOD).model
    result = compare(table(0, 500).rename(columns={"y": "z"}), STUMP, champion, target="z")
    assert "clearly worse" in result.verdict


def test_under_another_kind_of_split_the_champions_recipe_stands_in_for_it():
    champion = compare(table(0, 500), GOOD, data={"drop": ["key", "shop", "part", "day"]}).model
    assert "as refitted today" in compare(table(0, 500), GOOD, champion, "group").verdict
    assert_refused(compare(table(0, 500), STUMP, champion, "group"), champion)


def test_an_undefined_score_cannot_replace_a_champion():
    rows = table(0, 500).assign(y=lambda t: np.exp(t.a / 2 + t.y / 50))
    logged = {"logged": {"model": "linear", "target_transform": "log"}}
    champion = compare(rows, logged, split="given").model
    rows.loc[rows.a < -1.3, "part"] = "test"  # Where a line runs below zero.
    settings = {
        "data": {"allow_negative": True},
        "selection": {"metric": "rmsle", "champion": "better"},
    }
    result = compare(rows, GOOD, champion, "given", **settings)
    assert np.isnan(result.leaderboard.loc["good", "test_rmsle"])
    assert (result.winner, result.shipped, result.model) == ("good", False, champion)


def test_a_winner_that_loses_to_a_baseline_on_the_test_rows_is_refused():
    rows = table(0, 500)
    rows.loc[400:, "y"] = 100 - rows.y
    result = compare(rows, GOOD, split="time", selection={"champion": "ignore"})
    assert "good won, but the winner is clearly worse than baseline_" in result.verdict
    with pytest.raises(fitgate.FitgateError, match="Nothing shipped"):
        _ = result.model


@pytest.mark.parametrize(("split", "wrong"), [("given", [500]), ("time", range(500, 530))])
def test_wrong_targets_among_the_test_rows_do_not_ship_in_the_fit_on_all_rows(split, wrong):
    champion, rows = compare(table(0, 500), GOOD, split=split).model, table(0, 530)
    rows.loc[wrong, "y"] *= 100
    result = compare(rows, GOOD, champion, split)
    assert (result.shipped, result.model) == (False, champion)
    assert "Look for wrong targets among the test rows, first on row 5" in result.verdict
    assert result.select(ship="tested").shipped


def test_a_real_shift_in_the_latest_rows_is_learnt():
    rows = table(0, 500).assign(y=lambda t: t.y + 8 * (t.index >= 400))
    assert compare(rows, GOOD, split="time").shipped


def test_one_wild_row_does_not_hide_a_worse_model():
    rows, by_rmse = table(0, 500), {"metric": "rmse", "ship": "tested"}
    rows.loc[0, "y"] *= 1000
    champion = compare(rows, GOOD, split="given", selection=by_rmse).model
    assert_refused(compare(rows, STUMP, champion, "given", selection=by_rmse), champion)


def test_new_rows_count_for_as_many_as_they_are():
    champion = compare(table(0, 1000), GOOD).model
    assert compare(
        table(0, 1500).assign(y=lambda t: t.y + 3 * (t.index >= 1000)), GOOD, champion
    ).shipped


def test_in_time_a_champion_gains_nothing_from_having_seen_later_rows():
    def stepped(end):
        return table(0, end).assign(y=lambda t: t.y + 12 * (t.index >= 850))

    forest = {"forest": {"model": "extra_trees"}}
    champion = compare(stepped(1000), forest, split="time").model
    assert compare(stepped(1050), {"other": {"model": "random_forest"}}, champion, "time").shipped


def test_in_time_a_few_known_rows_do_not_outvote_many_new_ones():
    champion = compare(table(0, 1000), GOOD, split="time").model
    assert_refused(compare(table(0, 1224).drop(columns="c"), GOOD, champion, "time"), champion)


@pytest.mark.parametrize(
    "export",
    [lambda t: t.round(3), lambda t: t.round(3)[::-1], lambda t: t.assign(y=t.y * 1.2)],
    ids=["rounded", "rounded and sorted", "another unit"],
)
def test_the_same_rows_in_another_spelling_are_not_new_to_the_champion(export):
    champion, rows = (
        compare(table(0, 500), MEMORISER).model,
        export(table(0, 500).astype({"day": str})),
    )
    assert compare(rows, MEMORISER, champion).shipped
    assert_refused(compare(rows, STUMP, champion), champion)


def test_a_target_in_smaller_units_makes_no_model_better():
    champion = compare(table(0, 500), GOOD).model
    assert_refused(compare(table(0, 600).assign(y=lambda t: t.y / 1000), STUMP, champion), champion)


def test_fewer_folds_do_not_count_against_the_same_recipe():
    rows, unused = table(0, 2000), {"drop": ["key", "shop", "day", "part"]}
    champion, split = (
        compare(rows, MEMORISER).model,
        {"method": "random", "folds": 2, "test_size": 0.5},
    )
    result = fitgate.compare(
        rows, "y", candidates=MEMORISER, data=unused, split=split, champion=champion
    )
    assert result.shipped


@pytest.mark.parametrize("split", ["random", "time"])
def test_twelve_monthly_retrains_on_a_moving_table_never_ship_a_worse_model(split):
    def error(model, rows):
        return fitgate.score(rows.y, model.predict(rows))["mae"]

    champion = compare(table(0, 600, drift=1), GOOD, split=split).model
    for month in range(1, 13):
        rows = table(80 * month, 600 + 80 * month, drift=1)
        future = table(600 + 80 * month, 900 + 80 * month, drift=1)
        is_spoilt = month % 3 == 0  # An export in which one column is out of step.
        rows = rows.assign(b=rows.b.to_numpy()[::-1]) if month % 6 == 0 else rows
        result = compare(rows, STUMP if month % 6 == 3 else GOOD | STUMP, champion, split)
        assert result.shipped != is_spoilt, result.verdict
        assert error(result.model, future) <= 1.03 * error(champion, future)
        champion = result.model

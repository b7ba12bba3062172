"""The winner against the champion: its own rows, its inputs, its recipe and its record."""

import numpy as np
import pytest
from growing import ALIKE, GOOD, SPLITS, STUMP, changed, compare, failed, faults, table
from projects import ROOT
from sklearn.linear_model import LinearRegression

import fitgate
from fitgate.promotion import compatibility, old_rows


class Biased(LinearRegression):
    """With errors of deviation 1, its RMSE is that of a line times 1 + `worse`."""

    def __init__(self, worse=0.0):
        super().__init__()
        self.worse = worse

    def predict(self, x):
        return super().predict(x) + np.sqrt((1 + self.worse) ** 2 - 1)


def worse_by(share):
    return {"line": {"model": Biased, "params": {"worse": share}}}


def assert_refused(result, champion, words):
    assert not result.shipped
    assert result.model is champion
    assert words in result.verdict


@pytest.fixture(scope="module")
def champions():
    return {split: compare(table(0, 600), split=split).model for split in SPLITS}


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("rows", [(0, 600), (0, 660), (200, 800), (600, 1200)], ids=str)
def test_a_worse_model_stops_and_an_equal_one_ships_as_the_table_moves(champions, split, rows):
    champion = champions[split]
    worse = compare(table(*rows), worse_by(0.4), champion, split)
    assert_refused(worse, champion, "clearly worse than the champion")
    assert compare(table(*rows), ALIKE, champion, split).shipped


def test_the_verdict_gives_the_figures_that_numpy_does(champions):
    result = compare(table(0, 600), STUMP, champions["random"])
    errors = [
        np.abs(each.outcome.comparison.held_out(each.winner) - table(0, 600).y).mean()
        for each in (result, compare(table(0, 600)))
    ]
    assert f"MAE {errors[0]:.3f} against {errors[1]:.4f}" in result.verdict
    assert f"({errors[0] / errors[1] - 1:+.1%}; the tolerance is 10%" in result.verdict


@pytest.mark.parametrize("tolerance", [0.5, "50%"])
def test_the_tolerance_is_the_users_to_set(champions, tolerance):
    result = compare(table(0, 600), worse_by(0.3), champions["random"])
    assert not result.shipped
    assert result.select(tolerance=tolerance).shipped
    with pytest.raises(fitgate.FitgateError, match="or write 10%"):
        result.select(tolerance=10)


@pytest.mark.parametrize("split", ["random", "time"])
def test_a_year_of_retrains_on_sound_rows_all_ship(split):
    champion, boost = None, GOOD | {"boost": {"model": "lightgbm"}}
    for month in range(13):
        champion = compare(table(0, 200 + 30 * month, drift=3), boost, champion, split)
        assert champion.shipped, champion.verdict


@pytest.mark.parametrize("split", ["random", "time"])
def test_twelve_retrains_on_a_moving_table_ship_the_sound_ones_alone(split):
    champion = compare(table(0, 600, drift=1), split=split).model
    for month in range(1, 13):
        rows = table(80 * month, 600 + 80 * month, drift=1)
        rows = changed(rows, 0, b=np.flip) if month % 6 == 0 else rows
        result = compare(rows, STUMP if month % 6 == 3 else GOOD | STUMP, champion, split)
        assert result.shipped == bool(month % 3), result.verdict
        champion = result.model


@pytest.mark.parametrize("split", ["random", "time"])
def test_a_hard_new_month_does_not_count_against_the_winner(champions, split):
    noise = np.random.default_rng(1).normal(0, 2, 120)
    rows = changed(table(0, 720), 600, y=lambda y: y + noise)
    assert compare(rows, GOOD, champions[split], split).shipped


@pytest.mark.parametrize("split", ["random", "time"])
def test_a_moderate_shift_ships_and_is_learnt(champions, split):
    rows, later = (changed(table(0, end), 600, y=lambda y: 1.15 * y) for end in (720, 900))
    result = compare(rows, GOOD | {"boost": {"model": "lightgbm"}}, champions[split], split)
    assert result.shipped, result.verdict
    new, old = (
        fitgate.score(later.y[720:], model.predict(later[720:]))["mae"]
        for model in (result.model, champions[split])
    )
    assert new < 0.9 * old


@pytest.mark.parametrize("split", ["random", "time"])
@pytest.mark.parametrize("change", [lambda y: y * 1000, np.log, lambda y: y / 1.2, lambda y: y + 9])
def test_a_target_on_another_scale_stops_the_run(champions, split, change):
    rows = changed(table(0, 660), 0, y=change)
    result = compare(rows, GOOD, champions[split], split)
    assert old_rows.NAME in failed(result)
    assert result.select(champion="ignore").shipped
    assert result.select(champion="better").outcome.action == "stop"


def test_a_target_on_another_scale_stops_the_run_with_no_row_in_common(champions):
    rows = changed(table(600, 1200), 0, y=lambda y: y / 2)
    assert faults(compare(rows, GOOD, champions["random"])) == [("y", "unit")]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda a: a * 2.54, '"a" are about 2.5 times'),
        (np.flip, '"a" explains'),
        (lambda a: a * np.nan, '"a" are blank'),
    ],
)
@pytest.mark.parametrize("split", ["random", "time"])
def test_an_input_that_has_changed_throughout_is_named(champions, split, change, words):
    result = compare(changed(table(0, 660), 0, a=change), GOOD, champions[split], split)
    (check,) = (c for c in result.outcome.decision.refusals if c.name == old_rows.NAME)
    assert words in check.detail


@pytest.mark.parametrize("split", ["random", "time"])
def test_a_table_that_is_too_good_to_be_true_stops_the_run(champions, split):
    rows, champion = table(0, 660), champions[split]
    noise = rows.y - 20 - 3 * rows.a - 2 * rows.b - rows.c
    with_hindsight = compare(rows.assign(c=rows.c + 0.8 * noise), GOOD, champion, split)
    assert failed(with_hindsight) == [old_rows.NAME]
    settled = rows.assign(settled=noise + rows.spare / 5)
    assert failed(compare(settled, GOOD, champion, split)) == [compatibility.NAME]
    assert compare(settled, GOOD, champion, split, data={"types": {"settled": "number"}}).shipped


@pytest.mark.parametrize("split", ["random", "time"])
@pytest.mark.parametrize("end", [660, 1000])
def test_a_filter_that_loses_the_top_of_an_input_stops_the_run(champions, split, end):
    rows = table(0, end)
    result = compare(rows[rows.a < rows.a.quantile(0.7)], GOOD, champions[split], split)
    assert failed(result) == [old_rows.NAME]


@pytest.mark.parametrize("split", ["random", "time"])
@pytest.mark.parametrize("order", ["key", "c"])
def test_a_few_corrections_and_a_window_that_rolls_on_ship_in_any_order(champions, split, order):
    corrected = table(0, 660).drop(index=[5, 300, 599])
    corrected.loc[[50, 400], "y"] += 1
    for rows in (corrected, table(60, 660)):
        rows = rows if order == "key" else rows.sort_values(order)
        result = compare(rows, GOOD, champions[split], split)
        assert result.shipped, result.verdict


def test_old_rows_that_were_changed_are_found_in_another_order(champions):
    rows = changed(table(0, 660), 0, y=lambda y: y / 1.2).sort_values("c")
    assert failed(compare(rows, GOOD, champions["random"])) == [old_rows.NAME]


def test_a_column_that_was_constant_may_begin_to_vary():
    rows = table(0, 720).assign(year=np.arange(720) // 600)
    assert compare(rows, GOOD, compare(rows[:600])).shipped


def test_labels_that_have_all_changed_are_named():
    def zoned(end, labels):
        rows = table(0, end)
        return rows.assign(b=np.where(rows.b > 0, *labels))

    champion = compare(zoned(600, ("north", "south"))).model
    assert faults(compare(zoned(660, ("N", "S")), GOOD, champion)) == [("b", "labels")]


def test_an_input_that_does_not_matter_may_change(champions):
    rows = changed(table(0, 660), 0, spare=lambda spare: spare * 2)
    assert compare(rows, GOOD, champions["time"], "time").shipped


@pytest.mark.parametrize(
    ("split", "rows", "words"),
    [
        ("time", (0, 594), "the table ends at 2024-04-08, and the champion's at 2024-04-09"),
        ("random", (0, 520), "the table has 520 rows, and the champion's had 600"),
        ("random", (300, 650), "the table has 350 rows"),
    ],
)
def test_an_older_or_much_shorter_table_stops_the_run(champions, split, rows, words):
    assert_refused(compare(table(*rows), GOOD, champions[split], split), champions[split], words)


def test_the_table_of_an_earlier_champion_stops_the_run(champions):
    champion = compare(table(600, 1200), GOOD, champions["random"]).model
    assert_refused(compare(table(0, 600), GOOD, champion), champion, "that of an earlier model")


def test_dropping_a_column_and_taking_it_back_is_no_older_table(champions):
    without = compare(table(0, 600).drop(columns="spare"), GOOD, champions["random"])
    assert without.shipped
    assert compare(table(0, 600), GOOD, without, data={"types": {"spare": "number"}}).shipped


def test_another_target_stops_the_run(champions):
    result = compare(
        table(0, 660).rename(columns={"y": "z"}), GOOD, champions["random"], target="z"
    )
    assert_refused(result, champions["random"], 'the champion predicts another target, "y"')


def test_a_champion_that_does_not_load_is_met_by_its_record(champions):
    files = champions["random"].files
    champion = fitgate.Model({n: b"" if n.endswith(".model") else c for n, c in files.items()})
    assert_refused(compare(table(0, 660), STUMP, champion), champion, "clearly worse")
    assert compare(table(0, 660), ALIKE, champion).shipped
    assert failed(compare(table(0, 300), GOOD, champion)) == [old_rows.NAME]


def test_under_another_kind_of_split_only_the_champions_recipe_can_stand_for_it(champions):
    champion = champions["random"]
    assert "as retrained today" in compare(table(0, 600), GOOD, champion, "group").verdict
    assert_refused(compare(table(0, 600), ALIKE, champion, "group"), champion, "cannot be compared")


def test_a_winner_behind_the_champions_recipe_stops():
    champion = compare(table(0, 600)).model
    simplest = {"prefer": "simplest", "margin": "900%", "gates": {"mae": {"min": 1.5}}}
    result = compare(table(0, 600), STUMP | GOOD, champion, selection=simplest)
    assert_refused(result, champion, "clearly worse than the champion as retrained today")


def test_a_winner_that_fails_on_the_test_rows_yields_to_the_champions_candidate():
    def bent(end):
        """A curve in `b`, which a line misses; and in the test, `a` where no tree has been."""
        rows = changed(table(0, end), 800, a=lambda a: a + 15, y=lambda y: y + 45)
        return rows.assign(y=rows.y + 4 * rows.b.abs())

    both, champion = GOOD | {"boost": {"model": "lightgbm"}}, compare(bent(800), split="time")
    result = compare(bent(1000), both, champion, "time")
    decision = result.outcome.decision
    assert (result.shipped, decision.best, result.winner) == (True, "boost", "good")
    assert compare(bent(1000), both, result, "time").model is result.model


def test_fewer_folds_do_not_count_against_the_same_recipe():
    deep = {"deep": {"model": "tree"}}
    champion = compare(table(0, 2000), deep).model
    assert compare(table(0, 2000), deep, champion, folds={"folds": 2, "test_size": 0.5}).shipped


def test_a_champion_is_met_by_prices_that_it_was_never_scored_by(champions):
    settings = {"evaluate": {"cost": {"under": 9}}, "selection": {"metric": "cost"}}
    high = compare(table(0, 660), worse_by(0.5), champions["random"], **settings)
    assert high.shipped  # Predicting too high is now the cheaper mistake.
    assert "by its record" in high.verdict
    assert not compare(table(0, 660), STUMP, champions["random"], **settings).shipped


def test_better_ships_a_clear_gain_and_keeps_the_champion_otherwise():
    champion, better = compare(table(0, 600), worse_by(0.4)).model, {"champion": "better"}
    assert compare(table(0, 660), GOOD, champion, selection=better).shipped
    for candidates in (worse_by(0.4), STUMP):
        result = compare(table(0, 660), candidates, champion, selection=better)
        assert (result.outcome.action, result.model) == ("keep", champion)


def test_a_lead_over_the_champions_recipe_is_clear_when_it_is_small_but_steady():
    champion, better = compare(table(0, 2000), worse_by(0.04)).model, {"champion": "better"}
    assert compare(table(0, 2000), GOOD | worse_by(0.04), champion, selection=better).shipped


@pytest.mark.slow
@pytest.mark.parametrize("split", [*SPLITS, "forecast"])
def test_the_benchmarks_worse_models_do_not_ship(split, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import gate

    for rows, worse in ((200, 0.5), (1000, 0.2)):
        assert gate.shipped_shares(split, rows, worse, 3) == [0, 1]

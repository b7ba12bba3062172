"""The winner against the champion: the same question, its track record, and its recipe."""

import numpy as np
import pytest
from growing import ALIKE, GOOD, SPLITS, STUMP, accepted, changed, compare, table
from projects import ROOT
from sklearn.linear_model import LinearRegression

import fitgate
from fitgate.config import Cost
from fitgate.evaluation.metric import Actuals
from fitgate.evaluation.metrics import metric_table
from fitgate.evaluation.periods import HeldOut, Ratio

METRICS = metric_table(Cost())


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
def test_twelve_small_losses_add_up_to_one_tolerance_at_most(split, tmp_path):
    champion, loss = compare(table(0, 2000), worse_by(0), split=split).model, 0
    for month in range(1, 13):
        champion.save(tmp_path)
        worse = 1.03 * (1 + loss) - 1
        result = compare(table(0, 2000 + 30 * month), worse_by(worse), tmp_path, split)
        champion, loss = result.model, worse if result.shipped else loss
    assert 0.02 < loss < 0.1
    assert "with earlier losses" in result.verdict
    assert accepted(result).model.lineage.loss == 0


def test_a_loss_within_the_tolerance_does_not_stop_the_equal_retrains_after_it():
    champion = compare(table(0, 2000), worse_by(0)).model
    for rows in (2000, 2030, 2060):
        result = compare(table(0, rows), worse_by(0.08), champion)
        assert result.shipped, result.verdict
        champion = result.model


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
    assert_refused(result, champions[split], '"y" has another scale')
    assert result.select(champion="ignore").shipped
    assert result.select(champion="better").outcome.action == "stop"


def test_a_target_on_another_scale_stops_the_run_with_no_row_in_common(champions):
    rows = changed(table(600, 1200), 0, y=lambda y: y / 2)
    assert_refused(compare(rows, GOOD, champions["random"]), champions["random"], "another scale")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda a: a * 2.54, '"a" is about 2.5 times what the champion learnt from'),
        (np.flip, "as if it were out of step"),
        (lambda a: a * np.nan, '"a" is blank in every row'),
    ],
)
def test_an_input_that_has_changed_throughout_is_named(champions, change, words):
    rows = changed(table(0, 660), 0, a=change)
    assert_refused(compare(rows, GOOD, champions["time"], "time"), champions["time"], words)


def test_labels_that_have_all_changed_are_named():
    def zoned(end, labels):
        rows = table(0, end)
        return rows.assign(b=np.where(rows.b > 0, *labels))

    champion = compare(zoned(600, ("north", "south"))).model
    assert_refused(
        compare(zoned(660, ("N", "S")), GOOD, champion), champion, '"b" has other labels'
    )


def test_an_input_that_does_not_matter_may_change(champions):
    rows = changed(table(0, 660), 0, spare=lambda spare: spare * 100)
    assert compare(rows, GOOD, champions["time"], "time").shipped


@pytest.mark.parametrize(
    ("split", "rows", "words"),
    [
        ("time", (0, 594), "the table ends at 2024-04-08, and the champion's at 2024-04-09"),
        ("random", (0, 550), "the table has 550 rows, and the champion's had 600"),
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
    assert compare(table(0, 600), GOOD, without).shipped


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


def test_under_another_kind_of_split_only_the_champions_recipe_can_stand_for_it(champions):
    champion = champions["random"]
    assert "as retrained today" in compare(table(0, 600), GOOD, champion, "group").verdict
    assert_refused(compare(table(0, 600), ALIKE, champion, "group"), champion, "cannot be compared")


def test_a_winner_behind_the_champions_recipe_stops():
    champion = compare(table(0, 600)).model
    simplest = {"prefer": "simplest", "margin": "900%", "gates": {"mae": {"min": 1.5}}}
    result = compare(table(0, 600), STUMP | GOOD, champion, selection=simplest)
    assert_refused(result, champion, "clearly worse than the champion as retrained today")


def test_fewer_folds_do_not_count_against_the_same_recipe():
    deep = {"deep": {"model": "tree"}}
    champion = compare(table(0, 2000), deep).model
    assert compare(table(0, 2000), deep, champion, folds={"folds": 2, "test_size": 0.5}).shipped


def test_a_champion_is_met_by_prices_that_it_was_never_scored_by(champions):
    settings = {"evaluate": {"cost": {"under": 9}}, "selection": {"metric": "cost"}}
    high = compare(table(0, 660), worse_by(0.5), champions["random"], **settings)
    assert high.shipped  # Predicting too high is now the cheaper mistake.
    assert "by the summaries of their errors" in high.verdict
    assert not compare(table(0, 660), STUMP, champions["random"], **settings).shipped


def test_better_ships_a_clear_gain_and_keeps_the_champion_otherwise():
    champion, better = compare(table(0, 600), worse_by(0.4)).model, {"champion": "better"}
    assert compare(table(0, 660), GOOD, champion, selection=better).shipped
    for candidates in (worse_by(0.4), STUMP):
        result = compare(table(0, 660), candidates, champion, selection=better)
        assert (result.outcome.action, result.model) == ("keep", champion)


def ratio(metric, ours, theirs):
    actual, rows = Actuals(np.ones(len(ours))), np.arange(len(ours))
    sides = (HeldOut.of(rows, actual, 1 + e).periods([METRICS[metric]]) for e in (ours, theirs))
    return Ratio.of(METRICS[metric], *sides)


@pytest.mark.parametrize("metric", ["mae", "rmse", "max_error"])
def test_errors_by_period_pool_to_the_metric_over_all_rows(metric):
    ours, theirs = np.random.default_rng(0).normal(size=(2, 403))
    expected = [fitgate.score(0 * errors, errors)[metric] for errors in (ours, theirs)]
    found = ratio(metric, ours, theirs)
    assert [found.ours, found.theirs] == pytest.approx(expected)


def test_chance_covers_the_gap_between_equal_models_19_times_in_20():
    pairs = np.random.default_rng(0).normal(size=(200, 2, 500))
    found = [ratio("mae", *pair) for pair in pairs]
    assert 0.92 <= np.mean([abs(np.log(r.value)) < np.log1p(r.chance) for r in found]) <= 0.99


def test_one_wild_row_neither_hides_a_worse_model_nor_excuses_itself():
    errors, wild = np.random.default_rng(0).normal(size=200), np.eye(200)[0] * 1e4
    assert ratio("rmse", 1.5 * errors + wild, errors + wild).value == pytest.approx(1.5)
    alone = ratio("rmse", errors + wild, errors)
    assert alone.value > 1 + alone.chance


@pytest.mark.slow
@pytest.mark.parametrize("split", [*SPLITS, "forecast"])
def test_the_benchmarks_worse_models_do_not_ship(split, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import gate

    for rows, worse in ((200, 0.5), (1000, 0.2)):
        assert gate.shipped_shares(split, rows, worse, 3) == [0, 1]

"""The challenger's error against the champion's, under each policy."""

import numpy as np
import pytest
from gating import BOTH_SPLITS, against, champion, compare, first_run
from growing import ALIKE, GOOD, SPLITS, STUMP, changed, failed, table
from projects import ROOT
from sklearn.linear_model import LinearRegression

import fitgate
from fitgate.promotion.challenger import Challenger
from fitgate.promotion.champion import NAMES, MissingChampion
from fitgate.promotion.data_checks import OLD_ROWS
from fitgate.promotion.error_ratio import error_ratio, retrained_champion
from fitgate.promotion.outcome import conclude

NOT_WORSE = NAMES["not_worse"]


class Biased(LinearRegression):
    """With errors of deviation 1, its RMSE is that of a line times 1 + `worse`."""

    def __init__(self, worse=0.0):
        super().__init__()
        self.worse = worse

    def predict(self, x):
        return super().predict(x) + np.sqrt((1 + self.worse) ** 2 - 1)


def worse_by(share):
    return {"line": {"model": Biased, "params": {"worse": share}}}


def challenger(result):
    return Challenger(result.outcome.comparison, result.winner, result.outcome.selection)


def ratio(result):
    return error_ratio(challenger(result), result.champion, result.outcome.data.is_old)


def assert_refused_as_worse(result):
    assert (result.outcome.action, result.model) == ("stop", result.champion)
    assert NOT_WORSE in failed(result)
    assert ratio(result).is_worse(result.outcome.selection.tolerance)


@pytest.fixture(scope="module")
def grown():
    """A tenth more rows, and candidates of which none has the champion's settings."""
    return compare(table(0, 660), ALIKE | worse_by(0.4) | STUMP, champion("random"))


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("rows", [(0, 600), (0, 660), (200, 800), (600, 1200)], ids=str)
def test_a_worse_model_stops_and_an_equal_one_ships_as_the_table_moves(split, rows):
    result = compare(table(*rows), ALIKE | worse_by(0.4), champion(split), split)
    assert (result.winner, result.shipped) == ("alike", True)
    assert_refused_as_worse(result.select(candidate="line"))


def test_the_errors_are_those_that_numpy_gives_and_the_verdict_has_them():
    result = compare(table(0, 600), STUMP, champion("random"))
    ours, theirs = (
        np.abs(each.outcome.comparison.held_out(each.winner) - table(0, 600).y).mean()
        for each in (result, first_run("random"))
    )
    assert (ratio(result).challenger, ratio(result).champion) == pytest.approx((ours, theirs))
    figures = f"MAE {ours:.3f} against {theirs:.4f} ({ours / theirs - 1:+.1%}; the tolerance is 10%"
    assert "clearly worse than the champion" in result.verdict
    assert figures in result.verdict


def test_the_tolerance_is_the_users_to_set(grown):
    result = grown.select(candidate="line")
    assert_refused_as_worse(result)
    assert [result.select(tolerance=each).shipped for each in (0.6, "60%")] == [True, True]
    with pytest.raises(fitgate.FitgateError, match="or write 10%"):
        result.select(tolerance=10)


@pytest.mark.parametrize("split", BOTH_SPLITS)
def test_a_year_of_retrains_on_sound_rows_all_ship(split):
    result = None
    for month in range(13):
        rows = table(0, 200 + 30 * month, drift=3)
        result = compare(rows, ALIKE if month % 4 == 1 else GOOD, result, split)
        assert result.shipped, result.verdict


@pytest.mark.parametrize("split", BOTH_SPLITS)
def test_retrains_on_a_moving_table_ship_the_sound_ones_alone(split):
    """The third has only a poor candidate, and the sixth a column out of step."""
    result = compare(table(0, 600, drift=1), split=split)
    for month in range(1, 8):
        rows = table(80 * month, 600 + 80 * month, drift=1)
        rows = changed(rows, 0, b=np.flip) if month == 6 else rows
        result = compare(rows, STUMP if month == 3 else GOOD, result, split)
        assert result.shipped == (month not in (3, 6)), result.verdict


@pytest.mark.parametrize("split", BOTH_SPLITS)
def test_a_hard_new_month_does_not_count_against_the_winner(split):
    noise = np.random.default_rng(1).normal(0, 2, 120)
    rows = changed(table(0, 720), 600, y=lambda y: y + noise)
    assert compare(rows, GOOD, champion(split), split).shipped


@pytest.mark.parametrize("split", BOTH_SPLITS)
def test_a_moderate_shift_ships_and_is_learnt(split):
    rows, later = (changed(table(0, end), 600, y=lambda y: 1.15 * y) for end in (720, 900))
    result = compare(rows, GOOD | {"boost": {"model": "lightgbm"}}, champion(split), split)
    assert result.shipped, result.verdict
    new, old = (
        fitgate.score(later.y[720:], model.predict(later[720:]))["mae"]
        for model in (result.model, champion(split))
    )
    assert new < 0.9 * old


def test_a_champion_that_does_not_load_is_compared_by_its_stored_error(grown):
    files = champion("random").files
    broken = fitgate.Model({n: b"" if n.endswith(".model") else c for n, c in files.items()})
    assert against(grown, broken).shipped
    assert_refused_as_worse(against(grown, broken, candidate="stump"))
    assert failed(compare(table(0, 300), GOOD, broken)) == [OLD_ROWS]


def test_a_missing_champion_stops_the_run_unless_it_has_a_stand_in(grown):
    comparison, selection = grown.outcome.comparison, grown.outcome.selection
    missing = conclude(comparison, selection, MissingChampion("gone"))
    assert (missing.action, missing.reason.name, missing.model) == ("stop", NOT_WORSE, None)
    replaced = conclude(comparison, selection, MissingChampion("gone", champion("random")))
    assert (replaced.action, replaced.reason) == ("ship", grown.outcome.reason)


def test_a_model_that_has_been_superseded_does_not_come_back(grown):
    comparison, selection = grown.outcome.comparison, grown.outcome.selection
    outcome = conclude(comparison, selection, champion("random"), {grown.model.card.fingerprint})
    assert (outcome.action, outcome.reason.status) == ("stop", "failed")


def test_under_another_kind_of_split_only_the_retrained_champion_can_be_compared():
    retrained = against(first_run("group"), champion("random"))
    assert retrained.outcome.reason.status == "passed"
    assert retrained_champion(challenger(retrained), champion("random")) == "good"
    other = compare(table(0, 600), ALIKE, champion("random"), "group")
    assert (failed(other), ratio(other)) == ([NOT_WORSE], None)


def test_a_winner_behind_the_retrained_champion_stops():
    simplest = {"prefer": "simplest", "margin": "900%", "gates": {"mae": {"min": 1.5}}}
    result = compare(table(0, 600), STUMP | GOOD, champion("random"), selection=simplest)
    assert_refused_as_worse(result)
    assert ratio(result).champion == result.outcome.comparison.pooled_scores("good")["mae"]


def test_a_winner_that_fails_on_the_test_rows_yields_to_the_retrained_champion():
    def bent(end):
        """A curve in `b`, which a line misses; and in the test, `a` where no tree has been."""
        rows = changed(table(0, end), 800, a=lambda a: a + 15, y=lambda y: y + 45)
        return rows.assign(y=rows.y + 4 * rows.b.abs())

    both = GOOD | {"boost": {"model": "lightgbm"}}
    result = compare(bent(1000), both, compare(bent(800), split="time"), "time")
    decision = result.outcome.decision
    assert result.shipped
    assert (decision.best, decision.winner, decision.choice) == ("boost", "good", "fallback")
    assert against(result, result.model).model is result.model


def test_fewer_folds_do_not_count_against_the_same_settings():
    deep = {"deep": {"model": "tree"}}
    first = compare(table(0, 2000), deep)
    assert compare(table(0, 2000), deep, first, folds={"folds": 2, "test_size": 0.5}).shipped


def test_a_champion_is_compared_at_prices_that_it_was_never_scored_by():
    settings = {"evaluate": {"cost": {"under": 9}}, "selection": {"metric": "cost"}}
    result = compare(table(0, 660), worse_by(0.5) | STUMP, champion("random"), **settings)
    assert (result.winner, result.shipped) == ("line", True)  # Too high is the cheaper mistake.
    assert retrained_champion(challenger(result), champion("random")) is None
    assert_refused_as_worse(result.select(candidate="stump"))


def test_better_ships_a_clear_gain_and_keeps_the_champion_otherwise(grown):
    weak = compare(table(0, 600), worse_by(0.4)).model
    assert compare(table(0, 660), GOOD, weak, selection={"champion": "better"}).shipped
    for name in ("line", "stump"):
        result = against(grown, weak, champion="better", candidate=name)
        assert (result.outcome.action, result.model) == ("keep", weak)


def test_a_lead_over_the_retrained_champion_is_clear_when_it_is_small_but_steady():
    both = compare(table(0, 2000), GOOD | worse_by(0.04))
    result = against(both, both.select(candidate="line").model, champion="better")
    assert result.shipped
    assert ratio(result).margin_of_error < -ratio(result).increase < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("split", [*SPLITS, "forecast"])
def test_the_benchmarks_worse_models_do_not_ship(split, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import gate

    for rows, worse in ((200, 0.5), (1000, 0.2)):
        assert gate.shipped_shares(split, rows, worse, 3) == [0, 1]

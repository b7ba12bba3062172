"""Who wins, who may ship, and what becomes of the champion."""

import html

import numpy as np
import pytest
from projects import BEATS_BASELINES, CANDIDATES, skewed_table

from fitgate.project.changes import since
from fitgate.project.sync import sync
from fitgate.report.templating import markdown
from fitgate.runtime.errors import FitgateError

LINEAR, TREE = ({name: CANDIDATES[name]} for name in ("linear", "tree"))
OWN_METRIC = "def explained(y, p):\n    return 1 - ((y - p) ** 2).mean() / y.var()\n"
FROM_TRAIN = ("train", "evaluate", "select")


def champion_check(project):
    check = project.report("selection")["checks"][-1]
    assert "champion" in check["name"]
    return check["status"]


def test_each_metric_ranks_in_its_own_direction(here):
    own = {"explained": {"function": "own_r2:explained", "direction": "higher"}}
    project = here(skewed_table(), evaluate={"metrics": own})
    (project.path / "src/own_r2.py").write_text(OWN_METRIC)
    project.stages()
    assert champion_check(project) == "not applicable"
    foretold = project.report("selection")["winners_by_metric"]
    for metric, winner in {"r2": "linear", "median_ae": "huber", "explained": "linear"}.items():
        project.edit(selection={"metric": metric})
        project.stages("select")
        selection, scores = project.report("selection"), project.report("metrics")
        assert selection["winner"] == foretold[metric] == winner
        ranked = [scores[name]["cv"][metric] for name in selection["ranking"]]
        assert ranked == sorted(ranked, reverse=metric != "median_ae")


def test_a_gate_on_cv_passes_a_candidate_over_and_one_on_test_vetoes(here):
    project = here(skewed_table(), selection={"gates": {"bias": {"min": -20}}})
    project.stages()
    assert list(project.report("selection")["ineligible"]) == ["huber"]
    project.assert_in_agreement("linear")

    scores = project.report("metrics")["huber"]
    cv, test = scores["cv"]["mae"], scores["test"]["mae"]
    gate = {"min" if cv > test else "max": (cv + test) / 2}
    project.edit(selection={"gates": {"mae": gate}})
    with pytest.raises(FitgateError, match="Nothing shipped"):
        project.stages("select")
    assert project.report("selection")["winner"] == "huber"
    (check,) = project.failed_checks
    assert "test mae" in check.lower()
    project.assert_in_agreement("linear")


def test_nothing_ships_that_does_not_beat_the_baselines(here):
    noise = skewed_table().assign(price=np.random.default_rng(1).normal(size=400))
    project = here(noise, candidates={"tree": {"model": "tree"}})
    with pytest.raises(FitgateError, match="Nothing shipped"):
        project.stages()
    assert project.failed_checks == [BEATS_BASELINES]
    assert markdown(project.report("selection")["verdict"][0]) in project.text("reports/summary.md")
    assert not (project.path / "models/shipped").exists()


def test_an_undefined_metric_is_null_and_cannot_select(here):
    table = skewed_table()
    table.loc[::9, "price"] = 0
    project = here(table, selection={"metric": "mape"})
    with pytest.raises(FitgateError, match=r"a target is zero\. Use wape, mase or mae"):
        project.stages()
    assert project.report("metrics")["linear"]["cv"]["mape"] is None


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"metric": "mae"}, "Set `metric: log_loss`"),
        ({"metric": "brier", "gates": {"gap": {"max": 1}}}, "Limit log_loss or brier"),
        ({"metric": "brier", "candidate": "liner"}, "Choose from: linear, baseline_mean"),
    ],
)
def test_a_selection_that_no_fit_could_satisfy_stops_before_any(here, selection, message):
    table = skewed_table().assign(price=lambda rows: rows.price > rows.price.median())
    project = here(table, candidates=LINEAR, selection=selection)
    with pytest.raises(FitgateError, match=message):
        project.stages("clean", "split", "train")
    assert not (project.path / "reports/expenses.json").exists()


def test_mlflow_shows_a_probability_by_its_own_scores(here):
    table = skewed_table().assign(price=lambda rows: rows.price > rows.price.median())
    candidates = {"logistic": {"model": "logistic"}}
    project = here(table, candidates=candidates, selection={"metric": "log_loss"})
    project.stages()
    tags = project.client.get_experiment_by_name(project.name).tags
    described = project.client.get_model_version(project.name, "1").description
    project.commit()
    changed = since("HEAD~").partition("| Data fingerprint")[0]  # The old model's rows follow.
    for text in (tags["mlflow.sharedViewState.leaderboard"], described, changed):
        assert "brier" in text.lower()
        assert "mae" not in text.lower()


def test_simplest_takes_the_first_tied_candidate_within_the_margin(here):
    shrunk = {"shrunk": {"model": "ridge", "params": {"alpha": 12}}}
    project = here(skewed_table(), candidates=TREE | shrunk | LINEAR, selection={"metric": "rmse"})
    project.stages()
    assert [project.report("selection")[key] for key in ("winner", "tied")] == [
        "linear",
        ["shrunk"],
    ]
    for margin, winner in [("90%", "shrunk"), (0.001, "linear")]:
        project.edit(selection={"prefer": "simplest", "margin": margin})
        project.stages("select")
        project.assert_in_agreement(winner)


def test_a_clearly_worse_model_does_not_replace_the_champion(project):
    project.edit(candidates=TREE)
    with pytest.raises(FitgateError, match="Nothing shipped"):
        project.stages(*FROM_TRAIN)
    assert champion_check(project) == "failed"
    project.assert_in_agreement("huber")

    project.edit(selection={"champion": "ignore"})
    project.stages("select")
    project.assert_in_agreement("tree")

    project.edit(selection={"pin": 1})
    project.stages("select")
    project.assert_in_agreement("huber")
    assert int(project.champion.version) == 1


def test_better_promotes_a_clear_gain_and_not_a_seed(here):
    project = here(skewed_table(), candidates=TREE, selection={"champion": "better"})
    project.stages()
    first = project.shipped
    project.edit(split={"seed": 7})
    project.stages()
    assert project.shipped == first
    assert project.report("selection")["shipped"] is False

    project.edit(split={"seed": 42}, candidates=LINEAR)
    project.stages()
    assert champion_check(project) == "passed"
    project.assert_in_agreement("linear")


def test_a_champion_that_fitgate_did_not_ship_is_left_alone(here):
    project = here(skewed_table(), candidates=LINEAR)
    project.client.create_registered_model(project.name)
    project.client.create_model_version(project.name, str(project.path / "theirs"))
    project.client.set_registered_model_alias(project.name, "champion", "1")
    with pytest.raises(FitgateError, match="fitgate did not ship"):
        project.stages()
    assert int(project.champion.version) == 1


def test_sync_refuses_scores_of_an_earlier_fit(project, monkeypatch):
    monkeypatch.chdir(project.path)
    project.edit(candidates={"linear": {"model": "ridge"}})
    project.stages("train")
    with pytest.raises(FitgateError, match="from an earlier run"):
        sync()


def test_a_leak_stops_the_run_before_any_fit(here):
    table = skewed_table()
    project = here(table.assign(tax=table.price / 5))
    with pytest.raises(FitgateError, match='"tax" alone gives "price"'):
        project.stages()
    assert not (project.path / "models").exists()


def test_a_run_that_stops_early_leaves_no_old_verdict(project):
    pages = {name: project.text(f"reports/{name}") for name in ("report.html", "summary.md")}
    for edit, undo, why in [
        ({"data": {"target": "prize"}}, {"data": {"target": "price"}}, 'Did you mean "price"?'),
        ({"selection": {"metric": "mea"}}, {"selection": {"metric": "mae"}}, 'no metric "mea"'),
    ]:
        project.edit(**edit)
        with pytest.raises(FitgateError, match="Did you mean"):
            project.stages("clean")
        for name in pages:
            assert "No verdict" in project.text(f"reports/{name}")
            assert why in html.unescape(project.text(f"reports/{name}"))
            assert "Shipped" not in project.text(f"reports/{name}")
        project.edit(**undo)
        project.stages("select")
        assert {name: project.text(f"reports/{name}") for name in pages} == pages
    rows = skewed_table().astype(str)
    rows.loc[5, "price"] = "ask Quillfeather"
    project.write_table(rows)
    with pytest.raises(FitgateError, match="Quillfeather"):
        project.stages("clean")
    assert 'line 7, column "price": "…"' in project.text("reports/summary.md")
    assert "Quillfeather" not in project.text("reports/report.html")


def test_a_candidate_is_chosen_by_name_in_select_alone(project):
    project.edit(selection={"candidate": "baseline_median", "champion": "ignore"})
    project.stages("select")
    project.assert_in_agreement("baseline_median")
    assert project.report("selection")["choice"] == "by hand"
    assert "by hand" in project.report("history")["shipments"][-1]["reason"]

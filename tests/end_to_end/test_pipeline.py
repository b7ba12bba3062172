"""`dvc repro` as a user runs it."""

import hashlib
import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from projects import (
    CANDIDATES,
    EVERYONE,
    ROOT,
    Project,
    fitted,
    needs_posix,
    skewed_table,
    stages_run,
)

WITHOUT_LINKS = """
import os
def refuse(*arguments, **options):
    raise OSError(95, "Operation not supported")
os.symlink = refuse
"""


def test_a_first_run_ships_and_a_second_does_nothing(original):
    original.assert_in_agreement("huber")
    assert sorted(original.report("metrics")) == EVERYONE
    assert original.stale() == []
    assert stages_run(original.repro()) == []
    assert original.run("git", "status", "--porcelain") == ""
    (kept,) = original.run("git", "ls-files", "reports").split()
    assert kept.startswith("reports/history/")


def test_each_run_holds_its_scores_params_data_and_plot(original):
    scores, fingerprint = original.report("metrics"), original.report("data")["fingerprint"]
    runs = {run.info.run_name: run for run in original.runs()}
    assert sorted(runs) == EVERYONE
    for name, run in runs.items():
        for part in ("cv", "test", "train"):
            for metric in ("mae", "mse", "rmse", "r2", "mape", "gap"):
                assert run.data.metrics[f"{part}_{metric}"] == scores[name][part][metric]
        assert run.data.params["data.fingerprint"] == fingerprint
        assert run.inputs.dataset_inputs[0].dataset.digest == fingerprint
        assert len(original.client.get_metric_history(run.info.run_id, "fold_mae")) == 5
        files = original.client.list_artifacts(run.info.run_id)
        assert [file.path for file in files] == ["params.yaml", "residuals.svg"]
    assert runs["tree"].data.params["max_depth"] == "1"
    assert [name for name, run in runs.items() if "winner" in run.data.tags] == ["huber"]


def test_the_interval_of_a_test_score_is_two_standard_errors_either_way(original):
    card = original.report("scores")["candidates"]["tree"]
    scores, (low, high) = card["values"]["test"], card["intervals"]["test"]["mae"]
    standard_error = np.sqrt((scores["mse"] - scores["mae"] ** 2) / 80)
    assert [scores["mae"] - low, high - scores["mae"]] == pytest.approx(
        [2 * standard_error] * 2, rel=0.25
    )


def test_changing_the_metric_runs_select_alone_and_the_alias_follows(project):
    before = {run.info.run_id for run in project.runs()}
    for metric, winner, version in [("rmse", "linear", 2), ("mae", "huber", 1)]:
        project.edit(selection={"metric": metric})
        assert project.stale() == ["select"]
        assert stages_run(project.repro()) == ["select"]
        project.assert_in_agreement(winner)
        assert int(project.champion.version) == version
        assert {run.info.run_id for run in project.runs()} == before
    assert project.stale() == []


def test_editing_one_candidate_refits_it_alone_and_removing_the_winner_ships_the_next(project):
    deeper = {"tree": {"model": "tree", "params": {"max_depth": 2}}}
    project.edit(candidates=CANDIDATES | deeper)
    assert fitted(project.run("dvc", "repro", "train")) == ["tree"]
    project.stages("evaluate", "select")
    assert len(project.runs()) == len(EVERYONE) + 1
    commit = project.run("git", "rev-parse", "HEAD").strip()
    assert project.runs()[0].data.tags["mlflow.source.git.commit"] == commit

    project.edit(candidates={"linear": CANDIDATES["linear"]} | deeper)
    project.edit(selection={"champion": "ignore"})  # Or the better champion would stay.
    assert fitted(project.call("stage", "train")) == []
    project.stages("evaluate", "select")
    project.assert_in_agreement("linear")
    assert (
        len([path for path in (project.path / "models/candidates").iterdir() if path.is_dir()]) == 4
    )


def test_a_failed_gate_ships_nothing_and_keeps_the_earlier_model(project):
    project.edit(selection={"gates": {"r2": {"min": 0.999}}})
    assert "0.999" in project.repro(ok=False)
    selection = project.report("selection")
    assert (selection["shipped"], selection["action"]) == (False, "stop")
    project.assert_in_agreement("huber")
    for page in ("reports/report.html", "reports/summary.md"):
        assert "Nothing shipped" in project.text(page)

    project.edit(selection={"gates": {}})
    assert project.stale() == ["select"]
    project.stages("select")
    assert project.report("selection")["shipped"] is True


@pytest.mark.parametrize(
    ("edit", "near"),
    [
        ({"selection": {"metric": "rsme"}}, "rmse"),
        ({"candidates": {"a": {"model": "lightgmb"}, "b": {"model": "ridge"}}}, "lightgbm"),
    ],
)
def test_a_misspelling_stops_the_run_before_any_fit(project, edit, near):
    project.edit(**edit)
    output = project.call("stage", project.stale()[0], ok=False)
    assert f'Did you mean "{near}"?' in output
    assert fitted(output) == []


def test_a_misspelt_table_is_named(project):
    project.edit(data={"path": "data/raw/tabel.csv"})
    assert "data/raw/tabel.csv" in project.repro(ok=False)


def test_a_table_outside_the_project_is_watched_too(project):
    outside = project.path.parent / "outside.csv"
    skewed_table().to_csv(outside, index=False)
    project.edit(data={"path": "../outside.csv"})
    with project.dvc() as dvc:
        dvc.reproduce("clean")
    assert "clean" not in project.stale()
    skewed_table(300).to_csv(outside, index=False)
    assert "clean" in project.stale()


def test_the_users_own_stage_runs_first_and_needs_no_links(project, monkeypatch):
    (project.path / "sitecustomize.py").write_text(WITHOUT_LINKS)
    (project.path / "prepare.py").write_text(
        "import shutil; shutil.copy('data/raw/table.csv', 'data/prepared.csv')"
    )
    files = {"deps": ["data/raw/table.csv"], "outs": ["data/prepared.csv"]}
    with project.dvc() as dvc:
        dvc.stage.add(name="prepare", cmd="python prepare.py", **files)
    project.edit(data={"path": "data/prepared.csv"})
    project.write_table(pd.concat([skewed_table(), skewed_table(50, seed=1)]))
    output = project.run("dvc", "repro", "clean", PYTHONPATH=str(project.path))
    assert stages_run(output) == ["prepare", "clean"]

    monkeypatch.setattr(os, "symlink", os.symlink)  # So that it is put back.
    exec(WITHOUT_LINKS, {})
    project.stages("split", "train", "evaluate", "select")
    project.record()
    assert not (project.path / "mlruns/.home").is_symlink()
    assert project.report("history")["shipments"][-1]["rows"] == 450
    assert project.stale() == []


def test_a_pipeline_that_would_miss_a_change_of_the_table_is_refused(project):
    pipeline = project.path / "dvc.yaml"
    pipeline.write_text(pipeline.read_text().replace('"${data.path}"', "data/raw"))
    skewed_table().to_csv(project.path / "other.csv", index=False)
    project.edit(data={"path": "other.csv"})
    assert '`deps` lacks "${data.path}"' in project.call("stage", project.stale()[0], ok=False)


@needs_posix
def test_mlflow_loads_the_model_where_dvc_keeps_links(project, original):
    project.run("dvc", "config", "cache.type", "symlink")
    with project.dvc() as dvc:
        dvc.checkout(relink=True)
    project.edit(selection={"metric": "rmse"})
    project.repro()
    project.assert_in_agreement("linear")
    assert project.stale() == []
    project.commit()

    project.edit(selection={"metric": "mae"})
    project.stages("select")
    project.record()
    shutil.rmtree(project.path / "mlruns")  # Only DVC's cache has the other model now.
    project.call("rollback")
    project.assert_in_agreement("linear")
    cached = [path for path in (project.path / ".dvc/cache/files").rglob("*") if path.is_file()]
    for path in cached:  # Nothing was written through a link.
        assert hashlib.md5(path.read_bytes()).hexdigest() == path.parent.name + path.stem


def test_dvc_shows_each_candidates_score_and_the_plots(project):
    with project.dvc() as dvc:
        shown = dvc.metrics.show()[""]["data"]
    for name, scores in shown["reports/candidates.json"]["data"].items():
        assert scores == {
            "cv_mae": pytest.approx(project.report("metrics")[name]["cv"]["mae"], 1e-4)
        }
    assert list(shown["reports/candidates.json"]["data"]) == list(CANDIDATES)
    plots = json.loads(project.run("dvc", "plots", "show", "--json"))
    assert sorted(plots["data"]) == ["error against predicted", "predicted against actual"]


def test_the_test_rows_targets_change_no_fit_and_no_ranking(here):
    table = skewed_table()
    candidates = CANDIDATES | {"boost": {"model": "lightgbm"}, "blend": {"model": "blend"}}
    project = here(table, candidates=candidates, selection={"champion": "ignore"})
    project.stages()
    scores, ranking = project.report("metrics"), project.report("selection")["ranking"]

    with np.load("data/split.npz") as split:
        table.loc[split["folds"][0] == -1, "price"] *= -3
    project.write_table(table)
    for folder in (project.path / "models/candidates").glob("*/entry.json"):
        folder.unlink()  # So that each is fitted again.
    project.stages()
    assert project.report("selection")["ranking"] == ranking
    for name, after in project.report("metrics").items():
        assert (after["cv"], after["train"]) == (scores[name]["cv"], scores[name]["train"])
        assert after["test"]["mae"] > scores[name]["test"]["mae"]


def test_a_clone_that_converts_line_ends_has_nothing_more_to_run(original, tmp_path):
    def status(autocrlf):
        clone = tmp_path / autocrlf
        original.run("git", "clone", "--config", f"core.autocrlf={autocrlf}", ".", clone)
        with Project(clone).dvc() as dvc:
            return dvc.status()

    assert status("true") == status("false")
    assert b"\r\n" in (tmp_path / "true/README.md").read_bytes()


def test_another_wheel_makes_every_stage_stale(project):
    (wheel,) = (project.path / "vendor").iterdir()
    wheel.write_bytes(wheel.read_bytes() + b"\0")
    assert project.stale() == ["clean", "split", "train", "evaluate", "select"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("split: {cutoff: 2024-06-01}", "Unsupported value of type 'date'"),
        ("forecast:", "cannot redefine 'forecast'"),
    ],
)
def test_the_docs_explain_what_dvc_refuses_before_fitgate_runs(project, typed, said):
    (project.path / "params.yaml").write_text(typed)
    assert said in project.repro(ok=False)
    assert f"| `{said}` |" in (ROOT / "docs/team.md").read_text(encoding="utf-8")

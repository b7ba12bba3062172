"""Any run can be traced to the settings, code and data that made it."""

import sys
from pathlib import Path

import yaml
from projects import CANDIDATES, EVERYONE, skewed_table
from series import sales

import fitgate
from fitgate.config import load_params
from fitgate.project.sync import sync

OWN_CODE = """
def add_area(rows):
    return rows.assign(area=rows["size"] * {factor})
"""
OWN_METRIC = "def worst(actual, predicted):\n    return abs(actual - predicted).max()\n"
LINEAR = {"linear": CANDIDATES["linear"]}


def latest(project, name):
    return next(run for run in project.runs() if run.info.run_name == name)


def attached(project, run, folder):
    return Path(project.client.download_artifacts(run.info.run_id, "params.yaml", str(folder)))


def test_two_runs_differ_in_the_settings_that_were_edited(project, monkeypatch, tmp_path):
    monkeypatch.chdir(project.path)
    before = latest(project, "huber").data.params
    project.edit(data={"drop": ["rooms"]}, clean={"ranges": {"size": {"max": 180}}})
    project.edit(evaluate={"segments": ["zone"]}, selection={"champion": "ignore"})
    project.stages()
    run = latest(project, "huber")
    assert dict(run.data.params.items() - before.items()) == {
        "data.drop": "['rooms']",
        "clean.ranges.size.max": "180.0",
        "evaluate.segments": "['zone']",
        "features.number": "size",
        "data.rows": str((skewed_table()["size"] <= 180).sum()),
        "data.fingerprint": run.inputs.dataset_inputs[0].dataset.digest,
    }
    assert load_params(attached(project, run, tmp_path)) == load_params(Path("params.yaml"))


def test_a_run_says_whether_its_commit_has_its_settings_and_which_one_does(project, monkeypatch):
    monkeypatch.chdir(project.path)
    project.edit(candidates=LINEAR, selection={"champion": "ignore"}, evaluate={"season": 2})
    project.commit()
    project.edit(selection={"metric": "rmse"})  # No run depends on it.
    project.stages("train", "evaluate", "select")
    assert latest(project, "linear").data.tags["commit_has_settings"] == "true"

    project.edit(evaluate={"segments": ["zone"]})  # The fit and its scores stay the same.
    project.stages("train", "evaluate", "select")
    tags = latest(project, "linear").data.tags
    assert (tags["commit_has_settings"], "settings_committed_in" in tags) == ("false", False)

    project.commit()
    project.stages("select")
    commit = project.run("git", "rev-parse", "HEAD").strip()
    tags = latest(project, "linear").data.tags
    assert tags["settings_committed_in"] == commit != tags["mlflow.source.git.commit"]


def test_sync_logs_the_settings_that_ran_and_not_a_later_edit(project, original, monkeypatch):
    monkeypatch.chdir(project.path)
    project.edit(clean={"duplicates": "drop"}, split={"seed": 7}, candidates=LINEAR)
    project.commit()
    sync()
    assert len(project.runs()) == len(EVERYONE)

    project.edit(tracking={"experiment": "another"})
    sync()
    run = latest(project, "huber")
    assert run.data.params == latest(original, "huber").data.params
    assert run.data.tags["commit_has_settings"] == "false"


def test_no_address_or_comment_is_attached(here, tmp_path):
    project = here(skewed_table(60), candidates=LINEAR, tracking={"uri": "sqlite:///mlflow.db"})
    with Path("params.yaml").open("a") as file:
        file.write("# uri: https://ann:hunter2@mlflow.example.org\n")
    project.stages()
    text = attached(project, latest(project, "linear"), tmp_path).read_text()
    assert "hunter2" not in text
    assert yaml.safe_load(text)["tracking"] == {"experiment": "blank"}


def test_each_file_of_own_code_has_a_fingerprint_that_follows_it(here):
    metrics = {"worst": {"function": "traced_metric.worst", "direction": "lower"}}
    data = {"features": "traced_features.add_area"}
    project = here(skewed_table(60), candidates=LINEAR, data=data, evaluate={"metrics": metrics})
    Path("src/traced_metric.py").write_text(OWN_METRIC)
    found = []
    for factor in (2, 30):
        sys.modules.pop("traced_features", None)
        Path("src/traced_features.py").write_text(OWN_CODE.format(factor=factor))
        project.stages()
        found.append(latest(project, "linear").data.params)
    first, second = found
    assert first["code.traced_metric.py"] == second["code.traced_metric.py"]
    assert first["code.traced_features.py"] != second["code.traced_features.py"]


def test_a_forecast_from_python_claims_neither_dvc_nor_the_commit(project, monkeypatch, tmp_path):
    monkeypatch.chdir(project.path)
    rows = sales(1, 2, 60, "D", 7)[["store", "item", "week", "units"]]
    settings = {"forecast": {"horizon": 3}, "candidates": {"notebook": {"model": "ridge"}}}
    fitgate.compare(rows, "units", tracking={"experiment": project.name}, **settings)
    run = latest(project, "notebook")
    assert (run.data.params["forecast.horizon"], run.data.params["split.method"]) == ("3", "time")
    assert run.data.tags["mlflow.source.name"] == "fitgate.compare"
    assert run.data.tags["commit_has_settings"] == "false"
    assert yaml.safe_load(attached(project, run, tmp_path).read_text())["forecast"]["horizon"] == 3


def test_names_that_mlflow_refuses_or_cuts_still_tell_runs_apart(here):
    odd, long = "size [m²] / $a$", "z" * 6000
    rules = {"ranges": {odd: {"max": 500}}}
    found = []
    table = skewed_table(60).rename(columns={"size": odd})
    project = here(table, candidates={"$\\x$": CANDIDATES["linear"]}, clean=rules)
    for ending in "ab":
        project.edit(data={"missing": [long + ending]})
        project.stages()
        found.append(latest(project, "$\\x$").data.params)
    assert found[0]["data.missing"] != found[1]["data.missing"]
    assert [value for key, value in found[0].items() if "ranges.size" in key] == ["500.0"]

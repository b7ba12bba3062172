"""`monitor` and `history` as commands, and the guide that uses them."""

import json
import re

import pandas as pd
import pytest
from projects import skewed_table

from fitgate.cli import cli


def month(number, surcharge=0):
    rows = skewed_table(200, seed=number)
    return rows.assign(price=rows.price + surcharge, sold=f"2025-{number:02}-28")


def test_months_line_up_in_mlflow_once_each_and_nothing_else_changes(
    project, tmp_path, monkeypatch, capsys
):
    project.settle()
    monkeypatch.chdir(project.path / "data")
    champion = project.champion.version
    for name, rows, status, action in [
        ("february", month(2, surcharge=25), 3, "retrain"),
        ("january", month(1), 0, "none"),
        ("march", month(3).drop(columns="price"), 0, "wait"),
        ("copy", month(2, surcharge=25), 3, "retrain"),
    ]:
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
        with pytest.raises(SystemExit) as ended:
            cli(["monitor", str(tmp_path / f"{name}.csv"), "--json", "--time", "sold"])
        said = capsys.readouterr()
        assert (ended.value.code, json.loads(said.out)["action"]) == (status, action)
        assert said.err.startswith(f"Action: {action}. ")
    assert "already logged" in said.err
    assert "Action: retrain. " in project.text("reports/monitor/february.html")

    (logged,) = [run for run in project.runs() if "monitored" in run.data.tags]
    tags, version = logged.data.tags, project.champion
    assert tags["model_version"] == str(champion) == str(version.version)
    # January is older and March has no true values, so neither clears the alarm.
    assert (tags["action"], tags["verdict"]) == ("retrain", "degraded")
    assert (tags["last_check"], version.tags["monitor_action"]) == ("3: march.csv, wait", "retrain")
    assert version.description.count(logged.info.run_id) == 1
    note = project.client.get_experiment(logged.info.experiment_id).tags["mlflow.note.content"]
    assert re.match(r"\[Leaderboard\]\S+ · \[Monitoring\]\S+ · Champion: ", note)
    points = project.client.get_metric_history(logged.info.run_id, "monitor_mae")
    points.sort(key=lambda point: point.step)
    for times in (
        [pd.Timestamp(point.step, unit="D") for point in points],
        [pd.Timestamp(point.timestamp, unit="ms") for point in points],
    ):
        assert [f"{time:%F}" for time in times] == ["2025-01-28", "2025-02-28"]
    assert project.run("git", "status", "--porcelain") == ""
    assert project.stale() == []


def test_outside_a_project_only_the_page_is_written(original, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = month(1).drop(columns="price")
    rows.loc[0, "zone"] = "<img src=x>"
    rows.to_csv("R&D.csv", index=False)
    model = str(original.path / "models/shipped")
    cli(["monitor", "R&D.csv", "--model", model, "-o", "page.html"], standalone_mode=False)
    assert capsys.readouterr().out.startswith("Action: wait. ")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["R&D.csv", "page.html"]
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "R&amp;D.csv" in page
    assert "img src" not in page
    assert not re.search(r"<img|<script|https?:", page)


def test_a_damaged_store_does_not_change_the_verdict(project, tmp_path):
    (project.path / "mlflow.db").write_bytes(b"not a database" * 100)
    month(1).to_csv(tmp_path / "new.csv", index=False)
    output = project.call("monitor", tmp_path / "new.csv")
    assert output.startswith("Action: none. ")
    assert "Not logged to MLflow" in output


def test_history_falls_back_on_the_registry(project, monkeypatch, capsys):
    monkeypatch.chdir(project.path / "data")
    pin = f'pin: "{project.shipped[1]}"'
    score = project.client.get_run(project.champion.run_id).data.metrics["cv_mae"]
    for _ in ("from the file", "from the registry"):
        cli(["history"], standalone_mode=False)
        (line,) = capsys.readouterr().out.splitlines()
        assert line.startswith("v1 (in service)")
        assert pin in line
        assert f"MAE: CV {score:.2f}" in line
        (project.path / "reports/history.json").unlink(missing_ok=True)

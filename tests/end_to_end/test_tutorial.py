"""docs/tutorial.md, followed block by block in a copy of the repository's example."""

import re
import shutil

import pandas as pd
import pytest
import yaml
from projects import ROOT, Project, fitted, free_port, run, serving, stages_run

pytestmark = pytest.mark.slow

EXAMPLE = [
    *("params.yaml", "dvc.yaml", "uv.lock", "data/raw/ames.csv", ".dvc/config", ".dvcignore"),
    *(f"{folder}/.gitignore" for folder in (".", ".dvc", "data", "models")),
]
CANDIDATES = ["baseline_mean", "baseline_median", "huber", "log_huber"]


def copy_example(folder):
    """Commit the example to a new repository, without the outputs of any run in this one."""
    for name in EXAMPLE:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    run("git", "init", "--quiet", cwd=folder)
    Project(folder).commit()


def without_figures(text):
    """Blank out ids, numbers and column widths, which change with the learners."""
    return re.sub(" +", " ", re.sub(r"[0-9a-f]{16}|-?\d+([,.]\d+)*", "#", text))


class Page:
    """The tutorial's code blocks. Each method takes the next one, as a reader would."""

    def __init__(self):
        text = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
        self.blocks = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)

    def take(self, language):
        found, block = self.blocks.pop(0)
        assert found == language, block
        return block.replace("python3 bootstrap.py ", "")

    def edit(self, project):
        project.edit(**yaml.safe_load(self.take("yaml")))

    def run(self, project, ok=True):
        return project.run("sh", "-ec", self.take("sh"), ok=ok)

    def assert_quotes(self, output):
        for line in self.take("text").splitlines():
            assert without_figures(line) in without_figures(output)


def test_the_tutorial_runs_as_it_is_written(tmp_path):
    page = Page()
    copy_example(tmp_path / "fitgate")
    page.run(Project(tmp_path / "fitgate"))
    project = Project(tmp_path / "fitgate-tutorial")

    compare_two_models(page, project)
    change_the_metric(page, project)
    look_at_mlflow(page, project)
    champion = project.shipped
    refused = retrain_on_broken_data(page, project)
    accept_the_model(page, project.copy(tmp_path / "accepted"), refused)
    fix_the_rows(page, project)
    assert project.shipped == champion

    page.run(project)
    predicted = pd.read_csv(project.path / "predicted.csv")
    assert predicted.prediction.between(predicted.lower, predicted.upper).all()
    assert page.blocks == []


def compare_two_models(page, project):
    assert len(project.params["candidates"]) == 12
    least_r2 = project.params["selection"]["gates"]["r2"]["min"]
    page.edit(project)
    page.edit(project)
    output = page.run(project)
    page.assert_quotes(output)
    assert stages_run(output) == ["clean", "split", "train", "evaluate", "select"]
    project.assert_in_agreement("log_huber")

    page.assert_quotes(output)
    plain, logged = (project.report("metrics")[name]["cv"] for name in ("huber", "log_huber"))
    assert logged["mae"] < plain["mae"]
    assert plain["rmse"] < logged["rmse"]
    assert logged["r2"] < least_r2 < plain["r2"]

    report = project.text("reports/report.html")
    explanation = report[report.index("Why MAE and RMSE disagree") :].partition("<h2")[0]
    largest = pd.read_csv(project.path / "data/raw/ames.csv").nlargest(2, "Gr_Liv_Area")
    assert list(largest.index + 2) == [1500, 2182]
    assert re.findall(r"line (\d+)", explanation) == ["1500", "2182"]
    assert largest.Gr_Liv_Area.min() > 5000
    assert largest.Sale_Price.max() < 200_000


def change_the_metric(page, project):
    page.edit(project)
    output = page.run(project)
    page.assert_quotes(output)
    assert (stages_run(output), fitted(output)) == (["select"], [])
    project.assert_in_agreement("huber")


def look_at_mlflow(page, project):
    port = free_port()
    command = [*page.take("sh").split(), "--no-browser", "--port", port]
    with serving(*command, cwd=project.path, port=port):
        served = Project(project.path, server=f"http://127.0.0.1:{port}")
        statuses = {each.info.run_name: each.data.tags["status"] for each in served.runs()}
        assert sorted(statuses) == CANDIDATES
        assert statuses["huber"] == "champion, winner"
        assert int(served.champion.version) == 2


def retrain_on_broken_data(page, project):
    """Return the id of the model that the gate refused."""
    champion = project.shipped
    output = page.run(project, ok=False)
    page.assert_quotes(output)
    assert "all 100 new rows, from line 2932" in output
    assert "log_huber failed to fit" in output
    checks = {check["name"]: check["status"] for check in project.report("selection")["checks"]}
    assert checks["Beats both baselines"] == "passed"
    assert (project.shipped, int(project.champion.version)) == (champion, 2)
    return re.search(r'accept: "(\w+)"', output)[1]


def accept_the_model(page, project, refused):
    settings = re.sub("[0-9a-f]{16}", refused, page.take("yaml"))
    project.edit(**yaml.safe_load(settings))
    project.repro()
    assert project.shipped == ("huber", refused)


def fix_the_rows(page, project):
    page.edit(project)
    output = page.run(project)
    page.assert_quotes(output)
    assert "Dropped 100 rows" in output
    assert int(project.champion.version) == 2

"""Projects made by the release that wrote format 1, taken from git, open whole in this one."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest
from projects import CANDIDATES, ROOT, Project, run, skewed_table

import fitgate

pytestmark = pytest.mark.slow
RELEASE = "70f25f7"
OWN = {"own": {"model": "estimators.Neighbours"}}
TIME = {"method": "time", "column": "day"}
OUTPUTS = ["prediction", "lower", "upper"]


def table(rows=400):
    moments = pd.Timestamp("2024-01-01 08:00") + pd.to_timedelta(range(rows), "D")
    made = pd.concat([skewed_table(), skewed_table(seed=1)], ignore_index=True)[:rows]
    return made.assign(day=moments.strftime("%Y-%m-%dT%H:%M+02:00"))


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Three versions: the default candidates, a model from src/, and a time split."""
    root = tmp_path_factory.mktemp("released")
    archive = subprocess.run(
        ["git", "archive", RELEASE, "src"], cwd=ROOT, capture_output=True, check=True
    )
    subprocess.run(["tar", "-x"], cwd=root, input=archive.stdout, check=True)
    old = {"PYTHONPATH": str(root / "src")}
    table().to_csv(root / "table.csv", index=False)
    run("fitgate", "init", "table.csv", "--target", "price", "--dir", "shop", cwd=root, **old)
    project, random = Project(root / "shop"), {"method": "random", "column": None}
    edits = [{"split": random}, {"candidates": OWN}, {"candidates": CANDIDATES, "split": TIME}]
    for version, edit in enumerate(edits, 1):
        project.edit(**edit, selection={"champion": "ignore"})
        project.repro(**old)
        project.run(
            "fitgate", "predict", "data/raw/table.csv", "-o", root / f"{version}.csv", **old
        )
        shutil.copytree(project.path / "models/shipped", root / f"model{version}")
    project.edit(selection={"champion": "not_worse"})
    project.repro(**old)
    project.commit()
    shutil.rmtree(root / "src")
    return project


@pytest.fixture
def upgraded(released, tmp_path):
    """The project as a user has it after installing this fitgate, with its own dvc.yaml."""
    project = released.copy(tmp_path / "shop")
    with (project.path / "requirements.txt").open("a") as requirements:
        requirements.write("# Upgraded.\n")
    return project


def expected(released, version):
    return pd.read_csv(released.path.parent / f"{version}.csv")[OUTPUTS]


def test_each_model_predicts_the_same_beside_the_others(released, tmp_path):
    rows = pd.read_csv(released.path / "data/raw/table.csv")
    folders = {version: released.path.parent / f"model{version}" for version in (1, 2, 3)}
    models = {version: fitgate.load(folder) for version, folder in folders.items()}
    for version, model in models.items():
        assert model.predict(rows).equals(expected(released, version))
        output = tmp_path / "out.csv"
        released.run(
            "fitgate", "predict", "data/raw/table.csv", "--model", folders[version], "-o", output
        )
        assert pd.read_csv(output)[OUTPUTS].equals(expected(released, version))
    assert "estimators" not in sys.modules or "released" not in sys.modules["estimators"].__file__


def test_the_store_keeps_its_runs_and_each_version_loads_beside_fitgate(upgraded, released):
    before = {run.info.run_id for run in upgraded.runs()}
    assert "than the champion" in upgraded.repro()
    upgraded.assert_in_agreement(upgraded.report("selection")["winner"])
    assert before < {run.info.run_id for run in upgraded.runs()}
    assert [s["version"] for s in upgraded.report("history")["shipments"]] == [1, 2, 3, 4]
    script = """
import fitgate.config, mlflow, pandas
for version in (1, 2, 3):
    model = mlflow.pyfunc.load_model(f"models:/shop/{version}")
    model.predict(pandas.read_csv("data/raw/table.csv")).to_parquet(f"{version}.parquet")
import fitgate.api
"""
    upgraded.run(sys.executable, "-c", script)
    for version in (1, 2, 3):
        assert pd.read_parquet(upgraded.path / f"{version}.parquet").equals(
            expected(released, version)
        )


@pytest.mark.parametrize("version", [1, 2])
def test_a_version_can_be_pinned_before_dvc_knows_of_the_upgrade(upgraded, released, version):
    upgraded.run("git", "checkout", "requirements.txt")
    upgraded.edit(selection={"pin": version})
    upgraded.repro()
    assert int(upgraded.champion.version) == version
    model = fitgate.load(upgraded.path / "models/shipped")
    assert upgraded.report("headline")["best"] == model.card.candidate
    assert upgraded.report("headline")["test_mae"] > 0
    assert model.predict(pd.read_csv(upgraded.path / "data/raw/table.csv")).equals(
        expected(released, version)
    )


def test_it_is_met_as_champion(upgraded, released):
    upgraded.write_table(table(500))
    upgraded.edit(candidates={"tree": CANDIDATES["tree"]})
    assert "clearly worse than the champion" in upgraded.repro(ok=False)
    assert upgraded.shipped == released.shipped


@pytest.mark.parametrize("version", [1, 2])
def test_it_is_challenged_only_on_rows_that_it_never_saw(released, version):
    champion, split = released.path.parent / f"model{version}", {"method": "random"}
    stump = {"tree": CANDIDATES["tree"]}
    result = fitgate.compare(table(), "price", candidates=stump, split=split, champion=champion)
    assert "than the champion on 80 rows" in result.verdict

"""Installing, in environments that hold nothing but what the instructions name."""

import io
import json
import os
import re
import shutil
import sys
import urllib.request

import pandas as pd
import pytest
import yaml
from projects import CANDIDATES, ROOT, Project, free_port, run, serving, skewed_table
from releases import check_out
from samples import mixed_table

pytestmark = pytest.mark.slow
UV = os.environ.get("UV", "uv")


def environment(path, *install, cwd, python=sys.executable):
    """The variables that put a new environment with these packages first on the PATH."""
    run(UV, "venv", "--python", python, path, cwd=cwd)
    run(UV, "pip", "install", "--python", path, "--compile-bytecode", *install, cwd=cwd)
    return {"PATH": f"{path / 'bin'}{os.pathsep}{os.defpath}", "PYTHONPATH": ""}


@pytest.fixture
def download(tmp_path):
    """This repository's files, without its .git."""
    names = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), names.splitlines()):
        (tmp_path / "за груз" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "за груз" / name)
    return Project(tmp_path / "за груз")


def test_the_readme_command_ships_the_example_from_a_download(download):
    download.run(sys.executable, "bootstrap.py", "dvc", "repro")
    assert download.report("selection")["shipped"]
    assert download.report("data")["rows_kept"] == 2930


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_makes_a_project_whose_clone_runs(download, tmp_path, source):
    if source == "wheel":
        download.run(UV, "build", "--wheel")
        (requirement,) = (download.path / "dist").glob("*.whl")
    else:
        download = Project(download.path.rename(tmp_path / "repository"))
        download.run("git", "init", "--quiet")
        download.commit()
        requirement = f"git+{download.path.as_uri()}"
    installed = environment(tmp_path / "first", requirement, cwd=tmp_path)
    shutil.rmtree(download.path)

    skewed_table().to_excel(tmp_path / "sales.xlsx", index=False)
    run(
        "fitgate",
        "init",
        "sales.xlsx",
        "--target",
        "price",
        "--dir",
        "sales",
        cwd=tmp_path,
        **installed,
    )
    project = Project(tmp_path / "sales")
    project.edit(candidates=CANDIDATES)
    project.repro(**installed)
    project.commit()

    clone = project.clone(tmp_path / "clone")
    clone.repro(**environment(tmp_path / "second", "-r", "requirements.txt", cwd=clone.path))
    assert clone.report("metrics") == project.report("metrics")


@pytest.mark.parametrize(
    ("python", "resolution"),
    [(sys.executable, "lowest-direct"), ("3.13", "highest")],
    ids=["lowest", "3.13"],
)
def test_the_defaults_run_on_the_lowest_bounds_and_the_newest_python(tmp_path, python, resolution):
    install = ["--resolution", resolution, "-r", ROOT / "pyproject.toml", ROOT]
    installed = environment(tmp_path / "env", *install, cwd=tmp_path, python=python)
    x, y = mixed_table(300)
    x.assign(price=y).to_excel(tmp_path / "sales.xlsx", index=False)
    run("fitgate", "init", "sales.xlsx", "--target", "price", cwd=tmp_path, **installed)
    project = Project(tmp_path)
    project.repro(FITGATE_JOBS="2", **installed)
    assert project.report("selection")["failed"] == {}
    assert "300 predictions" in project.run(
        "fitgate", "predict", "sales.xlsx", "-o", "out.parquet", **installed
    )


WITH_A_LAMBDA = """
from sklearn.linear_model import HuberRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

def build():
    return make_pipeline(FunctionTransformer(lambda x: x[["size", "rooms"]]), HuberRegressor())
"""


def test_a_lambda_from_another_python_is_refused_until_it_is_trained_again(project, tmp_path):
    other = "3.11" if sys.version_info[:2] == (3, 13) else "3.13"
    elsewhere = environment(tmp_path / "env", ROOT, cwd=tmp_path, python=other)
    (project.path / "src/own.py").write_text(WITH_A_LAMBDA)
    project.edit(candidates={"own": {"model": "own.build"}}, selection={"champion": "ignore"})
    project.repro()
    train = """
import fitgate
candidates = {"own": {"model": "own.build"}}
fitgate.compare("data/raw/table.csv", "price", candidates=candidates).model.save("format2")
"""
    project.run(sys.executable, "-c", train, **check_out("0.2", tmp_path))

    load = """
import fitgate, mlflow
for load, folder in [
    (fitgate.load, "format2"),
    (fitgate.load, "models/shipped"),
    (mlflow.pyfunc.load_model, "models/shipped"),
]:
    try:
        load(folder)
    except ValueError as error:
        print(error)
"""
    refusal = f"and this is Python {other}"
    assert project.run("python", "-c", load, **elsewhere).count(refusal) == 3
    project.edit(selection={"champion": "not_worse"})  # `select` alone runs, on the stored fit.
    assert refusal in " ".join(project.repro(ok=False, **elsewhere).split())

    assert "than the champion" in project.run("dvc", "repro", "--force", **elsewhere)
    predict = ["fitgate", "predict", "data/raw/table.csv", "-o", "out.csv"]
    assert "400 predictions" in project.run(*predict, **elsewhere)


def test_the_model_predicts_and_is_served_from_its_own_requirements(project, tmp_path):
    table = skewed_table().assign(day=pd.date_range("2024-01-01", periods=400))
    table.loc[::5, "rooms"] = None
    project.write_table(table.assign(price=table.price + 200 * (table["size"] > 100)))
    members = {name: {"model": name} for name in ("huber", "kernel", "lightgbm")}
    project.edit(candidates=members | {"blend": {"model": "blend", "loss": "mae"}})
    project.edit(selection={"champion": "ignore"})  # These prices are harder to predict.
    project.repro()
    project.run("fitgate", "predict", "data/raw/table.csv", "-o", "out.csv")
    expected = pd.read_csv(project.path / "out.csv")[["prediction", "lower", "upper"]]

    bare = environment(tmp_path / "bare", "-r", "models/shipped/requirements.txt", cwd=project.path)
    installed = run(UV, "pip", "freeze", "--python", tmp_path / "bare", cwd=tmp_path)
    assert not re.search("fitgate|mlflow|scikit|scipy|lightgbm|cloudpickle|threadpool", installed)
    guide = (ROOT / "docs/serving.md").read_text().partition("## Without fitgate")[2]
    lines = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)[0].replace("ames.csv", "table.csv")
    project.run("python", "-c", f"{lines}predicted.to_csv('bare.csv')", **bare)
    pd.testing.assert_frame_equal(pd.read_csv(project.path / "bare.csv")[[*expected]], expected)

    # What MLflow's own environments and images install.
    wanted = yaml.safe_load(project.text("models/shipped/python_env.yaml"))["dependencies"]
    install = [UV, "pip", "install", "--python", tmp_path / "bare", *" ".join(wanted).split()]
    run(*install, cwd=project.path / "models/shipped")
    port = free_port()
    command = ["mlflow", "models", "serve", "-m", "models/shipped", "--env-manager", "local"]
    rows = pd.read_csv(io.StringIO(project.text("data/raw/table.csv")))
    records = json.loads(rows.to_json(orient="records"))
    bodies = [
        ("text/csv", project.text("data/raw/table.csv"), expected),
        ("application/json", json.dumps({"dataframe_records": records}), expected),
        ("application/json", json.dumps({"dataframe_records": records[:1]}), expected[:1]),
    ]
    with serving(*command, "-h", "127.0.0.1", "-p", port, cwd=project.path, port=port, **bare):
        for kind, body, numbers in bodies:
            url = f"http://127.0.0.1:{port}/invocations"
            request = urllib.request.Request(url, body.encode(), {"Content-Type": kind})
            with urllib.request.urlopen(request) as response:
                served = pd.DataFrame(json.load(response)["predictions"])
            pd.testing.assert_frame_equal(served, numbers, rtol=1e-11)


BOOSTERS = """
import catboost, fitgate, numpy, pandas, xgboost
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

rows = pandas.read_csv("data/raw/table.csv").assign(weight=1.0)
stopping = {"n_estimators": 5000, "early_stopping_rounds": 5}
own = {
    "xgb": xgboost.XGBRegressor(enable_categorical=True, **stopping),
    "cat": catboost.CatBoostRegressor(cat_features=["zone"], allow_writing_files=False, **stopping),
    "piped": make_pipeline(TargetEncoder(), xgboost.XGBRegressor(**stopping)),
}
result = fitgate.compare(rows, "price", candidates=own, data={"weight": "weight"})
assert result.outcome.comparison.failures == {}, result.outcome.comparison.failures
for name, trees in {"xgb": lambda m: m.best_iteration, "cat": lambda m: m.tree_count_}.items():
    model = result.select(candidate=name).model
    (learner,) = model.core._members
    assert 1 < trees(learner[0].model.estimator) < 1000
    new = pandas.DataFrame({"size": 100, "rooms": 2, "zone": ["EU", "Mars", None]})
    assert numpy.allclose(model.predict(new).prediction, 680, atol=150)
"""


def test_xgboost_and_catboost_work_with_their_own_stopping_and_categories(project, tmp_path):
    extended = environment(tmp_path / "env", ROOT, "xgboost-cpu", "catboost", cwd=tmp_path)
    table = skewed_table()
    project.write_table(table.assign(zone=table.zone.replace("NA", None)))
    xgb, cat, stopping = (
        "xgboost.XGBRegressor",
        "catboost.CatBoostRegressor",
        "early_stopping_rounds",
    )
    project.edit(
        candidates={
            "xgb": {"model": xgb, "params": {"max_depth": 2}},
            "cat": {"model": cat, "params": {"iterations": 200}},
            "own_xgb": {"model": xgb, "params": {stopping: 5, "enable_categorical": True}},
            "own_cat": {"model": cat, "params": {stopping: 5, "cat_features": ["zone", "rooms"]}},
        },
        selection={"champion": "ignore", "candidate": "own_cat"},
    )
    output = project.repro(**extended)
    assert "learn:" not in output
    assert "validation_0" not in output
    assert project.report("selection")["failed"] == {}
    assert not (project.path / "catboost_info").exists()
    assert "catboost" in project.text("models/shipped/requirements.txt")
    assert "400 predictions" in project.run(
        "fitgate", "predict", "data/raw/table.csv", "-o", "o.csv", **extended
    )
    project.run("python", "-c", BOOSTERS, **extended)

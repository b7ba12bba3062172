"""A model that cannot run here, for its Python or for want of OpenMP, says so when it is loaded."""

import sys

import mlflow
import pytest
import yaml
from mlflow.models.cli import commands as mlflow_models
from projects import CANDIDATES, run, skewed_table
from series import sales
from sklearn.linear_model import Lasso
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fitgate
from fitgate.config import Selection
from fitgate.model.packing import pack
from fitgate.promotion.outcome import conclude
from fitgate.report import verdict

# As in a notebook. Defined here, it would take this file into the model.
SQUARE = eval("lambda x: x[['size']] ** 2", {"__name__": "__main__"})
LINEAR = {"a": {"model": "linear"}}
BY_NAME = {"candidates": {"a": {"model": Lasso}}}
BYTECODE = {
    "estimator": {
        "candidates": {"a": {"model": make_pipeline(FunctionTransformer(SQUARE), Lasso())}}
    },
    "features": {"candidates": LINEAR, "data": {"features": SQUARE}},
}
LOAD_BOTH_WAYS = """
import sys, fitgate, mlflow
for folder in sys.argv[1:]:
    for load in (fitgate.load, mlflow.pyfunc.load_model):
        try:
            load(folder)
            print("Loaded", folder)
        except ValueError as error:
            print("Refused", folder, error)
"""
on_linux = pytest.mark.skipif(
    sys.platform != "linux", reason="It hides libgomp from Linux's loader."
)


def train(settings):
    return fitgate.compare(skewed_table(), "price", split={"folds": 2}, **settings).model


def train_on_python_3_9(settings, monkeypatch):
    """The version alone is made up. tests/end_to_end/test_install.py has two real Pythons."""
    with monkeypatch.context() as patch:
        for module in ("training.candidates", "training.cache_writer", "runtime.environment"):
            patch.setattr(f"fitgate.{module}.python_version", lambda: "3.9")
        return train(settings)


@pytest.mark.parametrize("settings", BYTECODE.values(), ids=BYTECODE)
def test_bytecode_of_another_python_is_refused_and_fitted_again(settings, monkeypatch, tmp_path):
    elsewhere = train_on_python_3_9(settings, monkeypatch)
    elsewhere.save(tmp_path)
    for load in (fitgate.load, mlflow.pyfunc.load_model):
        with pytest.raises(ValueError, match=r"^This model .* compiled for Python 3\.9, and this"):
            load(str(tmp_path))
    assert yaml.safe_load(elsewhere.files["python_env.yaml"])["python"] == "3.9"

    here = train(settings | {"champion": elsewhere})
    assert here.card.recipe == elsewhere.card.recipe
    assert here.card.fit != elsewhere.card.fit
    assert len(here.predict(skewed_table(5))) == 5


def test_a_champion_that_does_not_load_is_replaced_on_a_tie_or_else_named(monkeypatch):
    elsewhere = train_on_python_3_9(BYTECODE["features"], monkeypatch)
    settings = BYTECODE["features"] | {"champion": elsewhere, "selection": {"champion": "better"}}
    result = fitgate.compare(skewed_table(), "price", split={"folds": 2}, **settings)
    assert result.outcome.action == "ship"
    assert len(result.outcome.model.predict(skewed_table(5))) == 5

    pinned = conclude(result.outcome.comparison, Selection(metric="mae", pin=1), elsewhere)
    assert pinned.action == "keep"
    assert "compiled for Python 3.9" in " ".join(verdict.Verdict.of(pinned).sentences)


def test_a_pickle_without_bytecode_runs_on_another_python(monkeypatch, tmp_path):
    train_on_python_3_9(BY_NAME, monkeypatch).save(tmp_path)
    rows = skewed_table(5)
    assert fitgate.load(tmp_path).predict(rows).equals(train(BY_NAME).predict(rows))


def test_a_model_of_built_in_learners_is_the_same_on_any_python(monkeypatch):
    settings = {"candidates": LINEAR}
    assert train_on_python_3_9(settings, monkeypatch).data == train(settings).data


@pytest.fixture
def no_openmp(tmp_path):
    """The environment of a machine whose libgomp does not load."""
    (tmp_path / "libraries").mkdir()
    (tmp_path / "libraries/libgomp.so.1").touch()
    return {"LD_LIBRARY_PATH": str(tmp_path / "libraries")}


@on_linux
def test_only_a_model_that_needs_lightgbm_is_refused_without_openmp(no_openmp, tmp_path):
    many = skewed_table(2000)  # Enough for trees to learn the width of the interval.
    fitgate.compare(many, "price", candidates=LINEAR).model.save(tmp_path / "interval")
    table = sales(periods=60, freq="D", season=7)[["store", "item", "week", "units"]]
    booster = {"model": "lightgbm", "params": {"linear_tree": True, "n_estimators": 5}}
    for name, candidate in {"booster": booster, "plain": {"model": "ridge"}}.items():
        result = fitgate.compare(
            table, "units", forecast={"horizon": 2}, candidates={"a": candidate}, split={"folds": 2}
        )
        pack(result.outcome.comparison, "a", "tested", result.outcome.selection).save(
            tmp_path / name
        )

    folders = ["interval", "booster", "plain"]
    said = run(sys.executable, "-c", LOAD_BOTH_WAYS, *folders, cwd=tmp_path, **no_openmp)
    assert said.count("Refused booster The system library OpenMP") == 2
    assert said.count("brew install libomp") == 2
    assert said.count("Loaded plain") == said.count("Loaded interval") == 2


@on_linux
def test_the_pipeline_says_what_to_install_without_openmp(project, original, no_openmp):
    project.edit(candidates=CANDIDATES | {"boost": {"model": "lightgbm"}})
    assert "apt-get install libgomp1" in project.repro(ok=False, **no_openmp)
    assert project.shipped == original.shipped


@pytest.mark.parametrize("runs_lightgbm", [True, False])
def test_only_a_model_that_runs_lightgbm_asks_for_openmp_in_a_docker_image(tmp_path, runs_lightgbm):
    trees = {"model": "lightgbm", "params": {"linear_tree": runs_lightgbm, "n_estimators": 50}}
    train({"candidates": {"trees": trees}}).save(tmp_path / "m")
    arguments = ["generate-dockerfile", "-m", str(tmp_path / "m"), "-d", str(tmp_path / "image")]
    mlflow_models(arguments, standalone_mode=False)
    assert ("libgomp1" in (tmp_path / "image/Dockerfile").read_text()) == runs_lightgbm

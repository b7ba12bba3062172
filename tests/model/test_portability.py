"""A shipped model stays itself."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from projects import run, skewed_table
from samples import QUICK_MODELS, mixed_table

import fitgate
from fitgate.model.packing import pack

OWN = """
from sklearn.linear_model import LinearRegression

class Own(LinearRegression):
    def predict(self, x):
        import helper
        return super().predict(x) + helper.SHIFT
"""
WITHOUT_OTHERS = """
import importlib, pathlib, sys
absent = "fitgate mlflow sklearn scipy lightgbm cloudpickle threadpoolctl yaml"
sys.modules.update(dict.fromkeys(absent.split()))
import pandas
(code,) = pathlib.Path(sys.argv[1], "code").iterdir()
sys.path.append(str(code.parent))
load = importlib.import_module(f"{code.name}.predictor").load
rows = pandas.concat([pandas.read_parquet("rows.parquet")] * 40)
print([load(folder).predict(rows).prediction[:3].tolist() for folder in sys.argv[1:]])
"""
EVERY_KIND = QUICK_MODELS | {
    "logged": {"model": "ridge", "target_transform": "log"},
    "averaged": {"model": "tree", "final": "average"},
    "blend": {"model": "blend"},
}


@pytest.fixture(scope="module")
def everyone():
    x, y = mixed_table(200)
    return x, fitgate.compare(x.assign(y=y), "y", candidates=EVERY_KIND, split={"folds": 2})


@pytest.mark.parametrize("name", EVERY_KIND)
def test_a_tested_fit_saved_and_loaded_gives_the_predictions_it_was_scored_on(
    everyone, name, tmp_path
):
    rows, result = everyone
    comparison = result.outcome.comparison
    pack(comparison, name, "tested", result.outcome.selection).save(tmp_path)
    predicted = fitgate.load(tmp_path).predict(rows.iloc[comparison.dataset.split.test])
    assert predicted["prediction"].tolist() == pytest.approx(
        comparison.predictions(name).test, rel=1e-10
    )
    assert not fitgate.load(tmp_path).card.pickled


def test_a_row_gets_the_same_numbers_alone_and_in_a_batch_of_any_size(everyone):
    rows, result = everyone
    model = pack(result.outcome.comparison, "blend", "tested", result.outcome.selection)
    rows = rows[:12].astype({"size": "str"})
    rows.loc[3, "size"] = "unknown"
    alone = pd.concat(model.predict(rows[at : at + 1], outside=True) for at in range(12))
    for copies in (1, 4000):  # So many are read and encoded one column at a time.
        batch = model.predict(rows.iloc[np.tile(range(12), copies)], outside=True)
        pd.testing.assert_frame_equal(batch[-12:], alone, rtol=1e-10)


def test_built_in_models_import_and_require_only_four_libraries(everyone, tmp_path):
    rows, result = everyone
    comparison, expected = result.outcome.comparison, {}
    rows[:3].to_parquet(tmp_path / "rows.parquet")
    for name in EVERY_KIND:
        model = pack(comparison, name, "tested", result.outcome.selection)
        model.save(tmp_path / name)
        expected[name] = model.predict(rows[:3]).prediction.tolist()
        pins = (tmp_path / name / "requirements.txt").read_text().split()
        assert [pin.partition("==")[0] for pin in pins] == [
            "numpy",
            "pandas",
            "pyarrow",
            "pydantic",
        ]
    said = run(sys.executable, "-c", WITHOUT_OTHERS, *EVERY_KIND, cwd=tmp_path)
    assert json.loads(said.splitlines()[-1]) == pytest.approx(np.array([*expected.values()]))
    for environment in ("python_env.yaml", "conda.yaml"):  # MLflow serves from what these build.
        assert "mlflow==" in (tmp_path / "blend" / environment).read_text()


def test_plain_mlflow_runs_the_folder_and_the_alias_on_their_own_code(original, tmp_path):
    """Whatever fitgate is installed: here, one that adds 1000 to each prediction."""
    later = tmp_path / "later/fitgate"
    shutil.copytree(Path(fitgate.__file__).parent, later, ignore=shutil.ignore_patterns("*.pyc"))
    with (later / "runtime/predictor.py").open("a") as source:
        source.write("\nfloored = lambda values, floor: values + 1000\n")
    script = """
import mlflow, pandas
rows = pandas.read_csv("data/raw/table.csv")
served = mlflow.pyfunc.load_model("models/shipped").predict(rows)
assert served.equals(mlflow.pyfunc.load_model("models:/shop@champion").predict(rows))
assert (served.prediction - rows.price).abs().median() < 20
import fitgate.config
loaded = fitgate.load("models/shipped").predict(rows)
print(fitgate.__file__, served.equals(loaded), served.iloc[0, 0])
"""
    said = original.run(sys.executable, "-Bc", script, PYTHONPATH=str(later.parent)).split()[-3:]
    expected = fitgate.load(original.path / "models/shipped").predict(skewed_table()).iloc[0, 0]
    assert said == [str(later / "__init__.py"), "True", str(expected)]


def test_two_models_with_modules_of_one_name_stay_apart_and_need_no_fitgate(tmp_path):
    own = {"a": {"model": "estimators.Own"}}
    skewed_table().to_csv(tmp_path / "t.csv", index=False)
    for shift in (1, 8):
        (source := tmp_path / f"by{shift}/src").mkdir(parents=True)
        (source / "estimators.py").write_text(OWN)
        (source / "helper.py").write_text(f"SHIFT = {shift}")
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(source)
            patch.chdir(source.parent)
            fitgate.compare("../t.csv", "price", candidates=own).model.save("model")
        del sys.modules["estimators"], sys.modules["helper"]
        shutil.rmtree(source)
    serve = """
import sys, mlflow, pandas
sys.modules["fitgate"] = None
models = [mlflow.pyfunc.load_model(f"by{shift}/model") for shift in (1, 8)]
a, b = (model.predict(pandas.read_csv("t.csv")).prediction for model in models)
print((b - a).round(6).unique(), "estimators" in sys.modules)
"""
    assert run(sys.executable, "-c", serve, cwd=tmp_path).splitlines()[-1] == "[7.] False"


def test_a_model_holds_no_path_of_the_system_that_packed_it(original, tmp_path_factory):
    model = fitgate.load(original.path / "models/shipped")
    described = model.files["MLmodel"] + " ".join([*model.files, *model.card.members]).encode()
    assert b"\\" not in described
    made_in = str(tmp_path_factory.getbasetemp().parent).encode()
    assert not any(made_in in content for content in model.files.values())
    assert model.card.checksums.keys() == model.data.keys() - {"card.json"}


@pytest.mark.parametrize("model", ["linear", "tree"])
def test_a_huge_cell_gets_a_finite_prediction(model):
    shipped = fitgate.compare(skewed_table(), "price", candidates={"a": {"model": model}}).model
    rows = pd.DataFrame({"size": [1e39, 1e308, -1e308], "rooms": 2, "zone": "EU"})
    assert np.isfinite(shipped.predict(rows)).all(axis=None)

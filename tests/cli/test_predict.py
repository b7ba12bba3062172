import io
import re
import sys
from pathlib import Path

import mlflow
import numpy as np
import openpyxl
import pandas as pd
import pytest
from projects import skewed_table

import fitgate
from fitgate.cli import cli
from fitgate.runtime.errors import FitgateError
from fitgate.tables.formats import sheet

NEW = "size,rooms,zone\n50.5,2,EU\n120.25,4,NA\n80,,Asia\n"
RANDOM = {"method": "random", "folds": 2}


@pytest.fixture
def predict(original, tmp_path):
    def run(content, suffix=".csv", model=None):
        (tmp_path / "new.csv").write_text(content, encoding="utf-8")
        output = tmp_path / f"out{suffix}"
        model = model or original.path / "models/shipped"
        arguments = ["predict", tmp_path / "new.csv", "-o", output, "--model", model]
        cli(list(map(str, arguments)), standalone_mode=False)
        return output

    return run


def predictions(path, **options):
    return pd.read_csv(path, **options)["prediction"].tolist()


def test_rows_come_back_as_typed_with_a_prediction_inside_its_interval(original, tmp_path):
    typed = ["ref,Zone ,rooms,size", '007,EU,2.0,"$50.50"', '"a, b",NA,4,1.2025e2']
    (tmp_path / "new.csv").write_text("\n".join(typed))
    output = original.run("fitgate", "predict", tmp_path / "new.csv")
    rows = pd.read_csv(io.StringIO(output), dtype=str, na_filter=False)
    assert rows.iloc[:, :4].equals(pd.read_csv(tmp_path / "new.csv", dtype=str, na_filter=False))
    lower, predicted, upper = (
        rows[name].astype(float) for name in ("lower", "prediction", "upper")
    )
    assert predicted.tolist() == pytest.approx([410.5, 737.25], abs=8)  # By the table's formula.
    assert ((lower < predicted) & (predicted < upper)).all()


def test_another_separator_and_decimal_mark_change_nothing(predict):
    expected = predictions(predict(NEW))
    german = predict(NEW.replace(",", ";").replace(".", ","))
    assert predictions(german, sep=";", decimal=",") == expected


def test_a_row_alone_gets_what_it_gets_in_a_batch(predict, monkeypatch):
    header, *lines = NEW.splitlines()
    expected = predictions(predict(NEW))
    assert [predictions(predict(f"{header}\n{line}"))[0] for line in lines] == expected
    monkeypatch.setattr(sheet, "BATCH_CELLS", 3)
    assert predictions(predict(NEW)) == expected
    assert pd.read_parquet(predict(NEW, ".parquet"))["prediction"].tolist() == expected


def test_an_unseen_label_is_predicted_and_named(predict, capsys):
    assert np.isfinite(predictions(predict(NEW + "70,3,Mars\n"))).all()
    assert re.search('unseen.*line 5: "Mars"', capsys.readouterr().err)


def test_a_missing_column_is_named_and_an_earlier_output_survives(predict):
    output = predict(NEW)
    with pytest.raises(FitgateError, match='lacks columns that the model needs: "rooms"'):
        predict("size,zone\n50,EU\n")
    assert len(predictions(output)) == 3


def test_text_stays_text_in_a_workbook(predict):
    cells = openpyxl.load_workbook(predict("size,rooms,zone,=A1\n50,2,EU,=1+1\n", ".xlsx")).active
    assert [(cell.value, cell.data_type) for cell in cells["D"]] == [("=A1", "s"), ("=1+1", "s")]
    assert cells["E2"].data_type == "n"


def test_a_frame_from_plain_pandas_gets_the_same_numbers(predict, tmp_path):
    table = skewed_table().assign(
        zip=lambda t: np.where(t.rooms > 2, "01001", "20095"),
        sold=pd.date_range("2024-01-01", periods=400).strftime("%d/%m/%Y"),
        fee=lambda t: [f"${value:,.2f}" for value in np.sqrt(t["size"]) * 300],
    )
    table.loc[::7, "rooms"] = None
    table.to_csv(path := tmp_path / "table.csv", index=False)
    candidates = {name: {"model": name} for name in ("ridge", "lightgbm")}
    result = fitgate.compare(path, "price", candidates=candidates, split=RANDOM)
    result.model.save(shipped := tmp_path / "model")
    expected = predictions(predict(path.read_text(), model=shipped))
    got = fitgate.load(shipped).predict(pd.read_csv(path))
    assert got["prediction"].tolist() == pytest.approx(expected, rel=1e-12)
    assert not list(shipped.rglob("*.pickle"))


def test_a_frames_dates_are_read_by_their_evidence_even_without_a_header(tmp_path):
    days = pd.date_range("2024-01-01", periods=400)
    table = skewed_table().assign(price=lambda t: t.price + 3 * t.index)
    table.insert(0, "", days)
    table.to_csv(path := tmp_path / "table.csv", index=False)
    linear, rows = {"linear": {"model": "linear"}}, pd.read_csv(path)
    model = fitgate.compare(path, "price", candidates=linear, split=RANDOM).model
    american = rows.assign(**{"Unnamed: 0": days.strftime("%m/%d/%Y")})
    assert model.predict(american).equals(model.predict(rows))
    with pytest.raises(FitgateError, match="day-first or month-first"):
        model.predict(american[1:2])


def test_a_users_own_model_ships_with_its_code(project, monkeypatch):
    project.edit(candidates={"own": {"model": "estimators.Neighbours"}})
    project.edit(selection={"champion": "ignore"})
    (project.path / "src/keys.py").write_text("TOKEN = 1")
    monkeypatch.setattr(
        sys, "path", [path for path in sys.path if not Path(path, "estimators.py").exists()]
    )
    project.stages("train", "evaluate", "select")
    shipped = {path.name for path in (project.path / "models/shipped").glob("data/*/src/*")}
    assert shipped == {"estimators.py"}

    (project.path / "src/estimators.py").unlink()
    del sys.modules["estimators"]
    served = mlflow.pyfunc.load_model(str(project.path / "models/shipped"))
    assert len(served.predict(skewed_table())) == 400

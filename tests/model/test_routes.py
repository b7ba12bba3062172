"""A row gets the same prediction by every route, or the request is refused."""

import io
import json
import sys
from contextlib import contextmanager

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from mlflow.pyfunc import scoring_server
from projects import call, free_port, run, serving, skewed_table
from tricky import tricky_cells, tricky_model

import fitgate
from fitgate.model.packing import pack

OUTPUTS = ["prediction", "lower", "upper"]
CELLS, TRUTH = tricky_cells(30)
CSV = CELLS.to_csv(index=False)
# As a program that knows each column's type would send them.
TYPED = CELLS.assign(
    batch=CELLS.batch.astype(float),
    member=CELLS.member == "true",
    day=pd.to_datetime(CELLS.day, dayfirst=True),
    share=CELLS.share.map({"5%": 0.05, "12,5%": 0.125}),
    area=CELLS.area.str.replace(".", "").astype(int),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tricky_model(tmp_path_factory.mktemp("tricky"))


@pytest.fixture(scope="module")
def from_file(folder):
    (folder.parent / "new.csv").write_text(CSV)
    call("predict", "new.csv", "--model", folder, "-o", "out.csv", cwd=folder.parent)
    predicted = pd.read_csv(folder.parent / "out.csv")[OUTPUTS]
    assert predicted.prediction.tolist() == pytest.approx(TRUTH.tolist(), abs=3)
    return predicted


@pytest.fixture
def served(folder):
    return mlflow.pyfunc.load_model(str(folder))


def assert_same(predicted, expected):
    pd.testing.assert_frame_equal(predicted, expected, rtol=1e-11)


def invoke(served, text):
    """What MLflow's server does with a CSV, in this process."""
    schema = served.metadata.get_input_schema()
    answer = scoring_server.invocations(text.encode(), "text/csv", served, schema)
    return pd.DataFrame(json.loads(answer.response)["predictions"])


@pytest.mark.parametrize("frame", [CELLS, TYPED], ids=["text", "typed"])
def test_a_frame_gets_the_predictions_of_the_file(folder, served, from_file, frame):
    assert_same(fitgate.load(folder).predict(frame), from_file)
    assert_same(served.predict(frame), from_file)


@pytest.mark.parametrize(
    "text", [CSV, "\ufeff" + CSV.replace("\n", "\r\n") + "\r\n"], ids=["lf", "bom"]
)
def test_a_posted_csv_gets_the_predictions_of_the_file(served, from_file, text):
    assert_same(invoke(served, text), from_file)


@pytest.mark.parametrize(
    ("column", "kind", "message"),
    [
        ("version", float, '1.1 could be "1.1" or "1.10"'),
        ("code", int, '7 could be "007" or "7"'),
        ("account", float, "has lost its last digits"),
    ],
)
def test_labels_that_typing_has_merged_are_refused(folder, served, column, kind, message):
    for model in (fitgate.load(folder), served):
        with pytest.raises(ValueError, match=f'column "{column}".*{message}'):
            model.predict(CELLS.astype({column: kind}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace('"12,5%"', "12,5%"), "has 10 cells, and the header has 9"),
        (CSV.replace(",950", ""), "has 8 cells, and the header has 9"),
        (CSV + '"1.1', "cannot be read"),
        ("", "cannot be read"),
        (CSV.replace(",950", ",9.5"), "training had a decimal comma"),
    ],
    ids=["long", "short", "quote", "empty", "point"],
)
def test_a_bad_csv_is_a_bad_request_that_names_its_cause(served, text, message):
    with pytest.raises(mlflow.MlflowException) as refusal:
        invoke(served, text)
    assert refusal.value.get_http_status_code() == 400
    assert message in refusal.value.message


def test_each_route_counts_the_values_outside_training(tmp_path):
    table = skewed_table().assign(day=pd.date_range("2024-01-01", periods=400))
    model = fitgate.compare(table, "price", candidates={"line": {"model": "linear"}}).model
    model.save(tmp_path / "model")
    served = mlflow.pyfunc.load_model(str(tmp_path / "model"))
    usual = {"size": 50, "rooms": 2, "zone": "EU", "day": "2025-03-01"}
    odd = [{}, {"size": 5000}, {"zone": "Mars", "rooms": None}, {"day": "2031-01-01"}]
    records = [usual | cells for cells in odd]
    body = json.dumps({"dataframe_records": records, "params": {"outside": True}})
    schema = served.metadata.get_input_schema()
    answer = scoring_server.invocations(body, "application/json", served, schema)
    rows = pd.DataFrame(records)
    for predicted in (
        model.predict(rows, outside=True),
        served.predict(rows, params={"outside": True}),
        pd.DataFrame(json.loads(answer.response)["predictions"]),
    ):
        assert predicted["outside"].tolist() == [0, 1, 2, 1]
    assert list(served.predict(rows)) == OUTPUTS
    assert list(model.predict(rows[:0], outside=True)) == [*OUTPUTS, "outside"]


def test_no_posted_row_vanishes_between_two_ditto_marks(served):
    header, *rows = TYPED[:3].assign(note="@").to_csv(index=False).splitlines()
    with pytest.raises(mlflow.MlflowException, match="look like rows"):
        invoke(served, "\n".join([header, rows[0].replace("@", '"'), rows[1].replace("@", '"')]))


def test_a_csv_saved_otherwise_than_in_training_must_show_its_decimal_mark(tmp_path):
    served = mlflow.pyfunc.load_model(str(tricky_model(tmp_path, separator=";")))

    def from_file(text, *options, ok=True):
        (tmp_path / "new.csv").write_text(text)
        arguments = ["predict", "new.csv", "--model", "model", "-o", "out.csv", *options]
        said = call(*arguments, cwd=tmp_path, ok=ok)
        return pd.read_csv(tmp_path / "out.csv")[OUTPUTS] if ok else said

    with_points = TYPED.assign(batch=CELLS.batch, area=TYPED.area + 0.5).to_csv(index=False)
    for text in (CSV, with_points):
        assert_same(invoke(served, text), from_file(text))
        assert invoke(served, text).prediction.tolist() == pytest.approx(TRUTH.tolist(), abs=3)

    in_doubt = CELLS.query("area == '7.804' and share == '5%'")
    text, doubt = in_doubt.to_csv(index=False), "could hold a decimal mark or a thousands separator"
    with pytest.raises(mlflow.MlflowException, match=f"{doubt}.* in JSON"):
        invoke(served, text)
    assert doubt in " ".join(from_file(text, ok=False).split())
    as_advised = from_file(text, "--set", "data.decimal=,").prediction
    assert as_advised.tolist() == pytest.approx(TRUTH[in_doubt.index].tolist(), abs=3)


def test_a_label_that_pandas_blanked_before_training_is_a_blank_by_every_route(tmp_path):
    skewed_table().to_csv(tmp_path / "t.csv", index=False)  # One zone is NA.
    frame = pd.read_csv(tmp_path / "t.csv")
    model = fitgate.compare(frame, "price", candidates={"a": {"model": "linear"}}).model
    model.save(tmp_path / "model")
    served = mlflow.pyfunc.load_model(str(tmp_path / "model"))
    assert_same(invoke(served, (tmp_path / "t.csv").read_text()), model.predict(frame))
    call("predict", "t.csv", "--model", "model", "-o", "out.csv", cwd=tmp_path)
    assert_same(pd.read_csv(tmp_path / "out.csv")[OUTPUTS], model.predict(frame))


def test_the_csv_of_another_model_is_parsed_as_mlflow_does(served):
    schema = mlflow.types.Schema([mlflow.types.ColSpec("double", "area")])
    parsed = scoring_server.parse_csv_input(io.StringIO("area\n7.804\n"), schema)
    assert parsed.area.tolist() == [7.804]


@contextmanager
def server(folder):
    """Yields a function that posts a body to `mlflow models serve`."""
    port = free_port()
    command = ["mlflow", "models", "serve", "-m", folder, "--env-manager", "local"]

    def post(body, kind):
        url = f"http://127.0.0.1:{port}/invocations"
        return requests.post(url, body.encode(), headers={"Content-Type": kind}, timeout=60)

    with serving(*command, "-h", "127.0.0.1", "-p", port, cwd=folder.parent, port=port):
        yield post


def bodies(frame):
    """A frame in each of MLflow's forms of JSON."""
    records = json.loads(frame.to_json(orient="records", date_format="iso"))
    split = json.loads(frame.to_json(orient="split", date_format="iso", index=False))
    columns = {name: [record[name] for record in records] for name in frame}
    forms = {"dataframe_records": records, "dataframe_split": split}
    forms |= {"instances": records, "inputs": columns}
    return [(json.dumps({key: form}), "application/json") for key, form in forms.items()]


def predictions(response):
    assert response.status_code == 200, response.text
    return pd.DataFrame(response.json()["predictions"])


@pytest.mark.slow
def test_a_server_gives_the_predictions_of_the_file_or_says_why_not(folder, from_file):
    with server(folder) as post:
        for body in [(CSV, "text/csv"), *bodies(CELLS), *bodies(TYPED)]:
            assert_same(predictions(post(*body)), from_file)
        for row in range(len(CELLS)):
            alone = post(CELLS[row : row + 1].to_csv(index=False), "text/csv")
            assert_same(predictions(alone).set_axis([row]), from_file[row : row + 1])
        refused = post(*bodies(CELLS.astype({"version": float}))[0])
    assert refused.status_code == 400
    assert '1.1 could be "1.1" or "1.10"' in refused.json()["message"]


@pytest.mark.slow
def test_mlflow_models_predict_gives_the_predictions_of_the_file(folder, from_file):
    options = [
        "-m",
        folder,
        "--env-manager",
        "local",
        "-t",
        "csv",
        "-i",
        "new.csv",
        "-o",
        "out.json",
    ]
    run("mlflow", "models", "predict", *options, cwd=folder.parent)
    answer = json.loads((folder.parent / "out.json").read_text())
    assert_same(pd.DataFrame(answer["predictions"]), from_file)


@pytest.mark.slow
def test_a_server_gives_the_forecasts_of_the_file(tmp_path):
    levels = {"1.1": 2000, "1.10": 7000, "NA": 4000, "007": 9000}
    days = pd.date_range("2024-01-01", periods=66).strftime("%d.%m.%Y")
    table = pd.MultiIndex.from_product([days, levels], names=["day", "item"]).to_frame(index=False)
    weekly = 300 * (table.index // len(levels) % 7 == 5)
    units = table.item.map(levels) + weekly + np.random.default_rng(0).integers(0, 20, len(table))
    table["units"] = [f"{number:,}".replace(",", ".") for number in units]
    table[:240].to_csv(tmp_path / "sales.csv", index=False)
    (newer := table[240:]).to_csv(tmp_path / "newer.csv", index=False)
    settings = {
        "forecast": {"horizon": 3, "time": "day", "series": ["item"]},
        "data": {"decimal": ","},
    }
    candidates = {"ridge": {"model": "ridge"}}
    model = fitgate.compare(
        tmp_path / "sales.csv", "units", candidates=candidates, **settings
    ).model
    model.save(tmp_path / "model")
    run(
        "fitgate",
        "forecast",
        "--model",
        "model",
        "--history",
        "newer.csv",
        "-o",
        "out.parquet",
        cwd=tmp_path,
    )
    expected = pd.read_parquet(tmp_path / "out.parquet")
    assert expected.prediction.tolist() == pytest.approx(
        expected.item.map(levels).tolist(), abs=400
    )

    with server(tmp_path / "model") as post:
        for body in [(newer.to_csv(index=False), "text/csv"), *bodies(newer)]:
            forecasts = predictions(post(*body))
            assert forecasts.item.tolist() == expected.item.tolist()
            assert_same(forecasts[OUTPUTS], expected[OUTPUTS])


@pytest.fixture(scope="module")
def forecast(tmp_path_factory):
    """The folder of a model that forecasts two days."""
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=40), "y": range(40)})
    settings = {"forecast": {"horizon": 2}, "candidates": {"a": {"model": "linear"}}}
    folder = tmp_path_factory.mktemp("forecast") / "model"
    outcome = fitgate.compare(table, "y", split={"folds": 2}, **settings).outcome
    pack(outcome.comparison, "a", "tested", outcome.selection).save(folder)
    return folder


def test_a_spark_worker_gets_predictions_but_no_forecast(forecast, served, monkeypatch):
    forecaster = mlflow.pyfunc.load_model(str(forecast))
    batch = pd.DataFrame({"day": ["2024-02-10", "2024-02-11"], "y": [40, 41]})
    assert forecaster.predict(batch).prediction.tolist() == pytest.approx([42, 43], abs=0.5)
    monkeypatch.setenv("SPARK_PYTHON_RUNTIME", "PYTHON_WORKER")
    with pytest.raises(ValueError, match="A forecast needs whole series"):
        forecaster.predict(batch)
    assert served.predict(CELLS).prediction.tolist() == pytest.approx(TRUTH.tolist(), abs=3)


ON_SPARK = """
import sys, mlflow, pandas
from pyspark.sql import SparkSession
from pyspark.sql.functions import struct

local = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
builder = SparkSession.builder.master("local[1]").config(map=local | {"spark.ui.enabled": False})
spark = builder.getOrCreate()
predict = mlflow.pyfunc.spark_udf(spark, "model")
text = spark.read.csv("new.csv", header=True, escape='"').fillna("")
for name, rows in {"text": text, "typed": spark.read.parquet("typed.parquet")}.items():
    predicted = rows.withColumn("predicted", predict(struct("*"))).select("predicted.*")
    pandas.DataFrame([row.asDict() for row in predicted.collect()]).to_parquet(f"{name}.out")
spark.sparkContext.setLogLevel("OFF")
forecast = mlflow.pyfunc.spark_udf(spark, sys.argv[1], result_type="double")
try:
    spark.sql("select '2024-02-10' as day, 40 as y").select(forecast(struct("*"))).collect()
except Exception as error:
    print(str(error).rpartition("FitgateError:")[2].splitlines()[0])
spark.stop()
"""


@pytest.mark.slow
def test_spark_gives_the_predictions_of_the_file_and_no_forecast(folder, from_file, forecast):
    """It needs Java, and `uv run --group spark`. Without them it fails, and is not skipped."""
    TYPED.to_parquet(folder.parent / "typed.parquet")
    local = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    said = run(sys.executable, "-c", ON_SPARK, forecast, cwd=folder.parent, **local)
    assert "A forecast needs whole series" in said
    for name in ("text", "typed"):
        assert_same(pd.read_parquet(folder.parent / f"{name}.out"), from_file)

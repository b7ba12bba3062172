"""The model as MLflow loads it: in Python, in its scoring server and on Spark.

fitgate imports this module with the rest of a model's code, so MLflow is imported on use.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import pandas as pd

from . import predictor
from .card import Card
from .cells.columns import Column
from .cells.schema import Schema
from .errors import FitgateError, SettingError
from .posted_csv import read_posted

_NO_SETTINGS = (
    " MLflow passes on no setting, so give numbers as numbers (over HTTP, in JSON) and dates as "
    "2024-12-31."
)
# Spark sets these for its Python workers, and a server that `spark_udf` starts inherits them.
_ON_A_SPARK_WORKER = {"SPARK_PYTHON_RUNTIME", "SPARK_REUSE_WORKER"}
# The schema and the inputs of each loaded model, by the names of those.
_READINGS: dict[tuple[str, ...], tuple[Schema, dict[str, Column]]] = {}


class Served:
    """A Predictor that takes what MLflow makes of a request, and refuses in MLflow's way.

    In JSON, a string is read as in the training file, "" is a blank, and null is pandas' NaN. A
    forecast takes an empty table to mean its own history.
    """

    def __init__(self, model: predictor.Predictor) -> None:
        self._model = model

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        # MLflow makes one row of lists from {"inputs": {column: [...]}}, if every value is text.
        cells = (column.array[0] for _, column in model_input.items())
        if len(model_input) == 1 and all(isinstance(cell, list) for cell in cells):
            model_input = pd.DataFrame(model_input.iloc[0].to_dict())
        # MLflow has no None, and fills in every param. So an empty `by` asks for no totals.
        asked = dict(params or {})
        if not asked.pop("total", False) and not len(asked.get("by", ())):
            asked.pop("by", None)
        with _as_bad_request():
            if self._model.forecaster and _ON_A_SPARK_WORKER & os.environ.keys():
                raise FitgateError(
                    "A forecast needs whole series and gives rows of its own, but Spark passes "
                    "rows in batches and joins an answer to each. Collect the table, and call "
                    "fitgate.load(folder).forecast(history)."
                )
            return self._model.predict(model_input, asked)


def input_columns(card: Card) -> dict[str, Column]:
    """Return the columns that MLflow is to pass to a model, by each name that they may come under.

    A name that was blank or had stray spaces is accepted as fitgate and as pandas spell it.
    """
    schema = card.reading
    columns = (*schema.features, schema.target) if card.forecast else schema.features
    return {name: column for column in columns for name in (column.name, column.in_pandas)}


def _load_pyfunc(path: str) -> Served:
    """Load a model's data folder. MLflow calls this, by name."""
    model = predictor._load_pyfunc(path)
    _take_over_csv(model.card)
    return Served(model)


def _take_over_csv(card: Card) -> None:
    """Make MLflow's server leave the reading of a CSV to the model that it is for.

    On its own it lets pandas type the cells, which turns the label 1.10 into 1.1, NA into a blank,
    and 7.804 under decimal commas into a thousandth of its value. No signature prevents that: with
    columns of type `string` it still loses NA, and refuses every frame that holds a number. So its
    parser is wrapped. The model's environments pin MLflow, and with it the parser's name.
    """
    from mlflow.pyfunc import scoring_server

    # Once for this copy of the runtime, however often its models are loaded.
    if not _READINGS:
        scoring_server.parse_csv_input = partial(_parse_csv, scoring_server.parse_csv_input)
    columns = input_columns(card)
    _READINGS[tuple(columns)] = card.reading, columns


def _parse_csv(
    original: Callable[..., pd.DataFrame], csv_input: IO[str] | str, schema: Any = None
) -> pd.DataFrame:
    """Read a CSV for the model whose signature is `schema`, or leave it to MLflow's `original`."""
    reading = _READINGS.get(tuple(schema.input_names())) if schema else None
    if reading is None:
        return original(csv_input, schema)
    if isinstance(csv_input, str):  # A path, from `mlflow models predict`.
        text = Path(csv_input).read_text(encoding="utf-8")
    else:
        text = csv_input.read()
    with _as_bad_request():
        return read_posted(text, *reading)


@contextmanager
def _as_bad_request() -> Iterator[None]:
    """Raise a FitgateError as MLflow's error too, since its server hides any other's message."""
    from mlflow.exceptions import MlflowException
    from mlflow.protos.databricks_pb2 import BAD_REQUEST

    try:
        yield
    except FitgateError as error:
        both = type(FitgateError.__name__, (MlflowException, FitgateError), {})
        advice = _NO_SETTINGS if isinstance(error, SettingError) else ""
        raise both(f"{error}{advice}", BAD_REQUEST) from None

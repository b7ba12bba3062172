"""Models of format 1, which carry their code under the name `fitgate`, run on that code."""

import importlib
from pathlib import Path
from typing import Any

from .isolation import Carried


class Format1Predictor:
    """Gives a model of format 1 the methods of a Predictor."""

    def __init__(self, data: Path) -> None:
        self._code = Carried(data.parents[1] / "code")
        with self._code.active():
            self._model = importlib.import_module("fitgate.modeling.shipped").Model.load(data)
        self.card = self._model.card

    def predict_rows(self, rows: Any) -> Any:
        with self._code.active():
            return self._model.predict_rows(rows)

    def predict(self, model_input: Any, params: Any = None) -> Any:
        with self._code.active():
            return self._model.predict(model_input)


def _load_pyfunc(path: str) -> Format1Predictor:
    return Format1Predictor(Path(path).resolve())

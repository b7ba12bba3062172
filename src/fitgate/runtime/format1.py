"""Models of format 1, which carry their code under the name `fitgate`, run on that code."""

import importlib
from pathlib import Path
from typing import Any

from .isolation import Carried


def load(data: Path) -> Any:
    with Carried(data.parents[1] / "code").active():
        model = importlib.import_module("fitgate.modeling.shipped").Model.load(data)
    return model


def _load_pyfunc(path: str) -> Any:
    return load(Path(path).resolve())

"""Compare regression models on a table and ship the best one by the metric you name."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fitgate.api import compare, load, score
    from fitgate.estimator import Regressor
    from fitgate.model.model import Model
    from fitgate.result import Result
    from fitgate.runtime.errors import FitgateError

__all__ = ["FitgateError", "Model", "Regressor", "Result", "compare", "load", "score"]
_HOMES = {
    "FitgateError": "runtime.errors",
    "Model": "model.model",
    "Regressor": "estimator",
    "Result": "result",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that each command pays only for what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'fitgate' has no attribute {name!r}")
    return getattr(importlib.import_module(f"fitgate.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__

"""The candidates and the metric that a table starts with."""

from typing import Any, Literal

import numpy as np
import pandas as pd

Effort = Literal["quick", "default", "best"]


def default_metric(y: np.ndarray) -> str:
    return "mae"


def default_candidates(
    rows: pd.DataFrame, y: np.ndarray, effort: Effort = "default", forward: bool = False
) -> dict[str, dict[str, Any]]:
    """Candidates as params.yaml holds them, the simplest first."""
    log = {"target_transform": "log" if y.min() > 0 else "log1p"} if y.min() >= 0 else {}
    candidates: dict[str, Any] = {
        "linear": {"model": "linear"},
        "huber": {"model": "huber"},
        "log_ridge": log and {"model": "ridge", **log},
        "tree": {"model": "tree", "params": {"max_depth": 4}},
        "kernel": {"model": "kernel"},
        "log_kernel": log and {"model": "kernel", **log},
        "forest": {"model": "extra_trees"},
        "boost": {"model": "lightgbm"},
        "boost_quantile": {"model": "lightgbm", "params": {"objective": "quantile"}, **log},
        "blend_rmse": {"model": "blend", "loss": "rmse"},
        "blend_mae": {"model": "blend", "loss": "mae"},
    }
    return {name: candidate for name, candidate in candidates.items() if candidate}

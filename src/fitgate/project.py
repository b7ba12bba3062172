"""Where a project keeps its files, and the user's own code in it."""

import os
import pkgutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from fitgate.runtime.errors import FitgateError, cause, suggest

# Relative, as in dvc.yaml: commands run in the project's folder.
PARAMS = Path("params.yaml")
USER_CODE = Path("src")
RAW = Path("data/raw")
TABLE_LINK = Path("data/.table")
ROWS = Path("data/clean/rows.parquet")
READING = Path("data/clean/reading.json")
SPLIT = Path("data/split.npz")
CANDIDATES = Path("models/candidates")
SHIPPED = Path("models/shipped")
DATA_REPORT = Path("reports/data.json")
METRICS = Path("reports/metrics.json")
SCORES = Path("reports/scores.json")
SELECTION = Path("reports/selection.json")
HEADLINE = Path("reports/headline.json")
PLOT_DATA = Path("reports/predictions.csv")
REPORT = Path("reports/report.html")
SUMMARY = Path("reports/summary.md")
STORE = Path("mlflow.db")
HOME_MARK = Path("mlruns/.home/mark")


def home() -> Path:
    """The real project: `dvc exp run --temp` and `--queue` work in a copy and name it."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def is_trial() -> bool:
    """Whether this run takes place in such a copy, and so must leave the champion alone."""
    return home() != Path.cwd().resolve()


def git_commit() -> str | None:
    if baseline := os.environ.get("DVC_EXP_BASELINE_REV"):
        return baseline
    asked = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True)
    return asked.stdout.strip() if asked.returncode == 0 else None


def import_object(path: str, where: str) -> Any:
    """A class or function by import path, from an installed package or the project's src/."""
    if str(USER_CODE.resolve()) not in sys.path:
        sys.path.append(str(USER_CODE.resolve()))
    module_name, _, name = path.removeprefix("src.").replace(":", ".").rpartition(".")
    try:
        module = pkgutil.resolve_name(f"{module_name}:")
    except Exception as error:  # Importing runs the user's code, which may raise anything.
        parent = sys.modules.get(module_name.rpartition(".")[0])
        beside = pkgutil.iter_modules(getattr(parent, "__path__", [str(USER_CODE)]))
        hint = suggest(module_name.rpartition(".")[2], [found.name for found in beside])
        raise FitgateError(
            f"params.yaml, {where}: cannot import {path} ({cause(error)}). "
            + (hint if hint.startswith("Did") else "Install its package, or put it in src/.")
        ) from None
    if not hasattr(module, name):
        hint = suggest(name, [known for known in dir(module) if not known.startswith("_")])
        raise FitgateError(f"params.yaml, {where}: {module_name} has no {name}. {hint}")
    return getattr(module, name)

"""Where a project keeps its files, and where it is itself."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from fitgate.config import Origin
from fitgate.runtime.errors import FitgateError

# Relative, as in dvc.yaml: commands enter the project's folder.
PARAMS = Path("params.yaml")
PIPELINE = Path("dvc.yaml")
LOCK = Path("dvc.lock")
OWN_CODE = Path("src")
RAW = Path("data/raw")
ROWS = Path("data/clean/rows.parquet")
SCHEMA = Path("data/clean/reading.json")
FORECAST_SPEC = Path("data/clean/forecast.json")
SPLIT = Path("data/split.npz")
SUMMARIES = Path("data/summaries.npz")
CANDIDATES = Path("models/candidates")
SHIPPED = Path("models/shipped")
REPORTS = Path("reports")
DATA_REPORT = REPORTS / "data.json"
EXPENSES = REPORTS / "expenses.json"
METRICS = REPORTS / "metrics.json"
SCORES = REPORTS / "scores.json"
SELECTION = REPORTS / "selection.json"
HISTORY = REPORTS / "history.json"
LEDGER = REPORTS / "history"
PAGES = (REPORTS / "report.html", REPORTS / "summary.md")
HOME_MARK = Path("mlruns/.home/mark")
# What a run starts from, as patterns for git.
INPUTS = (PARAMS, PIPELINE, OWN_CODE, RAW, "*.dvc", "requirements*.txt", "vendor", "uv.lock")


def find_root() -> Path | None:
    """Return the folder of the project that holds the working folder, if there is one."""
    return _nearest(PARAMS)


def enter() -> None:
    """Go to the project's folder, where the paths above hold, and make its src/ importable."""
    root = find_root()
    if root is None:
        raise FitgateError(
            f"There is no {PARAMS} here or above. Go to a project's folder, or make one with "
            "`fitgate init`."
        )
    os.chdir(root)
    find_own_code()


def find_own_code() -> None:
    """Let import paths in the settings reach the project's src/."""
    folder = (find_root() or Path.cwd()) / OWN_CODE
    if folder.is_dir() and str(folder) not in sys.path:
        sys.path.append(str(folder))


def origin() -> Origin:
    """Return where this run takes place: its real project, its commit, and whether it is a trial.

    `dvc exp run --temp` and `--queue` work in a copy of the repository, and name the real one in
    DVC_ROOT. Paths are resolved before they are compared, since on a mapped drive of Windows the
    working folder is not.
    """
    here = (find_root() or Path.cwd()).resolve()
    repository = dvc_root()
    real = Path(os.environ.get("DVC_ROOT", repository)).resolve()
    home = real / here.relative_to(repository) if here.is_relative_to(repository) else here
    commit = os.environ.get("DVC_EXP_BASELINE_REV") or git("rev-parse", "HEAD")
    changed = git("-C", here, "status", "--porcelain", "--", *INPUTS)
    committed = git("-C", here, "show", f"{commit}:./{PARAMS}") if commit else ""
    return Origin(home, commit or None, home != here, bool(commit and changed), committed)


def dvc_root() -> Path:
    """Return the folder of the DVC repository around the working folder, or else the project's."""
    return (_nearest(Path(".dvc")) or find_root() or Path.cwd()).resolve()


def git(*arguments: str | Path) -> str:
    """Return what a git command prints, or "" if it fails, as many do before the first commit."""
    if not shutil.which("git"):  # A service that only loads a model may have none.
        return ""
    asked = subprocess.run(
        ["git", *arguments], capture_output=True, encoding="utf-8", errors="replace"
    )
    return asked.stdout.strip() if asked.returncode == 0 else ""


def _nearest(name: Path) -> Path | None:
    return next((f for f in (Path.cwd(), *Path.cwd().parents) if (f / name).exists()), None)

"""The CPU seconds of every command and every call of the Python API, on a small and a large input.

FITGATE_JOBS=1 uv run benchmarks/commands.py

The tables are those of size.py, and the effort is `quick`. A command's time includes its start-up.
"""

import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
from measure import cpu_of_children, free_port, measure, print_header, print_row, select_by
from size import write_series, write_table

import fitgate
import fitgate.api
import fitgate.estimator

SIZES = [(1000, 10), (100_000, 1000)]  # Rows, and series.
EXPLAINED = 100  # One row in so many.
QUICK = ("--target", "y", "--effort", "quick")
seconds: dict[str, list[float]] = defaultdict(list)


def command(title: str, *more: object, cwd: Path) -> None:
    """Time `fitgate TITLE MORE`. `monitor` exits with 3 where it has found something."""
    usage = measure("fitgate", *title.split(), *more, cwd=cwd, allowed=3)
    seconds[f"`fitgate {title}`"].append(usage.cpu_seconds)


def call(title: str, work: Callable[[], Any]) -> Any:
    start = time.process_time() + cpu_of_children()
    result = work()
    seconds[f"`{title}`"].append(time.process_time() + cpu_of_children() - start)
    return result


def start_ui(project: Path) -> None:
    """Time `fitgate ui` until it prints its address."""
    line = ["fitgate", "ui", "--no-browser", "--port", str(free_port())]
    with psutil.Popen(line, cwd=project, stdout=subprocess.PIPE) as ui:
        ui.stdout.readline()
        family = [ui, *ui.children(recursive=True)]
        seconds["`fitgate ui`"].append(sum(sum(member.cpu_times()[:2]) for member in family))
        ui.terminate()


def commands_on_rows(table: Path, new: Path, few: Path) -> None:
    project = table.with_suffix("")
    command("init", table, *QUICK, "--dir", project, cwd=table.parent)
    seconds["`dvc repro`, cold"].append(select_by("mae", project).cpu_seconds)
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org"]
    for arguments in (["add", "--all"], ["commit", "--quiet", "--message", "Ship"]):
        subprocess.run([*git, *arguments], cwd=project, check=True)
    seconds["`dvc repro`, a new metric"].append(select_by("rmse", project).cpu_seconds)
    run = partial(command, cwd=project)
    run("predict", new, "-o", "predicted.csv")
    run("predict --explain", few, "-o", "explained.csv")
    run("score", "predicted.csv", "--actual", "y", "--predicted", "prediction")
    run("monitor", new)
    run("changes", "HEAD")
    for name in ("history", "sync", "rollback", "fetch", "upgrade"):
        run(name)
    start_ui(project)


def calls_on_rows(table: pd.DataFrame, new: pd.DataFrame, folder: Path) -> None:
    result = call("compare", lambda: fitgate.compare(table, "y", "mae", effort="quick"))
    call("Result.select", lambda: result.select("rmse"))
    for name in ("verdict", "leaderboard", "predictions", "importance"):
        call(f"Result.{name}", partial(getattr, result, name))
    call("Result.plots", lambda: dict(result.plots))
    call("Result.report", lambda: result.report(folder / "report.html"))
    call("Model.save", lambda: result.model.save(folder / "model"))
    model = call("load", lambda: fitgate.load(folder / "model"))
    predicted = call("Model.predict", lambda: model.predict(new))
    call("Model.explain", lambda: model.explain(new[::EXPLAINED]))
    call("Model.monitor", lambda: model.monitor(new))
    call("Model.as_estimator().predict", lambda: model.as_estimator().predict(new))
    call("score", lambda: fitgate.score(new["y"], predicted))
    regressor = fitgate.Regressor("mae", effort="quick")
    call("Regressor.fit", lambda: regressor.fit(table.drop(columns="y"), table["y"]))
    call("Regressor.predict", lambda: regressor.predict(new.drop(columns="y")))


def on_series(table: Path) -> None:
    settings = {"effort": "quick", "forecast": {"horizon": 8}}
    model = call("compare(forecast=...)", lambda: fitgate.compare(table, "y", **settings)).model
    call("Model.forecast", model.forecast)
    model.save(folder := table.with_suffix(""))
    command("forecast", "--model", folder, "-o", "forecast.csv", cwd=table.parent)


def main() -> None:
    for rows, series in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            table, new, few = (Path(scratch, f"{name}.csv") for name in ("table", "new", "few"))
            both = pd.read_csv(write_table(table, 2 * rows, 20))
            for path, part in {
                table: both[:rows],
                new: both[rows:],
                few: both[rows::EXPLAINED],
            }.items():
                part.to_csv(path, index=False)
            commands_on_rows(table, new, few)
            on_series(write_series(Path(scratch, "series.csv"), series))
            calls_on_rows(both[:rows], both[rows:], Path(scratch))
    print_header("CPU seconds", *(f"{rows:,} rows, or {series:,} series" for rows, series in SIZES))
    for title in sorted(seconds, key=lambda title: " " not in title):
        print_row(
            title, *(f"{spent:.2f}" if spent < 1 else f"{spent:.1f}" for spent in seconds[title])
        )


if __name__ == "__main__":
    main()

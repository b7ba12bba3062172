"""Time and memory as the table grows, and what a change of metric and a batch of predictions cost.

uv run benchmarks/size.py
uv run benchmarks/size.py ames 50000x20 --against c08623e

A size is ROWSxCOLUMNS, or `3weekly` or `3daily` to forecast that many series.
With --against, each table is also run by that commit's source.
"""

import argparse
import io
import os
import re
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from measure import ROOT, measure, new_project, print_header, print_row, select_by

SIZES = ["ames", *(f"{10**power}x20" for power in range(3, 8)), "5000x1000"]
SIZES += ["3daily", "100weekly", "10000weekly"]
PREDICTED_CELLS = 20_000_000
CALENDARS = {"weekly": ("W-MON", 150, 52), "daily": ("D", 730, 7)}  # Step, periods and season.


def write_table(path: Path, rows: int, columns: int) -> Path:
    """Numbers, three categories and some blanks, with curves and interactions in the target."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns - 3))
    table = pd.DataFrame(x.round(3)).add_prefix("x")
    signal = x[:, :8] @ np.linspace(1, 0.2, 8) + np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2]
    for labels in (4, 30, 1000):
        codes = random.integers(labels, size=rows)
        table[f"c{labels}"] = pd.Categorical.from_codes(codes, [f"k{i}" for i in range(labels)])
        signal += random.normal(size=labels)[codes] / 2
    table.loc[random.random(rows) < 0.05, "x3"] = np.nan
    table["y"] = (100 * np.exp((signal + random.normal(size=rows)) / 8)).round(2)
    unquoted = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), path, unquoted)
    return path


def write_series(path: Path, series: int, calendar: str) -> Path:
    """Counts, with a size, a wandering level and a season for each series."""
    random, (step, periods, season) = np.random.default_rng(0), CALENDARS[calendar]
    wave = np.sin(2 * np.pi * (np.arange(periods) / season + random.random((series, 1)) / 4))
    logs = random.uniform(1, 6, (series, 1)) + random.uniform(0, 0.5, (series, 1)) * wave
    counts = random.poisson(np.exp(logs + random.normal(0, 0.03, wave.shape).cumsum(axis=1)))
    times = pd.date_range(end="2020-01-01", periods=periods, freq=step, name="time")
    table = pd.DataFrame(counts.T, times).add_prefix("item")
    table.melt(var_name="id", value_name="y", ignore_index=False).to_csv(path)
    return path


def make_tables(size: str, folder: Path) -> tuple[Path, str, int]:
    """Write the table and, beside it, new.csv. Return its path, its target and the new rows."""
    if size == "ames":
        table, target = Path(shutil.copy(ROOT / "data/raw/ames.csv", folder)), "Sale_Price"
    else:
        table, target = write_table(folder / "table.csv", *map(int, size.split("x"))), "y"
    with table.open("rb") as lines:
        header, body = lines.readline(), lines.readlines(10_000_000)
    copies = max(1, PREDICTED_CELLS // (len(body) * header.count(b",")))
    (folder / "new.csv").write_bytes(header + b"".join(body) * copies)
    return table, target, copies * len(body)


def run(size: str, folder: Path, imports: float) -> list[str]:
    if series := re.fullmatch(r"(\d+)(weekly|daily)", size):
        table = write_series(folder / "table.csv", int(series[1]), series[2])
        project, metric, new_rows = new_project(table, "y", "--horizon", "8"), "mase", 0
    else:
        table, target, new_rows = make_tables(size, folder)
        project, metric = new_project(table, target), "mae"
    cold, rate = select_by(metric, project), ""
    if new_rows:
        batch = measure("fitgate", "predict", "../new.csv", "-o", "out.csv", cwd=project)
        rate = f"{new_rows / batch.seconds:,.0f}"
    change = statistics.mean(select_by(name, project).seconds for name in ("rmse", metric))
    shutil.rmtree(project)
    figures = [f"{value:.1f}" for value in (cold.gigabytes, change, change / imports)]
    return [f"{cold.seconds:.0f}", *figures, rate]


def source_of(commit: str, folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "src"], check=True)
    return folder / "src"


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES)
    parser.add_argument("--against", help="An earlier commit.")
    options = parser.parse_args()
    sources = {"now": ROOT / "src"}
    if options.against:
        sources[options.against] = source_of(options.against, scratch / "earlier")

    importing = [sys.executable, "-c", "import mlflow, sklearn.ensemble"]
    imports = statistics.median(measure(*importing, cwd=scratch).seconds for _ in range(3))
    print(f"Importing mlflow and sklearn.ensemble takes {imports:.1f} s.")
    titles = "Cold run, s", "Peak memory, GB", "New metric, s", "Over the import", "Rows a second"
    print_header("Table", "Source", *titles)
    for size in options.sizes:
        for name, source in sources.items():
            with mock.patch.dict(os.environ, PYTHONPATH=str(source)):
                print_row(size, name, *run(size, scratch, imports))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

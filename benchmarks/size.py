"""Time and memory as the table grows, and what a change of metric costs.

FITGATE_JOBS=1 uv run benchmarks/size.py 3000x20 10000000x20 20weekly 10000weekly
uv run benchmarks/size.py 3000x20 1000000x20 --as-proposed

A size is ROWSxCOLUMNS, or `3weekly` to forecast that many series. The candidates are two
cheap ones, so that the figures show the pipeline's own cost, or those that `init` proposes.
"""

import argparse
import re
import shutil
import statistics
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from measure import new_project, print_header, print_row, select_by

SIZES = ["3000x20", "1000000x20", "10000000x20", "20weekly", "10000weekly"]
CHEAP = "{linear: {model: linear}, log_linear: {model: linear, target_transform: log}}"
CHEAP_FORECASTS = "{combined_mean: {model: combined_mean}, linear: {model: linear}}"
WEEKS, SEASON = 150, 52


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


def write_series(path: Path, series: int) -> Path:
    """Weekly counts, with a size, a wandering level and a season for each series."""
    random = np.random.default_rng(0)
    wave = np.sin(2 * np.pi * (np.arange(WEEKS) / SEASON + random.random((series, 1)) / 4))
    logs = random.uniform(1, 6, (series, 1)) + random.uniform(0, 0.5, (series, 1)) * wave
    counts = random.poisson(np.exp(logs + random.normal(0, 0.03, wave.shape).cumsum(axis=1)))
    times = pd.date_range(end="2020-01-01", periods=WEEKS, freq="W-MON", name="time")
    table = pd.DataFrame(counts.T, times).add_prefix("item")
    table.melt(var_name="id", value_name="y", ignore_index=False).to_csv(path)
    return path


def run(size: str, folder: Path, as_proposed: bool) -> tuple[float, float, float]:
    """Return a cold run's CPU seconds and memory, and the CPU seconds of a change of metric."""
    if series := re.fullmatch(r"(\d+)weekly", size):
        table = write_series(folder / "table.csv", int(series[1]))
        project, cheap = new_project(table, "y", "--horizon", "8"), CHEAP_FORECASTS
    else:
        table = write_table(folder / "table.csv", *map(int, size.split("x")))
        project, cheap = new_project(table, "y"), CHEAP
    if not as_proposed:
        params = project / "params.yaml"
        listed = r"(?ms)^candidates:$.*?\n\n"
        params.write_text(re.sub(listed, f"candidates: {cheap}\n\n", params.read_text()))
    cold = select_by("mae", project)
    change = statistics.mean(select_by(name, project).cpu_seconds for name in ("rmse", "mae"))
    shutil.rmtree(project)
    return cold.cpu_seconds, cold.gigabytes, change


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES)
    parser.add_argument("--as-proposed", action="store_true")
    options, first = parser.parse_args(), None
    print_header(
        "Table", "Cold run, CPU s", "Peak memory, GB", "New metric, CPU s", "Over the first"
    )
    for size in options.sizes:
        cold, memory, change = run(size, scratch, options.as_proposed)
        first = first or change
        print_row(size, f"{cold:.0f}", f"{memory:.1f}", f"{change:.1f}", f"{change / first:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

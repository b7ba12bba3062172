"""Time and memory as the table grows, and what a change of metric costs.

uv run benchmarks/size.py
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import ROOT, measure, new_project, print_header, print_row, select_by

SHAPES = [(10_000, 20), (100_000, 20), (1_000_000, 20), (5000, 1000)]
PREDICTED_ROWS = 5_000_000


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
    table.to_csv(path, index=False)
    return path


def main(scratch: Path) -> None:
    importing = [sys.executable, "-c", "import mlflow, sklearn.ensemble"]
    unit = statistics.median(measure(*importing, cwd=scratch).seconds for _ in range(3))
    print(f"Importing mlflow and sklearn.ensemble takes {unit:.1f} s.")
    print_header("Table", "Cold run, s", "Peak memory, GB", "New metric, s", "Over the import")

    def run(name: str, table: Path, target: str) -> None:
        project = new_project(table, target)
        cold = select_by("mae", project)
        change = statistics.median(select_by(m, project).seconds for m in ("rmse", "mae", "rmse"))
        figures = [f"{value:.1f}" for value in (cold.gigabytes, change, change / unit)]
        print_row(name, f"{cold.seconds:.0f}", *figures)

    run("Ames", Path(shutil.copy(ROOT / "data/raw/ames.csv", scratch)), "Sale_Price")
    for rows, columns in SHAPES:
        table = write_table(scratch / f"{rows}.csv", rows, columns)
        run(f"{rows:,} rows, {columns:,} columns", table, "y")

    header, body = (scratch / "1000000.csv").read_bytes().split(b"\n", 1)
    (scratch / "new.csv").write_bytes(header + b"\n" + body * (PREDICTED_ROWS // 1_000_000))
    usage = measure("fitgate", "predict", "../new.csv", "-o", "out.csv", cwd=scratch / "1000000")
    print(f"\nPredicting {PREDICTED_ROWS:,} rows: {usage.seconds:.0f} s, {usage.gigabytes:.2f} GB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

"""Test RMSE on tables that mark their own test rows, against published figures.

uv run benchmarks/accuracy.py TABARENA_FOLDER quick default best
uv run benchmarks/accuracy.py TABARENA_FOLDER/diamonds.csv best
uv run benchmarks/accuracy.py employee_salaries.csv:current_annual_salary default

Each table has a column `part`, of `train` or `test`. A TabArena table has published.tsv beside it.
"""

import os
import statistics
import sys
import time
from pathlib import Path

import pandas as pd
from measure import print_header, print_row

import fitgate


def tables(given: str) -> list[tuple[Path, str, float | None]]:
    """Each file, its target, and the RMSE of AutoGluon's best preset."""
    name, _, target = given.partition(".csv:")
    if target:
        return [(Path(f"{name}.csv"), target, None)]
    path = Path(given)
    folder = path if path.is_dir() else path.parent
    published = pd.read_csv(folder / "published.tsv", sep="\t")
    return [
        (folder / f"{row.table}.csv", row.target, row.autogluon_1_4_best)
        for row in published.itertuples()
        if path.is_dir() or row.table == path.stem
    ]


def main(given: str, *efforts: str) -> None:
    # Workers' CPU time is out of sight, so it is shown only when the fits run in this process.
    alone = os.environ.get("FITGATE_JOBS") == "1"
    clock = time.process_time if alone else time.perf_counter
    print_header("Table", "Effort", "Winner", "RMSE", "Over AutoGluon", "CPU s" if alone else "s")
    for effort in efforts:
        ratios = []
        for path, target, theirs in tables(given):
            table = pd.read_csv(path)
            is_test = table.pop("part") == "test"
            start = clock()
            result = fitgate.compare(table[~is_test], target, "rmse", effort=effort)
            seconds, test = clock() - start, table[is_test]
            ours = fitgate.score(test[target], result.model.predict(test))["rmse"]
            ratios += [ours / theirs] if theirs else []
            ratio = f"{ratios[-1]:.3f}" if theirs else ""
            print_row(path.stem, effort, result.winner, f"{ours:.5g}", ratio, f"{seconds:.0f}")
        if len(ratios) > 1:
            mean = statistics.geometric_mean(ratios)
            print_row("Geometric mean", effort, "", "", f"{mean:.3f}", "")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)

"""Test RMSE on tables that mark their own test rows, against published figures.

FITGATE_JOBS=1 uv run benchmarks/accuracy.py TABARENA_FOLDER quick default best
FITGATE_JOBS=1 uv run benchmarks/accuracy.py employee_salaries.csv:current_annual_salary default

Each table has a column `part`, of `train` or `test`. A TabArena table has published.tsv beside it,
and may be named alone. The tables are not in this repository. TabArena's test rows are rebuilt by
OpenML's method, and were not compared with the benchmark's own split files.

These tables took part in tuning the defaults:

- TabArena v0.1 (Erickson et al. 2025), test rows included: airfoil, concrete, insurance, houses,
  diamonds and protein.
- UCI: red wine quality, Parkinson's telemonitoring and real estate valuation.
- R packages: Boston (MASS); Wage and College (ISLR); meats, cells, Sacramento and car_prices
  (modeldata); Computers (Ecdat); SaratogaHouses (mosaicData); quakes (datasets); storms (dplyr);
  weather (nycflights13); CPS1988 (AER).
- Ames (De Cock 2011), the training rows of Montgomery County's salaries (OpenML 42125), and TUNING
  in dated_tables.py.
- About 20 more from UCI, scikit-learn, R packages, WordNet and generators, which were not listed.
"""

import os
import statistics
import sys
import time

from loading import holdouts
from measure import print_header, print_row

import fitgate


def main(given: str, *efforts: str) -> None:
    # Workers' CPU time is out of sight, so it is shown only when the fits run in this process.
    alone = os.environ.get("FITGATE_JOBS") == "1"
    clock = time.process_time if alone else time.perf_counter
    print_header("Table", "Effort", "Winner", "RMSE", "Over AutoGluon", "CPU s" if alone else "s")
    for effort in efforts:
        ratios = []
        for table in holdouts(given):
            start = clock()
            result = fitgate.compare(table.train, table.target, "rmse", effort=effort)
            seconds = clock() - start
            ours = fitgate.score(table.test[table.target], result.model.predict(table.test))["rmse"]
            ratios += [ours / table.published_rmse] if table.published_rmse else []
            ratio = f"{ratios[-1]:.3f}" if table.published_rmse else ""
            print_row(table.name, effort, result.winner, f"{ours:.5g}", ratio, f"{seconds:.0f}")
        if len(ratios) > 1:
            mean = statistics.geometric_mean(ratios)
            print_row("Geometric mean", effort, "", "", f"{mean:.3f}", "")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)

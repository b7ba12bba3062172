"""The next period's MAE on tables with dates, over that of plain LightGBM with calendar features.

uv run --group benchmarks benchmarks/dated.py UCI_FOLDER tuning kept-out

The folder holds bike_day.csv and AirQualityUCI.csv, which only `tuning` needs. dated_tables.py
credits the tables.
"""

import statistics
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from dated_tables import GROUPS
from loading import Cut, cut, in_time_order, time_ranks
from measure import print_header, print_row, winner

import fitgate

PERIODS, FIRST_CUT = 10, 5
MAX_ROWS = 4000  # A larger table is sampled, which keeps a run to minutes.


def cuts(table: pd.DataFrame) -> list[Cut]:
    """Divide a table's times into equal periods, and cut it before each of the later half."""
    table = in_time_order(table, MAX_ROWS)
    ranks = time_ranks(table)
    periods = ranks * PERIODS // (ranks.max() + 1)
    return [cut(table, periods, period) for period in range(FIRST_CUT, PERIODS)]


def plain_lightgbm(past: pd.DataFrame, coming: pd.DataFrame) -> np.ndarray:
    x = pd.concat([past, coming]).drop(columns="y")
    time = x.pop("time").dt
    for part in ("year", "month", "day", "day_of_week", "day_of_year", "hour"):
        x[f"time_{part}"] = getattr(time, part)
    x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
    x.columns = range(x.shape[1])  # LightGBM refuses some names.
    model = lightgbm.LGBMRegressor(n_jobs=1, verbose=-1).fit(x[: len(past)], past["y"])
    return np.asarray(model.predict(x[len(past) :]))


def ratio(past: pd.DataFrame, coming: pd.DataFrame) -> float:
    """The winner is scored even where the gate stops it, as at the edge of a holiday."""
    result = fitgate.compare(past, "y", "mae", split={"method": "time", "column": "time"})
    ours = winner(result.outcome).predict(coming)
    theirs = plain_lightgbm(past, coming)
    return fitgate.score(coming["y"], ours)["mae"] / fitgate.score(coming["y"], theirs)["mae"]


def main(folder: str, *groups: str) -> None:
    print_header("Table", "Over LightGBM", "Worse in", "By cut")
    for group in groups:
        everything = []
        for name, load in GROUPS[group].items():
            ratios = [ratio(*rows) for rows in cuts(load(Path(folder)))]
            print_row(name, *summary(ratios), ", ".join(f"{each:.2f}" for each in ratios))
            everything += ratios
        print_row(f"**All of {group}**", *summary(everything), "")


def summary(ratios: list[float]) -> tuple[str, str]:
    worse = sum(each > 1 for each in ratios)
    return f"{statistics.geometric_mean(ratios):.3f}", f"{worse} of {len(ratios)}"


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)

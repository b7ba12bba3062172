"""A winner must beat the baselines by more than chance."""

import numpy as np
import pandas as pd
from gating import HUBER
from series import sales

import fitgate

RIDGE = {"ridge": {"model": "ridge"}}


def ships(seed, explained, rows=300):
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    y = explained**0.5 * x["a"] + (1 - explained) ** 0.5 * random.normal(size=rows)
    return fitgate.compare(x.assign(y=y), "y", "rmse", candidates=RIDGE).shipped


def test_noise_seldom_ships_and_a_weak_signal_does():
    assert sum(ships(seed, 0, 150) for seed in range(20)) <= 1
    assert all(ships(seed, 0.1) for seed in range(4))


def test_one_test_window_does_not_veto_a_forecast_that_wins_over_all():
    rows = sales(2, 3, 120, "D", 7)[["store", "item", "week", "units"]].astype({"units": float})
    days = np.sort(rows.week.unique())
    rows.loc[rows.week.isin(days[-3:]), "units"] = np.repeat(
        rows.units[rows.week == days[-4]], 3
    ).to_numpy()
    result = fitgate.compare(rows, "units", forecast={"horizon": 3}, candidates=HUBER)
    assert result.leaderboard.test_mae["baseline_naive"] == 0
    assert result.shipped, result.verdict

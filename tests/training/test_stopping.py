import numpy as np
import pandas as pd
import pytest

import fitgate
from fitgate.training.splits import Split
from fitgate.training.stopping import hold_out


def stopping_rows(groups, forward, y=None):
    split = Split(groups, np.ones((1, len(groups)), np.int8), forward)
    y = np.random.default_rng(0).normal(size=len(groups)) if y is None else y
    return hold_out(split, np.arange(len(groups)), y, 0)[1]


@pytest.mark.parametrize("moments", [2, 3, 9, 15, 25, 40, 1000])
def test_in_time_whole_moments_are_held_out_and_never_the_latest(moments):
    groups = np.arange(moments).repeat(3)
    stop = stopping_rows(groups, forward=True)
    assert 0 < stop.mean() <= max(0.14, 1 / moments)
    assert not stop[groups >= 0.9 * groups.max()].any()
    assert not set(groups[stop]) & set(groups[~stop])


def test_a_large_table_spares_a_smaller_share_unless_few_rows_tell():
    rows = np.arange(1_000_000)
    assert stopping_rows(rows[:50_000], forward=False).sum() == 5000
    assert stopping_rows(rows, forward=False).sum() == 20_000
    assert stopping_rows(rows // 100, forward=False).sum() == 100_000
    assert stopping_rows(rows, forward=False, y=1.0 * (rows % 500 == 0)).sum() == 100_000


def test_a_network_follows_a_step_in_the_newest_rows():
    random, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=300).repeat(3)
    x, is_late = random.normal(size=len(days)), np.arange(len(days)) >= 0.91 * len(days)
    y = 20 + 3 * x + 2 * is_late + random.normal(0, 0.5, len(x))
    table = pd.DataFrame({"day": days, "x": x, "y": y})
    result = fitgate.compare(
        table,
        "y",
        candidates={"network": {"model": "network"}},
        split={"method": "time", "column": "day", "folds": 2},
    )
    coming = pd.DataFrame({"day": pd.date_range(days[-1], periods=8)[1:], "x": 0.0})
    assert result.model.predict(coming)["prediction"].mean() == pytest.approx(22, abs=0.5)

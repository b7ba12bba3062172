"""The effect of known columns, taken out of a series' history and put back by the plans."""

import numpy as np
import pandas as pd
import pytest

import fitgate
from fitgate.runtime.series.regressors import encode, regression_effects

SEASON, PAST, AHEAD = 7, 98, 7


def effects(y, column, is_label=False):
    past = y[:, :PAST]
    regressor = encode(column, ~np.isnan(past), is_label=is_label)
    return regression_effects(past, regressor[None], SEASON)


def wandering(random, series=200):
    shape = series, PAST + AHEAD
    week = 20 * np.sin(2 * np.pi * np.arange(shape[1]) / SEASON)
    return 100 + week + random.normal(size=shape).cumsum(axis=1) + random.normal(size=shape)


@pytest.mark.parametrize("is_label", [False, True])
def test_a_promotion_is_told_from_a_season_a_wandering_level_and_blanks(is_label):
    random = np.random.default_rng(0)
    y = wandering(random)
    promoted = 1.0 * (random.random(y.shape) < 0.2)
    y = np.where(random.random(y.shape) < 0.1, np.nan, y + 30 * promoted)
    np.testing.assert_allclose(effects(y, promoted, is_label), 30 * promoted, atol=2)


def test_a_column_that_wanders_by_itself_has_next_to_no_effect():
    random = np.random.default_rng(0)
    y = wandering(random)
    found = effects(y, random.normal(size=y.shape).cumsum(axis=1))
    assert (found == 0).all(axis=1).mean() > 0.85


@pytest.mark.parametrize("column", [np.zeros, np.arange, lambda n: np.full(n, np.nan)])
def test_a_column_that_is_constant_blank_or_a_counter_has_none(column):
    y = wandering(np.random.default_rng(0), series=1)
    np.testing.assert_allclose(effects(y, 1.0 * column(PAST + AHEAD)[None]), 0, atol=1e-6)


def test_a_plan_far_beyond_the_history_counts_as_the_furthest_seen():
    price = np.random.default_rng(0).uniform(4, 6, (1, PAST + AHEAD))
    price[0, [0, -1]] = 6, 600
    found = effects(100 - 10 * price, price)[0]
    assert found[-1] == found[0] < 0


@pytest.mark.parametrize("step", ["D", "MS"])
def test_the_default_forecast_follows_a_planned_promotion(step):
    random = np.random.default_rng(1)
    rows = pd.DataFrame({"t": pd.date_range("2015-01-01", periods=66, freq=step)})
    rows["deal"] = random.choice(["none", "half price"], 66, p=[0.6, 0.4])
    rows["y"] = 50 + 30 * (rows["deal"] != "none") + random.normal(size=66)
    settings = {"forecast": {"horizon": 6, "known": ["deal"]}, "split": {"folds": 2}}
    model = fitgate.compare(rows[:60], "y", **settings).model
    made = model.forecast(future=rows[60:].drop(columns="y"))
    np.testing.assert_allclose(made["prediction"], rows["y"][60:], atol=4)

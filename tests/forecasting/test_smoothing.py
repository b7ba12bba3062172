"""The smoothing behind a forecast's features, against pandas and NumPy."""

import numpy as np
import pandas as pd
import pytest

from fitgate.runtime.series.decomposition import Seasonality
from fitgate.runtime.series.smoothing import linear_trend, nanquantile, ses_levels

WALK = np.random.default_rng(0).normal(size=96).cumsum()


def test_the_level_is_the_exponentially_weighted_mean_and_skips_blanks():
    values = np.where(np.arange(96) % 7 == 3, np.nan, WALK)
    expected = pd.Series(values).ewm(alpha=0.25).mean()
    assert ses_levels(values[None], decay=0.75)[0] == pytest.approx(expected.to_numpy())


def test_a_quantile_skips_blanks():
    values = np.where(np.arange(96) % 5 == 0, np.nan, WALK).reshape(2, 48)
    assert nanquantile(values, 0.75) == pytest.approx(np.nanquantile(values, 0.75, axis=1))


def test_the_line_is_that_of_weighted_least_squares():
    time = np.arange(-95, 1)
    slope, level = np.polyfit(time, WALK, 1, w=np.sqrt(0.99**-time))
    assert np.ravel(linear_trend(WALK[None], decay=0.99)) == pytest.approx([level, slope], rel=0.01)


@pytest.mark.parametrize("level", [100.0, -100.0], ids=["multiplicative", "additive"])
def test_a_season_is_taken_out_and_put_back(level):
    wave = np.array([-30.0, 10, 40, -20])
    past = level + np.tile(wave, (1, 24))
    seasonality = Seasonality.of(past, season=4)
    assert seasonality.adjust(past) == pytest.approx(level)
    ahead = seasonality.restore(np.array([[level]]), steps=np.array([[1, 2, 7]]))
    assert ahead[0] == pytest.approx(level + wave[[0, 1, 2]])


def test_noise_is_mostly_not_taken_for_a_season():
    noise = np.random.default_rng(0).normal(size=(200, 96))
    assert Seasonality.of(noise, season=12).strength.mean() < 0.3

"""What a series of hours draws on beside its weekly profile."""

import numpy as np
import pytest

from fitgate.runtime.series.intraday import forecasts
from fitgate.runtime.series.kriging import krige

HOURS = np.arange(8 * 168 + 48)
OFFICE = np.where((HOURS % 168 < 120) & np.isin(HOURS % 24, range(8, 18)), 100.0, 10)
STEPS = np.arange(1, 49)[None]


def test_kriging_finds_how_fast_each_series_forgets():
    random = np.random.default_rng(0)
    noise = random.normal(size=(40, 336))
    noise[:, -1] = 3
    walks = noise.cumsum(axis=1)
    assert np.abs(krige(noise, 24, 168, 6)).mean() < 0.5
    assert np.abs(krige(walks, 24, 168, 1) - walks[:, -1:]).mean() < 0.7


def test_kriging_carries_on_a_daily_pattern():
    wave = np.sin(HOURS[:384] * np.pi / 12)
    noisy = wave[None, :336] + np.random.default_rng(0).normal(0, 0.1, 336)
    assert krige(noisy, 24, 168, 48)[0] == pytest.approx(wave[336:], abs=0.2)


def test_kriging_a_series_that_never_departs_gives_zero():
    assert not krige(np.zeros((1, 336)), 24, 168, 48).any()


def test_weekdays_share_their_values_and_leave_out_the_weekend():
    past = OFFICE[None, :-48] + np.random.default_rng(0).normal(0, 5, 8 * 168)
    made = forecasts(past, 24, 168, STEPS)["similar weekdays"][0]
    assert np.abs(made - OFFICE[-48:]).mean() < 2  # Last week's value is off by 4.


def test_a_closed_week_is_followed_by_what_followed_it_before():
    closed = np.where(np.isin(HOURS // 168, [2, 3, 7, 8]), 50, OFFICE)
    past = closed[None, :-48] + np.random.default_rng(0).normal(0, 1, 8 * 168)
    assert forecasts(past, 24, 168, STEPS)["analogue"][0] == pytest.approx(50, abs=12)

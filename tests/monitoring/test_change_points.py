"""Where a change begins and ends: CUSUM, level shifts in series, and the year before."""

import numpy as np
import pandas as pd
import pytest

from fitgate.monitoring.calendar import explains, first_outlying_time, yearly_changes
from fitgate.monitoring.change_point import cusum_run
from fitgate.monitoring.level_shifts import LogSeries

WEEK = 7 * 86_400


@pytest.mark.parametrize("seed", range(5))
def test_cusum_finds_the_run_that_a_search_of_all_runs_does(seed):
    log_ratios = np.random.default_rng(seed).normal(0, 3, 30)

    def score(run):
        return log_ratios[run].sum() - 4 * (run.start > 0) - 4 * (run.stop < 30)

    runs = [slice(start, stop) for stop in range(31) for start in range(stop)]
    assert cusum_run(log_ratios, penalty=4) == max(runs, key=score)


def shifts(history, new, gap=0):
    periods = np.r_[1 - len(history) : 1, gap + 1 : gap + 1 + len(new)]
    return LogSeries.of(np.r_[history, new][None], periods, season=1).significant_shifts()


STEADY = 100 * np.random.default_rng(0).lognormal(0, 0.03, 100)


@pytest.mark.parametrize(
    ("new", "run"),
    [
        ([100, 200, 200, 100, 100], slice(101, 103)),
        ([100, 200, 200, 200, np.nan], slice(101, 105)),
        ([200, 200, *[100] * 6, *[200] * 9], slice(100, 102)),
    ],
    ids=["over", "on into an unknown period", "the first of two"],
)
def test_a_level_shift_has_its_periods_and_its_size(new, run):
    (shift,) = shifts(STEADY, new)
    assert (shift.run, np.exp(shift.size)) == (run, pytest.approx(2, rel=0.05))


def test_a_series_that_often_jumps_may_do_so_again():
    jumpy = STEADY * np.where(np.arange(100) % 4 == 1, 2, 1)
    assert shifts(jumpy, [100, 200, 100, 100, 100]) == []


def test_a_series_may_move_further_over_a_gap():
    growing = STEADY * 1.01 ** np.arange(100)
    on_trend = 100 * 1.01**130
    assert len(shifts(growing, [on_trend])) == 1
    assert shifts(growing, [on_trend], gap=30) == []
    assert len(shifts(growing, [2.6 * on_trend], gap=30)) == 1


@pytest.mark.parametrize(
    ("later", "start"), [([500], 100), ([150], None), (range(500, 550), None)], ids=str
)
def test_only_a_few_times_far_after_the_others_are_outliers(later, start):
    assert first_outlying_time(np.r_[:100, later]) == start


@pytest.mark.parametrize(
    ("weeks_late", "is_explained"), [(0, True), (1, True), (-1, True), (3, False)]
)
def test_last_years_peak_explains_one_that_comes_within_a_week_of_it(weeks_late, is_explained):
    last = 72 + weeks_late
    levels = pd.Series(10.0, WEEK * np.arange(last + 1))
    levels.iloc[[20, last]] = 40
    change, earlier = yearly_changes(levels, WEEK * last, WEEK * last)
    assert any(explains(each, change, np.log(4)) for each in earlier) == is_explained

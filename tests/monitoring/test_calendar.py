"""What happened a year before."""

import numpy as np
import pandas as pd
import pytest

from fitgate.monitoring.calendar import explains, yearly_changes

WEEK = 7 * 86_400


@pytest.mark.parametrize(
    ("weeks_late", "is_explained"), [(0, True), (1, True), (-1, True), (3, False)]
)
def test_last_years_peak_explains_one_that_comes_within_a_week_of_it(weeks_late, is_explained):
    last = 72 + weeks_late
    levels = pd.Series(10.0, WEEK * np.arange(last + 1))
    levels.iloc[[20, last]] = 40
    step, earlier = yearly_changes(levels, WEEK * last, WEEK * last)
    assert any(explains(each, step, np.log(4)) for each in earlier) == is_explained

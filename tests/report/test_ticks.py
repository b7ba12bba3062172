"""Round values on an axis, against matplotlib's."""

import pytest
from matplotlib.ticker import MaxNLocator

from fitgate.report.ticks import round_values


@pytest.mark.parametrize(
    ("low", "high", "whole"),
    [(-3.3, 41.0, False), (0.0123, 0.0191, False), (1e9 + 1, 1e9 + 71, False), (7, 9, True)],
)
@pytest.mark.parametrize("most_steps", [6, 10])
def test_round_values_are_those_that_matplotlib_chooses(low, high, whole, most_steps):
    theirs = MaxNLocator(most_steps, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
    expected = [value for value in theirs if low <= value <= high]
    assert list(round_values(low, high, most_steps, whole=whole)) == pytest.approx(expected, 1e-12)

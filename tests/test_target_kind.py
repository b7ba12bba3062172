"""The figures that differ between the kinds of target."""

import numpy as np
import pytest

from fitgate.runtime.target_kind import QUANTITY, YES_NO, Count, TargetKind


@pytest.mark.parametrize(("actual", "kind"), [([0, 1, 1], YES_NO), ([0, 1, 2], QUANTITY)])
def test_only_zeros_and_ones_suggest_a_yes_no_target(actual, kind):
    assert TargetKind.of_values(np.array(actual, float)) == kind


@pytest.mark.parametrize(("yes", "worth"), [(3, 6), (50, 100), (97, 6), (0, 100), (100, 100)])
def test_yes_no_rows_are_worth_twice_their_rarer_outcome(yes, worth):
    assert YES_NO.effective_rows((np.arange(100) < yes).astype(float)) == worth


def test_the_least_expected_mae_is_that_of_outcomes_drawn_from_the_probabilities():
    random = np.random.default_rng(0)
    predicted = random.beta(1, 3, 100_000)
    drawn = random.random(len(predicted)) < predicted
    mae = np.abs(drawn - predicted).mean()
    assert YES_NO.min_expected_mae(predicted) == pytest.approx(mae, rel=0.01)


def test_predictions_stay_half_an_event_away_from_impossible():
    y = np.array([1.0] * 9 + [0.0] * 90)
    assert YES_NO.prediction_limits(y, y.mean(), True) == pytest.approx((0.005, 0.995))
    assert Count().prediction_limits(y, 0.1, True) == pytest.approx((0.005, np.inf))
    assert Count().prediction_limits(y, 0.1, False) is None  # A median may be 0.
    assert QUANTITY.prediction_limits(y, 0.1, True) is None

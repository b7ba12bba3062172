"""Common checks, run over every built-in metric. Each trait is held to the formula."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from fitgate.config import Cost, Evaluate, OwnMetric, Selection
from fitgate.evaluation.mase import naive_error
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.metrics import metric_table
from fitgate.evaluation.project_metrics import check_selection, project_metrics, unsuitable
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.target_kind import QUANTITY

METRICS = metric_table(Cost(under=3, over=1), kind=QUANTITY)
ACTUAL, PREDICTED = np.array([10.0, 20, 40, 50]), np.array([12.0, 15, 40, 58])
# Each metric must be here, with a value from scikit-learn or worked out on paper.
EXPECTED = {
    "mae": sk.mean_absolute_error(ACTUAL, PREDICTED),
    "mse": sk.mean_squared_error(ACTUAL, PREDICTED),
    "rmse": sk.root_mean_squared_error(ACTUAL, PREDICTED),
    "r2": sk.r2_score(ACTUAL, PREDICTED),
    "gap": math.sqrt(93 / 4) - 15 / 4,
    "mape": sk.mean_absolute_percentage_error(ACTUAL, PREDICTED),
    "smape": (2 / 11 + 5 / 17.5 + 8 / 54) / 4,
    "wape": 15 / 120,
    "mase": 15 / 4 / 2,
    "rmsle": sk.root_mean_squared_log_error(ACTUAL, PREDICTED),
    "median_ae": sk.median_absolute_error(ACTUAL, PREDICTED),
    "max_error": sk.max_error(ACTUAL, PREDICTED),
    "bias": 5 / 4,
    "poisson": sk.mean_poisson_deviance(ACTUAL, PREDICTED),
    "tweedie": sk.mean_tweedie_deviance(ACTUAL, PREDICTED, power=1.5),
    "cost": (2 + 3 * 5 + 8) / 4,
}


def actuals(values, weights=None, scale=2.0):
    return Actuals(np.array(values, float), weights, np.full(len(values), scale))


every_metric = pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
RANKING = {name: metric for name, metric in METRICS.items() if metric.direction}
ranking_metrics = pytest.mark.parametrize("metric", RANKING.values(), ids=RANKING)
values = st.floats(-1e9, 1e9).map(lambda value: round(value, 3))
pairs = st.lists(st.tuples(values, values), min_size=1, max_size=30).map(lambda p: np.array(p).T)


@every_metric
def test_the_value_is_the_textbook_one(metric):
    assert metric(actuals(ACTUAL), PREDICTED) == pytest.approx(EXPECTED[metric.name])


@every_metric
def test_a_perfect_prediction_scores_best(metric):
    assert metric(actuals(ACTUAL), ACTUAL) == pytest.approx(int(metric.direction == "higher"))
    if metric.direction:
        assert metric.sign * metric(actuals(ACTUAL), ACTUAL) < metric.sign * metric(
            actuals(ACTUAL), PREDICTED
        )


@every_metric
def test_a_change_of_units_scales_it_as_its_unit_says(metric):
    power = {"target": 1, "target²": 2}.get(metric.unit, 0.5 * (metric.name == "tweedie"))
    expected = pytest.approx(EXPECTED[metric.name] * 1e3**power, rel=0.1)
    assert metric(actuals(ACTUAL * 1e3, scale=2e3), PREDICTED * 1e3) == expected


@every_metric
def test_squared_says_whether_doubled_errors_count_four_times(metric):
    errors = (PREDICTED - ACTUAL) / 1000
    perfect, once, twice = (metric(actuals(ACTUAL), ACTUAL + n * errors) for n in range(3))
    assert (twice - perfect) / (once - perfect) == pytest.approx(4 if metric.squared else 2, 0.01)


@ranking_metrics
def test_pooling_power_combines_two_periods_into_the_whole(metric):
    def size(actual, predicted):
        score = abs(metric(actuals(actual), predicted) - metric(actuals(actual), actual))
        return math.sqrt(score) if metric.squared else score

    calm, rough = ACTUAL + 0.1, ACTUAL + 0.9
    periods = [size(ACTUAL, calm), size(ACTUAL, rough)]
    whole = size(np.tile(ACTUAL, 2), np.append(calm, rough))
    # A quantile of the errors pools exactly by no power, so the nearest one is asked for.
    misses = {p: abs(np.linalg.norm(periods, p) / 2 ** (1 / p) - whole) for p in (1, 2, math.inf)}
    nearest = min(misses, key=misses.get)
    assert metric.pooling_power == nearest, f"Set pooling_power={nearest}."


@every_metric
def test_is_distance_says_whether_it_is_a_difference_of_target_values(metric):
    even = metric_table(Cost(under=2, over=2))[metric.name]  # A price is no distance.
    errors = np.array([3.0, 3, 3, 3]) if metric.name != "gap" else np.array([0, 0, 0, 12.0])
    scores = [even(actuals(ACTUAL + shift), ACTUAL + shift + errors) for shift in (0, 100)]
    assert metric.is_distance == (scores == pytest.approx([3, 3]))


@ranking_metrics
def test_outlier_sensitive_says_whether_one_wild_row_in_a_thousand_decides_it(metric):
    actual = np.tile(ACTUAL, 250)
    predicted = actual * 1.1
    usual = metric(actuals(actual), predicted)
    predicted[0] = 2000
    perfect = metric(actuals(actual), actual)
    rise = (metric(actuals(actual), predicted) - perfect) / (usual - perfect)
    assert metric.outlier_sensitive == (rise ** (0.5 if metric.squared else 1) > 10)


@every_metric
def test_a_weight_counts_as_that_many_rows(metric):
    times = np.array([3, 1, 2, 2])
    repeated = metric(actuals(ACTUAL.repeat(times)), PREDICTED.repeat(times))
    assert metric(actuals(ACTUAL, times / 7), PREDICTED) == pytest.approx(repeated)


@every_metric
@given(pair=pairs)
def test_a_score_is_within_its_limits_or_has_a_reason(metric, pair):
    value, reason = metric.score_with_reason(actuals(pair[0]), pair[1])
    if value is None:
        assert reason
        assert metric.undefined_when
    else:
        assert metric.limits[0] <= value <= metric.limits[1] + 1e-9
        assert metric(actuals(pair[0, ::-1]), pair[1, ::-1]) == pytest.approx(
            value, rel=1e-9, abs=1e-3
        )


@given(pairs)
def test_the_errors_stand_in_their_known_order(pair):
    ordered = [
        abs(METRICS[name](actuals(pair[0]), pair[1]))
        for name in ("bias", "mae", "rmse", "max_error")
    ]
    assert (np.diff(ordered) >= -1e-12 * ordered[-1]).all()


@pytest.mark.parametrize(
    ("name", "actual", "predicted", "reason"),
    [
        ("mape", [0, 1], [1, 1], "a target is zero"),
        ("r2", [0.1, 0.1, 0.1], [0.1, 0.2, 0.3], "the target is constant"),
        ("r2", [1], [2], "there is one row"),
        ("rmsle", [-1, 1], [1, 1], "a target is negative"),
        ("rmsle", [1, 1], [-1, 1], "a prediction is negative"),
        ("poisson", [0, 2], [1, 0], "a prediction is zero where the target is not"),
        ("mse", [1e200, 1], [-1e200, 1], "the result is not a finite number"),
    ],
)
def test_undefined_is_none_with_the_reason(name, actual, predicted, reason):
    assert METRICS[name].score_with_reason(actuals(actual), np.array(predicted, float)) == (
        None,
        reason,
    )


def test_mape_is_unsuitable_where_targets_near_zero_dominate():
    assert unsuitable(METRICS, actuals(np.arange(50.0, 150)), QUANTITY) == {}
    assert "near zero" in unsuitable(METRICS, actuals([*range(50, 150), 1e-3]), QUANTITY)["mape"]


def test_a_correlation_is_not_unsuitable():
    correlation = Metric("r", "r", lambda y, p: np.corrcoef(y.values, p)[0, 1], "", "higher")
    assert unsuitable(METRICS | {"r": correlation}, actuals(ACTUAL), QUANTITY) == {}


def test_mase_scales_by_the_season_in_time_and_else_by_the_median():
    history = actuals([1.0, 10, 2, 13, 4, 13])
    assert naive_error(history, np.arange(6), 2) == pytest.approx((1 + 3 + 2 + 0) / 4)
    assert naive_error(history, None, 2) == pytest.approx((6 + 3 + 5 + 6 + 3 + 6) / 6)
    assert naive_error(history, np.arange(6), 6) is None


@pytest.mark.parametrize("name", ["gap", "bias"])
def test_gap_and_bias_cannot_rank(name):
    with pytest.raises(FitgateError, match="cannot rank models"):
        check_selection(Selection(metric=name), METRICS)


def test_a_users_metric_keeps_its_direction_and_a_crash_is_a_reason():
    own = OwnMetric(function="sklearn.metrics.explained_variance_score", direction="higher")
    metric = project_metrics(Evaluate(metrics={"explained": own}))["explained"]
    assert metric.sign == -1
    assert metric(actuals(ACTUAL), PREDICTED) == sk.explained_variance_score(ACTUAL, PREDICTED)
    assert "ValueError" in metric.score_with_reason(actuals(ACTUAL), PREDICTED[:2])[1]

"""What stands in for a model's held-out rows."""

import json

import numpy as np
import pytest

from fitgate.evaluation.metric import Actuals
from fitgate.monitoring.degradation import Errors
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.error_summary import ErrorSummary
from fitgate.monitoring.performance.promise import assess_coverage
from fitgate.monitoring.reference import REFERENCE, Reference
from fitgate.monitoring.summaries import ColumnSummary
from fitgate.runtime.intervals import Band


def test_synthetic_rows_have_the_bias_and_the_squared_error_of_the_true_ones():
    random = np.random.default_rng(0)
    actual, errors = random.uniform(100, 200, 1000), random.standard_t(3, 1000)
    made, predicted = ErrorSummary.of(Actuals(actual), actual + errors).rows()
    synthetic = predicted - made.values
    assert synthetic.mean() == pytest.approx(errors.mean())
    assert np.mean(synthetic**2) == pytest.approx(np.mean(errors**2))
    assert np.abs(synthetic).mean() == pytest.approx(np.abs(errors).mean(), rel=0.01)


def test_groups_of_equal_rows_count_as_one_row_each():
    groups = np.arange(5000) // 10
    dependence = Dependence.in_groups(np.random.default_rng(0).normal(size=500)[groups], groups)
    assert dependence.effective_size(5000, 10) == pytest.approx(500, rel=0.02)


@pytest.mark.parametrize(
    ("held", "rows", "verdict"), [(0.9, 500, "fine"), (0.5, 500, "degraded"), (0, 0, "unknown")]
)
def test_a_model_without_scores_is_judged_by_how_often_its_intervals_hold(held, rows, verdict):
    band = Band(level=0.9, centres=(0, 1))
    errors = Errors(Actuals(np.ones(rows)), np.zeros(rows))
    found = assess_coverage(band, errors, 1.0 * (np.arange(rows) < held * rows))
    assert (found.overall, found.metric, found.judged) == (verdict, "coverage", rows)


def test_fields_are_stored_under_the_keys_that_earlier_models_have():
    values = np.arange(100.0)
    stored = json.loads(Reference.of_rows(Actuals(values), values + 1, []).encode()[REFERENCE])
    assert stored["dependence"] == {"runs": [], "alike": 0}
    assert {"size", "level", "shares", "commonest"} < set(stored["misses"])
    old = {"name": "x", "kind": "number", "sizes": (1, 2), "rarer": {"a": (3, 4)}, "signal": 0.5}
    summary = ColumnSummary.model_validate(old)
    assert (summary.target_r2, summary.model_dump(exclude_defaults=True)) == (0.5, old)

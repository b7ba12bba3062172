"""A model's promise, which is its held-out scores, and the test of all new errors against it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitgate.config import Cost, Evaluate, Selection
from fitgate.evaluation.checks import Check
from fitgate.evaluation.gates import check_bounds
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.metrics import metric_table
from fitgate.evaluation.project_metrics import project_metrics
from fitgate.monitoring.degradation import MAE, ErrorRecord, Errors, Health, RatioTest, judge
from fitgate.monitoring.findings import ComparedScore, Performance
from fitgate.monitoring.protocols import ShippedModel
from fitgate.monitoring.thresholds import FLOAT_TOLERANCE, MAX_COVERAGE_SHORTFALL, MIN_TEST_ROWS
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.intervals import Band
from fitgate.runtime.target_kind import QUANTITY, TargetKind
from fitgate.training.fit_cache import Expense

Functions = Mapping[str, Callable[..., Any]]  # The user's own metrics, by name.
# The mean of "true values" that are 1 where the interval held, so that it bootstraps as any metric.
_COVERAGE = Metric(
    "coverage", "Coverage", lambda y, p: y.values.mean(), "", None, "fraction", (0, 1)
)


@dataclass(frozen=True)
class Promise:
    """The standard that new rows are held to: a model's held-out errors, metrics and gates."""

    errors: Errors  # The held-out ones.
    metric: Metric  # The one that decides the verdict.
    metrics: dict[str, Metric]  # All that can be computed here.
    selection: Selection
    level: float  # The nominal coverage of the prediction intervals.
    target_kind: TargetKind
    notices: list[str]  # Of what had to be left out or replaced.

    @classmethod
    def of(cls, model: ShippedModel, errors: Errors, functions: Functions) -> "Promise":
        """Read the metrics from a model's card, with a notice for each that cannot be imported."""
        terms = model.card.terms
        assert terms
        evaluate, selection = Evaluate(**terms.evaluate), Selection(**terms.selection)
        target = model.card.reading.target
        metrics, notices = metric_table(evaluate.cost, target.unit, target.target_kind), []
        for name in sorted(evaluate.metrics.keys() & {selection.metric, *selection.gates}):
            own = evaluate.metrics[name]
            own = own.model_copy(update={"function": functions.get(name, own.function)})
            try:
                metrics[name] = project_metrics(Evaluate(metrics={name: own}))[name]
            except FitgateError:
                metrics.pop(name, None)
                notices.append(
                    f"Your metric {name} is left out: {own.function} cannot be imported here. Run "
                    f'this in its project or, in Python, pass metrics={{"{name}": function}}.'
                )
        metric, level = metrics.get(selection.metric, metrics["mae"]), model.card.band.level
        return cls(errors, metric, metrics, selection, level, target.target_kind, notices)

    def adapted_to(self, new: Errors) -> "Promise":
        """Drop the weights, or fall back on MAE, where the new errors need it."""
        held_out, metric, notices = self.errors, self.metric, [*self.notices]
        if new.actual.weights is None and held_out.actual.weights is not None:
            held_out = held_out.unweighted()
            notices.append("The table has no weights, so the promised scores are unweighted too.")
        results = (metric.score_with_reason(e.actual, e.predicted) for e in (new, held_out))
        if why := next((why for _, why in results if why), ""):
            notices.append(f"{metric.label} is undefined, as {why}. MAE stands in for it.")
            metric = self.metrics["mae"]
        return replace(self, errors=held_out, metric=metric, notices=notices)

    @cached_property
    def tested(self) -> list[Metric]:
        """The metrics that errors are compared by, the user's first.

        RMSE stands for R², which also falls when the targets merely vary less. The largest error
        grows with the number of rows, so MAE stands for that. MAE is tested as well wherever one
        outlier can decide the first.
        """
        if self.metric.pooling_power == math.inf:
            return [self.metrics["mae"]]
        first = self.metrics["rmse"] if self.metric.name == "r2" else self.metric
        return [first, MAE] if first.outlier_sensitive else [first]

    @cached_property
    def expected(self) -> dict[str, ErrorRecord]:
        """What the held-out errors promise, by each tested metric and by MAE."""
        return {metric.name: self.errors.record(metric) for metric in (*self.tested, MAE)}

    def tests(self, new: Errors) -> list[RatioTest]:
        return [RatioTest(metric, new, self.expected[metric.name]) for metric in self.tested]

    def assess(self, new: Errors, covered: np.ndarray) -> Performance:
        """Score and judge all the new errors. `covered` is as `Batch.covered` gives it."""
        beside = self.target_kind.monitored_metrics
        shown = (self.metrics[name] for name in dict.fromkeys([self.metric.name, *beside]))
        scores = {m.name: _score(m, new, self.errors.score(m)) for m in shown}
        scores |= _coverage(new, covered, self.level)
        tests = self.tests(new)
        overall = judge(tests)
        miss_rate = min(1 - self.level + MAX_COVERAGE_SHORTFALL, 1)
        # Intervals are calibrated without weights, but rows of little weight must not decide.
        of_intervals = (_judge_intervals(e, covered, miss_rate) for e in (new.unweighted(), new))
        settling = [test.rows_to_settle for test in tests] if overall == "unknown" else []
        return Performance(
            overall=overall,
            rows_to_settle=min(filter(None, settling), default=None),
            rests_on_few_rows=overall == "unknown" and tests[0].exceeds_hard_limit,
            intervals_fail=all(verdict == "degraded" for verdict in of_intervals),
            metric=self.metric.name,
            judged=len(new),
            scores=scores,
            gates=self._gates(new),
        )

    def _gates(self, new: Errors) -> list[Check]:
        """Check each gate on a metric, with no allowance for chance, as when the model shipped.

        Gates on time and size say nothing about new rows.
        """
        checks = []
        for name, bounds in self.selection.gates.items():
            if (metric := self.metrics.get(name)) and len(new) >= MIN_TEST_ROWS:
                value, why = metric.score_with_reason(new.actual, new.predicted)
                checks.append(check_bounds(metric.label, value, why, bounds, metric.show))
            elif metric or name not in Expense.model_fields:
                why = "there are too few rows" if metric else "its metric cannot be imported"
                subject = f"Gate on {metric.label if metric else name}"
                checks.append(Check(name=subject, status="not applicable", detail=why))
        return checks


def assess_coverage(band: Band, new: Errors, covered: np.ndarray, unit: str = "") -> Performance:
    """Judge a model that has promised no scores for these rows by how often its intervals hold.

    That is all the evidence there is, so they are allowed half the usual shortfall.
    """
    if not len(new):
        return Performance(metric=_COVERAGE.name)
    metrics = metric_table(Cost(), unit)
    scores = _coverage(new, covered, band.level)
    scores |= {name: _score(metrics[name], new, None) for name in QUANTITY.monitored_metrics}
    overall = _judge_intervals(new, covered, 1 - band.level + MAX_COVERAGE_SHORTFALL / 2)
    return Performance(overall=overall, metric=next(iter(scores)), judged=len(new), scores=scores)


def _judge_intervals(new: Errors, covered: np.ndarray, allowed: float) -> Health:
    """Test whether the share of intervals that missed is above the share `allowed`.

    A miss counts as an error of 1 and a hit as 0, so that their MAE is that share. It is held to a
    Bernoulli variable whose mean is known exactly, as if from endless rows.
    """
    misses = replace(new, actual=replace(new.actual, values=0 * covered), predicted=1 - covered)
    expected = ErrorRecord(allowed, rows=1 / FLOAT_TOLERANCE, variation=(1 - allowed) / allowed)
    return judge([RatioTest(MAE, misses[~np.isnan(covered)], expected)])


def _score(metric: Metric, new: Errors, promised: float | None) -> ComparedScore:
    return ComparedScore.of(metric, new.score(metric), new.interval(metric), promised)


def _coverage(new: Errors, covered: np.ndarray, level: float) -> dict[str, ComparedScore]:
    """Return the coverage under its name, or nothing where no row has an interval."""
    covered = covered[~np.isnan(covered)]
    hits = replace(new, actual=Actuals(covered), predicted=covered)
    return {_COVERAGE.name: _score(_COVERAGE, hits, level)} if len(covered) else {}

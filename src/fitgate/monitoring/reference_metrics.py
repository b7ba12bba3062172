"""Scoring new errors by the metrics and gates that a model shipped with."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitgate.config import Cost, Evaluate, Selection
from fitgate.evaluation.checks import Check, gate
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.metrics import metric_table
from fitgate.evaluation.project_metrics import project_metrics
from fitgate.monitoring.degradation import (
    LEAST_ROWS,
    MAE,
    ROUNDING,
    ErrorRecord,
    Errors,
    Health,
    Rise,
    judge,
)
from fitgate.monitoring.findings import ComparedScore, Performance
from fitgate.monitoring.served import Served
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.intervals import Band
from fitgate.runtime.target_kind import QUANTITY, TargetKind
from fitgate.training.fit_cache import Expense

Functions = Mapping[str, Callable[..., Any]]  # The user's own metrics, by name.
# Intervals hold far too little once they are shown to miss their level by this much. Those that
# are calibrated on a hundred rows miss it by up to six points through chance.
SHORTFALL = 0.1
# The mean of "true values" that are 1 where the interval held, so that it bootstraps as any metric.
_COVERAGE = Metric(
    "coverage", "Coverage", lambda y, p: y.values.mean(), "", None, "fraction", (0, 1)
)


@dataclass(frozen=True)
class ReferenceMetrics:
    """The standard that new rows are held to: a model's held-out errors, metrics and gates.

    Attributes
    ----------
    errors
        The held-out errors. Their scores are what users are told was promised.
    metric, metrics
        The metric that decides the verdict, and all that can be computed here.
    level
        The share of true values that the prediction intervals should hold.
    """

    errors: Errors
    metric: Metric
    metrics: dict[str, Metric]
    selection: Selection
    level: float
    target_kind: TargetKind

    @classmethod
    def of(
        cls, model: Served, errors: Errors, functions: Functions
    ) -> tuple["ReferenceMetrics", list[str]]:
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
        return cls(errors, metric, metrics, selection, level, target.target_kind), notices

    def adapted_to(self, now: Errors) -> tuple["ReferenceMetrics", list[str]]:
        """Drop the weights, or fall back on MAE, where the new errors need it; with notices."""
        then, metric, notices = self.errors, self.metric, []
        if now.actual.weights is None and then.actual.weights is not None:
            then = then.unweighted()
            notices.append("The table has no weights, so the promised scores are unweighted too.")
        reasons = (metric.judge(side.actual, side.predicted)[1] for side in (now, then))
        if why := next(filter(None, reasons), ""):
            notices.append(f"{metric.label} is undefined, as {why}. MAE stands in for it.")
            metric = self.metrics["mae"]
        return replace(self, errors=then, metric=metric), notices

    @cached_property
    def tested(self) -> list[Metric]:
        """The metrics that errors are compared by, the user's first.

        RMSE stands for R², which also falls when the targets merely vary less. The largest error
        grows with the number of rows, so MAE stands for that. MAE is a second witness wherever one
        wild row can decide.
        """
        if self.metric.pooling_power == math.inf:
            return [self.metrics["mae"]]
        first = self.metrics["rmse"] if self.metric.name == "r2" else self.metric
        return [first, MAE] if first.outlier_led else [first]

    @cached_property
    def expected(self) -> dict[str, ErrorRecord]:
        """What the held-out errors promise, by each tested metric and by MAE."""
        return {metric.name: self.errors.record(metric) for metric in (*self.tested, MAE)}

    def rises(self, now: Errors) -> list[Rise]:
        return [Rise(metric, now, self.expected[metric.name]) for metric in self.tested]

    def assess(self, now: Errors, covered: np.ndarray) -> Performance:
        """Score and judge all the new errors. `covered` is as `Batch.covered` gives it."""
        beside = self.target_kind.monitored_metrics
        shown = (self.metrics[name] for name in dict.fromkeys([self.metric.name, *beside]))
        scores = {m.name: _score(m, now, self.errors.score(m)) for m in shown}
        scores |= _coverage(now, covered, self.level)
        rises = self.rises(now)
        overall = judge(rises)
        allowed = min(1 - self.level + SHORTFALL, 1)
        settling = [rise.rows_to_settle for rise in rises] if overall == "unknown" else []
        return Performance(
            overall=overall,
            rows_to_settle=min(filter(None, settling), default=None),
            rests_on_few_rows=overall == "unknown" and rises[0].exceeds_hard_limit,
            # Intervals are calibrated without weights, but rows of little weight must not decide.
            intervals_fail=all(
                _judge_intervals(errors, covered, allowed) == "degraded"
                for errors in (now.unweighted(), now)
            ),
            metric=self.metric.name,
            judged=len(now),
            scores=scores,
            gates=self._gates(now),
        )

    def _gates(self, now: Errors) -> list[Check]:
        """Check each gate on a metric. Gates on time and size say nothing about new rows."""
        checks = []
        for name, bounds in self.selection.gates.items():
            if (metric := self.metrics.get(name)) and len(now) >= LEAST_ROWS:
                value, why = metric.judge(now.actual, now.predicted)
                checks.append(gate(metric.label, value, why, bounds, metric.show))
            elif metric or name not in Expense.model_fields:
                why = "there are too few rows" if metric else "its metric cannot be imported"
                subject = f"Gate on {metric.label if metric else name}"
                checks.append(Check(name=subject, status="not applicable", detail=why))
        return checks


def assess_coverage(band: Band, now: Errors, covered: np.ndarray, unit: str = "") -> Performance:
    """Judge a model that has promised no scores for these rows by how often its intervals hold.

    That is all the evidence there is, so they are allowed half the usual shortfall.
    """
    if not len(now):
        return Performance(metric=_COVERAGE.name)
    metrics = metric_table(Cost(), unit)
    scores = _coverage(now, covered, band.level)
    scores |= {name: _score(metrics[name], now, None) for name in QUANTITY.monitored_metrics}
    overall = _judge_intervals(now, covered, 1 - band.level + SHORTFALL / 2)
    return Performance(overall=overall, metric=next(iter(scores)), judged=len(now), scores=scores)


def _judge_intervals(now: Errors, covered: np.ndarray, allowed: float) -> Health:
    """Compare the share of intervals that missed with the share `allowed`.

    A miss counts as an error of 1 and a hit as 0, so that their MAE is that share.
    """
    misses = replace(now, actual=replace(now.actual, values=0 * covered), predicted=1 - covered)
    expected = ErrorRecord(allowed, rows=1 / ROUNDING, variation=(1 - allowed) / allowed)
    return judge([Rise(MAE, misses[~np.isnan(covered)], expected)])


def _score(metric: Metric, now: Errors, promised: float | None) -> ComparedScore:
    return ComparedScore.of(metric, now.score(metric), now.interval(metric), promised)


def _coverage(now: Errors, covered: np.ndarray, level: float) -> dict[str, ComparedScore]:
    """Return the coverage under its name, or nothing where no row has an interval."""
    covered = covered[~np.isnan(covered)]
    hits = replace(now, actual=Actuals(covered), predicted=covered)
    return {_COVERAGE.name: _score(_COVERAGE, hits, level)} if len(covered) else {}

"""Scoring new errors by the metrics and gates that a model shipped with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitgate.config import Cost, Evaluate, Selection
from fitgate.evaluation.checks import Check, gate
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.metrics import metric_table
from fitgate.evaluation.project_metrics import project_metrics
from fitgate.monitoring.degradation import LEAST_ROWS, Errors, judge
from fitgate.monitoring.findings import ComparedScore, Performance
from fitgate.monitoring.served import Served
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.intervals import ROWS_PER_BIN, Band
from fitgate.training.fit_cache import Expense

Functions = Mapping[str, Callable[..., Any]]  # The user's own metrics, by name.
_ALWAYS_SHOWN = ("mae", "rmse", "gap", "bias")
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

    @classmethod
    def of(
        cls, model: Served, errors: Errors, functions: Functions
    ) -> tuple["ReferenceMetrics", list[str]]:
        """Read the metrics from a model's card, with a notice for each that cannot be imported."""
        terms = model.card.terms
        assert terms
        evaluate, selection = Evaluate(**terms.evaluate), Selection(**terms.selection)
        metrics, notices = metric_table(evaluate.cost), []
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
        metric = metrics.get(selection.metric, metrics["mae"])
        return cls(errors, metric, metrics, selection, model.card.band.level), notices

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

    def assess(self, now: Errors, covered: np.ndarray) -> Performance:
        """Score and judge new errors. `covered` says whether each row's interval held."""
        names = dict.fromkeys([self.metric.name, *_ALWAYS_SHOWN])
        scores = {
            name: ComparedScore.of(self.metrics[name], now, self.errors.score(self.metrics[name]))
            for name in names
        }
        if len(covered):
            scores["coverage"] = _coverage(now, covered, self.level)
        return Performance(
            verdict=judge(self.metric, self.metrics, self.errors, now),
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
                checks.append(gate(name, metric.label, value, why, bounds, metric.show))
            elif metric or name not in Expense.model_fields:
                why = "there are too few rows" if metric else "its metric cannot be imported"
                subject = f"Gate on {metric.label if metric else name}"
                checks.append(Check(name=subject, status="not applicable", detail=why))
        return checks


def assess_coverage(band: Band, now: Errors, covered: np.ndarray) -> Performance:
    """Judge a model of format 1, which stores no scores, by how often its intervals hold.

    A miss counts as an error of 1 and a hit as 0, so the usual test of MAE compares miss rates.
    """
    if not len(now):
        return Performance(metric=_COVERAGE.name)
    metrics = metric_table(Cost())
    calibration_rows = ROWS_PER_BIN * len(band.centres)
    missed_then = np.arange(calibration_rows) >= band.level * calibration_rows
    misses = (Errors(Actuals(np.zeros(len(m))), m.astype(float)) for m in (missed_then, ~covered))
    scores = {"coverage": _coverage(now, covered, band.level)} if len(covered) else {}
    scores |= {name: ComparedScore.of(metrics[name], now, None) for name in _ALWAYS_SHOWN}
    verdict = judge(metrics["mae"], metrics, *misses)
    return Performance(verdict=verdict, metric=next(iter(scores)), judged=len(now), scores=scores)


def _coverage(now: Errors, covered: np.ndarray, level: float) -> ComparedScore:
    hits = replace(now, actual=Actuals(covered.astype(float)), predicted=covered)
    return ComparedScore.of(_COVERAGE, hits, level)

"""What a model promised when it shipped, and how predictions of new rows measure up to it."""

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
from fitgate.monitoring.findings import Figure, Performance
from fitgate.monitoring.served import Served
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.intervals import ROWS_PER_BIN
from fitgate.training.fit_cache import Expense

# Of rows that hold 1 where the interval enclosed the true value.
_COVERAGE = Metric(
    "coverage", "Coverage", lambda y, p: y.values.mean(), "", None, "fraction", (0, 1)
)


@dataclass(frozen=True)
class ReferenceMetrics:
    errors: Errors  # Of the held-out rows.
    metric: Metric
    metrics: dict[str, Metric]
    selection: Selection
    level: float

    @classmethod
    def of(
        cls, model: Served, errors: Errors, functions: Mapping[str, Callable[..., Any]]
    ) -> tuple["ReferenceMetrics", list[str]]:
        """`functions` stand for metrics of the user's own, by name."""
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

    def meet(self, now: Errors) -> tuple["ReferenceMetrics", list[str]]:
        """The promise in terms that fit these new errors."""
        then, metric, notices = self.errors, self.metric, []
        if now.actual.weights is None and then.actual.weights is not None:
            then = replace(then, actual=replace(then.actual, weights=None), recorded={})
            notices.append("The table has no weights, so neither side is weighted.")
        reasons = (metric.judge(side.actual, side.predicted)[1] for side in (now, then))
        if why := next(filter(None, reasons), ""):
            notices.append(f"{metric.label} is undefined, as {why}. MAE stands in for it.")
            metric = self.metrics["mae"]
        return replace(self, errors=then, metric=metric), notices

    def assess(self, now: Errors, covered: np.ndarray) -> Performance:
        """`covered` says, for the rows that have an interval, whether it held."""
        names = dict.fromkeys([self.metric.name, "mae", "rmse", "gap", "bias"])
        scores = {
            name: Figure.of(self.metrics[name], now, self.errors.score(self.metrics[name]))
            for name in names
        }
        if len(covered):
            held = replace(now, actual=Actuals(covered.astype(float)), predicted=covered)
            scores["coverage"] = Figure.of(_COVERAGE, held, self.level)
        return Performance(
            verdict=judge(self.metric, self.metrics, self.errors, now),
            metric=self.metric.name,
            judged=len(now),
            scores=scores,
            gates=self._gates(now),
        )

    def _gates(self, now: Errors) -> list[Check]:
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


@dataclass(frozen=True)
class ReferenceCoverage:
    """All that a model of format 1 promised: that its intervals hold a share of the true values."""

    level: float
    rows: int  # How many errors the intervals were calibrated on, roughly.
    metric: Metric = _COVERAGE

    @classmethod
    def of(cls, model: Served) -> "ReferenceCoverage":
        band = model.card.band
        return cls(band.level, ROWS_PER_BIN * len(band.centres))

    def assess(self, now: Errors, covered: np.ndarray) -> Performance:
        """Judge the share of rows outside their interval as the MAE of errors of 0 and 1."""
        metrics = metric_table(Cost())
        missed_then = np.arange(self.rows) >= self.level * self.rows
        then, missed = (Errors(Actuals(0.0 * m), 1.0 * m) for m in (missed_then, ~covered))
        scores = {n: Figure.of(metrics[n], now, None) for n in ("mae", "rmse", "gap", "bias")}
        if len(covered):
            held = Errors(Actuals(covered.astype(float)), covered)
            scores = {"coverage": Figure.of(_COVERAGE, held, self.level)} | scores
        verdict = judge(metrics["mae"], metrics, then, missed)
        return Performance(
            verdict=verdict, metric=next(iter(scores)), judged=len(now), scores=scores
        )

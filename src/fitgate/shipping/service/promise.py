"""What a model promised when it shipped, and how predictions of new rows measure up to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fitgate.config import Evaluate, Selection
from fitgate.judging.decision import Check, _gate
from fitgate.judging.degradation import MARGIN, Errors, judge
from fitgate.judging.duels import LEAST_ROWS
from fitgate.judging.metrics import Actuals, Metric, metric_table, project_metrics
from fitgate.runtime.errors import FitgateError
from fitgate.shipping.service.findings import Figure, Part, Performance
from fitgate.shipping.service.inputs import bin_name
from fitgate.shipping.service.profile import Profile
from fitgate.shipping.service.summaries import OWN, Summary
from fitgate.training.shelf import Expense

if TYPE_CHECKING:
    from fitgate.shipping.model import Model

MOST_PERIODS = 24
# Of rows that hold 1 where the interval enclosed the true value.
_COVERAGE = Metric(
    "coverage", "Coverage", lambda y, p: y.values.mean(), "", None, "fraction", (0, 1)
)


@dataclass(frozen=True)
class Promise:
    errors: Errors  # Of the held-out rows.
    metric: Metric
    metrics: dict[str, Metric]
    selection: Selection
    level: float

    @classmethod
    def of(
        cls, model: "Model", profile: Profile, functions: Mapping[str, Callable[..., Any]]
    ) -> tuple["Promise", list[str]]:
        """`functions` stand for metrics of the user's own, by name."""
        memory, terms = model.memory, model.card.terms
        assert memory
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
        held_out = Errors(memory.actuals, memory.predicted, profile.dependence, profile.group_size)
        errors = held_out[profile.promised(memory.predicted)]
        metric = metrics.get(selection.metric, metrics["mae"])
        return cls(errors, metric, metrics, selection, model.card.band.level), notices

    def meet(
        self, actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None, size: float
    ) -> tuple["Promise", Errors, list[str]]:
        """New errors, in groups of this size, and the promise in terms that fit them."""
        then, metric, notices = self.errors, self.metric, []
        if weights is None and then.actual.weights is not None:
            then = replace(then, actual=replace(then.actual, weights=None))
            notices.append("The table has no weights, so neither side is weighted.")
        scales = None if then.actual.scales is None else np.full(len(actual), then.actual.scales[0])
        now = Errors(Actuals(actual, weights, scales), predicted, then.dependence, size)
        if (
            why := metric.judge(now.actual, predicted)[1]
            or metric.judge(then.actual, then.predicted)[1]
        ):
            notices.append(f"{metric.label} is undefined, as {why}. MAE stands in for it.")
            metric = self.metrics["mae"]
        return replace(self, errors=then, metric=metric), now, notices

    def assess(self, now: Errors, covered: np.ndarray) -> Performance:
        """`covered` says, for the rows that have an interval, whether it held."""
        names = dict.fromkeys([self.metric.name, "mae", "rmse", "gap", "bias"])
        scores = {
            name: _figure(self.metrics[name], now, self.errors.score(self.metrics[name]))
            for name in names
        }
        if len(covered):
            held = replace(now, actual=Actuals(covered.astype(float)), predicted=covered)
            scores["coverage"] = _figure(_COVERAGE, held, self.level)
        return Performance(
            verdict=judge(self.metric, self.metrics, self.errors, now),
            metric=self.metric.name,
            judged=len(now),
            scores=scores,
            gates=self._gates(now),
        )

    def by_period(self, now: Errors, moments: pd.Series) -> list[Part]:
        periods = _periods(moments.reset_index(drop=True).dropna())
        promised = self.errors.score(self.metric)
        return [
            self._part(str(period), self.metric, now[rows.index.to_numpy()], promised)
            for period, rows in periods.groupby(periods, observed=True)
        ]

    def by_segment(self, now: Errors, summary: Summary, values: pd.Series) -> list[Part]:
        """By MAE without weights, as the summary has it; numbers in pairs of bins."""
        now = replace(now, actual=replace(now.actual, weights=None))
        bins, parts = summary.bins(values), []
        step = 2 if summary.kind != "category" and summary.bin_count - OWN > 6 else 1
        firsts = [1, *range(OWN, summary.bin_count, step), 2, 0]
        for first in firsts:
            span = range(first, min(first + (step if first >= OWN else 1), summary.bin_count))
            if (rows := np.isin(bins, span)).any():
                known = [(e, summary.shares[at]) for at in span if (e := summary.errors[at])]
                total = sum(share for _, share in known)
                promised = sum(e * share for e, share in known) / total if total else None
                label = bin_name(summary, span[0], span[-1])
                parts.append(self._part(label, self.metrics["mae"], now[rows], promised))
        return parts

    def _part(self, label: str, metric: Metric, errors: Errors, promised: float | None) -> Part:
        score, is_worse = _figure(metric, errors, promised), False
        if score.interval and score.value is not None and promised is not None:
            # Half as far again as its interval, since many parts are looked at.
            reach = 1.5 * (score.interval[1] - score.interval[0]) / 2
            is_worse = metric.sign * (score.value - promised) > reach + MARGIN * abs(promised)
        bias = errors.score(self.metrics["bias"])
        return Part(label=label, rows=len(errors), score=score, bias=bias, is_worse=is_worse)

    def _gates(self, now: Errors) -> list[Check]:
        checks = []
        for name, bounds in self.selection.gates.items():
            if (metric := self.metrics.get(name)) and len(now) >= LEAST_ROWS:
                value, why = metric.judge(now.actual, now.predicted)
                checks.append(_gate(metric.label, value, why, bounds, metric.show))
            elif metric or name not in Expense.model_fields:
                why = "there are too few rows" if metric else "its metric cannot be imported"
                subject = f"Gate on {metric.label if metric else name}"
                checks.append(Check(name=subject, status="not applicable", detail=why))
        return checks


def _figure(metric: Metric, errors: Errors, promised: float | None) -> Figure:
    return Figure.of(metric, errors.score(metric), errors.interval(metric), promised)


def _periods(moments: pd.Series) -> pd.Series:
    """The shortest periods that are few enough, and hold enough rows to score."""
    most = int(np.clip(len(moments) // LEAST_ROWS, 2, MOST_PERIODS))
    if moments.dtype.kind != "M":
        if moments.nunique() <= most:
            return moments.astype("category").cat.rename_categories("{:.15g}".format)
        return pd.qcut(moments, most, duplicates="drop")
    days = moments.dt.normalize()
    for length in "DWMQY":
        periods = days.dt.to_period(length)
        # From a quarter of a year on, people think in months.
        if periods.nunique() <= (min(most, 12) if length == "W" else most):
            break
    return periods

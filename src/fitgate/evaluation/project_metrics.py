"""The metrics of one project: the built-in ones and the user's, and which suit its data."""

import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from fitgate.config import Evaluate, Selection, plain
from fitgate.evaluation.metric import Actuals, Array, Metric, Undefined
from fitgate.evaluation.metrics import metric_table
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.errors import FitgateError, cause, quote, suggest
from fitgate.runtime.target_kind import TargetKind
from fitgate.training.fit_cache import Expense
from fitgate.training.own_code import import_object

# Reports rely on these. A metric of the user's own may take the name of any other built-in one.
ALWAYS_REPORTED = ("mae", "mse", "rmse", "r2", "gap", "bias")

# MAPE weights a row by 1 / |target|. It is unsuitable if the smallest 5% of the targets carry over
# half of the weight, and over three times their due: of four rows, one may well carry half.
MAPE_TAIL_SHARE, MAPE_MAX_TAIL_WEIGHT, MAPE_MAX_OVERWEIGHT = 0.05, 0.5, 3


def project_metrics(
    evaluate: Evaluate, unit: str = "", kind: TargetKind | None = None
) -> dict[str, Metric]:
    """Return the built-in metrics and the user's own, by name, for a target in `unit`.

    Given the `kind` of target, it leaves out those that have no meaning for it.
    """
    metrics = metric_table(evaluate.cost, unit, kind)
    for name, own in evaluate.metrics.items():
        if name in ALWAYS_REPORTED:
            raise FitgateError(f"params.yaml, evaluate.metrics: {name} is built in. Rename yours.")
        formula = _guarded(import_object(own.function, f"evaluate.metrics.{name}"))
        meaning, limits = plain(own)["function"], (-math.inf, math.inf)
        metrics[name] = Metric(
            name, name, formula, meaning, own.direction, limits=limits, suits_probabilities=True
        )
    return metrics


def _guarded(function: Callable[..., Any]) -> Callable[[Actuals, Array], float]:
    """Wrap a user's metric so that it gets copies of the arrays, and an error is `Undefined`."""

    def formula(y: Actuals, p: Array) -> float:
        weights = {} if y.weights is None else {"sample_weight": y.weights.copy()}
        try:
            return float(function(y.values.copy(), p.copy(), **weights))
        except Exception as error:  # The user's code.
            raise Undefined(f"it raised {cause(error)}") from None

    return formula


def check_selection(selection: Selection, metrics: dict[str, Metric]) -> None:
    """Refuse a `selection` that names an unknown metric, or ranks by one that cannot rank."""
    named = [("metric", selection.metric, [*metrics])]
    named += [("gates", name, [*metrics, *Expense.model_fields]) for name in selection.gates]
    for where, name, known in named:
        if name not in known:
            raise FitgateError(
                f"params.yaml, selection.{where}: there is no metric {quote(name)}. "
                + suggest(name, known)
            )
    if metrics[selection.metric].direction is None:
        raise FitgateError(
            f"params.yaml, selection.metric: {selection.metric} cannot rank models, since a very "
            "bad model can have none. Select by mae or rmse, and limit it under selection.gates."
        )


def check_suits_problem(
    selection: Selection, evaluate: Evaluate, target: Column, candidates: Collection[str]
) -> None:
    """Refuse a `selection` that no fit could satisfy, before any time is spent on fitting.

    It may not name an unknown candidate, nor score a yes/no target as a quantity or the reverse.
    """
    if selection.candidate and selection.candidate not in candidates:
        raise FitgateError(
            f"selection.candidate: {quote(selection.candidate)} is no candidate. "
            f"Choose from: {', '.join(candidates)}."
        )
    kind = target.target_kind
    metrics = project_metrics(evaluate, target.unit, kind)
    for name in (selection.metric, *selection.gates):
        key = "metric" if name == selection.metric else "gates"
        where = f"params.yaml, selection.{key}"
        if name not in metrics and name not in Expense.model_fields:
            raise FitgateError(
                f"{where}: {name} judges probabilities, and {quote(target.name)} is a quantity. "
                "If it should hold two outcomes, name the one to predict in data.positive. "
                "Otherwise use mae or rmse."
            )
        if kind.needs_proper_scores and name in metrics and not metrics[name].suits_probabilities:
            remedies = {
                "metric": "Set `metric: log_loss`, or `metric: brier`.",
                "gates": "Limit log_loss or brier in its place.",
            }
            raise FitgateError(
                f"{where}: {quote(target.name)} is a yes/no target, and {metrics[name].label} "
                f"favours wrong probabilities over the true ones. {remedies[key]}"
            )


def unsuitable(metrics: dict[str, Metric], actual: Actuals, kind: TargetKind) -> dict[str, str]:
    """Return the metrics that are undefined or misleading on these targets, with the reasons."""
    if kind.needs_proper_scores:
        improper = (name for name, m in metrics.items() if not m.suits_probabilities)
        return dict.fromkeys(improper, "it does not suit probabilities")
    sizes = np.abs(actual.values)
    trial = sizes * 1.1 + sizes.mean()  # Any predictions that are positive and not constant.
    reasons = {name: metric.score_with_reason(actual, trial)[1] for name, metric in metrics.items()}
    if not reasons["mape"]:
        weights = np.sort(1 / sizes)
        tail = max(1, int(MAPE_TAIL_SHARE * len(actual)))
        tail_weight = weights[-tail:].sum() / weights.sum()
        if tail_weight > max(MAPE_MAX_TAIL_WEIGHT, MAPE_MAX_OVERWEIGHT * tail / len(actual)):
            reasons["mape"] = f"a few targets near zero carry {tail_weight:.0%} of its weight"
    return {name: reason for name, reason in reasons.items() if reason}

"""The user's own checks: the bounds on scores and expenses in `selection.gates`."""

from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

from fitgate.config import Bounds, Selection
from fitgate.evaluation.checks import Check
from fitgate.evaluation.figures import figure
from fitgate.evaluation.metric import Metric
from fitgate.evaluation.scores import Scorecard

SUGGESTED_DIGITS = 3


def check_gates(
    card: Scorecard, part: str, metrics: dict[str, Metric], selection: Selection
) -> list[Check]:
    """Check a candidate's "cv" or "test" scores against each gate. Expenses count as "cv"."""
    checks = []
    for name, bounds in selection.gates.items():
        if metric := metrics.get(name):
            subject = f"{'CV' if part == 'cv' else part} {metric.label}"
            value, why = card.values[part][name], card.undefined[part].get(name, "")
            checks.append(check_bounds(subject, value, why, bounds, metric.show))
        elif part == "cv":
            checks.append(check_bounds(name, getattr(card.expense, name), "", bounds, figure))
    return checks


def check_bounds(
    subject: str, value: float | None, why: str, bounds: Bounds, show: Callable[[float], str]
) -> Check:
    """Check the value called `subject`. One that is undefined fails, and `why` is the reason."""
    low, high = bounds.ends
    ends = {"at least": bounds.min, "at most": bounds.max}
    rule = " and ".join(f"{word} {show(end)}" for word, end in ends.items() if end is not None)
    shown = f"undefined ({why})" if value is None else show(value)
    passes = value is not None and low <= value <= high
    if value is not None and not passes and shown == show(low if value < low else high):
        shown = f"just {'under' if value < low else 'over'} {shown}"  # Rounding hides the gap.
    result = Check.passed if passes else Check.failed
    return result(f"Gate on {subject}", f"{subject} is {shown} and must be {rule}")


def edits_to_pass(card: Scorecard, metrics: dict[str, Metric], selection: Selection) -> str:
    """Say how a candidate could pass every gate, as in "set `selection.gates.r2.min` to 0.69"."""
    edits = []
    for name, bounds in selection.gates.items():
        metric, key = metrics.get(name), f"selection.gates.{name}"
        scores = [card.cv[name], card.test[name]] if metric else [getattr(card.expense, name)]
        values = [score for score in scores if score is not None]
        if len(values) < len(scores):
            edits.append(f"remove `{key}`")
            continue
        low, high = bounds.ends
        if min(values) < low:
            edits.append(f"set `{key}.min` to {_as_bound(min(values), metric, ROUND_FLOOR)}")
        if max(values) > high:
            edits.append(f"set `{key}.max` to {_as_bound(max(values), metric, ROUND_CEILING)}")
    return " and ".join(edits)


def _as_bound(value: float, metric: Metric | None, rounding: str) -> str:
    """Round a score up or down, and write it as params.yaml takes it."""
    bound = Context(prec=SUGGESTED_DIGITS, rounding=rounding).create_decimal(str(value))
    return f"{bound.scaleb(2):f}%" if metric and metric.is_in_percent else f"{bound:f}"

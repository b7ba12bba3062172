"""The result of one check, and the user's own checks: the limits in `selection.gates`."""

from collections.abc import Callable, Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Literal, Self

from fitgate.config import Bounds, Selection
from fitgate.evaluation.metric import Metric, figure
from fitgate.evaluation.scores import Scorecard
from fitgate.runtime.records import Record


class Check(Record):
    """One condition for shipping, and how it came out."""

    name: str
    status: Literal["passed", "failed", "accepted", "not applicable"]
    detail: str  # A clause that can stand in a sentence.
    remedy: str = ""  # What to change if it failed.

    @classmethod
    def passed(cls, name: str, detail: str) -> Self:
        return cls(name=name, status="passed", detail=detail)

    @classmethod
    def failed(cls, name: str, detail: str, remedy: str = "") -> Self:
        return cls(name=name, status="failed", detail=detail, remedy=remedy)

    @classmethod
    def not_applicable(cls, name: str, detail: str) -> Self:
        return cls(name=name, status="not applicable", detail=detail)

    @property
    def has_failed(self) -> bool:
        return self.status == "failed"

    def accepted(self) -> Self:
        """Return this check with a failure overridden, as by `selection.accept`."""
        return self.model_copy(update={"status": "accepted"}) if self.has_failed else self


def details(checks: Iterable[Check]) -> str:
    """Return what some checks found, as one clause."""
    return "; ".join(check.detail for check in checks)


def gates(
    card: Scorecard, part: str, metrics: dict[str, Metric], selection: Selection
) -> list[Check]:
    """Check a candidate's "cv" or "test" scores against each gate. Expenses go with "cv"."""
    checks = []
    for name, bounds in selection.gates.items():
        if metric := metrics.get(name):
            subject = f"{'CV' if part == 'cv' else part} {metric.label}"
            value, why = card.values[part][name], card.undefined[part].get(name, "")
            checks.append(gate(subject, value, why, bounds, metric.show))
        elif part == "cv":
            checks.append(gate(name, getattr(card.expense, name), "", bounds, figure))
    return checks


def loosening(card: Scorecard, metrics: dict[str, Metric], selection: Selection) -> str:
    """Return the edits by which a candidate would pass every gate, on CV and on test.

    For example: "set `selection.gates.r2.min` to 0.69".
    """
    edits = []
    for name, bounds in selection.gates.items():
        if metric := metrics.get(name):
            scores = [card.cv[name], card.test[name]]
        else:
            scores = [getattr(card.expense, name)]
        values, key = [score for score in scores if score is not None], f"selection.gates.{name}"
        if len(values) < len(scores):
            edits.append(f"remove `{key}`")
            continue
        low, high = bounds.ends
        if min(values) < low:
            edits.append(f"set `{key}.min` to {_limit(min(values), metric, ROUND_FLOOR)}")
        if max(values) > high:
            edits.append(f"set `{key}.max` to {_limit(max(values), metric, ROUND_CEILING)}")
    return " and ".join(edits)


def _limit(value: float, metric: Metric | None, rounding: str) -> str:
    """Round a score to three digits in one direction, and write it as params.yaml takes it."""
    limit = Context(prec=3, rounding=rounding).create_decimal(str(value))
    return f"{limit.scaleb(2):f}%" if metric and metric.is_in_percent else f"{limit:f}"


def gate(
    subject: str,
    value: float | None,
    why: str,
    bounds: Bounds,
    show: Callable[[float], str],
) -> Check:
    """Check one value against the bounds of a gate.

    `subject` names the value in a sentence. A value of None fails, and `why` is its reason.
    """
    low, high = bounds.ends
    ends = {"at least": bounds.min, "at most": bounds.max}
    rule = " and ".join(f"{word} {show(end)}" for word, end in ends.items() if end is not None)
    shown = f"undefined ({why})" if value is None else show(value)
    passes = value is not None and low <= value <= high
    if value is not None and not passes and shown == show(low if value < low else high):
        shown = f"just {'under' if value < low else 'over'} {shown}"
    return Check(
        name=f"Gate on {subject}",
        status="passed" if passes else "failed",
        detail=f"{subject} is {shown} and must be {rule}",
    )

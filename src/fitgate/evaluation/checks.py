"""The result of one check, and the user's own checks: the limits in `selection.gates`."""

from collections.abc import Callable
from typing import Literal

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


def gates(
    card: Scorecard, part: str, metrics: dict[str, Metric], selection: Selection
) -> list[Check]:
    """Check a candidate's "cv" or "test" scores against each gate. Expenses go with "cv"."""
    checks = []
    for name, bounds in selection.gates.items():
        if metric := metrics.get(name):
            subject = f"{'CV' if part == 'cv' else part} {metric.label}"
            value, why = card.values[part][name], card.undefined[part].get(name, "")
            checks.append(gate(name, subject, value, why, bounds, metric.show))
        elif part == "cv":
            checks.append(gate(name, name, getattr(card.expense, name), "", bounds, figure))
    return checks


def gate(
    key: str,
    subject: str,
    value: float | None,
    why: str,
    bounds: Bounds,
    show: Callable[[float], str],
) -> Check:
    """Check one value against the bounds of `selection.gates.<key>`.

    `subject` names the value in a sentence. A value of None fails, and `why` is its reason.
    """
    low, high = bounds.ends
    ends = {"at least": bounds.min, "at most": bounds.max}
    rule = " and ".join(f"{word} {show(end)}" for word, end in ends.items() if end is not None)
    shown = f"undefined ({why})" if value is None else show(value)
    return Check(
        name=f"Gate on {subject}",
        status="passed" if value is not None and low <= value <= high else "failed",
        detail=f"{subject} is {shown} and must be {rule}",
        remedy=f"Check the rows with the largest errors and add features that explain them or, if "
        f"this score will do, loosen selection.gates.{key}.",
    )

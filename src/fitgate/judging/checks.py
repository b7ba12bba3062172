"""The checks that need only scores: the baselines on cross-validation, and the user's gates."""

from collections.abc import Callable
from typing import Literal

from fitgate.config import Bounds, Selection
from fitgate.judging.margins import rank
from fitgate.judging.metrics import Metric, figure
from fitgate.judging.scores import Scorecard
from fitgate.runtime.records import Record


class Check(Record):
    name: str
    status: Literal["passed", "failed", "accepted", "not applicable"]
    detail: str  # A clause that can stand in a sentence.
    remedy: str = ""  # What to change if it failed.


def against_baselines(
    name: str, baselines: list[str], cards: dict[str, Scorecard], metric: Metric
) -> Check:
    # The baselines come first, so that a candidate that only equals one loses to it.
    ranking = rank({other: cards[other] for other in [*baselines, name]}, metric)
    shown = {other: metric.show(cards[other].cv[metric.name]) for other in ranking}
    beats = ranking[0] == name
    rivals = ranking[1:] if beats else ranking[: ranking.index(name)]
    return Check(
        name=f"Beats {'both' if len(baselines) == 2 else 'all'} baselines",
        status="passed" if beats else "failed",
        detail=f"CV {metric.label} {shown[name]} {'beats' if beats else 'does not beat'} "
        + (" and ".join(f"{shown[other]} for {other}" for other in rivals) or "every baseline"),
        remedy="These features predict no better than a baseline does. Add columns that bear on "
        "the target, or more rows; or do without a model.",
    )


def gates(
    card: Scorecard, part: str, metrics: dict[str, Metric], selection: Selection
) -> list[Check]:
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
    (low, high), ends = bounds.ends, {"at least": bounds.min, "at most": bounds.max}
    rule = " and ".join(f"{word} {show(end)}" for word, end in ends.items() if end is not None)
    shown = f"undefined ({why})" if value is None else show(value)
    return Check(
        name=f"Gate on {subject}",
        status="passed" if value is not None and low <= value <= high else "failed",
        detail=f"{subject} is {shown} and must be {rule}",
        remedy=f"Check the rows with the largest errors and add features that explain them or, if "
        f"this score will do, loosen selection.gates.{key}.",
    )

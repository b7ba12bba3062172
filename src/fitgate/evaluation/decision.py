"""Ranking candidates on cross-validation, and the checks that the winner must then pass."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from fitgate.config import Selection
from fitgate.evaluation.checks import Check, gates, loosening
from fitgate.evaluation.margins import Margin, is_better, largest_tie, margin, rank
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.scores import Scores
from fitgate.runtime.cells.units import PERCENT
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import Record

Choice = Literal["best", "simplest", "by hand", "fallback", "baseline"]
State = Literal["shipped", "renewed", "stayed", "kept", "pinned", "refused"]
Status = Literal[
    "shipped",
    "champion",
    "pinned",
    "refused",
    "winner",
    "ahead",
    "tied",
    "behind",
    "not eligible",
    "baseline",
    "failed",
]


class Placing(Record):
    """Where one candidate stands after the decision, and a clause that says why."""

    status: Status
    reason: str


class Decision(Record):
    """What was decided and why. The terminal, the pages and MLflow all word this one value.

    `decide` ranks the candidates. The gate then adds its checks, the state and the placings.

    Attributes
    ----------
    winner, choice
        The candidate that is put forward, and how it was picked.
    best
        The best eligible candidate, which is the winner if the choice is "best".
    ranking
        Best first, with baselines and candidates that are not eligible.
    tied
        The eligible candidates that are too close to the winner to call.
    ineligible, barred_ahead
        Why each may not win, and those of them that score better than the best eligible one.
    state
        The winner "shipped" or was "refused"; it is in service already, and "stayed" or was
        "renewed" as a version with other terms; or the champion was "kept" or is "pinned".
    """

    metric: str
    winner: str | None
    choice: Choice = "best"
    ranking: list[str]
    tied: list[str]
    best: str | None
    margins: dict[str, Margin]
    ineligible: dict[str, str]
    barred_ahead: list[str] = []
    checks: list[Check]
    state: State = "shipped"
    placings: dict[str, Placing] = {}

    @property
    def refusals(self) -> list[Check]:
        return [check for check in self.checks if check.status == "failed"]

    @property
    def accepted(self) -> list[Check]:
        return [check for check in self.checks if check.status == "accepted"]


def decide(
    scores: Scores,
    order: Sequence[str],
    metrics: dict[str, Metric],
    selection: Selection,
    scored: Actuals,
) -> Decision:
    """Pick the winner by `selection.metric` among the candidates that pass the gates on CV.

    `selection.candidate` names a winner in place of that, which meets the gates as checks.
    `order` lists the candidates as params.yaml does, which settles exact ties. `scored` holds the
    targets of the rows that cross-validation scores.
    """
    _refuse_unusable(scores, metrics, selection, scored)
    metric = metrics[selection.metric]
    cards = {name: scores.candidates[name] for name in order if name in scores.candidates}
    baselines = [name for name in scores.baselines if name in cards]
    excluded = dict(scores.barred)
    for name, card in cards.items():
        if failed := [c for c in gates(card, "cv", metrics, selection) if c.status == "failed"]:
            excluded.setdefault(name, failed[0].detail)
    eligible = {n: card for n, card in cards.items() if n not in excluded and n not in baselines}
    comparisons = max(1, len(cards) - len(baselines) - 1)
    ranking = rank(cards, metric)

    def margins(leader: str) -> dict[str, Margin]:
        others = (name for name in ranking if name != leader)
        return {
            name: margin(cards[name], cards[leader], metric, scores.ratio, comparisons)
            for name in others
        }

    def beats_baselines(name: str) -> bool:
        score = cards[name].cv[metric.name]
        return all(is_better(metric, score, cards[other].cv[metric.name]) for other in baselines)

    def as_good_as(leader: str, limit: float) -> list[str]:
        """Return the eligible candidates within chance of the leader, and within `limit` of it."""
        return [
            name
            for name, found in margins(leader).items()
            if not found.is_clear and abs(found.behind) <= limit
            if name in eligible and beats_baselines(name)
        ]

    def simplest(best: str) -> str:
        """Return the first listed candidate that is within `selection.margin` of the best."""
        allowed = float(selection.margin.removesuffix("%"))
        if selection.margin.endswith("%"):
            allowed *= abs(cards[best].cv[metric.name] or 0) / 100
        close = as_good_as(best, allowed)
        return next(name for name in eligible if name == best or name in close)

    for name, card in cards.items():
        if reason := card.undefined["cv"].get(metric.name):
            excluded[name] = f"its CV {metric.label} is undefined: {reason}"
    best_first = (name for name in [*ranking, *cards] if name not in baselines)
    ineligible = {name: excluded[name] for name in best_first if name in excluded}

    best = next(iter(rank(eligible, metric)), None)
    preferred = simplest(best) if best and selection.prefer == "simplest" else best
    winner = selection.candidate or preferred
    choice: Choice = "by hand" if selection.candidate else "best" if winner == best else "simplest"
    ahead = ranking[: ranking.index(best)] if best and not selection.candidate else []
    return Decision(
        metric=metric.name,
        winner=winner,
        choice=choice,
        ranking=ranking,
        tied=as_good_as(winner, largest_tie(cards[winner], metric, scored)) if winner else [],
        best=best,
        margins=margins(winner) if winner else {},
        ineligible=ineligible,
        barred_ahead=[n for n in ahead if n in ineligible and beats_baselines(n)],
        checks=_own_checks(winner, scores, metrics, selection)
        if winner
        else [_no_winner(ineligible, scores, metrics, selection)],
    )


def _refuse_unusable(
    scores: Scores, metrics: dict[str, Metric], selection: Selection, scored: Actuals
) -> None:
    """Stop at a metric that cannot judge these targets, and at a limit on the wrong scale."""
    for name in [selection.metric, *selection.gates]:
        if reason := scores.unsuitable.get(name):
            raise FitgateError(
                f"params.yaml, selection: {metrics[name].label} cannot judge this data: {reason}. "
                f"Use {metrics[name].instead} instead; changing it fits nothing."
            )
    for name, bounds in selection.gates.items():
        metric = metrics.get(name)
        if not (metric and metric.is_distance and metric.target_unit == PERCENT):
            continue
        for limit in filter(None, [bounds.min, bounds.max]):
            if abs(limit) > np.ptp(scored.values):
                raise FitgateError(
                    f"params.yaml, selection.gates.{name}: {limit:g} is {metric.show(limit)}, "
                    f"more than the target spans. For {limit:g} points, write {limit:g}%."
                )


def _own_checks(
    winner: str, scores: Scores, metrics: dict[str, Metric], selection: Selection
) -> list[Check]:
    """Return the checks of the user's own limits. One chosen by hand may break any of them."""
    card = scores.candidates[winner]
    checks = gates(card, "cv", metrics, selection) + gates(card, "test", metrics, selection)
    remedy = f"If that will do, {loosening(card, metrics, selection)}."
    checks = [
        c.model_copy(update={"remedy": remedy}) if c.status == "failed" else c for c in checks
    ]
    if reason := scores.barred.get(winner):
        checks.append(Check(name="Keeps to data.monotonic", status="failed", detail=reason))
    return checks


def _no_winner(
    ineligible: dict[str, str], scores: Scores, metrics: dict[str, Metric], selection: Selection
) -> Check:
    detail = "every candidate failed to fit"
    remedy = "Correct the candidates in params.yaml; each one's error is given."
    if ineligible:
        best, reason = next(iter(ineligible.items()))
        detail = f"no candidate is eligible, and for the best, {best}, {reason}"
        metric, card = metrics[selection.metric], scores.candidates[best]
        if best in scores.barred:
            remedy = "Add a candidate that can keep to `data.monotonic`, such as lightgbm."
        elif card.cv[metric.name] is None:
            remedy = f"Set `selection.metric` to {metric.instead}."
        else:
            remedy = f"To admit {best}, {loosening(card, metrics, selection)}."
    return Check(name="An eligible candidate", status="failed", detail=detail, remedy=remedy)

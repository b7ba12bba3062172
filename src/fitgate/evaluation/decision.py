"""Choosing the winner on cross-validation. The test rows can stop it, but never rank it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fitgate.config import Selection
from fitgate.evaluation.checks import Check
from fitgate.evaluation.gates import check_gates, edits_to_pass
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.ranking import (
    PairedDifference,
    is_better,
    largest_tie,
    paired_difference,
    rank,
)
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


class CandidateStatus(Record):
    """A candidate's status after the decision, and a clause that gives the reason."""

    status: Status
    reason: str


class Decision(Record):
    """What was decided and why. The terminal, the pages and MLflow all describe this one value.

    `decide` ranks the candidates. The gate then adds its checks, the `state` and the `placings`.
    A `choice` of "fallback" is the champion's candidate, and one of "baseline" a naive forecast,
    put forward because the best did clearly worse.

    Attributes
    ----------
    metric, winner, choice, best
        The metric, the candidate put forward, how it was picked, and the best eligible one.
    ranking, tied, margins
        Best first; those too close to call; and how far each is `behind`.
    ineligible, barred_ahead
        Why each may not win, and which of those beat `best`.
    checks
        Each with `name`, `detail` and a `status`: "passed", "failed", "accepted" or "not
        applicable".
    state
        The winner "shipped", was "refused", "stayed" in service, or was "renewed" under other
        settings; or the champion was "kept" or "pinned".
    placings
        Each candidate's `status` and `reason`.
    """

    metric: str
    winner: str | None
    choice: Choice = "best"
    ranking: list[str]
    tied: list[str]
    best: str | None
    margins: dict[str, PairedDifference]
    ineligible: dict[str, str]
    barred_ahead: list[str] = []
    checks: list[Check]
    state: State = "shipped"
    placings: dict[str, CandidateStatus] = {}

    @property
    def refusals(self) -> list[Check]:
        return [check for check in self.checks if check.has_failed]

    @property
    def accepted(self) -> list[Check]:
        return [check for check in self.checks if check.status == "accepted"]


def decide(
    scores: Scores,
    order: Sequence[str],
    metrics: dict[str, Metric],
    selection: Selection,
    cv_targets: Actuals,
) -> Decision:
    """Pick the eligible candidate with the best CV score, or the one that `selection` prefers.

    `order` lists the candidates as params.yaml does, which settles exact ties. The winner's CV
    score is slightly optimistic, as the best of several; its test score is not.
    """
    _refuse_unusable(scores, metrics, selection, cv_targets)
    metric = metrics[selection.metric]
    cards = {name: scores.candidates[name] for name in order if name in scores.candidates}
    ranking = rank(cards, metric)
    models = [name for name in dict.fromkeys([*ranking, *cards]) if name not in scores.baselines]
    reasons = {name: _why_ineligible(name, scores, metrics, selection) for name in models}
    ineligible = {name: reason for name, reason in reasons.items() if reason}
    eligible = [name for name in models if name not in ineligible]
    board = _Leaderboard(scores, metric, ranking, eligible, comparisons=max(1, len(models) - 1))

    best = winner = next(iter(eligible), None)
    choice: Choice = "best"
    if selection.candidate:
        winner, choice = selection.candidate, "by hand"
    elif best and selection.prefer == "simplest":  # Candidates are listed simplest first.
        close = board.tied_with(best, _allowed_loss(selection.margin, cards[best].cv[metric.name]))
        winner = next(name for name in cards if name == best or name in close)
        choice = "best" if winner == best else "simplest"
    ahead = ranking[: ranking.index(best)] if best and not selection.candidate else []
    if winner:
        tied = board.tied_with(winner, largest_tie(cards[winner], metric, cv_targets))
        checks = _check_limits(winner, scores, metrics, selection)
    else:
        tied, checks = [], [_no_winner(ineligible, scores, metrics, selection)]
    return Decision(
        metric=metric.name,
        winner=winner,
        choice=choice,
        ranking=ranking,
        tied=tied,
        best=best,
        margins=board.differences_from(winner) if winner else {},
        ineligible=ineligible,
        barred_ahead=[name for name in ahead if name in ineligible and board.beats_baselines(name)],
        checks=checks,
    )


@dataclass(frozen=True)
class _Leaderboard:
    """The ranked candidates, for pairwise tests that are adjusted for so many `comparisons`."""

    scores: Scores
    metric: Metric
    ranking: list[str]
    eligible: list[str]
    comparisons: int

    def differences_from(self, leader: str) -> dict[str, PairedDifference]:
        cards, metric, ratio = self.scores.candidates, self.metric, self.scores.ratio
        return {
            name: paired_difference(cards[name], cards[leader], metric, ratio, self.comparisons)
            for name in self.ranking
            if name != leader
        }

    def tied_with(self, leader: str, margin: float) -> list[str]:
        """Return the eligible candidates within chance of the leader, and within `margin` of it."""
        return [
            name
            for name, difference in self.differences_from(leader).items()
            if not difference.is_significant and abs(difference.behind) <= margin
            if name in self.eligible and self.beats_baselines(name)
        ]

    def beats_baselines(self, name: str) -> bool:
        cv = {each: card.cv[self.metric.name] for each, card in self.scores.candidates.items()}
        return all(is_better(self.metric, cv[name], cv[other]) for other in self.scores.baselines)


def _allowed_loss(margin: str, best_score: float | None) -> float:
    """Return `selection.margin` in the metric's units. A percentage is of the best score."""
    size = float(margin.removesuffix("%"))
    return size * abs(best_score or 0) / 100 if margin.endswith("%") else size


def _why_ineligible(
    name: str, scores: Scores, metrics: dict[str, Metric], selection: Selection
) -> str | None:
    """Say if a candidate's CV score is undefined, or it breaks a constraint or a gate."""
    card, metric = scores.candidates[name], metrics[selection.metric]
    if reason := card.undefined["cv"].get(metric.name):
        return f"its CV {metric.label} is undefined: {reason}"
    gates = check_gates(card, "cv", metrics, selection)
    return scores.barred.get(name) or next((c.detail for c in gates if c.has_failed), None)


def _refuse_unusable(
    scores: Scores, metrics: dict[str, Metric], selection: Selection, cv_targets: Actuals
) -> None:
    """Raise for a metric that does not suit these targets, or a bound that lacks its % sign."""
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
            if abs(limit) > np.ptp(cv_targets.values):
                raise FitgateError(
                    f"params.yaml, selection.gates.{name}: {limit:g} is {metric.show(limit)}, "
                    f"more than the target spans. For {limit:g} points, write {limit:g}%."
                )


def _check_limits(
    winner: str, scores: Scores, metrics: dict[str, Metric], selection: Selection
) -> list[Check]:
    """Check the gates on CV and on test, and the constraints. A winner by hand may fail any."""
    card = scores.candidates[winner]
    remedy = {"remedy": f"If that will do, {edits_to_pass(card, metrics, selection)}."}
    checks = [
        check.model_copy(update=remedy) if check.has_failed else check
        for part in ("cv", "test")
        for check in check_gates(card, part, metrics, selection)
    ]
    if reason := scores.barred.get(winner):
        checks.append(Check.failed("Keeps to data.monotonic", reason))
    return checks


def _no_winner(
    ineligible: dict[str, str], scores: Scores, metrics: dict[str, Metric], selection: Selection
) -> Check:
    """Return the failed check that says why no candidate is eligible, and what would admit one."""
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
            remedy = f"To admit {best}, {edits_to_pass(card, metrics, selection)}."
    return Check.failed("An eligible candidate", detail, remedy)

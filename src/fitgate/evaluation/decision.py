"""Ranking candidates on cross-validation, and the checks that the winner must then pass."""

from collections.abc import Sequence

from fitgate.config import Selection
from fitgate.evaluation.checks import Check, gates
from fitgate.evaluation.margins import Margin, is_better, largest_tie, margin, rank
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.scores import Scores
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import Record


class Decision(Record):
    """Which candidate won by one metric, how far behind the others are, and the gates' results."""

    metric: str
    winner: str | None
    ranking: list[str]  # Best first, with baselines and candidates that are not eligible.
    tied: list[str]  # Eligible, and too close to the winner to call.
    best: str | None  # Differs from the winner under `prefer: simplest`.
    margins: dict[str, Margin]
    ineligible: dict[str, str]  # With the reasons.
    winners_by_metric: dict[str, str | None]
    checks: list[Check]

    @property
    def refusals(self) -> list[Check]:
        return [check for check in self.checks if check.status == "failed"]


def decide(
    scores: Scores,
    order: Sequence[str],
    metrics: dict[str, Metric],
    selection: Selection,
    scored: Actuals,
) -> Decision:
    """Pick the winner by `selection.metric` among the candidates that pass the gates on CV.

    `order` lists the candidates as params.yaml does, which settles exact ties. `scored` holds the
    targets of the rows that cross-validation scores.
    """
    for name in [selection.metric, *selection.gates]:
        if reason := scores.unsuitable.get(name):
            raise FitgateError(
                f"params.yaml, selection: {metrics[name].label} cannot judge this data: {reason}. "
                f"Use {metrics[name].instead} instead; changing it fits nothing."
            )
    metric = metrics[selection.metric]
    cards = {name: scores.candidates[name] for name in order if name in scores.candidates}
    baselines = [name for name in scores.baselines if name in cards]
    excluded = dict(scores.barred)
    for name, card in cards.items():
        if failed := [c for c in gates(card, "cv", metrics, selection) if c.status == "failed"]:
            excluded[name] = failed[0].detail
    eligible = {n: card for n, card in cards.items() if n not in excluded and n not in baselines}
    comparisons = max(1, len(cards) - len(baselines) - 1)

    def margins(by: Metric, leader: str) -> dict[str, Margin]:
        others = (name for name in rank(cards, by) if name != leader)
        return {n: margin(cards[n], cards[leader], by, scores.ratio, comparisons) for n in others}

    def beats_baselines(name: str, by: Metric) -> bool:
        return all(is_better(by, cards[name].cv[by.name], cards[b].cv[by.name]) for b in baselines)

    def pick(by: Metric) -> str | None:
        """Return the best or, under `prefer: simplest`, the first listed that is as good."""
        best = next(iter(rank(eligible, by)), None)
        in_percent = selection.margin.endswith("%")  # Other margins are in one metric's units.
        if best is None or selection.prefer == "best" or not (in_percent or by is metric):
            return best
        allowed = float(selection.margin.removesuffix("%"))
        if in_percent:
            allowed *= abs(cards[best].cv[by.name] or 0) / 100
        as_good = {
            name
            for name, found in margins(by, best).items()
            if not found.is_clear and found.behind <= allowed and beats_baselines(name, by)
        }
        return next(name for name in eligible if name == best or name in as_good)

    def would_win(by: Metric) -> str | None:
        name = pick(by)
        return name if name and beats_baselines(name, by) else None

    ranking = rank(cards, metric)
    for name, card in cards.items():
        if reason := card.undefined["cv"].get(metric.name):
            excluded[name] = f"its CV {metric.label} is undefined: {reason}"
    best_first = (name for name in [*ranking, *cards] if name not in baselines)
    ineligible = {name: excluded[name] for name in best_first if name in excluded}

    if winner := pick(metric):
        card = cards[winner]
        checks = gates(card, "cv", metrics, selection) + gates(card, "test", metrics, selection)
        behind = margins(metric, winner)
        limit = largest_tie(card, metric, scored)
        tied = [n for n, found in behind.items() if not found.is_clear and found.behind <= limit]
    else:
        checks, behind, tied = [_no_winner(ineligible)], {}, []
    return Decision(
        metric=metric.name,
        winner=winner,
        ranking=ranking,
        tied=[name for name in tied if name in eligible and beats_baselines(name, metric)],
        best=next(iter(rank(eligible, metric)), None),
        margins=behind,
        ineligible=ineligible,
        winners_by_metric={
            name: would_win(other)
            for name, other in metrics.items()
            if other.direction and name not in scores.unsuitable
        },
        checks=checks,
    )


def _no_winner(ineligible: dict[str, str]) -> Check:
    if ineligible:
        best, reason = next(iter(ineligible.items()))
        detail = f"no candidate is eligible. For the best, {best}, {reason}"
        remedy = (
            "Loosen selection.gates or data.monotonic, choose a metric that is defined, or add "
            "features or candidates that can meet them."
        )
    else:
        detail = "every candidate failed to fit"
        remedy = "Correct the candidates in params.yaml; each one's error is given."
    return Check(name="An eligible candidate", status="failed", detail=detail, remedy=remedy)

"""Ranking candidates on cross-validation, and the checks that the winner must then pass."""

from collections.abc import Callable, Sequence
from typing import Literal

from fitgate.config import Bounds, Selection
from fitgate.judging.metrics import Metric, figure
from fitgate.judging.scores import Scorecard, Scores
from fitgate.judging.uncertainty import Interval, fold_interval
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import Record


class Check(Record):
    name: str
    status: Literal["passed", "failed", "not applicable"]
    detail: str  # A clause that can stand in a sentence.
    remedy: str = ""  # What to change if it failed.


class Margin(Record):
    """How far a candidate is behind the winner on cross-validation."""

    behind: float
    interval: Interval | None

    @property
    def is_tie(self) -> bool:
        return self.interval is None or self.interval[0] <= 0 <= self.interval[1]


class Decision(Record):
    metric: str
    winner: str | None
    ranking: list[str]  # Best first, with baselines and candidates that are not eligible.
    tied: list[str]
    best: str | None  # Differs from the winner under `prefer: simplest`.
    margins: dict[str, Margin]
    ineligible: dict[str, str]
    winners_by_metric: dict[str, str | None]
    checks: list[Check]


def decide(
    scores: Scores, order: Sequence[str], metrics: dict[str, Metric], selection: Selection
) -> Decision:
    """`order` lists the candidates as params.yaml does, which settles exact ties."""
    for name in [selection.metric, *selection.gates]:
        if reason := scores.unsuitable.get(name):
            raise FitgateError(
                f"params.yaml, selection: {metrics[name].label} cannot judge this data: {reason}. "
                f"Use {metrics[name].instead} instead; changing it fits nothing."
            )
    metric = metrics[selection.metric]
    cards = {name: scores.candidates[name] for name in order if name in scores.candidates}
    baselines = [name for name in scores.baselines if name in cards]
    gated = scores.barred | {
        name: failed[0].detail
        for name, card in cards.items()
        if (failed := [c for c in _gates(card, "cv", metrics, selection) if c.status == "failed"])
    }
    contenders = {n: card for n, card in cards.items() if n not in gated and n not in baselines}
    comparisons = max(1, len(cards.keys() - set(baselines)) - 1)

    def margins(by: Metric, leader: str) -> dict[str, Margin]:
        others = (name for name in rank(cards, by) if name != leader)
        return {n: margin(cards[n], cards[leader], by, scores.ratio, comparisons) for n in others}

    def pick(by: Metric) -> str | None:
        best = next(iter(rank(contenders, by)), None)
        in_percent = selection.margin.endswith("%")  # Other margins are in one metric's units.
        if best is None or selection.prefer == "best" or not (in_percent or by is metric):
            return best
        allowed = float(selection.margin.removesuffix("%"))
        allowed *= abs(cards[best].cv[by.name] or 0) / 100 if in_percent else 1
        close = {n for n, m in margins(by, best).items() if m.is_tie and m.behind <= allowed}
        close = {
            name for name in close if _baselines(name, baselines, cards, by).status == "passed"
        }
        return next(name for name in contenders if name == best or name in close)

    def would_win(by: Metric) -> str | None:
        name = pick(by)
        return name if name and _baselines(name, baselines, cards, by).status == "passed" else None

    winner = pick(metric)
    undefined = {
        name: f"its CV {metric.label} is undefined: {reason}"
        for name, card in cards.items()
        if (reason := card.undefined["cv"].get(metric.name))
    }
    reasons, ranking = gated | undefined, rank(cards, metric)
    ineligible = {n: reasons[n] for n in [*ranking, *cards] if n in reasons and n not in baselines}
    behind = margins(metric, winner) if winner else {}
    if winner:
        gates = (
            c for part in ("cv", "test") for c in _gates(cards[winner], part, metrics, selection)
        )
        checks = [_baselines(winner, baselines, cards, metric), *gates]
    else:
        whys = (f"no candidate is eligible. For the best, {n}, {r}" for n, r in ineligible.items())
        detail = next(whys, "every candidate failed to fit")
        checks = [Check(name="An eligible candidate", status="failed", detail=detail)]
    return Decision(
        metric=metric.name,
        winner=winner,
        ranking=ranking,
        tied=[name for name, found in behind.items() if found.is_tie and name in contenders],
        best=next(iter(rank(contenders, metric)), None),
        margins=behind,
        ineligible=ineligible,
        winners_by_metric={
            name: would_win(other)
            for name, other in metrics.items()
            if other.direction and name not in scores.unsuitable
        },
        checks=checks,
    )


def rank(cards: dict[str, Scorecard], metric: Metric) -> list[str]:
    """Best first by CV score, without those that have none."""
    # Rounded, so that a blend that is all one member cannot pass it on a rounding error.
    scores = {
        name: float(f"{metric.sign * value:.12g}")
        for name, card in cards.items()
        if (value := card.cv[metric.name]) is not None
    }
    return sorted(scores, key=lambda name: scores[name])


def margin(
    card: Scorecard, leader: Scorecard, metric: Metric, ratio: float, comparisons: int
) -> Margin:
    def lead(own: float | None, leaders: float | None) -> float | None:
        return None if own is None or leaders is None else metric.sign * (own - leaders)

    behind = lead(card.cv[metric.name], leader.cv[metric.name]) or 0.0
    by_fold = list(map(lead, card.folds[metric.name], leader.folds[metric.name]))
    return Margin(behind=behind, interval=fold_interval(behind, by_fold, ratio, comparisons))


def _baselines(
    name: str, baselines: list[str], cards: dict[str, Scorecard], metric: Metric
) -> Check:
    # The baselines come first, so that a candidate that only equals one loses to it.
    ranking = rank({other: cards[other] for other in [*baselines, name]}, metric)
    shown = {other: metric.show(cards[other].cv[metric.name]) for other in ranking}
    rivals = " and ".join(f"{shown[other]} for {other}" for other in ranking if other != name)
    beats = ranking[0] == name
    detail = (
        f"CV {metric.label} {shown[name]} {'beats' if beats else 'does not beat both'} {rivals}"
    )
    return Check(name="Beats both baselines", status="passed" if beats else "failed", detail=detail)


def _gates(
    card: Scorecard, part: str, metrics: dict[str, Metric], selection: Selection
) -> list[Check]:
    checks = []
    for name, bounds in selection.gates.items():
        if metric := metrics.get(name):
            subject = f"{'CV' if part == 'cv' else part} {metric.label}"
            value, why = card.values[part][name], card.undefined[part].get(name, "")
            checks.append(_gate(subject, value, why, bounds, metric.show))
        elif part == "cv":
            checks.append(_gate(name, getattr(card.expense, name), "", bounds, figure))
    return checks


def _gate(
    subject: str, value: float | None, why: str, bounds: Bounds, show: Callable[[float], str]
) -> Check:
    (low, high), ends = bounds.ends, {"at least": bounds.min, "at most": bounds.max}
    rule = " and ".join(f"{word} {show(end)}" for word, end in ends.items() if end is not None)
    shown = f"undefined ({why})" if value is None else show(value)
    return Check(
        name=f"Gate on {subject}",
        status="passed" if value is not None and low <= value <= high else "failed",
        detail=f"{subject} is {shown} and must be {rule}",
    )

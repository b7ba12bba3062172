"""The decision in sentences that can be read aloud."""

from collections import defaultdict
from dataclasses import dataclass

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.margins import Margin
from fitgate.evaluation.metric import Metric
from fitgate.promotion.outcome import Outcome
from fitgate.report import wording
from fitgate.report.findings import Disagreement, Finding, cautions
from fitgate.report.forecast_summary import ForecastSummary
from fitgate.report.reported_model import ReportedModel
from fitgate.report.templating import between
from fitgate.runtime.card import Card
from fitgate.runtime.errors import some


@dataclass(frozen=True)
class Verdict:
    """The outcome in sentences, grouped so that a page can set each group in its own place.

    Attributes
    ----------
    forecast
        What is forecast and how far off it is, which comes first. None for a model of rows.
    what
        What is in service, and why.
    size
        How far off it is on the test rows, unless `forecast` says so.
    rivals
        Who came near, and who would have won by other metrics.
    remedies
        What to do about the checks that failed.
    """

    outcome: Outcome
    reported: ReportedModel
    forecast: ForecastSummary | None
    what: list[str]
    size: list[str]
    rivals: list[str]
    disagreement: Disagreement | None
    cautions: list[Finding]
    remedies: list[str]

    @classmethod
    def of(cls, outcome: Outcome) -> "Verdict":
        reported, comparison = ReportedModel.of(outcome), outcome.comparison
        doubts = cautions(reported, comparison) + list(map(Finding, comparison.index.notices))
        forecast = ForecastSummary.of(outcome, reported)
        size = _size(reported, comparison, comparison.metrics[outcome.decision.metric])
        return cls(
            outcome,
            reported,
            forecast,
            what=_what(outcome),
            size=[] if forecast and reported.card else size,
            rivals=_margins(outcome) + _other_winners(outcome),
            disagreement=Disagreement.of(outcome),
            cautions=doubts,
            remedies=_remedies(outcome),
        )

    @property
    def sentences(self) -> list[str]:
        """All of it in order, for the terminal and summary.md."""
        lines = self.forecast.sentences if self.forecast else []
        lines += [*self.what, *self.remedies, *self.size]
        lines += [*(found.text for found in self.cautions), *self.rivals]
        lines += [self.disagreement.finding.text] if self.disagreement else []
        reason = self.outcome.reason
        if self.outcome.action == "ship" and reason and reason.status != "accepted":
            compared = "Checked:" if reason.status == "passed" else f"{reason.name} not applicable:"
            lines.append(f"{compared} {reason.detail}.")
        failures = self.outcome.comparison.failures.items()
        return lines + [f"{name} failed to fit: {why}" for name, why in failures]


def sentences(outcome: Outcome) -> list[str]:
    """Return the whole verdict on an outcome."""
    return Verdict.of(outcome).sentences


def _remedies(outcome: Outcome) -> list[str]:
    remedies = list(dict.fromkeys(c.remedy for c in outcome.decision.refusals if c.remedy))
    if outcome.refused:
        remedies.append(
            "To ship this one model all the same, add this line under `selection` in params.yaml: "
            f'accept: "{outcome.refused}"'
        )
    return remedies


def _what(outcome: Outcome) -> list[str]:
    """Say what shipped, was kept or was refused, and by what score."""
    decision, action, live = outcome.decision, outcome.action, outcome.model and outcome.model.card
    winner, lines = decision.winner, []
    if action == "stop":
        reasons = "; ".join(check.detail for check in decision.refusals)
        lines.append(f"Nothing shipped: {f'{winner} won, but ' if winner else ''}{reasons}.")
        lines += [f"The model shipped before, {live.candidate}, stays in place."] if live else []
    elif action == "keep" and live and outcome.reason:
        lines.append(f"Kept the champion, {live.candidate}: {outcome.reason.detail}.")
        lines.append(_learnt_from(live, outcome))
    if action != "ship" and outcome.model and outcome.model.load_error:
        lines.append(f"The model in service does not load here. {outcome.model.load_error}")
    if winner:
        metric = outcome.comparison.metrics[decision.metric]
        card = outcome.comparison.scores.candidates[winner]
        target = outcome.comparison.dataset.schema.target
        simpler = f"listed first among those close to {decision.best}, with a"
        lines.append(
            f"{f'Shipped {winner}' if action == 'ship' else f'The winner is {winner}'}: "
            f"{'best' if winner == decision.best else simpler} cross-validated {metric.label}, "
            f"{wording.score(metric, card.cv[metric.name], target)} "
            f"(95% interval {between(metric, card.intervals['cv'][metric.name])})."
        )
    if accepted := [check.detail for check in decision.checks if check.status == "accepted"]:
        lines.append(f"Accepted by selection.accept: {'; '.join(accepted)}.")
    return lines + ([_learnt_from(live, outcome)] if live and action == "ship" else [])


def _learnt_from(card: Card, outcome: Outcome) -> str:
    rows = "" if card.rows is None else f"{card.rows:,} "
    if card.scope == "tested":
        learnt = f"trained on the {rows}training rows, and not on the test rows"
    else:
        learnt = f"retrained on all {rows}rows, the test rows included"
    is_older = card.data not in ("", outcome.comparison.dataset.report.fingerprint)
    older = " of an earlier table" if is_older else ""
    return f"The model in service, {card.fingerprint}{older}, is {learnt}."


def _size(reported: ReportedModel, comparison: Comparison, metric: Metric) -> list[str]:
    """Say how far off a model is on the test rows, beside the best baseline."""
    test, cards = reported.scores.get("test", {}), comparison.scores.candidates
    if test.get("mae") is None:
        return []

    def show(key: str, scores: dict[str, float | None] = test) -> str:
        return wording.score(comparison.metrics[key], scores.get(key), reported.target)

    misses = f"{reported.target.name} by {show('mae')} on average"
    misses += "" if metric.name == "rmse" and reported.card else f" (RMSE {show('rmse')})"
    if reported.card is None:
        return [f"On the test rows that it was judged on, {reported.name} missed {misses}."]
    scored = {name: cards[name].test[metric.name] for name in comparison.scores.baselines}
    rival = min(scored, key=lambda n: (scored[n] is None, metric.sign * (scored[n] or 0)))
    guess, theirs = wording.guess(rival), show(metric.name, cards[rival].test)
    dataset = comparison.dataset
    start = f"On {wording.rows(len(dataset.split.test), dataset, 'test')}, {reported.name}"
    if metric.name == "mae":
        return [f"{start} misses {misses}; {guess} misses by {theirs}."]
    return [
        f"{start} scores {metric.label} {show(metric.name)}, against {theirs} for {guess}. "
        f"It misses {misses}."
    ]


def _margins(outcome: Outcome) -> list[str]:
    """Say how far behind the runner-up is, and who is tied with the winner."""
    decision, metric = outcome.decision, outcome.comparison.metrics[outcome.decision.metric]
    barred = {*outcome.comparison.scores.baselines, *decision.ineligible}
    name = next((rival for rival in decision.margins if rival not in barred), None)
    if name is None or outcome.action == "stop":
        return []
    nearest, is_tied = decision.margins[name], name in decision.tied
    lines = [
        f"{name} is {metric.show(abs(nearest.behind))} "
        f"{'ahead of' if nearest.behind < 0 else 'behind'} {decision.winner} "
        f"(95% interval {between(metric, nearest.interval)}): {_call(nearest, is_tied)}."
    ]
    if others := [other for other in decision.tied if other != name]:
        lines.append(f"{'Also too' if is_tied else 'Too'} close to call: {some(others)}.")
    return lines


def _call(margin: Margin, is_tied: bool) -> str:
    if is_tied:
        return "too close to call"
    if margin.is_clear:
        return "a clear margin"
    return "too large a gap for a tie, though the folds vary too much to prove it"


def _other_winners(outcome: Outcome) -> list[str]:
    decision, comparison, labels = outcome.decision, outcome.comparison, defaultdict(list)
    for name, winner in decision.winners_by_metric.items():
        if winner and name != decision.metric and comparison.metrics[name].in_verdict:
            labels[winner].append(comparison.metrics[name].label)
    clauses = [f"by {wording.either(by)}, {winner}" for winner, by in labels.items()]
    return [f"Who would have won: {'; '.join(clauses)}."] if clauses else []

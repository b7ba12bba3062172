"""The decision in at most five sentences that can be read aloud."""

import re
from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum, auto

from fitgate.evaluation.checks import details
from fitgate.evaluation.comparison import Comparison
from fitgate.promotion.outcome import Outcome
from fitgate.promotion.statuses import why_put_forward
from fitgate.report import advice, wording
from fitgate.report.error_wording import ErrorWording
from fitgate.report.findings import Disagreement, Finding, cautions
from fitgate.report.forecast_summary import ForecastSummary
from fitgate.report.reported_model import ReportedModel
from fitgate.runtime.card import Card
from fitgate.runtime.errors import quote, some

MOST_SENTENCES = 5


class Topic(IntEnum):
    """What a sentence is about. Where there are too many, the earlier topics are told."""

    DECISION = auto()
    REMEDY = auto()
    FORECAST = auto()
    IN_SERVICE = auto()
    SIZE = auto()
    CAUTION = auto()
    FAILURE = auto()  # What is left out down to here becomes a note; the rest is on the page.
    CHAMPION = auto()
    DISAGREEMENT = auto()
    RIVALS = auto()
    METRICS = auto()


Line = tuple[Topic, str]


@dataclass(frozen=True)
class Verdict:
    """The outcome in words, for the terminal, the page, the summary and a notebook.

    Attributes
    ----------
    forecast
        What is forecast and how far off it is, which comes first. None for a model of rows.
    size
        How far off the reported model is on the test rows, unless `forecast` says so.
    steps
        All that can be done about the decision and the cautions.
    lines
        All that could be said, in the order of telling.
    """

    outcome: Outcome
    reported: ReportedModel
    forecast: ForecastSummary | None
    size: list[str]
    disagreement: Disagreement | None
    cautions: list[Finding]
    steps: list[str]
    lines: list[Line]

    @classmethod
    def of(cls, outcome: Outcome) -> "Verdict":
        reported, comparison = ReportedModel.of(outcome), outcome.comparison
        doubts = list(map(Finding, comparison.index.notices))
        doubts += cautions(reported, comparison, outcome)
        forecast, disagreement = ForecastSummary.of(outcome, reported), Disagreement.of(outcome)
        words, metric = ErrorWording.of(reported, comparison), outcome.decision.metric
        size = [] if forecast and reported.card else words.on_test(comparison.metrics[metric])
        size += _new_subjects(reported, comparison)
        passed_over, remedies = advice.passed_over(outcome), advice.remedies(outcome)
        override, split = advice.override(outcome), [disagreement.finding] if disagreement else []
        failures = [f"{name} failed to fit: {why}" for name, why in comparison.failures.items()]
        is_by_metric = outcome.action == "ship" and outcome.decision.choice in ("best", "simplest")
        sections = [
            (Topic.FORECAST, forecast.sentences if forecast else []),
            (Topic.DECISION, _what(outcome)),
            (Topic.IN_SERVICE, _in_service(outcome)),
            (Topic.REMEDY, passed_over + remedies),
            (Topic.DECISION, override),
            (Topic.SIZE, size),
            (Topic.CAUTION, [found.text for found in doubts]),
            (Topic.FAILURE, failures),
            (Topic.CHAMPION, _against_champion(outcome)),
            (Topic.RIVALS, _nearest_rival(outcome)),
            (Topic.DISAGREEMENT, [found.text for found in split if is_by_metric]),
            (Topic.METRICS, _other_winners(outcome) if is_by_metric else []),
        ]
        # Errors that were measured on refused rows say nothing of a model.
        untold = (Topic.FORECAST, Topic.SIZE) if outcome.refuses_rows else ()
        lines = [
            (topic, text) for topic, texts in sections if topic not in untold for text in texts
        ]
        steps = passed_over if outcome.decision.refusals else []
        steps = [*steps, *remedies, *override, *(f.remedy for f in doubts + split if f.remedy)]
        return cls(outcome, reported, forecast, size, disagreement, doubts, steps, lines)

    @property
    def sentences(self) -> list[str]:
        """The verdict: the sentences that matter most, in the order of telling."""
        return _most_important(self.lines)

    @property
    def notes(self) -> list[str]:
        """What a reader must not miss, and the verdict had no room for."""
        told = self.sentences
        return [text for topic, text in self.lines if topic <= Topic.FAILURE and text not in told]

    @property
    def in_brief(self) -> list[str]:
        """The verdict without what has a section of its own on the page."""
        apart = (Topic.FORECAST, Topic.SIZE, Topic.CAUTION)
        return _most_important([(topic, text) for topic, text in self.lines if topic not in apart])


def _most_important(lines: list[Line]) -> list[str]:
    """Return the lines that fit into MOST_SENTENCES, in their order. The decision always does.

    A message from elsewhere may have several sentences, and is cut where the room ends.
    """
    room, told = MOST_SENTENCES, {}
    for topic, text in sorted(lines, key=lambda line: line[0]):
        parts = re.split(r"(?<=\.) (?=[A-Z])", text)
        fitting = parts if topic == Topic.DECISION else parts[: max(room, 0)]
        room -= len(fitting)
        told[text] = " ".join(fitting)
    return [told[text] for _, text in lines if told[text]]


def _what(outcome: Outcome) -> list[str]:
    """Say what shipped, stayed or was refused, and why."""
    decision, winner = outcome.decision, outcome.decision.winner
    refusals = details(decision.refusals)
    won = f"{winner} {'was chosen by hand' if decision.choice == 'by hand' else 'won'}"
    refused = f"{won}, but {refusals}" if winner else refusals
    if decision.state == "refused" or not outcome.model:
        return [f"Nothing shipped: {refused}."]
    live = outcome.model.card
    if decision.state == "kept":
        return [f"Kept the champion, {live.candidate}: {refused}."]
    if decision.state == "pinned":
        pinned = f"Pinned: selection.pin holds {live.candidate} ({live.fingerprint}) in service"
        today = refused if refusals else f"the winner is {winner}: {_merit(outcome)}"
        return [f"{pinned}, whichever candidate wins.", f"Today, {today}."]
    opening = {
        "shipped": f"A trial ships nothing, but {winner} would ship"
        if outcome.is_trial
        else f"Shipped {winner}",
        "renewed": f"{winner} stays in service, as a new version for the changed settings",
        "stayed": f"{winner} stays in service",
    }
    lines = [f"{opening[decision.state]}: {_merit(outcome)}; it was {_learnt_from(live)}."]
    if decision.accepted:
        lines.append(f"Accepted by selection.accept: {details(decision.accepted)}.")
    return lines


def _merit(outcome: Outcome) -> str:
    """Return how the winner was picked, with its score."""
    decision, comparison = outcome.decision, outcome.comparison
    assert decision.winner
    metric = comparison.metrics[decision.metric]
    card = comparison.scores.candidates[decision.winner]
    score = metric.show(card.cv[metric.name])
    score += wording.interval(metric, card.intervals["cv"][metric.name])
    joint = "," if decision.choice == "best" else " of"
    return f"{why_put_forward(comparison, decision)}{joint} {score}"


def _learnt_from(card: Card) -> str:
    rows = "" if card.rows is None else f"{card.rows:,} "
    if card.scope == "tested":
        return f"trained on the {rows}training rows alone"
    return f"retrained on all {rows}rows"


def _in_service(outcome: Outcome) -> list[str]:
    """Say what there is to know of a model that the winner did not replace."""
    if outcome.action == "ship" or not outcome.model:
        return []
    live, lines = outcome.model.card, []
    if outcome.action == "stop":
        lines.append(f"The model shipped before, {live.candidate}, stays in place.")
    elif live.data not in ("", outcome.comparison.dataset.report.fingerprint):
        lines.append(f"The model in service was {_learnt_from(live)}, in an earlier table.")
    if outcome.model.load_error:
        lines.insert(0, f"The model in service does not load here: {outcome.model.load_error}")
    return lines


def _new_subjects(reported: ReportedModel, comparison: Comparison) -> list[str]:
    """Say how far off a model is for a subject that it has not seen, beside the best baseline."""
    if not (scores := reported.scores.get("new_subjects")):
        return []
    metric, cards = comparison.plain_error, comparison.scores.candidates
    theirs = {n: cards[n].values["new_subjects"][metric.name] for n in comparison.scores.baselines}
    rival = min(theirs, key=lambda name: theirs[name] or 0)
    ours = metric.show(scores[metric.name])
    told = f"misses by {ours} on average" if metric.name == "mae" else f"has {metric.label} {ours}"
    return [
        f"That is for a known {quote(comparison.dataset.schema.subject)}: for a new one it {told}, "
        f"against {metric.show(theirs[rival])} for {wording.guess(rival, comparison.dataset)}."
    ]


def _against_champion(outcome: Outcome) -> list[str]:
    reason = outcome.reason
    is_compared = outcome.action == "ship" and reason and reason.status == "passed"
    return [f"Checked: {reason.detail}."] if reason and is_compared else []


def _nearest_rival(outcome: Outcome) -> list[str]:
    """Say how far behind the runner-up is, and who else is tied with the winner."""
    decision, metric = outcome.decision, outcome.comparison.metrics[outcome.decision.metric]
    barred = {*outcome.comparison.scores.baselines, *decision.ineligible}
    rivals = [n for n, margin in decision.margins.items() if n not in barred and not margin.is_zero]
    if not rivals or outcome.action == "stop" or decision.margins[rivals[0]].behind < 0:
        return []  # The cost of passing over a better candidate is told with the decision.
    name, margin = rivals[0], decision.margins[rivals[0]]
    if name in decision.tied:
        call = "too close to call"
    else:
        call = (
            "a clear margin"
            if margin.is_significant
            else "no tie, though the folds alone leave doubt"
        )
    if others := some(other for other in rivals[1:] if other in decision.tied):
        call += (
            f", and the same goes for {others}" if name in decision.tied else f"; tied: {others}"
        )
    return [
        f"{name} is {metric.show(margin.behind)} behind {decision.winner}"
        f"{wording.interval(metric, margin.interval)}: {call}."
    ]


def _other_winners(outcome: Outcome) -> list[str]:
    """Say who would ship by each of the better known metrics."""
    labels = defaultdict(list)
    for name in outcome.alternatives.metrics:
        if (metric := outcome.comparison.metrics[name]).in_verdict:
            other = outcome.alternatives.decision(name)
            labels[None if other.refusals else other.winner].append(metric.label)
    clauses = [
        f"by {wording.either(by)}, {winner or 'none that passes the checks'}"
        for winner, by in sorted(labels.items(), key=lambda pair: pair[0] is None)
    ]
    return [f"Who would have won: {'; '.join(clauses)}."] if clauses else []

"""The decision in sentences that can be read aloud, and the leaderboard as rows of text."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from fitgate.judging.decision import Decision
from fitgate.judging.metrics import Metric, figure
from fitgate.judging.uncertainty import Interval
from fitgate.runtime.card import Card
from fitgate.runtime.errors import count, some
from fitgate.shipping.outcome import Outcome


def between(metric: Metric, interval: Interval | None) -> str:
    return f"{metric.show(interval[0])} to {metric.show(interval[1])}" if interval else "n/a"


def sentences(outcome: Outcome) -> list[str]:
    decision, comparison, action = outcome.decision, outcome.comparison, outcome.action
    metrics, scores, winner = comparison.metrics, comparison.scores, decision.winner
    metric, live, lines = metrics[decision.metric], outcome.model and outcome.model.card, []
    if action == "stop":
        failed = [check for check in decision.checks if check.status == "failed"]
        reasons = "; ".join(check.detail for check in failed)
        lines.append(f"Nothing shipped: {f'{winner} won, but ' if winner else ''}{reasons}.")
        lines += [f"The model shipped before, {live.candidate}, stays in place."] if live else []
        lines += list(dict.fromkeys(check.remedy for check in failed if check.remedy))
    elif action == "keep" and live and outcome.reason:
        lines.append(f"Kept the champion, {live.candidate}: {outcome.reason.detail}.")
        lines.append(_learnt_from(live, outcome))
    if winner:
        card = scores.candidates[winner]
        simpler = f"listed first among those close to {decision.best}, with a"
        lines.append(
            f"{f'Shipped {winner}' if action == 'ship' else f'The winner is {winner}'}: "
            f"{'best' if winner == decision.best else simpler} cross-validated {metric.label}, "
            f"{metric.show(card.cv[metric.name])} "
            f"(95% interval {between(metric, card.intervals['cv'][metric.name])})."
        )
        guess = min(scores.candidates[name].test["mae"] or 0 for name in scores.baselines)
        mae, rmse = (metrics[name].show(card.test[name]) for name in ("mae", "rmse"))
        lines.append(
            f"On {count(len(comparison.dataset.split.test), 'test row')}, it misses "
            f"{comparison.dataset.report.target} by {mae} on average (RMSE {rmse}); a constant "
            f"guess misses by {figure(guess)}."
        )
        lines += [_learnt_from(live, outcome)] if live and action == "ship" else []
        lines += _margins(decision, metric, scores.baselines)
    lines += _other_winners(decision, metrics)
    if action == "ship" and (reason := outcome.reason):
        compared = (
            "Compared with the champion,"
            if reason.status == "passed"
            else f"{reason.name} not applicable:"
        )
        lines.append(f"{compared} {reason.detail}.")
    lines += comparison.index.notices
    return lines + [f"{name} failed to fit: {why}" for name, why in comparison.failures.items()]


def _learnt_from(card: Card, outcome: Outcome) -> str:
    rows = "" if card.rows is None else f"{card.rows:,} "
    if card.scope == "tested":
        learnt = f"the tested fit, which learnt from the {rows}training rows and not the test rows"
    else:
        learnt = f"the tested recipe fitted again on all {rows}rows, the test rows included"
    older = (
        ""
        if card.data in ("", outcome.comparison.dataset.report.fingerprint)
        else " of an earlier table"
    )
    return f"The model in service, {card.fingerprint}{older}, is {learnt}."


def _margins(decision: Decision, metric: Metric, baselines: list[str]) -> list[str]:
    rivals = [n for n in decision.margins if n not in baselines and n not in decision.ineligible]
    if not rivals:
        return []
    nearest = decision.margins[rivals[0]]
    lines = [
        f"{rivals[0]} is {metric.show(abs(nearest.behind))} "
        f"{'ahead' if nearest.behind < 0 else 'behind'} "
        f"(95% interval {between(metric, nearest.interval)}): "
        f"{'too close to call' if nearest.is_tie else 'a clear margin'}."
    ]
    if others := [name for name in decision.tied if name != rivals[0]]:
        lines.append(f"{'Also too' if nearest.is_tie else 'Too'} close to call: {some(others)}.")
    return lines


def _other_winners(decision: Decision, metrics: dict[str, Metric]) -> list[str]:
    labels = defaultdict(list)
    for name, winner in decision.winners_by_metric.items():
        if name != decision.metric and winner:
            labels[winner].append(metrics[name].label)
    clauses = [
        f"by {', '.join(by[:-1])}{' or ' if by[1:] else ''}{by[-1]}, {winner}"
        for winner, by in labels.items()
    ]
    return [f"Who would have won: {'; '.join(clauses)}."] if clauses else []


@dataclass(frozen=True)
class Board:
    header: list[str]
    rows: list[list[str]]  # Each starts with a candidate's name and ends with a note on it.


def leaderboard(outcome: Outcome) -> Board:
    """The primary metric, with MAE and RMSE always beside it."""
    metrics, cards = outcome.comparison.metrics, outcome.comparison.scores.candidates
    shown = [
        metrics[name] for name in dict.fromkeys([outcome.decision.metric, "mae", "rmse", "r2"])
    ]
    columns = [("cv", metric) for metric in shown] + [("test", m) for m in shown if m.name != "r2"]

    def row(name: str, note: str) -> list[str]:
        card = cards.get(name)
        figures = [m.show(card.values[part][m.name] if card else None) for part, m in columns]
        expense = [f"{value:,.3g}" for _, value in card.expense] if card else ["n/a"] * 3
        return [name, *figures, *expense, note]

    titles = [f"{'CV' if part == 'cv' else 'Test'} {metric.label}" for part, metric in columns]
    header = ["Candidate", *titles, "Fit s", "µs/row", "MB", ""]
    return Board(header, [row(name, note) for name, note in _notes(outcome).items()])


def frame(outcome: Outcome) -> pd.DataFrame:
    """Every score as a number, with the primary metric's first."""
    comparison, notes = outcome.comparison, _notes(outcome)
    keys = dict.fromkeys([outcome.decision.metric, "mae", "rmse", "r2", "gap", *comparison.metrics])
    rows = {
        name: {f"{part}_{key}": card.values[part][key] for key in keys for part in ("cv", "test")}
        | dict(card.expense)
        for name, card in comparison.scores.candidates.items()
    }
    scores = pd.DataFrame.from_dict(rows, orient="index", dtype=float).reindex(list(notes))
    return scores.assign(status=pd.Series(notes)).rename_axis("candidate")


def _notes(outcome: Outcome) -> dict[str, str]:
    """Each candidate, best first, with a word on how it stands."""
    decision, comparison = outcome.decision, outcome.comparison
    groups: dict[str, Collection[str | None]] = {
        "shipped" if outcome.action == "ship" else "winner": [decision.winner],
        "failed": comparison.failures,
        "not eligible": decision.ineligible,
        "tied": decision.tied,
    }
    return {
        name: next((note for note, names in groups.items() if name in names), "")
        for name in [*decision.ranking, *comparison.index.candidates]
    }

"""The decision in sentences that can be read aloud, and the leaderboard as rows of text."""

from collections import defaultdict
from dataclasses import dataclass

from fitgate.config import BASELINES
from fitgate.judging.champion import NOT_WORSE, Action
from fitgate.judging.decision import Decision
from fitgate.judging.metrics import Metric, figure
from fitgate.judging.uncertainty import Interval
from fitgate.outcome import Outcome
from fitgate.results import Results
from fitgate.runtime.errors import count, some


def between(metric: Metric, interval: Interval | None) -> str:
    return f"{metric.show(interval[0])} to {metric.show(interval[1])}" if interval else "n/a"


def verdict(
    decision: Decision,
    action: Action,
    champion: str | None,
    results: Results,
    metrics: dict[str, Metric],
) -> list[str]:
    """`champion` is the candidate in models/shipped once the action is taken."""
    metric, winner = metrics[decision.metric], decision.winner
    lines = []
    if action == "stop":
        reasons = "; ".join(check.detail for check in decision.checks if check.status == "failed")
        lines.append(f"Nothing shipped: {f'{winner} won, but ' if winner else ''}{_it(reasons)}.")
        lines += [f"The model shipped before, {champion}, stays in place."] if champion else []
        if decision.checks[-1].name == NOT_WORSE:
            lines.append("To replace it all the same, set selection.champion to ignore.")
    elif action == "keep":
        lines.append(f"Kept the champion, {champion}: {_it(decision.checks[-1].detail)}.")
    if winner:
        card = results.scores.candidates[winner]
        simpler = f"listed first among those close to {decision.best}, with a"
        lines.append(
            f"{f'Shipped {winner}' if action == 'ship' else f'The winner is {winner}'}: "
            f"{'best' if winner == decision.best else simpler} cross-validated {metric.label}, "
            f"{metric.show(card.cv[metric.name])} "
            f"(95% interval {between(metric, card.intervals['cv'][metric.name])})."
        )
        guess = min(results.scores.candidates[name].test["mae"] or 0 for name in BASELINES)
        mae, rmse = (metrics[name].show(card.test[name]) for name in ("mae", "rmse"))
        lines.append(
            f"On {count(len(results.split.test), 'test row')}, it misses {results.data.target} by "
            f"{mae} on average (RMSE {rmse}); a constant guess misses by {figure(guess)}."
        )
        lines += _margins(decision, metric)
    lines += _other_winners(decision, metrics)
    if action == "ship":
        check = decision.checks[-1]
        prefix = "" if check.status == "passed" else "Comparison with the champion not applicable: "
        lines.append(f"{prefix}{check.detail}." if prefix else f"It is {check.detail}.")
    return lines + [f"{name} failed to fit: {why}" for name, why in results.failures.items()]


def _it(detail: str) -> str:
    """Give a subject to a comparison with the champion, which is worded without one."""
    return f"the winner is {detail}" if detail.startswith(("clearly", "neither")) else detail


def _margins(decision: Decision, metric: Metric) -> list[str]:
    rivals = [n for n in decision.margins if n not in BASELINES and n not in decision.ineligible]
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


def leaderboard(outcome: Outcome, results: Results, metrics: dict[str, Metric]) -> Board:
    """The primary metric, with MAE and RMSE always beside it."""
    shown = [metrics[name] for name in dict.fromkeys([outcome.metric, "mae", "rmse", "r2"])]
    columns = [("cv", metric) for metric in shown] + [("test", m) for m in shown if m.name != "r2"]

    def note(name: str) -> str:
        if name == outcome.winner:
            return "shipped" if outcome.shipped else "winner"
        notes = {"failed": outcome.failed, "not eligible": outcome.ineligible, "tied": outcome.tied}
        return next((text for text, names in notes.items() if name in names), "")

    def row(name: str) -> list[str]:
        card = results.scores.candidates.get(name)
        figures = [
            metric.show(card.values[part][metric.name] if card else None)
            for part, metric in columns
        ]
        return [name, *figures, note(name)]

    titles = [f"{'CV' if part == 'cv' else 'Test'} {metric.label}" for part, metric in columns]
    names = dict.fromkeys([*outcome.ranking, *results.index.candidates])
    return Board(["Candidate", *titles, ""], list(map(row, names)))

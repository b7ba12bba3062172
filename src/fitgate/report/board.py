"""The leaderboard: as rows of text, and as a frame of numbers."""

from dataclasses import dataclass

import pandas as pd

from fitgate.evaluation.scores import PINBALL, Scorecard
from fitgate.promotion.outcome import Outcome

EXPENSE_TITLES = ["Fit s", "µs/row", "MB"]


@dataclass(frozen=True)
class Board:
    """A table of text, ready for a terminal or a page."""

    header: list[str]
    rows: list[list[str]]  # Each starts with a candidate's name and ends with a note on it.


def leaderboard(outcome: Outcome, narrow: bool = False) -> Board:
    """Return the scores as text: the primary metric, then the usual ones.

    With `narrow`, it has only the columns that fit a terminal.
    """
    metrics, cards = outcome.comparison.metrics, outcome.comparison.scores.candidates
    primary, usual = outcome.decision.metric, outcome.comparison.dataset.target_kind.usual_metrics
    cv = list(dict.fromkeys([primary, *usual]))
    test = list(dict.fromkeys([primary, *usual[:2]]))
    cv, test = (cv[:4], test[:1]) if narrow else (cv, test)
    columns = [("cv", metrics[key]) for key in cv] + [("test", metrics[key]) for key in test]

    def row(name: str, note: str) -> list[str]:
        card = cards.get(name)
        figures = [
            m.show(card.values[part][m.name] if card else None, brief=True) for part, m in columns
        ]
        return [name, *figures, *expenses(card), note]

    titles = [
        f"{'CV' if part == 'cv' else 'Test'} {m.name if narrow and ' ' in m.label else m.label}"
        for part, m in columns
    ]
    header = ["Candidate", *titles, *EXPENSE_TITLES, ""]
    return Board(header, [row(name, note) for name, note in notes(outcome).items()])


def expenses(card: Scorecard | None) -> list[str]:
    """Return the time to fit, the time to predict and the size as text, as in EXPENSE_TITLES."""
    if card is None:
        return ["n/a"] * len(EXPENSE_TITLES)
    return [
        "<0.01" if value < 0.01 else f"{value:,.{2 if value < 10 else 0}f}"
        for _, value in card.expense
    ]


def frame(outcome: Outcome) -> pd.DataFrame:
    """Return every score as a number, by candidate, with the primary metric's columns first."""
    comparison, status = outcome.comparison, notes(outcome)
    usual = comparison.dataset.target_kind.usual_metrics
    keys = dict.fromkeys([outcome.decision.metric, *usual, *comparison.metrics])
    rows = {
        name: {f"{part}_{key}": card.values[part][key] for key in keys for part in ("cv", "test")}
        | {f"test_{PINBALL}": card.test.get(PINBALL)}
        | dict(card.expense)
        for name, card in comparison.scores.candidates.items()
    }
    scores = pd.DataFrame.from_dict(rows, orient="index", dtype=float).reindex(list(status))
    return scores.assign(status=pd.Series(status)).rename_axis("candidate")


def notes(outcome: Outcome) -> dict[str, str]:
    """Return each candidate, best first, with its status, such as "shipped" or "tied"."""
    unremarkable = ("behind", "baseline")  # The order and the name say so.
    return {
        name: "" if placing.status in unremarkable else placing.status
        for name, placing in outcome.decision.placings.items()
    }

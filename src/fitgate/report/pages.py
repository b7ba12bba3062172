"""The outcome as pages: for a person, for a pull request, and for DVC's tables and plots."""

import json
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

from fitgate.evaluation.diagnosis import falls_short
from fitgate.evaluation.margins import tie_limit
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.promotion.outcome import Outcome
from fitgate.report import board, charts, forecasts, wording
from fitgate.report.findings import Dispute
from fitgate.report.inspection import WORST_ROWS, Inspector, Look
from fitgate.report.reported_model import ReportedModel
from fitgate.report.templating import environment
from fitgate.report.verdict import Verdict
from fitgate.runtime.records import Record

PLOT_DATA_ROWS = 2000
# These keep the page small and quick for any number of candidates and rows.
MOST_DRAWN, DRAWN_ROWS = 20, 4_000_000
DOTS, RIVALS_DOTS = 2000, 600


class Stamp(Record):
    """When and where a decision was first reached."""

    date: str
    commit: str | None
    version: int | None
    is_dirty: bool = False  # The run's inputs differed from the commit's.


def render(outcome: Outcome, stamp: Stamp | None) -> dict[str, str]:
    """Each page by its file's name. The same outcome and stamp give the same text."""
    comparison, decision, verdict = outcome.comparison, outcome.decision, Verdict.of(outcome)
    metrics, dataset = comparison.metrics, comparison.dataset
    by = [metrics[name] for name in dict.fromkeys([decision.metric, *decision.winners_by_metric])]
    inspector = Inspector(comparison, verdict.reported)
    scored = int((dataset.split.folds[0] > 0).sum())
    context = {
        "outcome": outcome,
        "decision": decision,
        "verdict": verdict,
        "stamp": stamp,
        "data": dataset.report,
        "split": dataset.split,
        "splitting": dataset.splitting,
        "metric": by[0],
        "metrics": metrics,
        "by": by,
        "scores": comparison.scores,
        "board": board.leaderboard(outcome),
        "expenses": board.expenses,
        "standings": {metric.name: charts.standings(outcome, metric) for metric in by},
        "scored": scored,
        "tie_limit": tie_limit(scored),
        "forecast": verdict.reported.card and forecasts.section(comparison, verdict.reported.name),
        "series": isinstance(dataset, SeriesDataset),
        "noun": dataset.noun,
        "lines": charts.rank_lines(outcome, by),
        "sides": verdict.dispute and _sides(verdict.dispute, inspector),
        "looks": _looks(verdict, inspector),
        "falls_short": falls_short,
        "wording": wording,
        "versions": {"fitgate": metadata.version("fitgate")} | comparison.index.versions,
    }
    pages = {
        name: environment().get_template(name).render(context)
        for name in ("report.html", "summary.md")
    }
    return pages | _for_dvc(verdict.reported, outcome)


def render_notebook(outcome: Outcome, notices: list[str]) -> str:
    context = {"verdict": Verdict.of(outcome).sentences, "board": board.leaderboard(outcome)}
    return environment().get_template("notebook.html").render(context, notices=notices)


def _looks(verdict: Verdict, inspector: Inspector) -> list[Look]:
    """The subject's, then each other candidate's; in full for the winners and the best."""
    comparison, decision, reported = (
        inspector.comparison,
        verdict.outcome.decision,
        verdict.reported,
    )
    names = [name for name in board.notes(verdict.outcome) if name in comparison.fits]
    winners = [decision.winner, *map(decision.winners_by_metric.get, ("mae", "rmse"))]
    drawn = {*winners, *names[: min(MOST_DRAWN, DRAWN_ROWS // len(reported.predicted))]}
    looks = [inspector.look(reported, DOTS)]
    for name in names:
        card = comparison.scores.candidates[name]
        if card is reported.card:
            continue
        if name in drawn:
            looks.append(inspector.look(ReportedModel.candidate(comparison, name), RIVALS_DOTS))
        else:
            target = comparison.dataset.schema.target
            looks.append(Look(ReportedModel(name, card, np.empty(0), card.values, target)))
    return looks


def _sides(dispute: Dispute, inspector: Inspector) -> dict[str, Any]:
    """The two models' errors on the folds, side by side, and the rows that part them."""
    comparison, blame, names = (
        inspector.comparison,
        dispute.blame,
        (dispute.by_mae, dispute.by_rmse),
    )
    actual = comparison.actuals[comparison.dataset.split.scored()[0]]
    levels = {"Half are within": 0.5, "9 in 10 within": 0.9, "99 in 100 within": 0.99}
    columns = []
    for name in names:
        cv = comparison.scores.candidates[name].cv
        sizes = np.abs(comparison.predictions(name).cv - actual.values)
        within = np.quantile(
            sizes, [*levels.values()], weights=actual.weights, method="inverted_cdf"
        )
        columns.append([cv["mae"], cv["rmse"], cv["gap"], *within, sizes.max()])
    titles = ["MAE", "RMSE", "Gap", *levels, "The worst miss"]
    return {
        "names": names,
        "figures": dict(zip(titles, zip(*columns, strict=True), strict=True)),
        "rows": [
            inspector.describe(row) | {"actual": comparison.actuals.values[row], "errors": errors}
            for row, errors in zip(blame.rows[:WORST_ROWS], blame.errors.T, strict=False)
        ],
    }


def _for_dvc(reported: ReportedModel, outcome: Outcome) -> dict[str, str]:
    """`dvc metrics show` makes a column of every value, so the headline holds only a few."""
    wanted = [("cv", outcome.decision.metric), ("test", "mae"), ("test", "rmse"), ("test", "r2")]
    scores = {f"{part}_{key}": reported.scores.get(part, {}).get(key) for part, key in wanted}
    rounded = {key: value and float(f"{value:.5g}") for key, value in scores.items()}
    test = outcome.comparison.dataset.split.test
    actual, predicted = outcome.comparison.actuals.values[test], reported.predicted[test]
    rows = pd.DataFrame(
        {"actual": actual, "predicted": predicted, "error": predicted - actual}
    ).dropna()
    shown = rows.iloc[np.linspace(0, len(rows) - 1, min(len(rows), PLOT_DATA_ROWS), dtype=int)]
    return {
        "headline.json": json.dumps({"best": reported.name} | rounded, indent=2, ensure_ascii=False)
        + "\n",
        "predictions.csv": shown.to_csv(index=False, float_format="%.6g", lineterminator="\n"),
    }

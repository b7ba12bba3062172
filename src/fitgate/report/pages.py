"""The outcome as pages: for a person, for a pull request, and for DVC's tables and plots.

report.html is one file that works offline, in a dark theme, on a phone and in print. Without
JavaScript it shows the selection metric and the model in service.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from importlib import metadata

import numpy as np

from fitgate.evaluation.diagnostics import undercovers
from fitgate.evaluation.figures import figure
from fitgate.evaluation.ranking import equivalence_margin
from fitgate.promotion.outcome import Outcome
from fitgate.report import board, charts, forecasts, wording
from fitgate.report.error_wording import ErrorWording
from fitgate.report.inspection import DOTS, RIVALS_DOTS, Inspection, Inspector
from fitgate.report.predictions_file import predictions_csv
from fitgate.report.reported_model import ReportedModel
from fitgate.report.templating import environment
from fitgate.report.verdict import Verdict
from fitgate.runtime.records import Record

MOST_DRAWN = 20  # It keeps the page small and quick for any number of candidates.
DATE = "%Y-%m-%d %H:%M UTC"


class Stamp(Record):
    """When and where a decision was first reached."""

    date: str
    commit: str | None
    version: int | None
    is_dirty: bool = False  # The run's inputs differed from the commit's.


def now() -> str:
    """Return the present minute, as pages and records give it."""
    return f"{datetime.now(UTC):{DATE}}"


def render(outcome: Outcome, stamp: Stamp | None, date: str = "") -> dict[str, str]:
    """Return each page by its file's name. The same arguments give the same text.

    Outside a project there is no stamp, and a page has only the `date` on which it is written.
    """
    comparison, decision, verdict = outcome.comparison, outcome.decision, Verdict.of(outcome)
    metrics, dataset = comparison.metrics, comparison.dataset
    by = [metrics[name] for name in outcome.metrics]
    inspector = Inspector(comparison, verdict.reported)
    scored = int((dataset.split.folds[0] > 0).sum())
    context = {
        "outcome": outcome,
        "decision": decision,
        "verdict": verdict,
        "stamp": stamp,
        "date": stamp.date if stamp else date,
        "value": partial(figure, unit=dataset.schema.target.unit),
        "actual": partial(wording.actual, target=dataset.schema.target),
        "error": partial(metrics["mae"].show, brief=True),
        "data": dataset.report.to_publish(dataset.schema),
        "split": dataset.split,
        "splitting": dataset.splitting,
        "metric": by[0],
        "metrics": metrics,
        "by": by,
        "scores": comparison.scores,
        "board": board.leaderboard(outcome),
        "beside": list(dataset.target_kind.usual_metrics),
        "expenses": board.expenses,
        "standings": {metric.name: charts.standings(outcome, metric) for metric in by},
        "under": {metric.name: outcome.under(metric.name) for metric in by},
        "caveats": charts.caveats,
        "scored": scored,
        "tie_limit": equivalence_margin(scored),
        "forecast": verdict.forecast and forecasts.section(verdict.forecast, outcome),
        "noun": dataset.noun,
        "lines": charts.rank_lines(outcome, by),
        "inspections": _inspections(outcome, inspector),
        "words": ErrorWording.of(verdict.reported, comparison),
        "kind": verdict.reported.target.target_kind,
        "undercovers": undercovers,
        "wording": wording,
        "versions": {"fitgate": metadata.version("fitgate")} | comparison.index.versions,
    }
    pages = {
        name: environment().get_template(name).render(context)
        for name in ("report.html", "summary.md")
    }
    return pages | _for_dvc(verdict.reported, outcome)


def render_notebook(outcome: Outcome, notices: list[str]) -> str:
    """Return the verdict and the leaderboard as HTML for a notebook's cell."""
    verdict = Verdict.of(outcome)
    context = {"verdict": verdict.sentences, "board": board.leaderboard(outcome)}
    page = environment().get_template("notebook.html")
    return page.render(context, notices=verdict.notes + notices)


def _inspections(outcome: Outcome, inspector: Inspector) -> list[Inspection]:
    """Inspect the reported model, then each other candidate: in full if it is among the best."""
    comparison, decision, main = outcome.comparison, outcome.decision, inspector.main
    names = [name for name in board.notes(outcome) if name in comparison.fits]
    winners = [decision.winner, *map(outcome.winner_by, ("mae", "rmse"))]
    drawn = {*winners, *names[:MOST_DRAWN]}
    inspections = [inspector.inspect(main, DOTS)]
    for name in names:
        card = comparison.scores.candidates[name]
        if card is main.card:
            continue
        if name in drawn:
            rival = ReportedModel.candidate(comparison, name)
        else:  # With no predictions, only its scores are shown.
            rival = ReportedModel(name, card, np.empty(0), card.values, main.target)
        inspections.append(inspector.inspect(rival, RIVALS_DOTS))
    return inspections


def _for_dvc(reported: ReportedModel, outcome: Outcome) -> dict[str, str]:
    """Return the files that `dvc metrics show` and `dvc plots show` read.

    The first makes a column of every value, so they hold only a few: the reported model's main
    scores, and each candidate's by the selection metric.
    """
    metric, scored = outcome.decision.metric, outcome.comparison.scores
    usual = outcome.comparison.dataset.target_kind.usual_metrics
    candidates = {
        name: {f"cv_{metric}": brief_score(card.cv[metric])}
        for name, card in scored.candidates.items()
        if name not in scored.baselines
    }
    return {
        "headline.json": headline(reported.name, reported.scores, metric, usual),
        "candidates.json": json.dumps(candidates, indent=2, ensure_ascii=False) + "\n",
        "predictions.csv": predictions_csv(reported, outcome),
    }


def headline(
    name: str, scores: Mapping[str, Mapping[str, float | None]], metric: str, usual: Sequence[str]
) -> str:
    """Return reports/headline.json: a model's CV score by `metric`, and a few test scores."""
    wanted = [("cv", metric), *(("test", key) for key in (*usual[:2], "r2"))]
    told = {f"{part}_{key}": brief_score(scores.get(part, {}).get(key)) for part, key in wanted}
    return json.dumps({"best": name} | told, indent=2, ensure_ascii=False) + "\n"


def brief_score(score: float | None) -> float | None:
    """Return a score to five digits, for a table that compares it with others."""
    return score and float(f"{score:.5g}")

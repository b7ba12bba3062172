"""The outcome as pages: for a person, for a pull request, and for DVC's tables and plots."""

import base64
import json
import re
from importlib import metadata
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from fitgate.judging import diagnosis
from fitgate.judging.metrics import figure
from fitgate.report import charts, verdict
from fitgate.report.subject import Subject
from fitgate.runtime.cells.text import find_column
from fitgate.runtime.errors import count
from fitgate.runtime.records import Record
from fitgate.shipping.outcome import Outcome
from fitgate.training.problem import probe_rows

WORST_ROWS = 10
MOST_FEATURES = 15
PLOT_DATA_ROWS = 2000


class Stamp(Record):
    """When and where a decision was first reached."""

    date: str
    commit: str | None
    version: int | None


def render(outcome: Outcome, stamp: Stamp | None) -> dict[str, str]:
    """Each page by its file's name. The same outcome and stamp give the same text."""
    comparison, decision, subject = outcome.comparison, outcome.decision, Subject.of(outcome)
    metrics, cards = comparison.metrics, comparison.scores.candidates
    metric = metrics[decision.metric]
    by = [metrics[name] for name in dict.fromkeys([metric.name, *decision.winners_by_metric])]
    versions = {name: metadata.version(name) for name in ("fitgate", "mlflow", "dvc")}
    context = {
        "outcome": decision,
        "action": outcome.action,
        "verdict": verdict.sentences(outcome),
        "board": verdict.leaderboard(outcome),
        "data": comparison.dataset.report,
        "split": comparison.dataset.split,
        "splitting": comparison.dataset.splitting,
        "metric": metric,
        "metrics": metrics,
        "unsuitable": comparison.scores.unsuitable,
        "cards": cards,
        "bars": charts.interval_bars(cards, metric),
        "by": by,
        "lines": charts.rank_lines(decision, cards, by),
        "commit": stamp and stamp.commit,
        "versions": versions | comparison.index.versions,
    }
    context |= _diagnosis(subject, outcome)
    pages = {
        name: _templates().get_template(name).render(context)
        for name in ("report.html", "summary.md")
    }
    return pages | _for_dvc(subject, outcome)


def render_notebook(outcome: Outcome, notices: list[str]) -> str:
    context = {"verdict": verdict.sentences(outcome), "board": verdict.leaderboard(outcome)}
    return _templates().get_template("notebook.html").render(context, notices=notices)


def _diagnosis(subject: Subject, outcome: Outcome) -> dict[str, Any]:
    from fitgate.report import plots  # Half a second, which a notebook's verdict does not need.

    comparison, dataset = outcome.comparison, outcome.comparison.dataset
    rows = np.flatnonzero(~np.isnan(subject.predicted))
    context: dict[str, Any] = {"subject": subject.name, "held_out": len(rows), "card": None}
    if not len(rows):
        return context
    held_out, predicted = dataset.target.iloc[rows], subject.predicted[rows]
    actual = held_out.to_numpy()
    errors = predicted - actual
    pictures = {
        "Predicted against actual": plots.predicted_against_actual(actual, predicted),
        "Errors against the prediction": plots.residuals(predicted, errors, "predicted"),
        "Errors, the outer 1% in the end bars": plots.distribution(errors),
    }
    if dataset.split.forward and dataset.reading.key:
        moments = dataset.rows[dataset.reading.key.name].to_numpy()[rows]
        pictures["Errors over time"] = plots.residuals(moments, errors, "time")

    ranked: list[tuple[str, float]] = []
    card = comparison.scores.candidates.get(subject.candidate or "")
    if subject.candidate:
        probed = dataset.target.to_numpy()[probe_rows(dataset.split, len(dataset.reading.features))]
        losses = diagnosis.importances(probed, comparison.predictions(subject.candidate).probe)
        ranked = sorted(
            zip(dataset.report.features, losses, strict=True), key=lambda pair: -pair[1]
        )
        chosen = comparison.shelf.entry(comparison.fits[subject.candidate]).chosen
        context |= {"card": card, "chosen": chosen, "probed": len(probed)}
    asked = [
        find_column(s, dataset.rows.columns, "evaluate.segments")
        for s in comparison.evaluate.segments
    ]
    segments = asked or [feature for feature, _ in ranked[:3]]
    maes = (card.values["train"]["mae"], card.cv["mae"]) if card else (None, None)
    return context | {
        "pictures": {title: base64.b64encode(png).decode() for title, png in pictures.items()},
        "worst": diagnosis.worst_rows(held_out, predicted, min(WORST_ROWS, 1 + len(rows) // 10)),
        "patterns": diagnosis.patterns(actual, predicted, *maes),
        "segments": {s: diagnosis.segments(dataset.rows[s].iloc[rows], errors) for s in segments},
        "importances": [pair for pair in ranked[:MOST_FEATURES] if pair[1] > 0],
    }


def _for_dvc(subject: Subject, outcome: Outcome) -> dict[str, str]:
    """`dvc metrics show` makes a column of every value, so the headline holds only a few."""
    wanted = [("cv", outcome.decision.metric), ("test", "mae"), ("test", "rmse"), ("test", "r2")]
    scores = {f"{part}_{key}": subject.scores.get(part, {}).get(key) for part, key in wanted}
    rounded = {key: value and float(f"{value:.5g}") for key, value in scores.items()}
    test = outcome.comparison.dataset.split.test
    actual, predicted = outcome.comparison.actuals.values[test], subject.predicted[test]
    rows = pd.DataFrame(
        {"actual": actual, "predicted": predicted, "error": predicted - actual}
    ).dropna()
    shown = rows.iloc[np.linspace(0, len(rows) - 1, min(len(rows), PLOT_DATA_ROWS), dtype=int)]
    return {
        "headline.json": json.dumps({"best": subject.name} | rounded, indent=2, ensure_ascii=False)
        + "\n",
        "predictions.csv": shown.to_csv(index=False, float_format="%.6g", lineterminator="\n"),
    }


def markdown(text: object) -> str:
    """Text that GitHub shows as it is: no markup, no link, and nobody mentioned."""
    escaped = re.sub(
        r"[\\`*\[\]|~$!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(str(text).split())
    )
    escaped = escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # Mentions, references and bare addresses are found after unescaping; a word joiner stops them.
    return re.sub(r"[@#]|:(?=//)|www(?=\.)", r"\g<0>&#8288;", escaped)


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fitgate.report"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": figure, "md": markdown, "percent": "{:.0%}".format}
    environment.filters |= {"commas": "{:,}".format, "counted": count}
    environment.globals["between"] = verdict.between
    return environment

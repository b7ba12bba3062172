"""Writing the outcome down: for a person, for a pull request, and for DVC's tables and plots."""

import base64
import platform
import re
from importlib import metadata
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from fitgate import project
from fitgate.files import write_json, write_text
from fitgate.judging import diagnosis
from fitgate.judging.metrics import Metric, figure
from fitgate.outcome import Outcome
from fitgate.report import charts, plots
from fitgate.report.verdict import Board, between
from fitgate.results import Results
from fitgate.runtime.errors import count
from fitgate.training import cache
from fitgate.training.problem import probe_rows

WORST_ROWS = 10
MOST_FEATURES = 15
PLOT_DATA_ROWS = 2000


def write_reports(
    outcome: Outcome,
    board: Board,
    results: Results,
    metrics: dict[str, Metric],
    segments: list[str],
) -> None:
    metric = metrics[outcome.metric]
    cards = {n: results.scores.candidates[n] for n in results.fits}
    by = [metrics[name] for name in dict.fromkeys([metric.name, *outcome.winners_by_metric])]
    versions = {name: metadata.version(name) for name in ("fitgate", "mlflow", "dvc")}
    context = {
        "outcome": outcome,
        "board": board,
        "data": results.data,
        "split": results.split,
        "splitting": results.index.splitting,
        "metric": metric,
        "metrics": metrics,
        "unsuitable": results.scores.unsuitable,
        "cards": cards,
        "bars": charts.interval_bars(cards, metric),
        "by": by,
        "lines": charts.rank_lines(outcome, cards, by),
        "commit": project.git_commit(),
        "versions": {"python": platform.python_version()} | versions | results.index.versions,
    }
    # Where no candidate is eligible, the best of them still shows what went wrong.
    subject = outcome.winner or outcome.ranking[0]
    context |= _diagnosis(subject, results, segments)
    for path in (project.REPORT, project.SUMMARY):
        write_text(path, _templates().get_template(path.name).render(context))
    _write_for_dvc(subject, results, metric)


def _diagnosis(name: str, results: Results, segments: list[str]) -> dict[str, Any]:
    card, reading = results.scores.candidates[name], results.index.reading
    held_out, predicted = results.held_out(name)
    actual, rows = held_out.to_numpy(), results.held_out_rows
    errors = predicted - actual
    pictures = {
        "Predicted against actual": plots.predicted_against_actual(actual, predicted),
        "Errors against the prediction": plots.residuals(predicted, errors, "predicted"),
        "Errors, the outer 1% in the end bars": plots.distribution(errors),
    }
    if results.split.forward and reading.key:
        moments = results.column(reading.key.name).to_numpy()[rows]
        pictures["Errors over time"] = plots.residuals(moments, errors, "time")

    probed = results.target.to_numpy()[probe_rows(results.split, len(reading.features))]
    losses = diagnosis.importances(probed, cache.read_predictions(results.fits[name]).probe)
    ranked = sorted(zip(results.data.features, losses, strict=True), key=lambda pair: -pair[1])
    segments = segments or [feature for feature, _ in ranked[:3]]
    return {
        "subject": name,
        "card": card,
        "chosen": cache.read_entry(results.fits[name]).chosen,
        "held_out": len(rows),
        "pictures": {title: base64.b64encode(png).decode() for title, png in pictures.items()},
        "worst": diagnosis.worst_rows(held_out, predicted, min(WORST_ROWS, 1 + len(rows) // 10)),
        "patterns": diagnosis.patterns(
            actual, predicted, card.values["train"]["mae"], card.cv["mae"]
        ),
        "segments": {s: diagnosis.segments(results.column(s).iloc[rows], errors) for s in segments},
        "importances": [pair for pair in ranked[:MOST_FEATURES] if pair[1] > 0],
        "probed": len(probed),
    }


def _write_for_dvc(name: str, results: Results, metric: Metric) -> None:
    """`dvc metrics show` makes a column of every value, so the headline holds only a few."""
    card = results.scores.candidates[name]
    wanted = [("cv", metric.name), ("test", "mae"), ("test", "rmse"), ("test", "r2")]
    scores = {f"{part}_{key}": card.values[part][key] for part, key in wanted}
    rounded = {key: value and float(f"{value:.5g}") for key, value in scores.items()}
    write_json(project.HEADLINE, {"best": name} | rounded)
    actual = results.target.to_numpy()[results.split.test]
    predicted = cache.read_predictions(results.fits[name]).test
    rows = pd.DataFrame({"actual": actual, "predicted": predicted, "error": predicted - actual})
    shown = rows.iloc[np.linspace(0, len(rows) - 1, min(len(rows), PLOT_DATA_ROWS), dtype=int)]
    write_text(
        project.PLOT_DATA, shown.to_csv(index=False, float_format="%.6g", lineterminator="\n")
    )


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
    environment.globals["between"] = between
    return environment

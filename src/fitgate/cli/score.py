"""`fitgate score`"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from fitgate.cli import console, options
from fitgate.config import Cost, Format, validate
from fitgate.evaluation.diagnostics import worst_rows
from fitgate.evaluation.figures import figure
from fitgate.evaluation.given_predictions import score_predictions
from fitgate.evaluation.metric import Metric
from fitgate.runtime.errors import FitgateError, count, quote
from fitgate.tables.table import open_table
from fitgate.tables.typed import read_numbers

WORST_ROWS = 3  # How many rows to show for each column of predictions.
STANDS_OUT = 1.5  # Times an even share of the squared error; so equal errors single out no row.
Locate = Callable[[int], str]  # From a row's index to its place in the file, such as "line 9".


@click.command("score")
@click.argument("table", type=options.PATH)
@click.argument("more", nargs=-1, metavar="")
@click.option("--actual", required=True, metavar="COLUMN", help="The true values.")
@click.option(
    "--predicted", required=True, multiple=True, metavar="COLUMN...", help="The predictions."
)
@click.option("--positive", metavar="LABEL", help="Of two labels, the one that counts as yes.")
@click.option("--under", default=1.0, help="For `cost`: the price of a unit too low.")
@click.option("--over", default=1.0, help="For `cost`: the price of a unit too high.")
@click.option("--history", type=options.PATH, help="For `mase`: a table of the training rows.")
@click.option("--season", type=click.IntRange(1), metavar="N", help="For `mase`: rows in a season.")
@click.option("--json", "as_json", is_flag=True, help="Print {column: {metric: value}}.")
@options.settings
def command(table: Path, actual: str, history: Path | None, as_json: bool, **given: Any) -> None:
    """Judge predictions made anywhere, by every metric.

    A row with a blank in any of the named columns is left out for all of them.
    """
    cost = validate(Cost, {side: given[side] for side in ("under", "over")}, "The prices")
    form = options.file_format(given["settings"])
    names, positive = [actual, *given["predicted"], *given["more"]], given["positive"]
    rows, unit, locate = _complete_rows(table, names, form, positive)
    if rows.shape[1] < 2:
        raise FitgateError(f"--predicted names the same column as --actual, {quote(actual)}.")
    truth, guesses = rows.iloc[:, 0], rows.iloc[:, 1:]
    past = None
    if history:
        past = _complete_rows(history, [actual], form, positive)[0].iloc[:, 0].to_numpy()
    judged = score_predictions(truth, guesses, cost, past, given["season"], unit=unit)
    metrics, scores, misleading = judged.metrics, judged.scores, judged.misleading
    reasons = dict(judged.undefined)
    if not history:
        reasons["mase"] = "it needs the training rows' targets; give them with --history"
    are_probabilities = "log_loss" in metrics and "log_loss" not in reasons
    if are_probabilities and not as_json:
        metrics = {key: metric for key, metric in metrics.items() if key not in misleading}
        reasons = {key: reason for key, reason in reasons.items() if key in metrics}

    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        best = {key: "" if key in misleading else _best(m, scores) for key, m in metrics.items()}
        lines = [
            [m.label, *(m.show(found[key]) for found in scores.values()), best[key]]
            for key, m in metrics.items()
        ]
        console.table(["", *scores, "Best" if len(scores) > 1 else ""], lines, (0, len(scores) + 1))
        if not are_probabilities:
            for name, values in guesses.items():
                _show_worst(name, truth, values.to_numpy(), unit, locate)
            if "mape" in misleading and "mape" not in reasons:
                console.warn(f"MAPE misleads here: {misleading['mape']}.")
    for key, reason in reasons.items():
        console.warn(f"{metrics[key].label} is undefined: {reason}.")


def _complete_rows(
    path: Path, names: list[str], form: Format, positive: str | None
) -> tuple[pd.DataFrame, str, Locate]:
    """Return the rows that have a number in each named column, the first's unit, and a locator."""
    with options.reading_a_file():
        table = open_table(path, form, names[0])
        rows, unit = read_numbers(table, names, positive)
    complete = rows.dropna()
    if complete.empty:
        raise FitgateError(f"{path} has no row with a number in each of those columns.")
    for notice in table.notices:
        console.warn(notice)
    if left_out := len(rows) - len(complete):
        first = table.places.locate(rows.index.difference(complete.index)[0])
        console.warn(f"Left out {count(left_out, 'row')} with a blank, first on {first}.")
    return complete, unit, table.places.locate


def _best(metric: Metric, scores: dict[str, dict[str, float | None]]) -> str:
    """Return the column that is best by a metric, those that tie, or "" if it ranks none."""
    ranked = {n: metric.sign * v for n, s in scores.items() if (v := s[metric.name]) is not None}
    if metric.direction is None or len(scores) < 2 or not ranked:
        return ""
    best = [n for n, v in ranked.items() if np.isclose(v, min(ranked.values()), rtol=1e-9, atol=0)]
    return best[0] if len(best) == 1 else f"tie: {', '.join(best)}"


def _show_worst(
    name: str, actual: pd.Series, predicted: np.ndarray, unit: str, locate: Locate
) -> None:
    """Print the rows with the largest shares of the squared error."""
    worst = worst_rows(actual, predicted, WORST_ROWS)
    worst = worst[worst["share"] > STANDS_OUT / len(actual)]
    console.say()
    title = "the rows that drive the gap" if len(worst) else "no row stands out."
    console.say(f"{name}: {title}")
    for row in worst.itertuples():
        console.say(
            f"  {locate(row.Index)}: actual {figure(row.actual, unit)}, "
            f"predicted {figure(row.predicted, unit)}, {row.share:.0%} of the squared error"
        )

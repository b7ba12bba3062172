"""`fitgate score`: judge predictions that were made anywhere. It needs no project and no MLflow."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fitgate import console
from fitgate.config import Cost, Format
from fitgate.judging.diagnosis import worst_rows
from fitgate.judging.metrics import Metric, figure, metric_table, naive_error, unsuitable
from fitgate.runtime.errors import FitgateError, count, quote
from fitgate.tables.cleaning import read_numbers
from fitgate.tables.table import open_table

WORST_ROWS = 3


def run(
    path: Path,
    actual: str,
    predicted: Sequence[str],
    form: Format,
    cost: Cost,
    history: Path | None,
    season: int | None,
    as_json: bool,
) -> None:
    rows = _complete_rows(path, [actual, *predicted], form)
    if rows.shape[1] < 2:
        raise FitgateError(f"--predicted names the same column as --actual, {quote(actual)}.")
    truth, y = rows.iloc[:, 0], rows.iloc[:, 0].to_numpy()
    scale = None
    if history:
        past = _complete_rows(history, [actual], form).iloc[:, 0].to_numpy()
        scale = naive_error(past, np.arange(len(past)) if season else None, season or 1)
    metrics = metric_table(cost, scale)
    guesses = {name: rows[name].to_numpy() for name in rows.columns[1:]}
    judged = {name: {m: metrics[m].judge(y, p) for m in metrics} for name, p in guesses.items()}
    scores = {name: {m: value for m, (value, _) in found.items()} for name, found in judged.items()}
    reasons = {m: why for found in judged.values() for m, (_, why) in found.items() if why}
    if not history:
        reasons["mase"] = "it needs the training rows' targets; give them with --history"

    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        misleading = unsuitable(metrics, y)
        best = {key: "" if key in misleading else _best(m, scores) for key, m in metrics.items()}
        lines = [
            [m.label, *(m.show(found[key]) for found in scores.values()), best[key]]
            for key, m in metrics.items()
        ]
        console.table(["", *scores, "Best" if len(scores) > 1 else ""], lines, (0, len(scores) + 1))
        for name, values in guesses.items():
            _show_worst(name, truth, values)
        if "mape" in misleading and "mape" not in reasons:
            console.warn(f"MAPE misleads here: {misleading['mape']}.")
    for key, reason in reasons.items():
        console.warn(f"{metrics[key].label} is undefined: {reason}.")


def _complete_rows(path: Path, names: list[str], form: Format) -> pd.DataFrame:
    table = open_table(path, form, names[0])
    rows = read_numbers(table, names)
    complete = rows.dropna()
    if complete.empty:
        raise FitgateError(f"{path} has no row with a number in each of those columns.")
    for notice in table.notices:
        console.warn(notice)
    if left_out := len(rows) - len(complete):
        first = rows.index.difference(complete.index)[0]
        console.warn(f"Left out {count(left_out, 'row')} with a blank, first on line {first}.")
    return complete


def _best(metric: Metric, scores: dict[str, dict[str, float | None]]) -> str:
    ranked = {n: metric.sign * v for n, s in scores.items() if (v := s[metric.name]) is not None}
    if metric.direction is None or len(scores) < 2 or not ranked:
        return ""
    best = [n for n, v in ranked.items() if np.isclose(v, min(ranked.values()), 1e-9, 0)]
    return best[0] if len(best) == 1 else f"tie: {', '.join(best)}"


def _show_worst(name: str, actual: pd.Series, predicted: np.ndarray) -> None:
    worst = worst_rows(actual, predicted, WORST_ROWS)
    worst = worst[worst["share"] > 1.5 / len(actual)]
    console.say()
    console.say(
        f"{name}: " + ("the rows that drive the gap" if len(worst) else "no row stands out.")
    )
    for row in worst.itertuples():
        console.say(
            f"  line {row.Index}: actual {figure(row.actual)}, predicted {figure(row.predicted)}, "
            f"{row.share:.0%} of the squared error"
        )

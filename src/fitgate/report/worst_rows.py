"""The few rows that a page names, which are found among all rows and not in a sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fitgate.evaluation import diagnostics
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.memo import memoized
from fitgate.runtime.cells.text import cell_text
from fitgate.tables.table import FRAME
from fitgate.training.dataset import Dataset

WORST_ROWS = 10
WITHIN = {"Half are within": 0.5, "9 in 10 within": 0.9, "99 in 100 within": 0.99}

Row = dict[str, Any]  # Its `place`, the `cells` that name it, and figures.


@memoized
def worst_rows(comparison: Comparison, name: str) -> list[Row]:
    """Return the rows that a candidate's held-out predictions miss most, the worst first."""
    return worst_rows_of(comparison, comparison.held_out(name))


def worst_rows_of(comparison: Comparison, predicted: np.ndarray) -> list[Row]:
    """As `worst_rows`, for a prediction or NaN for each row."""
    rows = np.flatnonzero(~np.isnan(predicted))
    actual, most = comparison.actuals[rows], min(WORST_ROWS, 1 + len(rows) // 10)
    worst = diagnostics.worst_rows(
        pd.Series(actual.values, rows), predicted[rows], most, actual.weights
    )
    if time := comparison.dataset.time:  # As a number, for the plot of errors over time.
        worst["time"] = comparison.dataset.rows[time].iloc[worst.index].to_numpy().astype(float)
    return [_named(comparison.dataset, at) | row for at, row in worst.to_dict("index").items()]


@dataclass(frozen=True)
class Dispute:
    """The errors on the folds of the winner by MAE and the winner by RMSE, each figure a pair.

    Attributes
    ----------
    count, sizes, rows
        The fewest rows without which RMSE would agree with MAE: how many, their mean errors, and
        the first few.
    closer
        The share of all rows on which the first candidate is the closer.
    figures
        Scores and quantiles of the errors, by their titles.
    """

    count: int
    sizes: list[float]
    rows: list[Row]
    closer: float
    figures: dict[str, list[Any]]


@memoized
def dispute(comparison: Comparison, by_mae: str, by_rmse: str) -> Dispute:
    scored, names = comparison.dataset.split.scored()[0], (by_mae, by_rmse)
    actual, predicted = comparison.actuals[scored], [comparison.predictions(n).cv for n in names]
    blame, columns = diagnostics.influential_rows(actual, scored, *predicted), []
    for name, own in zip(names, predicted, strict=True):
        cv, sizes = comparison.scores.candidates[name].cv, np.abs(own - actual.values)
        within = np.quantile(
            sizes, [*WITHIN.values()], weights=actual.weights, method="inverted_cdf"
        )
        columns.append([cv["mae"], cv["rmse"], cv["gap"], *within, sizes.max()])
    titles = ["MAE", "RMSE", "Gap", *WITHIN, "The worst miss"]
    return Dispute(
        count=len(blame.rows),
        sizes=np.abs(blame.errors).mean(axis=1).tolist(),
        rows=[
            _named(comparison.dataset, at)
            | {"actual": comparison.actuals.values[at], "errors": errors.tolist()}
            for at, errors in zip(blame.rows[:WORST_ROWS], blame.errors.T, strict=False)
        ],
        closer=blame.closer,
        figures={title: pair for title, *pair in zip(titles, *columns, strict=True)},
    )


def _named(dataset: Dataset, position: int) -> Row:
    """Name a row by its line and by `data.id`, or a forecast by its series, time and step."""
    names = dataset.row_labels
    cells = {label: cell_text(dataset.rows[n].iloc[position]) for label, n in names.items()}
    index = dataset.rows.index[position]
    place = dataset.report.locate(index)
    if dataset.report.path == FRAME:  # Rows count from 1, and pandas from 0.
        place += f" (iloc[{index - 1}])"
    return {"place": place, "cells": cells}

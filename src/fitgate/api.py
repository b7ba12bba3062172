"""fitgate in Python: the calls that the stages make, with no disk between them."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fitgate.config import Cost, Selection, validate
from fitgate.evaluation.comparison import Comparison, Fitted
from fitgate.evaluation.given_predictions import score_predictions
from fitgate.evaluation.project_metrics import check_selection, project_metrics
from fitgate.model.model import Model
from fitgate.project import paths
from fitgate.project.addresses import open_model
from fitgate.promotion.outcome import Outcome, conclude
from fitgate.proposal import propose
from fitgate.report import board, pages, verdict
from fitgate.report.reading import about_reading
from fitgate.runtime.errors import FitgateError, count
from fitgate.tables.formats.frames import as_frame
from fitgate.training.efforts import Effort
from fitgate.training.fit_cache import FitCache
from fitgate.training.training import Training

Place = str | os.PathLike[str]


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A comparison, and its outcome under one selection."""

    outcome: Outcome
    champion: Model | None
    notices: list[str]  # What was guessed, dropped or converted on the way.

    @property
    def winner(self) -> str | None:
        return self.outcome.decision.winner

    @property
    def shipped(self) -> bool:
        """Whether the winner passed every check."""
        return self.outcome.action == "ship"

    @property
    def verdict(self) -> str:
        return "\n".join(verdict.sentences(self.outcome))

    @property
    def model(self) -> Model:
        """The winner or, where it could not replace the champion, the champion."""
        if self.outcome.model is None:
            raise FitgateError(self.verdict)
        return self.outcome.model

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """Every score of every candidate, best first."""
        return board.frame(self.outcome)

    def select(self, metric: str | None = None, **keys: Any) -> "Result":
        """Decide again, by another metric or other keys of `selection`. This fits nothing."""
        given = (
            self.outcome.selection.model_dump(exclude_unset=True)
            | keys
            | ({"metric": metric} if metric else {})
        )
        selection, comparison = validate(Selection, given, "select"), self.outcome.comparison
        _check(selection, comparison.metrics)
        return Result(conclude(comparison, selection, self.champion), self.champion, self.notices)

    def report(self, path: Place) -> None:
        """Write the page that `dvc repro` writes to reports/report.html."""
        Path(path).write_text(pages.render(self.outcome, None)["report.html"], encoding="utf-8")

    def __repr__(self) -> str:
        shown = board.leaderboard(self.outcome)
        table = pd.DataFrame(shown.rows, columns=shown.header).to_string(index=False)
        return "\n\n".join(filter(None, [table, self.verdict, "\n".join(self.notices)]))

    def _repr_html_(self) -> str:
        return pages.render_notebook(self.outcome, self.notices)


def compare(
    table: pd.DataFrame | Place,
    target: str | None = None,
    metric: str | None = None,
    *,
    effort: Effort = "default",
    champion: Model | Result | Place | None = None,
    **sections: Mapping[str, Any],
) -> Result:
    """Compare candidates on a frame or a file, and choose by `metric`.

    Each further keyword is a section of params.yaml, and what is left out is guessed as by `init`.
    With `champion`, the winner must also stand up to that model. With `tracking`, the runs are
    logged to MLflow; otherwise nothing is written.
    """
    paths.find_own_code()
    sections = _given(**sections)
    frame = None if isinstance(table, str | os.PathLike) else as_frame(table)
    named = {"data": _given(target=target), "selection": _given(metric=metric)}
    named["data"]["path"] = table if frame is None else None
    for name, keys in named.items():
        if isinstance(section := sections.get(name, {}), Mapping):  # Or `propose` will say so.
            sections[name] = {**section, **keys}
    champion = champion.model if isinstance(champion, Result) else champion
    rival = champion if champion is None or isinstance(champion, Model) else load(champion)
    proposal = propose(sections, frame, effort, "compare")
    params, cleaned = proposal.params, proposal.cleaned
    _check(params.selection, project_metrics(params.evaluate))

    dataset, about_split = proposal.dataset()
    training = Training(dataset, params, fit_cache := FitCache({}), {})
    for _ in training.run():
        pass
    fitted = Fitted(dataset, fit_cache, fit_cache.index(), params.evaluate)
    comparison = Comparison.of(fitted, training.expenses)
    if "tracking" in sections:
        from fitgate.tracking.runs import log_runs
        from fitgate.tracking.store import open_store

        with open_store(params.tracking, paths.origin()) as store:
            log_runs(store, comparison)
    notices = [*about_reading(cleaned.report, params), *proposal.guesses, *about_split]
    return Result(conclude(comparison, params.selection, rival), rival, notices)


def load(source: Place) -> Model:
    """The model in a folder, or at an address such as models:/name@champion."""
    model = open_model(os.path.expanduser(source))
    _ = model.core  # So that a model that cannot run fails here.
    if changes := model.card.version_changes:
        warnings.warn(changes, stacklevel=2)
    return model


def score(
    actual: Any,
    predicted: Any,
    *,
    weights: Any = None,
    cost: Mapping[str, float] | None = None,
    history: Any = None,
    season: int | None = None,
) -> dict[str, float | None]:
    """Every metric of predictions made anywhere; None where one is undefined.

    MASE needs `history`, the training rows' targets, in order if `season` is given.
    """
    if season is not None and season < 1:
        raise FitgateError("score: `season` must be 1 or more.")
    if isinstance(predicted, pd.DataFrame) and "prediction" in predicted:
        predicted = predicted["prediction"]
    given = _given(actual=actual, predicted=predicted, weights=weights)
    columns = {name: _numbers(name, values, like=actual) for name, values in given.items()}
    if len(lengths := {len(values) for values in columns.values()}) > 1:
        raise FitgateError(
            f"score needs as many of each, but got {' and '.join(map(str, lengths))}."
        )
    rows = pd.DataFrame(columns).dropna()
    if rows.empty or (
        weights is not None and (rows["weights"].min() < 0 or not rows["weights"].any())
    ):
        raise FitgateError("score needs some rows without a blank, and no weight below 0.")
    if blanks := len(columns["actual"]) - len(rows):
        warnings.warn(f"Left out {count(blanks, 'row')} with a blank.", stacklevel=2)
    rows = rows if weights is None else rows[rows["weights"] > 0]
    past = None if history is None else pd.Series(_numbers("history", history)).dropna().to_numpy()
    prices = validate(Cost, dict(cost or {}), "cost")
    judged = score_predictions(
        rows["actual"], rows[["predicted"]], prices, past, season, rows.get("weights")
    )
    return judged.scores["predicted"]


def _numbers(name: str, values: Any, like: Any = None) -> np.ndarray:
    """One column of floats."""
    if isinstance(values, pd.Series) and isinstance(like, pd.Series):
        same_rows = len(values) == len(like) and like.index.isin(values.index).all()
        if same_rows and not values.index.equals(like.index):
            raise FitgateError(
                f"score: `actual` and `{name}` have the same index in different orders. Match them "
                "by index with .loc[actual.index], or by position with .to_numpy()."
            )
    try:
        (column,) = pd.DataFrame(values).astype("Float64").to_numpy(float, na_value=np.nan).T
    except (TypeError, ValueError):
        raise FitgateError(f"score: `{name}` must be one column of numbers.") from None
    return np.asarray(np.where(np.isfinite(column), column, np.nan))


def _check(selection: Selection, metrics: dict[str, Any]) -> None:
    check_selection(selection, metrics)
    if selection.pin:
        raise FitgateError("selection.pin belongs to a project. Here, use fitgate.load(folder).")


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}

"""fitgate in Python: the calls that the stages make, with no disk between them."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fitgate.config import Cost, Selection, validate
from fitgate.evaluation.comparison import Comparison, Fitted
from fitgate.evaluation.given_predictions import score_predictions
from fitgate.evaluation.held_out import prediction_table
from fitgate.evaluation.project_metrics import check_selection, project_metrics
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.model.model import Model
from fitgate.project import paths
from fitgate.project.addresses import open_model
from fitgate.promotion.outcome import Outcome, conclude
from fitgate.proposal import add_candidates, propose
from fitgate.report import board, pages, verdict
from fitgate.report.gallery import Gallery, Picture
from fitgate.report.reading import about_reading
from fitgate.report.reported_model import best_candidate
from fitgate.runtime.errors import FitgateError, count
from fitgate.tables.formats.frames import as_frame
from fitgate.training.efforts import Effort
from fitgate.training.fit_cache import FitCache
from fitgate.training.training import Training

Place = str | os.PathLike[str]


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """What `compare` returns: every candidate's scores, the verdict, and the model to use.

    Print it, or show it in a notebook, for the leaderboard and the verdict.

    Attributes
    ----------
    notices : list of str
        What was guessed, dropped or converted on the way.
    champion : Model or None
        The model that the winner had to stand up to.
    outcome : Outcome
        The whole comparison and decision, in fitgate's internal form.

    Examples
    --------
    >>> result = fitgate.compare(homes, "price", "mae")
    >>> print(result.verdict)
    >>> result.model.predict(new_homes)
    """

    outcome: Outcome
    champion: Model | None
    notices: list[str]
    _index: pd.Index | None = None  # That of the frame that was compared.

    @property
    def winner(self) -> str | None:
        """The name of the candidate that the metric picked, whether or not it shipped.

        Returns
        -------
        str or None
            None if no candidate is eligible.

        Examples
        --------
        >>> result.winner
        'lightgbm'
        """
        return self.outcome.decision.winner

    @property
    def shipped(self) -> bool:
        """Whether the winner passed every check.

        Returns
        -------
        bool
            If not, `verdict` says which check failed and what to do.

        Examples
        --------
        >>> result.shipped
        True
        """
        return self.outcome.action == "ship"

    @property
    def verdict(self) -> str:
        """The decision in words.

        Returns
        -------
        str
            A sentence on each line: what shipped, how far off it is, and who came near.

        Examples
        --------
        >>> print(result.verdict)
        """
        return "\n".join(verdict.sentences(self.outcome))

    @property
    def model(self) -> Model:
        """The model to use.

        Returns
        -------
        Model
            The winner or, where it could not replace the champion, the champion.

        Raises
        ------
        FitgateError
            With the verdict, if nothing shipped and there is no champion.

        Examples
        --------
        >>> result.model.save("price_model")
        """
        if self.outcome.model is None:
            raise FitgateError(self.verdict)
        return self.outcome.model

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """Every score of every candidate, best first.

        Returns
        -------
        DataFrame
            By candidate: `cv_` and `test_` scores for every metric, `test_pinball`, `fit_seconds`,
            `predict_us`, `size_mb` and `status`.

        Examples
        --------
        >>> result.leaderboard[["cv_mae", "cv_rmse"]]
        """
        return board.frame(self.outcome)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every candidate's predictions of the rows that its fit had not seen.

        Returns
        -------
        DataFrame
            `part` ("cv" or "test"), `fold`, `actual` and a column for each candidate, on the rows'
            own index or, from a file, their lines. For a forecast it is the backtest, and also has
            the keys, the time, `origin`, `step` and the winner's `prediction`, `lower` and `upper`.

        Examples
        --------
        >>> test = result.predictions.query("part == 'test'")
        >>> (test[result.winner] - test["actual"]).abs().nlargest(5)
        """
        comparison = self.outcome.comparison
        table = prediction_table(comparison, best_candidate(self.outcome))
        if isinstance(comparison.dataset, SeriesDataset):
            return table
        if self._index is None:
            return table.set_axis(comparison.dataset.report.places.as_index(table.index))
        return table.set_axis(self._index[table.index - 1])  # A frame's rows are counted from 1.

    def select(self, metric: str | None = None, **keys: Any) -> "Result":
        """Decide again, by another metric or other rules. This fits nothing.

        Parameters
        ----------
        metric : str, optional
            The metric to rank by. By default, the same as before.
        **keys
            Other keys of the section `selection` in params.yaml, such as `gates`.

        Returns
        -------
        Result
            A new result. This one stays as it is.

        Examples
        --------
        >>> result.select("rmse", gates={"r2": {"min": 0.8}}).winner
        """
        comparison, before = self.outcome.comparison, self.outcome.selection
        given = before.model_dump(exclude_unset=True) | keys | _given(metric=metric)
        selection = validate(Selection, given, "select")
        _check(selection, comparison.metrics)
        return replace(self, outcome=conclude(comparison, selection, self.champion))

    @cached_property
    def importance(self) -> pd.DataFrame:
        """How much the winner leans on each feature: the report's permutation importances.

        Returns
        -------
        DataFrame
            By feature, the most important first. `importance` is how much the MAE of held-out rows
            grows when the feature is shuffled. Chance can put a useless one a little below 0.
            In a forecast, the target's own past is not shuffled, and has no row.

        Examples
        --------
        >>> result.importance.head(10)
        """
        return self.outcome.comparison.importances(best_candidate(self.outcome)).to_frame()

    @cached_property
    def plots(self) -> Mapping[str, Picture]:
        """The report's plots of the winner. Each shows in a notebook, and so do all together.

        Returns
        -------
        mapping of str to Picture
            "predicted", "errors", "histogram" and, if any feature matters, "importance". A forecast
            also has one for each series, such as "series north", the largest error first.

        Examples
        --------
        >>> result.plots["errors"].save("errors.svg")
        """
        return Gallery(self.outcome, best_candidate(self.outcome))

    def report(self, path: Place) -> None:
        """Write the page that `dvc repro` writes to reports/report.html.

        Parameters
        ----------
        path : path
            The HTML file to write or replace.

        Examples
        --------
        >>> result.report("report.html")
        """
        Path(path).write_text(pages.render(self.outcome, None)["report.html"], "utf-8", newline="")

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
    extra_candidates: Mapping[str, Any] | None = None,
    champion: Model | Result | Place | None = None,
    **sections: Mapping[str, Any],
) -> Result:
    """Compare regression models on a table, and choose one by a metric.

    It gives the numbers that `dvc repro` gives, and prints and writes nothing.

    Parameters
    ----------
    table : DataFrame or path
        A pandas, Polars or Arrow table, or a file such as a CSV, a workbook or Parquet.
    target : str, optional
        The column to predict, unless `data` names it.
    metric : str, optional
        The metric to rank by, such as "mae" or "rmse". By default, as `fitgate init` chooses.
    effort : {"quick", "default", "best"}
        Which candidates to compare, unless `candidates` lists them.
    extra_candidates : dict, optional
        More candidates by name, which join the others and their blends. As in `candidates`, each
        is an estimator, or settings such as {"model": "lightgbm", "target_transform": "log"}.
    champion : Model, Result or path, optional
        A model in service, which the winner replaces only if it stands up to it.
    **sections : dict
        Any section of params.yaml. What is left out is guessed, as by `fitgate init`. Only with
        `tracking` are the runs logged to MLflow.

    Returns
    -------
    Result
        The `leaderboard`, the `verdict` and the `model`.

    Examples
    --------
    >>> result = fitgate.compare(homes, "price", "mae", split={"method": "group", "column": "town"})
    >>> result.model.predict(new_homes)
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
    sections |= _given(candidates=_as_settings(sections.get("candidates")))
    proposal = propose(sections, frame, effort, "compare")
    params, cleaned = proposal.params, proposal.cleaned
    if extra_candidates is not None:
        params = add_candidates(params, _as_settings(extra_candidates), "compare")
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
    index = None if frame is None else frame.index
    return Result(conclude(comparison, params.selection, rival), rival, notices, index)


def load(source: Place) -> Model:
    """Open a shipped model. This runs the code that it carries, so load only what you trust.

    Parameters
    ----------
    source : path or str
        A model's folder, or an MLflow address such as "models:/ames@champion".

    Returns
    -------
    Model
        It warns if the installed libraries differ from those that it was trained with.

    Examples
    --------
    >>> fitgate.load("models/shipped").predict(new_homes)
    """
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
    """Score predictions that were made anywhere, by every built-in metric.

    Parameters
    ----------
    actual, predicted : array-like
        One number for each row, matched by position. `predicted` may be the frame that a model's
        `predict` returns. Rows with a blank are left out, with a warning.
    weights : array-like, optional
        How much each row counts.
    cost : dict, optional
        For the metric `cost`, the price of each unit too low and too high: {"under": 3, "over": 1}.
    history : array-like, optional
        The training rows' targets, which MASE needs. In order of time, if `season` is given.
    season : int, optional
        The periods in a season. MASE then compares with repeating the season before.

    Returns
    -------
    dict
        Each metric's value by name, or None where it is undefined.

    Examples
    --------
    >>> fitgate.score([100, 200, 300], [110, 190, 310])["mae"]
    10.0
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
    """Return an argument as a column of floats. Refuse a Series in another order than `like`."""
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


def _as_settings(candidates: Any) -> Any:
    """Return candidates as params.yaml holds them, where some are given as bare estimators."""
    if not isinstance(candidates, Mapping):
        return candidates  # Their validation will say what is wrong.
    return {
        name: {"model": given} if hasattr(given, "fit") or callable(given) else given
        for name, given in candidates.items()
    }


def _check(selection: Selection, metrics: dict[str, Any]) -> None:
    check_selection(selection, metrics)
    if selection.pin:
        raise FitgateError("selection.pin belongs to a project. Here, use fitgate.load(folder).")


def _given(**values: Any) -> dict[str, Any]:
    """Return the arguments that are not None."""
    return {name: value for name, value in values.items() if value is not None}

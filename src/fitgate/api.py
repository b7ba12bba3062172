"""fitgate in Python: the calls that the stages make, with no disk between them."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fitgate.config import Cost, validate
from fitgate.evaluation.comparison import Comparison, Fitted
from fitgate.evaluation.given_predictions import score_predictions
from fitgate.evaluation.project_metrics import check_suits_problem, project_metrics
from fitgate.model.model import Model
from fitgate.project import paths
from fitgate.project.addresses import open_model
from fitgate.promotion.outcome import conclude
from fitgate.proposal import add_candidates, propose
from fitgate.report.reading import about_reading
from fitgate.result import Place, Result, check_outside_project
from fitgate.runtime.errors import FitgateError, count
from fitgate.tables.formats.frames import as_frame
from fitgate.training.efforts import Effort
from fitgate.training.fit_cache import FitCache
from fitgate.training.training import Training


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

    It gives the numbers that `dvc repro` gives, and prints and writes nothing. It registers no
    model, and without `tracking` imports neither MLflow nor DVC. Modules of your own that a
    candidate or a function imports ship inside the model. A champion's `data.missing` and
    `data.subject` hold, unless you give them.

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
    if rival and isinstance(sections["data"], Mapping):
        # A marker such as -999 that only the new rows have is a fault, and no setting to guess.
        settled = rival.card.reading.model_dump(include={"missing", "subject"})
        sections["data"] = {**settled, **sections["data"]}
    sections |= _given(candidates=_as_settings(sections.get("candidates")))
    proposal = propose(sections, frame, effort, "compare")
    params, cleaned = proposal.params, proposal.cleaned
    if extra_candidates is not None:
        params = add_candidates(params, _as_settings(extra_candidates), "compare")
    check_outside_project(params.selection, project_metrics(params.evaluate))

    dataset, about_split = proposal.dataset()
    training = Training(dataset, params, fit_cache := FitCache({}), {})
    check_suits_problem(params.selection, params.evaluate, dataset.schema.target, training.plans)
    for _ in training.run():
        pass
    fitted = Fitted(dataset, fit_cache, fit_cache.index(), params.evaluate)
    comparison = Comparison.of(fitted, training.expenses)
    if "tracking" in sections:
        from fitgate.tracking.runs import log_runs
        from fitgate.tracking.store import open_store

        with open_store(params.tracking, paths.origin()) as store:
            log_runs(store, comparison, params, "fitgate.compare")
    notices = [*about_reading(cleaned.report, params), *proposal.guesses, *about_split]
    index = None if frame is None else frame.index
    chosen_at = None if "candidates" in sections else effort
    outcome = conclude(comparison, params.selection, rival, effort=chosen_at)
    return Result(outcome, rival, notices, index, chosen_at)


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
        `predict` returns. Rows with a blank are left out, with a warning. For a yes/no target,
        `actual` is True and False, as in `rows["status"] == "churned"`.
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
        raise FitgateError(
            f"score: `{name}` must be one column of numbers, or of True and False."
        ) from None
    return np.asarray(np.where(np.isfinite(column), column, np.nan))


def _as_settings(candidates: Any) -> Any:
    """Return candidates as params.yaml holds them, where some are given as bare estimators."""
    if not isinstance(candidates, Mapping):
        return candidates  # Their validation will say what is wrong.
    return {
        name: {"model": given} if hasattr(given, "fit") or callable(given) else given
        for name, given in candidates.items()
    }


def _given(**values: Any) -> dict[str, Any]:
    """Return the arguments that are not None."""
    return {name: value for name, value in values.items() if value is not None}

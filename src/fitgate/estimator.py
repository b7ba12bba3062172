"""`compare` as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from fitgate.api import compare
from fitgate.evaluation.ranking import rank
from fitgate.model.packing import pack
from fitgate.runtime.cells.text import match_column
from fitgate.runtime.errors import LeakError
from fitgate.tables.formats.frames import as_frame
from fitgate.training.efforts import Effort

OptionalSettings = dict[str, Any] | None
_SECTIONS = ("data", "clean", "split", "candidates", "extra_candidates", "evaluate", "selection")


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator that compares candidates in `fit`, and predicts with the winner.

    An estimator must fit whatever it is given. So where no candidate may ship, it warns and
    predicts with the better baseline, and a leak is a warning and not an error.

    Parameters
    ----------
    metric : str, optional
        The metric to rank by, such as "mae" or "rmse".
    effort : {"quick", "default", "best"}
        Which candidates to compare, unless `candidates` lists them.
    extra_candidates : dict, optional
        More candidates by name, which join the others and their blends, as for `compare`.
    data, clean, split, candidates, evaluate, selection : dict, optional
        The sections of params.yaml, as for `compare`. For weights, name a column in `data`.

    Attributes
    ----------
    model_ : Model
        The model that predicts, which also gives intervals and explanations.
    leaderboard_ : DataFrame
        Every score of every candidate.
    verdict_ : str
        The decision in words.

    Examples
    --------
    >>> cross_val_score(fitgate.Regressor("mae", effort="quick"), X, y)
    """

    def __init__(
        self,
        metric: str | None = None,
        *,
        effort: Effort = "default",
        extra_candidates: OptionalSettings = None,
        data: OptionalSettings = None,
        clean: OptionalSettings = None,
        split: OptionalSettings = None,
        candidates: OptionalSettings = None,
        evaluate: OptionalSettings = None,
        selection: OptionalSettings = None,
    ) -> None:
        self.metric = metric
        self.effort = effort
        self.extra_candidates = extra_candidates
        self.data = data
        self.clean = clean
        self.split = split
        self.candidates = candidates
        self.evaluate = evaluate
        self.selection = selection

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        """Compare the candidates, and keep the winner.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            A DataFrame may hold labels, dates and text. An array must hold numbers.
        y : array-like of shape (rows,)
            The target.

        Returns
        -------
        Regressor
            This estimator, fitted.

        Examples
        --------
        >>> fitgate.Regressor("rmse").fit(X, y).leaderboard_
        """
        rows = self._frame(X, reset=True)
        y = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype=float, ensure_min_samples=2
        )
        check_consistent_length(rows, y)
        target = _free("target", rows)
        sections = {name: given for name in _SECTIONS if (given := getattr(self, name)) is not None}
        if not hasattr(X, "columns"):  # Nothing in a matrix is an id or a code.
            sections["data"] = {"types": dict.fromkeys(rows, "number")} | sections.get("data", {})
        if len(rows) < 20:  # scikit-learn's checks fit on too few rows for five folds.
            sections["split"] = {"folds": 2} | sections.get("split", {})
        table = rows.assign(**{target: y})
        try:
            result = compare(table, target, self.metric, effort=self.effort, **sections)
        except LeakError as leak:
            warnings.warn(str(leak), stacklevel=2)
            sections["data"] = sections.get("data", {}) | {"allow_leaks": list(rows)}
            result = compare(table, target, self.metric, effort=self.effort, **sections)

        outcome, comparison = result.outcome, result.outcome.comparison
        self.leaderboard_ = result.leaderboard
        self.verdict_ = result.verdict
        self.model_ = outcome.model
        if outcome.model is None:
            cards = {
                name: comparison.scores.candidates[name] for name in comparison.scores.baselines
            }
            best = [*rank(cards, comparison.metrics[outcome.selection.metric]), *cards][0]
            warnings.warn(f"{result.verdict}\nPredicting with {best}.", stacklevel=2)
            self.model_ = pack(comparison, best, outcome.selection.ship, outcome.selection)
        return self

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        """Predict the target. For intervals, use `model_.predict`.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The columns that `fit` had.

        Returns
        -------
        ndarray of shape (rows,)
            The predictions.

        Examples
        --------
        >>> fitgate.Regressor().fit(X, y).predict(X_new)
        """
        check_is_fitted(self)
        assert self.model_
        return np.array(self.model_.predict(self._frame(X, reset=False))["prediction"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _frame(self, given: Any, reset: bool) -> pd.DataFrame:
        """Return X as a DataFrame. One keeps its dtypes; anything else must hold numbers."""
        given = as_frame(given) if hasattr(given, "to_pandas") else given
        is_frame = isinstance(given, pd.DataFrame)
        options = {} if is_frame else {"dtype": float, "ensure_all_finite": "allow-nan"}
        checked = validate_data(self, given, reset=reset, skip_check_array=is_frame, **options)
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        return pd.DataFrame(checked).set_axis(list(names), axis=1)


def _free(name: str, rows: pd.DataFrame) -> str:
    """Return a column name that starts with `name`, and that the rows do not have."""
    return _free(f"{name}_", rows) if match_column(name, rows.columns) else name

"""A fitted model behind scikit-learn's interface, for the tools that inspect an estimator."""

import logging
import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags

from fitgate.config import Format
from fitgate.model.package import Package
from fitgate.runtime.errors import FitgateError, count, quote, some
from fitgate.tables.extending import read_rows
from fitgate.tables.formats.frames import as_frame


class FittedRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A model as a scikit-learn regressor that is fitted already, and never learns again.

    Parameters
    ----------
    model : Model
        A model that predicts rows.

    Attributes
    ----------
    feature_names_in_ : ndarray of str
        The model's features, in the order in which an array must hold them.

    Examples
    --------
    >>> permutation_importance(model.as_estimator(), new_homes, prices)
    """

    def __init__(self, model: Package) -> None:
        self.model = model
        self.feature_names_in_ = np.array([c.name for c in model.card.reading.features], object)
        self.n_features_in_ = len(self.feature_names_in_)
        self._warned_of: set[str] = set()

    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        """Change nothing, and warn, since a cross-validation of it would hold no row out.

        Parameters
        ----------
        X, y : array-like
            Ignored.

        Returns
        -------
        FittedRegressor
            This estimator, as it was.

        Examples
        --------
        >>> model.as_estimator().fit(X, y)
        """
        warnings.warn(
            "This model is fitted already, and `fit` changes nothing, so its scores on rows of its "
            "own table are too good. To fit or cross-validate, use fitgate.Regressor.",
            stacklevel=2,
        )
        return self

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        """Predict the target, as the model's own `predict` does.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            A DataFrame is read by its columns' names, and an array as `feature_names_in_`.

        Returns
        -------
        ndarray of shape (rows,)
            The predictions.

        Examples
        --------
        >>> model.as_estimator().predict(new_homes)
        """
        model = self.model
        rows, notices = read_rows(self._frame(X), Format(), model.card.reading, model.convert)
        for notice in notices:  # An inspection predicts the same rows hundreds of times.
            column = notice.partition('": ')[0]
            if column not in self._warned_of:
                self._warned_of.add(column)
                logging.getLogger("fitgate").warning(notice)
        with model.running() as core:
            return np.array(core.predict_rows(rows)["prediction"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _frame(self, given: Any) -> pd.DataFrame:
        """Return X as a DataFrame, naming the columns of an array."""
        if hasattr(given, "columns"):
            return as_frame(given)
        cells = given if isinstance(given, np.ndarray) else np.array(given, object)
        if cells.ndim != 2 or cells.shape[1] != self.n_features_in_:
            raise FitgateError(
                f"Expected an array with {count(self.n_features_in_, 'column')}, "
                f"{some(map(quote, self.feature_names_in_))}, but its shape is {cells.shape}. "
                "Give those in that order, or a DataFrame."
            )
        return pd.DataFrame(cells, columns=self.feature_names_in_).infer_objects()

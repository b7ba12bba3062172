"""The models that users hold: one kind predicts rows, and the other forecasts series."""

import io
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from fitgate.config import Format
from fitgate.model.explanations import Explainer
from fitgate.model.migrations import learnt_in_format_1
from fitgate.model.package import Package
from fitgate.monitoring.fault import AcceptedFault
from fitgate.monitoring.findings import Monitored
from fitgate.monitoring.monitor import monitor_forecasts, monitor_rows
from fitgate.monitoring.summaries import as_numbers
from fitgate.runtime.errors import FitgateError, quote
from fitgate.runtime.series.panel import ForecastSpec
from fitgate.tables.digests import share_rows, sketch
from fitgate.tables.extending import read_rows
from fitgate.tables.formats.frames import as_cells, as_frame

if TYPE_CHECKING:
    from fitgate.model.fitted_regressor import FittedRegressor

M = TypeVar("M", bound="Model")
Quantiles = Sequence[float] | None


class WrongKindError(FitgateError, AttributeError):
    """A model was asked for what only the other kind of model does."""


class Model(Package):
    """A fitted model with all that it needs: column types, learners, intervals and code.

    Get one from `fitgate.load` or `Result.model`. It is a `RowModel`, which has `predict` and
    `explain`, or a `ForecastModel`, which has `forecast`. Both have `monitor` and `save`.

    Parameters
    ----------
    files : mapping of str to bytes
        The files of a model's folder by their paths, as `fitgate.load` reads them.

    Examples
    --------
    >>> model = fitgate.load("models/shipped")
    >>> model.predict(new_rows)
    """

    _advice: ClassVar[str]  # For a caller who wants the other kind.

    def __new__(cls, files: Mapping[str, bytes]) -> "Model":
        return super().__new__(ForecastModel if Package(files).card.forecast else RowModel)

    def __getattr__(self, name: str) -> Any:
        if name == "as_estimator":
            raise WrongKindError(f"A forecast has no scikit-learn estimator. {self._advice}")
        if name in ("predict", "explain", "forecast"):
            raise WrongKindError(self._advice)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def as_kind(self, kind: type[M]) -> M:
        """Return this model if it is of that kind and loads, and otherwise say what to do."""
        if not isinstance(self, kind):
            raise WrongKindError(self._advice)
        _ = self.core
        return self

    def _asking(self, **options: Any) -> dict[str, Any]:
        """Return the options that are given, or refuse them if the model is too old."""
        given = {name: value for name, value in options.items() if value is not None}
        if given and not self.card.band.levels:
            raise FitgateError(
                "This model was made by an earlier fitgate, and holds what one interval needs but "
                "no quantiles or totals. Train it again, with `dvc repro` or `fitgate.compare`."
            )
        return given

    def monitor(
        self,
        rows: pd.DataFrame | str | os.PathLike[str],
        *,
        time: str | None = None,
        metrics: Mapping[str, Callable[..., Any]] | None = None,
        form: Format | None = None,
    ) -> Monitored:
        """Say whether new rows are sound and the model is as good on them as when it shipped.

        Parameters
        ----------
        rows : DataFrame or path
            New rows with the model's features and, where they are known, the true values. See
            `fitgate monitor --help` for the other columns that are used.
        time : str, optional
            The column to make periods of. By default, the time split's or the latest date.
            Without one, later rows count as newer.
        metrics : dict, optional
            The functions of your own metrics by name, where they cannot be imported. MAE stands in
            for one that is missing.
        form : Format, optional
            How to read the file, as `--set` gives it.

        Returns
        -------
        Monitored
            Its `action` is "none", "wait", "retrain" or "mend", and printing it says why.
            `to_dict()` gives everything.

        Examples
        --------
        >>> model.monitor(next_month).action
        'none'
        """
        source = Path(rows) if isinstance(rows, str | os.PathLike) else as_frame(rows)
        form, metrics = form or Format(), metrics or {}
        if isinstance(self, ForecastModel):
            if time not in (None, self.spec.time):
                raise FitgateError(
                    f"A forecast's periods are those of {quote(self.spec.time)}. Leave time out."
                )
            return monitor_forecasts(self.as_kind(ForecastModel), source, form, metrics)
        return monitor_rows(self.as_kind(RowModel), source, form, metrics, time)


class RowModel(Model):
    """A model that predicts each row from that row's features."""

    _advice = (
        "This model predicts rows, and was not made to forecast. Use `predict`, or make one with "
        "`fitgate init --horizon N`."
    )

    def predict(
        self, rows: pd.DataFrame, *, quantiles: Quantiles = None, outside: bool = False
    ) -> pd.DataFrame:
        """Predict the target, with an interval.

        Parameters
        ----------
        rows : DataFrame
            The model's features, in any order and of any dtypes. Other columns are ignored.
        quantiles : list of float, optional
            Levels between 0 and 1. The share 0.9 of actual values is to be at or below `q0.9`.
            They never cross. At 90%, `q0.05` is `lower`; the median `q0.5` may not be `prediction`.
        outside : bool
            Add the column `outside`: how many of the row's values are unlike any in training.

        Returns
        -------
        DataFrame
            `prediction`, `lower`, `upper` and any quantiles, on the rows' own index. For a yes/no
            target there is only `prediction`, the probability of yes.

        Examples
        --------
        >>> model.predict(new_rows)["prediction"]
        >>> model.predict(new_rows, quantiles=[0.1, 0.9])["q0.9"]
        """
        frame = rows if isinstance(rows, pd.DataFrame) else as_frame(rows)
        with self.running() as core:
            if outside and not hasattr(core, "count_outside"):
                raise FitgateError(
                    "This model was made by an earlier fitgate, and gives `outside` only in "
                    "`fitgate predict`. Train it again, with `dvc repro` or `fitgate.compare`."
                )
            asked = self._asking(quantiles=quantiles)
            return core.predict(frame, asked | {"outside": True} if outside else asked)

    def explain(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Predict the target, and say what each feature adds to each prediction (Shapley values).

        They describe the model and not the world: correlated columns share the credit as the model
        happened to learn it. A row takes up to 64 predictions for each feature.

        Parameters
        ----------
        rows : DataFrame
            As for `predict`.

        Returns
        -------
        DataFrame
            The columns of `predict`; `why_base`, the prediction for an ordinary row; and a
            `why_<column>` for each feature. The `why_` columns sum to the prediction.

        Examples
        --------
        >>> model.explain(new_rows[:5]).filter(like="why_")
        """
        frame, explainer = pd.DataFrame(as_frame(rows)), self.explainer()
        if not len(frame):
            return pd.DataFrame(
                index=frame.index, columns=[*self.card.outputs, *explainer.names], dtype=float
            )
        typed, notices = read_rows(frame, Format(), self.card.reading, self.convert)
        for notice in notices:
            logging.getLogger("fitgate").warning(notice)
        return self.predict_rows(typed).join(explainer.why(typed)).set_axis(frame.index)

    def as_estimator(self) -> "FittedRegressor":
        """Return this model as a fitted scikit-learn regressor, for `sklearn.inspection`.

        Of the column that a partial dependence varies, scikit-learn asks more: make whole numbers
        `float`, name labels and dates in `categorical_features`, and drop the rows with a blank.

        Returns
        -------
        FittedRegressor
            Its `predict` takes a DataFrame or an array, and returns an array. It fits nothing.

        Examples
        --------
        >>> PartialDependenceDisplay.from_estimator(model.as_estimator(), homes, ["area"])
        """
        from fitgate.model.fitted_regressor import FittedRegressor  # scikit-learn imports slowly.

        return FittedRegressor(self)

    def explainer(self) -> Explainer:
        """Return an explainer, which serves for any number of batches of typed rows."""
        _ = self.core  # A damaged model fails here, with advice.
        return Explainer(self.card.reading.features, self.profile, self.predict_rows)

    def predict_rows(self, rows: pd.DataFrame, quantiles: Quantiles = None) -> pd.DataFrame:
        """As `predict`, for rows that `convert` has typed."""
        with self.running() as core:
            return core.predict_rows(rows, **self._asking(quantiles=quantiles))

    def training_rows(self, rows: pd.DataFrame, actual: np.ndarray) -> np.ndarray:
        """Mark the typed rows that are from the model's own table: by time, order or content."""
        record, schema = self.track_record, self.card.reading
        if record and record.time in rows:
            times = as_numbers(rows[record.time])
            # A batch that starts at the table's last time goes on from there, as within a year.
            last = record.span(times)[1]
            overlaps = ((times <= record.last) & (times < last)).any()
            return np.asarray((times <= last) & overlaps & ~np.isnan(actual))
        found = record.digest.find(actual) if record else np.zeros(len(rows), bool)
        if not all(column.name in rows for column in schema.features):
            return found
        whole = rows.assign(**{schema.target.name: actual})
        if not record:
            return learnt_in_format_1(self.core, self.data, whole)
        return np.asarray(found | (self.find_rows(whole) > 0))

    def shares_rows(self, rows: pd.DataFrame) -> bool:
        """Whether many of these typed rows, with their targets, are its own table's."""
        record, hashes = self.track_record, self.card.reading.identify(rows)
        return bool(record and share_rows(record.sketch, sketch(record.salted(hashes))))


class ForecastModel(Model):
    """A model that carries series on from their recent history."""

    _advice = (
        "This model forecasts series, and does not predict or explain single rows. Use `fitgate "
        "forecast`, with --history or --future for a table, or `.forecast()` in Python."
    )

    def forecast(
        self,
        history: pd.DataFrame | None = None,
        future: pd.DataFrame | None = None,
        *,
        quantiles: Quantiles = None,
        by: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """Forecast the next periods of each series, with no refit.

        Parameters
        ----------
        history : DataFrame, optional
            Newer rows to start from, with the columns of the training table.
        future : DataFrame, optional
            The keys, the time and the `forecast.known` columns of the coming periods. It is not
            needed if the training table had them, in rows with a blank target.
        quantiles : list of float, optional
            Levels between 0 and 1. The share 0.9 of actual values is to be at or below `q0.9`.
        by : list of str, optional
            Return totals by these keys, summed over the others. `[]` gives the grand total. The
            keys must be in `forecast.series`, so list a region there even if it is redundant.

        Returns
        -------
        DataFrame
            The series' keys, the time, `prediction`, `lower`, `upper` and any quantiles.

        Examples
        --------
        >>> model.forecast(history=last_week, future=planned_prices)
        >>> model.forecast(by=["region"], quantiles=[0.5, 0.9])
        """
        tables = (None if table is None else as_frame(table) for table in (history, future))
        with self.running() as core:
            return core.forecaster.forecast(*tables, **self._asking(quantiles=quantiles, by=by))

    def forecast_rows(
        self, history: pd.DataFrame | None, future: pd.DataFrame | None, **asked: Any
    ) -> tuple[pd.DataFrame, list[str]]:
        """As `forecast`, for typed rows; with notices."""
        with self.running() as core:
            forecasts, notices = core.forecaster.forecast_rows(
                history, future, **self._asking(**asked)
            )
        return forecasts, notices

    @property
    def accepted(self) -> tuple[AcceptedFault, ...]:
        """None: its history holds what was accepted, which is then no step any more."""
        return ()

    @property
    def spec(self) -> ForecastSpec:
        """Its keys, time, frequency and horizon."""
        assert self.card.forecast
        return self.card.forecast

    @cached_property
    def history(self) -> pd.DataFrame:
        """The recent periods that a forecast starts from, and any plans after them."""
        return pd.read_parquet(io.BytesIO(self.core.forecaster.stored))


def predict_unseen(model: Model, rows: pd.DataFrame, actual: np.ndarray) -> np.ndarray:
    """Predict the typed rows that a model of format 1 was not trained on; else give NaN."""
    predicted, schema = np.full(len(rows), np.nan), model.card.reading
    if isinstance(model, RowModel) and model.card.format == 1:
        with suppress(FitgateError):  # It does not load, or lacks a column.
            typed, _ = model.convert(as_cells(rows), schema.features, schema.missing)
            if (is_unseen := ~model.training_rows(typed, actual)).any():
                predicted[is_unseen] = model.predict_rows(typed[is_unseen])["prediction"]
    return predicted

"""What the validator knows of sound rows: summaries for a table, and recent values for series."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from fitgate.evaluation.metric import Actuals
from fitgate.monitoring.batch import Batch
from fitgate.monitoring.degradation import MAE, ErrorRecord, Errors, RatioTest
from fitgate.monitoring.profile import Profile, hash_series, profile_of_history
from fitgate.monitoring.protocols import ShippedForecastModel, ShippedRowModel
from fitgate.monitoring.reference import Reference
from fitgate.monitoring.validation.timeline import Timeline
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.series.panel import ForecastSpec


@dataclass(frozen=True)
class RowReference:
    """A model's held-out `errors`, the summaries of its `features`, and the way to `predict`."""

    target: str
    held_out: Reference
    errors: Errors
    profile: Profile
    features: tuple[Column, ...] = ()
    predict: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    subject: str | None = None  # The feature whose new labels are no fault.

    @classmethod
    def of(cls, model: ShippedRowModel) -> Self:
        schema, held_out, profile = model.card.reading, model.reference, model.profile
        errors = held_out.errors(profile.dependence, profile.group_size)
        target, features = schema.target.name, schema.features
        return cls(target, held_out, errors, profile, features, model.predict_rows, schema.subject)

    @cached_property
    def promise(self) -> ErrorRecord:
        return self.errors.unweighted().record(MAE)

    def mae_test(self, rows: Timeline, predicted: np.ndarray | None = None) -> RatioTest:
        """Return the test of some scored rows' MAE, or of other predictions', by the promise."""
        predicted = rows.predicted if predicted is None else predicted
        new = Errors(Actuals(rows.actual), predicted, self.errors.dependence, rows.batch.group_size)
        return RatioTest(MAE, new, self.promise)


@dataclass(frozen=True)
class SeriesReference:
    """The periods before the new ones and, to check the keys and `inputs` by, their summaries."""

    spec: ForecastSpec
    past: pd.DataFrame
    inputs: RowReference | None = None

    @classmethod
    def of(cls, model: ShippedForecastModel, new: Batch) -> Self:
        spec, held_out = model.spec, model.reference
        past = model.history.dropna(subset=spec.target)
        series = hash_series(new.rows, spec.series)
        errors = held_out.forecast_errors(series, new.steps, new.error_inflation)
        columns = tuple(c for c in model.card.reading.features if c.name != spec.time)
        # Formats 2 and 3 have no summaries of their inputs, and carry all of them instead.
        profile = model.profile if model.profile.rows else profile_of_history(past, spec)
        return cls(spec, past, RowReference(spec.target, held_out, errors, profile, columns))

"""What the validator knows of sound rows: summaries for a table, and recent values for series."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from fitgate.monitoring.batch import Batch
from fitgate.monitoring.degradation import MAE, ErrorRecord, Errors
from fitgate.monitoring.profile import Profile, hash_series
from fitgate.monitoring.reference import Reference
from fitgate.monitoring.served import ServedForecasts, ServedRows
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.series.panel import ForecastSpec


@dataclass(frozen=True)
class RowReference:
    """A model's held-out errors and, if it can `predict`, the summaries of its `features`."""

    target: str
    held_out: Reference
    profile: Profile
    features: tuple[Column, ...] = ()
    predict: Callable[[pd.DataFrame], pd.DataFrame] | None = None

    @classmethod
    def of(cls, model: ServedRows) -> Self:
        schema = model.card.reading
        return cls(
            schema.target.name, model.reference, model.profile, schema.features, model.predict_rows
        )

    @cached_property
    def errors(self) -> Errors:
        return self.held_out.errors(self.profile.dependence, self.profile.group_size).unweighted()

    @cached_property
    def promise(self) -> ErrorRecord:
        return self.errors.record(MAE)


@dataclass(frozen=True)
class SeriesReference:
    """The periods before the new ones, and the backtest's MAE if there is one."""

    spec: ForecastSpec
    history: pd.DataFrame
    mae: float = 0

    @classmethod
    def of(cls, model: ServedForecasts, new: Batch) -> Self:
        series = hash_series(new.rows, model.spec.series)
        errors = model.reference.forecast_errors(series, new.steps, new.growth)
        return cls(model.spec, model.history, errors.size(MAE))

"""What monitoring needs of a model. The package `model`, which implements it, lies above this."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from fitgate.monitoring.fault import AcceptedFault
from fitgate.monitoring.profile import Profile
from fitgate.monitoring.reference import Reference
from fitgate.runtime.card import Card
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.schema import Converted
from fitgate.runtime.series.panel import ForecastSpec


class ShippedModel(Protocol):
    """A model in service, with the summaries that it shipped with."""

    card: Card

    @property
    def profile(self) -> Profile: ...

    @property
    def reference(self) -> Reference: ...


class ShippedRowModel(ShippedModel, Protocol):
    """One that predicts single rows. `RowModel` documents the methods."""

    def convert(
        self, cells: pd.DataFrame, columns: Sequence[Column], missing: Sequence[str]
    ) -> Converted: ...

    @property
    def accepted(self) -> tuple[AcceptedFault, ...]: ...

    def predict_rows(self, rows: pd.DataFrame) -> pd.DataFrame: ...

    def training_rows(self, rows: pd.DataFrame, actual: np.ndarray) -> np.ndarray: ...

    def shares_rows(self, rows: pd.DataFrame) -> bool: ...


class ShippedForecastModel(ShippedModel, Protocol):
    """One that forecasts series. `ForecastModel` documents the methods."""

    @property
    def spec(self) -> ForecastSpec: ...

    @property
    def history(self) -> pd.DataFrame: ...

    def forecast_rows(
        self, history: pd.DataFrame | None, future: pd.DataFrame | None
    ) -> tuple[pd.DataFrame, list[str]]: ...

"""What a forecast's dataset knows beyond its rows."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.forecasting.origins import Backtest
from fitgate.runtime.series.panel import ForecastSpec, Panel, number_series
from fitgate.runtime.series.rows import SERIES, reach


@dataclass(frozen=True)
class Series:
    table: pd.DataFrame  # The cleaned table, with its rows that have no target.
    panel: Panel
    backtest: Backtest

    @property
    def spec(self) -> ForecastSpec:
        return self.panel.spec

    @property
    def numbers(self) -> np.ndarray:
        """For each row, its series."""
        return np.asarray(self.backtest.rows[SERIES])

    def lines(self) -> np.ndarray:
        """Where each target stands in the table; for a zero without a row, the row before it."""
        places = self.panel.places
        before = np.maximum.accumulate(np.where(places < 0, 0, np.arange(places.shape[1])), axis=1)
        at = places[self.numbers, before[self.numbers, self.backtest.periods]]
        return np.asarray(self.table.index[at])

    def beside_target(self, name: str) -> np.ndarray:
        """For each row, a column's value in the period that it forecasts."""
        spec, values = self.spec, self.table[name]
        if spec.repeats:
            cells = [
                number_series(self.table, spec.series)[0],
                spec.frequency.periods(self.table[spec.time]),
            ]
            values = values.groupby(cells).transform(spec.repeats, skipna=False)
        at = self.panel.places[self.numbers, self.backtest.periods]
        return np.where(at < 0, np.nan, values.to_numpy()[at])

    def history(self) -> bytes:
        """What a model must carry to forecast."""
        self.panel.table(reach(self.spec)).to_parquet(stream := io.BytesIO(), compression="zstd")
        return stream.getvalue()

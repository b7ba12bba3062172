"""What a forecast's dataset knows beyond its rows."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.runtime.series.panel import Layout, Panel, number_series
from fitgate.runtime.series.rows import SERIES, reach
from fitgate.training.forecasting.origins import Backtest


@dataclass(frozen=True)
class Series:
    table: pd.DataFrame  # The cleaned table, with its rows that have no target.
    panel: Panel
    backtest: Backtest

    @property
    def layout(self) -> Layout:
        return self.panel.layout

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
        layout, values = self.layout, self.table[name]
        if layout.repeats:
            cells = [
                number_series(self.table, layout.series)[0],
                layout.clock.periods(self.table[layout.time]),
            ]
            values = values.groupby(cells).transform(layout.repeats, skipna=False)
        at = self.panel.places[self.numbers, self.backtest.periods]
        return np.where(at < 0, np.nan, values.to_numpy()[at])

    def history(self) -> bytes:
        """What a model must carry to forecast."""
        self.panel.table(reach(self.layout)).to_parquet(stream := io.BytesIO(), compression="zstd")
        return stream.getvalue()

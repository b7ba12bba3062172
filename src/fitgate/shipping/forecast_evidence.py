"""Evidence where the champion, or today's table, is a forecast."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.judging.comparison import Comparison
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.predictor import OUTPUTS
from fitgate.runtime.series.rows import ORIGIN, STEP
from fitgate.shipping.memory import as_cells, hash_periods
from fitgate.shipping.model import Model
from fitgate.training.forecasting.series import Series


@dataclass(frozen=True)
class ForecastEvidence:
    champion: Model
    today: Comparison

    @property
    def _series(self) -> Series | None:
        """Today's, if the champion forecasts the same ones."""
        series, theirs = self.today.dataset.series, self.champion.card.forecast
        if not (series and theirs):
            return None
        same = all(
            getattr(theirs, k) == getattr(series.layout, k) for k in ("time", "series", "clock")
        )
        return series if same else None

    def places(self) -> np.ndarray:
        """For each row, the position of the same forecast in the champion's memory, or -1."""
        rows, memory = self.today.dataset.rows, self.champion.memory
        if not (memory and self._series):
            return np.full(len(rows), -1)
        known = pd.Series(memory.hashes[0]).drop_duplicates()
        at = pd.Index(known).get_indexer(hash_periods(rows, self._series.layout, STEP))
        return np.where(at < 0, -1, known.index[at])

    def unseen(self) -> np.ndarray:
        """The test rows within its horizon whose periods it has not learnt from."""
        dataset, series = self.today.dataset, self._series
        if not series:
            return np.ones(len(dataset.rows), bool)  # So that `predict` says why it cannot.
        layout, test, then = series.layout, dataset.split.test, self.champion.history
        rows = dataset.rows.iloc[test].reset_index(drop=True)
        # To have learnt from periods after the origin is an edge. Where today's candidates hold
        # its recipe, that can stand in for it without one.
        recipes = {self.today.index.candidates[name].recipe for name in self.today.fits}
        if self.champion.card.recipe in recipes:
            rows[layout.time] = series.panel.times(
                series.numbers[test], rows[ORIGIN].to_numpy() + 1
            )
        then = then[then[self.champion.layout.target].notna()]
        seen = np.isin(hash_periods(rows, layout), hash_periods(then, layout))
        seen |= rows[layout.time].to_numpy() < then[layout.time].to_numpy().min()
        unseen = np.zeros(len(dataset.rows), bool)
        unseen[test] = ~seen & (rows[STEP] <= self.champion.layout.horizon)
        return unseen

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Its forecasts from today's test origin. Raises where it cannot make them."""
        if not (series := self._series):
            raise FitgateError("the two do not forecast the same series and periods")
        if not len(rows):
            return np.empty(0)
        reading, layout = self.champion.card.reading, series.layout
        columns = [*reading.features, reading.target]
        table = series.panel.table(series.panel.present + 1, hidden=layout.horizon)
        with self.champion.running() as core:
            history = core.card.reading.convert(as_cells(table, columns), columns)[0]
            made = core.forecaster.forecast_rows(history, None)[0]
        wanted = hash_periods(self.today.dataset.rows.iloc[rows], layout)
        if ((at := pd.Index(hash_periods(made, layout)).get_indexer(wanted)) < 0).any():
            raise FitgateError("it leaves out some of today's series")
        return np.asarray(made.iloc[at, -len(OUTPUTS)])

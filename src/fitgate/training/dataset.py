"""A table ready for training: typed rows, how they were read, and their split."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fitgate.config import Splitting
from fitgate.forecasting.origins import backtest
from fitgate.forecasting.series import Series
from fitgate.runtime.card import Scope
from fitgate.runtime.cells.schema import Schema
from fitgate.runtime.series.panel import Panel
from fitgate.tables.cleaning import DataReport
from fitgate.training.splits import Split


@dataclass(frozen=True)
class Dataset:
    rows: pd.DataFrame  # Every column, features or not, indexed by line in the file.
    schema: Schema
    report: DataReport
    split: Split
    splitting: Splitting
    # In a forecast, a row is a series, an origin and a step, so many rows share a line.
    series: Series | None = None

    @classmethod
    def of_series(
        cls, table: pd.DataFrame, schema: Schema, report: DataReport, panel: Panel, how: Splitting
    ) -> Self:
        made, time = backtest(panel, how.folds, how.seed), panel.spec.time
        series = Series(table, panel, made)
        rows = made.rows.assign(**{time: panel.times(series.numbers, made.periods)})
        rows = rows.astype({time: table[time].dtype}).set_axis(series.lines())
        split = Split(made.periods, made.folds[None], True, made.learnt_from)
        how = how.model_copy(update={"method": "time", "column": time})
        return cls(rows, schema, report, split, how, series)

    @property
    def table(self) -> pd.DataFrame:
        """The rows as the file has them."""
        return self.series.table if self.series else self.rows

    @property
    def features(self) -> pd.DataFrame:
        if not self.series:
            return self.rows[[column.name for column in self.schema.features]]
        spec = self.series.spec
        # A key that only names its series has a learner repeat each one's past luck.
        lone = spec.series if len(spec.series) == 1 else ()
        return self.rows.drop(columns=[spec.target, spec.time, *lone])

    @property
    def target(self) -> pd.Series:
        return self.rows[self.schema.target.name]

    @property
    def weights(self) -> np.ndarray | None:
        return self.rows[self.schema.weight.name].to_numpy() if self.schema.weight else None

    def learnt(self, scope: Scope) -> int:
        """How many of the table's rows a fit learns from."""
        if not self.series:
            return len(self.rows if scope == "all_rows" else self.split.train)
        panel = self.series.panel
        given = (panel.places[:, : panel.present + 1] >= 0) & ~np.isnan(panel.values)
        return int(given[:, : None if scope == "all_rows" else -panel.spec.horizon].sum())

    def beside_target(self, name: str) -> np.ndarray:
        """A column's value in the table's row that holds each target."""
        return self.series.beside_target(name) if self.series else self.rows[name].to_numpy()

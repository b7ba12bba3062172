"""A table of series as a Dataset, with one row for each series, origin and step ahead."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from fitgate.config import Splitting
from fitgate.forecasting.calibration import Origins, calibrate_forecasts
from fitgate.forecasting.cleaning import known_in_advance
from fitgate.forecasting.origins import Backtest, backtest
from fitgate.runtime.card import Scope
from fitgate.runtime.cells.schema import Schema
from fitgate.runtime.intervals import Band
from fitgate.runtime.privacy import common_labels
from fitgate.runtime.series.batch import window_length
from fitgate.runtime.series.context import with_panel
from fitgate.runtime.series.features import NAIVE, ORIGIN, SEASONAL, SERIES, STEP, history_needed
from fitgate.runtime.series.panel import ForecastSpec, Panel, number_series
from fitgate.runtime.series.regressors import USUAL_VALUE_PERIODS
from fitgate.tables.cleaning import Cleaned
from fitgate.training.dataset import Dataset
from fitgate.training.fit_cache import Predictions, Spreads

if TYPE_CHECKING:
    from fitgate.forecasting.problem import ForecastProblem

MIN_SERIES_TO_RESAMPLE = 10  # With fewer, a bootstrap of whole series gives too narrow intervals.


@dataclass(frozen=True)
class SeriesDataset(Dataset):
    """The rows of a backtest. Many forecast the same period, and so share a line of the file."""

    cleaned: pd.DataFrame  # The table, with its rows that have no target.
    panel: Panel
    mase_scales: np.ndarray

    noun: ClassVar[str] = "forecast"
    # Nothing beats these on a random walk or a fixed timetable, yet a forecast is still wanted.
    sound_baselines: ClassVar[tuple[str, ...]] = ("baseline_naive", "baseline_seasonal")

    @classmethod
    def of(
        cls, cleaned: Cleaned, panel: Panel, how: Splitting, made: Backtest | None = None
    ) -> Self:
        """Make the rows and the folds of a cleaned table and its panel, unless they are `made`."""
        made = made or backtest(panel, how.folds, how.seed)
        time = panel.spec.time
        periods = made.split.groups
        series = made.rows[SERIES].to_numpy()
        rows = made.rows.assign(**{time: panel.times(series, periods)})
        rows = rows.astype({time: cleaned.rows[time].dtype})
        rows.index = cleaned.rows.index[_table_rows(panel, series, periods)]
        how = how.model_copy(update={"method": "time", "column": time})
        return cls(
            rows, cleaned.schema, cleaned.report, made.split, how, cleaned.rows, panel, made.scales
        )

    @property
    def spec(self) -> ForecastSpec:
        return self.panel.spec

    @property
    def series(self) -> np.ndarray:
        """The number of each row's series."""
        return np.asarray(self.rows[SERIES])

    @property
    def table(self) -> pd.DataFrame:
        return self.cleaned

    @property
    def features(self) -> pd.DataFrame:
        # A lone key only identifies the series, so a learner would overfit each one's past errors.
        lone = self.spec.series if len(self.spec.series) == 1 else ()
        rows = self.rows.drop(columns=[self.spec.target, self.spec.time, *lone])
        return with_panel(rows, self.panel)

    @property
    def time(self) -> str:
        return self.spec.time

    @property
    def scales(self) -> np.ndarray:
        return self.mase_scales

    @property
    def concurrent(self) -> Schema:
        return known_in_advance(self.schema, self.spec)

    @property
    def segment_columns(self) -> list[str]:
        return [*self.spec.series, *self.spec.known]  # The others are made from the past.

    @property
    def row_labels(self) -> dict[str, str]:
        return {name: name for name in (self.spec.time, *self.spec.series)} | {"step": STEP}

    def baselines(self) -> tuple[dict[str, str], dict[str, str]]:
        seasonal = {"baseline_seasonal": SEASONAL} if self.spec.season > 1 else {}
        return {}, {"baseline_naive": NAIVE} | seasonal

    def problem(self, **fields: Any) -> "ForecastProblem":
        from fitgate.forecasting.problem import ForecastProblem

        made = fields["columns"].columns
        fields["inputs"] = [
            [name, *(column for column in made if column.startswith(f"{name}: "))]
            for (name,) in fields["inputs"]
        ]
        table = self.report.fingerprint
        return ForecastProblem(**fields, panel=self.panel, mase_scales=self.scales, table=table)

    def band(self, errors: pd.DataFrame, level: float) -> Band:
        normalised = (errors["actual"] - errors["predicted"]) / errors["spread"]
        at = Origins(errors["origin"].to_numpy(), errors["step"].to_numpy())
        return calibrate_forecasts(normalised.to_numpy(), at, level)

    def errors(self, predictions: Predictions, spreads: Spreads, scope: Scope) -> pd.DataFrame:
        """Each forecast also has its `series`, `origin` and `step`."""
        errors = super().errors(predictions, spreads, scope)
        series, origin, step = self.rows[[SERIES, ORIGIN, STEP]].to_numpy(int)[errors.index].T
        return errors.assign(series=series, origin=origin, step=step)

    def rows_learnt(self, scope: Scope) -> int:
        panel = self.panel
        given = (panel.row_numbers[:, : panel.present + 1] >= 0) & ~np.isnan(panel.values)
        return int(given[:, : None if scope == "all_rows" else -self.spec.horizon].sum())

    def beside_target(self, name: str) -> np.ndarray:
        spec, values = self.spec, self.cleaned[name]
        if spec.repeats:
            series = number_series(self.cleaned, spec.series)[0]
            periods = spec.frequency.periods(self.cleaned[spec.time])
            values = values.groupby([series, periods]).transform(spec.repeats, skipna=False)
        row_numbers = self.panel.row_numbers[self.series, self.split.groups]
        return np.where(row_numbers < 0, np.nan, values.to_numpy()[row_numbers])

    def blocks(self, rows: np.ndarray) -> np.ndarray:
        """A bootstrap resamples whole series or, where there are few, stretches of each."""
        series: np.ndarray = self.series[rows]
        if len(np.unique(series)) >= MIN_SERIES_TO_RESAMPLE:
            return series
        stretches = self.split.blocks(rows)
        return np.asarray(series * (stretches.max() + 1) + stretches)

    def history(self, at_least: int) -> pd.DataFrame:
        """Return the cells that a forecast reads, given a learner that reads `at_least` periods.

        They reach further back for the target than for the other columns, which are blank before.
        """
        spec, panel, columns = self.spec, self.panel, {}
        window = max(window_length(spec), at_least)
        for name, grid in panel.columns.items():
            periods = window if name in spec.known else USUAL_VALUE_PERIODS
            is_read = np.arange(grid.shape[1]) > panel.present - periods
            columns[name] = np.where(is_read, grid, np.nan)
        rows = replace(panel, columns=columns).table(max(history_needed(spec), at_least))
        labelled = rows.select_dtypes("category")
        return rows.assign(**{n: v.cat.remove_unused_categories() for n, v in labelled.items()})

    def schema_for(self, history: pd.DataFrame) -> Schema:
        """Return the schema without the rare labels that a model's `history` does not hold."""
        features = []
        for column in self.schema.features:
            if column.labels:
                common = common_labels(self.table[column.name]).index
                kept = {*common, *history[column.name].unique()}
                labels = tuple(label for label in column.labels if label in kept)
                column = column.model_copy(update={"labels": labels})
            features.append(column)
        return self.schema.model_copy(update={"features": tuple(features)})


def _table_rows(panel: Panel, series: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Return the table's row for each series and period; for a zero with no row, the one before."""
    has_row = np.where(panel.row_numbers < 0, 0, np.arange(panel.row_numbers.shape[1]))
    latest = np.maximum.accumulate(has_row, axis=1)
    return np.asarray(panel.row_numbers[series, latest[series, periods]])

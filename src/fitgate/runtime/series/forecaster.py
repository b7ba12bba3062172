"""The part of a model that forecasts: from its series' recent history, or from a newer one.

Later versions of fitgate call `forecast` and `forecast_rows` on the copy that a model carries, so
those two only ever gain optional arguments.
"""

import io
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd

from ..cells.columns import Column
from ..cells.schema import Schema
from ..cells.text import free_name, match_column
from ..intervals import quantile_columns
from .future import future_rows
from .panel import ForecastSpec
from .totals import Totals, total_keys

HISTORY = "history.parquet"
OptionalFrame: TypeAlias = pd.DataFrame | None


@dataclass(frozen=True)
class Forecaster:
    """Forecasts from the history that a model carries, or from a newer one."""

    spec: ForecastSpec
    schema: Schema
    stored: bytes  # The recent history, as Parquet.
    # From rows of features, and the quantiles by their columns' names, to the outputs.
    compute: Callable[[pd.DataFrame, Mapping[str, float]], pd.DataFrame]
    totals: Totals

    def answer(self, table: pd.DataFrame, **asked: Any) -> pd.DataFrame:
        """Forecast from MLflow's one table: rows with a target are history, the rest the future.

        The times are as they were written, since JSON has no Periods.
        """
        has_target = match_column(self.spec.target, map(str, table.columns))
        if not len(table.dropna(how="all")):
            made = self._from_frames(None, None, **asked)
        elif has_target and self.schema.read(table, [self.schema.target])[0].notna().any(axis=None):
            made = self._from_frames(table, None, **asked)
        else:
            made = self._from_frames(None, table, **asked)
        return with_given_times(made, self.spec, self.schema, as_written=True)

    def forecast(self, history: OptionalFrame, future: OptionalFrame, **asked: Any) -> pd.DataFrame:
        """Return the forecasts from frames of any dtypes, with times in the form of training's.

        `asked` may hold the `quantiles` and `by` of `forecast_rows`.
        """
        return with_given_times(self._from_frames(history, future, **asked), self.spec, self.schema)

    def _from_frames(
        self, history: OptionalFrame, future: OptionalFrame, **asked: Any
    ) -> pd.DataFrame:
        """Return the forecasts with typed times, and log any notices."""
        tables = {"history": history, "future": future}
        notices: list[str] = []
        for name, table in tables.items():
            if table is not None:
                columns = required_columns(self.spec, self.schema)[name]
                tables[name], on_reading = self.schema.read(table, columns)
                notices += on_reading
        forecasts, on_series = self.forecast_rows(**tables, **asked)
        for notice in notices + on_series:
            logging.getLogger("fitgate").warning(notice)
        return forecasts

    def forecast_rows(
        self,
        history: OptionalFrame,
        future: OptionalFrame,
        quantiles: Any = None,
        by: Sequence[str] | None = None,
    ) -> tuple[pd.DataFrame, list[str]]:
        """Return the forecasts from typed rows, or their totals, and notices of series left out."""
        levels = quantile_columns(quantiles)
        keys = self.spec.series if by is None else total_keys(self.spec, by)
        ahead = future_rows(self.spec, pd.read_parquet(io.BytesIO(self.stored)), history, future)
        index, outputs = ahead.index, self.compute(ahead.rows, levels)
        if keys != self.spec.series:
            index, outputs = self.totals.aggregate(ahead, outputs, keys, levels)
        forecasts = join_columns(with_given_keys(index, keys), outputs)
        # Each series is in order already, which its times do not show when the clocks go back.
        forecasts = forecasts.sort_values(list(keys), kind="stable", ignore_index=True)
        return forecasts, ahead.notices


def required_columns(spec: ForecastSpec, schema: Schema) -> dict[str, list[Column]]:
    """Return the columns that a "history" and a "future" table must have, under those keys."""
    # Blanks are allowed here: planned rows lack the `past` columns, and future.py checks the rest.
    blankable = {c.name: c.model_copy(update={"complete": False}) for c in schema.features}
    future = [blankable[name] for name in (spec.time, *spec.series, *spec.known)]
    return {
        "future": future,
        "history": [*future, *map(blankable.__getitem__, spec.past), schema.target],
    }


def with_given_times(
    forecasts: pd.DataFrame, spec: ForecastSpec, schema: Schema, *, as_written: bool = False
) -> pd.DataFrame:
    """Return forecasts with their typed times in the form and zone that training's came in."""
    column = next(column for column in schema.features if column.name == spec.time)
    if not column.form:
        return forecasts
    restore = column.form.written if as_written else column.form.values
    return forecasts.assign(**{spec.time: restore(forecasts[spec.time], column.zone)})


def join_columns(table: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Join columns to a table's, row by row. One whose name is taken gets a `free_name`."""
    names: list[str] = []
    for name in added:
        taken = {*table, *added, *names}
        names.append(free_name(name, taken.__contains__) if name in table else name)
    columns = added.set_axis(names, axis="columns").set_axis(table.index)
    return pd.concat([table, columns], axis="columns")


def with_given_keys(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Return a table with its keys as numbers or text, as the caller's table has them."""
    return table.assign(**{name: _as_typed(table[name]) for name in keys})


def _as_typed(key: pd.Series) -> pd.Series:
    """Return labels such as 7 as numbers, to join to the caller's table. 007 stays text."""
    labels = key.astype("str")
    return labels.astype(int) if labels.str.fullmatch("0|-?[1-9][0-9]{0,14}").all() else labels

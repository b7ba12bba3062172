"""A batch: the new rows to monitor, typed, with their true values and any logged predictions."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fitgate.config import Format
from fitgate.monitoring.degradation import ROUNDING
from fitgate.monitoring.dependence import group_size
from fitgate.monitoring.served import ServedRows
from fitgate.monitoring.summaries import measure
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.text import SUFFIX_IF_TAKEN, free_name, match_column
from fitgate.runtime.errors import FitgateError, quote, some
from fitgate.runtime.intervals import OUTPUTS
from fitgate.tables.extending import column_names, read_rows, row_places


@dataclass(frozen=True)
class Batch:
    """New rows, and what is known about them. Index it with a mask to keep some.

    Attributes
    ----------
    rows
        Every column that monitoring has a use for, indexed by each row's number in the table.
    logged
        `prediction`, `lower` and `upper`, blank where none is made yet.
    actual, predicted
        The true values, blank where they are not known yet, and the predictions to validate them
        by: the model's own where it can make them, and else those logged.
    learnt
        For each row, whether the model trained on it.
    is_logged
        Whether the predictions came with the table.
    time, is_clock
        The column to make periods of, and whether it says when the rows came. A date of birth
        does not.
    is_series
        Whether the rows are a forecast's, whose findings may name any period and any series.
    steps
        In a forecast, the most periods ahead.
    growth
        In a forecast, how much larger the errors should be for the periods missing before these.
    locate
        Names a row by its index.
    obstacle
        In a forecast, why the later rows could not be forecast, if they could not.
    """

    rows: pd.DataFrame
    logged: pd.DataFrame
    actual: np.ndarray
    predicted: np.ndarray
    learnt: np.ndarray
    is_logged: bool
    has_features: bool
    time: str | None
    is_clock: bool
    group_size: float
    is_series: bool = False
    steps: int = 0
    growth: float = 1
    obstacle: str | None = None
    locate: Callable[[int], str] = "row {:,}".format

    @property
    def covered(self) -> np.ndarray:
        """For each row, 1 if its interval holds the true value, 0 if not, and NaN without one."""
        lower, upper = self.logged["lower"].to_numpy(), self.logged["upper"].to_numpy()
        rounding = ROUNDING * np.abs(self.actual)  # A perfect model's intervals have no width.
        inside = (lower - rounding <= self.actual) & (self.actual <= upper + rounding)
        return np.where(np.isnan(lower + upper), np.nan, inside)

    def __getitem__(self, keep: np.ndarray) -> "Batch":
        if keep.dtype == bool and keep.all():  # A million rows take a while to copy.
            return self
        by_row = ("rows", "logged", "actual", "predicted", "learnt")
        return replace(self, **{name: getattr(self, name)[keep] for name in by_row})


def read_batch(
    model: ServedRows, source: Path | pd.DataFrame, form: Format, time: str | None
) -> tuple[Batch, list[str]]:
    """Read new rows for a model of single rows, and return them with the reader's notices."""
    schema, profile = model.card.reading, model.profile
    own = [c for c in (*schema.features, schema.target, schema.key, schema.weight) if c]
    known = {name: Column(name=name, kind=s.kind) for name, s in profile.columns.items()}
    known |= {column.name: column for column in own}
    logged = logged_columns(known, column_names(source, form, schema))
    if time is not None:
        time = match_column(time, known) or time
    rows, notices = _read_with_time(model, source, form, logged, known, time)
    if time is not None and (time not in rows or rows[time].dtype.kind not in "fM"):
        raise FitgateError(f"The table has no column of dates or numbers named {quote(time)}.")
    made = rows.reindex(columns=[c.name for c in logged]).set_axis(list(OUTPUTS), axis=1)
    locate = row_places(source, form, schema).locate
    return replace(batch_of(model, rows, made, time), locate=locate), notices


def batch_of(
    model: ServedRows, rows: pd.DataFrame, logged: pd.DataFrame, time: str | None = None
) -> Batch:
    """Return typed rows, and any predictions that were `logged` for them, as a batch."""
    schema, profile = model.card.reading, model.profile
    method = model.card.terms.split["method"] if model.card.terms else None
    key = schema.key.name if schema.key and schema.key.name in rows else None
    size = profile.group_size
    if key and method in ("group", "stable"):
        size = group_size(rows[key].factorize(use_na_sentinel=False)[0])
    dates = rows.select_dtypes("datetime").dropna(axis=1, how="all")
    latest = str(dates.median().idxmax()) if dates.shape[1] else None
    clock = time or (key if method == "time" else None)
    if not clock and latest in profile.columns:
        has_moved_on = np.nanmedian(measure(rows[latest])) > profile.columns[latest].high
        clock = latest if has_moved_on else None
    actual = rows.reindex(columns=[schema.target.name]).to_numpy(float)[:, 0]
    return Batch(
        rows=rows,
        logged=logged,
        actual=actual,
        predicted=logged["prediction"].to_numpy(),
        learnt=model.training_rows(rows, actual),
        is_logged=bool(logged["prediction"].notna().any()),
        has_features=all(column.name in rows for column in schema.features),
        time=clock or latest,
        is_clock=clock is not None,
        group_size=size,
    )


def logged_columns(taken: Collection[str], given: Collection[str]) -> list[Column]:
    """Return the columns of logged predictions among those `given`, as `predict` named them.

    It adds a suffix to a name until it is free, so its own is the last of those that the table has.
    """

    def is_not_last(name: str) -> bool:
        return bool(match_column(name, taken) or match_column(name + SUFFIX_IF_TAKEN, given))

    return [Column(name=free_name(name, is_not_last), kind="number") for name in OUTPUTS]


def _read_with_time(
    model: ServedRows,
    source: Path | pd.DataFrame,
    form: Format,
    logged: list[Column],
    known: dict[str, Column],
    time: str | None,
) -> tuple[pd.DataFrame, list[str]]:
    """Read the table. A `time` that the model does not know holds dates, or else numbers."""
    columns = list(known.values())
    if time is None or time in known:
        return _read(model, source, form, logged, columns)
    try:
        return _read(model, source, form, logged, [*columns, Column(name=time, kind="date")])
    except FitgateError:
        with suppress(FitgateError):
            return _read(model, source, form, logged, [*columns, Column(name=time, kind="number")])
        raise


def _read(
    model: ServedRows,
    source: Path | pd.DataFrame,
    form: Format,
    logged: list[Column],
    known: list[Column],
) -> tuple[pd.DataFrame, list[str]]:
    """Read a table that has the features, or else the target and logged predictions."""
    schema = model.card.reading
    try:
        return read_rows(source, form, schema, model.convert, [*known, *logged])
    except FitgateError:
        bare = schema.model_copy(update={"features": (schema.target, logged[0])})
        with suppress(FitgateError):
            rows, notices = read_rows(source, form, bare, extra=[*known, *logged])
            if absent := [quote(c.name) for c in schema.features if c.name not in rows]:
                return rows, [*notices, f"Without {some(absent)}, drift cannot be looked for."]
        raise

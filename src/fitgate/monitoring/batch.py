"""A batch: the new rows to monitor, typed, with their true values and any logged predictions."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from fitgate.config import Format
from fitgate.evaluation.figures import figure
from fitgate.monitoring.dependence import mean_group_size
from fitgate.monitoring.protocols import ShippedRowModel
from fitgate.monitoring.summaries import as_numbers
from fitgate.monitoring.thresholds import FLOAT_TOLERANCE
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.text import SUFFIX_IF_TAKEN, free_name, match_column
from fitgate.runtime.errors import FitgateError, count, quote, some
from fitgate.runtime.intervals import OUTPUTS
from fitgate.runtime.privacy import inner_range
from fitgate.tables.extending import open_new_rows, read_rows

LOGGED_TOLERANCE = 0.01  # Of the MAE. A logged prediction may have been rounded by this much.


@dataclass(frozen=True)
class Batch:
    """New rows, and what is known about them. Index it with a mask to keep some."""

    rows: pd.DataFrame  # Indexed by each row's number in the table.
    logged: pd.DataFrame  # `prediction`, `lower` and `upper`, blank where none is made yet.
    actual: np.ndarray  # The true values, NaN where they are not known yet.
    predicted: np.ndarray  # To validate those by: the model's own if it can, and else the logged.
    in_training: np.ndarray  # For each row, whether the model trained on it.
    is_logged: bool  # Whether the predictions came with the table.
    has_features: bool
    time: str | None  # The column to make periods of.
    has_clock: bool  # Whether that says when the rows came. A date of birth does not.
    group_size: float
    locate: Callable[[int], str] = "row {:,}".format  # Names a row by its index.
    is_forecast: bool = False  # Its findings may name any period. The other fields are its alone.
    steps: int = 0  # The most periods ahead.
    error_inflation: float = 1  # Of the promised errors, for the periods missing before these.
    obstacle: str | None = None  # Why the later rows could not be forecast, if they could not.

    @property
    def unseen(self) -> "Batch":
        return self[~self.in_training]

    @property
    def shown_times(self) -> pd.Series:
        """The rows' times, top-coded so that no finding discloses that of one row."""
        times = self.rows[self.time]
        if self.is_forecast:
            return times
        return pd.Series(times.to_numpy().clip(*inner_range(times.to_numpy())), times.index)

    @property
    def covered(self) -> np.ndarray:
        """For each row, 1 if its interval holds the true value, 0 if not, and NaN without one."""
        lower, upper = self.logged["lower"].to_numpy(), self.logged["upper"].to_numpy()
        rounding = FLOAT_TOLERANCE * np.abs(self.actual)  # An exact model's have no width.
        inside = (lower - rounding <= self.actual) & (self.actual <= upper + rounding)
        return np.where(np.isnan(lower + upper), np.nan, inside)

    def __getitem__(self, keep: np.ndarray) -> "Batch":
        if keep.dtype == bool and keep.all():  # A million rows take a while to copy.
            return self
        by_row = ("rows", "logged", "actual", "predicted", "in_training")
        return replace(self, **{name: getattr(self, name)[keep] for name in by_row})


def read_batch(
    model: ShippedRowModel, source: Path | pd.DataFrame, form: Format, time: str | None
) -> tuple[Batch, list[str]]:
    """Read new rows for a model of single rows, and return them with the reader's notices."""
    schema, profile = model.card.reading, model.profile
    own = [c for c in (*schema.features, schema.target, schema.key, schema.weight) if c]
    known = {name: Column(name=name, kind=s.kind) for name, s in profile.columns.items()}
    known |= {column.name: column for column in own}
    table = open_new_rows(source, form, schema)
    logged = logged_columns(known, table.names)
    if time is not None:
        time = match_column(time, known) or time
    read = partial(_read, model, source, form, logged)
    if time is None or time in known:
        rows, notices = read([*known.values()])
    else:
        rows, notices = _read_with_time(read, [*known.values()], time)
    if time is not None and (time not in rows or rows[time].dtype.kind not in "fM"):
        raise FitgateError(f"The table has no column of dates or numbers named {quote(time)}.")
    made = rows.reindex(columns=[c.name for c in logged]).set_axis(list(OUTPUTS), axis=1)
    return replace(batch_of(model, rows, made, time), locate=table.places.locate), notices


def batch_of(
    model: ShippedRowModel, rows: pd.DataFrame, logged: pd.DataFrame, time: str | None = None
) -> Batch:
    """Return typed rows, and any predictions that were `logged` for them, as a batch."""
    schema, profile = model.card.reading, model.profile
    method = model.card.terms.split["method"] if model.card.terms else None
    key = schema.key.name if schema.key and schema.key.name in rows else None
    size = profile.group_size
    if key and method in ("group", "stable"):
        size = mean_group_size(rows[key].factorize(use_na_sentinel=False)[0])
    # The clock is the column asked for, a time split's, or the latest date if that has moved on.
    dates = rows.select_dtypes("datetime").dropna(axis=1, how="all")
    latest = str(dates.median().idxmax()) if dates.shape[1] else None
    clock = time or (key if method == "time" else None)
    if not clock and latest in profile.columns:
        has_moved_on = np.nanmedian(as_numbers(rows[latest])) > profile.columns[latest].high
        clock = latest if has_moved_on else None
    actual = rows.reindex(columns=[schema.target.name]).to_numpy(float)[:, 0]
    return Batch(
        rows=rows,
        logged=logged,
        actual=actual,
        predicted=logged["prediction"].to_numpy(),
        in_training=model.training_rows(rows, actual),
        is_logged=bool(logged["prediction"].notna().any()),
        has_features=all(column.name in rows for column in schema.features),
        time=clock or latest,
        has_clock=clock is not None,
        group_size=size,
    )


def with_predictions(model: ShippedRowModel, new: Batch) -> tuple[Batch, list[str]]:
    """Predict the rows that have true values, fill in any that are not logged, and give notices.

    A logged prediction that is not this model's stands, and gets none of this model's intervals.
    """
    has_truth = ~np.isnan(new.actual)
    if not (new.has_features and has_truth.any()):
        return new, []
    own = model.predict_rows(new[has_truth].rows).reindex(new.rows.index)
    mae = np.abs(own["prediction"] - new.actual).mean()
    differs = np.abs(new.logged["prediction"] - own["prediction"]) > LOGGED_TOLERANCE * mae
    predicted = own["prediction"].to_numpy()
    if (is_new := new_subjects(model, new)).any():
        # A new subject's level is unknown, so any value within its interval is as predicted.
        predicted = np.where(is_new, np.clip(new.actual, own["lower"], own["upper"]), predicted)
    filled = replace(new, logged=new.logged.fillna(own.mask(differs, axis=0)), predicted=predicted)
    if not differs.any():
        return filled, []
    shown = figure(mae, model.card.reading.target.unit, is_difference=True)
    return filled, [
        f"In {count(int(differs.sum()), 'row')}, the logged prediction is not this model's. "
        f"Its own MAE on the new rows is {shown}."
    ]


def new_subjects(model: ShippedRowModel, batch: Batch) -> np.ndarray:
    """Mark the rows of subjects that training never had, if the model has an interval for them."""
    if model.card.new_subject_band and batch.has_features:
        return model.card.reading.are_new_subjects(batch.rows)
    return np.zeros(len(batch.rows), bool)


def logged_columns(taken: Collection[str], given: Collection[str]) -> list[Column]:
    """Return the columns of logged predictions among those `given`, as `predict` named them.

    It adds a suffix to a name until it is free, so its own is the last of those that the table has.
    """

    def is_not_last(name: str) -> bool:
        return bool(match_column(name, taken) or match_column(name + SUFFIX_IF_TAKEN, given))

    return [Column(name=free_name(name, is_not_last), kind="number") for name in OUTPUTS]


def _read_with_time(
    read: Callable[[list[Column]], tuple[pd.DataFrame, list[str]]], known: list[Column], time: str
) -> tuple[pd.DataFrame, list[str]]:
    """Read a table with a `time` that the model does not know: as dates, or else as numbers."""
    try:
        return read([*known, Column(name=time, kind="date")])
    except FitgateError:
        with suppress(FitgateError):
            return read([*known, Column(name=time, kind="number")])
        raise


def _read(
    model: ShippedRowModel,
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

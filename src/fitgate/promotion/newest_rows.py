"""The check that the newest rows of today's table are sound. It needs no champion."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fitgate.evaluation.checks import Check
from fitgate.evaluation.soundness import (
    column_break,
    holiday_excuses,
    outcome_break,
    stray_times,
    target_break,
)
from fitgate.model.track_record import Accepted, positions
from fitgate.promotion.challenger import Challenger
from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.errors import count, quote
from fitgate.runtime.times.inference import without_year_jumps
from fitgate.training.dataset import Dataset

NAME = "The newest rows are sound"


def check_newest_rows(
    challenger: Challenger, accepted: Sequence[Accepted]
) -> tuple[Check, tuple[Accepted, ...]]:
    """Return the check, and what will stand as accepted if this model ships.

    A surprise that a person accepted for an earlier model does not stop the run again.
    """
    dataset = challenger.comparison.dataset
    position, is_timed = positions(dataset), dataset.split.forward
    if not is_timed and _is_sorted(dataset.target):
        detail = "the file is sorted by the target, so it does not show which rows are newest"
        return Check(name=NAME, status="not applicable", detail=detail), ()
    # Times stay put, but places in a file move, so there an acceptance lasts while it is needed.
    standing, surprises = {a.column: a for a in accepted if is_timed}, []
    for column, rows, looks in _breaks(challenger):
        known = next((a for a in accepted if a.column == column), None)
        if known and position[rows].min() <= known.last:
            standing[column] = known
        else:
            standing[column] = Accepted(column=column, last=position.max())
            surprises.append(
                f"in {_name_rows(dataset, rows)}, the values of {quote(column)} {looks}"
            )
    check = Check(
        name=NAME,
        status="failed" if surprises else "passed",
        detail="; ".join(surprises[:3]) or "their targets and inputs are like those before them",
        remedy="Mend those rows, or leave them out until they are complete.",
    )
    return check, tuple(standing.values())


def _breaks(challenger: Challenger) -> Iterator[tuple[str, np.ndarray, str]]:
    """Yield each broken column, its broken rows, and what their values look like."""
    comparison, dataset = challenger.comparison, challenger.comparison.dataset
    rows, target = dataset.oldest_first(), dataset.schema.target.name
    rows = rows[~holiday_excuses(dataset.on_holiday(rows), comparison.actuals.values[rows])]
    given = {column.name for column in dataset.concurrent.features} - {dataset.time}
    inputs = [name for name in challenger.inputs_that_matter if name in given]
    starts, is_sound = _starts(dataset, rows), True
    if dataset.time and (found := stray_times(without_year_jumps(positions(dataset)[rows]))):
        yield dataset.time, rows[found.start :], found.looks
    for name in (target, *inputs):
        values = dataset.rows[name].iloc[rows]
        found = column_break(values, starts)
        if found and (dataset.split.forward or not _is_sorted(values)):
            is_sound = False
            yield name, rows[found.start :], found.looks
    if is_sound:  # A broken input spoils the predictions, which is no fault of the targets.
        predicted = comparison.held_out(challenger.most_accurate)
        rows = rows[~np.isnan(predicted[rows])]
        actual = comparison.actuals.values[rows]
        series = actual, predicted[rows], _starts(dataset, rows), dataset.split.forward
        unit = dataset.schema.target.unit
        if found := outcome_break(*series) if dataset.is_yes_no else target_break(*series, unit):
            yield target, rows[found.start :], found.looks


def _starts(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """Return where among these rows a stretch may begin: anywhere but within one timestamp."""
    if not dataset.split.forward:
        return np.arange(len(rows))
    return np.flatnonzero(np.diff(dataset.split.groups[rows], prepend=-1))


def _is_sorted(values: pd.Series) -> bool:
    given = values.dropna()
    is_ordered = values.dtype.kind in "fM" and given.nunique() > 1
    return is_ordered and (given.is_monotonic_increasing or given.is_monotonic_decreasing)


def _name_rows(dataset: Dataset, rows: np.ndarray) -> str:
    """Name some newest rows, as in "the 6 rows of 2024-06-30 (from line 2,996)"."""
    place = dataset.report.locate(dataset.rows.index[rows].min())
    place = f"(from {place})" if len(rows) > 1 else f"({place})"
    if not (time := dataset.time):
        return f"the last {count(len(rows), 'row')} {place}"
    first, last = map(cell_text, dataset.rows[time].iloc[rows].agg(["min", "max"]))
    named = "" if dataset.rows[time].dtype.kind == "M" else f"{quote(time)} "
    when = f"of {named}{first}" if first == last else f"from {named}{first} to {last}"
    return f"the {count(len(rows), 'row')} {when} {place}"

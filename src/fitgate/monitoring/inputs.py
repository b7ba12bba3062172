"""Which inputs have drifted since training, and how far that moves the predictions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fitgate.monitoring import drift
from fitgate.monitoring.degradation import ROUNDING
from fitgate.monitoring.fault import Fault
from fitgate.monitoring.findings import Input
from fitgate.monitoring.profile import Profile
from fitgate.monitoring.served import ServedRows
from fitgate.monitoring.summaries import BELOW, BEYOND, BLANK, OWN, Summary
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.errors import count, quote, some
from fitgate.runtime.privacy import common_labels, top_coded_columns
from fitgate.runtime.series.ahead import stack

MIN_EFFECT = 0.25  # Of the reference MAE: a shift must move the average prediction by this much.
CELLS = 2_000_000  # Predicted at a time.
LEAST_SAMPLE, MOST_SAMPLE = 30, 1000  # Rows to measure an effect on: fewer, the more has shifted.
COMPARED_ROWS = 50_000  # They show a bin's share to within a tenth of what drift must exceed.


def examine(
    model: ServedRows,
    rows: pd.DataFrame,
    group_size: float,
    mae: float,
    broken: Mapping[str, Fault],
) -> list[Input]:
    """Return the inputs that have shifted or have unfamiliar values, the largest effect first.

    Those in `broken` have shifted, whatever their distribution says.
    """
    schema, profile = model.card.reading, model.profile
    rows = rows[[column.name for column in schema.features]]
    sample = rows.sample(COMPARED_ROWS, random_state=0) if len(rows) > COMPARED_ROWS else rows
    shifts = {c.name: Shift(c, profile.columns[c.name], sample[c.name]) for c in schema.features}
    shifted = [
        shift
        for name, shift in shifts.items()
        if name in broken or shift.is_significant(profile, group_size)
    ]
    effects = _effects(model, sample, shifted) if shifted else {}
    outside, found = profile.outside(schema, rows), []
    for name, shift in shifts.items():
        unfamiliar, fault = rows[name][outside[name]], broken.get(name)
        details = []
        if name in effects:
            details = [f"{fault.when}, its values {fault.detail}" if fault else shift.describe()]
        details += _describe_unfamiliar(unfamiliar)
        is_label = shift.column.kind == "category"
        if details:
            found.append(
                Input(
                    name=name,
                    shifted=name in effects,
                    matters=effects.get(name, 0) > MIN_EFFECT * mae,
                    effect=effects.get(name, 0),
                    new_labels=unfamiliar.count() if is_label else 0,
                    new_blanks=unfamiliar.isna().sum(),
                    out_of_range=0 if is_label else unfamiliar.count(),
                    unit_factor=fault.factor if fault else None,
                    detail="; ".join(details),
                )
            )
    return sorted(found, key=lambda one: (-one.effect, not one.shifted))


class Shift:
    """One column's share of rows in each bin: `then` in training, and `now` in the new rows."""

    def __init__(self, column: Column, summary: Summary, values: pd.Series) -> None:
        self.column, self.summary, self.values = column, summary, values
        bins = summary.bins(values, column.labels)
        self.then = np.array(summary.shares)
        self.now = np.bincount(bins, minlength=summary.bin_count) / len(values)
        if summary.is_clock:  # Time is meant to move on, so only blanks and earlier values count.
            self.now[OWN:] = self.then[OWN:] * self.now[OWN:].sum() / (self.then[OWN:].sum() or 1)

    def is_significant(self, profile: Profile, group_size: float) -> bool:
        """Return whether the shares differ beyond chance, given how alike neighbouring rows are."""
        then, now = self.then, self.now
        if self.column.kind == "category":
            # The commonest labels are partly so by luck, so the rarer ones always seem to gain.
            then, now = then[:-1], now[:-1]
        else:  # Cumulative shares too, in which many small changes in one direction add up.
            order = [BELOW, *range(OWN, len(then))]
            then, now = (np.append(shares, np.cumsum(shares[order])) for shares in (then, now))
        rows, columns = len(self.values), len(profile.columns)
        size_then = self.summary.dependence.effective_size(profile.rows, profile.group_size)
        size_now = self.summary.dependence.effective_size(rows, group_size)
        if drift.differs(then, now, size_then, size_now, columns):
            return True
        # No season or odd group takes most rows out of the range, so each counts as independent.
        is_mostly_out = self.column.kind == "number" and self.now[BELOW] + self.now[BEYOND] > 0.5
        return is_mostly_out and drift.differs(np.zeros(1), np.ones(1), profile.rows, rows, columns)

    def undo(self, values: pd.Series, which: np.ndarray) -> pd.Series:
        """Return the values, with those marked by `which` brought back to training's shares.

        As few rows as possible change bins, and each gets the typical value of its new bin.
        """
        bins = self.summary.bins(values, self.column.labels)
        then = self.then.copy()
        then[BEYOND] = min(then[BEYOND], self.now[BEYOND])  # There is no unseen label to move to.
        wanted = np.where(which, drift.restore(bins, then, self.now), bins)
        typical = self.summary.column(self.summary.typical)
        choices = stack(values.to_frame(0), typical.to_frame(0))[0]
        return choices.take(np.where(wanted == bins, np.arange(len(bins)), len(bins) + wanted))

    def describe(self) -> str:
        """Word the largest change: a fall in the share of blanks, or the bin that grew most."""
        change = self.now - self.then
        at = BLANK if -change[BLANK] > change.max() else int(change.argmax())
        return (
            f"{self.now[at]:.0%} of rows are {self.summary.bin_name(at)}, "
            f"against {self.then[at]:.0%} in training"
        )


def _describe_unfamiliar(values: pd.Series) -> list[str]:
    """Word how many of a column's values are new labels, out of range, or new blanks."""
    given, phrases = values.dropna(), []
    if len(given) and given.dtype == "category":
        labels = some(map(quote, common_labels(given).index), 3)
        phrases.append(f"{count(len(given), 'row')} with a new label{labels and ': '}{labels}")
    elif len(given):
        phrases.append(f"{count(len(given), 'value')} outside training's range")
    if blanks := len(values) - len(given):
        phrases.append(f"{count(blanks, 'blank')}, where training had none")
    return phrases


def _effects(model: ServedRows, rows: pd.DataFrame, shifts: list[Shift]) -> dict[str, float]:
    """Return how far predictions move on average when each shift alone is undone, by column.

    Each shift is undone in its own copy of a sample, and many copies are predicted in one call.
    With 150 shifted columns, a call for each on 1,000 rows made monitoring three times as slow.
    """
    size = int(np.clip(2 * CELLS // (len(shifts) * rows.shape[1]), LEAST_SAMPLE, MOST_SAMPLE))
    sample = top_coded_columns(rows.sample(min(size, len(rows)), random_state=0))
    predicted = model.predict_rows(sample)["prediction"].to_numpy()
    step, effects = max(1, CELLS // sample.size), {}
    for start in range(0, len(shifts), step):
        together = shifts[start : start + step]
        copy_number, position = np.divmod(np.arange(len(together) * len(sample)), len(sample))
        copies = sample.iloc[position].reset_index(drop=True)
        for at, shift in enumerate(together):
            name = shift.column.name
            copies[name] = shift.undo(copies[name], copy_number == at).array
        undone = model.predict_rows(copies)["prediction"].to_numpy().reshape(len(together), -1)
        moves = np.abs(undone - predicted)
        moves[moves <= ROUNDING * np.abs(predicted)] = 0  # Or it would count for a perfect model.
        for shift, move in zip(together, moves, strict=True):
            effects[shift.column.name] = float(move.mean())
    return effects

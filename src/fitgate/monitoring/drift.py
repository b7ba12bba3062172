"""Which inputs have drifted since training, by G-tests, and how far that moves the predictions.

Each input is tested alone, so a change in how two go together, or in a text's words, is not found.
"""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from fitgate.monitoring.fault import Fault
from fitgate.monitoring.findings import InputDrift
from fitgate.monitoring.profile import Profile
from fitgate.monitoring.protocols import ShippedRowModel
from fitgate.monitoring.summaries import BELOW, BEYOND, BLANK, FIRST_REGULAR, ColumnSummary
from fitgate.monitoring.thresholds import (
    DRIFT_ALPHA,
    FLOAT_TOLERANCE,
    MIN_DRIFT_SHARE,
    MIN_INPUT_EFFECT,
)
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.errors import count, quote, some
from fitgate.runtime.privacy import common_labels, top_coded_columns
from fitgate.runtime.series.panel import stack

MAX_COMPARED_ROWS = 50_000  # They give a bin's share to within a tenth of MIN_DRIFT_SHARE.
CELLS_PER_CALL = 2_000_000  # Of the model's `predict_rows`. It bounds the memory.
MIN_EFFECT_ROWS, MAX_EFFECT_ROWS = 30, 1000  # To measure an effect on: fewer, the more has shifted.


def drifted_inputs(
    model: ShippedRowModel,
    rows: pd.DataFrame,
    group_size: float,
    promised_mae: float,
    faults: Mapping[str, Fault],
) -> list[InputDrift]:
    """Return the inputs that have shifted or have unfamiliar values, the largest effect first.

    A column in `faults` counts as shifted, whatever its histogram says.
    """
    schema, profile = model.card.reading, model.profile
    rows = sample = rows[[column.name for column in schema.features]]
    if len(rows) > MAX_COMPARED_ROWS:
        sample = rows.sample(MAX_COMPARED_ROWS, random_state=0)
    shifts = {c.name: Shift(c, profile.columns[c.name], sample[c.name]) for c in schema.features}
    shifted = [s for n, s in shifts.items() if n in faults or s.is_significant(profile, group_size)]
    effects = _effects(model, sample, shifted) if shifted else {}
    outside, inputs = profile.outside(schema, rows), []
    for name, shift in shifts.items():
        unfamiliar, fault = rows[name][outside[name]], faults.get(name)
        details = _describe_unfamiliar(unfamiliar)
        if name in effects:
            change = f"{fault.when}, its values {fault.detail}" if fault else shift.describe()
            details.insert(0, change)
        is_label = shift.column.kind == "category"
        if details:
            inputs.append(
                InputDrift(
                    name=name,
                    shifted=name in effects,
                    matters=effects.get(name, 0) > MIN_INPUT_EFFECT * promised_mae,
                    effect=effects.get(name, 0),
                    new_labels=unfamiliar.count() if is_label else 0,
                    new_blanks=unfamiliar.isna().sum(),
                    out_of_range=0 if is_label else unfamiliar.count(),
                    unit_factor=fault.factor if fault else None,
                    detail="; ".join(details),
                )
            )
    return sorted(inputs, key=lambda one: (-one.effect, not one.shifted))


def binomial_log_ratio(
    old: np.ndarray | float, new: np.ndarray | float, old_rows: float, new_rows: float
) -> np.ndarray:
    """Return the log likelihood ratio that two proportions differ: half the G statistic."""
    old, new = np.clip(old, 0, 1), np.clip(new, 0, 1)
    pooled = (old_rows * old + new_rows * new) / (old_rows + new_rows)
    old_divergence, new_divergence = (
        rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled) for share in (old, new)
    )
    return np.asarray(old_rows * old_divergence + new_rows * new_divergence)


class Shift:
    """One column's histogram: each bin's share of the rows, `old` in training and `new` now."""

    def __init__(self, column: Column, summary: ColumnSummary, values: pd.Series) -> None:
        self.column, self.summary, self.rows = column, summary, len(values)
        bins = summary.bins(values, column.labels)
        self.old = np.array(summary.shares)
        self.new = np.bincount(bins, minlength=summary.bin_count) / len(values)
        if summary.is_clock:  # Time is meant to move on, so only blanks and earlier values count.
            old, new = self.old[FIRST_REGULAR:], self.new[FIRST_REGULAR:]
            self.new[FIRST_REGULAR:] = old * new.sum() / (old.sum() or 1)

    def is_significant(self, profile: Profile, group_size: float) -> bool:
        """Return whether any bin's share has changed, by G-tests on the effective sample sizes."""
        if self.column.kind == "category":
            # The commonest labels are partly so by luck, so the rarer ones always seem to gain.
            old, new = self.old[:-1], self.new[:-1]
        else:  # Cumulative shares too, as in a Kolmogorov-Smirnov test: small changes add up there.
            order = [BELOW, *range(FIRST_REGULAR, len(self.old))]
            old, new = (np.append(each, np.cumsum(each[order])) for each in (self.old, self.new))
        alpha = DRIFT_ALPHA / len(profile.columns)
        old_rows = self.summary.dependence.effective_size(profile.rows, profile.group_size)
        new_rows = self.summary.dependence.effective_size(self.rows, group_size)
        if _any_differs(old, new, old_rows, new_rows, alpha):
            return True
        # No season or odd group takes most rows out of the range, so they count as independent.
        is_mostly_out = self.column.kind == "number" and self.new[BELOW] + self.new[BEYOND] > 1 / 2
        none, every = np.zeros(1), np.ones(1)
        return is_mostly_out and _any_differs(none, every, profile.rows, self.rows, alpha)

    def undo(self, values: pd.Series, which: np.ndarray) -> pd.Series:
        """Return the values, with those marked by `which` brought back to training's histogram.

        As few rows as possible change bins, and each gets the typical value of its new bin.
        """
        bins = self.summary.bins(values, self.column.labels)
        wanted = self.old.copy()
        wanted[BEYOND] = min(wanted[BEYOND], self.new[BEYOND])  # No unseen label can be made up.
        moved = np.where(which, _maximal_coupling(bins, self.new, wanted), bins)
        typical = self.summary.column(self.summary.typical)
        choices = stack(values.to_frame(0), typical.to_frame(0))[0]
        return choices.take(np.where(moved == bins, np.arange(len(bins)), len(bins) + moved))

    def describe(self) -> str:
        """Word the largest change: a fall in the share of blanks, or the bin that grew most."""
        change = self.new - self.old
        at = BLANK if -change[BLANK] > change.max() else int(change.argmax())
        return (
            f"{self.new[at]:.0%} of rows are {self.summary.bin_name(at)}, "
            f"against {self.old[at]:.0%} in training"
        )


def _any_differs(
    old: np.ndarray, new: np.ndarray, old_rows: float, new_rows: float, alpha: float
) -> bool:
    """G-test each pair of proportions, with Bonferroni's correction.

    The p-value is Chernoff's bound, since the chi-squared tail is too thin for rare bins.
    """
    is_significant = binomial_log_ratio(old, new, old_rows, new_rows) > math.log(len(old) / alpha)
    return bool((is_significant & (np.abs(new - old) >= MIN_DRIFT_SHARE)).any())


def _maximal_coupling(bins: np.ndarray, shares: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Move random rows from bins with too large a share to those with too small a one."""
    lacking = np.maximum(wanted - shares, 0)
    if not lacking.any():
        return bins
    random = np.random.default_rng(0)
    stays = random.random(len(bins)) * shares[bins] < wanted[bins]
    return np.where(stays, bins, random.choice(len(wanted), len(bins), p=lacking / lacking.sum()))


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


def _effects(model: ShippedRowModel, rows: pd.DataFrame, shifts: list[Shift]) -> dict[str, float]:
    """Return the mean absolute change in the predictions when each shift alone is undone.

    Each shift is undone in its own copy of a sample, and many copies are predicted in one call.
    With 150 shifted columns, a call for each on 1,000 rows made monitoring three times as slow.
    """
    rows_in_two_calls = 2 * CELLS_PER_CALL // (len(shifts) * rows.shape[1])
    size = int(np.clip(rows_in_two_calls, MIN_EFFECT_ROWS, MAX_EFFECT_ROWS))
    sample = top_coded_columns(rows.sample(min(size, len(rows)), random_state=0))
    predicted = model.predict_rows(sample)["prediction"].to_numpy()
    copies_per_call, effects = max(1, CELLS_PER_CALL // sample.size), {}
    for start in range(0, len(shifts), copies_per_call):
        together = shifts[start : start + copies_per_call]
        copy_number, position = np.divmod(np.arange(len(together) * len(sample)), len(sample))
        copies = sample.iloc[position].reset_index(drop=True)
        for at, shift in enumerate(together):
            name = shift.column.name
            copies[name] = shift.undo(copies[name], copy_number == at).array
        undone = model.predict_rows(copies)["prediction"].to_numpy().reshape(len(together), -1)
        changes = np.abs(undone - predicted)
        changes[changes <= FLOAT_TOLERANCE * np.abs(predicted)] = 0  # Rounding is no effect.
        for shift, change in zip(together, changes, strict=True):
            effects[shift.column.name] = float(change.mean())
    return effects

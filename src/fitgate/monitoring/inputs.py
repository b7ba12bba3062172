"""Which inputs have moved since training, and how far that moves the predictions."""

import numpy as np
import pandas as pd

from fitgate.monitoring import drift
from fitgate.monitoring.findings import Input
from fitgate.monitoring.profile import Profile
from fitgate.monitoring.served import ServedRows
from fitgate.monitoring.summaries import BELOW, BEYOND, BLANK, OWN, Summary, measure
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.errors import count, quote, some
from fitgate.runtime.series.ahead import stack

CELLS = 1_000_000  # Predicted at a time.
MATTERS = 0.25  # Of the promised MAE: a shift must move the average prediction by this much.


def examine(model: ServedRows, rows: pd.DataFrame, group_size: float, mae: float) -> list[Input]:
    """The inputs of which there is something to say, those that matter most first."""
    schema, profile = model.card.reading, model.profile
    rows = rows[[column.name for column in schema.features]]
    shifts = {c.name: Shift(c, profile.columns[c.name], rows[c.name]) for c in schema.features}
    shifted = [name for name, shift in shifts.items() if shift.is_clear(profile, group_size)]
    effects = _effects(model, rows, [shifts[name] for name in shifted]) if shifted else {}
    outside, found = profile.outside(schema, rows), []
    for name, shift in shifts.items():
        new, effect = rows[name][outside[name]], effects.get(name, 0)
        blanks, is_label = int(new.isna().sum()), shift.column.kind == "category"
        if name in effects or len(new):
            found.append(
                Input(
                    name=name,
                    shifted=name in effects,
                    matters=effect > MATTERS * mae,
                    effect=effect,
                    new_labels=(len(new) - blanks) * is_label,
                    new_blanks=blanks,
                    out_of_range=(len(new) - blanks) * (not is_label),
                    unit_factor=shift.unit_factor if name in effects else None,
                    detail="; ".join(shift.words() * (name in effects) + _novelties(new)),
                )
            )
    return sorted(found, key=lambda one: (-one.effect, not one.shifted))


class Shift:
    """One column of the new rows against its summary."""

    def __init__(self, column: Column, summary: Summary, values: pd.Series) -> None:
        self.column, self.summary, self.values = column, summary, values
        self.then = np.array(summary.shares)
        self.now = np.bincount(self._bins(values), minlength=summary.bin_count) / len(values)
        if summary.is_clock:  # Later values are no news, so only the odd bins can differ.
            self.now[OWN:] = self.then[OWN:] * self.now[OWN:].sum() / (self.then[OWN:].sum() or 1)

    @property
    def unit_factor(self) -> float | None:
        if self.column.kind != "number" or self.summary.is_clock:
            return None
        return drift.unit_factor(self.summary.sizes, drift.sizes(measure(self.values.dropna())))

    def is_clear(self, profile: Profile, group_size: float) -> bool:
        then, now, rows, columns = self.then, self.now, len(self.values), len(profile.columns)
        if self.column.kind == "category":
            # The commonest labels are partly so by luck, so the rarer ones always seem to gain.
            then, now = then[:-1], now[:-1]
        else:  # Many small changes in one direction add up.
            order = [BELOW, *range(OWN, len(then))]
            then, now = (np.append(shares, np.cumsum(shares[order])) for shares in (then, now))
        effective_size = self.summary.dependence.effective_size
        if drift.differs(
            then,
            now,
            effective_size(profile.rows, profile.group_size),
            effective_size(rows, group_size),
            columns,
        ):
            return True
        # No run of days and no few groups explain these, so every row counts.
        strange = self._strange_shares()
        return drift.differs(0 * strange, strange, profile.rows, rows, columns)

    def _strange_shares(self) -> np.ndarray:
        """Of new blanks, values far out, most values a little out, and a thirtyfold change."""
        summary, shares = self.summary, [self.now[BLANK] * (self.then[BLANK] == 0)]
        if self.column.kind == "number" and not summary.is_clock:
            numbers, out = measure(self.values), self.now[BELOW] + self.now[BEYOND]
            middle, span = (summary.low + summary.high) / 2, summary.high - summary.low
            shares += [np.mean(np.abs(numbers - middle) > 1.5 * span), out * (out > 0.5)]
            shares += [abs(np.log10(self.unit_factor or 1)) > 1.5]
        return np.array(shares, float)

    def undone(self, values: pd.Series, which: np.ndarray) -> pd.Series:
        """Some of the values, with these changed to be spread as in training."""
        bins = self._bins(values)
        then = self.then.copy()
        then[BEYOND] = min(then[BEYOND], self.now[BEYOND])  # There is no unseen label to move to.
        wanted = np.where(which, drift.restore(bins, then, self.now), bins)
        both = stack(values.to_frame(0), self.summary.column(self.summary.typical).to_frame(0))[0]
        return both.take(np.where(wanted == bins, np.arange(len(bins)), len(bins) + wanted))

    def words(self) -> list[str]:
        """The largest change."""
        if factor := self.unit_factor:
            return [f"about {factor:,g} times what it was, as if its unit had changed"]
        change = self.now - self.then
        at = int(np.abs(change).argmax() if abs(change[BLANK]) > change.max() else change.argmax())
        return [
            f"{self.now[at]:.0%} of rows are {self.summary.bin_name(at)}, "
            f"against {self.then[at]:.0%} in training"
        ]

    def _bins(self, values: pd.Series) -> np.ndarray:
        return self.summary.bins(values, self.column.labels)


def _novelties(new: pd.Series) -> list[str]:
    given, blanks = new.dropna(), int(new.isna().sum())
    found = [f"{count(blanks, 'blank')}, where training had none"] * bool(blanks)
    if len(given) and given.dtype == "category":
        labels = map(quote, given.astype("str").value_counts().index)
        return [f"{count(len(given), 'row')} with a new label: {some(labels, 3)}", *found]
    return [f"{count(len(given), 'value')} outside training's range"] * bool(len(given)) + found


def _effects(model: ServedRows, rows: pd.DataFrame, shifts: list[Shift]) -> dict[str, float]:
    """For each shift, how far predictions move on average when it alone is undone."""
    most = int(np.clip(5 * CELLS // (len(shifts) * rows.shape[1]), 30, 1000))
    rows = rows.sample(min(most, len(rows)), random_state=0)
    predicted, effects = model.predict_rows(rows)["prediction"].to_numpy(), dict[str, float]()
    step = max(1, 2 * CELLS // rows.size)  # A call costs as much as hundreds of rows.
    for batch in (shifts[start : start + step] for start in range(0, len(shifts), step)):
        copies = rows.iloc[np.tile(np.arange(len(rows)), len(batch))].reset_index(drop=True)
        for at, shift in enumerate(batch):
            name = shift.column.name
            copies[name] = shift.undone(copies[name], copies.index // len(rows) == at).array
        undone = model.predict_rows(copies)["prediction"].to_numpy().reshape(len(batch), -1)
        moves = np.abs(undone - predicted)
        # Less than this is rounding, which would count beside a perfect model's error.
        means = np.mean(moves * (moves > 1e-9 * np.abs(predicted)), axis=1)
        effects |= {shift.column.name: float(m) for shift, m in zip(batch, means, strict=True)}
    return effects

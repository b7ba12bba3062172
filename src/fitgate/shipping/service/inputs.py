"""Which inputs have moved since training, and how far that moves the predictions."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fitgate.judging import drift
from fitgate.judging.metrics import figure
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.errors import count, quote, some
from fitgate.shipping.service.explaining import CELLS, stack
from fitgate.shipping.service.findings import Input
from fitgate.shipping.service.profile import Profile
from fitgate.shipping.service.summaries import BEYOND, BLANK, OWN, Summary, measure

if TYPE_CHECKING:
    from fitgate.shipping.model import Model

MATTERS = 0.25  # Of the promised MAE: a shift must move the average prediction by this much.


def examine(
    model: "Model", profile: Profile, rows: pd.DataFrame, group_size: float, mae: float
) -> list[Input]:
    """The inputs of which there is something to say, those that matter most first."""
    reading = model.card.reading
    rows = rows[[column.name for column in reading.features]]
    shifts = {c.name: Shift(c, profile.columns[c.name], rows[c.name]) for c in reading.features}
    shifted = [name for name, shift in shifts.items() if shift.is_clear(profile, group_size)]
    effects = _effects(model, rows, [shifts[name] for name in shifted]) if shifted else {}
    outside, found = profile.outside(reading, rows), []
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
        is_label = self.column.kind == "category"
        if not is_label:  # In order, so that many small changes in one direction add up.
            then, now = (np.append(s, np.cumsum(s[[1, *range(OWN, len(s))]])) for s in (then, now))
        worth = self.summary.dependence.worth
        if drift.differs(
            then, now, worth(profile.rows, profile.group_size), worth(rows, group_size), columns
        ):
            return True
        # No run of days or few groups explains what training never had, or a hundredfold change.
        never = np.flatnonzero(self.then[: BLANK + 1 if is_label else OWN] == 0)
        if abs(np.log10(self.unit_factor or 1)) > 1.5:
            never = np.arange(len(then))
        return bool(len(never)) and drift.differs(
            then[never], now[never], profile.rows, rows, columns
        )

    def undone(self, values: pd.Series) -> pd.Series:
        """Some of the values, changed to be spread as in training."""
        bins = self._bins(values)
        then = self.then.copy()
        then[BEYOND] = min(then[BEYOND], self.now[BEYOND])  # There is no unseen label to move to.
        wanted = drift.restore(bins, then, self.now)
        both = stack(values.to_frame(0), self.summary.column(self.summary.typical).to_frame(0))[0]
        return both.take(np.where(wanted == bins, np.arange(len(bins)), len(bins) + wanted))

    def words(self) -> list[str]:
        """The largest change."""
        if factor := self.unit_factor:
            return [f"about {factor:,g} times what it was, as if its unit had changed"]
        change = self.now - self.then
        at = int(np.abs(change).argmax() if abs(change[BLANK]) > change.max() else change.argmax())
        return [
            f"{self.now[at]:.0%} of rows are {bin_name(self.summary, at)}, "
            f"against {self.then[at]:.0%} in training"
        ]

    def _bins(self, values: pd.Series) -> np.ndarray:
        return self.summary.bins(values, self.column.labels)


def bin_name(summary: Summary, first: int, last: int | None = None) -> str:
    """What the rows in a bin, or in several neighbours, have in common."""
    if summary.kind == "category":
        return ["blank", "", "new labels", *map(quote, summary.labels), "rarer labels"][first]
    ends = (summary.low, *summary.edges, summary.high)
    if summary.kind == "date":
        shown = [str(day) for day in summary.column(ends).dt.date]
    else:
        shown = [f"{end:.0f}" if end % 1 == 0 and abs(end) < 1e4 else figure(end) for end in ends]
    unit, last = " characters" * (summary.kind == "text"), first if last is None else last
    if first < OWN:
        return ("blank", f"well below {shown[0]}{unit}", f"well above {shown[-1]}{unit}")[first]
    above = [f"above {shown[first - OWN]}"] * (first > OWN)
    up_to = [f"up to {shown[last - OWN + 1]}"] * (last < summary.bin_count - 1 or not above)
    return " and ".join(above + up_to) + unit


def _novelties(new: pd.Series) -> list[str]:
    given, blanks = new.dropna(), int(new.isna().sum())
    found = [f"{count(blanks, 'blank')}, where training had none"] * bool(blanks)
    if len(given) and given.dtype == "category":
        labels = map(quote, given.astype("str").value_counts().index)
        return [f"{count(len(given), 'row')} with a new label: {some(labels, 3)}", *found]
    return [f"{count(len(given), 'value')} outside training's range"] * bool(len(given)) + found


def _effects(model: "Model", rows: pd.DataFrame, shifts: list[Shift]) -> dict[str, float]:
    """For each shift, how far predictions move on average when it alone is undone."""
    most = int(np.clip(5 * CELLS // (len(shifts) * rows.shape[1]), 50, 1000))
    rows = rows.sample(min(most, len(rows)), random_state=0).reset_index(drop=True)
    predicted, effects = model.predict_rows(rows)["prediction"].to_numpy(), {}
    for shift in shifts:
        undone = rows.copy(deep=False)
        undone[shift.column.name] = shift.undone(rows[shift.column.name]).array
        moves = np.abs(model.predict_rows(undone)["prediction"].to_numpy() - predicted)
        # Less than this is rounding, which would count beside a perfect model's error.
        effects[shift.column.name] = float(np.mean(moves * (moves > 1e-9 * np.abs(predicted))))
    return effects

"""Whether an input is broken, and not merely shifted: in another unit, blank, zero or stuck.

A column is held to its summary, as the gate holds a new table to the champion's, and goes through
the gate's check of the newest rows. Then the predictions say whether it matters, and the true
values, if there are any, whether it was real after all.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from fitgate.evaluation.metric import Actuals, figure
from fitgate.evaluation.soundness import (
    EDGE_ROWS,
    SHORTEST_RUN,
    STANDARD_ERRORS,
    Break,
    BreakKind,
    column_break,
)
from fitgate.monitoring import drift
from fitgate.monitoring.degradation import FACT, LARGE, Errors, Expectation, Rise, judge
from fitgate.monitoring.faults import SCREENED_ROWS, Timeline, after, in_swings
from fitgate.monitoring.inputs import MATTERS, MOST_SAMPLE, Shift
from fitgate.monitoring.profile import Profile
from fitgate.monitoring.reference_metrics import MAE
from fitgate.monitoring.served import ServedRows
from fitgate.monitoring.summaries import BEYOND, BLANK, FEW_VALUES, OWN, SIGNAL_MATTERS, Summary
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.errors import quote, some
from fitgate.runtime.series.ahead import stack

BROKEN_FACTOR = 30  # No season or group scales a column this much.

# Nothing real explains a certain fault. A likely one stands unless the errors are fine, and a
# possible one counts only if they bear it out.
Certainty = Literal["certain", "likely", "possible"]


@dataclass(frozen=True)
class Suspect:
    """What looks broken in a column. `cells` marks it among the rows from the break's start on."""

    found: Break
    certainty: Certainty
    cells: np.ndarray


def broken_inputs(
    model: ServedRows, timeline: Timeline, expected: Expectation
) -> Iterator[tuple[str, Break, bool]]:
    """Yield each broken input's name, its break, and whether that can harm the predictions."""
    batch = timeline.batch
    for column in model.card.reading.features:
        history = InputHistory(column, model.profile, batch.group_size)
        if suspect := history.examine(timeline):
            trial = Trial(model, timeline, history.summary, suspect, expected)
            if trial.is_broken:
                yield column.name, suspect.found, trial.matters


@dataclass(frozen=True)
class InputHistory:
    """What a model knows of one input, for tests of new values. Those come oldest first."""

    column: Column
    profile: Profile
    group_size: float

    @property
    def summary(self) -> Summary:
        return self.profile.columns[self.column.name]

    def examine(self, timeline: Timeline) -> Suspect | None:
        """Return the surest sign of a fault in a batch's column, if there is any."""
        column = timeline.batch.rows[self.column.name]

        def test(rows: np.ndarray, starts: np.ndarray) -> Suspect | None:
            values = column.iloc[rows]
            suspects = [self._other_unit(values, starts)] if self._is_amount else []
            suspects += [self._too_many(values, starts, *mark) for mark in self._marks(values)]
            suspects += [self._by_the_gate(values, starts)] if self._is_amount else []
            return min(
                filter(None, suspects), key=lambda s: s.certainty == "possible", default=None
            )

        return timeline.screen(test)

    @property
    def _is_amount(self) -> bool:
        summary = self.summary
        return summary.kind == "number" and not summary.is_clock and len(summary.numbers) > 0

    def _other_unit(self, values: pd.Series, starts: np.ndarray) -> Suspect | None:
        """Find values whose size and spread have both changed by one factor."""
        numbers, usual = values.to_numpy(), _log_sizes(self._made_up(SCREENED_ROWS))
        given = np.flatnonzero(np.nan_to_num(numbers))
        if len(given) < SHORTEST_RUN or not len(usual):
            return None
        logs = _log_sizes(numbers)
        at = _onset(logs - usual.mean(), np.searchsorted(given, starts), usual.var())
        if len(logs) - at < SHORTEST_RUN:
            return None
        start = int(starts[starts <= given[at]][-1]) if at else 0
        factor = drift.unit_factor(self.summary.sizes, drift.sizes(numbers[given[at:]]))
        if not factor or logs[at:].std() > 2 * usual.std():  # As where only some rows changed.
            return None
        shift = Shift(self.column, self.summary, values.iloc[start:])
        certainty: Certainty = "possible"
        if not 1 / BROKEN_FACTOR < factor < BROKEN_FACTOR:
            certainty = "certain"
        elif shift.is_significant(self.profile, self.group_size):
            certainty = "likely"
        # Where the column swings with the seasons, the rows just before show the factor best.
        if self.summary.dependence.runs and at >= EDGE_ROWS:
            rows = min(at, len(logs) - at)
            factor = _plainest(logs[at : at + rows], logs[at - rows : at], rows)
        else:
            factor = _plainest(logs[at:], usual, self.profile.rows)
        looks = f"are about {factor:,g} times what they were, as if in another unit"
        return Suspect(
            Break(start, "unit", looks, factor), certainty, np.ones(len(values) - start, bool)
        )

    def _marks(self, values: pd.Series) -> Iterator[tuple[BreakKind, np.ndarray, float]]:
        """Yield each sort of odd cell, which cells are of it, and their share in training."""
        summary = self.summary
        yield "blanks", values.isna().to_numpy(), summary.shares[BLANK]
        if summary.kind == "category":
            is_new = summary.bins(values, self.column.labels) == BEYOND
            # It is never 0: that a model saw no new label come does not make one a fault.
            yield "labels", is_new, max(summary.shares[BEYOND], 1 / self.profile.rows)
        if not self._is_amount:
            return
        numbers, span = values.to_numpy(), summary.high - summary.low
        if not summary.is_code or summary.low > 0:
            # The points show the share of zeros only to within the share that two stand for.
            zeros = (np.sum(summary.numbers == 0) + 2) / len(summary.points)
            yield "zeros", numbers == 0, min(zeros, 1) if summary.low <= 0 <= summary.high else 0
        reach = max(span, FEW_VALUES) if summary.is_code else span
        is_far = (numbers < summary.low - reach) | (numbers > summary.high + reach)
        if summary.low > 0 and not summary.dependence.runs:
            is_far |= numbers < summary.low / BROKEN_FACTOR
        yield "outliers", is_far, 0

    def _too_many(
        self,
        values: pd.Series,
        starts: np.ndarray,
        kind: BreakKind,
        cells: np.ndarray,
        share: float,
    ) -> Suspect | None:
        """Find where marked cells become commoner than their `share` in training, beyond chance."""
        if cells.sum() < SHORTEST_RUN:
            return None
        starts = starts[starts <= np.flatnonzero(cells)[-SHORTEST_RUN]]
        start = _onset(cells - share, starts, cells.var(), rising=True)
        marked, profile = cells[start:], self.profile
        rows = float(profile.rows), float(len(marked))
        if share:  # What training had too may come in runs, as a sensor's outages do.
            effective_size = self.summary.dependence.effective_size
            rows = (
                effective_size(profile.rows, profile.group_size),
                effective_size(len(marked), self.group_size),
            )
        then, now = np.array([share]), np.array([max(marked.mean(), share)])
        tests = len(profile.columns) * len(starts).bit_length()  # Near starts test the same rows.
        if not drift.differs(then, now, *rows, tests):
            return None
        if not (looks := self._describe(kind, values.iloc[start:], marked)):
            return None
        is_certain = kind == "blanks" or (kind == "zeros" and not share)
        return Suspect(Break(start, kind, looks), "certain" if is_certain else "likely", marked)

    def _describe(self, kind: BreakKind, values: pd.Series, marked: np.ndarray) -> str:
        """Word the marked values. New labels get no words unless they replace known ones."""
        summary, odd = self.summary, values[marked]
        part = "" if marked.all() else f" in {marked.mean():.0%} of the rows"
        if kind in ("blanks", "zeros"):
            return f"are {'blank' if kind == 'blanks' else 0}{part}"
        if kind == "outliers":
            if odd.nunique() == 1:
                return f"are {odd.iloc[0]:,.10g}{part}"
            ends = f"{figure(summary.low)} to {figure(summary.high)}"
            return f"are far outside training's {ends}{part}, typically {figure(odd.median())}"
        shares = pd.Series(summary.shares[OWN:-1], summary.labels)
        gone = shares[~shares.index.isin(values.unique())]
        if gone.sum() < min(marked.mean(), shares.sum()) / 2:  # As when a new shop opens.
            return ""
        new = some(map(quote, odd.astype("str").value_counts().index), 3)
        return f"are new labels{part} ({new}), in place of {some(map(quote, gone.index), 3)}"

    def _by_the_gate(self, values: pd.Series, starts: np.ndarray) -> Suspect | None:
        """Run the gate's check of the newest rows, with made-up rows for the earlier ones."""
        summary = self.summary
        earlier = self._made_up(max(len(values), min(self.profile.rows, SCREENED_ROWS)))
        size = summary.dependence.effective_size(len(values), self.group_size)
        both = np.append(earlier[in_swings(earlier, size)], values)
        found = after(len(earlier), column_break(pd.Series(both), starts + len(earlier)))
        if not found:
            return None
        cells = np.ones(len(values) - found.start, bool)
        if found.kind in ("constant", "zeros"):
            # A batch may well be of one month or one year, and a price may hold for weeks.
            is_stuck = not summary.is_code and len(cells) > 2 * (summary.longest_run or math.inf)
            return Suspect(found, "likely", cells) if is_stuck else None
        return Suspect(found, "possible", cells)

    def _made_up(self, rows: int) -> np.ndarray:
        """Return sorted numbers that are spread as training's were."""
        points = self.summary.numbers
        middles = (np.arange(len(points)) + 0.5) / len(points)  # Of the rows that each stands for.
        return np.asarray(np.interp((np.arange(rows) + 0.5) / rows, middles, points))


@dataclass(frozen=True)
class Trial:
    """Predictions for a sample of the suspect rows, as they are and with the column mended."""

    model: ServedRows
    timeline: Timeline
    summary: Summary
    suspect: Suspect
    expected: Expectation

    @property
    def is_broken(self) -> bool:
        """Whether the suspicion stands, given any true values."""
        certainty, factor = self.suspect.certainty, self.suspect.found.factor
        if certainty == "certain":
            return True
        rise = self._rise(self._predicted)
        verdict = judge([rise]) if rise else "unknown"
        if certainty == "likely":
            return verdict != "fine"
        if not (rise and verdict == "degraded" and (mended := self._rise(self._mended))):
            return False
        return not factor or mended.ratio < max(LARGE, rise.ratio / FACT**2)

    @property
    def matters(self) -> bool:
        """Whether the model leans on the column, or the gate would stop a retrain for it."""
        effect = np.abs(self._mended - self._predicted).mean()
        is_telling = self.summary.signal > SIGNAL_MATTERS and self.suspect.cells.all()
        return bool(is_telling or effect > MATTERS * self.expected.size)

    @cached_property
    def _sample(self) -> np.ndarray:
        """Positions among the suspect rows."""
        rows = len(self.suspect.cells)
        return np.sort(np.random.default_rng(0).permutation(rows)[:MOST_SAMPLE])

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.asarray(self.timeline.order[self.suspect.found.start + self._sample])

    @cached_property
    def _predicted(self) -> np.ndarray:
        return self._predict(self.timeline.batch.rows.iloc[self._rows])

    @cached_property
    def _mended(self) -> np.ndarray:
        """The predictions with the factor undone, or with training's values in the odd cells."""
        rows, name = self.timeline.batch.rows.iloc[self._rows], self.summary.name
        if factor := self.suspect.found.factor:
            return self._predict(rows.assign(**{name: rows[name] / factor}))
        usual = self.summary.column(self.summary.points)
        choices = stack(rows[[name]], usual.to_frame(name))[name]
        own = np.arange(len(rows))
        chosen = np.where(self.suspect.cells[self._sample], len(rows) + own % len(usual), own)
        return self._predict(rows.assign(**{name: choices.take(chosen).array}))

    def _predict(self, rows: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.model.predict_rows(rows)["prediction"])

    def _rise(self, predicted: np.ndarray) -> Rise | None:
        batch = self.timeline.batch
        actual = batch.actual[self._rows]
        if not (known := ~np.isnan(actual)).any():
            return None
        dependence = self.model.profile.dependence
        errors = Errors(Actuals(actual[known]), predicted[known], dependence, batch.group_size)
        return Rise(MAE, errors, self.expected)


def _onset(excess: np.ndarray, starts: np.ndarray, variance: float, rising: bool = False) -> int:
    """Return the likeliest start of a change, given each row's excess over its known mean.

    This is a CUSUM. It is the first row, unless a later start is clearly likelier.
    """
    starts = starts[starts < len(excess)]
    sums = np.cumsum(excess[::-1])[::-1][starts]
    clarity = np.square(sums.clip(min=0) if rising else sums) / (len(excess) - starts)
    is_later = clarity.max() - clarity[0] > STANDARD_ERRORS**2 * variance / 2
    return int(starts[clarity.argmax()]) if is_later else 0


def _log_sizes(numbers: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(np.abs(numbers[np.nan_to_num(numbers) != 0])))


def _plainest(now: np.ndarray, before: np.ndarray, rows_before: int) -> float:
    """Return the roundest factor that fits two samples of logarithms, such as 1,000 for 1,030."""
    log_factor = float(now.mean() - before.mean())
    reach = 2.5 * math.sqrt(now.var() / len(now) + before.var() / rows_before)  # Standard errors.
    factor = math.exp(log_factor)
    rounder = (10.0 ** round(math.log10(factor)), float(f"{factor:.1g}"))
    fitting = (value for value in rounder if abs(math.log(value) - log_factor) < min(reach, 0.2))
    return next(fitting, float(f"{factor:.2g}"))

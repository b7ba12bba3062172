"""Whether the newest rows of a table are broken: not loaded, in another unit, or out of step.

Each test turns the rows into one number a row, finds where its mean changes for the last time
(a CUSUM change point), and compares the stretch from there on with every earlier stretch of the
same length. So what a table has often done before is no surprise.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc, ndtr

from fitgate.evaluation.metric import figure

# docs/benchmarks.md gives the harm that these thresholds let through and the good runs they stop.
SURPRISE = 1.5  # A level that moves by this factor is no moderate shift.
OFTEN = 0.125  # In time, a few earlier mishaps must not excuse the next. One stretch in eight does.
GROSS = 3  # A prediction that is off by this factor is no ordinary miss.
STANDARD_ERRORS = 4  # Many stretches are looked at, so chance must be ruled out firmly.
RARE_ZEROS = 0.001  # The chance of so many zeros, at their earlier rate, that is a surprise.
IDLE = 0.05  # Of the mean prediction. Below it, as in closed hours, a ratio is one of noise.
EDGE_ROWS = 20  # On each side of a change, enough for a steady mean.
SHORTEST_RUN = 5  # Fewer blank or equal cells in a row are found in sound tables.
_OUT_OF_STEP = (
    "no longer follow the predictions (correlation {:.2f}, usually {:.2f}), "
    "as if a column were out of step"
)

BreakKind = Literal["unit", "blanks", "zeros", "constant", "outliers", "labels", "unrelated"]


@dataclass(frozen=True)
class Break:
    """The rows from position `start` on are broken. `looks` ends a sentence about their values."""

    start: int
    kind: BreakKind
    looks: str
    factor: float | None = None  # Of a change of unit.


@dataclass(frozen=True)
class Stretch:
    """The rows from `start` on, with one number for each row of the table."""

    signal: np.ndarray
    start: int

    @property
    def rows(self) -> int:
        return len(self.signal) - self.start

    @cached_property
    def mean(self) -> float:
        return float(self.signal[self.start :].mean())

    @cached_property
    def earlier(self) -> np.ndarray:
        """The mean of every earlier stretch of the same length, the latest last."""
        sums = np.cumsum(np.append(0, self.signal[: self.start]))
        return np.asarray((sums[self.rows :] - sums[: -self.rows]) / self.rows)

    @property
    def is_beyond_chance(self) -> bool:
        before = self.signal[: self.start]
        standard_error = before.std() * math.sqrt(1 / self.rows + 1 / len(before))
        return bool(abs(self.mean - before.mean()) > STANDARD_ERRORS * standard_error)

    @property
    def step(self) -> float:
        """The change at its start. A fault comes all at once, where a season takes its time."""
        rows = min(self.rows, max(EDGE_ROWS, self.rows // 8))
        after, before = (self.signal[at : at + rows] for at in (self.start, self.start - rows))
        return float(after.mean() - before.mean())

    def gap(self, tail: float = 0) -> float:
        """How far the mean lies above the earlier stretches or, if negative, below them.

        The share `tail` of them at either end is left out.
        """
        return self.mean - float(np.clip(self.mean, *np.quantile(self.earlier, [tail, 1 - tail])))


def target_break(
    actual: np.ndarray, predicted: np.ndarray, starts: np.ndarray, in_time: bool, unit: str = ""
) -> Break | None:
    """Test the newest targets against their held-out predictions.

    Rows are oldest first, and `starts` lists the positions at which a stretch may begin. `in_time`
    says that models know that order, so that the newest rows weigh most on their future.
    `unit` is the target's.
    """
    return (
        _other_level(actual, predicted, starts, OFTEN if in_time else 0)
        or new_zeros(actual, starts)
        or _gross_misses(actual, predicted, starts, unit)
        or _unrelated(actual, predicted, starts)
    )


def outcome_break(
    actual: np.ndarray, predicted: np.ndarray, starts: np.ndarray, in_time: bool
) -> Break | None:
    """As `target_break`, for a yes/no target, in which zeros and gross misses are the rule."""
    return _other_rate(actual, predicted, starts, OFTEN if in_time else 0) or _unrelated_outcomes(
        actual, predicted, starts
    )


def column_break(values: pd.Series, starts: np.ndarray) -> Break | None:
    """Test whether a column's newest cells have gone blank, got stuck or changed unit."""
    if (start := _last_run(values.isna().to_numpy(), starts)) is not None:
        return Break(start, "blanks", "are blank")
    if values.dtype.kind != "f":
        return None
    numbers = values.to_numpy()
    is_repeat = np.append(numbers[:-1] == numbers[1:], True)
    if (start := _last_run(is_repeat, starts)) is not None:
        return constant(numbers, start)
    return _other_unit(numbers, starts)


def holiday_excuses(on_holiday: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """Return which rows to leave out of these tests, since a shop may close on a public holiday.

    No holiday explains a target that is GROSS times the largest of the other days.
    """
    sizes = np.nan_to_num(np.abs(actual))
    return np.asarray(on_holiday & (sizes <= GROSS * sizes[~on_holiday].max(initial=0)))


def stray_times(times: np.ndarray) -> Break | None:
    """Test whether a few last times, in order, lie further on than all the others span."""
    start = int(np.diff(times, prepend=times[0]).argmax())
    is_few = len(times) - start < OFTEN * (1 + np.count_nonzero(np.diff(times)))
    if is_few and times[start] - times[start - 1] > times[start - 1] - times[0]:
        return Break(start, "outliers", "lie far beyond all the others, as if mistyped")
    return None


def _other_level(
    actual: np.ndarray, predicted: np.ndarray, starts: np.ndarray, often: float
) -> Break | None:
    """Find targets that have stepped away from their predictions, by the factor SURPRISE."""
    sizes = np.abs([actual, predicted])
    # Near 0 this is the logarithm of their ratio. But it stays within 2, so no wild row decides.
    relative = 2 * _ratio(sizes[0] - sizes[1], sizes.sum(axis=0))
    for stretch in _stretches(relative, starts):
        now, before = slice(stretch.start, None), slice(stretch.start - stretch.rows, stretch.start)
        level, level_before = (
            float(_ratio(sizes[0, rows].sum(), sizes[1, rows].sum(), math.nan))
            for rows in (now, before)
        )
        low, high = sorted([level, level_before])
        if not high > SURPRISE * low:  # As is usual, and the rest reads every row.
            continue
        usual_swing = np.ptp(np.quantile(stretch.earlier, [0.25, 0.75]))
        has_moved = high > SURPRISE * math.exp(usual_swing) * low
        is_idle = sizes[:, now].max() < IDLE * sizes[1, : stretch.start].mean()
        if is_idle or not (has_moved and stretch.is_beyond_chance):
            continue
        way = 1 if level > level_before else -1
        is_off = level**2 > SURPRISE if way > 0 else level**2 * SURPRISE < 1  # And not a recovery.
        if is_off and way * stretch.gap(often) > 0 and way * stretch.step > math.log(SURPRISE):
            return constant(actual, stretch.start) or _level_break(sizes, stretch.start, way)
    return None


def _level_break(sizes: np.ndarray, start: int, way: int) -> Break:
    """Describe targets that stepped up or, if `way` is -1, down, by a factor that rows have.

    `sizes` holds the absolute targets and predictions. Where new gross misses explain the step, as
    those of one store do, the factor is theirs, and not a blend with that of the sound rows.
    """
    larger, smaller = sizes[::way]
    before, is_gross = np.split(larger > GROSS * smaller, [start])
    gross, others = (sizes[:, start:][:, rows].sum(axis=1) for rows in (is_gross, ~is_gross))
    others_are_sound = others.max() < SURPRISE * others.min()
    if others_are_sound and before.mean() < OFTEN < is_gross.mean() and gross[1] > 0:
        actual, predicted = gross
        share = f" in {is_gross.mean():.0%} of the rows" if is_gross.mean() < 1 - OFTEN else ""
    else:
        (actual, predicted), share = gross + others, ""
    if not actual:
        return Break(start, "zeros", f"are 0{share}")
    factor = _rounded(actual / predicted)
    return Break(start, "unit", f"are about {factor:,g} times their predictions{share}", factor)


def new_zeros(actual: np.ndarray, starts: np.ndarray) -> Break | None:
    """Find some targets of 0, as of one store that has not reported, where zeros were rare."""
    is_zero = actual == 0
    for stretch in _stretches(is_zero.astype(float), starts):
        zeros = int(is_zero[stretch.start :].sum())
        rate = (is_zero[: stretch.start].sum() + 1) / stretch.start
        by_chance = bdtrc(zeros - 1, stretch.rows, min(rate, 1))
        if by_chance < RARE_ZEROS and stretch.mean > GROSS * stretch.earlier.max():
            looks = f"include {zeros:,} that are 0, as hardly ever before"
            return Break(stretch.start, "zeros", looks)
    return None


def _gross_misses(
    actual: np.ndarray, predicted: np.ndarray, starts: np.ndarray, unit: str
) -> Break | None:
    """Find some targets so far off that they outweigh all other errors, as never before."""
    errors, sizes = np.abs(actual - predicted), np.abs([actual, predicted])
    is_gross = (sizes.max(axis=0) > GROSS * sizes.min(axis=0)) | (actual * predicted < 0)
    for stretch in _stretches(errors * is_gross, starts):
        usual = errors[: stretch.start].mean()
        were_rare = is_gross[: stretch.start].mean() < OFTEN
        is_large = were_rare and stretch.mean > GROSS * usual
        if is_large and stretch.mean > GROSS * stretch.earlier.max() and stretch.is_beyond_chance:
            worst = stretch.start + int(stretch.signal[stretch.start :].argmax())
            looks = (
                f"include {is_gross[stretch.start :].sum():,} far from the prediction, such as "
                f"{figure(actual[worst], unit)} for {figure(predicted[worst], unit)}"
            )
            return Break(stretch.start, "outliers", looks)
    return None


def _unrelated(actual: np.ndarray, predicted: np.ndarray, starts: np.ndarray) -> Break | None:
    """Find targets that have lost their rank correlation with the predictions."""
    ranks = pd.DataFrame({"actual": actual, "predicted": predicted}).rank().to_numpy()
    for stretch in _stretches(np.abs(ranks[:, 0] - ranks[:, 1]), starts):
        if stretch.rows < SHORTEST_RUN or not stretch.is_beyond_chance or stretch.gap() <= 0:
            continue
        latest = [
            slice(at, at + stretch.rows) for at in range(stretch.start, -1, -stretch.rows)[:50]
        ]
        scatter, *earlier_scatter = (np.std(actual[rows] - predicted[rows]) for rows in latest)
        if scatter < SURPRISE * np.median(earlier_scatter):  # The targets merely vary less.
            continue
        now, *earlier = (_correlation(ranks[rows]) for rows in latest)
        usual = float(np.median(earlier))
        is_lost = now < min(usual / 2, *earlier)
        if is_lost and (usual - now) * math.sqrt(stretch.rows) > STANDARD_ERRORS:
            looks = _OUT_OF_STEP.format(now, usual)
            return constant(actual, stretch.start) or Break(stretch.start, "unrelated", looks)
    return None


def _other_rate(
    actual: np.ndarray, predicted: np.ndarray, starts: np.ndarray, often: float
) -> Break | None:
    """Find a count of yes, or of no, that has stepped away from its predictions by SURPRISE."""
    for stretch in _stretches(actual - predicted, starts):
        now, before = slice(stretch.start, None), slice(stretch.start - stretch.rows, stretch.start)
        for happened, probability in (actual, predicted), (1 - actual, 1 - predicted):
            seen, expected = int(happened[now].sum()), probability[now].sum()
            # One is added to each count, since a rare outcome may have none.
            level = (seen + 1) / (expected + 1)
            level_before = (happened[before].sum() + 1) / (probability[before].sum() + 1)
            # A fit that learnt from these rows has come up to half of the way, hence the square.
            moves = [level**2, level / level_before]
            # Where the count is as ever, it is the predictions that have moved.
            moves.append((seen + 1) / (happened[: stretch.start].mean() * stretch.rows + 1))
            has_moved = min(moves) > SURPRISE or max(moves) < 1 / SURPRISE
            rate = min(expected / stretch.rows, 1)
            by_chance = min(bdtr(seen, stretch.rows, rate), bdtrc(seen - 1, stretch.rows, rate))
            if has_moved and by_chance < ndtr(-STANDARD_ERRORS) and stretch.gap(often):
                looks = (
                    f"count as yes in {actual[now].sum():,.0f} rows, where the predictions add up "
                    f"to {figure(predicted[now].sum())}"
                )
                kind: BreakKind = "labels" if np.ptp(actual[now]) else "constant"
                return Break(stretch.start, kind, looks)
    return None


def _unrelated_outcomes(
    actual: np.ndarray, predicted: np.ndarray, starts: np.ndarray
) -> Break | None:
    """Find yes/no targets that have lost their correlation with the predictions, or reversed it."""
    pairs = np.column_stack([actual, pd.Series(predicted).rank()])
    # Its mean is 0 while the probabilities are true, and negative once they tell less.
    agreement = (actual - predicted) * (predicted - predicted.mean())
    for stretch in _stretches(agreement, starts):
        if not np.ptp(actual[stretch.start :]) or stretch.gap() >= 0:
            continue
        now, usual = (_correlation(part) for part in np.split(pairs, [stretch.start])[::-1])
        if now < usual / 2 and (usual - now) * math.sqrt(stretch.rows) > STANDARD_ERRORS:
            return Break(stretch.start, "unrelated", _OUT_OF_STEP.format(now, usual))
    return None


def _last_run(marked: np.ndarray, starts: np.ndarray) -> int | None:
    """Return where a last run of marked rows starts, if no stretch as long was even half marked."""
    in_run = starts[starts >= len(marked) - np.argmin(marked[::-1])]
    stretch = Stretch(marked.astype(float), int(in_run.min(initial=len(marked))))
    if SHORTEST_RUN <= stretch.rows <= stretch.start and stretch.earlier.max() < 0.5:
        return stretch.start
    return None


def _other_unit(numbers: np.ndarray, starts: np.ndarray) -> Break | None:
    """Find values whose size is twice, or half, that of every earlier stretch."""
    given = np.flatnonzero(np.nan_to_num(numbers))
    logs = np.log(np.abs(numbers[given]))
    for stretch in _stretches(logs, np.searchsorted(given, starts)):
        is_step = stretch.rows >= SHORTEST_RUN and abs(stretch.step) > math.log(2)
        if not (is_step and stretch.is_beyond_chance):
            continue
        now, before = logs[stretch.start :], logs[: stretch.start]
        # A unit scales every value alike. Values that merely near zero spread out as logarithms.
        is_scaled = now.std() < 2 * before.std()
        if is_scaled and abs(stretch.gap()) > math.log(2):
            factor = _rounded(math.exp(now.mean() - before[-stretch.rows :].mean()))
            looks = f"are about {factor:,g} times those before, as if in another unit"
            return Break(int(given[stretch.start]), "unit", looks, factor)
    return None


def _stretches(signal: np.ndarray, starts: np.ndarray) -> Iterator[Stretch]:
    """Yield the best change point for each doubling of the length, the clearest first.

    A stretch holds at most half of the rows, so that there is an earlier one to compare it with.
    """
    total = len(signal)
    starts = starts[(2 * starts >= total) & (starts < total)]
    if not len(starts):
        return
    lengths = total - starts
    excess = np.cumsum((signal - signal.mean())[::-1])[lengths - 1]
    clarity = np.abs(excess) / np.sqrt(lengths * starts.astype(float))
    doublings = np.split(np.arange(len(starts)), 1 + np.flatnonzero(np.diff(np.frexp(lengths)[1])))
    best = [at[clarity[at].argmax()] for at in doublings]
    for at in sorted(best, key=lambda at: -clarity[at]):
        yield Stretch(signal, int(starts[at]))


def _ratio(above: np.ndarray, below: np.ndarray, otherwise: float = 0) -> np.ndarray:
    return np.where(below > 0, above / np.where(below > 0, below, 1), otherwise)


def _correlation(pairs: np.ndarray) -> float:
    """Pearson's, of two columns; 0 where one does not vary."""
    return float(np.corrcoef(pairs.T)[0, 1]) if np.ptp(pairs, axis=0).all() else 0.0


def constant(values: np.ndarray, start: int) -> Break | None:
    """Say what the values from `start` on all are, unless they differ or there is only one."""
    last = values[start:]
    if np.ptp(last) or (len(last) == 1 and last[0] != 0):
        return None
    return Break(start, "constant" if last[0] else "zeros", f"are all {last[0]:,.10g}")


def _rounded(factor: float) -> float:
    return float(f"{factor:.2g}")

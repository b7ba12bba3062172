"""Steps in the level of many series, on a grid with a row for each and a column for each period.

A step is measured on a logarithmic scale with the season taken out, and in units of the series' own
usual step. It is *unprecedented* if it is well beyond the largest that the history usually has in
as many periods, in any series. So series that often jump, or stop, are allowed to.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fitgate.monitoring.change_point import likeliest_run
from fitgate.monitoring.limits import CLEAR_FACTOR

LENGTHS = (1, 3, 9, 27)  # The periods after a step that are averaged. A noisy series needs many.
MIN_HISTORY = 8  # Fewer steps do not show what is usual for a series.
MIN_STEP = 5  # In usual steps. That is four standard deviations of normal ones.
MIN_STEP_OVER_GAP = 3.5  # For one series, or the average of all. Steps that long have thin tails.
PRECEDENT_QUANTILE = 0.75  # Not the very largest, or one old mishap would excuse the next.
PRECEDENT_MARGIN = 1.5


@dataclass(frozen=True)
class Step:
    """A change of `size`, as a logarithm, in one row of the grid over a `run` of its columns."""

    series: int
    run: slice
    size: float


@dataclass(frozen=True)
class Levels:
    """The seasonally adjusted logarithms of some series. NaN is unknown.

    The columns from `first_new` on are new, and `gap` periods are missing before them.
    """

    values: np.ndarray
    first_new: int
    gap: int

    @classmethod
    def of(cls, grid: np.ndarray, periods: np.ndarray, season: int) -> "Levels":
        """Adjust a grid whose columns are these sorted `periods`. The history ends at period 0."""
        first_new = int(periods.searchsorted(1))
        past = grid[:, :first_new]
        # The inverse hyperbolic sine is a logarithm that is linear within `unit` of zero.
        is_count = (np.nan_to_num(past) % 1 == 0).all(axis=1)
        unit = np.maximum(0.01 * _mean(np.abs(past)), is_count)
        unit[~(_mean(np.abs(past)) > 0)] = np.nan
        logs = np.arcsinh(grid * (np.where(_mean(past) < 0, -1, 1) / unit)[:, None])
        gap = int(periods[first_new]) - 1 if first_new < len(periods) else 0
        plain = cls(logs, first_new, gap)
        if not 1 < season <= first_new // 2:
            return plain
        adjusted = cls(logs - _seasonal_indices(logs, first_new, periods % season), first_new, gap)
        helps = adjusted.usual_step(3) < plain.usual_step(3)
        return cls(np.where(helps[:, None], adjusted.values, logs), first_new, gap)

    def pooled(self, rows: np.ndarray) -> "Levels":
        """Return the one series that moves as these do on average."""
        moves = _mean(self._moves[rows].T)
        return replace(self, values=np.where(np.isnan(moves), np.nan, np.nancumsum(moves))[None])

    def usual_step(self, length: int, lead: int = 1) -> np.ndarray:
        """Return each series' mean absolute step in its history, over `lead` periods."""
        lead = min(lead, max(self.first_new // 2, 1))
        steps = np.abs(_steps(self.values[:, : self.first_new], length, lead))
        return np.where((~np.isnan(steps)).sum(axis=1) >= MIN_HISTORY, _mean(steps), np.nan)

    def unprecedented(self) -> list[Step]:
        """Return the first unprecedented step of each series that has one in the new periods."""
        found: dict[int, tuple[int, int, float]] = {}
        new = self.values.shape[1] - self.first_new
        for length in (length for length in LENGTHS if length <= min(new, self.first_new // 6)):
            steps = _steps(self.values, length)
            for series, at in zip(*np.nonzero(self._is_unprecedented(steps, length)), strict=True):
                start, size = self.first_new + int(at), steps[series, self.first_new + at]
                first, first_length, first_size = found.setdefault(series, (start, length, size))
                # A mean of several periods shows a step before it comes, so the largest dates it.
                is_same_step = length == first_length and start < first + length
                if start + length <= first or (is_same_step and size / first_size > 1):
                    found[series] = start, length, size
        return [self._extent(int(series), *found[series]) for series in sorted(found)]

    def _is_unprecedented(self, steps: np.ndarray, length: int) -> np.ndarray:
        """Mark the steps of the new columns that are large, and beyond the history's."""
        usual = self.usual_step(length)
        if np.isnan(usual).all():
            return np.zeros((0, 0), bool)
        # Few long steps fit into a history, so they count as no less than its noise would give.
        noise = self.usual_step(1) * math.sqrt((1 / length + 1 / (2 * length + 1)) * 3 / 4)
        # A series that has been calmer than most, or constant, may have been so by luck.
        floor = np.fmax(noise, max(np.nanmedian(usual) / 2, 0.01))
        scores = steps / np.maximum(usual, floor)[:, None]
        past, new = scores[:, : self.first_new - length + 1], scores[:, self.first_new :].copy()
        if self.gap:
            new[:, 0] /= np.fmax(self.usual_step(length, self.gap + 1) / usual.clip(min=floor), 1)
        window = min(new.shape[1], past.shape[1])
        least = MIN_STEP_OVER_GAP if self.gap and len(new) == 1 else MIN_STEP
        marks = np.zeros(new.shape, bool)
        for way in (1, -1):
            largest = sliding_window_view(np.nan_to_num(way * past).max(axis=0), window).max(axis=1)
            limit = PRECEDENT_MARGIN * np.quantile(largest, PRECEDENT_QUANTILE)
            marks |= way * new > max(limit, least)
        return np.asarray(marks & (np.abs(steps[:, self.first_new :]) > math.log(CLEAR_FACTOR)))

    def _extent(self, series: int, start: int, length: int, size: float) -> Step:
        """Return a step with the run of periods that are nearer to its level than to the old."""
        values = self.values[series]
        before = np.nanmean(values[start : start + length]) - size
        first = max(start - length + 1, self.first_new)
        evidence = np.nan_to_num((values[first:] - before) / size - 0.5)
        # It ends once the level has been back for good, whatever later steps there are.
        is_over = np.maximum.accumulate(np.cumsum(evidence)) - np.cumsum(evidence) > 2 * length
        run = likeliest_run(evidence[: is_over.argmax() if is_over[1:].any() else None], 0.01)
        run = slice(first + run.start, first + run.stop)
        return Step(series, run, float(np.nanmean(values[run][: max(length, 3)]) - before))

    @cached_property
    def _moves(self) -> np.ndarray:
        """Each value less the series' last known one, so that a series may come or go."""
        at = np.where(np.isnan(self.values), 0, np.arange(self.values.shape[1]))
        last = np.take_along_axis(self.values, np.maximum.accumulate(at, axis=1), axis=1)
        return np.asarray(self.values - np.hstack([last[:, :1], last[:, :-1]]))


def _steps(values: np.ndarray, length: int, lead: int = 1) -> np.ndarray:
    """Return the mean of `length` columns from each on, less that of some `lead` before it."""
    at = np.arange(values.shape[1])
    after = _window_means(values, at, at + length)
    after[:, max(len(at) - length + 1, 0) :] = np.nan
    return np.asarray(after - _window_means(values, at - lead - 2 * length, at - lead + 1))


def _window_means(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return each row's mean over some windows of columns; NaN where over half are unknown."""
    padded = np.pad(values, [(0, 0), (1, 0)], constant_values=np.nan)
    sums, counts = np.nancumsum(padded, axis=1), np.cumsum(~np.isnan(padded), axis=1)
    first, last = (ends.clip(0, values.shape[1]) for ends in (starts, stops))
    known = counts[:, last] - counts[:, first]
    means = (sums[:, last] - sums[:, first]) / np.maximum(known, 1)
    return np.where(2 * known >= stops - starts, means, np.nan)


def _seasonal_indices(logs: np.ndarray, first_new: int, phases: np.ndarray) -> np.ndarray:
    """Return each cell's seasonal index, by classical decomposition of the history.

    A cell is left out of its own index, or the history would seem calmer than new periods.
    """
    season, at = int(phases.max()) + 1, np.arange(first_new)
    starts = (at - season // 2).clip(0, max(first_new - season, 0))
    residuals = np.full(logs.shape, np.nan)
    past = logs[:, :first_new]
    residuals[:, :first_new] = past - _window_means(past, starts, starts + season)
    own, is_known = np.nan_to_num(residuals), ~np.isnan(residuals)
    sums, counts = np.zeros((2, season, len(logs)))
    np.add.at(sums, phases, own.T)
    np.add.at(counts, phases, is_known.T)
    sums, counts = sums[phases].T - own, counts[phases].T - is_known
    return np.asarray(sums / np.maximum(counts, 1))


def _mean(values: np.ndarray) -> np.ndarray:
    """Return each row's mean of what is known, or NaN."""
    known = (~np.isnan(values)).sum(axis=1)
    return np.where(known > 0, np.nansum(values, axis=1) / np.maximum(known, 1), np.nan)

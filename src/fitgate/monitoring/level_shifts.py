"""Level shifts in many time series, by moving-window differences of their logarithms.

A shift is the mean of a window of periods less that of about twice as many before it, after
seasonal adjustment. Its score is its size over the series' mean absolute shift. The critical value
is empirical: it comes from the largest scores in the history of all the series. So series that
often jump, or stop, are allowed to.

Every array of values has a row for each series and a column for each period. NaN is unknown.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fitgate.monitoring import thresholds
from fitgate.monitoring.calendar import LOG_OFFSET
from fitgate.monitoring.change_point import cusum_run

SHORT_WINDOW = 3  # Enough periods to average out some noise, and too few for a level to wander.
MIN_PAST_WINDOWS = 6  # Window lengths in the history: about as long as two separate shifts.
MIN_USUAL_SHIFT = 0.01  # As a log ratio, so that a constant series has a scale.
TIE_BREAK = 0.01  # As CUSUM's penalty: of two equally likely runs, take that which reaches an end.


@dataclass(frozen=True)
class LevelShift:
    """A change in the level of one series over a `run` of periods. `size` is a log ratio."""

    series: int
    run: slice
    size: float


class _Onset(NamedTuple):
    """Where a window showed a shift."""

    start: int
    window: int
    size: float


@dataclass(frozen=True)
class LogSeries:
    """The seasonally adjusted logarithms of some series."""

    values: np.ndarray
    history: int  # The number of periods before the new ones.
    gap: int  # How many periods are missing between the two.

    @classmethod
    def of(cls, values: np.ndarray, periods: np.ndarray, season: int) -> "LogSeries":
        """Transform values whose columns are these sorted `periods`. The history ends at period 0.

        The logarithm is the inverse hyperbolic sine, which is linear within one `unit` of zero. A
        series is seasonally adjusted only if that makes its shifts smaller.
        """
        history = int(periods.searchsorted(1))
        gap = int(periods[history]) - 1 if history < len(periods) else 0
        past = values[:, :history]
        mean_size, sign = _nanmean(np.abs(past)), np.where(_nanmean(past) < 0, -1, 1)
        is_count = (np.nan_to_num(past) % 1 == 0).all(axis=1)
        unit = np.maximum(LOG_OFFSET * mean_size, np.where(is_count, 1, 0))
        unit[~(mean_size > 0)] = np.nan
        plain = cls(np.arcsinh(values * (sign / unit)[:, None]), history, gap)
        if not 1 < season <= history // 2:
            return plain
        indices = _seasonal_indices(plain.values, history, periods % season)
        adjusted = replace(plain, values=plain.values - indices)
        helps = adjusted.usual_shift(SHORT_WINDOW) < plain.usual_shift(SHORT_WINDOW)
        return replace(plain, values=np.where(helps[:, None], adjusted.values, plain.values))

    def chained_mean(self, series: np.ndarray) -> "LogSeries":
        """Return the chain index of some series: it moves by the mean of their changes."""
        changes = _nanmean(self._changes[series].T)
        index = np.where(np.isnan(changes), np.nan, np.nancumsum(changes))
        return replace(self, values=index[None])

    def usual_shift(self, window: int, lead: int = 1) -> np.ndarray:
        """Return each series' mean absolute shift in its history, over `lead` periods."""
        lead = min(lead, max(self.history // 2, 1))
        shifts = np.abs(_shifts(self.values[:, : self.history], window, lead))
        has_enough = (~np.isnan(shifts)).sum(axis=1) >= thresholds.MIN_PAST_SHIFTS
        return np.where(has_enough, _nanmean(shifts), np.nan)

    def significant_shifts(self) -> list[LevelShift]:
        """Return the first significant shift of each series that has one in the new periods."""
        longest = min(self.values.shape[1] - self.history, self.history // MIN_PAST_WINDOWS)
        onsets: dict[int, _Onset] = {}
        for window in (window for window in thresholds.SHIFT_WINDOWS if window <= longest):
            shifts = _shifts(self.values, window)
            for series, at in np.argwhere(self._is_significant(shifts, window)).tolist():
                onset = _Onset(self.history + at, window, shifts[series, self.history + at])
                known = onsets.setdefault(series, onset)
                is_earlier = onset.start + window <= known.start
                # A window shows a shift before it begins, so the largest difference dates it.
                is_same_shift = window == known.window and onset.start < known.start + window
                if is_earlier or (is_same_shift and onset.size / known.size > 1):
                    onsets[series] = onset
        return [self._delimited(series, onsets[series]) for series in sorted(onsets)]

    def _is_significant(self, shifts: np.ndarray, window: int) -> np.ndarray:
        """Mark the new periods' shifts that are large, and whose score is over the critical one."""
        usual = self.usual_shift(window)
        if np.isnan(usual).all():
            return np.zeros((0, 0), bool)
        # Few long windows fit into a history, so a scale is no less than white noise would give.
        of_noise = self.usual_shift(1) * math.sqrt(_shift_variance(window) / _shift_variance(1))
        # A series that has been far calmer than most may have been so by luck.
        floor = np.fmax(of_noise, max(np.nanmedian(usual) / 2, MIN_USUAL_SHIFT))
        scale = np.maximum(usual, floor)
        scores = shifts / scale[:, None]
        past, new = scores[:, : self.history - window + 1], scores[:, self.history :].copy()
        if self.gap:  # The first shift then spans the gap, over which the series moves further.
            new[:, 0] /= np.fmax(self.usual_shift(window, self.gap + 1) / scale, 1)

        least: float = thresholds.MIN_SHIFT_SCORE
        if self.gap and len(new) == 1:
            least = thresholds.MIN_SHIFT_SCORE_OVER_GAP
        is_rise = new > max(_critical_score(past, new.shape[1]), least)
        is_fall = -new > max(_critical_score(-past, new.shape[1]), least)
        is_large = np.abs(shifts[:, self.history :]) > math.log(thresholds.NOTICEABLE_LEVEL_RATIO)
        return np.asarray((is_rise | is_fall) & is_large)

    def _delimited(self, series: int, onset: _Onset) -> LevelShift:
        """Find by CUSUM the run of periods that are nearer to the new level than to the old."""
        values, (start, window, size) = self.values[series], onset
        old_level = np.nanmean(values[start : start + window]) - size
        first = max(start - window + 1, self.history)
        nearness = np.nan_to_num((values[first:] - old_level) / size - 1 / 2)
        # Stop once the level has been back for four windows, whatever later shifts there are.
        sums = np.cumsum(nearness)
        is_over = np.maximum.accumulate(sums) - sums > 2 * window
        run = cusum_run(nearness[: is_over.argmax() if is_over.any() else None], TIE_BREAK)
        run = slice(first + run.start, first + run.stop)
        new_level = np.nanmean(values[run][: max(window, SHORT_WINDOW)])
        return LevelShift(series, run, float(new_level - old_level))

    @cached_property
    def _changes(self) -> np.ndarray:
        """Each value less the series' last known one, so that a series may come or go."""
        known_at = np.where(np.isnan(self.values), 0, np.arange(self.values.shape[1]))
        filled = np.take_along_axis(self.values, np.maximum.accumulate(known_at, axis=1), axis=1)
        return np.asarray(self.values - np.hstack([filled[:, :1], filled[:, :-1]]))


def _critical_score(past: np.ndarray, periods: int) -> float:
    """Return a score well above the largest that any series usually had in so many `periods`."""
    by_period = np.nan_to_num(past).max(axis=0)
    block_maxima = sliding_window_view(by_period, min(periods, len(by_period))).max(axis=1)
    usual_maximum = np.quantile(block_maxima, thresholds.PRECEDENT_QUANTILE)
    return float(thresholds.PRECEDENT_MARGIN * usual_maximum)


def _shifts(values: np.ndarray, window: int, lead: int = 1) -> np.ndarray:
    """Return the mean of `window` periods from each on, less that of 2 * window + 1 earlier ones.

    The last of those lies `lead` periods before it.
    """
    at = np.arange(values.shape[1])
    after = _window_means(values, at, at + window)
    after[:, max(len(at) - window + 1, 0) :] = np.nan
    before = _window_means(values, at - lead - 2 * window, at - lead + 1)
    return np.asarray(after - before)


def _shift_variance(window: int) -> float:
    """Return the variance of a shift in white noise of variance 1."""
    return 1 / window + 1 / (2 * window + 1)


def _window_means(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return each series' mean over some windows of periods; NaN where over half are unknown."""
    padded = np.pad(values, [(0, 0), (1, 0)], constant_values=np.nan)
    sums, counts = np.nancumsum(padded, axis=1), np.cumsum(~np.isnan(padded), axis=1)
    first, last = (ends.clip(0, values.shape[1]) for ends in (starts, stops))
    known = counts[:, last] - counts[:, first]
    means = (sums[:, last] - sums[:, first]) / np.maximum(known, 1)
    return np.where(2 * known >= stops - starts, means, np.nan)


def _seasonal_indices(logs: np.ndarray, history: int, phases: np.ndarray) -> np.ndarray:
    """Return each value's seasonal index, by classical additive decomposition of the history.

    A value is left out of its own index, or the history would seem calmer than new periods.
    """
    season, past = int(phases.max()) + 1, logs[:, :history]
    starts = (np.arange(history) - season // 2).clip(0, max(history - season, 0))
    detrended = np.full(logs.shape, np.nan)
    detrended[:, :history] = past - _window_means(past, starts, starts + season)
    own, is_known = np.nan_to_num(detrended), ~np.isnan(detrended)
    sums, counts = np.zeros((2, season, len(logs)))
    np.add.at(sums, phases, own.T)
    np.add.at(counts, phases, is_known.T)
    other_sums, other_counts = sums[phases].T - own, counts[phases].T - is_known
    return np.asarray(other_sums / np.maximum(other_counts, 1))


def _nanmean(values: np.ndarray) -> np.ndarray:
    """Return each row's mean of what is known, or NaN without NumPy's warning."""
    known = (~np.isnan(values)).sum(axis=1)
    return np.where(known > 0, np.nansum(values, axis=1) / np.maximum(known, 1), np.nan)

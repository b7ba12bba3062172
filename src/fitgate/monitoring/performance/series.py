"""A forecast's new errors series by series: which have failed and when, and which are missing."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from fitgate.evaluation.metric import Metric
from fitgate.monitoring import thresholds
from fitgate.monitoring.batch import Batch
from fitgate.monitoring.change_point import cusum_run, exponential_log_ratio
from fitgate.monitoring.degradation import Errors, RatioTest
from fitgate.monitoring.findings import MAX_LISTED_SLICES, Slice, Track
from fitgate.monitoring.performance.segments import added_error
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.reference import Reference
from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.series.panel import MIN_PERIODS_TO_END, ForecastSpec

MAX_TRACKS, TRACK_HORIZONS = 6, 4  # Charts on the page, and the least history that each shows.
RUN_PENALTY = 1  # Below CUSUM's usual one, as a series' failure often ends before the rows do.
MIN_PROMISE = 1e-6  # Of the largest new error, so that a backtest with no error can be divided by.


class SeriesErrors:
    """The `errors` of a forecast's scored rows, beside each series' errors in the backtest.

    A series is known by the hash of its keys. `mae` is that metric in the target's unit.
    """

    def __init__(
        self, spec: ForecastSpec, batch: Batch, errors: Errors, reference: Reference, mae: Metric
    ) -> None:
        self.spec, self.batch, self.mae = spec, batch, mae
        within_series = reference.statistics.within_series
        self.errors = replace(errors, dependence=within_series, group_size=spec.horizon)
        self.times = batch.rows[spec.time]
        self.periods = pd.factorize(spec.frequency.periods(self.times), sort=True)[0]
        self.series = hash_series(batch.rows, spec.series)
        by_series = self.times.groupby(self.series).indices
        self.rows_of = {int(key): rows for key, rows in by_series.items()}
        self.expected = reference.by_series(batch.steps, batch.error_inflation)
        maes = {key: self.expected[key].size for key in self.rows_of if key in self.expected}
        self.promised = pd.Series(maes, dtype=float)

    @cached_property
    def worst(self) -> dict[int, Slice]:
        """Every failed series, scored on the periods of its failure; then those that rose most."""
        failures, rows_by_period = self._failures(), np.bincount(self.periods)
        mean_mae = float(np.mean([expected.size for expected in self.expected.values()] or 0))
        added = sum(
            added_error(test, int(rows_by_period[np.unique(self.periods[rows])].sum()), mean_mae)
            for rows, test in failures.values()
        )
        matters, slices = bool(added >= thresholds.MIN_ADDED_ERROR), {}
        for key, (rows, test) in sorted(failures.items(), key=lambda item: -item[1][1].ratio):
            since, until = map(cell_text, self.times.iloc[rows].agg(["min", "max"]))
            label, promised = self._label(key), self.expected[key].size
            slices[key] = Slice.of(
                label, test, promised, is_worse=True, matters=matters, since=since, until=until
            )
        rises = pd.Series(self.errors.absolute).groupby(self.series).mean() - self.promised
        others = rises.drop(list(slices)).nlargest(max(MAX_LISTED_SLICES - len(slices), 0))
        for key in others.dropna().index:
            test = RatioTest(self.mae, self.errors[self.rows_of[key]], self.expected[key])
            slices[key] = Slice.of(self._label(key), test, test.expected.size, is_worse=False)
        return slices

    def tracks(self, history: pd.DataFrame) -> list[Track]:
        """Return the first few failed series, or else the worst, each with some of its history."""
        spec, tracks = self.spec, []
        failed = [key for key, part in self.worst.items() if part.is_worse]
        past_series = hash_series(history, spec.series)
        for key in (failed or list(self.worst))[:MAX_TRACKS]:
            rows = self.rows_of[key]
            new = self.batch.logged.iloc[rows].set_axis(["predicted", "lower", "upper"], axis=1)
            new = new.assign(actual=self.batch.actual[rows]).set_axis(self.times.iloc[rows])
            past = history[past_series == key].set_index(spec.time)[spec.target].dropna()
            past = past.sort_index().iloc[-max(len(rows), TRACK_HORIZONS * spec.horizon) :]
            both = pd.concat([past.to_frame("actual"), new.sort_index()])
            times = spec.frequency.positions(spec.frequency.periods(both.index.to_series()))
            values = both.to_dict("list")
            tracks.append(Track(label=self._label(key), times=list(times), values=values))
        return tracks

    def _failures(self) -> dict[int, tuple[np.ndarray, RatioTest]]:
        """Return the rows and the test of each series' worst run of periods, if it has failed.

        CUSUM finds the run, and the F test judges it, with Bonferroni's correction for all possible
        runs. Any run counts, and not only the last: a forecast that starts from newer true values
        soon follows a series to a wrong level. A shock that hit the median series too is allowed.
        """
        errors = self.errors.absolute
        floor = max(MIN_PROMISE * errors.max(), np.finfo(float).tiny)
        ratios = errors / self.promised.reindex(self.series).clip(lower=floor).to_numpy()
        peers = pd.Series(ratios).groupby(self.periods)
        has_peers = peers.transform("count") >= thresholds.MIN_PEER_SERIES
        common_shock = peers.transform("median").where(has_peers, 1).clip(lower=1).to_numpy()
        log_ratios = exponential_log_ratio(ratios / common_shock, thresholds.FAILED_SERIES_RATIO)

        possible_runs = max(len(errors) / thresholds.MIN_FAILED_PERIODS, 1)
        # To save time, skip a series whose large errors together could not be significant.
        upper_bounds = pd.Series(log_ratios.clip(min=0)).groupby(self.series).sum()
        failures = {}
        for key in map(int, upper_bounds.index[upper_bounds > np.log(possible_runs)]):
            rows = self.rows_of[key][np.argsort(self.periods[self.rows_of[key]], kind="stable")]
            rows = rows[cusum_run(log_ratios[rows], RUN_PENALTY)]
            expected = self.expected[key]
            # A series that seldom sells may have had no error by luck, so allow it one like these.
            mae = max(expected.size, errors[rows].max() / (expected.rows + 1))
            allowed = replace(expected, size=mae * common_shock[rows].mean())
            test = RatioTest(self.mae, self.errors[rows], allowed)
            if (
                len(rows) >= thresholds.MIN_FAILED_PERIODS
                and test.ratio >= thresholds.HARD_LIMIT_RATIO
                and test.is_significant(thresholds.DEGRADATION_ALPHA / possible_runs)
            ):
                failures[key] = rows, replace(test, expected=replace(expected, size=mae))
        return failures

    def _label(self, key: int) -> str:
        return self.spec.series_names(self.batch.rows.iloc[self.rows_of[key][:1]])[0]


def missing_series(spec: ForecastSpec, history: pd.DataFrame, new: Batch) -> list[str]:
    """Name the series that were running when the model shipped, and have no recent true value."""

    def recent_rows(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[rows[spec.target].notna()]
        periods = spec.frequency.periods(rows[spec.time])
        is_recent = periods > periods.max(initial=0) - MIN_PERIODS_TO_END
        rows = rows[is_recent | (spec.ends == "apart")]
        return rows.set_axis(hash_series(rows, spec.series))

    before, now = recent_rows(history), recent_rows(new.rows)
    absent = before[~before.index.duplicated() & ~before.index.isin(now.index)]
    return sorted(spec.series_names(absent)) if len(now) else []

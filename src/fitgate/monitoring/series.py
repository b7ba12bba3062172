"""A forecast's new errors series by series: which have failed and when, and which are missing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fitgate.evaluation.metric import Metric
from fitgate.monitoring.batch import Batch
from fitgate.monitoring.change_point import likeliest_run, rise_evidence
from fitgate.monitoring.degradation import HARD_LIMIT, LEVEL, ErrorRecord, Errors, Rise
from fitgate.monitoring.findings import Slice, Track
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.reference import Reference
from fitgate.monitoring.slices import MIN_ADDED_SHARE, MOST_SLICES, added_share, as_slice
from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.series.panel import LEAST_WAIT, ForecastSpec

SHORTEST_FAILURE = 3  # Periods. One or two bad ones are an event, which no retraining mends.
LEAST_PEERS = 5  # The median of fewer series does not show what happened to them all.
SOUGHT_RISE = 3  # The scan for a failure is sharpest for errors of this many times the promise.
MOST_TRACKS = 6  # Charts on the page.


@dataclass(frozen=True)
class SeriesErrors:
    """The errors `now` of the judged rows `known`, beside each series' errors in the backtest."""

    spec: ForecastSpec
    known: Batch
    now: Errors
    reference: Reference
    mae: Metric  # In the target's unit.

    @cached_property
    def worst(self) -> dict[int, Slice]:
        """Every series that has failed, and then some whose MAE rose most; by their keys' hash.

        A failed series is scored on the periods in which it failed.
        """
        failures = self._failures()
        mae = np.mean([expected.size for expected in self._expected.values()] or 0)
        added = sum(
            added_share(rise, self._rows_during(rows), float(mae))
            for rows, rise in failures.values()
        )
        parts = {}
        for key, (rows, rise) in sorted(failures.items(), key=lambda item: -item[1][1].ratio):
            since, until = map(cell_text, self._times.iloc[rows].agg(["min", "max"]))
            part = as_slice(self._label(key), rise, self._expected[key].size, True)
            parts[key] = part.model_copy(
                update={"matters": bool(added >= MIN_ADDED_SHARE), "since": since, "until": until}
            )
        new = pd.Series(self._sizes).groupby(self._series).mean()
        risen = (new - self._promised).drop(list(parts)).nlargest(max(MOST_SLICES - len(parts), 0))
        for key in risen.dropna().index:
            rise = Rise(self.mae, self._errors_of(self._rows[key]), self._expected[key])
            parts[key] = as_slice(self._label(key), rise, rise.expected.size, False)
        return parts

    def tracks(self, history: pd.DataFrame, keys: Sequence[int]) -> list[Track]:
        """Return the first few of these series, each with some of its history."""
        spec, tracks = self.spec, []
        past_series = hash_series(history, spec.series)
        for key in keys[:MOST_TRACKS]:
            rows = self._rows[key]
            new = self.known.logged.iloc[rows].set_axis(["predicted", "lower", "upper"], axis=1)
            new = new.assign(actual=self.known.actual[rows]).set_axis(self._times.iloc[rows])
            past = history[past_series == key].set_index(spec.time)[spec.target].dropna()
            past = past.sort_index().iloc[-max(len(rows), 4 * spec.horizon) :]
            both = pd.concat([past.to_frame("actual"), new.sort_index()])
            times = spec.frequency.positions(spec.frequency.periods(both.index.to_series()))
            values = both.to_dict("list")
            tracks.append(Track(label=self._label(key), times=list(times), values=values))
        return tracks

    def _failures(self) -> dict[int, tuple[np.ndarray, Rise]]:
        """Return the rows of each series' worst run of periods, where it is worse beyond chance.

        Any run counts, and not only the last: a forecast that starts from newer true values soon
        follows a series to a wrong level. What hit the typical series too is no failure of one.
        """
        floor = 1e-6 * self._sizes.max() + 1e-300
        ratios = pd.Series(
            self._sizes / self._promised.reindex(self._series).clip(lower=floor).to_numpy()
        )
        peers = ratios.groupby(self._periods)
        typical = peers.transform("median").where(peers.transform("count") >= LEAST_PEERS, 1)
        typical = typical.clip(lower=1).to_numpy()
        evidence = rise_evidence(ratios.to_numpy() / typical, SOUGHT_RISE)
        tests = max(len(self._sizes) / SHORTEST_FAILURE, 1)
        # Only a series whose large errors add up to this much can pass the test.
        most = pd.Series(evidence.clip(min=0)).groupby(self._series).sum()
        failures = {}
        for key in map(int, most.index[most > np.log(tests)]):
            rows = self._rows[key][np.argsort(self._periods[self._rows[key]], kind="stable")]
            rows = rows[likeliest_run(evidence[rows], preference=1)]
            errors, expected = self._errors_of(rows), self._expected[key]
            # A backtest with no error, as of a series that seldom sells, was one error from this.
            size = max(expected.size, self._sizes[rows].max() / (expected.rows + 1))
            rise = Rise(self.mae, errors, replace(expected, size=size * typical[rows].mean()))
            is_failure = len(rows) >= SHORTEST_FAILURE and rise.ratio >= HARD_LIMIT
            if is_failure and rise.is_significant(LEVEL / tests):
                failures[key] = rows, Rise(self.mae, errors, replace(expected, size=size))
        return failures

    def _errors_of(self, rows: np.ndarray) -> Errors:
        dependence = self.reference.statistics.within_series
        return replace(self.now[rows], dependence=dependence, group_size=self.spec.horizon)

    def _rows_during(self, rows: np.ndarray) -> int:
        """Count the rows of all series in the periods of these."""
        return int(self._rows_by_period[np.unique(self._periods[rows])].sum())

    def _label(self, key: int) -> str:
        return self.spec.series_names(self.known.rows.iloc[self._rows[key][:1]])[0]

    @cached_property
    def _expected(self) -> dict[int, ErrorRecord]:
        return self.reference.by_series(self.known.steps, self.known.growth)

    @cached_property
    def _promised(self) -> pd.Series:
        """The expected MAE of each series that has both new rows and a backtest."""
        sizes = {key: self._expected[key].size for key in self._rows if key in self._expected}
        return pd.Series(sizes, dtype=float)

    @cached_property
    def _series(self) -> np.ndarray:
        return hash_series(self.known.rows, self.spec.series)

    @cached_property
    def _rows(self) -> dict[int, np.ndarray]:
        groups = pd.Series(self._series).groupby(self._series).indices
        return {int(key): rows for key, rows in groups.items()}

    @property
    def _times(self) -> pd.Series:
        return self.known.rows[self.spec.time]

    @cached_property
    def _periods(self) -> np.ndarray:
        """Each row's period, counted among those that have rows."""
        return np.asarray(pd.factorize(self.spec.frequency.periods(self._times), sort=True)[0])

    @cached_property
    def _rows_by_period(self) -> np.ndarray:
        return np.bincount(self._periods)

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.asarray(np.abs(self.now.predicted - self.now.actual.values))


def missing_series(spec: ForecastSpec, history: pd.DataFrame, new: Batch) -> list[str]:
    """Name the series that were running when the model shipped, and have no recent true value."""

    def running(rows: pd.DataFrame, periods: int) -> pd.DataFrame:
        valued = rows[rows[spec.target].notna()]
        at = spec.frequency.periods(valued[spec.time])
        is_recent = (at > at.max(initial=0) - periods) | (spec.ends == "apart")
        last = valued[is_recent]
        return last.set_axis(hash_series(last, spec.series))

    then, now = running(history, LEAST_WAIT), running(new.rows, LEAST_WAIT)
    absent = then[~then.index.duplicated() & ~then.index.isin(now.index)]
    return sorted(spec.series_names(absent)) if len(now) else []

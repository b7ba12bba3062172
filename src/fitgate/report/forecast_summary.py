"""What is forecast, and how far off it is beside repeating the past: a forecast's opening."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.scores import Scorecard
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.promotion.outcome import Outcome
from fitgate.report.reported_model import ReportedModel, best_candidate
from fitgate.runtime.errors import count
from fitgate.runtime.series.features import ORIGIN
from fitgate.runtime.series.forecaster import with_given_times
from fitgate.runtime.times.frequency import moment

# The first of these that was scored is what a forecast is shown beside.
BASELINE_WORDS = {
    "baseline_seasonal": "repeating last season",
    "baseline_naive": "repeating the last value",
}


@dataclass(frozen=True)
class ForecastSummary:
    """A candidate's backtest beside a baseline's, in the words that every view opens with.

    Attributes
    ----------
    candidate
        The reported model or, if that is a champion with no backtest on this table, today's best.
    label
        What to call the candidate.
    metric
        The name of the selection metric.
    """

    comparison: Comparison
    dataset: SeriesDataset
    candidate: str
    label: str
    baseline: str
    metric: str

    @classmethod
    def of(cls, outcome: Outcome, reported: ReportedModel) -> "ForecastSummary | None":
        """Return None unless the project is a forecast."""
        comparison, decision = outcome.comparison, outcome.decision
        if not isinstance(comparison.dataset, SeriesDataset):
            return None
        candidate = label = reported.name
        if reported.card is None:
            candidate = best_candidate(outcome)
            label = f"today's {candidate}"
        baseline = next(name for name in BASELINE_WORDS if name in comparison.fits)
        return cls(comparison, comparison.dataset, candidate, label, baseline, decision.metric)

    @property
    def guess(self) -> str:
        """What the baseline does, such as "repeating last season"."""
        return BASELINE_WORDS[self.baseline]

    @property
    def guess_explained(self) -> str:
        """The same, with how long ago a season is, for where it first appears."""
        ago = f" (the value {self._span(self.dataset.spec.season)} before)"
        return self.guess + (ago if self.baseline == "baseline_seasonal" else "")

    @property
    def sentences(self) -> list[str]:
        return [self.task, self.errors, *filter(None, [self.warning])]

    @property
    def task(self) -> str:
        """A sentence on what is forecast: how many series, how often and how far ahead."""
        spec, panel = self.dataset.spec, self.dataset.panel
        keys = f" by {' and '.join(spec.series)}" if spec.series else ""
        return (
            f"Forecasts are of {spec.target} in {len(panel.keys):,} series{keys}, "
            f"every {spec.frequency}, up to {self._span(spec.horizon)} ahead."
        )

    @property
    def errors(self) -> str:
        """A sentence on the mean error on the folds and on the test, each beside the baseline's."""
        (cv, their_cv), (test, their_test) = (self.scores(part, "mae") for part in ("cv", "test"))
        folds = "On the folds (trial forecasts of earlier periods)"
        last = self._span(self.dataset.spec.horizon).removeprefix("1 ")
        if self.candidate == self.baseline:
            return (
                f"{folds}, {self.guess_explained} misses by {cv} on average; on the test (the "
                f"last {last}), it misses by {test}."
            )
        return (
            f"{folds}, {self.label} misses by {cv} on average, against {their_cv} for "
            f"{self.guess_explained}; on the test (the last {last}), it misses by {test}, against "
            f"{their_test}."
        )

    @property
    def warning(self) -> str | None:
        """A sentence if the baseline did better on the test, by MAE or by the selection metric.

        The gate weighs the folds and the test together, so such a model can pass it.
        """
        lost = []
        for name in dict.fromkeys(["mae", self.metric]):
            metric = self.comparison.metrics[name]
            ours, theirs = (card.test[name] for card in self._cards)
            if ours is None or theirs is None or metric.sign * (ours - theirs) <= 0:
                continue
            shown, their_shown = self.scores("test", name)
            if shown != their_shown:
                lost.append(f"{metric.label} {shown} against {their_shown}")
        if not lost:
            return None
        return f"On the test, {self.label} did worse than {self.guess}: {'; '.join(lost)}."

    @property
    def origins(self) -> int:
        """How many origins the folds were forecast from. The test has one more."""
        return int(self.dataset.rows[ORIGIN].iloc[self.dataset.split.scored()[0]].nunique())

    @property
    def test_periods(self) -> str:
        """The test's first and last time, or a description where each series has its own."""
        spec, panel = self.dataset.spec, self.dataset.panel
        if np.ptp(panel.first):
            return f"the last {count(spec.horizon, 'period')} of each series"
        last = panel.first[0] + panel.present
        ends = written_times(self.dataset, np.array([last - spec.horizon + 1, last]))
        return " to ".join(dict.fromkeys(ends))

    def scores(self, part: str, name: str) -> list[str]:
        """Return the candidate's score and the baseline's on "cv" or "test", as text."""
        metric = self.comparison.metrics[name]
        return [metric.show(card.values[part][name]) for card in self._cards]

    def _span(self, periods: int) -> str:
        """Return a time such as "6 weeks". A period such as "15 minutes" has no plural."""
        period = str(self.dataset.spec.frequency)
        return count(periods, "period" if period[0].isdecimal() else period)

    @property
    def _cards(self) -> list[Scorecard]:
        return [self.comparison.scores.candidates[n] for n in (self.candidate, self.baseline)]


def given_times(dataset: SeriesDataset, periods: np.ndarray, *, as_written: bool) -> pd.Series:
    """Return the times of these periods in the form that the table's came in."""
    spec = dataset.spec
    typed = pd.DataFrame({spec.time: spec.frequency.times(periods)})
    return with_given_times(typed, spec, dataset.schema, as_written=as_written)[spec.time]


def written_times(dataset: SeriesDataset, periods: np.ndarray) -> list[str]:
    """Return the times of these periods as the table writes them, such as "2024Q1"."""
    times = given_times(dataset, periods, as_written=True)
    return list(map(str if dataset.spec.frequency.is_within_a_day else moment, times))

"""A close look at one model's held-out errors: plots, worst rows, segments and features."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fitgate.evaluation import diagnostics
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.figures import titled
from fitgate.evaluation.segments import Grouping, Segment
from fitgate.report import drawing, findings, wording
from fitgate.report.findings import Finding
from fitgate.report.reported_model import ReportedModel
from fitgate.report.worst_rows import Row, worst_rows, worst_rows_of
from fitgate.runtime.cells.text import find_column
from fitgate.runtime.privacy import inner_range

DOTS, RIVALS_DOTS = 2000, 600  # In one plot. They keep the page small for any number of rows.
MOST_FEATURES = 12
MIN_IMPORTANCE = 1e-7  # Of the target's size. float32 cannot tell a smaller one from none.
MOST_SEGMENT_COLUMNS = 200  # Searched for a weak segment, on about this many rows:
SEARCHED_ROWS = 20_000


@dataclass(frozen=True)
class Inspection:
    """What the section "A closer look" shows of one model.

    A candidate too far down the leaderboard to be drawn has only `reported`.

    Attributes
    ----------
    held_out, sampled
        How many rows it has a held-out prediction for and, of a large table, on how many of them
        its plots and segments rest.
    importances
        The rise in the error when each feature is shuffled, the largest first.
    chosen
        The parameters that training chose for it.
    """

    reported: ReportedModel
    held_out: int = 0
    sampled: int = 0
    findings: list[Finding] = field(default_factory=list)
    plots: dict[str, drawing.Plot] = field(default_factory=dict)
    worst: list[Row] = field(default_factory=list)
    segments: dict[str, list[Segment]] = field(default_factory=dict)
    importances: list[tuple[str, float]] = field(default_factory=list)
    chosen: dict[str, Any] = field(default_factory=dict)

    @property
    def weakest(self) -> list[tuple[str, Segment]]:
        """The weak segment that is furthest off, then each other column's that holds most error.

        If none is weak, it is just the segment that is furthest off.
        """
        split = {column: parts for column, parts in self.segments.items() if len(parts) > 1}
        every = [(column, part) for column, parts in split.items() for part in parts]
        weak = sorted((pair for pair in every if pair[1].is_weak), key=lambda p: p[1].excess)
        named = [pair for pair in weak or every if not pair[1].is_merged] or weak
        if not named:
            return []
        first = max(named, key=lambda pair: pair[1].off_by)
        others = [pair for pair in dict(weak).items() if pair[0] != first[0]]
        return [first, *sorted(others, key=lambda pair: -pair[1].excess)]


@dataclass(frozen=True)
class Inspector:
    """Inspects each model by the same segments, chosen for `main`, so that they compare."""

    comparison: Comparison
    main: ReportedModel

    def inspect(self, reported: ReportedModel, dots: int) -> Inspection:
        """Inspect a model's held-out errors, with about `dots` rows in each plot."""
        comparison, sample = self.comparison, self.comparison.sample
        rows = reported.predicted_rows()
        if not len(rows):
            return Inspection(reported)
        judged = reported.representative_rows(sample.dataset.split)
        missed = reported.predicted[judged] - sample.actuals.values[judged]
        weights = sample.actuals[judged].weights
        return Inspection(
            reported,
            held_out=len(comparison.dataset.split.held_out()) if reported.card else len(rows),
            sampled=len(rows) if comparison.is_large else 0,
            findings=findings.cautions(reported, comparison) + findings.patterns(reported, sample),
            plots=self.plots(reported, dots),
            worst=self._worst_rows(reported),
            segments={
                name: grouping.segments(missed, weights, judged)
                for name, grouping in self._groupings.items()
                if len(judged)
            },
            importances=self.leading_features(reported),
            chosen=comparison.fit_cache.entry(comparison.fits[reported.name]).chosen
            if reported.card
            else {},
        )

    def plots(self, reported: ReportedModel, dots: int) -> dict[str, drawing.Plot]:
        """Return the plots of a model's held-out errors by name, with about `dots` rows in each."""
        sample, rows = self.comparison.sample, reported.predicted_rows()
        dataset = sample.dataset
        scale, unit = wording.factor(reported.target), reported.target.unit
        actual = scale * sample.actuals.values[rows]
        predicted = scale * reported.predicted[rows]
        if dataset.target_kind.classes:
            bins = diagnostics.calibration(sample.actuals[rows], predicted)
            return {"calibration": drawing.calibration(bins)} if len(bins) else {}
        errors, worst = predicted - actual, self._worst_rows(reported)[::-1]
        shown = drawing.dotted_rows(errors, dots)
        # The marked dots come last. A sample lacks those rows, so they are taken from the list.
        added = worst if self.comparison.is_large else []

        def dots_of(values: np.ndarray, name: str, factor: float = scale) -> np.ndarray:
            more = np.array([factor * row[name] for row in added]).astype(values.dtype)
            return np.append(values[shown], more)

        heights, marked = dots_of(predicted, "predicted"), len(worst)
        along = ("Errors against the prediction", titled("predicted", unit), heights)
        if key := dataset.time:
            times = dataset.rows[key].to_numpy()  # A lone time would be read off the axis.
            drawn = dots_of(times[rows], "time", 1).clip(*inner_range(times))
            along = ("Errors over time", "time", drawn)
        return {
            "predicted": drawing.against_actual(dots_of(actual, "actual"), heights, marked, unit),
            "errors": drawing.errors_along(*along, dots_of(errors, "error"), marked, unit),
            "histogram": drawing.distribution(errors, unit),
        }

    def leading_features(self, reported: ReportedModel) -> list[tuple[str, float]]:
        """Return the few features that a model leans on most, with their importances."""
        rises = self._importances(reported)
        least = MIN_IMPORTANCE * np.abs(self.comparison.sample.actuals.values).mean()
        return list(rises[rises > least].head(MOST_FEATURES).items())

    def _worst_rows(self, reported: ReportedModel) -> list[Row]:
        if reported.card is None:
            return worst_rows_of(self.comparison.sample, reported.predicted)
        return worst_rows(self.comparison, reported.name)

    def _importances(self, reported: ReportedModel) -> pd.Series:
        """A champion that is not among today's fits has none."""
        if reported.card is None:
            return pd.Series(dtype=float)
        return self.comparison.importances(reported.name)

    @cached_property
    def _features(self) -> list[str]:
        """The columns that errors can be broken down by, the most important first."""
        columns, ranked = self.comparison.dataset.segment_columns, self._importances(self.main)
        return sorted(columns, key=lambda name: -ranked.get(name, 0))

    @cached_property
    def _groupings(self) -> dict[str, Grouping]:
        """The segments of `evaluate.segments`, or of three important and two weak columns."""
        rows, asked = self.comparison.sample.dataset.rows, self.comparison.evaluate.segments
        names = [find_column(name, rows.columns, "evaluate.segments") for name in asked]
        names = names or [*self._features[:3], *self._weak_columns(self._features[3:])[:2]]
        return {name: self._grouping(name) for name in names}

    def _grouping(self, name: str) -> Grouping:
        """Group by a column. A time split judges only its test rows, so times are cut there."""
        dataset = self.comparison.sample.dataset
        values = dataset.rows[name]
        if dataset.split.forward and (values.dtype.kind == "M" or name == dataset.time):
            values = values.where(np.isin(np.arange(len(values)), dataset.split.test))
        units = {column.name: column.unit for column in dataset.schema.features}
        return Grouping.of(values, dataset.target_kind, units.get(name, ""))

    def _weak_columns(self, names: list[str]) -> list[str]:
        """Return those of these columns that have a weak segment, the worst first."""
        dataset = self.comparison.sample.dataset
        rows = self.main.representative_rows(dataset.split)
        rows = rows[:: 1 + len(rows) // SEARCHED_ROWS]
        actual, found = self.comparison.sample.actuals[rows], {}
        errors = self.main.predicted[rows] - actual.values
        for name in names[:MOST_SEGMENT_COLUMNS]:
            grouping = Grouping.of(dataset.rows[name].iloc[rows], dataset.target_kind)
            parts = grouping.segments(errors, actual.weights)
            found[name] = max((part.excess for part in parts if part.is_weak), default=0)
        return sorted(filter(found.get, found), key=lambda name: -found[name])

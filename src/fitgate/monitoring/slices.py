"""New errors by period and by segment, each beside its own reference score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fitgate.evaluation.metric import Metric
from fitgate.monitoring.change_point import likeliest_run, rise_evidence
from fitgate.monitoring.degradation import (
    HARD_LIMIT,
    HARMLESS,
    LARGE,
    LEAST_ROWS,
    LEVEL,
    ErrorRecord,
    Errors,
    Rise,
    is_too_high,
)
from fitgate.monitoring.findings import ComparedScore, Slice
from fitgate.monitoring.profile import Profile
from fitgate.monitoring.reference_metrics import ReferenceMetrics
from fitgate.monitoring.summaries import BELOW, BEYOND, BLANK, OWN, Summary
from fitgate.runtime.errors import quote
from fitgate.runtime.privacy import MIN_ROWS

MOST_PERIODS = 24  # Two years by month.
MOST_SLICES = 12  # Of weeks, series or rarer labels, in one table of the page.
SEGMENTS = 3  # Columns to show the errors by, unless `evaluate.segments` names them.
SEARCHED_ROWS = 50_000  # Enough to find a segment that matters, in any column.
# Segments or series matter if they add this share to the errors, as one in fifty does when its
# errors double.
MIN_ADDED_SHARE = 0.02


def by_period(
    now: Errors, moments: pd.Series, reference: ReferenceMetrics
) -> tuple[list[Slice], str | None]:
    """Score each period, and name the one from which the errors have been too high, if any.

    `moments` are the rows' times. Every period is held to the reference score of all rows.
    """
    codes, labels = pd.factorize(_periods(moments), sort=True)
    firsts, weeks = zip(*(str(label).partition("/")[::2] for label in labels), strict=True)
    labels = [f"week of {first}" for first in firsts] if any(weeks) else firsts
    level, promised = LEVEL / len(labels), reference.errors.score(reference.tested[0])
    by_metric = [reference.rises(now[codes == at]) for at in range(len(labels))]
    periods = [
        as_slice(label, own[0], promised, is_too_high(own, level))
        for label, own in zip(labels, by_metric, strict=True)
    ]
    rows, ratios = np.array([(len(own[0].now), own[0].ratio) for own in by_metric]).T
    run = likeliest_run(rows * rise_evidence(ratios, max(ratios[-1], LARGE)))
    start = run.start
    lasts = run.stop == len(labels) and ratios[-1] > HARMLESS
    if not (lasts and is_too_high(reference.rises(now[codes >= start]), level)):
        return periods, None
    # The rows may begin in the middle of a week.
    return periods, f"{moments[codes == start].min():%Y-%m-%d}" if any(weeks) else firsts[start]


def by_segment(
    now: Errors, rows: pd.DataFrame, reference: ReferenceMetrics, profile: Profile, moved: list[str]
) -> dict[str, list[Slice]]:
    """Score each bin of a few columns against its own held-out MAE.

    Unless `evaluate.segments` names the columns, all are searched for a segment that has failed.
    """
    then = reference.errors.unweighted()
    names = [name for name in profile.segments or _by_interest(profile, moved) if name in rows]
    summaries = [profile.columns[name] for name in names]
    tests = sum(summary.bin_count + len(summary.rarer) for summary in summaries)
    mae = reference.metrics["mae"]
    segments = Segments(now, rows, then, then.record(mae), LEVEL / max(tests, 1), mae)
    if not profile.segments:
        every = np.arange(0, len(now), 1 + len(now) // SEARCHED_ROWS)
        sample = replace(segments, now=now[every], rows=rows.iloc[every])
        summaries = sorted(summaries, key=sample.surprise, reverse=True)[:SEGMENTS]
    return {summary.name: segments.scored(summary) for summary in summaries}


@dataclass(frozen=True)
class Segments:
    """The new errors `now` of some `rows`, to be cut by the bins of a column.

    A bin's held-out MAE is unweighted, as `then` and `whole` are. `level` is that of each test.
    """

    now: Errors
    rows: pd.DataFrame
    then: Errors
    whole: ErrorRecord
    level: float
    mae: Metric  # In the target's unit.

    def surprise(self, summary: Summary) -> float:
        """Return how much has failed. It is most for a column that holds a failure in one bin."""
        failed = (rise for _, at, rise in self._bins(summary) if self._has_failed(at, rise))
        return sum(len(r.now) * float(rise_evidence(np.array(r.ratio), r.ratio)) for r in failed)

    def scored(self, summary: Summary) -> list[Slice]:
        """Return a column's segments. A rarer label is among them only if it is worse."""
        bins, parts = list(self._bins(summary)), []
        failed = {label: rise for label, at, rise in bins if self._has_failed(at, rise)}
        added = sum(added_share(rise, len(self.now), self.whole.size) for rise in failed.values())
        matter = failed if added >= MIN_ADDED_SHARE and len(self.now) >= LEAST_ROWS else {}
        rarer = set(map(quote, summary.rarer))
        for label, _, rise in bins:
            if (is_worse := self._is_worse(rise)) or label not in rarer:
                promised = rise.expected.size if rise.expected.rows else None
                part = as_slice(label, rise, promised, is_worse)
                parts.append(part.model_copy(update={"matters": label in matter}))
        return parts

    def _is_worse(self, rise: Rise) -> bool:
        return rise.expected.rows > 0 and rise.is_significant(self.level)

    def _has_failed(self, rows: np.ndarray, rise: Rise) -> bool:
        """Whether it is worse by HARD_LIMIT, and not only in rows of little weight."""
        if rise.ratio < HARD_LIMIT or not self._is_worse(rise):
            return False
        return replace(rise, now=self.now[rows]).ratio >= HARD_LIMIT

    def _bins(self, summary: Summary) -> Iterator[tuple[str, np.ndarray, Rise]]:
        """Yield the name, rows and errors of each bin that has MIN_ROWS, beside those expected."""
        values, now = self.rows[summary.name], self.now.unweighted()
        bins = summary.bins(values)
        for at in [BELOW, *range(OWN, summary.bin_count), BEYOND, BLANK]:
            if len(rows := np.flatnonzero(bins == at)) >= MIN_ROWS:
                expected = self._expected(summary.errors[at], summary.shares[at])
                yield summary.bin_name(at), rows, self._rise(now[rows], expected)
        by_label = values.groupby(values, observed=True).indices if summary.rarer else {}
        for label, rows in by_label.items():
            if len(rows) >= MIN_ROWS and (known := summary.rarer.get(label)):
                yield quote(label), rows, self._rise(now[rows], self._expected(*known))

    def _rise(self, now: Errors, expected: ErrorRecord) -> Rise:
        """Return a bin's errors beside those expected, which may have been small by luck."""
        least = self.then.actual.target_kind.min_expected_mae(now.predicted)
        return Rise(self.mae, now, replace(expected, size=max(expected.size, least)))

    def _expected(self, mae: float | None, share: float) -> ErrorRecord:
        """Return a bin's expectation. It rests on 0 rows where too few were held out to tell."""
        then = self.then
        if mae is None:  # Rows of a sort that training never had are held to the whole's promise.
            return replace(self.whole, rows=0) if share else self.whole
        rows = then.dependence.effective_size(max(1, round(share * len(then))), then.group_size)
        return replace(self.whole, size=mae, rows=rows)


def as_slice(label: str, rise: Rise, promised: float | None, is_worse: bool) -> Slice:
    errors = rise.now
    interval = rise.interval if len(errors) >= LEAST_ROWS or is_worse else None
    return Slice(
        label=label,
        rows=len(errors),
        score=ComparedScore.of(rise.metric, errors.score(rise.metric), interval, promised),
        bias=errors.actual.mean(errors.predicted - errors.actual.values),
        is_worse=is_worse,
    )


def added_share(rise: Rise, rows: int, mae: float) -> float:
    """Return the share that a part adds to the errors of `rows` rows with this expected MAE.

    A small series fails as a large one does, so it counts for no less than its share of the rows.
    """
    weight = max(1, rise.expected.size / mae) if mae else 1
    return (rise.ratio - 1) * weight * len(rise.now) / rows


def _by_interest(profile: Profile, moved: Sequence[str]) -> list[str]:
    """Return the inputs that moved, then the others by how much their bins' held-out MAE varies."""
    usable = {n: s for n, s in profile.columns.items() if s.kind != "text" and not s.is_clock}
    by_variance = sorted(usable, key=lambda name: -_variance_of_mae(usable[name]))
    return [name for name in dict.fromkeys([*moved, *by_variance]) if name in usable]


def _variance_of_mae(summary: Summary) -> float:
    errors, shares = np.array(summary.errors, float), np.array(summary.shares)
    known = ~np.isnan(errors) & (shares > 0)
    return float(np.cov(errors[known], aweights=shares[known], ddof=0)) if known.any() else 0


def _periods(moments: pd.Series) -> pd.Series:
    """Return each row's period: the shortest kind of which there are few, with rows to score."""
    most = int(np.clip(len(moments) // LEAST_ROWS, 2, MOST_PERIODS))
    if moments.dtype.kind != "M":
        if moments.nunique() > most:
            ends = moments.groupby(pd.qcut(moments, most, duplicates="drop")).transform("max")
            *ends_before, _ = ends.astype("category").cat.categories
            names = [f"up to {end:.15g}" for end in ends_before]
            last = f"above {ends_before[-1]:.15g}" if names else "all"
            return ends.astype("category").cat.rename_categories([*names, last])
        return moments.astype("category").cat.rename_categories("{:.15g}".format)
    days = pd.Series(moments.dt.normalize().dropna().unique())
    for length in "DWMQY":
        if days.dt.to_period(length).nunique() <= (
            min(most, MOST_SLICES) if length == "W" else most
        ):
            break
    return moments.dt.to_period(length)

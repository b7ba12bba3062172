"""New errors by period, by segment and by series, each beside its own reference score."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fitgate.config import Cost
from fitgate.evaluation.metric import Metric
from fitgate.evaluation.metrics import metric_table
from fitgate.monitoring.degradation import LEAST_ROWS, MARGIN, Errors
from fitgate.monitoring.findings import ComparedScore, Slice
from fitgate.monitoring.profile import Profile, hash_series
from fitgate.monitoring.reference import Reference
from fitgate.monitoring.summaries import BELOW, BEYOND, BLANK, OWN, Summary

MOST_PERIODS = 24  # Two years by month.
MOST_SLICES = 12  # Of weeks or of series, in one table of the page.
SEGMENTS = 3  # Columns to break the errors down by, unless `evaluate.segments` names them.
WIDEN = 1.5  # From about two standard errors to three, since many slices are tested at once.
_METRICS = metric_table(Cost())


def by_period(now: Errors, moments: pd.Series, metric: Metric, then: Errors) -> list[Slice]:
    """Score each period against the reference score of all rows. `moments` are the rows' times."""
    periods, promised = _periods(moments.reset_index(drop=True).dropna()), then.score(metric)
    return [
        _slice(str(period), metric, now[rows.index.to_numpy()], promised, then.effective_size)
        for period, rows in periods.groupby(periods, observed=True)
    ]


def by_segment(
    now: Errors, then: Errors, rows: pd.DataFrame, profile: Profile, moved: Sequence[str]
) -> dict[str, list[Slice]]:
    """Score each bin of a few columns against its own held-out MAE, which is unweighted."""
    names = [name for name in profile.segments or _default_segments(profile, moved) if name in rows]
    return {n: _by_bin(now.unweighted(), then, profile.columns[n], rows[n]) for n in names}


def by_series(now: Errors, keys: pd.DataFrame, reference: Reference) -> list[Slice]:
    """Score the series whose MAE has risen most since the backtest."""
    series = hash_series(keys, tuple(keys))
    new = pd.Series(np.abs(now.predicted - now.actual.values)).groupby(series).mean()
    old = reference.mae_by_series()
    parts = []
    origins = reference.statistics.origins
    for key in new.sub(old.reindex(new.index), fill_value=0).nlargest(MOST_SLICES).index:
        label = " / ".join(map(str, keys[series == key].iloc[0]))
        parts.append(_slice(label, _METRICS["mae"], now[series == key], old.get(key), origins))
    return parts


def _slice(
    label: str, metric: Metric, errors: Errors, promised: float | None, reference_size: float
) -> Slice:
    """Score some rows. `reference_size` is the effective sample size behind `promised`."""
    score = ComparedScore.of(metric, errors, promised)
    is_worse = False
    if score.interval and score.value is not None and promised is not None and reference_size:
        # The half-width for these rows alone, widened to that for a difference of two scores.
        half_width = (
            np.ptp(score.interval) / 2 * np.sqrt(1 + errors.effective_size / reference_size)
        )
        rise = metric.sign * (score.value - promised)
        is_worse = bool(rise > WIDEN * half_width + MARGIN * abs(promised))
    bias = errors.score(_METRICS["bias"])
    return Slice(label=label, rows=len(errors), score=score, bias=bias, is_worse=is_worse)


def _by_bin(now: Errors, then: Errors, summary: Summary, values: pd.Series) -> list[Slice]:
    bins, parts = summary.bins(values), []
    for at in [BELOW, *range(OWN, summary.bin_count), BEYOND, BLANK]:
        if len(errors := now[bins == at]):
            label, size = summary.bin_name(at), summary.shares[at] * then.effective_size
            parts.append(_slice(label, _METRICS["mae"], errors, summary.errors[at], size))
    return parts


def _default_segments(profile: Profile, moved: Sequence[str]) -> list[str]:
    """Return the inputs that moved, then those whose bins differed most in held-out MAE."""
    usable = {n: s for n, s in profile.columns.items() if s.kind != "text" and not s.is_clock}
    by_variance = sorted(usable, key=lambda name: -_variance_of_mae(usable[name]))
    return [name for name in dict.fromkeys([*moved, *by_variance]) if name in usable][:SEGMENTS]


def _variance_of_mae(summary: Summary) -> float:
    errors, shares = np.array(summary.errors, float), np.array(summary.shares)
    known = ~np.isnan(errors) & (shares > 0)
    return float(np.cov(errors[known], aweights=shares[known], ddof=0)) if known.any() else 0


def _periods(moments: pd.Series) -> pd.Series:
    """Return each row's period: the shortest kind of which there are few, with rows to score."""
    most = int(np.clip(len(moments) // LEAST_ROWS, 2, MOST_PERIODS))
    if moments.dtype.kind != "M":
        if moments.nunique() <= most:
            return moments.astype("category").cat.rename_categories("{:.15g}".format)
        ends = moments.groupby(pd.qcut(moments, most, duplicates="drop")).transform("max")
        return ends.astype("category").cat.rename_categories("up to {:.15g}".format)
    for length in "DWMQY":
        periods = moments.dt.to_period(length)
        if periods.nunique() <= (min(most, MOST_SLICES) if length == "W" else most):
            break
    return periods

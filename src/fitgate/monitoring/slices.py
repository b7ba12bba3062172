"""New errors by period, by segment and by series, each beside its own promise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fitgate.config import Cost
from fitgate.evaluation.metric import Metric
from fitgate.evaluation.metrics import metric_table
from fitgate.monitoring.degradation import LEAST_ROWS, MARGIN, Errors
from fitgate.monitoring.findings import Figure, Slice
from fitgate.monitoring.profile import Profile, hash_series
from fitgate.monitoring.reference import Reference
from fitgate.monitoring.summaries import BELOW, BEYOND, BLANK, OWN, Summary

MOST_PERIODS, MOST_SERIES, SEGMENTS = 24, 12, 3
_MAE, _BIAS = map(metric_table(Cost()).__getitem__, ("mae", "bias"))


def by_period(now: Errors, moments: pd.Series, metric: Metric, then: Errors) -> list[Slice]:
    periods, promised = _periods(moments.reset_index(drop=True).dropna()), then.score(metric)
    return [
        _part(str(period), metric, now[rows.index.to_numpy()], promised, then.effective_size)
        for period, rows in periods.groupby(periods, observed=True)
    ]


def by_segment(
    now: Errors, then: Errors, rows: pd.DataFrame, profile: Profile, moved: Sequence[str]
) -> dict[str, list[Slice]]:
    """By MAE without weights, as the summaries have it."""
    now = replace(now, actual=replace(now.actual, weights=None))
    names = [name for name in profile.segments or _telling(profile, moved) if name in rows]
    return {name: _by_bin(now, then, profile.columns[name], rows[name]) for name in names}


def by_series(now: Errors, keys: pd.DataFrame, reference: Reference) -> list[Slice]:
    """The series whose MAE has risen most."""
    series = hash_series(keys, tuple(keys))
    new = pd.Series(np.abs(now.predicted - now.actual.values)).groupby(series).mean()
    old = reference.mae_by_series()
    parts = []
    for key in new.sub(old.reindex(new.index), fill_value=0).nlargest(MOST_SERIES).index:
        label = " / ".join(map(str, keys[series == key].iloc[0]))
        parts.append(_part(label, _MAE, now[series == key], old.get(key), reference.facts.origins))
    return parts


def _part(
    label: str, metric: Metric, errors: Errors, promised: float | None, effective_size: float
) -> Slice:
    """`worth` is the number of independent rows that the promise rests on."""
    score, is_worse = Figure.of(metric, errors, promised), False
    if score.interval and score.value is not None and promised is not None and effective_size:
        # Half as far again as the interval of the gap, since many parts are looked at.
        reach = (
            1.5 * np.ptp(score.interval) / 2 * np.sqrt(1 + errors.effective_size / effective_size)
        )
        is_worse = bool(metric.sign * (score.value - promised) > reach + MARGIN * abs(promised))
    bias = errors.score(_BIAS)
    return Slice(label=label, rows=len(errors), score=score, bias=bias, is_worse=is_worse)


def _by_bin(now: Errors, then: Errors, summary: Summary, values: pd.Series) -> list[Slice]:
    """Many bins of numbers go in pairs."""
    bins, own, parts = summary.bins(values), range(OWN, summary.bin_count), []
    step = 2 if summary.kind != "category" and len(own) > 6 else 1
    spans = [list(own[at : at + step]) for at in range(0, len(own), step)]
    for span in [[BELOW], *spans, [BEYOND], [BLANK]]:
        if (rows := np.isin(bins, span)).any():
            promised = _mean_error(summary, span)
            label, share = (
                summary.bin_name(span[0], span[-1]),
                sum(summary.shares[at] for at in span),
            )
            parts.append(_part(label, _MAE, now[rows], promised, share * then.effective_size))
    return parts


def _mean_error(summary: Summary, bins: Sequence[int], power: int = 1) -> float | None:
    known = [(e, summary.shares[at]) for at in bins if (e := summary.errors[at]) is not None]
    total = sum(share for _, share in known)
    return sum(error**power * share for error, share in known) / total if total else None


def _telling(profile: Profile, moved: Sequence[str]) -> list[str]:
    """The inputs that moved, then those by which the held-out errors differed most."""
    usable = {n: s for n, s in profile.columns.items() if s.kind != "text" and not s.is_clock}

    def variance(name: str) -> float:
        summary = usable[name]
        mean, square = (_mean_error(summary, range(summary.bin_count), p) or 0 for p in (1, 2))
        return square - mean**2

    ranked = dict.fromkeys([*moved, *sorted(usable, key=variance, reverse=True)])
    return [name for name in ranked if name in usable][:SEGMENTS]


def _periods(moments: pd.Series) -> pd.Series:
    """The shortest periods that are few enough, and hold enough rows to score."""
    most = int(np.clip(len(moments) // LEAST_ROWS, 2, MOST_PERIODS))
    if moments.dtype.kind != "M":
        if moments.nunique() <= most:
            return moments.astype("category").cat.rename_categories("{:.15g}".format)
        ends = moments.groupby(pd.qcut(moments, most, duplicates="drop")).transform("max")
        return ends.astype("category").cat.rename_categories("up to {:.15g}".format)
    for length in "DWMQY":
        periods = moments.dt.to_period(length)
        # From a quarter of a year on, people think in months.
        if periods.nunique() <= (min(most, 12) if length == "W" else most):
            break
    return periods

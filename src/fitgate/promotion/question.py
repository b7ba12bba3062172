"""The check that today's table asks the champion's question: the same target, and no older rows."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fitgate.evaluation.checks import Check
from fitgate.evaluation.metric import figure
from fitgate.evaluation.soundness import STANDARD_ERRORS, SURPRISE
from fitgate.model.model import Model
from fitgate.model.track_record import TrackRecord, positions
from fitgate.monitoring import drift
from fitgate.monitoring.summaries import BEYOND, Summary, kind_of, measure
from fitgate.promotion.challenger import MATTERS, Challenger
from fitgate.promotion.pairing import Pairing
from fitgate.runtime.cells.text import cell_text, name_key, outcome_key
from fitgate.runtime.errors import count, quote, some

NAME = "The same question as the champion's"
RESTATED = 0.01  # The same rows' targets may differ by this share through rounding.
FEWEST_ROWS = 50  # On fewer, a column's size and spread vary by half through chance.


def check_question(
    challenger: Challenger, champion: Model, pairing: Pairing | None
) -> Check | None:
    """Return a failed check with the first surprise, or None if there is none."""
    for detail, remedy in _surprises(challenger, champion, pairing):
        return Check(name=NAME, status="failed", detail=detail, remedy=remedy)
    return None


def _surprises(
    challenger: Challenger, champion: Model, pairing: Pairing | None
) -> Iterator[tuple[str, str]]:
    now, then = challenger.model.card, champion.card
    if name_key(now.reading.target.name) != name_key(then.reading.target.name):
        other = f"the champion predicts another target, {quote(then.reading.target.name)}"
        yield other, "Check data.target, or give this model a tracking.experiment of its own."
    if (labels := now.reading.target.outcomes) and (old := then.reading.target.outcomes):
        (no, yes), (old_no, old_yes) = (map(outcome_key, pair) for pair in (labels, old))
        if yes == old_no or no == old_yes:
            yield (
                f"it predicts the probability of {quote(labels[1])}, and the champion that of "
                f"{quote(old[1])}",
                f"Set data.positive to {quote(labels[0])}.",
            )
    ours, theirs = now.forecast, then.forecast
    if not (ours.has_series_of(theirs) if ours and theirs else ours is theirs):
        yield "the champion does not forecast the same series and periods", "Check `forecast`."
    if not (pairing and (record := champion.track_record)):
        return
    if older := _older(challenger, champion, record, pairing):
        yield (
            older,
            "Unless you took rows out on purpose, update the table: `git pull`, `dvc pull`.",
        )
    mend = "Mend that column where the table is made."
    units = now.reading.target.unit, then.reading.target.unit
    if moved := _rate_moved(pairing) if labels else _target_moved(pairing, *units):
        yield f"{quote(now.reading.target.name)} {moved}", mend
    for changed in _changed_inputs(challenger, champion, record, pairing):
        yield changed, mend


def _older(
    challenger: Challenger, champion: Model, then: TrackRecord, pairing: Pairing
) -> str | None:
    now = challenger.model.track_record
    assert now
    if now.time and now.time == then.time and now.last < then.last:
        is_date = challenger.comparison.dataset.rows[now.time].dtype.kind == "M"
        ends = (pd.Timestamp(r.last, unit="s") if is_date else r.last for r in (now, then))
        return "the table ends at {}, and the champion's at {}".format(*map(cell_text, ends))
    # Every period but the last is still there, so rows have gone from the end alone.
    pairs = zip(pairing.now[:-1], pairing.then, strict=False)
    is_cut = pairing.is_same_stretch and all(a.mean == b.mean for a, b in pairs)
    if now.rows * (1 if is_cut and not now.time else SURPRISE) < then.rows:
        return f"the table has {count(now.rows, 'row')}, and the champion's had {then.rows:,}"
    if now.table != then.table and now.table in champion.lineage.tables:
        return "the table is that of an earlier model, which the champion has replaced"
    return None


def _target_moved(pairing: Pairing, unit: str, old_unit: str) -> str | None:
    """Say how the target's level or spread differs in the typical period, if by a surprise."""
    (means, spreads), (old_means, old_spreads) = (
        np.array([(period.mean, period.deviation) for period in periods]).T
        for periods in (pairing.now, pairing.then)
    )
    sizes = np.maximum(np.abs(means) + spreads, np.abs(old_means) + old_spreads)
    level_change = abs(np.median((means - old_means) / np.where(sizes > 0, sizes, 1)))
    varies = (spreads > 0) & (old_spreads > 0)
    logs = np.log(spreads[varies] / old_spreads[varies]) if varies.any() else np.zeros(1)
    spread_change = abs(np.median(logs))
    if pairing.has_same_rows:
        has_moved = max(level_change, spread_change) > RESTATED
    else:
        chance = 2 * logs.std() / math.sqrt(len(logs))
        has_moved = level_change > 1 - 1 / SURPRISE or spread_change > math.log(SURPRISE) + chance
    if not has_moved:
        return None
    where = "over the same rows" if pairing.is_same_stretch else "in its table"
    return (
        f"has another scale: its mean is {figure(means.mean(), unit)}, give or take "
        f"{figure(spreads.mean(), unit)}, where the champion had "
        f"{figure(old_means.mean(), old_unit)}, give or take "
        f"{figure(old_spreads.mean(), old_unit)}, {where}"
    )


def _rate_moved(pairing: Pairing) -> str | None:
    """As `_target_moved`, for a yes/no target: its labels are swapped, or its rate has moved."""
    (rates, rows), (old_rates, old_rows) = (
        np.array([(period.mean, period.rows) for period in periods]).T
        for periods in (pairing.now, pairing.then)
    )
    is_swapped = np.isclose(rates, 1 - old_rates) & ~np.isclose(rates, old_rates)
    if pairing.is_same_stretch and is_swapped.mean() > 0.5:
        return "has yes and no the other way round than in the same rows of the champion's table"
    both = pairing.means
    variance = both.mean() * (1 - both.mean()) * (1 / rows.sum() + 1 / old_rows.sum())
    is_large = any(shares.max() > SURPRISE * shares.min() for shares in (both, 1 - both))
    if not is_large or np.ptp(both) <= STANDARD_ERRORS * math.sqrt(variance):
        return None
    return "counts as yes in {:.1%} of the rows, and did in {:.1%} of the champion's".format(*both)


def _changed_inputs(
    challenger: Challenger, champion: Model, record: TrackRecord, pairing: Pairing
) -> Iterator[str]:
    """Compare each of the champion's inputs with its summary, leaving out rows that came later."""
    dataset, profile = challenger.comparison.dataset, champion.profile
    is_known = (positions(dataset) <= record.last) | (not pairing.is_same_stretch)
    rows, fewest = dataset.rows[is_known], min(int(is_known.sum()), profile.rows)
    if fewest < FEWEST_ROWS:
        return
    rows = rows.iloc[:: 1 + len(rows) // 50_000]
    ranks = rows[dataset.schema.target.name].rank().to_numpy()
    for column in champion.card.reading.features:
        summary, name = profile.columns.get(column.name), column.name
        is_dropped = dataset.report.left_out.get(name) == "in data.drop" or name not in rows
        if not summary or summary.is_clock or is_dropped:
            continue
        if summary.signal <= MATTERS and name not in challenger.inputs_that_matter:
            continue
        if rows[name].isna().all():
            yield f"{quote(name)} is blank in every row"
        elif kind_of(rows[name]) == summary.kind and (
            change := _change(summary, column.labels, rows[name], ranks, fewest)
        ):
            yield f"{quote(name)} {change}"


def _change(
    summary: Summary, labels: tuple[str, ...], values: pd.Series, ranks: np.ndarray, rows: int
) -> str | None:
    bins = summary.bins(values, labels)
    if summary.kind == "number":
        factor = drift.unit_factor(summary.sizes, drift.sizes(measure(values.dropna())))
        if factor:
            return (
                f"is about {factor:,g} times what the champion learnt from, as if in another unit"
            )
    if summary.kind == "category" and np.mean(bins == BEYOND) > summary.shares[BEYOND] + 0.5:
        new = values[bins == BEYOND].astype("str").value_counts().index
        return (
            f"has other labels than the champion learnt from, such as {some(map(quote, new[:2]))}"
        )
    then, now = summary.signal, drift.signal(bins, ranks)
    standard_error = 2 * math.sqrt(then / rows) * (1 - then)
    if then > MATTERS and now < then / 4 and then - now > STANDARD_ERRORS * standard_error:
        return (
            f"explains {now:.0%} of the target, where it explained {then:.0%} in the champion's "
            "table, as if it were out of step"
        )
    return None

"""The winner's errors against the champion's: by its track record, and by its recipe today."""

from dataclasses import dataclass, replace

import numpy as np

from fitgate.config import plain
from fitgate.evaluation.margins import tie_limit
from fitgate.evaluation.metric import Metric, figure
from fitgate.evaluation.periods import HeldOut, Ratio, error_size
from fitgate.evaluation.soundness import SURPRISE
from fitgate.model.model import Model, predict_unseen
from fitgate.model.track_record import held_out, positions
from fitgate.monitoring.degradation import LEAST_ROWS
from fitgate.promotion.challenger import Challenger
from fitgate.promotion.pairing import Pairing
from fitgate.runtime.errors import count

LEAST_GAIN = 0.01  # Two fits of one recipe differ by about this share of their error.


@dataclass(frozen=True)
class Standing:
    """One comparison of the winner's error with the champion's."""

    metric: Metric
    ratio: Ratio
    where: str
    earlier_loss: float  # By how much the champion itself was above the best before it.
    tolerance: float

    @property
    def loss(self) -> float:
        """By how much the winner's error is above the best champion's, as a share of that."""
        return self.ratio.value * (1 + self.earlier_loss) - 1

    @property
    def is_worse(self) -> bool:
        step = self.ratio.value - 1
        # A run of small losses gets many tries at a lucky score. Without this margin, steps of 3%
        # added up to 13% in benchmarks/gate.py.
        margin = min(step, self.earlier_loss)
        return step > 0 and self.loss > max(self.tolerance - margin, self.ratio.chance)

    @property
    def is_better(self) -> bool:
        return 1 - self.ratio.value > max(LEAST_GAIN, self.ratio.chance)

    def describe(self, *, must_be_better: bool) -> str:
        """Return the comparison as a clause, which says whether it met what was asked."""
        ratio, metric = self.ratio, self.metric
        is_score = not metric.squared and metric.direction == "lower"
        show = metric.show if is_score else figure
        label = metric.label if is_score else f"error by {metric.label}"
        call = "not clearly better" if must_be_better else "not clearly worse"
        if self.is_worse or self.is_better:
            call = "clearly worse" if self.is_worse else "clearly better"
        total = f", or {self.loss:+.1%} with earlier losses" if self.earlier_loss >= 0.001 else ""
        return (
            f"it is {call} than the champion {self.where}: {label} "
            f"{show(ratio.ours)} against {show(ratio.theirs)} ({ratio.value - 1:+.1%}{total}; "
            f"the tolerance is {100 * self.tolerance:g}% and chance {ratio.chance:.1%})"
        )


def standings(challenger: Challenger, champion: Model, pairing: Pairing | None) -> list[Standing]:
    """Return each comparison that can be made, the one that losses are counted by first."""
    recipe, now, then = _by_recipe(challenger, champion), challenger.model.card, champion.card
    is_cut_anew = bool(now.terms and then.terms and now.terms.split != then.terms.split)
    # Today's fits hold the champion's own, or its recipe's on the same table.
    has_twin = then.fit in challenger.comparison.fits.values()
    is_settled = recipe and (has_twin or (now.data == then.data and is_cut_anew))
    if pairing is None:
        found = [recipe if has_twin else _on_unseen_rows(challenger, champion)]
    elif is_settled or not _is_same_kind_of_split(challenger, champion):
        found = [recipe]
    else:
        found = [_by_record(challenger, champion, pairing), recipe]
    loss, tolerance = champion.lineage.loss, challenger.selection.tolerance
    return [
        Standing(challenger.metric, ratio, where, 0 if at else loss, tolerance)
        for at, (ratio, where) in enumerate(filter(None, found))
    ]


def _by_record(
    challenger: Challenger, champion: Model, pairing: Pairing
) -> tuple[Ratio, str] | None:
    """Compare with the errors that the champion recorded, and say on what."""
    metric, terms = challenger.metric, champion.card.terms
    settings = plain(challenger.comparison.evaluate)
    assert terms
    is_redefined = (metric.name == "cost" and terms.evaluate["cost"] != settings["cost"]) or (
        terms.evaluate["metrics"].get(metric.name) != settings["metrics"].get(metric.name)
    )
    now, then = challenger.model.track_record, champion.track_record
    assert now
    assert then
    pairings = [pairing]
    if now.first > then.first:
        # A rolling window predicts each period from less history than the champion had for it.
        # Periods paired in order have as much, but include any hard new ones. Both must be worse.
        pairings.append(Pairing.in_order(challenger, then))
    found = [(r, p) for p in pairings if (r := Ratio.of(metric, p.now, p.then))]
    if found and not is_redefined:
        ratio, pairing = min(found, key=lambda pair: pair[0].value)
        if challenger.comparison.dataset.is_yes_no:
            # A few more rows of a rare outcome raise the loss of any model in proportion.
            variance, old_variance = pairing.means * (1 - pairing.means)
            if variance > old_variance > 0:
                ratio = replace(ratio, chance=(1 + ratio.chance) * variance / old_variance - 1)
        rows = count(sum(period.rows for period in pairing.now), "held-out row")
        if not pairing.is_same_stretch:
            return ratio, f"on {rows} of its own"
        newer = int((challenger.held_out.positions > then.last).sum())
        return ratio, f"on the same {rows}" + (f", leaving out {newer:,} newer" if newer else "")
    # The champion was never scored by this metric, so its summary of errors is scored now.
    sides = [model.reference.summary.rows()[:2] for model in (challenger.model, champion)]
    ours, theirs = (error_size(metric, *side) for side in sides)
    if ours is None or not theirs:
        return None
    chance = tie_limit(min(len(predicted) for _, predicted in sides))
    return Ratio(ours, theirs, ours / theirs, chance), "by the summaries of their errors"


def _by_recipe(challenger: Challenger, champion: Model) -> tuple[Ratio, str] | None:
    """Compare with today's fit of the champion's recipe, if it has the champion's columns."""
    comparison, card = challenger.comparison, champion.card
    schema = comparison.dataset.schema
    columns = {column.name for column in (*schema.features, schema.key) if column}
    same = (
        name for name in comparison.fits if comparison.index.candidates[name].recipe == card.recipe
    )
    if not (name := next(same, None)) or not {c.name for c in card.reading.features} <= columns:
        return None
    ratio = _paired(challenger.metric, challenger.held_out, held_out(comparison, name))
    rows = count(len(challenger.held_out.actual), "held-out row")
    return (ratio, f"as retrained today, on {rows}") if ratio else None


def _on_unseen_rows(challenger: Challenger, champion: Model) -> tuple[Ratio, str] | None:
    """A model of format 1 has no track record, so it predicts rows that it was not trained on."""
    comparison, ours = challenger.comparison, challenger.comparison.held_out(challenger.name)
    theirs = predict_unseen(champion, comparison.dataset.rows, comparison.actuals.values)
    theirs[np.isnan(ours)] = ours[np.isnan(theirs)] = np.nan
    if (rows := int((~np.isnan(ours)).sum())) < LEAST_ROWS:
        return None
    sides = [
        HeldOut.of(positions(comparison.dataset), comparison.actuals, p) for p in (ours, theirs)
    ]
    sizes = [np.abs(side.predicted).mean() for side in sides]
    if max(sizes) > SURPRISE * min(sizes):  # It predicts on another scale, so any model beats it.
        return None
    ratio = _paired(challenger.metric, *sides)
    return (ratio, f"on {count(rows, 'row')} that it never saw") if ratio else None


def _paired(metric: Metric, ours: HeldOut, theirs: HeldOut) -> Ratio | None:
    return Ratio.of(metric, ours.periods([metric]), theirs.periods([metric]))


def _is_same_kind_of_split(challenger: Challenger, champion: Model) -> bool:
    """Whether both were held out alike: by rows, by the same groups, or as far ahead in time."""

    def kind(model: Model) -> tuple[object, ...]:
        assert model.card.terms
        split, forecast = model.card.terms.split, model.card.forecast
        by_rows = split["method"] not in ("group", "time")
        return () if by_rows else (split["method"], split["column"], forecast and forecast.horizon)

    return kind(challenger.model) == kind(champion)

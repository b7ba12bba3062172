"""Making the passes over every row that a decision may need, before any is asked for."""

from contextlib import suppress

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.ranking import rank
from fitgate.model.packing import summarise
from fitgate.promotion.baselines import is_lead_within_chance
from fitgate.promotion.error_ratio import count_held_out_blocks
from fitgate.promotion.refit import check_refit
from fitgate.report.worst_rows import dispute, worst_rows
from fitgate.runtime.errors import FitgateError


def summarise_rows(comparison: Comparison) -> None:
    """Fill a comparison's memo, so that a decision by any metric needs no more than its sample.

    A model's summaries take about a second for a million rows, so they are made only for the
    candidates that lead by some metric, as fitted on all rows.
    """
    _ = comparison.sample, comparison.failures, count_held_out_blocks(comparison)
    for name in comparison.fits:
        comparison.pooled_scores(name)
        comparison.importances(name)
        worst_rows(comparison, name)
    scores = comparison.scores
    left_out = {*scores.baselines, *scores.barred}
    cards = {name: card for name, card in scores.candidates.items() if name not in left_out}
    leaders = {
        name: leader
        for name, metric in comparison.metrics.items()
        if metric.direction and name not in scores.unsuitable
        for leader in rank(cards, metric)[:1]
    }
    for name in dict.fromkeys(leaders.values()):
        is_lead_within_chance(comparison, name)
        check_refit(comparison, name)
        with suppress(FitgateError):  # It matters only if this one wins, and is raised then.
            summarise(comparison, name, "all_rows")
    if len(pair := dict.fromkeys(leaders[name] for name in ("mae", "rmse") if name in leaders)) > 1:
        dispute(comparison, *pair)

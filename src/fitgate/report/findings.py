"""What a reader should know of a model beyond its scores, each with what to do about it."""

from dataclasses import dataclass

import numpy as np

from fitgate.evaluation import diagnosis
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.metric import figure
from fitgate.promotion.outcome import Outcome
from fitgate.report import wording
from fitgate.report.reported_model import ReportedModel
from fitgate.report.wording import amount


@dataclass(frozen=True)
class Finding:
    """A sentence about a model, and one that says what to do, if anything can be done."""

    text: str
    remedy: str = ""


def cautions(reported: ReportedModel, comparison: Comparison) -> list[Finding]:
    """Return what makes a model misleading to use: intervals that fall short, and bias."""
    return [found for found in (_coverage(reported), _bias(reported, comparison)) if found]


def patterns(reported: ReportedModel, comparison: Comparison) -> list[Finding]:
    """Return common traits that tell how to read the scores: growing errors, and overfitting."""
    rows, found = np.flatnonzero(~np.isnan(reported.predicted)), []
    if len(rows) and (ends := diagnosis.growth(comparison.actuals[rows], reported.predicted[rows])):
        small, large = (amount(end, reported.target) for end in ends)
        found.append(
            f"Errors grow with size: MAE is {small} for the smallest fifth of predictions and "
            f"{large} for the largest."
        )
    train, cv = (reported.scores.get(part, {}).get("mae") for part in ("train", "cv"))
    if train is not None and cv and train < cv / 2:
        found.append(
            f"Overfitting: MAE is {amount(train, reported.target)} on rows the model learnt from "
            f"and {amount(cv, reported.target)} in cross-validation. Expect the second on new rows."
        )
    return list(map(Finding, found))


def _coverage(reported: ReportedModel) -> Finding | None:
    if reported.card is None:
        return None
    level, (whole, *fifths) = reported.card.band.level, reported.card.coverage
    short = [part for part in fifths if diagnosis.falls_short(part, level)]
    if not short and not diagnosis.falls_short(whole, level):
        return None
    text = (
        f"The {100 * level:g}% prediction interval falls short: it held {whole.covered:.1%} of "
        "the actual values on test"
    )
    if worst := min(short, key=lambda part: part.covered, default=None):
        low, high = map(figure, worst.predictions)
        text += f", and {worst.covered:.1%} of those predicted at {low} to {high}"
    return Finding(
        f"{text}.",
        "Treat the ranges as too narrow. Raise evaluate.interval, or add rows like the "
        "ones that it missed.",
    )


def _bias(reported: ReportedModel, comparison: Comparison) -> Finding | None:
    split = comparison.dataset.split
    rows = reported.representative_rows(split)
    actual, predicted = comparison.actuals[rows], reported.predicted[rows]
    if not len(rows) or not diagnosis.is_biased(actual, predicted):
        return None
    kind = "test" if split.forward else "held-out"
    bias, mean = float(actual.mean(predicted - actual.values)), actual.mean(actual.values)
    text = (
        f"Bias: on {wording.rows(len(rows), comparison.dataset, kind)}, "
        f"predictions run too {'high' if bias > 0 else 'low'} by "
        f"{amount(abs(bias), reported.target)} on average"
    )
    if actual.values.min() >= 0 < mean and abs(bias) >= mean / 100:  # Less would read as 100%.
        text += f", and sum to {1 + bias / mean:.0%} of the true total"
    return Finding(
        f"{text}.",
        "Before adding predictions up, put a gate on bias. Selecting by rmse aims at the mean"
        + (", and retraining often follows a drift." if split.forward else "."),
    )


@dataclass(frozen=True)
class Disagreement:
    """Why MAE and RMSE pick different candidates, `by_mae` and `by_rmse`.

    `blame` holds the fewest rows without which RMSE would agree with MAE.
    """

    by_mae: str
    by_rmse: str
    blame: diagnosis.Blame
    finding: Finding

    @classmethod
    def of(cls, outcome: Outcome) -> "Disagreement | None":
        """Return None unless each of the two winners is better by its own metric."""
        comparison, winners = outcome.comparison, outcome.decision.winners_by_metric
        first, second = winners.get("mae"), winners.get("rmse")
        if not first or not second:
            return None
        ours, theirs = (comparison.scores.candidates[name].cv for name in (first, second))
        mae, rmse = ((ours[key] or 0) - (theirs[key] or 0) for key in ("mae", "rmse"))
        if not mae < 0 < rmse:  # Under `prefer: simplest` the order may be what differs.
            return None
        rows, target = comparison.dataset.split.scored()[0], comparison.dataset.schema.target
        predicted = (comparison.predictions(name).cv for name in (first, second))
        blame = diagnosis.blame(comparison.actuals[rows], rows, *predicted)
        missed = [amount(size, target) for size in np.abs(blame.errors).mean(axis=1)]
        average, them = ("", "it") if len(blame.rows) == 1 else (" on average", "them")
        few = wording.rows(len(blame.rows), comparison.dataset)
        text = (
            f"MAE picks {first} and RMSE picks {second} because of {few} "
            f"of {len(np.unique(rows)):,}, which {first} misses by {missed[0]}{average} "
            f"and {second} by {missed[1]}. Without {them}, RMSE too prefers {first}."
        )
        remedy = (
            f"Decide what a large miss costs. If one miss of ten is worse than ten misses of one, "
            f"selection.metric should be rmse, for {second}; if not, mae, for {first}."
        )
        return cls(first, second, blame, Finding(text, remedy))

"""What a reader should know of a model beyond its scores, each with what to do about it."""

from dataclasses import dataclass

import numpy as np

from fitgate.evaluation import diagnostics
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.figures import figure
from fitgate.evaluation.segments import exceeds_noise_floor
from fitgate.promotion.outcome import Outcome
from fitgate.report import wording
from fitgate.report.reported_model import ReportedModel
from fitgate.report.wording import amount
from fitgate.report.worst_rows import Dispute, dispute
from fitgate.runtime.privacy import MIN_ROWS


@dataclass(frozen=True)
class Finding:
    """A sentence about a model, and one that says what to do, if anything can be done."""

    text: str
    remedy: str = ""


def cautions(
    reported: ReportedModel, comparison: Comparison, outcome: Outcome | None = None
) -> list[Finding]:
    """Return what makes a model misleading to use: intervals that fall short, and bias.

    With the `outcome`, a remedy can name a setting to change.
    """
    found = _coverage(reported), _bias(reported, comparison.sample, outcome)
    return list(filter(None, found))


def patterns(reported: ReportedModel, comparison: Comparison) -> list[Finding]:
    """Return common traits that tell how to read the scores: growing errors, and overfitting."""
    if not reported.target.target_kind.is_judged_by_error_size:
        return []
    rows, found = reported.predicted_rows(), []
    if len(rows) and (
        ends := diagnostics.heteroscedasticity(comparison.actuals[rows], reported.predicted[rows])
    ):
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
    if reported.card is None or not reported.card.coverage:
        return None
    level, (whole, *fifths) = reported.card.band.level, reported.card.coverage
    short = [part for part in fifths if diagnostics.undercovers(part, level)]
    if not short and not diagnostics.undercovers(whole, level):
        return None
    text = f"The {100 * level:g}% prediction interval falls short"
    worst = min(short, key=lambda part: part.covered, default=None)
    ends = (
        " to ".join(figure(end, reported.target.unit) for end in worst.predictions) if worst else ""
    )
    if worst and not diagnostics.undercovers(whole, level):
        return Finding(
            f"{text} for predictions of {ends}: it held {worst.covered:.1%} of those test rows' "
            "actual values.",
            f"Treat the ranges of predictions from {ends} as too narrow.",
        )
    text += f": it held {whole.covered:.1%} of the actual values on test"
    if worst:
        text += f", and {worst.covered:.1%} of those predicted at {ends}"
    return Finding(f"{text}.", f"Count on the ranges to hold about {whole.covered:.0%} of values.")


def _bias(
    reported: ReportedModel, comparison: Comparison, outcome: Outcome | None
) -> Finding | None:
    split = comparison.dataset.split
    rows = reported.representative_rows(split)
    actual, predicted = comparison.actuals[rows], reported.predicted[rows]
    if not len(rows) or not diagnostics.is_biased(actual, predicted):
        return None
    kind = "test" if split.forward else "held-out"
    bias, mean = float(actual.mean(predicted - actual.values)), actual.mean(actual.values)
    mae = actual.mean(np.abs(predicted - actual.values))
    if not exceeds_noise_floor(reported.target.target_kind, bias, mae, len(rows)):
        return None
    text = (
        f"Bias: on {wording.rows(len(rows), comparison.dataset, kind)}, "
        f"predictions run too {'high' if bias > 0 else 'low'} by "
        f"{amount(abs(bias), reported.target)} on average"
    )
    if actual.values.min() >= 0 < mean and abs(bias) >= mean / 100:  # Less would read as 100%.
        text += f", and sum to {1 + bias / mean:.0%} of the true total"
    remedy = "Allow for the bias before you add predictions up."
    if outcome and (other := _winner_by(outcome, "rmse")):
        theirs = comparison.held_out(other)[rows]
        if other != reported.name and not diagnostics.is_biased(actual, theirs):
            remedy = f"For totals, set `selection.metric` to rmse: {other} wins, and is unbiased."
    return Finding(f"{text}.", remedy)


def _winner_by(outcome: Outcome, metric: str) -> str | None:
    """Return who would ship under another metric, or None if that edit would ship no other."""
    if outcome.action != "ship" or metric not in outcome.alternatives.metrics:
        return None
    other = outcome.alternatives.decision(metric)
    return other.winner if other.state == "shipped" and other.choice != "by hand" else None


@dataclass(frozen=True)
class Disagreement:
    """Why MAE and RMSE pick different candidates, `by_mae` and `by_rmse`.

    `blame` holds the fewest rows without which RMSE would agree with MAE.
    """

    by_mae: str
    by_rmse: str
    blame: Dispute
    finding: Finding

    @classmethod
    def of(cls, outcome: Outcome) -> "Disagreement | None":
        """Return None unless each of the two winners is better by its own metric."""
        comparison = outcome.comparison
        if not {"mae", "rmse"} <= {*outcome.metrics}:
            return None
        decisions = [outcome.under(name).decision for name in ("mae", "rmse")]
        first, second = (each.winner for each in decisions)
        if not (first and second) or [first, second] != [each.ranking[0] for each in decisions]:
            return None  # A setting or a baseline decides, and not the metric.
        ours, theirs = (comparison.scores.candidates[name].cv for name in (first, second))
        mae, rmse = ((ours[key] or 0) - (theirs[key] or 0) for key in ("mae", "rmse"))
        if not mae < 0 < rmse:
            return None
        blame, target = dispute(comparison, first, second), comparison.dataset.schema.target
        sizes = blame.sizes
        if blame.count < MIN_ROWS:  # Git holds this sentence, and a miss can be a whole target.
            missed = [
                f"about {wording.roughly(size, target.unit, is_difference=True)}" for size in sizes
            ]
        else:
            missed = [amount(size, target) for size in sizes]
        average = "" if blame.count == 1 else " on average"
        few = wording.rows(blame.count, comparison.dataset)
        scored = np.count_nonzero(comparison.dataset.split.folds[0] > 0)
        text = (
            f"MAE picks {first} and RMSE picks {second} because of {few} "
            f"of {scored:,}, which {first} misses by {missed[0]}{average} "
            f"and {second} by {missed[1]}."
        )
        remedy = ""
        if outcome.decision.metric in ("mae", "rmse"):
            other, verb = (
                ("rmse", "more") if outcome.decision.metric == "mae" else ("mae", "no more")
            )
            if name := _winner_by(outcome, other):
                remedy = (
                    f"If one miss of ten costs you {verb} than ten misses of one, set "
                    f"`selection.metric` to {other}, for {name}."
                )
        return cls(first, second, blame, Finding(text, remedy))

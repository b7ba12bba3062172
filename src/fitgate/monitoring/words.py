"""What monitoring found, in sentences."""

from fitgate.evaluation.metric import figure
from fitgate.monitoring.degradation import LEAST_ROWS
from fitgate.monitoring.findings import Monitored
from fitgate.runtime.errors import count, quote, some

BIAS = 0.25  # Of the MAE. A smaller bias adds only a few percent to it.
SHORTFALL = 0.03  # Intervals that are calibrated on a few hundred rows miss their level by this.
MOST_INPUTS = 5  # With a sentence each. The rest share one.


def summary(found: Monitored, has_inputs: bool) -> list[str]:
    """Return the findings in sentences, the verdict first and what to do last."""
    gates = [
        f"{gate.name} {'failed' if gate.status == 'failed' else 'is not checked'}: {gate.detail}."
        for gate in found.gates
        if gate.status != "passed"
    ]
    inputs = _inputs(found) if has_inputs else []
    return [
        _verdict(found),
        *gates,
        *_calibration(found),
        *_patterns(found),
        *inputs,
        *_rows(found),
        *_next(found),
    ]


def _verdict(found: Monitored) -> str:
    if found.set_aside == found.rows:
        return "Unknown: the model trained on every one of these rows, so they cannot judge it."
    if not found.judged:
        return f"Unknown: no new row has a true {quote(found.target)} to judge a prediction by."
    if found.has_training_rows:
        return (
            "Unknown: many of these rows are the model's own training rows, in another order, and "
            "they would hide a rise in its errors. Give the new rows alone."
        )
    score = found.scores[found.metric]
    now, _, promised = score.shown
    figures = (
        f"{score.label} is {now} on "
        f"{count(found.judged, 'new row')}, against {promised} when the model shipped."
    )
    if found.verdict != "unknown":
        return f"{found.verdict.capitalize()}: {figures}"
    if found.judged < LEAST_ROWS:
        return f"Unknown, since a verdict takes {LEAST_ROWS} rows: {figures}"
    return f"Unknown, since chance could explain this on so few rows: {figures}"


def _patterns(found: Monitored) -> list[str]:
    """Say where the errors rose, if not everywhere, and what decides for R²."""
    sentences = []
    if found.metric == "r2" and found.judged:
        now, _, promised = found.scores["rmse"].shown
        sentences.append(
            f"R² also moves with the targets' spread, so RMSE decides: {now} against {promised}."
        )
    periods = [part.label for part in found.periods if part.is_worse]
    if periods and len(periods) < len(found.periods):
        sentences.append(f"Worse than promised in {some(periods, 6)}.")
    for name, parts in found.segments.items():
        # Where all is worse, no segment is news.
        worse = [part for part in parts if part.is_worse]
        if worse and sum(part.rows for part in worse) < found.judged / 2:
            labels = some((part.label for part in worse), 4)
            sentences.append(f"Worse than promised where {quote(name)} is {labels}.")
    return sentences


def _calibration(found: Monitored) -> list[str]:
    """Say if predictions run high or low, or if their intervals hold too little, beyond chance."""
    sentences = []
    bias, coverage = found.scores.get("bias"), found.scores.get("coverage")
    if bias and bias.interval and bias.value and bias.promised is not None:
        low, high = bias.interval
        allowed = BIAS * (found.scores["mae"].promised or 0)
        if low > max(bias.promised, 0) + allowed or high < min(bias.promised, 0) - allowed:
            side = "high" if bias.value > 0 else "low"
            sentences.append(f"Predictions run too {side} by {figure(abs(bias.value))} on average.")
    if (
        coverage
        and coverage.interval
        and coverage.interval[1] < (coverage.promised or 0) - SHORTFALL
    ):
        held = f"{coverage.value:.0%} of the true values"
        sentences.append(f"The intervals hold {held}, not {coverage.promised:.0%}.")
    return sentences


def _inputs(found: Monitored) -> list[str]:
    sentences = [
        f"{quote(one.name)} has moved predictions by {figure(one.effect)} on average: {one.detail}."
        for one in found.inputs[: min(len(found.moved), MOST_INPUTS)]
    ]
    if more := found.moved[MOST_INPUTS:]:
        sentences.append(f"Also moved: {some(map(quote, more))}.")
    if harmless := [quote(one.name) for one in found.inputs if one.shifted and not one.matters]:
        sentences.append(f"Shifted, with little effect on predictions: {some(harmless)}.")
    return sentences or ["No input has moved beyond chance."]


def _rows(found: Monitored) -> list[str]:
    sentences = []
    if 0 < found.set_aside < found.rows:
        sentences.append(f"Set aside {count(found.set_aside, 'row')} that the model trained on.")
    if found.judged and (unjudged := found.rows - found.set_aside - found.judged):
        left = count(unjudged, "row")
        sentences.append(f"Left {left} out, with no true value, prediction or weight.")
    if found.logged:
        sentences.append("The predictions are those logged in the table.")
    return sentences


def _next(found: Monitored) -> list[str]:
    if any(one.matters and (one.unit_factor or one.new_blanks) for one in found.inputs):
        return ["First check how these rows were made: retraining does not mend a broken column."]
    if found.failed:
        return ["To retrain, add these rows to the training table and run `dvc repro`."]
    return []

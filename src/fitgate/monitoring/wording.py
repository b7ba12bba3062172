"""What monitoring found, in sentences."""

from fitgate.evaluation.figures import figure
from fitgate.monitoring.fault import MAX_NAMED, clauses
from fitgate.monitoring.findings import Monitored, Slice
from fitgate.monitoring.thresholds import (
    HARD_LIMIT_RATIO,
    HARD_LIMIT_ROWS,
    LARGE_ERROR_RATIO,
    MIN_TEST_ROWS,
)
from fitgate.runtime.errors import count, quote, some

# These two decide only whether a sentence is added, and no action.
MIN_REPORTED_BIAS = 0.25  # Of the MAE. A smaller bias adds only a few percent to it.
MIN_REPORTED_SHORTFALL = 0.03  # In coverage. Calibration on a few hundred rows is off by this.


def summary(found: Monitored) -> list[str]:
    """Return the findings in sentences: the action and its reason, the next step, and the rest."""
    faults = _faults(found)
    gates = [
        f"{gate.name} {'failed' if gate.status == 'failed' else 'is not checked'}: {gate.detail}."
        for gate in found.gates
        if gate.status != "passed"
    ]
    # Broken rows spoil the errors, so where those rose says nothing of the model.
    patterns = [] if faults else [*_where(found), *_calibration(found)]
    return [
        f"Action: {found.action}. {faults[0] if faults else _reason(found)}",
        *faults[1:],
        *_next_step(found),
        *filter(None, [found.obstacle]),
        *_verdict(found),
        *gates,
        *patterns,
        *_inputs(found),
        *_rows(found),
    ]


def _faults(found: Monitored) -> list[str]:
    sentences = [f"{clause[0].upper()}{clause[1:]}." for clause in clauses(found.faults)]
    if more := sentences[MAX_NAMED:]:
        return [*sentences[:MAX_NAMED], f"The page lists {count(len(more), 'more fault')}."]
    return sentences


def _reason(found: Monitored) -> str:
    if found.action == "wait":
        return _reason_to_wait(found)
    state = _performance_clause(found)
    if found.inputs_checked or found.tracks:
        return f"The data is sound, and {state}."
    return f"{state[0].upper()}{state[1:]}. The inputs could not be checked."


def _performance_clause(found: Monitored) -> str:
    """Return a clause on how the model is doing on sound rows."""
    if found.action == "none":
        return "the model is doing about as well as promised"
    starts = [part.since for parts in found.segments.values() for part in parts if part.since]
    start = found.since or min(starts, default=None)
    too_high = f"the error is too high since {start}" if start else "the error is too high"
    if found.overall == "degraded" or found.since:
        place = _worst_place(found)
        return f"{too_high}, most of all {place}" if place else too_high
    for name, parts in found.segments.items():
        if failed := [part for part in parts if part.matters]:
            return f"{too_high} {_place(name, failed)}"
    if found.intervals_fail:
        return "the intervals hold far too few of the true values"
    return "the model breaks a limit in selection.gates"


def _reason_to_wait(found: Monitored) -> str:
    target = quote(found.target)
    if found.set_aside == found.rows:
        return "It is waiting for new rows: the model trained on every one of these."
    if found.has_training_rows:
        return (
            "It is waiting for the new rows alone: many of these are the model's own training "
            "rows, in another order, and they would hide a rise in its errors."
        )
    if found.obstacle:
        return "It is waiting for a table whose periods can all be forecast."
    if not found.judged and "no prediction" in found.left_out:
        return f"It is waiting for rows that have both a true {target} and a prediction."
    if not found.judged:
        sound = "The inputs are sound. " if found.inputs_checked else ""
        return f"{sound}It is waiting for the true values of {target}."
    if found.judged < MIN_TEST_ROWS:
        return f"It is waiting for {MIN_TEST_ROWS} rows with true values, and has {found.judged}."
    if found.overall == "fine":
        return f"It is waiting for the true values of {len(found.missing_series):,} series."
    if found.rests_on_few_rows:
        return (
            "The error is far up, but a few large misses did that, as they can by chance. It is "
            f"waiting to see if the MAE goes {LARGE_ERROR_RATIO - 1:.0%} over its promise too."
        )
    if found.rows_to_settle:
        return (
            "The error is up, but chance could explain that. It is waiting for more rows: about "
            f"{found.rows_to_settle:,} in all would settle it."
        )
    return (
        "The error is up, but the promise is itself too uncertain to prove that. It is waiting to "
        f"see if the error falls back, or goes {HARD_LIMIT_RATIO - 1:.0%} over it on "
        f"{HARD_LIMIT_ROWS} rows."
    )


def _next_step(found: Monitored) -> list[str]:
    if found.action == "mend":
        return [
            "Mend that where the table is made, and run this again. Do not retrain on these rows "
            "unless you know that they are right; the gate will then ask you to accept them."
        ]
    if found.action == "retrain":
        return [
            "To retrain, add these rows to the training table, run `dvc repro`, and commit. In "
            "Python, give all the rows to `fitgate.compare`, with `champion=` this model."
        ]
    if found.action == "wait" and not found.judged and "no true value" in found.left_out:
        return [
            f"When they are in, put them in the column {quote(found.target)} and run this again."
        ]
    return []


def _verdict(found: Monitored) -> list[str]:
    if not found.judged:
        return []
    score = found.scores[found.metric]
    now, promised = score.in_words
    lead = found.verdict.capitalize()
    if found.verdict == "degraded" and found.overall != "degraded":
        lead = "Degraded in part. On the whole"
    sentences = [
        f"{lead}: {score.label} is {now} on {count(found.judged, 'new row')}, against {promised} "
        "when the model shipped."
    ]
    if found.metric == "r2":
        now, promised = found.scores["rmse"].in_words
        sentences.append(
            f"R² also moves with the targets' spread, so RMSE decides: {now} against {promised}."
        )
    return sentences


def _where(found: Monitored) -> list[str]:
    """Say in which periods, segments and series the errors rose, if not in all."""
    sentences = []
    periods = [part.label for part in found.periods if part.is_worse]
    if periods and len(periods) < len(found.periods) and not found.since:
        sentences.append(f"Worse than promised in some periods: {some(periods, 6)}.")
    series = [part for parts in found.segments.values() for part in parts if part.since]
    sentences += [
        f"{quote(part.label)} failed from {part.since} to {part.until}: its MAE was "
        f"{part.score.in_words[0]}, against {part.score.in_words[1]} in the backtest."
        for part in series[:MAX_NAMED]
    ]
    if more := series[MAX_NAMED:]:
        sentences.append(f"Also failed: {some(quote(part.label) for part in more)}.")
    if not series and found.action != "retrain" and (place := _worst_place(found)):
        sentences.append(f"Worse than promised {place}.")
    return sentences


def _worst_place(found: Monitored) -> str:
    """Word the failed series, or segments whose error rose far more than the others' did."""

    def error_ratio(parts: list[Slice]) -> float:
        new = sum(part.rows * (part.score.value or 0) for part in parts if part.score.promised)
        promised = sum(part.rows * (part.score.promised or 0) for part in parts)
        return new / promised if promised else 1

    for name, parts in found.segments.items():
        worse, others = ([p for p in parts if p.is_worse == which] for which in (True, False))
        if any(part.since for part in worse):
            return _place(name, worse)
        if worse and others and error_ratio(worse) > HARD_LIMIT_RATIO * error_ratio(others):
            return _place(name, worse)
    return ""


def _place(column: str, parts: list[Slice]) -> str:
    """Word some segments of one column, or some series."""
    if any(part.since for part in parts):
        return f"in {some((quote(part.label) for part in parts), 4)}"
    return f"where {quote(column)} is {some((part.label for part in parts), 4)}"


def _calibration(found: Monitored) -> list[str]:
    """Say if predictions run high or low, or their intervals hold too little, significantly."""
    sentences = []
    bias, coverage = found.scores.get("bias"), found.scores.get("coverage")
    if bias and bias.interval and bias.value and bias.promised is not None:
        low, high = bias.interval
        allowed = MIN_REPORTED_BIAS * (found.scores["mae"].promised or 0)
        if low > max(bias.promised, 0) + allowed or high < min(bias.promised, 0) - allowed:
            side = "high" if bias.value > 0 else "low"
            size = _amount(abs(bias.value), found)
            sentences.append(f"Predictions run too {side} by {size} on average.")
    highest = coverage.interval[1] if coverage and coverage.interval else 1
    if coverage and highest < (coverage.promised or 0) - MIN_REPORTED_SHORTFALL:
        held = f"{coverage.value:.0%} of the true values"
        sentences.append(f"The intervals hold {held}, not {coverage.promised:.0%}.")
    return sentences


def _amount(size: float, found: Monitored) -> str:
    return figure(size, found.unit, is_difference=True)


def _inputs(found: Monitored) -> list[str]:
    broken = {fault.column for fault in found.faults}
    others = [one for one in found.inputs if one.name not in broken]
    moved = [one for one in others if one.matters]
    sentences = [
        f"{quote(one.name)} has moved predictions by {_amount(one.effect, found)} on average: "
        f"{one.detail}."
        for one in moved[:MAX_NAMED]
    ]
    if more := moved[MAX_NAMED:]:
        sentences.append(f"Also moved: {some(quote(one.name) for one in more)}.")
    if harmless := [quote(one.name) for one in others if one.shifted and not one.matters]:
        sentences.append(f"Shifted, with little effect on predictions: {some(harmless)}.")
    if found.inputs_checked and not (sentences or broken):
        return ["No input has moved beyond chance."]
    return sentences


def _rows(found: Monitored) -> list[str]:
    sentences = []
    if missing := found.missing_series:
        names = some(map(quote, missing), MAX_NAMED)
        sentences.append(
            f"The newest periods have no true value for {len(missing):,} series: {names}."
        )
    if 0 < found.set_aside < found.rows:
        sentences.append(f"Set aside {count(found.set_aside, 'row')} that the model trained on.")
    if found.judged:
        sentences += [
            f"Left out {count(n, 'row')} with {why}." for why, n in found.left_out.items()
        ]
    if found.logged:
        sentences.append("The predictions are those logged in the table.")
    return sentences

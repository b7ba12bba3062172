"""Monitoring a batch: validate it, test it for drift and degradation, and say what to do."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fitgate.config import Format
from fitgate.evaluation.metric import Actuals
from fitgate.files import fingerprint
from fitgate.monitoring import wording
from fitgate.monitoring.batch import Batch, new_subjects, read_batch, with_predictions
from fitgate.monitoring.degradation import Errors, Health
from fitgate.monitoring.dependence import Dependence, mean_group_size
from fitgate.monitoring.drift import drifted_inputs
from fitgate.monitoring.fault import unaccepted
from fitgate.monitoring.findings import Action, Monitored, Performance, Slice
from fitgate.monitoring.forecast_batch import read_periods
from fitgate.monitoring.performance.periods import with_periods
from fitgate.monitoring.performance.promise import Functions, Promise, assess_coverage
from fitgate.monitoring.performance.segments import by_segment
from fitgate.monitoring.performance.series import SeriesErrors, missing_series
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.protocols import ShippedForecastModel, ShippedModel, ShippedRowModel
from fitgate.monitoring.thresholds import MIN_TEST_ROWS
from fitgate.monitoring.validation import validate
from fitgate.monitoring.validation.references import RowReference, SeriesReference
from fitgate.runtime.cells.schema import hash_rows
from fitgate.runtime.errors import FitgateError, count

FORMAT_1 = (
    "fitgate 0.1 shipped this model with no scores or summaries, so it is judged by how often its "
    "intervals hold, and its inputs are not checked."
)
NEW_SUBJECTS = (
    "Most rows are of new subjects, so the model is judged by how often its intervals hold."
)
# Assumed of whether a new subject's intervals hold, which its unknown level largely decides.
WITHIN_A_SUBJECT = Dependence(intraclass_correlation=0.5)


def monitor_rows(
    model: ShippedRowModel,
    source: Path | pd.DataFrame,
    form: Format,
    functions: Functions,
    time: str | None,
) -> Monitored:
    """Judge a model of single rows on a new table. `time` names the column to make periods of."""
    card, profile = model.card, model.profile
    batch, notices = read_batch(model, source, form, time)
    new, log_notices = with_predictions(model, batch.unseen)
    notices += log_notices
    scored, left_out = _scorable(model, new)
    if not card.terms:
        performance = _by_coverage(model, scored, Dependence())
        return _conclude(model, batch, performance, left_out=left_out, notices=[*notices, FORMAT_1])

    reference = RowReference.of(model)
    promise = Promise.of(model, reference.errors, functions)
    faults = unaccepted(validate(reference, new), model.accepted)
    inputs = []
    if inputs_checked := bool(new.has_features and len(new.rows)):
        mae, by_column = promise.expected["mae"].size, {fault.column: fault for fault in faults}
        inputs = drifted_inputs(model, new.rows, new.group_size, mae, by_column)
    moved = [one.name for one in inputs if one.matters]

    is_new_subject = new_subjects(model, scored)
    if not len(scored.rows):
        performance = Performance(metric=promise.metric.name)
    elif is_new_subject.mean() > 1 / 2:
        subjects = scored.rows[card.reading.subject].factorize(use_na_sentinel=False)[0]
        scored = replace(scored, group_size=mean_group_size(subjects))
        performance = _by_coverage(model, scored, WITHIN_A_SUBJECT)
        notices.append(NEW_SUBJECTS)
    else:
        if is_new_subject.any():  # The promise is for known subjects.
            scored, left_out["a new subject"] = scored[~is_new_subject], int(is_new_subject.sum())
        if far := card.terms.far_rows:
            notices.append(f"The promise leaves out {count(far, 'far row')} of training's.")
        errors = _errors(model, scored, profile.dependence)
        promise = promise.adapted_to(errors)
        segments = by_segment(errors, scored.rows, promise, profile, moved)
        performance = _assess(promise, scored, errors, segments)
        if performance.overall == "fine" and scored.has_features and model.shares_rows(scored.rows):
            performance = performance.model_copy(update={"has_training_rows": True})
    notices += promise.notices
    drift = {"inputs_checked": inputs_checked, "inputs": inputs, "moved": moved}
    return _conclude(
        model, batch, performance, faults=faults, left_out=left_out, notices=notices, **drift
    )


def monitor_forecasts(
    model: ShippedForecastModel, source: Path | pd.DataFrame, form: Format, functions: Functions
) -> Monitored:
    """Judge a forecast on the periods after its history. Drift is not reported."""
    spec, history = model.spec, model.history
    batch, notices = read_periods(model, source, form)
    new = batch.unseen
    keys = hash_series(new.rows, spec.series)
    backtest = model.reference.forecast_errors(keys, new.steps, new.error_inflation)
    promise = Promise.of(model, backtest, functions)
    scored, left_out = _scorable(model, new)
    performance, tracks = Performance(metric=promise.metric.name), []
    if len(scored.rows):
        errors = _errors(model, scored, backtest.dependence)
        promise = promise.adapted_to(errors)
        series = SeriesErrors(spec, scored, errors, model.reference, promise.metrics["mae"])
        segments = {" / ".join(spec.series) or "series": list(series.worst.values())}
        performance, tracks = _assess(promise, scored, errors, segments), series.tracks(history)
    return _conclude(
        model,
        batch,
        performance,
        faults=validate(SeriesReference.of(model, new), new),
        missing_series=missing_series(spec, history, new),
        obstacle=batch.obstacle,
        tracks=tracks,
        left_out=left_out,
        notices=notices + promise.notices,
    )


def _conclude(
    model: ShippedModel, batch: Batch, performance: Performance, **fields: Any
) -> Monitored:
    """Gather the findings, with these further `fields`, and add the verdict and the action."""
    card = model.card
    scores = card.terms.scores if card.terms else {"cv": {}, "test": {}}
    latest = batch.shown_times.max() if batch.time else None
    found = Monitored(
        **dict(performance),
        **fields,
        model=card.fingerprint,
        candidate=card.candidate,
        shipped={part: values.get(performance.metric) for part, values in scores.items()},
        target=card.reading.target.name,
        unit=card.reading.target.unit,
        data=fingerprint(np.sort(hash_rows(batch.rows))),
        rows=len(batch.rows),
        until=latest.isoformat() if isinstance(latest, pd.Timestamp) else None,
        set_aside=int(batch.in_training.sum()),
        logged=batch.is_logged,
        columns=[*batch.rows, *(column.name for column in card.reading.features)],
    )
    verdict = _verdict(found)
    found = found.model_copy(update={"verdict": verdict, "action": _action(found, verdict)})
    return found.model_copy(update={"summary": wording.summary(found)})


def _verdict(found: Monitored) -> Health:
    """A model is degraded if it is so on the whole, lately, in its intervals or in some segment."""
    has_risen_lately = found.since is not None and found.judged >= MIN_TEST_ROWS
    has_failed_part = any(part.matters for parts in found.segments.values() for part in parts)
    if found.overall == "degraded" or has_risen_lately or found.intervals_fail or has_failed_part:
        return "degraded"
    # Low errors prove nothing of training rows, nor of rows that are broken or were not forecast.
    return "unknown" if found.has_training_rows or found.faults or found.obstacle else found.overall


def _action(found: Monitored, verdict: Health) -> Action:
    if found.faults:
        return "mend"
    if verdict == "degraded" or any(gate.status == "failed" for gate in found.gates):
        return "retrain"
    return "wait" if verdict == "unknown" or found.missing_series else "none"


def _assess(
    promise: Promise, scored: Batch, errors: Errors, segments: dict[str, list[Slice]]
) -> Performance:
    overall = promise.assess(errors, scored.covered).model_copy(update={"segments": segments})
    return with_periods(overall, promise, scored, errors)


def _by_coverage(model: ShippedModel, scored: Batch, dependence: Dependence) -> Performance:
    errors = _errors(model, scored, dependence)
    return assess_coverage(model.card.band, errors, scored.covered, model.card.reading.target.unit)


def _scorable(model: ShippedModel, new: Batch) -> tuple[Batch, dict[str, int]]:
    """Return the rows that can be scored, and how many others there are for each reason."""
    has_no_truth = np.isnan(new.actual)
    has_no_prediction = new.logged["prediction"].isna().to_numpy() & (not new.has_features)
    reasons = {"no true value": has_no_truth, "no prediction": has_no_prediction & ~has_no_truth}
    keep = ~(has_no_truth | has_no_prediction)
    if (weights := _weights(model, new)) is not None:
        if (is_invalid := keep & ~(weights >= 0)).any():
            raise FitgateError(
                f"Row {np.argmax(is_invalid) + 1} of the new rows has a blank or negative weight. "
                "Correct the cell; a weight of 0 leaves the row out."
            )
        reasons["a weight of 0"] = keep & (weights == 0)
        keep &= weights > 0
    return new[keep], {reason: int(rows.sum()) for reason, rows in reasons.items() if rows.any()}


def _weights(model: ShippedModel, batch: Batch) -> np.ndarray | None:
    column = model.card.reading.weight
    return batch.rows[column.name].to_numpy() if column and column.name in batch.rows else None


def _errors(model: ShippedModel, scored: Batch, dependence: Dependence) -> Errors:
    actual = Actuals(scored.actual, _weights(model, scored), model.profile.scales_for(scored.rows))
    return Errors(actual, scored.logged["prediction"].to_numpy(), dependence, scored.group_size)

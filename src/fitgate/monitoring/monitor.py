"""The steps of monitoring: read a batch, check that it is sound, score it, and say what to do."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fitgate.config import Format
from fitgate.evaluation.metric import Actuals, figure
from fitgate.files import fingerprint
from fitgate.monitoring import slices, words
from fitgate.monitoring.action import conclude
from fitgate.monitoring.batch import Batch, read_batch
from fitgate.monitoring.broken_inputs import broken_inputs
from fitgate.monitoring.degradation import Errors
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.faults import (
    Timeline,
    forecast_faults,
    is_ordinary,
    outcome_fault,
    target_fault,
    time_fault,
)
from fitgate.monitoring.findings import Fault, Input, Monitored, Performance
from fitgate.monitoring.forecast_batch import read_periods
from fitgate.monitoring.inputs import examine
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.reference_metrics import Functions, ReferenceMetrics, assess_coverage
from fitgate.monitoring.series import SeriesErrors, missing_series
from fitgate.monitoring.served import Served, ServedForecasts, ServedRows
from fitgate.runtime.cells.schema import hash_rows
from fitgate.runtime.errors import FitgateError, count

LOG_ROUNDING = 0.01  # Of the MAE. A logged prediction may have been rounded by this much.
FORMAT_1 = (
    "fitgate 0.1 shipped this model with no scores or summaries, so it is judged by how often its "
    "intervals hold, and its inputs are not checked."
)


def monitor_rows(
    model: ServedRows,
    source: Path | pd.DataFrame,
    form: Format,
    functions: Functions,
    time: str | None,
) -> Monitored:
    """Judge a model of single rows on a new table. `time` names the column to make periods of."""
    profile = model.profile
    batch, notices = read_batch(model, source, form, time)
    new = batch[~batch.learnt]
    known, left_out = _with_truth(model, new)
    known, about_log = _with_predictions(model, known)
    found: dict[str, Any] = {"left_out": left_out, "notices": notices + about_log}
    if not model.card.terms:
        now = _errors(model, known, Dependence())
        found["notices"].append(FORMAT_1)
        band, unit = model.card.band, model.card.reading.target.unit
        return _findings(model, batch, assess_coverage(band, now, known.covered, unit), found)

    errors = model.reference.errors(profile.dependence, profile.group_size)
    reference, about_metrics = ReferenceMetrics.of(model, errors, functions)
    faults: list[Fault] = []
    inputs: list[Input] = []
    if new.has_features and len(new.rows):
        faults, inputs = _check_inputs(model, new, reference)
        found |= {"inputs_checked": True, "inputs": inputs}
    moved = [one.name for one in inputs if one.matters]
    found["moved"] = moved
    found["notices"] += about_metrics
    if not len(known.rows):
        performance = Performance(metric=reference.metric.name)
        return _findings(model, batch, performance, found | {"faults": faults})

    now = _errors(model, known, errors.dependence)
    reference, about_errors = reference.adapted_to(now)
    performance = _assess(reference, known, now)
    found["notices"] += about_errors
    # A broken input spoils the predictions, which is no fault of the targets.
    found["faults"] = faults or _target_faults(model, known, now, errors)
    found["segments"] = slices.by_segment(now, known.rows, reference, profile, moved)
    if performance.overall == "fine" and known.has_features:
        found["has_training_rows"] = model.shares_rows(known.rows)
    return _findings(model, batch, performance, found)


def monitor_forecasts(
    model: ServedForecasts, source: Path | pd.DataFrame, form: Format, functions: Functions
) -> Monitored:
    """Judge a forecast on the periods after its history."""
    spec, history = model.spec, model.history
    batch, notices = read_periods(model, source, form)
    new = batch[~batch.learnt]
    errors = model.reference.forecast_errors(hash_series(new.rows, spec.series), new.steps)
    reference, about_metrics = ReferenceMetrics.of(model, errors, functions)
    known, left_out = _with_truth(model, new)
    found: dict[str, Any] = {
        "left_out": left_out,
        "notices": notices + about_metrics,
        "missing_series": missing_series(spec, history, new),
        "obstacle": batch.obstacle,
    }
    if not len(known.rows):
        found["faults"] = list(forecast_faults(spec, history, new, {}))
        return _findings(model, batch, Performance(metric=reference.metric.name), found)

    now = _errors(model, known, errors.dependence)
    reference, about_errors = reference.adapted_to(now)
    series = SeriesErrors(spec, known, now, model.reference, reference.metrics["mae"])
    failed = {key: part for key, part in series.worst.items() if part.is_worse}
    faults = list(forecast_faults(spec, history, new, failed))
    found["notices"] += about_errors
    if not faults and (ordinary := is_ordinary(spec, history, known.rows)).any():
        faults = _target_faults(model, known[ordinary], now[ordinary], errors)
    found["faults"] = faults
    found["segments"] = {" / ".join(spec.series) or "series": list(series.worst.values())}
    found["tracks"] = series.tracks(history, list(failed or series.worst))
    return _findings(model, batch, _assess(reference, known, now), found)


def _findings(
    model: Served, batch: Batch, performance: Performance, found: dict[str, Any]
) -> Monitored:
    """Gather the findings, decide on the action, and word them. `found` has further fields."""
    card = model.card
    scores = card.terms.scores if card.terms else {"cv": {}, "test": {}}
    latest = batch.rows[batch.time].max() if batch.time else None
    gathered = Monitored(
        **dict(performance) | found,
        model=card.fingerprint,
        candidate=card.candidate,
        shipped={part: values.get(performance.metric) for part, values in scores.items()},
        target=card.reading.target.name,
        unit=card.reading.target.unit,
        data=fingerprint(np.sort(hash_rows(batch.rows))),
        rows=len(batch.rows),
        until=latest.isoformat() if isinstance(latest, pd.Timestamp) else None,
        set_aside=int(batch.learnt.sum()),
        logged=batch.is_logged,
    )
    concluded = conclude(gathered)
    return concluded.model_copy(update={"summary": words.summary(concluded)})


def _check_inputs(
    model: ServedRows, new: Batch, reference: ReferenceMetrics
) -> tuple[list[Fault], list[Input]]:
    """Return the inputs' faults that can harm the predictions, and all that has shifted."""
    timeline, expected = Timeline(new), reference.expected["mae"]
    broken, faults = {}, []
    for name, found, matters in broken_inputs(model, timeline, expected):
        broken[name] = timeline.fault(name, found)
        if matters:
            faults.append(broken[name])
    summary = model.profile.columns.get(new.time or "")
    if summary and (mistyped := time_fault(timeline, np.array([summary.low]))):
        faults.append(mistyped)
    return faults, examine(model, new.rows, new.group_size, expected.size, broken)


def _target_faults(model: Served, known: Batch, now: Errors, then: Errors) -> list[Fault]:
    swings = model.profile.bias_dependence.effective_size(len(now), now.group_size)
    target, zeros = model.card.reading.target, model.reference.statistics.zeros
    size = min(swings, now.effective_size)
    if model.card.reading.target.outcomes:
        fault = outcome_fault(Timeline(known), target.name, now, then)
    else:
        fault = target_fault(Timeline(known), target, now, then, zeros, size)
    return [fault] if fault else []


def _with_truth(model: Served, new: Batch) -> tuple[Batch, dict[str, int]]:
    """Return the rows that can be judged, and how many others there are for each reason."""
    lacks = {
        "no true value": np.isnan(new.actual),
        "no prediction": new.logged["prediction"].isna().to_numpy() & (not new.has_features),
    }
    if (weights := _weights(model, new)) is not None:
        if (bad := ~np.any(list(lacks.values()), axis=0) & ~(weights >= 0)).any():
            raise FitgateError(
                f"Row {np.argmax(bad) + 1} of the new rows has a blank or negative weight. Correct "
                "the cell; a weight of 0 leaves the row out."
            )
        lacks["a weight of 0"] = weights == 0
    known, left_out = np.ones(len(new.rows), bool), {}
    for reason, rows in lacks.items():
        if (known & rows).any():
            left_out[reason] = int((known & rows).sum())
        known &= ~rows
    return new[known], left_out


def _weights(model: Served, new: Batch) -> np.ndarray | None:
    column = model.card.reading.weight
    return new.rows[column.name].to_numpy() if column and column.name in new.rows else None


def _errors(model: Served, known: Batch, dependence: Dependence) -> Errors:
    actual = Actuals(known.actual, _weights(model, known), model.profile.scales_for(known.rows))
    return Errors(actual, known.logged["prediction"].to_numpy(), dependence, known.group_size)


def _assess(reference: ReferenceMetrics, known: Batch, now: Errors) -> Performance:
    """Score the rows as a whole and by period."""
    performance = reference.assess(now, known.covered)
    if not (known.time and (moments := known.rows[known.time]).notna().any()):
        return performance
    periods, since = slices.by_period(now, moments, reference)
    timed = {"time": known.time, "periods": periods, "since": since if known.is_clock else None}
    return performance.model_copy(update=timed)


def _with_predictions(model: ServedRows, known: Batch) -> tuple[Batch, list[str]]:
    """Fill in the model's own predictions where the table has none, and return any notices.

    A logged prediction that is not this model's stands, and gets none of this model's intervals.
    """
    if not (known.has_features and len(known.rows)):
        return known, []
    own = model.predict_rows(known.rows)
    mae = np.abs(own["prediction"] - known.actual).mean()
    differs = np.abs(known.logged["prediction"] - own["prediction"]) > LOG_ROUNDING * mae
    filled = replace(known, logged=known.logged.fillna(own.mask(differs, axis=0)))
    if not differs.any():
        return filled, []
    shown = figure(mae, model.card.reading.target.unit, is_difference=True)
    return filled, [
        f"In {count(int(differs.sum()), 'row')}, the logged prediction is not this model's. "
        f"Its own MAE on the new rows is {shown}."
    ]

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
from fitgate.monitoring.degradation import Errors
from fitgate.monitoring.dependence import Dependence, group_size
from fitgate.monitoring.findings import Monitored, Performance
from fitgate.monitoring.forecast_batch import read_periods
from fitgate.monitoring.inputs import examine
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.reference_metrics import Functions, ReferenceMetrics, assess_coverage
from fitgate.monitoring.series import SeriesErrors, missing_series
from fitgate.monitoring.served import Served, ServedForecasts, ServedRows
from fitgate.monitoring.validation import validate
from fitgate.monitoring.validation.references import RowReference, SeriesReference
from fitgate.runtime.cells.schema import hash_rows
from fitgate.runtime.errors import FitgateError, count
from fitgate.runtime.privacy import MIN_ROWS, inner_range

LOG_ROUNDING = 0.01  # Of the MAE. A logged prediction may have been rounded by this much.
FORMAT_1 = (
    "fitgate 0.1 shipped this model with no scores or summaries, so it is judged by how often its "
    "intervals hold, and its inputs are not checked."
)
NEW_SUBJECTS = (
    "Most rows are of new subjects, so the model is judged by how often its intervals hold."
)
WITHIN_A_SUBJECT = Dependence(alike=0.5)  # Of whether the intervals hold, where a level decides.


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
    new, about_log = with_predictions(model, batch[~batch.learnt])
    known, left_out = _with_truth(model, new)
    found: dict[str, Any] = {"left_out": left_out, "notices": notices + about_log}
    if not model.card.terms:
        now = _errors(model, known, Dependence())
        found["notices"].append(FORMAT_1)
        return _by_coverage(model, batch, now, known.covered, found)

    errors = model.reference.errors(profile.dependence, profile.group_size)
    reference, about_metrics = ReferenceMetrics.of(model, errors, functions)
    faults = validate(RowReference.of(model), new)
    faults = [fault for fault in faults if not any(a.covers(fault) for a in model.accepted)]
    inputs = []
    if new.has_features and len(new.rows):
        broken = {fault.column: fault for fault in faults}
        inputs = examine(model, new.rows, new.group_size, reference.expected["mae"].size, broken)
        found |= {"inputs_checked": True, "inputs": inputs}
    moved = [one.name for one in inputs if one.matters]
    found |= {"moved": moved, "faults": faults}
    found["notices"] += about_metrics
    if not len(known.rows):
        return _findings(model, batch, Performance(metric=reference.metric.name), found)

    if (is_new := _new_subjects(model, known)).mean() > 1 / 2:
        subjects = known.rows[model.card.reading.subject].factorize(use_na_sentinel=False)[0]
        now = _errors(model, replace(known, group_size=group_size(subjects)), WITHIN_A_SUBJECT)
        found["notices"].append(NEW_SUBJECTS)
        return _by_coverage(model, batch, now, known.covered, found)
    if is_new.any():  # The promise is for known subjects.
        known, left_out["a new subject"] = known[~is_new], int(is_new.sum())
    if far := model.card.terms.far_rows:
        found["notices"].append(f"The promise leaves out {count(far, 'far row')} of training's.")
    now = _errors(model, known, errors.dependence)
    reference, about_errors = reference.adapted_to(now)
    performance = _assess(reference, known, now)
    found["notices"] += about_errors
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
    errors = model.reference.forecast_errors(
        hash_series(new.rows, spec.series), new.steps, new.growth
    )
    reference, about_metrics = ReferenceMetrics.of(model, errors, functions)
    known, left_out = _with_truth(model, new)
    found: dict[str, Any] = {
        "left_out": left_out,
        "notices": notices + about_metrics,
        "missing_series": missing_series(spec, history, new),
        "obstacle": batch.obstacle,
        "faults": validate(SeriesReference.of(model, new), new),
    }
    if not len(known.rows):
        return _findings(model, batch, Performance(metric=reference.metric.name), found)

    now = _errors(model, known, errors.dependence)
    reference, about_errors = reference.adapted_to(now)
    series = SeriesErrors(spec, known, now, model.reference, reference.metrics["mae"])
    failed = [key for key, part in series.worst.items() if part.is_worse]
    found["notices"] += about_errors
    found["segments"] = {" / ".join(spec.series) or "series": list(series.worst.values())}
    found["tracks"] = series.tracks(history, failed or list(series.worst))
    return _findings(model, batch, _assess(reference, known, now), found)


def _findings(
    model: Served, batch: Batch, performance: Performance, found: dict[str, Any]
) -> Monitored:
    """Gather the findings, decide on the action, and word them. `found` has further fields."""
    card = model.card
    scores = card.terms.scores if card.terms else {"cv": {}, "test": {}}
    latest = _times(batch).max() if batch.time else None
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
        columns=[*batch.rows, *(column.name for column in card.reading.features)],
    )
    concluded = conclude(gathered)
    return concluded.model_copy(update={"summary": words.summary(concluded)})


def _by_coverage(
    model: Served, batch: Batch, now: Errors, covered: np.ndarray, found: dict[str, Any]
) -> Monitored:
    band, unit = model.card.band, model.card.reading.target.unit
    return _findings(model, batch, assess_coverage(band, now, covered, unit), found)


def _new_subjects(model: Served, batch: Batch) -> np.ndarray:
    """Mark the rows that get the interval of a new subject."""
    if model.card.new_subject_band and batch.has_features:
        return model.card.reading.are_new_subjects(batch.rows)
    return np.zeros(len(batch.rows), bool)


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
    if not (known.time and (moments := _times(known)).notna().any()):
        return performance
    periods, since = slices.by_period(now, moments, reference)
    periods = [period for period in periods if known.is_series or period.rows >= MIN_ROWS]
    timed = {"time": known.time, "periods": periods, "since": since if known.is_clock else None}
    return performance.model_copy(update=timed)


def _times(batch: Batch) -> pd.Series:
    """Return the rows' times, held to their inner range so that no finding shows a lone one."""
    times = batch.rows[batch.time]
    if batch.is_series:
        return times
    return pd.Series(times.to_numpy().clip(*inner_range(times.to_numpy())), times.index)


def with_predictions(model: ServedRows, new: Batch) -> tuple[Batch, list[str]]:
    """Predict the rows that have true values, fill in any that are not logged, and give notices.

    A logged prediction that is not this model's stands, and gets none of this model's intervals.
    """
    has_truth = ~np.isnan(new.actual)
    if not (new.has_features and has_truth.any()):
        return new, []
    own = model.predict_rows(new[has_truth].rows).reindex(new.rows.index)
    mae = np.abs(own["prediction"] - new.actual).mean()
    differs = np.abs(new.logged["prediction"] - own["prediction"]) > LOG_ROUNDING * mae
    logged = new.logged.fillna(own.mask(differs, axis=0))
    predicted = own["prediction"].to_numpy()
    if (is_new := _new_subjects(model, new)).any():
        # Its level is unknown, so any value within its interval is as predicted.
        predicted = np.where(is_new, np.clip(new.actual, own["lower"], own["upper"]), predicted)
    filled = replace(new, logged=logged, predicted=predicted)
    if not differs.any():
        return filled, []
    shown = figure(mae, model.card.reading.target.unit, is_difference=True)
    return filled, [
        f"In {count(int(differs.sum()), 'row')}, the logged prediction is not this model's. "
        f"Its own MAE on the new rows is {shown}."
    ]

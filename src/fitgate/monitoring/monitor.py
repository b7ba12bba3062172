"""The steps of monitoring: read a batch, score it against the reference, and look for drift."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fitgate.config import Format
from fitgate.evaluation.metric import Actuals, figure
from fitgate.files import fingerprint
from fitgate.monitoring import slices, words
from fitgate.monitoring.batch import Batch, read_batch
from fitgate.monitoring.degradation import Errors
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.findings import Input, Monitored, Performance, Slice
from fitgate.monitoring.forecast_batch import read_periods
from fitgate.monitoring.inputs import examine
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.reference_metrics import Functions, ReferenceMetrics, assess_coverage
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
    known, about_log = _with_predictions(model, _with_truth(model, new))
    if not model.card.terms:
        now = _errors(model, known, Dependence())
        performance = assess_coverage(model.card.band, now, known.covered)
        return _findings(model, batch, performance, None, [*notices, FORMAT_1, *about_log])

    errors = model.reference.errors(profile.dependence, profile.group_size)
    reference, about_metrics = ReferenceMetrics.of(model, errors, functions)
    inputs = None
    if new.has_features and len(new.rows):
        mae = errors.score(reference.metrics["mae"]) or 0
        inputs = examine(model, new.rows, new.group_size, mae)
    moved = [one.name for one in inputs or () if one.matters]
    performance, about_errors = _assess(
        model,
        reference,
        known,
        lambda now, then: slices.by_segment(now, then, known.rows, profile, moved),
    )
    if performance.verdict == "fine" and known.has_features and model.shares_rows(known.rows):
        doubt = {"verdict": "unknown", "has_training_rows": True}
        performance = performance.model_copy(update=doubt)
    notices += about_metrics + about_log + about_errors
    return _findings(model, batch, performance, inputs, notices)


def monitor_forecasts(
    model: ServedForecasts, source: Path | pd.DataFrame, form: Format, functions: Functions
) -> Monitored:
    """Judge a forecast on the periods after its history."""
    batch, notices = read_periods(model, source, form)
    new, keys = batch[~batch.learnt], model.profile.series
    errors = model.reference.forecast_errors(hash_series(new.rows, keys), new.steps)
    reference, about_metrics = ReferenceMetrics.of(model, errors, functions)
    known = _with_truth(model, new)

    def by_series(now: Errors, _: Errors) -> dict[str, list[Slice]]:
        named = known.rows[list(keys)]
        return {" / ".join(keys): slices.by_series(now, named, model.reference)} if keys else {}

    performance, about_errors = _assess(model, reference, known, by_series)
    return _findings(model, batch, performance, None, notices + about_metrics + about_errors)


def _findings(
    model: Served,
    batch: Batch,
    performance: Performance,
    inputs: list[Input] | None,
    notices: list[str],
) -> Monitored:
    """Gather the findings and word them. `inputs` is None where they were not examined."""
    card = model.card
    scores = card.terms.scores if card.terms else {"cv": {}, "test": {}}
    found = Monitored(
        **dict(performance),
        moved=[one.name for one in inputs or () if one.matters],
        inputs=inputs or [],
        model=card.fingerprint,
        candidate=card.candidate,
        shipped={part: values.get(performance.metric) for part, values in scores.items()},
        target=card.reading.target.name,
        data=fingerprint(np.sort(hash_rows(batch.rows))),
        rows=len(batch.rows),
        set_aside=int(batch.learnt.sum()),
        logged=batch.is_logged,
        summary=[],
        notices=notices,
    )
    return found.model_copy(update={"summary": words.summary(found, inputs is not None)})


def _with_truth(model: Served, new: Batch) -> Batch:
    """Return the rows that have a true value, a weight, and a prediction or features for one."""
    known = ~np.isnan(new.actual) & (new.logged["prediction"].notna().to_numpy() | new.has_features)
    if (weights := _weights(model, new)) is not None:
        if (bad := known & ~(weights >= 0)).any():
            raise FitgateError(
                f"Row {np.argmax(bad) + 1} of the new rows has a blank or negative weight. Correct "
                "the cell; a weight of 0 leaves the row out."
            )
        known &= weights > 0
    return new[known]


def _weights(model: Served, new: Batch) -> np.ndarray | None:
    column = model.card.reading.weight
    return new.rows[column.name].to_numpy() if column and column.name in new.rows else None


def _errors(model: Served, known: Batch, dependence: Dependence) -> Errors:
    actual = Actuals(known.actual, _weights(model, known), model.profile.scales_for(known.rows))
    return Errors(actual, known.logged["prediction"].to_numpy(), dependence, known.group_size)


def _assess(
    model: Served,
    reference: ReferenceMetrics,
    known: Batch,
    segments: Callable[[Errors, Errors], dict[str, list[Slice]]],
) -> tuple[Performance, list[str]]:
    """Score the rows as a whole, by period and by segment, and return that with any notices.

    `segments` makes the segments' scores from the new errors and the reference errors.
    """
    if not len(known.rows):
        return Performance(metric=reference.metric.name), []
    now = _errors(model, known, reference.errors.dependence)
    reference, notices = reference.adapted_to(now)
    found: dict[str, Any] = {"segments": segments(now, reference.errors)}
    if known.time and (moments := known.rows[known.time]).notna().any():
        periods = slices.by_period(now, moments, reference.metric, reference.errors)
        until = moments.max().isoformat() if moments.dtype.kind == "M" else None
        found |= {"time": known.time, "until": until, "periods": periods}
    return reference.assess(now, known.covered).model_copy(update=found), notices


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
    return filled, [
        f"In {count(int(differs.sum()), 'row')}, the logged prediction is not this model's. "
        f"Its own MAE on the new rows is {figure(mae)}."
    ]

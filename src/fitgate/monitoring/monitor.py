"""Is the model still as good as it promised, and which of its inputs have moved?"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fitgate.config import Format
from fitgate.evaluation.metrics import Actuals, figure
from fitgate.files import fingerprint
from fitgate.monitoring import slices as parts
from fitgate.monitoring import words
from fitgate.monitoring.batch import Batch, read_batch
from fitgate.monitoring.degradation import Errors
from fitgate.monitoring.findings import Monitored, Performance
from fitgate.monitoring.forecast_batch import read_periods
from fitgate.monitoring.inputs import examine
from fitgate.monitoring.profile import Profile, carried, hash_series
from fitgate.monitoring.reference_metrics import ReferenceCoverage, ReferenceMetrics
from fitgate.runtime.cells.schema import hash_rows
from fitgate.runtime.errors import FitgateError, count
from fitgate.tables.digests import share_rows, sketch
from fitgate.tables.formats.frames import as_frame

if TYPE_CHECKING:
    from fitgate.model.model import Model

FORMAT_1 = (
    "fitgate 0.1 shipped this model with no scores or summaries, so it is judged by how often its "
    "intervals hold, and its inputs are not checked."
)


def monitor(
    model: "Model",
    table: pd.DataFrame | str | os.PathLike[str],
    *,
    time: str | None = None,
    metrics: Mapping[str, Callable[..., Any]] | None = None,
    form: Format | None = None,
) -> Monitored:
    """`time` names the column to make periods of, and `metrics` gives the user's own by name."""
    source = Path(table) if isinstance(table, str | os.PathLike) else as_frame(table)
    _ = model.core  # It says what to do about damaged files.
    profile, terms = carried(model), model.card.terms
    if model.card.forecast:
        given, notices = read_periods(model, source, form or Format())
    else:
        given, notices = read_batch(model, profile, source, form or Format(), time)
    new = given[~given.learnt]
    reference: ReferenceMetrics | ReferenceCoverage
    if terms:
        reference, about_metrics = ReferenceMetrics.of(
            model, _held_out(model, profile, new), metrics or {}
        )
    else:
        reference, about_metrics = ReferenceCoverage.of(model), [FORMAT_1]

    inputs = []
    if isinstance(reference, ReferenceMetrics) and new.has_features and len(new.rows):
        mae = reference.errors.score(reference.metrics["mae"]) or 0
        inputs = examine(model, profile, new.rows, new.group_size, mae)
    moved = [one.name for one in inputs if one.matters]
    known = _with_truth(model, new)
    performance, about_errors = Performance(metric=reference.metric.name), list[str]()
    if len(known.rows):
        performance, about_errors = _perform(model, profile, reference, known, moved)
    if performance.verdict == "fine" and _hides_training_rows(model, known):
        performance = performance.model_copy(
            update={"verdict": "unknown", "has_training_rows": True}
        )
    found = Monitored(
        **dict(performance),
        moved=moved,
        inputs=inputs,
        model=model.card.fingerprint,
        candidate=model.card.candidate,
        shipped={
            part: terms.scores[part].get(performance.metric) if terms else None
            for part in ("cv", "test")
        },
        target=model.card.reading.target.name,
        data=fingerprint(np.sort(hash_rows(given.rows))),
        rows=len(given.rows),
        set_aside=len(given.rows) - len(new.rows),
        logged=new.is_logged,
        summary=[],
        notices=[*notices, *about_metrics, *about_errors],
    )
    return found.model_copy(
        update={"summary": words.summary(found, new.has_features and bool(terms))}
    )


def _held_out(model: "Model", profile: Profile, new: Batch) -> Errors:
    if model.card.forecast:
        return model.reference.forecast_errors(hash_series(new.rows, profile.series), new.steps)
    return model.reference.errors(profile.dependence, profile.group_size)


def _hides_training_rows(model: "Model", new: Batch) -> bool:
    """Whether many of these rows are the model's own, in an order in which they cannot be found."""
    if not (model.track_record and new.has_features):
        return False
    return share_rows(model.track_record.sketch, sketch(model.card.reading.identify(new.rows)))


def _with_truth(model: "Model", new: Batch) -> Batch:
    """The rows that can be judged."""
    known = ~np.isnan(new.actual) & (new.logged["prediction"].notna().to_numpy() | new.has_features)
    if (weights := _weights(model, new)) is not None:
        if (bad := known & ~(weights >= 0)).any():
            raise FitgateError(
                f"Row {np.argmax(bad) + 1} of the new rows has a blank or negative weight. Correct "
                "the cell; a weight of 0 leaves the row out."
            )
        known &= weights > 0
    return new[known]


def _weights(model: "Model", new: Batch) -> np.ndarray | None:
    column = model.card.reading.weight
    return new.rows[column.name].to_numpy() if column and column.name in new.rows else None


def _perform(
    model: "Model",
    profile: Profile,
    reference: ReferenceMetrics | ReferenceCoverage,
    new: Batch,
    moved: list[str],
) -> tuple[Performance, list[str]]:
    made, about_log = _predictions(model, new)
    predicted, lower, upper = made.to_numpy().T
    actual = Actuals(new.actual, _weights(model, new), profile.scales_for(new.rows))
    covered = ((lower <= new.actual) & (new.actual <= upper))[~np.isnan(lower + upper)]
    if isinstance(reference, ReferenceCoverage):
        return reference.assess(Errors(actual, predicted), covered), about_log
    now = Errors(actual, predicted, reference.errors.dependence, new.group_size)
    reference, notices = reference.meet(now)
    found: dict[str, Any] = {
        "segments": parts.by_segment(now, reference.errors, new.rows, profile, moved)
    }
    if model.card.forecast and profile.series:
        keys = new.rows[list(profile.series)]
        found["segments"] = {" / ".join(keys): parts.by_series(now, keys, model.reference)}
    if new.time and (moments := new.rows[new.time]).notna().any():
        periods = parts.by_period(now, moments, reference.metric, reference.errors)
        until = moments.max().isoformat() if moments.dtype.kind == "M" else None
        found |= {"time": new.time, "until": until, "periods": periods}
    return reference.assess(now, covered).model_copy(update=found), about_log + notices


def _predictions(model: "Model", new: Batch) -> tuple[pd.DataFrame, list[str]]:
    """Those that were logged at the time and, for the other rows, the model's own."""
    if not new.has_features:
        return new.logged, []
    own, logged = model.predict_rows(new.rows), new.logged["prediction"]
    errors = np.abs(own["prediction"] - new.actual)
    # A log may be rounded.
    differs = np.abs(logged - own["prediction"]) > 0.01 * errors.mean()
    made = new.logged.fillna(own.mask(differs, axis=0))
    notice = (
        f"In {count(int(differs.sum()), 'row')}, the logged prediction is not this model's. "
        f"Its own MAE on the new rows is {figure(errors.mean())}."
    )
    return made, [notice] * bool(differs.any())

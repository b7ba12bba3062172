"""Is the model still as good as it promised, and which of its inputs have moved?"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fitgate.config import Format
from fitgate.files import fingerprint
from fitgate.judging.metrics import figure
from fitgate.runtime.cells.reading import hash_rows
from fitgate.runtime.errors import FitgateError, count
from fitgate.shipping.service import words
from fitgate.shipping.service.arrivals import Arrivals, read_arrivals, trained_on
from fitgate.shipping.service.findings import Monitored, Performance
from fitgate.shipping.service.inputs import examine
from fitgate.shipping.service.profile import Profile, carried
from fitgate.shipping.service.promise import Promise

if TYPE_CHECKING:
    from fitgate.shipping.model import Model

__all__ = ["Monitored", "monitor"]
SEGMENTS = 3


def monitor(
    model: "Model",
    table: pd.DataFrame | str | os.PathLike[str],
    *,
    time: str | None = None,
    metrics: Mapping[str, Callable[..., Any]] | None = None,
    form: Format | None = None,
) -> Monitored:
    """`time` names the column to make periods of, and `metrics` gives the user's own by name."""
    source = Path(table) if isinstance(table, str | os.PathLike) else pd.DataFrame(table)
    profile = carried(model)
    promise, about_metrics = Promise.of(model, profile, metrics or {})
    given, notices = read_arrivals(model, profile, source, form or Format(), time)
    new = given[~trained_on(model, given)]

    inputs = []
    if new.has_features and len(new.rows):
        mae = promise.errors.score(promise.metrics["mae"]) or 0
        inputs = examine(model, profile, new.rows, new.group_size, mae)
    moved = [one.name for one in inputs if one.matters]
    known = _with_truth(model, new)
    performance, about_errors = Performance(metric=promise.metric.name), list[str]()
    if len(known.rows):
        performance, about_errors = _perform(model, profile, promise, known, moved)
    found = Monitored(
        **dict(performance),
        moved=moved,
        inputs=inputs,
        model=model.card.fingerprint,
        candidate=model.card.candidate,
        target=model.card.reading.target.name,
        data=fingerprint(np.sort(hash_rows(given.rows))),
        rows=len(given.rows),
        set_aside=len(given.rows) - len(new.rows),
        logged=bool(known.logged["prediction"].notna().any()),
        summary=[],
        notices=[*notices, *about_metrics, *about_errors],
    )
    return found.model_copy(update={"summary": words.summary(found, new.has_features)})


def _with_truth(model: "Model", new: Arrivals) -> Arrivals:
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


def _weights(model: "Model", new: Arrivals) -> np.ndarray | None:
    column = model.card.reading.weight
    return new.rows[column.name].to_numpy() if column and column.name in new.rows else None


def _perform(
    model: "Model", profile: Profile, promise: Promise, new: Arrivals, moved: list[str]
) -> tuple[Performance, list[str]]:
    made, about_log = _predictions(model, new)
    predicted, lower, upper = made.to_numpy().T
    promise, now, notices = promise.meet(
        new.actual, predicted, _weights(model, new), new.group_size
    )
    covered = ((lower <= new.actual) & (new.actual <= upper))[~np.isnan(lower + upper)]
    parts: dict[str, Any] = {"segments": {}}
    for name in profile.segments or _telling(profile, moved):
        if name in new.rows:
            parts["segments"][name] = promise.by_segment(now, profile.columns[name], new.rows[name])
    if new.time and (moments := new.rows[new.time]).notna().any():
        until = moments.max().isoformat() if moments.dtype.kind == "M" else None
        parts |= {"time": new.time, "until": until, "periods": promise.by_period(now, moments)}
    return promise.assess(now, covered).model_copy(update=parts), about_log + notices


def _predictions(model: "Model", new: Arrivals) -> tuple[pd.DataFrame, list[str]]:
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


def _telling(profile: Profile, moved: list[str]) -> list[str]:
    """The inputs that moved, then those by which the held-out errors differed most."""

    def unevenness(name: str) -> float:
        summary = profile.columns[name]
        bins = [(e, s) for e, s in zip(summary.errors, summary.shares, strict=True) if e and s]
        errors, shares = np.reshape(bins, (-1, 2)).T
        return float(np.cov(errors, aweights=shares, ddof=0)) if len(bins) > 1 else 0

    ranked = dict.fromkeys([*moved, *sorted(profile.columns, key=unevenness, reverse=True)])
    usable = (n for n in ranked if not profile.columns[n].is_clock)
    return [name for name in usable if profile.columns[name].kind != "text"][:SEGMENTS]

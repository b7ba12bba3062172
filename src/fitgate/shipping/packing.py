"""Packing a candidate as a model. Nothing is fitted here."""

from itertools import product
from typing import get_args

import numpy as np

from fitgate.config import Selection, plain
from fitgate.files import checksums, fingerprint
from fitgate.judging.comparison import Comparison
from fitgate.runtime.card import Card, Scope, Terms
from fitgate.runtime.cells.reading import Reading
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.predictor import CARD, FUNCTION, OWN_CODE
from fitgate.runtime.series.forecaster import HISTORY
from fitgate.shipping.memory import MEMORY, Memory
from fitgate.shipping.mlmodel import wrap
from fitgate.shipping.model import Model
from fitgate.shipping.service.backtests import BACKTEST, Backtest, profile_of_series
from fitgate.shipping.service.profile import PROFILE, profile_of
from fitgate.training.problem import checked_rows


def identity(comparison: Comparison, name: str, scope: Scope) -> str:
    """A model's name everywhere. It comes from the inputs, so each machine finds the same one."""
    dataset, evaluate = comparison.dataset, comparison.evaluate
    read = [dataset.reading.model_dump(), dataset.splitting.method, dataset.splitting.key]
    return fingerprint(name, comparison.fits[name], scope, read, evaluate.interval, evaluate.season)


def pack(comparison: Comparison, name: str, scope: Scope, selection: Selection) -> Model:
    dataset, trained = comparison.dataset, comparison.index.candidates[name]
    entry, scores = comparison.shelf.entry(trained.fit), comparison.scores.candidates[name]
    stored = {file: file for file in [*entry.members[scope], entry.spread] if file}
    stored |= {f"{OWN_CODE}/{module}": file for module, file in entry.code.items()}
    stored |= {FUNCTION: entry.function} if entry.function else {}
    data = {inside: comparison.shelf.files[file] for inside, file in stored.items()}
    data[MEMORY] = Memory.of(comparison, name).encode()
    if dataset.series:
        data[HISTORY] = dataset.series.history()
        data[BACKTEST] = Backtest.of(comparison, name).encode()
        data[PROFILE] = profile_of_series(comparison).encode()
    else:
        data[PROFILE] = profile_of(comparison, name, scope).encode()
    card = Card(
        candidate=name,
        fingerprint=identity(comparison, name, scope),
        fit=trained.fit,
        recipe=trained.recipe,
        reading=_reading(comparison, scope),
        members=entry.members[scope],
        checksums=checksums(data, data),
        spread=entry.spread,
        band=scores.band,
        versions=comparison.index.versions,
        data=dataset.report.fingerprint,
        scope=scope,
        rows=dataset.learnt(scope),
        floor=comparison.index.floors[scope],
        pickled=entry.pickled,
        forecast=dataset.series and dataset.series.layout,
        terms=Terms(
            selection=plain(selection, include={"metric", "gates"}),
            evaluate=plain(comparison.evaluate),
            split=plain(dataset.splitting),
            scores={part: scores.values[part] for part in ("cv", "test")},
            coverage=scores.coverage[0].covered,
        ),
    )
    model = Model(wrap(card, data | {CARD: card.encode()}, entry.requirements))
    if entry.code:
        _check_own_code(model, comparison, name)
    return model


def rebuild(
    comparison: Comparison, wanted: str, selection: Selection, exactly: bool
) -> Model | None:
    """The model of this id, if it is one of today's fits. A user's own may vary by chance."""
    for name, scope in product(comparison.fits, get_args(Scope)):
        if identity(comparison, name, scope) == wanted:
            is_unsure = exactly and comparison.shelf.entry(comparison.fits[name]).pickled
            return None if is_unsure else pack(comparison, name, scope, selection)
    return None


def _check_own_code(model: Model, comparison: Comparison, name: str) -> None:
    """The fit ran on the modules in memory, and the model carries their files."""
    dataset, stored = comparison.dataset, comparison.predictions(name)
    is_tested = model.card.scope == "tested"
    rows = (dataset.split.test if is_tested else checked_rows(dataset.split))[:100]
    if dataset.series or not len(rows):
        return
    predicted = model.predict_rows(dataset.features.iloc[rows])["prediction"]
    if not np.allclose(
        predicted,
        (stored.test if is_tested else stored.refit)[:100],
        1e-4,
        1e-3 * dataset.target.std(),
    ):
        raise FitgateError(
            f"Packed with your own modules, {name} does not predict what it did in training. "
            "If you changed one after importing it, reload it and compare again. A model must give "
            "a row the same prediction every time."
        )


def _reading(comparison: Comparison, scope: Scope) -> Reading:
    rows, split = comparison.dataset.rows, comparison.dataset.split
    if comparison.dataset.series:  # It forecasts every series, whichever the sample held.
        return comparison.dataset.reading
    return comparison.dataset.reading.trained_on(
        rows.iloc[split.train] if scope == "tested" else rows
    )

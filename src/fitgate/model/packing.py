"""Packing a candidate as a model. No learner is fitted here."""

from importlib import metadata

import numpy as np

from fitgate.config import Selection, plain
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.far_rows import far_rows, recorded_scores
from fitgate.files import checksums, pack_arrays
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.forecasting.totals import learn_totals
from fitgate.model.mlmodel import carried, identity, wrap
from fitgate.model.model import Model, RowModel
from fitgate.model.track_record import CHECKSUMS, TRACK_RECORD, TrackRecord
from fitgate.monitoring.profile import PROFILE, profile_of, profile_of_series
from fitgate.monitoring.reference import Reference
from fitgate.runtime.card import Card, Scope, Terms
from fitgate.runtime.cells.schema import hash_rows
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.predictor import CARD, FUNCTION, OWN_CODE
from fitgate.runtime.privacy import MIN_ROWS
from fitgate.runtime.series.forecaster import HISTORY
from fitgate.runtime.series.totals import TOTALS
from fitgate.tables.digests import Checksums
from fitgate.training.subsets import checked_rows


def pack(comparison: Comparison, name: str, scope: Scope, selection: Selection) -> Model:
    """Return the candidate `name` as a model, from its stored fit on the rows of `scope`."""
    dataset, trained = comparison.dataset, comparison.index.candidates[name]
    entry, scores = comparison.fit_cache.entry(trained.fit), comparison.scores.candidates[name]
    stored = {file: file for file in [*entry.members[scope], entry.spread] if file}
    stored |= {f"{OWN_CODE}/{module}": file for module, file in entry.code.items()}
    stored |= {FUNCTION: entry.function} if entry.function else {}
    data = {inside: comparison.fit_cache.files[file] for inside, file in stored.items()}
    data |= Reference.of(comparison, name).encode()
    spreads = comparison.fit_cache.spreads(trained.fit)
    errors = dataset.errors(comparison.predictions(name), spreads, scope)
    band = dataset.band(errors, scores.band.level)
    if isinstance(dataset, SeriesDataset):
        data[TOTALS] = learn_totals(dataset.panel.keys, errors, band).encode()
        history = dataset.history(entry.history)
        schema, spec = dataset.schema_for(history), dataset.spec
        data[HISTORY] = history.to_parquet(compression="zstd")
        data[PROFILE] = profile_of_series(comparison, dataset).encode()
    else:
        learnt = dataset.rows.iloc[dataset.split.train] if scope == "tested" else dataset.rows
        # The user's own code may know any label. Built-in models learn none that is rare.
        schema, spec = dataset.schema.trained_on(learnt, 1 if entry.pickled else MIN_ROWS), None
        data[PROFILE] = profile_of(comparison, name, scope).encode()
    card = Card(
        candidate=name,
        fingerprint="",
        fit=trained.fit,
        recipe=trained.recipe,
        reading=schema,
        members=entry.members[scope],
        checksums={},
        spread=entry.spread,
        band=band,
        new_subject_band=scores.new_subject_band,
        versions=comparison.index.versions,
        data=dataset.report.fingerprint,
        scope=scope,
        rows=dataset.rows_learnt(scope),
        floor=comparison.index.floors[scope],
        pickled=entry.pickled,
        python=entry.python,
        forecast=spec,
        terms=Terms(
            selection=plain(selection, include={"metric", "gates"}),
            evaluate=plain(comparison.evaluate),
            split=plain(dataset.splitting),
            scores=recorded_scores(comparison, name),
            coverage=scores.coverage[0].covered if scores.coverage else None,
            far_rows=far_rows(comparison, name).sum(),
        ),
    )
    calendar = [f"holidays=={metadata.version('holidays')}"] if spec and spec.holidays else []
    requirements, predict = [*entry.requirements, *calendar], None
    if not spec:  # Its record holds its own errors, so a draft without the record predicts them.
        draft = _sealed(card, data, requirements).as_kind(RowModel)
        if entry.code:
            _check_own_code(draft, comparison, name)
        predict = draft.predict_rows
    record = TrackRecord.of(dataset, predict)
    data[TRACK_RECORD] = record.encode()
    if record.identifying:
        hashes = record.salted(hash_rows(dataset.rows[list(record.identifying)]))
        data[CHECKSUMS] = pack_arrays(sums=Checksums.of(hashes).sums)
    return _sealed(card, data, requirements)


def _sealed(card: Card, data: dict[str, bytes], requirements: list[str]) -> Model:
    """Return the model of these files, with their checksums and its id on the card."""
    card = card.model_copy(update={"checksums": checksums(data, data)})
    card = card.model_copy(update={"fingerprint": identity(card.encode(), carried()[0])})
    return Model(wrap(card, data | {CARD: card.encode()}, requirements))


def _check_own_code(model: RowModel, comparison: Comparison, name: str) -> None:
    """Refuse a model that predicts otherwise than its fit did.

    The fit ran on the user's modules as imported, and the model carries their files as they are.
    """
    dataset, stored = comparison.dataset, comparison.predictions(name)
    is_tested = model.card.scope == "tested"
    rows = (dataset.split.test if is_tested else checked_rows(dataset.split))[:100]
    if not len(rows):
        return
    predicted = model.predict_rows(dataset.features.iloc[rows])["prediction"]
    expected = (stored.test if is_tested else stored.refit)[: len(rows)]
    if not np.allclose(predicted, expected, rtol=1e-4, atol=1e-3 * dataset.target.std()):
        raise FitgateError(
            f"Packed with your own modules, {name} does not predict what it did in training. "
            "If you changed one after importing it, reload it and compare again. A model must give "
            "a row the same prediction every time."
        )

"""Packing a candidate as a model. No learner is fitted here."""

from dataclasses import dataclass
from importlib import metadata

import numpy as np

from fitgate.config import Selection, plain
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.disclosure import outlying_rows, recorded_scores
from fitgate.evaluation.memo import memoized
from fitgate.files import checksums, pack_arrays
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.forecasting.totals import learn_totals
from fitgate.model.mlmodel import carried, identity, wrap
from fitgate.model.model import Model, RowModel
from fitgate.model.track_record import CHECKSUMS, TRACK_RECORD, TrackRecord, errors_by_slice
from fitgate.monitoring.profile import PROFILE, profile_of, profile_of_series
from fitgate.monitoring.reference import Reference
from fitgate.runtime.card import Card, Scope, Terms
from fitgate.runtime.cells.schema import Schema, hash_rows
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.predictor import CARD, FUNCTION, OWN_CODE
from fitgate.runtime.privacy import MIN_ROWS
from fitgate.runtime.series.forecaster import HISTORY
from fitgate.runtime.series.totals import TOTALS
from fitgate.tables.digests import Checksums


@dataclass(frozen=True)
class _Summaries:
    """A model but for its fit's files and the terms of its selection."""

    card: bytes
    files: dict[str, bytes]


@dataclass(frozen=True)
class _Table:
    """What every model of a table keeps of it. `probe` and `slices` are for `errors_by_slice`."""

    record: TrackRecord
    files: dict[str, bytes]
    probe: list[int]
    slices: list[int]


def pack(comparison: Comparison, name: str, scope: Scope, selection: Selection) -> Model:
    """Return the candidate `name` as a model, from its stored fit on the rows of `scope`."""
    found = summarise(comparison, name, scope)
    card = Card.decode(found.card, CARD)
    assert card.terms
    chosen_by = plain(selection, include={"metric", "gates"})
    card = card.model_copy(update={"terms": card.terms.model_copy(update={"selection": chosen_by})})
    return _sealed(comparison, card, found.files | _table(comparison).files)


@memoized
def summarise(comparison: Comparison, name: str, scope: Scope) -> _Summaries:
    """Make all of a model that takes the table's rows. No selection bears on it."""
    dataset, trained = comparison.dataset, comparison.index.candidates[name]
    entry, scores = comparison.fit_cache.entry(trained.fit), comparison.scores.candidates[name]
    files = Reference.of(comparison, name).encode()
    spreads = comparison.fit_cache.spreads(trained.fit)
    errors = dataset.errors(comparison.predictions(name), spreads, scope)
    band = dataset.band(errors, scores.band.level)
    if isinstance(dataset, SeriesDataset):
        files[TOTALS] = learn_totals(dataset.panel.keys, errors, band).encode()
        history = dataset.history(entry.history)
        schema, spec = dataset.schema_for(history), dataset.spec
        files[HISTORY] = history.to_parquet(compression="zstd")
        files[PROFILE] = profile_of_series(comparison)
    else:
        # The user's own code may know any label. Built-in models learn none that is rare.
        schema, spec = _schema(comparison, scope, 1 if entry.pickled else MIN_ROWS), None
        files[PROFILE] = profile_of(comparison, name, scope)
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
            selection={},
            evaluate=plain(comparison.evaluate),
            split=plain(dataset.splitting),
            scores=recorded_scores(comparison, name),
            coverage=scores.coverage[0].covered if scores.coverage else None,
            far_rows=outlying_rows(comparison, name).sum(),
        ),
    )
    table = _table(comparison)
    record = table.record
    if not spec:  # Its record holds its own errors, so a draft without the record predicts them.
        draft = _sealed(comparison, card, files).as_kind(RowModel)
        if entry.code:
            _check_own_code(draft, comparison, name)
        rows, slices = dataset.rows.iloc[table.probe], np.array(table.slices)
        by_slice = errors_by_slice(rows, schema.target.name, slices, draft.predict_rows)
        record = record.model_copy(update={"errors": by_slice})
    return _Summaries(card.encode(), files | {TRACK_RECORD: record.encode()})


@memoized
def _schema(comparison: Comparison, scope: Scope, fewest_rows: int) -> Schema:
    dataset = comparison.dataset
    learnt = dataset.rows.iloc[dataset.split.train] if scope == "tested" else dataset.rows
    return dataset.schema.trained_on(learnt, fewest_rows)


@memoized
def _table(comparison: Comparison) -> _Table:
    dataset, files = comparison.dataset, {}
    record = TrackRecord.of(dataset)
    if isinstance(dataset, SeriesDataset):
        return _Table(record, {}, [], [])
    if record.identifying:
        hashes = record.salted(hash_rows(dataset.rows[list(record.identifying)]))
        files[CHECKSUMS] = pack_arrays(sums=Checksums.of(hashes).sums)
    slices = record.slices(dataset.schema, dataset.rows)
    probe = record.probe(dataset.schema, dataset.rows, slices)
    return _Table(record, files, probe.tolist(), slices[probe].tolist())


def _sealed(comparison: Comparison, card: Card, summaries: dict[str, bytes]) -> Model:
    """Return the model of a card's fit and these files, with their checksums and its id."""
    entry = comparison.fit_cache.entry(card.fit)
    stored = {file: file for file in [*card.members, entry.spread] if file}
    stored |= {f"{OWN_CODE}/{module}": file for module, file in entry.code.items()}
    stored |= {FUNCTION: entry.function} if entry.function else {}
    data = {inside: comparison.fit_cache.files[file] for inside, file in stored.items()} | summaries
    requirements = list(entry.requirements)
    if card.forecast and card.forecast.holidays:
        requirements.append(f"holidays=={metadata.version('holidays')}")
    card = card.model_copy(update={"checksums": checksums(data, data)})
    card = card.model_copy(update={"fingerprint": identity(card.encode(), carried()[0])})
    return Model(wrap(card, data | {CARD: card.encode()}, requirements))


def _check_own_code(model: RowModel, comparison: Comparison, name: str) -> None:
    """Refuse a model that predicts otherwise than its fit did.

    The fit ran on the user's modules as imported, and the model carries their files as they are.
    """
    dataset, stored = comparison.dataset, comparison.predictions(name)
    is_tested = model.card.scope == "tested"
    rows = (dataset.split.test if is_tested else dataset.split.checked_rows())[:100]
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

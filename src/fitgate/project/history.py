"""The list of what has shipped, and what a pin means."""

import os
from pathlib import Path

from fitgate.config import load_params
from fitgate.files import write_document
from fitgate.project import paths, records
from fitgate.project.records import Champion, History, Recorded, Shipment
from fitgate.report.pages import Stamp
from fitgate.runtime.card import Card
from fitgate.runtime.errors import FitgateError, some
from fitgate.tracking import registry
from fitgate.tracking.store import LOCAL, Store, open_store


def shipments(store: Store) -> list[Shipment]:
    """Return every shipment, oldest first: from reports/history.json, or else from the registry.

    A project of format 1 has no such file.
    """
    if history := records.read(History, paths.HISTORY):
        return history.shipments
    return [
        Shipment(
            candidate=version.candidate,
            fingerprint=version.fingerprint,
            version=version.number,
            date=version.date,
            commit=version.commit,
            metric=None,
            scores=registry.scores_of(store, version),
            data=None,
            rows=None,
            reason="only the registry records it",
        )
        for version in registry.versions(store)
    ]


def listed() -> tuple[list[Shipment], int | None]:
    """Return every shipment, and the position in that list of the one in service."""
    history = records.read(History, paths.HISTORY)
    last = records.read(Recorded, paths.SELECTION)
    found = history.shipments if history else []
    serving: Champion | registry.Version | None = last.champion if last else None
    if history is None:
        tracking = load_params(paths.PARAMS).tracking
        if tracking.uri or os.environ.get("MLFLOW_TRACKING_URI") or Path(LOCAL).exists():
            with open_store(tracking, paths.origin(), only_read=True) as store:
                found = shipments(store)
                serving = serving or registry.aliased(store)
    places = [at for at, s in enumerate(found) if serving and s.fingerprint == serving.fingerprint]
    return found, max(places, default=None)


def extend(before: list[Shipment], card: Card | None, stamp: Stamp, reason: str) -> None:
    """Write reports/history.json: the earlier shipments, and this model unless it is the last."""
    if card and (not before or before[-1].fingerprint != card.fingerprint):
        first = next((s for s in before if s.fingerprint == card.fingerprint), None)
        terms = card.terms
        shipment = Shipment(
            candidate=card.candidate,
            fingerprint=card.fingerprint,
            version=first.version if first else stamp.version,
            date=stamp.date,
            commit=stamp.commit,
            metric=terms.selection["metric"] if terms else None,
            scores=terms.scores if terms else first.scores if first else {},
            data=card.data or None,
            rows=card.rows,
            reason=reason,
            fit=card.fit,
            scope=card.scope,
            unit=card.reading.target.unit,
            gates=terms.selection["gates"] if terms else {},
        )
        before = [*before, shipment]
    write_document(History(shipments=before), paths.HISTORY)


def resolve_pin(
    pin: int | str, store: Store, history: list[Shipment], last: Recorded | None
) -> str:
    """Return the id of the model that `selection.pin` names by id or by version number.

    Each local registry numbers its own versions, so a number is taken only where it names the same
    model here as in the history that git holds.
    """
    if isinstance(pin, str):
        return pin
    if last and last.action == "keep" and last.champion and _pin_of(last) == pin:
        return last.champion.fingerprint
    here = {v.fingerprint: v.candidate for v in registry.versions(store) if v.number == pin}
    listed = {s.fingerprint: s.candidate for s in history if s.version == pin}
    meanings = here if store.shared and here else listed | here
    if len(meanings) == 1 and (listed or store.shared):
        return next(iter(meanings))
    if meanings:
        choices = " or ".join(f'pin: "{key}" for {name}' for key, name in meanings.items())
        raise FitgateError(
            f"params.yaml, selection.pin: version {pin} does not name one model in every clone "
            f"and branch. Use the model's id: {choices}."
        )
    known = sorted({s.version for s in history if s.version}, reverse=True)
    raise FitgateError(
        f"params.yaml, selection.pin: {store.name} has no version {pin}. "
        f"Its versions are: {some(known) or 'none yet'}."
    )


def _pin_of(last: Recorded) -> int | str | None:
    """Return the pin of the previous run, which format 1 recorded in dvc.lock alone."""
    if last.format > 1:
        return last.pin
    params = records.locked_params("select")
    return params.get("selection", {}).get("pin")  # type: ignore[no-any-return]

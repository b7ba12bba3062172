"""Every model that has shipped, from git's record and the registry, and the names of each."""

from fitgate.project import paths, records
from fitgate.project.history import Ledger, commits_recording
from fitgate.project.records import Entry, Selected, Shipment
from fitgate.report.pages import DATE
from fitgate.runtime.errors import FitgateError, some
from fitgate.tracking import registry
from fitgate.tracking.mirror import tag_commit
from fitgate.tracking.store import Store


def with_registry(ledger: Ledger, store: Store) -> Ledger:
    """Return the record with the models that only the registry knows.

    A server gets models from jobs whose entries are never merged. A local store also holds other
    branches' models, so it counts only where there is no record, as in a project of format 1.
    """
    versions = registry.versions(store) if store.shared or not ledger.files else []
    known = ledger.ids
    return ledger.insert(
        (version.created, _entry_of(version, store))
        for version in versions
        if version.fingerprint not in known
    )


def _entry_of(version: registry.Version, store: Store) -> Entry:
    return Entry(
        candidate=version.candidate,
        fingerprint=version.fingerprint,
        version=version.number,
        date=f"{version.created:{DATE}}",
        commit=version.commit,
        metric=version.metric,
        scores=registry.scores_of(store, version),
        data=None,
        rows=None,
        reason=version.reason or "only the registry records it",
    )


def tag_first_commits(store: Store) -> None:
    """Give what shipped before the repository had a commit the first commit that records it."""
    for version in registry.versions(store):
        if not version.commit and (commits := commits_recording(version.fingerprint)):
            tag_commit(store, version, commits[0])


def listed(store: Store | None) -> tuple[list[Shipment], int | None]:
    """Return every shipment, and the position in that list of the one in service.

    With a store, the version numbers are its own, and a model that it lacks has none.
    """
    ledger = Ledger.read()
    shipments, serving = ledger.shipments, ledger.last and ledger.last.fingerprint
    if store:
        numbers = {version.fingerprint: version.number for version in registry.versions(store)}
        shipments = [
            shipment.model_copy(update={"version": numbers.get(shipment.fingerprint)})
            for shipment in with_registry(ledger, store).shipments
        ]
        if (store.shared or not serving) and (aliased := registry.aliased(store)):
            serving = aliased.fingerprint
    places = [at for at, shipment in enumerate(shipments) if shipment.fingerprint == serving]
    return shipments, max(places, default=None)


def resolve_pin(pin: int | str, store: Store, ledger: Ledger) -> str:
    """Return the id of the model that `selection.pin` names by id or by version number.

    Each local registry numbers its own versions. So a number keeps the meaning that a decision gave
    it, and is otherwise taken only where it names the same model here as in git's record.
    """
    if isinstance(pin, str):
        return pin
    history = [ledger.files[name] for name in sorted(ledger.files)]
    for decision in [*(entry.selected for entry in history[::-1]), records.last_decision()]:
        if decision and decision.champion and _pin_of(decision) == pin:
            return decision.champion.fingerprint
    here = {v.fingerprint: v.candidate for v in registry.versions(store) if v.number == pin}
    recorded = {s.fingerprint: s.candidate for s in history if s.version == pin}
    meanings = here if store.shared and here else recorded | here
    if len(meanings) == 1 and (recorded or store.shared):
        return next(iter(meanings))
    if meanings:
        choices = " or ".join(f'pin: "{key}" for {name}' for key, name in meanings.items())
        raise FitgateError(
            f"{paths.PARAMS}, selection.pin: version {pin} does not name one model in every clone "
            f"and branch. Use the model's id: {choices}."
        )
    known = sorted({s.version for s in history if s.version}, reverse=True)
    raise FitgateError(
        f"{paths.PARAMS}, selection.pin: {store.name} has no version {pin}. "
        f"Its versions are: {some(known) or 'none yet'}."
    )


def _pin_of(decision: Selected) -> int | str | None:
    """Return the pin of a decision, which format 1 recorded in dvc.lock alone."""
    if decision.format > 1:
        return decision.pin
    return records.locked_params("select").get("selection", {}).get("pin")  # type: ignore[no-any-return]

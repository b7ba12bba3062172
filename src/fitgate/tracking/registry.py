"""The model registry: one version for each distinct model, and the alias `champion`."""

import tempfile
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from fitgate import project
from fitgate.runtime.errors import FitgateError, some
from fitgate.tracking.store import Store
from fitgate.training.shipped import Package

ALIAS = "champion"


def find_champion(store: Store, pin: int | None, scratch: Path) -> Package | None:
    """The model now in service: the shipped files, unless a shared registry knows better."""
    local = Package.find(project.SHIPPED)
    version = _pinned(store, pin) if pin else _aliased(store)
    if version is None or (local and version.tags.get("fingerprint") == local.card.fingerprint):
        return local
    if local and not store.shared and not pin:
        return local
    fetched = None
    if _has_files(store, version):
        folder = tempfile.mkdtemp(dir=scratch)
        fetched = Package.find(Path(_files(store, version).download_artifacts("", folder)))
    if pin and not fetched:
        raise FitgateError(f"params.yaml, selection.pin: the files of version {pin} are gone.")
    return fetched or local


def register(store: Store, package: Package, run_id: str | None) -> str:
    """The version that holds this model, created if there is none."""
    client, card = store.client, package.card
    if version := _holding(store, card.fingerprint):
        if not _has_files(store, version):
            _files(store, version).log_artifacts(str(package.path))
        return str(version.version)
    try:
        client.create_registered_model(store.name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    # The files go first, so that a version never points at half a model.
    logged = client.create_logged_model(store.experiment, "model", run_id)
    client.log_model_artifacts(logged.model_id, str(package.path))
    client.finalize_logged_model(logged.model_id, "READY")
    tags = {"fingerprint": card.fingerprint, "candidate": card.candidate}
    tags |= {"commit": commit} if (commit := project.git_commit()) else {}
    created = client.create_model_version(
        store.name, logged.artifact_location, run_id, tags, model_id=logged.model_id
    )
    return str(created.version)


def is_outranked(store: Store, package: Package) -> bool:
    """Whether others have made another model the champion of a shared store."""
    current = _aliased(store) if store.shared else None
    return current is not None and current.tags["fingerprint"] != package.card.fingerprint


def crown(store: Store, version: str) -> None:
    current = _aliased(store)
    if current is None or str(current.version) != version:
        store.client.set_registered_model_alias(store.name, ALIAS, version)


def _files(store: Store, version: ModelVersion) -> ArtifactRepository:
    return get_artifact_repository(str(version.source), store.uri)


def _has_files(store: Store, version: ModelVersion) -> bool:
    return "MLmodel" in [file.path for file in _files(store, version).list_artifacts()]


def _holding(store: Store, fingerprint: str) -> ModelVersion | None:
    found = store.client.search_model_versions(f"tags.fingerprint = '{fingerprint}'")
    ours = [version for version in found if version.name == store.name]
    return min(ours, key=lambda version: int(version.version), default=None)


def _aliased(store: Store) -> ModelVersion | None:
    try:
        version = store.client.get_registered_model(store.name).aliases.get(ALIAS)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    found = store.client.get_model_version(store.name, version) if version else None
    if found and "fingerprint" not in found.tags:
        raise FitgateError(
            f"models:/{store.name}@{ALIAS} is a model that fitgate did not ship, so it is left "
            "alone. Choose another tracking.experiment in params.yaml, or remove that alias."
        )
    return found


def _pinned(store: Store, pin: int) -> ModelVersion:
    found = store.client.search_model_versions("tags.fingerprint != ''")
    versions = {int(version.version): version for version in found if version.name == store.name}
    if pin not in versions:
        raise FitgateError(
            f"params.yaml, selection.pin: {store.name} has no version {pin}. "
            f"Its versions are: {some(sorted(versions, reverse=True)) or 'none yet'}."
        )
    return versions[pin]

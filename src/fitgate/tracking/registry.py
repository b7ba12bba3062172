"""The model registry: one version for each distinct model, and the alias `champion`."""

import json
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from mlflow.entities import LoggedModelOutput
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from fitgate.files import Folder
from fitgate.model.mlmodel import MLMODEL, migration
from fitgate.model.model import Model
from fitgate.report import pages
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import FORMAT
from fitgate.tracking import notes
from fitgate.tracking.store import Store

ALIAS = "champion"
ROLLBACK = "rollback"  # A version's tag.


@dataclass(frozen=True)
class Version:
    """A version of the registered model. `fingerprint` is the model's id; "" if not ours."""

    name: str  # Of the registered model.
    number: int
    fingerprint: str
    candidate: str
    created: datetime
    commit: str | None
    run: str | None
    metric: str | None
    reason: str | None  # Why it first shipped.
    learners: str  # The model's `learners_id`, which versions of one fit share.
    is_migrated: bool  # It needs no loader added, as one of format 1 does.
    is_rollback: bool  # `fitgate rollback` put it under the alias, where it still is.
    is_dirty: bool  # It was made from changes that its commit does not have.

    @classmethod
    def of(cls, version: ModelVersion) -> "Version":
        tags = version.tags
        return cls(
            name=version.name,
            number=int(version.version),
            fingerprint=tags.get("fingerprint", ""),
            candidate=tags.get("candidate", ""),
            created=datetime.fromtimestamp(version.creation_timestamp / 1000, UTC),
            commit=tags.get("commit"),
            run=version.run_id or None,
            metric=tags.get("metric"),
            reason=tags.get("reason"),
            learners=tags.get("learners") or tags.get("fingerprint", ""),
            is_migrated="format" in tags,
            is_rollback=ROLLBACK in tags,
            is_dirty="uncommitted_changes" in tags,
        )


def versions(store: Store) -> list[Version]:
    """Return the versions that fitgate shipped, oldest first."""
    client, name = store.client, store.name
    if not _model(store):
        return []
    condition = f'name = "{name}"' if "'" in name else f"name = '{name}'"
    page = client.search_model_versions(condition)
    found = list(page)
    while page.token:
        page = client.search_model_versions(condition, page_token=page.token)
        found += page
    if store.is_unity_catalog:  # Its search returns no tags.
        found = [client.get_model_version(name, version.version) for version in found]
    ours = [Version.of(version) for version in found if version.tags.get("fingerprint")]
    return sorted(ours, key=lambda version: version.number)


def _model(store: Store) -> RegisteredModel | None:
    """Return the project's registered model, or None if nothing has been registered."""
    try:
        return store.client.get_registered_model(store.name)
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        # Where users have no permission by default, a server denies a model that does not exist.
        if error.get_http_status_code() == 403 and store.experiment and _create_model(store):
            return None
        raise


def _create_model(store: Store) -> bool:
    """Create the project's registered model, and return whether it is new."""
    try:
        store.client.create_registered_model(store.name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
        return False
    return True


def aliased(store: Store) -> Version | None:
    """Return the version under the alias, if any. One that fitgate did not ship is an error."""
    model = _model(store)
    number = model.aliases.get(ALIAS) if model else None
    found = Version.of(store.client.get_model_version(store.name, number)) if number else None
    if found and not found.fingerprint:
        raise FitgateError(
            f"models:/{store.name}@{ALIAS} is a model that fitgate did not ship, so it is left "
            "alone. Choose another tracking.experiment in params.yaml, or remove that alias."
        )
    return found


def at_address(store: Store, name: str, which: str) -> Version:
    """Return the version at models:/NAME/NUMBER or models:/NAME@ALIAS. `which` follows the name."""
    client = store.client
    find = client.get_model_version if which[0] == "/" else client.get_model_version_by_alias
    try:
        return Version.of(find(name, which[1:]))
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
        raise FitgateError(f"The registry has no models:/{name}{which}.") from None


def download(store: Store, version: Version, folder: Path) -> None:
    """Copy a version's files to a folder, which stays empty if they are gone."""
    folder.mkdir(exist_ok=True)
    if _has_files(store, version):
        _files(store, version).download_artifacts("", str(folder))


def scores_of(store: Store, version: Version) -> dict[str, dict[str, float | None]]:
    """Return the CV and test scores of a version's run, by part and metric."""
    logged = store.client.get_run(version.run).data.metrics if version.run else {}
    return {
        part: {k.removeprefix(f"{part}_"): v for k, v in logged.items() if k.startswith(f"{part}_")}
        for part in ("cv", "test")
    }


def register(store: Store, model: Model, run_id: str | None, reason: str) -> int:
    """Return the number of the version that holds this model, which is created if need be.

    `reason` says why it ships.
    """
    client = store.client
    card = model.card
    if version := next((v for v in versions(store) if v.fingerprint == card.fingerprint), None):
        if not _has_files(store, version):
            _upload(_files(store, version), model.files)
        return version.number
    _create_model(store)
    # The files go first, so that a version never points at half a model.
    source, run_id, model_id = _log_model(store, model, run_id)
    tags = {"fingerprint": card.fingerprint, "candidate": card.candidate, "format": str(FORMAT)}
    tags |= {"learners": model.learners_id, "reason": reason[: notes.LONGEST_TAG]}
    tags |= {"accepted": "true"} if reason.startswith(notes.ACCEPTED) else {}
    tags |= {"data": card.data[:8]} if card.data else {}
    tags |= {"commit": store.origin.commit} if store.origin.commit else {}
    tags |= {"uncommitted_changes": "true"} if store.origin.is_dirty else {}
    scores, description = notes.about_version(card, reason)
    created = client.create_model_version(
        store.name, source, run_id, tags | scores, description=description, model_id=model_id
    )
    if model_id:  # Or the UI's list of models says that it is not registered.
        listed = json.dumps([{"name": store.name, "version": int(created.version)}])
        client.set_logged_model_tags(model_id, {"mlflow.modelVersions": listed})
    return int(created.version)


def _log_model(
    store: Store, model: Model, run_id: str | None
) -> tuple[str, str | None, str | None]:
    """Upload a model, and return its files' address, their run's id, and the logged model's id."""
    client = store.client
    try:
        logged = client.create_logged_model(store.experiment, "model", run_id)
    except MlflowException as error:
        if error.get_http_status_code() not in (404, 405, 501):
            raise
        # A server of MLflow 2 has no logged models: there a model is a folder of a run.
        if run_id is None:
            run_id = client.create_run(store.experiment, run_name=model.card.candidate).info.run_id
            client.set_terminated(run_id)
        source = f"{client.get_run(run_id).info.artifact_uri}/model-{model.card.fingerprint}"
        _upload(get_artifact_repository(source, store.uri), model.files)
        return source, run_id, None
    _upload(get_artifact_repository(logged.artifact_location, store.uri), model.files)
    client.finalize_logged_model(logged.model_id, "READY")
    if run_id:
        client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, step=0)])
    return logged.artifact_location, run_id, logged.model_id


def migrate(store: Store) -> None:
    """Give each version of format 1 the loader that keeps it apart from the installed fitgate."""
    for version in versions(store):
        if not version.is_migrated and _has_files(store, version):
            with tempfile.TemporaryDirectory() as scratch:
                described = _files(store, version).download_artifacts(MLMODEL, scratch)
                _upload(_files(store, version), migration(Path(described).read_bytes()))
            store.client.set_model_version_tag(
                store.name, str(version.number), "format", str(FORMAT)
            )


def set_alias(store: Store, number: int, reason: str) -> None:
    """Put the alias on this version, unless it is there. `reason` says why it ships."""
    current = aliased(store)
    if current and current.number == number:
        return
    if current:
        _record_succession(store, current.number, number, reason)
    store.client.set_registered_model_alias(store.name, ALIAS, str(number))
    if current and current.is_rollback:
        store.client.delete_model_version_tag(store.name, str(current.number), ROLLBACK)


def _record_succession(store: Store, old: int, new: int, reason: str) -> None:
    """Tag a version as `replaced_N`, and its successor as `shipped_again_N` if it served before.

    MLflow keeps no history of an alias. Each N follows from the version's tags of the other kind,
    so a call that is repeated after a kill writes the same tags.
    """

    def latest(number: int, event: str) -> int:
        tags = store.client.get_model_version(store.name, str(number)).tags
        found = (re.fullmatch(rf"{event}_(\d+)", key) for key in tags)
        return max((int(match[1]) for match in found if match), default=0)

    now = pages.now()
    key = f"replaced_{latest(old, 'shipped_again') + 1}"
    store.client.set_model_version_tag(store.name, str(old), key, f"{now}, by version {new}")
    replacements = latest(new, "replaced")
    if replacements or new < old:  # Formats 1 and 2 did not tag a version that they replaced.
        key = f"shipped_again_{max(1, replacements)}"
        told = f"{now}, in place of version {old}: {reason}"[: notes.LONGEST_TAG]
        store.client.set_model_version_tag(store.name, str(new), key, told)


def _upload(repository: ArtifactRepository, files: Mapping[str, bytes]) -> None:
    """Upload a model's files, MLmodel last, so that its presence shows that all are there."""
    for is_last in (False, True):
        part = {name: content for name, content in files.items() if (name == MLMODEL) == is_last}
        with tempfile.TemporaryDirectory() as scratch:
            Folder(Path(scratch)).update(part)
            repository.log_artifacts(scratch)


def _files(store: Store, version: Version) -> ArtifactRepository:
    """Return the place of a version's files.

    Its `source` will not do. A copied version's is a models:/ address, which MLflow looks up in
    its default store and not in ours. Unity Catalog alone serves files by such an address.
    """
    if store.is_unity_catalog:
        address = f"models:/{version.name}/{version.number}"
    else:
        address = store.client.get_model_version_download_uri(version.name, str(version.number))
    return get_artifact_repository(address, store.uri, store.registry)


def _has_files(store: Store, version: Version) -> bool:
    return MLMODEL in [file.path for file in _files(store, version).list_artifacts()]

"""Opening the project's MLflow store, local or shared, with errors that a user can act on."""

import logging
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import mlflow
from filelock import FileLock
from mlflow.exceptions import MlflowException
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from requests import RequestException
from sqlalchemy.exc import SQLAlchemyError

from fitgate.config import Origin, Tracking
from fitgate.files import fingerprint
from fitgate.runtime.errors import FitgateError, cause
from fitgate.runtime.records import FORMAT
from fitgate.tracking import sqlite

LOCAL = "mlflow.db"
_UNITY_CATALOG = "databricks-uc"


class NoStoreError(FitgateError):
    """The SQLite store that was to be read has not been made yet."""


@dataclass(frozen=True)
class Store:
    """An open MLflow store, with the project's experiment and registered model in it."""

    client: mlflow.MlflowClient
    name: str  # Of the registered model. The experiment's is the same, or a path that ends in it.
    experiment: str  # Its id.
    uri: str
    registry: str  # Its address.
    database: Path | None  # The file, if the store is SQLite.
    shared: bool  # Configured by the user, so others may have moved its champion.
    origin: Origin

    @property
    def is_unity_catalog(self) -> bool:
        return self.registry.startswith(_UNITY_CATALOG)


@contextmanager
def open_store(tracking: Tracking, origin: Origin, only_read: bool = False) -> Iterator[Store]:
    """Yield the store that the environment or the settings name, or else the project's own.

    A SQLite store is locked for the length of the block. Any failure of the store within it is
    raised as a FitgateError that shows no credentials. With `only_read`, neither a store nor an
    experiment is created.
    """
    configured = os.environ.get("MLFLOW_TRACKING_URI") or tracking.uri
    uri = configured or f"sqlite:///{LOCAL}"
    database = None
    if uri.startswith("sqlite:///"):
        file, mark, options = uri.removeprefix("sqlite:///").partition("?")
        database = (origin.home / unquote(file)).resolve()
        uri = sqlite.database_uri(database) + mark + options
    name = tracking.experiment.rpartition("/")[2]
    registry = registry_address(uri, name)
    if registry.startswith(_UNITY_CATALOG):
        name = name.lower()  # As it stores every name.
    is_own = database == origin.home / LOCAL
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # Its retry warnings show addresses.
    try:
        with ExitStack() as stack:
            if database and only_read and not database.exists():
                raise NoStoreError(
                    f"There is no MLflow store at {database}. Run `dvc repro`, then `fitgate sync`."
                )
            if database:
                stack.enter_context(FileLock(sqlite.artifact_root(database) / ".lock"))
                sqlite.prepare(database, may_migrate=is_own)
            elif uri.startswith("http"):
                _require_answer(uri)
            client = _client(uri, registry)
            experiment = "" if only_read else _experiment(client, tracking.experiment, database)
            shared = not is_own or registry != uri
            yield Store(client, name, experiment, uri, registry, database, shared, origin)
    except (MlflowException, RequestException, SQLAlchemyError, sqlite3.Error) as error:
        code = getattr(getattr(error, "orig", error), "sqlite_errorcode", None)
        damaged = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        raise FitgateError(
            without_secrets(f"The MLflow store at {uri} failed ({cause(error)}). ", uri)
            + ("The file is damaged: move it away, and a new one is built. " if damaged else "")
            + "No training is lost: the next `dvc repro` or `fitgate sync` completes the record."
        ) from None


def registry_address(uri: str, name: str) -> str:
    """Return the address of the registry that holds the model `name` of the store at `uri`.

    On Databricks that is Unity Catalog, since the workspace's own registry has no aliases.
    Neither Databricks nor Azure ML has been tested.
    """
    beside = re.sub(r"^databricks(?=$|://)", _UNITY_CATALOG, uri)
    registry = os.environ.get("MLFLOW_REGISTRY_URI") or beside
    if registry.partition("://")[0] == "databricks":
        raise FitgateError(
            "MLFLOW_REGISTRY_URI names the workspace registry of Databricks, which has no aliases "
            f"and so cannot hold a champion. Unset it, or set it to {_UNITY_CATALOG}."
        )
    if registry.startswith(_UNITY_CATALOG) and not re.fullmatch(r"[\w-]+(\.[\w-]+){2}", name):
        raise FitgateError(
            "params.yaml, tracking.experiment: its last part names the registered model, which "
            "Unity Catalog wants as CATALOG.SCHEMA.MODEL, as in /Shared/main.default.prices."
        )
    return registry


def without_secrets(text: str, uri: str) -> str:
    """Return a text without any password or token of the environment or of this address."""
    secrets = [os.environ.get(f"MLFLOW_TRACKING_{name}") for name in ("PASSWORD", "TOKEN")]
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    for secret in filter(None, [*secrets, urlsplit(uri).password, urlsplit(uri).query]):
        text = text.replace(secret, "***")
    return text


def _require_answer(uri: str) -> None:
    """Fail within seconds if the server is down, where MLflow's client would go on retrying."""
    try:
        http_request(get_default_host_creds(uri), "/health", "GET", max_retries=0, timeout=5)
    except MlflowException as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise MlflowException(
                "its certificate is not trusted; name the authority's in "
                "MLFLOW_TRACKING_SERVER_CERT_PATH"
            ) from None
        raise MlflowException("the server does not answer") from None


def _client(uri: str, registry: str) -> mlflow.MlflowClient:
    try:
        return mlflow.MlflowClient(uri, registry)
    except ModuleNotFoundError as error:
        raise MlflowException(f"its driver, {error.name}, is not installed") from None


def _experiment(client: mlflow.MlflowClient, name: str, database: Path | None) -> str:
    """Return the experiment's id, after creating or restoring it if need be."""
    if client.get_experiment_by_name(name) is None:
        ours = sqlite.OUR_FOLDER + fingerprint(name)
        folder = (sqlite.artifact_root(database) / ours).as_uri() if database else None
        try:
            client.create_experiment(name, folder, {"fitgate.format": str(FORMAT)})
        except MlflowException:
            if client.get_experiment_by_name(name) is None:  # Or else another run was quicker.
                raise
    experiment = client.get_experiment_by_name(name)
    assert experiment is not None
    if experiment.lifecycle_stage == "deleted":  # It blocks its name until restored.
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)

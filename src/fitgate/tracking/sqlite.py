"""A store in a SQLite file: creating and migrating it safely, and following a project's move."""

import shutil
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import sqlalchemy
from mlflow.store.db import utils as schema
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from fitgate.files import replacing, write_text
from fitgate.runtime.errors import FitgateError, cause

OUR_FOLDER = "fitgate-"  # Starts the name of the artifact folder of each of our experiments.

_LOCK_SECONDS = 60  # How long to wait for another writer, such as a running MLflow UI.
_latest_revision = cache(schema._get_latest_schema_revision)  # It imports every migration.

# Where MLflow keeps absolute paths, and how each table's rows are limited to one experiment.
_PATHS = (
    ("experiments", "artifact_location", "experiment_id = :id"),
    ("runs", "artifact_uri", "experiment_id = :id"),
    ("logged_models", "artifact_location", "experiment_id = :id"),
    ("model_versions", "storage_location", "1"),
    ("model_versions", "source", "1"),
)


def artifact_root(database: Path) -> Path:
    return database.parent / "mlruns"


def database_uri(database: Path) -> str:
    escaped = database.as_posix().replace("%", "%25").replace("?", "%3F")
    return f"sqlite:///{escaped}"


def prepare(database: Path, may_migrate: bool) -> None:
    """Create the store, or make the one that exists ready to open. The caller holds its lock.

    `may_migrate` is for a project's own store alone, since an older MLflow may be using a shared
    one.
    """
    root = artifact_root(database)
    if not (root / ".gitignore").exists():
        write_text(root / ".gitignore", "*\n!.gitignore\n")
    if database.exists() and database.stat().st_size:
        if may_migrate:
            _migrate(database)
        _relocate(database, root.as_uri())
        return
    # MLflow creates its tables in many steps, and a signal among them breaks the file for good.
    with replacing(database) as scratch:
        for stale in (database, scratch):
            Path(f"{stale}-journal").unlink(missing_ok=True)
        SqlAlchemyStore(database_uri(scratch), root.as_uri()).engine.dispose()


def _migrate(database: Path) -> None:
    """Bring an older MLflow's tables up to date, on a copy, and keep the original."""
    with closing(sqlite3.connect(database, timeout=_LOCK_SECONDS)) as connection:
        (revision,) = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()
        if revision == _latest_revision():
            return
        backup = artifact_root(database) / "backups" / f"mlflow-{revision}.db"
        with replacing(backup) as scratch, closing(sqlite3.connect(scratch)) as copy:
            connection.backup(copy)
    with replacing(database) as scratch:
        Path(f"{scratch}-journal").unlink(missing_ok=True)
        shutil.copyfile(backup, scratch)
        engine = sqlalchemy.create_engine(database_uri(scratch), poolclass=sqlalchemy.NullPool)
        try:
            schema._upgrade_db(engine)
        except Exception as error:  # Alembic's, SQLAlchemy's, or a migration's own.
            raise FitgateError(
                f"{database} is from another MLflow and could not be migrated ({cause(error)}). "
                "It is unchanged. Install that MLflow, or move the file away to start a new one."
            ) from None


def _relocate(database: Path, root: str) -> None:
    """Point our experiments at the mlruns beside the file, wherever they pointed before."""
    with closing(sqlite3.connect(database, timeout=_LOCK_SECONDS)) as connection, connection:
        known = connection.execute("SELECT experiment_id, artifact_location FROM experiments")
        for experiment, old in known.fetchall():
            parent, _, folder = (old or "").rpartition("/")
            if parent == root or not folder.startswith(OUR_FOLDER):
                continue
            for table, column, scope in _PATHS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE {scope} AND instr({column} || '/', :old || '/') = 1",
                    {"id": experiment, "old": old, "new": f"{root}/{folder}"},
                )

"""A store in a SQLite file: creating it safely, and following the project when it moves."""

import sqlite3
from contextlib import closing
from pathlib import Path

from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from fitgate.files import replacing, write_text

OUR_FOLDER = "fitgate-"  # Starts the folder's name of each experiment that fitgate created.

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


def prepare(database: Path) -> None:
    """Make the store ready to open. The caller holds its lock."""
    root = artifact_root(database)
    if not (root / ".gitignore").exists():
        write_text(root / ".gitignore", "*\n!.gitignore\n")
    if database.exists() and database.stat().st_size:
        _relocate(database, root.as_uri())
        return
    # MLflow creates its tables in many steps, and a signal among them breaks the file for good.
    with replacing(database) as scratch:
        for stale in (database, scratch):
            Path(f"{stale}-journal").unlink(missing_ok=True)
        SqlAlchemyStore(database_uri(scratch), root.as_uri()).engine.dispose()


def _relocate(database: Path, root: str) -> None:
    """Point our experiments at the mlruns beside the file, wherever they pointed before."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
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

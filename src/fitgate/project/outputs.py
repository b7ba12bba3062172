"""The places that a file of predictions or a page must never take."""

from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from fitgate.config import parse_yaml
from fitgate.model.mlmodel import MLMODEL
from fitgate.project import paths
from fitgate.runtime.errors import FitgateError
from fitgate.tables.sources import files_of

# Patterns for all that a project is made from, and all that it keeps of its models and runs.
_PROJECTS_OWN = (
    *paths.INPUTS,
    *(paths.LOCK, paths.ROWS.parent, paths.SPLIT, paths.SUMMARIES, paths.CANDIDATES),
    *(paths.REPORTS / "*.json", paths.LEDGER),
    *(".git*", ".dvc*", "mlflow.db", "mlruns"),
)


def refuse_harm(output: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Stop if writing `output` would change an input, a model, or a project's table or own files.

    The projects are the one around the working folder and any around the output. Links are
    followed, and files are compared as files, so no other spelling of a path gets past.
    """
    places = {output.absolute().parent.resolve() / output.name, output.resolve()}
    folders = {folder for place in places for folder in place.parents}
    roots = [f for f in (paths.find_root(), *folders) if f and (f / paths.PARAMS).is_file()]
    own = (path for root in roots for name in _PROJECTS_OWN for path in root.glob(str(name)))
    if any(_is_read_from(path, output) for path in inputs if path):
        harm = "is the input"
    elif any(_is_read_from(t, output) or _would_join(t, places) for t in _tables(roots)):
        harm = "belongs to the table that the project trains on"
    elif any((folder / MLMODEL).is_file() for folder in folders):
        harm = "is in a model's folder"
    elif output.is_file() and any(p.exists() and _is_among(p, places | folders) for p in own):
        harm = "is one of the project's own files"
    else:
        return
    raise FitgateError(f"{output} {harm}, so nothing was written. Name another file.")


def _tables(roots: Iterable[Path]) -> list[Path]:
    """Return each project's data.path, however wrong its other settings are."""
    tables = []
    for root in roots:
        with suppress(FitgateError, LookupError, TypeError):
            tables.append(root / parse_yaml((root / paths.PARAMS).read_bytes(), "")["data"]["path"])
    return tables


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    return any(other.exists() and path.samefile(other) for other in others)


def _is_read_from(table: Path, file: Path) -> bool:
    """Whether a file exists and is one of those that a file name, folder or pattern stands for."""
    with suppress(FitgateError):  # A table that is missing cannot be harmed.
        return file.exists() and _is_among(file, files_of(table))
    return False


def _would_join(table: Path, places: Iterable[Path]) -> bool:
    """Whether a new file would be read as part of a table that is a folder or a pattern."""
    start, is_deep, end = str(table.resolve() / ("**" if table.is_dir() else "")).partition("**")
    if is_deep:  # A star of `fnmatch` matches any folders too, unlike one of `Path.match`.
        return any(fnmatch(str(place), f"{start}*{end[1:]}") for place in places)
    return any(place.match(start) for place in places)

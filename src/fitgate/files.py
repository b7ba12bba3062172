"""Writing files so that a kill or a full disk never leaves half of one, and naming content."""

import filecmp
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from fitgate.runtime.errors import FitgateError, suggest
from fitgate.runtime.records import Document

D = TypeVar("D", bound=Document)


def read_document(kind: type[D], path: Path) -> D:
    return kind.decode(path.read_bytes() if path.is_file() else b"", path)


def write_document(document: Document, path: Path) -> None:
    write_text(path, document.encode().decode())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.partial")
    scratch.unlink(missing_ok=True)
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def files_under(folder: Path) -> list[Path]:
    """The files below a folder, relative to it, without Python's bytecode."""
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in found if "__pycache__" not in path.parts)


def mirror(source: Path, target: Path, last: str) -> None:
    """Make one folder equal another, changing the file `last` only when all else is in place."""
    wanted = sorted(files_under(source), key=lambda name: name == Path(last))
    for name in wanted:
        if not (target / name).is_file() or not filecmp.cmp(source / name, target / name, False):
            with replacing(target / name) as scratch:
                shutil.copyfile(source / name, scratch)
    for name in set(files_under(target)) - set(wanted):
        (target / name).unlink()
    for folder, _, _ in os.walk(target, topdown=False):
        if not os.listdir(folder):
            os.rmdir(folder)


def require_file(path: Path) -> None:
    if not path.is_file():
        folder = next(parent for parent in (*path.parents, Path()) if parent.is_dir())
        nearby = sorted([*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")])
        hint = suggest(path, [str(other) for other in nearby if other.is_file()])
        raise FitgateError(f"There is no file {path}. {hint}")


def checksums(folder: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: fingerprint((folder / name).read_bytes()) for name in names}


def is_intact(folder: Path, known: dict[str, str]) -> bool:
    return all((folder / name).is_file() for name in known) and checksums(folder, known) == known


def fingerprint(*parts: Any) -> str:
    """A short name for some content: bytes, arrays, or anything that JSON can hold."""
    digest = hashlib.sha256()
    for part in parts:
        if hasattr(part, "ravel"):
            part = part.ravel().data
        elif not isinstance(part, bytes):
            part = json.dumps(part, sort_keys=True, default=str).encode()
        digest.update(hashlib.sha256(part).digest())
    return digest.hexdigest()[:16]

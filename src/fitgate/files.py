"""Writing files so that a kill or a full disk never leaves half of one, and hashing content."""

import errno
import hashlib
import io
import json
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from fitgate.runtime.errors import FitgateError, suggest
from fitgate.runtime.records import Document

D = TypeVar("D", bound=Document)
_SCRATCH = ".fitgate_{}.partial"
ABANDONED_SECONDS = 86_400  # No writer leaves its scratch file alone so long, unless it was killed.


def read_document(kind: type[D], path: Path) -> D:
    """Read a JSON document, or raise an error that says whether it is damaged or too new."""
    return kind.decode(path.read_bytes() if path.is_file() else b"", path)


def write_document(document: Document, path: Path) -> None:
    write_bytes(path, document.encode())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has finished.

    The new file gets the old one's permissions. Each writer has a scratch path of its own, so the
    last to finish leaves its whole file. A link is replaced and not followed, as DVC links a
    stage's outputs to its cache.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    for other in path.parent.glob(_SCRATCH.format("*")):
        with suppress(OSError):
            if time.time() - other.lstat().st_mtime > ABANDONED_SECONDS:
                other.unlink()
    scratch = path.with_name(_SCRATCH.format(secrets.token_hex(8)))
    try:
        yield scratch
        _copy_access(path, scratch)
        scratch.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def _copy_access(old: Path, new: Path) -> None:
    """Give a file the permissions of another, and its group and owner, where the system allows."""
    if old.is_file() and not old.is_symlink() and not new.is_symlink():
        found = old.stat()
        with suppress(OSError, AttributeError):  # Windows has no `chown`.
            os.chown(new, -1, found.st_gid)
            os.chown(new, found.st_uid, -1)
        with suppress(OSError):
            shutil.copystat(old, new)  # With any access control list.
            os.utime(new)


def is_stream(path: Path) -> bool:
    """Whether a path is a pipe, a device or an open descriptor such as /dev/stdout."""
    is_descriptor = re.match(r"/dev/std|/dev/fd/|/proc/", path.as_posix())
    return bool(is_descriptor) or (path.exists() and not path.is_file())


@contextmanager
def saving(path: Path) -> Iterator[IO[bytes]]:
    """Open a path that the user named, to write to it.

    As in a shell, links are followed, a pipe is written to, and a read-only file is refused.
    Unlike there, a file changes only once the block has finished.
    """
    if is_stream(path):
        with path.open("ab") as stream:
            yield stream
        return
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    with replacing(path.resolve()) as scratch, scratch.open("wb") as stream:
        _copy_access(path.resolve(), scratch)  # Before it holds a row.
        yield stream


def write_bytes(path: Path, content: bytes) -> None:
    """Replace a file in one step, making its folder if need be."""
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def files_under(folder: Path) -> list[Path]:
    """Return the files below a folder, relative to it, without what Python or macOS leaves there.

    Their order is the same on every system, though Windows compares paths without case.
    """
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    kept = (path for path in found if {"__pycache__", ".DS_Store"}.isdisjoint(path.parts))
    return sorted(kept, key=lambda path: path.parts)


class Folder(MutableMapping[str, bytes]):
    """A folder as a dict of its files, by their paths with forward slashes.

    Code that takes a mapping can then work on disk or in memory. Each write is atomic.
    """

    def __init__(self, root: Path) -> None:
        self.root = root

    def __getitem__(self, name: str) -> bytes:
        if name not in self:
            raise KeyError(name)
        return (self.root / name).read_bytes()

    def __contains__(self, name: object) -> bool:
        return (self.root / str(name)).is_file()

    def __setitem__(self, name: str, content: bytes) -> None:
        write_bytes(self.root / name, content)

    def __delitem__(self, name: str) -> None:
        (self.root / name).unlink()
        for folder in (self.root / parent for parent in Path(name).parents[:-1]):
            shutil.rmtree(folder / "__pycache__", ignore_errors=True)
            if not any(folder.iterdir()):
                folder.rmdir()

    def __iter__(self) -> Iterator[str]:
        return (path.as_posix() for path in files_under(self.root))

    def __len__(self) -> int:
        return len(files_under(self.root))

    def become(self, files: Mapping[str, bytes], last: str) -> None:
        """Make the folder hold just these files, changing `last` only when all others are in place.

        A reader that starts from `last` then finds the old files or the new, whenever it looks.
        """
        for name in sorted(files, key=lambda name: (name == last, "/" not in name)):
            if self.get(name) != files[name]:
                self[name] = files[name]
        for name in set(self) - set(files):
            del self[name]


def is_pattern(path: Path) -> bool:
    """Whether a path has wildcards, and names no file as it stands."""
    return bool(re.search(r"[*?[]", str(path))) and not path.exists()


def require_file(path: Path) -> None:
    """Raise an error that suggests a similar name nearby, unless the file exists."""
    if not path.is_file():
        folder = next(parent for parent in (*path.parents, Path()) if parent.is_dir())
        nearby = sorted([*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")])
        hint = suggest(path.as_posix(), [other.as_posix() for other in nearby if other.is_file()])
        raise FitgateError(f"There is no file {path}. {hint}")


def checksums(files: Mapping[str, bytes], names: Iterable[str]) -> dict[str, str]:
    """Return each named file's fingerprint. A missing file counts as an empty one."""
    return {name: fingerprint(files.get(name, b"")) for name in names}


def pack_arrays(**arrays: Any) -> bytes:
    """Return the bytes of an .npz file that holds the arrays, without those that are None."""
    buffer = io.BytesIO()
    np.savez(buffer, **{k: v for k, v in arrays.items() if v is not None})
    return buffer.getvalue()


def unpack_arrays(content: bytes) -> dict[str, Any]:
    """Return the arrays in the bytes of an .npz file, by name."""
    with np.load(io.BytesIO(content)) as stored:
        return dict(stored)


def fingerprint(*parts: Any) -> str:
    """Return a 16-digit hash of some content: bytes, arrays, or anything that JSON can hold."""
    digest = hashlib.sha256()
    for part in parts:
        if hasattr(part, "ravel"):
            part = part.ravel().data
        elif not isinstance(part, bytes):
            part = json.dumps(part, sort_keys=True, default=str).encode()
        digest.update(hashlib.sha256(part).digest())
    return digest.hexdigest()[:16]

"""From a path to its files, and from a file to its cells, by its content, not its suffix."""

import bz2
import glob
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from fitgate.config import Format
from fitgate.files import is_pattern, require_file
from fitgate.runtime.errors import FitgateError, SettingError, cause, count, some
from fitgate.tables.formats.delimited import open_text
from fitgate.tables.formats.frames import open_parquet
from fitgate.tables.formats.sheet import Sheet
from fitgate.tables.formats.unread import refuse_by_log
from fitgate.tables.formats.workbook import open_workbook

_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".xlsx", ".xlsm", ".xls", ".ods"}
_SUFFIXES |= {".xlsb", ".parquet", ".pq", ".jsonl", ".ndjson", ".gz", ".bz2", ".xz", ".zst", ".zip"}
_UNPACKERS: dict[bytes, Callable[[Path], Any]] = {  # By the bytes that a file starts with.
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda path: BufferedReader(pa.input_stream(path, compression="zstd")),
}
_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# zipfile raises RuntimeError for a password or an unknown method.
_DAMAGE = OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile


def files_of(path: Path) -> list[Path]:
    """Return the file itself, or a folder's tables or a pattern's matches with 2 before 10."""
    if path.is_dir():
        found = [file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES]
        found = [file for file in found if _is_shown(*file.relative_to(path).parts)]
    elif is_pattern(path):
        found = [Path(name) for name in glob.glob(str(path), recursive=True)]
        found = [file for file in found if _is_shown(file.name) and file.suffix != ".dvc"]
    else:
        require_file(path)
        return [path]
    if not (found := [file for file in found if file.is_file()]):
        others = "".join(f" {notice}" for notice in passed_over(path))
        raise FitgateError(f"There is no table in {path}.{others} Name a file, folder or pattern.")
    refuse_by_log(file for file in found if file.suffix == ".parquet")
    return sorted(found, key=lambda f: re.sub(r"\d+", lambda n: n[0].zfill(20), f.as_posix()))


def passed_over(path: Path) -> list[str]:
    """Return a notice of the files in a folder that might hold rows, but for their suffix."""
    names = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
    known = {*_SUFFIXES, ".dvc", ".md", ".pdf"}
    odd = [n.as_posix() for n in names if _is_shown(*n.parts) and n.suffix.lower() not in known]
    return [f"Did not read {some(odd, 3)}: the name does not end as a table's does."] if odd else []


def partitions(path: Path, file: Path) -> dict[str, str]:
    """Return the columns and values that folders such as store=a give to one of a path's files.

    Spark, pandas and DuckDB write a partitioned table so. A folder that `path` names is no column.
    """
    folders = (part for part in file.parent.parts if part not in path.parts)
    pairs = (folder.replace(_NULL_PARTITION, "").partition("=") for folder in folders)
    return {unquote(name): unquote(value) for name, equals, value in pairs if name and equals}


def _is_shown(*parts: str) -> bool:
    """Hidden files, Excel's lock files, Spark's markers and a README are no part of a table."""
    return not any(part.lower().startswith((".", "_", "~", "readme")) for part in parts)


def open_file(path: Path, form: Format, wanted: str, usual_encoding: str | None) -> Sheet:
    """Open one file in the format that its first bytes show. See `open_table` for the rest."""
    with reading_file(path):
        opener = _unpacker(path) or (lambda: path.open("rb"))
        with opener() as stream:
            start = stream.read(4)
        if start.startswith(b"PAR1"):
            return open_parquet(path, opener)
        if start.startswith((_ZIP, _XLS)):
            with opener() as stream:
                return open_workbook(path, stream, form, wanted)
        return open_text(path, opener, form, usual_encoding)


@contextmanager
def reading_file(path: Path) -> Iterator[None]:
    """Turn the errors of a damaged or wrongly encoded file into messages that name it."""
    try:
        yield
    except MemoryError:  # Arrow's is an ArrowException too, but the file is not to blame.
        raise
    except UnicodeError as error:
        raise SettingError(
            f"{path} cannot be read as text ({cause(error)}). If all of it is in one encoding, set "
            "data.encoding to that. If not, save each part as UTF-8."
        ) from None
    except (*_DAMAGE, ParseError, pa.ArrowException) as error:
        raise FitgateError(f"{path} cannot be read ({cause(error)}). Export it again.") from None


def _unpacker(path: Path) -> Callable[[], IO[bytes]] | None:
    """Return a function that opens a compressed file's content, or None for any other file."""
    with path.open("rb") as stream:
        start = stream.read(10)
    for magic, unpack in _UNPACKERS.items():
        if re.match(magic, start):
            return partial(unpack, path)
    if not start.startswith(_ZIP) or not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
    if any(name.startswith("xl/") or name == "content.xml" for name in names):
        return None  # A workbook is a zip file too.
    names = [name for name in names if _is_shown(*Path(name).parts)]
    names = [name for name in names if Path(name).suffix.lower() in _SUFFIXES] or names
    if len(names) != 1:
        raise FitgateError(
            f"{path} holds {count(len(names), 'file')}, not one table: {some(names)}. "
            "Unpack it, and name the file or the folder."
        )
    return lambda: zipfile.ZipFile(path).open(names[0])

"""Formats that fitgate does not read, known by their marks so that a message can name them."""

import re
from collections.abc import Iterable
from pathlib import Path

from fitgate.runtime.errors import FitgateError

_ADVICE = "which fitgate does not read. Export the table as CSV, Parquet, JSON Lines or a workbook."
# By how a file starts, with each byte taken as a character.
_STARTS = {
    r'\s*(\{\s*"[^"]*"\s*:|\[\s*[\[{])': "JSON other than one object to a line",
    r"<stata_dta>|[\x6e-\x73][\x01\x02]\x01\0": "Stata data",
    r"\$FL[23]@": "SPSS data",
    r"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*": "SAS data",
    r"RD[ABX][23]\n|X\n\0\0\0[\2\3]": "R data",
    r"Obj\x01": "Avro",
    r"ORC[\0-\x08\x0a-\x1f]\W": "ORC",
    r"\x80[\2-\5]": "a pickle",
    r"(?is)\s*(<\?xml|<!doctype|<(html|table|meta|head|body|div)[\s>])": "HTML or XML",
    r"(?i)(\s*%.*\n)*\s*@relation\s": "ARFF",
    r"(?i)(\s*(--|/\*|set |pragma |begin).*\n)*\s*(create|drop) table |\s*insert into ": "SQL",
    r"version https://git-lfs": "a pointer of Git LFS (`git lfs pull` fetches the file)",
}
# By what their folder has. Only that log says which of its files are still part of the table.
_LOGS = {
    "_delta_log": "a Delta table",
    ".hoodie": "a Hudi table",
    "metadata/*.metadata.json": "an Iceberg table",
}


def unread(path: Path, name: str) -> FitgateError:
    """Return the error for a file or folder that holds the format of this name."""
    return FitgateError(f"{path} holds {name}, {_ADVICE}")


def refuse_by_start(path: Path, start: str) -> None:
    """Stop if a file that starts like this is in another format than delimited text."""
    for pattern, name in _STARTS.items():
        if re.match(pattern, start):
            raise unread(path, name)


def refuse_by_log(files: Iterable[Path]) -> None:
    """Stop if any of these Parquet files belongs to a table that keeps its old versions too."""
    for folder in sorted({folder for file in files for folder in file.absolute().parents}):
        for pattern, name in _LOGS.items():
            if any(folder.glob(pattern)):
                raise unread(folder, name)

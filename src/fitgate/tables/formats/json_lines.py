"""Opening JSON Lines, in which each line is an object that holds one row."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from fitgate.runtime.errors import FitgateError
from fitgate.tables.formats.frames import open_parquet
from fitgate.tables.formats.sheet import MAX_WHOLE_BYTES, Sheet


def are_records(head: list[str]) -> bool:
    """Whether the first lines are mostly JSON objects, and not one which holds whole columns."""
    lines, records = [line for line in head if line.strip()], []
    for line in lines:
        with suppress(ValueError, RecursionError):
            records += [json.loads(line)] if line.lstrip().startswith("{") else []
    if len(records) == len(lines) == 1:
        return not all(isinstance(value, dict | list) for value in records[0].values())
    return len(records) > len(lines) / 2


def open_json_lines(path: Path, lines: Iterable[str]) -> Sheet:
    """Read the whole file, as its last line may bring a new key. A nested key is outer.inner."""
    content = bytearray()
    for line in lines:
        content += line.encode()
        if len(content) > MAX_WHOLE_BYTES:
            raise FitgateError(
                f"{path}: the limit for JSON Lines is {MAX_WHOLE_BYTES / 1e9:g} GB. Split the "
                "file, or save the table as CSV or Parquet."
            )

    def read(schema: pa.Schema | None = None) -> pa.Table:
        whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(content) + 1)
        return pyarrow.json.read_json(
            pa.BufferReader(content), whole, pyarrow.json.ParseOptions(explicit_schema=schema)
        )

    try:
        table = read()
        if (schema := pa.schema(_with_text_for_times(table.schema))) != table.schema:
            table = read(schema)
    except pa.ArrowInvalid as error:
        raise FitgateError(
            f"{path} cannot be read as JSON Lines ({str(error).rstrip('.')}, counting from 0). "
            "Each line must be an object, and each key must keep one type, with null for a blank."
        ) from None
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    pq.write_table(table, buffer := pa.BufferOutputStream())
    stored = buffer.getvalue()
    return open_parquet(path, lambda: pa.BufferReader(stored))


def _with_text_for_times(fields: Iterable[pa.Field]) -> list[pa.Field]:
    """Return the fields with times as text. Arrow would move them to UTC and forget the offset."""

    def kind(old: Any) -> Any:
        if pa.types.is_struct(old):
            return pa.struct(_with_text_for_times(old))
        return pa.string() if pa.types.is_timestamp(old) else old

    return [field.with_type(kind(field.type)) for field in fields]

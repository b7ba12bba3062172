"""Tables whose columns have names and types already: data frames and Parquet files."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fitgate.runtime.cells.schema import with_named_index
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.times.forms import TIME_INDEX, has_unnamed_times, is_free
from fitgate.tables.formats.header import column_names
from fitgate.tables.formats.sheet import UNNAMED_INDEX, Chunk, Sheet, batch_rows

# Arrow reads Periods as bare ordinals until pandas has registered their type, which this does.
_PERIODS = type(pa.array(pd.array([], "period[D]")).type)


def open_frame(where: str, frame: pd.DataFrame) -> Sheet:
    """Open a frame as one chunk. `where` names it in messages."""
    cells = with_named_index(frame)
    header = [str(name) for name in cells.columns]
    if has_unnamed_times(frame):
        header[-1] = UNNAMED_INDEX
    names = _names(where, header)
    chunk = Chunk(cells.set_axis(names, axis=1), [])
    return Sheet(header, names, lambda: iter([chunk]), decimal=".", noun="row")


def open_parquet(path: Path, opener: Callable[[], Any]) -> Sheet:
    """Open a Parquet file, with any index of pandas as a column if it has a name or holds times."""
    with opener() as source:
        schema = _parquet(source).schema_arrow
    index = [name for name in schema.names if name.startswith("__index_level_")]
    if index == [UNNAMED_INDEX] and is_free(TIME_INDEX, schema.names):
        kind = schema.field(UNNAMED_INDEX).type
        index = [] if pa.types.is_timestamp(kind) or isinstance(kind, _PERIODS) else index
    stored = [name for name in schema.names if name not in index]
    # pandas stores an index that counts evenly as no more than its start and its step.
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    ranges = [r for r in levels if isinstance(r, dict) and r["name"] not in (None, *stored)]
    header = stored + [str(level["name"]) for level in ranges]
    names = _names(str(path), header)

    def stream() -> Iterator[Chunk]:
        with opener() as source:
            file, done = _parquet(source), 0
            for part in file.iter_batches(batch_rows(len(names))):
                at = np.arange(done, done + len(part))
                done += len(part)
                columns = [part[name] for name in stored]
                columns += [pa.array(level["start"] + level["step"] * at) for level in ranges]
                cells = pd.DataFrame(dict(zip(names, map(_series, columns), strict=True)))
                yield Chunk(cells.set_axis(at + 1), columns + [part[name] for name in index])

    metadata = None if ranges else schema.metadata
    return Sheet(header, names, stream, None, ".", noun="row", index=(*index,), metadata=metadata)


def _parquet(source: Any) -> pq.ParquetFile:
    # In nanoseconds, Spark's INT96 times would wrap around before 1677 and after 2262.
    return pq.ParquetFile(source, pre_buffer=False, coerce_int96_timestamp_unit="us")


def _names(where: str, header: list[str]) -> list[str]:
    header = [TIME_INDEX if name == UNNAMED_INDEX else name for name in header]
    # pd.read_csv makes up a name for a column without one.
    return column_names(where, [re.sub(r"^Unnamed: \d+$", "", name) for name in header])


def _series(column: pa.Array) -> pd.Series:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_integer(column.type) and column.null_count:  # Floats would round long ids.
        return column.to_pandas(types_mapper=pd.ArrowDtype)
    cells = column.to_pandas(date_as_object=False)
    return cells.fillna("") if cells.dtype == "str" else cells  # Here a null is surely a blank.


def as_frame(rows: Any) -> pd.DataFrame:
    """Return a frame of rows from pandas, Polars or Arrow, a list of records, or one record."""
    if isinstance(rows, pd.Series) and isinstance(rows.index, pd.DatetimeIndex | pd.PeriodIndex):
        return rows.to_frame()
    cells = dict(rows).values() if isinstance(rows, pd.Series | dict) else [[]]
    is_one_row = not any(map(pd.api.types.is_list_like, cells))
    try:
        return pd.DataFrame([rows] if is_one_row else getattr(rows, "to_pandas", lambda: rows)())
    except (TypeError, ValueError):
        raise FitgateError(f"Expected a DataFrame, but got a {type(rows).__name__}.") from None


def as_cells(rows: pd.DataFrame) -> pd.DataFrame:
    """Return typed rows for another model to read. A blank label is "", or it would be "NA"."""
    labels = rows.select_dtypes(exclude=["number", "datetime"])
    return rows.assign(**labels.astype("str").fillna(""))

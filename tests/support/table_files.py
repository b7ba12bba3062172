"""Reading small tables as training and `predict` do, with no model in between."""

import pandas as pd

from fitgate.config import Clean, Data, Format, Splitting
from fitgate.tables.cleaning import clean_table
from fitgate.tables.extending import extend_table, read_rows


def clean(source, target="y", split=None, **keys):
    frame = source if isinstance(source, pd.DataFrame) else None
    data = Data(path=source if frame is None else None, target=target, **keys)
    return clean_table(data, Clean(), Splitting(**split or {}), frame)


def saved(path, cells, name="x", separator=","):
    """A file of these cells, beside a label and a target that both vary."""
    table = pd.DataFrame({name: list(cells)})
    table = table.assign(side=["ab"[i % 2] for i in table.index], y=table.index * 7 % 11 + 50)
    table.to_csv(path, index=False, sep=separator)
    return path


def reread(schema, source, extra=(), **keys):
    return read_rows(source, Format(**keys), schema, extra=extra)


def extend(schema, path, output, compute=None, **keys):
    compute = compute or (lambda rows: pd.DataFrame({"prediction": 1.5}, rows.index))
    return extend_table(path, output, Format(**keys), schema, None, compute)

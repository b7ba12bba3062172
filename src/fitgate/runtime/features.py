"""From typed columns to what the learners get, through the user's feature function."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from .errors import FitgateError, cause

Function = Callable[[pd.DataFrame], Any]


def derive(function: Function | None, rows: pd.DataFrame) -> pd.DataFrame:
    """Apply the user's feature function. If it returns only new columns, add them to the others."""
    if function is None:
        return rows
    labels = dict.fromkeys(rows.select_dtypes("category"), "str")
    try:
        made = function(rows.astype(labels))
    except Exception as error:  # The user's code.
        raise FitgateError(f"The function in data.features raised {cause(error)}") from error
    if isinstance(made, pd.Series):
        made = made.to_frame(made.name if made.name not in rows else "derived")
    if not isinstance(made, pd.DataFrame) or not made.index.equals(rows.index):
        raise FitgateError(
            "The function in data.features must return a DataFrame with the rows that it was "
            "given, on the same index."
        )
    typed = {str(name): _typed(values, rows.get(name)) for name, values in made.items()}
    return pd.DataFrame(typed) if typed.keys() & set(rows) else rows.assign(**typed)


def _typed(values: pd.Series, before: pd.Series | None) -> pd.Series:
    """Convert a column that the function made to one of the four dtypes that learners take."""
    if types.is_datetime64_any_dtype(values):
        return values.dt.tz_localize(None).astype("datetime64[us]")
    if types.is_timedelta64_dtype(values):
        return values.dt.total_seconds()
    if types.is_numeric_dtype(values):
        return values.astype(float).replace([np.inf, -np.inf], np.nan)
    is_text = before is not None and before.dtype == "str"
    return values.astype("str") if is_text else values.astype("str").astype("category")

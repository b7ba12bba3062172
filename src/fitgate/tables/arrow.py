"""Typed rows as an array of bytes, to be stored beside other arrays."""

import io

import numpy as np
import pandas as pd


def pack_rows(rows: pd.DataFrame) -> np.ndarray:
    """Return the bytes of an Arrow file, which keeps the index, every dtype and unused labels."""
    buffer = io.BytesIO()
    rows.to_feather(buffer, compression="uncompressed")
    return np.frombuffer(buffer.getvalue(), np.uint8)


def unpack_rows(packed: np.ndarray) -> pd.DataFrame:
    return pd.read_feather(io.BytesIO(packed.tobytes()))

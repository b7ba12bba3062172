"""Learners and encoders as bytes: JSON that describes their dataclasses, then their arrays.

The bytes name no top-level package, since a model carries this one under a name of its own.
"""

import importlib
import io
import json
import pickle
import zlib
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from .errors import FitgateError
from .learners.learner import Foreign

_HOME = f"{__package__}.learners"


def dumps(learner: object) -> bytes:
    """Return the compressed bytes of a dataclass from a module of `learners`.

    Its fields may be numbers, strings, None, arrays, other such dataclasses, and tuples of these.
    """
    arrays = io.BytesIO()

    def describe(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            np.save(arrays, np.ascontiguousarray(value), allow_pickle=False)
            return {"is": "array"}
        if isinstance(value, Foreign):
            import cloudpickle  # Unlike pickle, it takes what a notebook defines.

            return {"is": "pickle", "of": np.frombuffer(cloudpickle.dumps(value.estimator), "u1")}
        module = type(value).__module__.rpartition(".")[2]
        return {"is": f"{module}.{type(value).__name__}", **_fields(value)}

    head = json.dumps(learner, default=describe, separators=(",", ":"))
    return zlib.compress(head.encode() + b"\n" + arrays.getvalue(), 1)


def loads(content: bytes, pickles: bool = True) -> Any:
    """Rebuild what `dumps` stored. With `pickles` off, nothing in the content is run as code."""
    stream = io.BytesIO(unpacked(content))

    def build(entry: dict[str, Any]) -> Any:
        kind = entry.pop("is")
        if kind == "array":
            return np.load(stream, allow_pickle=False)
        if kind == "pickle":
            if not pickles:
                raise FitgateError("This model holds a pickle, and loading one can run any code.")
            return Foreign(pickle.loads(entry["of"].tobytes()))
        module, name = kind.split(".")
        found = getattr(importlib.import_module(f"{_HOME}.{module}"), name)
        if not (isinstance(found, type) and is_dataclass(found)):
            raise FitgateError(f"This model holds a {kind}, which is no part of a learner.")
        return found(**{key: _tuples(value) for key, value in entry.items()})

    return json.loads(stream.readline(), object_hook=build)


def unpacked(content: bytes) -> bytes:
    """Return what `dumps` stored as it was before compression, to search it without loading it."""
    return zlib.decompress(content)


def is_pickled(learner: object) -> bool:
    """Return whether a learner holds a user's own estimator, which is stored as a pickle."""
    parts = _fields(learner).values() if is_dataclass(learner) else ()
    return isinstance(learner, Foreign) or any(map(is_pickled, parts))


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value

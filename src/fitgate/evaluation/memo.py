"""Memoizing the results that take a pass over every row, so that a new decision reads no row.

A comparison's `memo` holds each result as bytes, and so can be stored with it. A result that is
missing is computed from the rows, so the memo changes only the time that a decision takes.
"""

from collections.abc import Callable
from functools import cache, wraps
from types import GenericAlias
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, get_type_hints

from pydantic import ConfigDict, TypeAdapter

from fitgate.files import fingerprint


class HasMemo(Protocol):
    @property
    def memo(self) -> dict[str, bytes]: ...


C = TypeVar("C", bound=HasMemo)
P = ParamSpec("P")
T = TypeVar("T")
_EXACT = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants")


def memoized(compute: Callable[Concatenate[C, P], T]) -> Callable[Concatenate[C, P], T]:
    """Cache a function's results in the memo of its first argument, keyed by the others.

    Its return annotation must be `bytes`, or a type that pydantic can write as JSON.
    """
    returned = get_type_hints(compute)["return"]

    @cache
    def adapter() -> TypeAdapter[Any]:
        # In a list, since the adapter of a bare record or dataclass takes no settings.
        listed: Any = GenericAlias(list, returned)
        return TypeAdapter(listed, config=_EXACT)

    @wraps(compute)
    def recall(comparison: C, /, *args: P.args, **kwargs: P.kwargs) -> T:
        memo, key = comparison.memo, f"{compute.__name__}-{fingerprint(args, kwargs)}"
        is_bytes = returned is bytes
        if key not in memo:
            result: Any = compute(comparison, *args, **kwargs)
            memo[key] = result if is_bytes else adapter().dump_json([result])
        found: Any = memo[key] if is_bytes else adapter().validate_json(memo[key])[0]
        return found  # type: ignore[no-any-return]

    return recall

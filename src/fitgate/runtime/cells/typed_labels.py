"""Labels that pandas, JSON or Spark turned into numbers or booleans before the model saw them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from ..errors import FitgateError, quote

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]{1,3})?", re.IGNORECASE)
_EXACT = 2**53  # From here on, a float stands for several whole numbers.


def restore_labels(
    texts: Sequence[str], are_floats: bool, name: str, labels: Sequence[str]
) -> list[str]:
    """Return the label that each typed cell was, such as 1E3 for 1000, or else the cell's text.

    Stop where that cannot be known: two labels have one value, as 1.1 and 1.10 do, or a float has
    lost the last digits of a long id. `name` is the column's.
    """
    by_value = defaultdict(list)
    for label in labels:
        by_value[_value(label)].append(label)

    def restore(text: str) -> str:
        value = _value(text)
        found = by_value.get(value, [])
        if len(found) > 1:
            doubt = f"could be {quote(found[0])} or {quote(found[1])}"
        elif are_floats and isinstance(value, Decimal) and abs(value) >= _EXACT and found != [text]:
            doubt = "has lost its last digits"
        else:
            return found[0] if found else text
        raise FitgateError(
            f"The labels in column {quote(name)} did not come as text, and {text} {doubt}. "
            "Give them as text: in pandas, read the file with dtype=str."
        )

    return [restore(text) for text in texts]


def _value(text: str) -> Decimal | str:
    """Return what is left of a label once it is typed: its number, or its word in any case."""
    return Decimal(text) if _NUMBER.fullmatch(text) else text.casefold()

"""The rule that keeps a table's rows out of its model: whatever is stored stands for several."""

import re
from collections.abc import Iterable

import pandas as pd

from .errors import quote

# The fewest rows behind a leaf, a support point, a label or a term. The mean of two gives one row
# away to whoever knows the other. Its cost in accuracy is in docs/models.md.
MIN_ROWS = 3


def common_labels(values: pd.Series) -> pd.Series:
    """Count the rows of each label that has at least MIN_ROWS, commonest first, then by name."""
    counts = values.value_counts()
    counts = counts[counts >= MIN_ROWS]
    by_name = counts.set_axis(counts.index.astype("str")).sort_index()
    return by_name.sort_values(ascending=False, kind="stable")


def without_cells(message: str, names: Iterable[str]) -> str:
    """Return a message for a page or a record, with all that it quotes taken out but `names`.

    A cell may hold quotation marks itself, so all goes from the first such mark to the last.
    """
    kept = [re.escape(quote(name)) for name in names if f'"{str(name)[:60]}' in message]
    pattern = "|".join([*sorted(kept, key=len, reverse=True), r'(?<=^Read the sheet )"[^"]*"', '"'])
    marks = [found.start() for found in re.finditer(pattern, message) if found[0] == '"']
    return f'{message[: marks[0]]}"…"{message[marks[-1] + 1 :]}' if marks else message

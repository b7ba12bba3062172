"""The rule that keeps a table's rows out of its model: whatever is stored stands for several."""

import pandas as pd

# The fewest rows behind a leaf, a support point, a label or a term. The mean of two gives one row
# away to whoever knows the other. Its cost in accuracy is in docs/models.md.
MIN_ROWS = 3


def common_labels(values: pd.Series) -> pd.Series:
    """Count the rows of each label that has at least MIN_ROWS, commonest first, then by name."""
    counts = values.value_counts()
    counts = counts[counts >= MIN_ROWS]
    by_name = counts.set_axis(counts.index.astype("str")).sort_index()
    return by_name.sort_values(ascending=False, kind="stable")

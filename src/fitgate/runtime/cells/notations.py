"""Notations that change a number's size or sign, which hold only where its column bears them out.

One cell cannot show whether `151 Cr` is in crores or a credit, whether `(172)` is a loss or an
estimate, or whether a plain `0.5` among percentages is a half or half a percent. The rest of the
column must, or for new rows the range of training's.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pandas.api.types import infer_dtype

from .columns import Column
from .parsing import Parsed
from .units import COUNT, CRORE, PERCENT

Notation = Literal["multiple", "sign", "fraction", "stored fraction", "percentage"]
Verdict = tuple[Notation, np.ndarray, bool]  # With the cells in doubt, and whether it is borne out.

# Multiples take over where plain numbers end, as in 950 and 1.2K. A 55 beside 50K lacks its K.
MOST_GAP = 100
# A minority in parentheses is in doubt if it is of the others' size, and the smallest is over
# a tenth of the largest. That stopped at most 2.4% of normal columns of 30 values with both signs.
NEAR_ZERO, FEWEST_ROWS = 0.1, 30
LARGEST_FRACTION = 3  # A share may pass 100%, but a 17 beside percentages is no fraction.

QUESTIONS: dict[Notation, str] = {
    "multiple": "would be far larger than the column's other numbers, so its suffix may be no "
    "multiple. Write the column in plain digits, with a minus for a credit. If it holds labels, "
    "name it in data.types",
    "sign": "may be negative or only marked, and the column does not show which. If it is "
    "negative, set data.accounting to true. If not, remove the mark or, if the column holds "
    "labels, name it in data.types",
    "fraction": "could be a fraction, or a percentage without its sign. Write it with %",
    "percentage": "could be a hundredth or not, as training had plain numbers of both sizes. Write "
    "it as training's were, without %",
}
# What is said of a reading that passes, and yet could be wrong.
NOTICES: dict[Notation, str] = {
    "sign": "read numbers such as (7) or 7- as negative",
    "stored fraction": "read numbers without % as fractions, so that 0.5 is 50%",
}


def judge_notations(parsed: Parsed, column: Column) -> Iterator[Verdict]:
    """Yield a verdict on each notation that some cells of a number column need borne out."""
    if not (parsed.powers.any() or parsed.accounting.any() or column.unit == PERCENT):
        return
    # While the decimal mark is open, 1.101 has two sizes. Each test takes the one that passes.
    low, high = np.fmin(*np.abs(parsed.by_style)), np.fmax(*np.abs(parsed.by_style))
    if column.largest is None:
        yield from _by_other_cells(parsed, low, high)
        return
    if column.unit != COUNT and column.largest:
        yield "multiple", (parsed.powers > 0) & (low > MOST_GAP * column.largest), False
    yield "sign", parsed.accounting & (high > 0), not column.is_positive
    percent, plain = (parsed.units == PERCENT) & (high > 0), (parsed.units == "") & (high > 0)
    if column.unit == PERCENT and column.smallest:
        # Too small to be a percentage without its sign, and of training's size as a fraction.
        fraction = (
            plain & (low / 100 < column.smallest) & (low <= LARGEST_FRACTION * column.largest)
        )
        if percent.any() or infer_dtype(parsed.cells) == "string":
            yield "fraction", plain & ~fraction, fraction.any() and not percent.any()
        else:  # A workbook or a program stores 50% as the number 0.5.
            yield "stored fraction", plain & ~fraction, True
    elif not column.unit and percent.any():
        yield "percentage", percent, np.median(high[percent]) * 100 > column.largest


def _by_other_cells(parsed: Parsed, low: np.ndarray, high: np.ndarray) -> Iterator[Verdict]:
    """Judge the notations of a column that no model has seen."""
    is_given = high > 0
    multiple, plain = is_given & (parsed.powers > 0), is_given & (parsed.powers <= 0)
    powers = set(parsed.powers[multiple].tolist())
    if len(powers) == 1 and plain.any():  # Two, such as K and M, bear each other out.
        # A ledger has credits of any size, so the smallest of them would pass for a crore.
        nearest = low[multiple].max() if powers == {CRORE} else low[multiple].min()
        yield "multiple", multiple, nearest <= MOST_GAP * high[plain].max()
    if (marked := is_given & parsed.accounting).any():
        others = np.fmax(*parsed.by_style)[~marked & (parsed.units == "")]
        unsigned = others[others >= 0]
        is_mark = (
            parsed.count(is_given) >= max(FEWEST_ROWS, 2 * parsed.count(marked))
            and len(unsigned) > 0
            and np.nanmin(low) > NEAR_ZERO * np.nanmax(low)
            and np.median(low[marked]) >= np.quantile(unsigned, 0.1)
        )
        yield "sign", marked, not is_mark and not (others < 0).any()

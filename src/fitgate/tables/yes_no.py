"""Recognising a target with two outcomes, and which of them counts as yes."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.parsing import Parsed
from fitgate.runtime.cells.text import (
    MISSING,
    are_flags,
    distinct_texts,
    flag_digit,
    outcome_key,
    tidy,
)
from fitgate.runtime.errors import FitgateError, SettingError, count, quote, some

_NEGATION = re.compile(r"(?i)(no|not|non|none|neg|negative)(?![^\W_])")


def find_outcomes(
    name: str, parsed: Parsed, sample: list[str], markers: Sequence[str], positive: str | None
) -> tuple[str, str] | None:
    """Return the target's labels for no and for yes, or None if it is a quantity.

    `parsed` holds its cells as read for numbers, and `sample` some of their texts. `positive` is
    data.positive, without which two numbers other than 0 and 1 are a quantity.
    """
    half = parsed.count(~parsed.missing) / 2
    are_words = parsed.count(parsed.strays) > half
    are_classes = parsed.count(parsed.bounds) > half  # Such as <=50K and >50K.
    if positive is None and not (are_words or are_classes or are_flags(sample)):
        return None
    rows = _rows_by_label(parsed.cells, markers)
    if len(rows) == 2:
        yes = _likely_yes(rows) if positive is None else _named(positive, list(rows), name)
        return next(label for label in rows if label != yes), yes
    if positive is None and not are_words:
        return None
    held = f"{quote(name)} holds {count(len(rows), 'label')}: {some(map(quote, rows))}"
    advice = " If one means that the value is missing, add it to data.missing." * (len(rows) > 2)
    if are_words:
        raise SettingError(
            f"The target {held}. fitgate does regression: it predicts a number or, for two labels, "
            f"the probability of one of them.{advice}"
        )
    raise SettingError(f"data.positive needs a target of two labels, but {held}.{advice}")


def settle_outcomes(target: Column, values: pd.Series, is_quantity: bool) -> Column:
    """Return the target as yes/no if the rows kept hold 0 and 1, unless it must be a quantity."""
    if is_quantity:
        if target.outcomes and [*map(flag_digit, target.outcomes)] != ["0", "1"]:
            raise FitgateError(
                f"A forecast or a rate needs numbers in {quote(target.name)}, and takes no "
                f"data.positive. Write {quote(target.outcomes[1])} as 1 and "
                f"{quote(target.outcomes[0])} as 0."
            )
        return target.model_copy(update={"outcomes": None})
    if not (target.outcomes or target.unit) and values.isin([0, 1]).all():
        return target.model_copy(update={"outcomes": ("0", "1")})
    return target


def describe_outcomes(target: Column, values: pd.Series) -> list[str]:
    """Return a sentence that says which label is predicted, if the target is yes or no."""
    if not target.outcomes:
        return []
    no, yes = map(quote, target.outcomes)
    return [
        f"{quote(target.name)} is a yes/no target. A prediction is the probability of {yes}, as in "
        f"{values.sum():,.0f} of {count(len(values), 'row')}. For that of {no}, set data.positive."
    ]


def _rows_by_label(cells: pd.Series, markers: Sequence[str]) -> Counter[str]:
    """Count each label's rows, under its commonest spelling, and leave out the missing ones."""
    codes, texts = distinct_texts(cells)
    spellings = sorted(zip(-np.bincount(codes), map(tidy, texts.tolist()), strict=True))
    blanks = MISSING | {marker.strip().lower() for marker in markers}
    given = [text for _, text in spellings if text.lower() not in blanks]
    if not are_flags(given) and not any(text[0].isdigit() for text in given):
        blanks -= {"none"} - {marker.strip().lower() for marker in markers}  # As in none or severe.
    commonest: dict[str, str] = {}
    rows = Counter[str]()
    for minus_rows, text in spellings:
        if text.lower() not in blanks:
            rows[commonest.setdefault(outcome_key(text), text)] -= int(minus_rows)
    return rows


def _likely_yes(rows: Counter[str]) -> str:
    """Return the label that spells yes; else the one that is no negation; else the rarer one."""

    def rank(label: str) -> tuple[bool, bool, int, str]:
        is_no = flag_digit(label) == "0" or _NEGATION.match(label) is not None
        return flag_digit(label) != "1", is_no, rows[label], label

    return min(rows, key=rank)


def _named(positive: str, labels: list[str], name: str) -> str:
    for label in labels:
        if outcome_key(label) == outcome_key(positive):
            return label
    raise SettingError(
        f"data.positive is {quote(positive)}, but {quote(name)} holds {some(map(quote, labels))}. "
        "Name the one that counts as yes."
    )

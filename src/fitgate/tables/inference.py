"""Working out what a column holds, and whether it can be a feature."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from fitgate.config import Kind
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.parsing import Parsed, parse
from fitgate.runtime.cells.text import (
    LOST_BY_PANDAS,
    MISSING,
    are_flags,
    cell_text,
    distinct_texts,
    flag_digit,
    label_key,
    name_key,
    tidy,
    usual_width,
)
from fitgate.runtime.cells.units import is_built_in, is_measure
from fitgate.runtime.times.forms import (
    BARE_MONTHS,
    BARE_WEEKS,
    TimeForm,
    are_bare_months,
    are_bare_weeks,
    as_periods,
)
from fitgate.tables.possible_types import (
    FEW,
    ID,
    MOST_CLASSES,
    NEARLY_ALL,
    UNIQUE,
    are_quantities,
    possible_types,
    share,
    stand_ins,
    words,
)

SAMPLE_CELLS = 1000  # Cells that a guess is made on, so that a long column costs no more.
MANY_LABELS = 100  # So many are too many to learn one by one, if their words can be learnt.
_CLASS = r"(?i)\d{1,4}[-/ ]?[a-z]{1,2}|[a-z]{1,2}-?\d{1,3}|[a-z]|[ivx]{2,4}"
_COUNTER = re.compile(r"(no|nr|number|index|idx|row ?\w*|order|instant|unnamed \d+|column 1)")
# A word stands between spaces, unlike the parts of a code, an address or a path.
_WORD = re.compile(r"(?<!\S)[^\W\d_]{3,}(?=[\s,;!?/-]|[.:]?$|[.:]\s)|[\u3040-\u9fff]{2}")


def infer_column(
    name: str, cells: pd.Series, sample: list[str], markers: Sequence[str], kind: Kind | None
) -> tuple[Column, Parsed | None]:
    """Return a column's type and, for numbers or dates, its parsed cells.

    `sample` comes from `sample_cells`, and `markers` are the words of data.missing. `kind` is the
    one that the user declared or the name suggests, if any.
    """
    if not kind and are_flags(sample) and any(map(str.isalpha, sample)):
        kind = "category"  # They would parse as 0 and 1, but read better as they are.
    if kind in (None, "date") and (form := _form_of_periods(cells, sample)):
        column = Column(name=name, kind="date", form=form)
        return column, parse(cells, column, markers)
    if kind not in ("category", "text") and (found := _parsed(name, cells, sample, markers, kind)):
        return found
    column = _category(name, cells)
    if kind == "text" or (kind is None and _is_text(column.labels, len(cells))):
        return Column(name=name, kind="text"), None
    return column, None


def _form_of_periods(cells: pd.Series, sample: list[str]) -> TimeForm | None:
    """Return the form of Periods, or of weeks like 2023-51, which no one cell's text would show."""
    if (periods := as_periods(cells)) is not None:
        return TimeForm(period=periods.array.freqstr)
    if cells.dtype.kind == "O" and are_bare_weeks(set(sample)):
        return TimeForm(pattern=BARE_WEEKS)
    if cells.dtype.kind == "O" and are_bare_months(set(sample)):
        return TimeForm(pattern=BARE_MONTHS)
    return None


def _parsed(
    name: str, cells: pd.Series, sample: list[str], markers: Sequence[str], kind: Kind | None
) -> tuple[Column, Parsed] | None:
    """Return the first possible type that reads the cells, or else the best that they must have.

    They must have a declared kind, and must be numbers if they are mostly so.
    """
    ignored = stand_ins(sample)
    sample = [cell for cell in sample if cell not in ignored]
    trial = pd.Series(sample, dtype="str")  # Tried first, which spares parsing a column of labels.
    tried = []
    for column in possible_types(name, sample, kind):
        parsed = parse(trial, column, markers)
        strays = parsed.count(parsed.strays)
        tried.append((strays, column))
        if strays > len(sample) / 2:
            continue
        parsed = parse(cells, column, [*markers, *ignored])
        may_be_labels = not kind and column.kind == "number"
        if _mostly_read(parsed) and not (may_be_labels and _holds_codes(parsed)):
            return column, parse(cells, column, markers) if ignored else parsed
    if not kind and not (tried and are_quantities(name, sample)):
        return None
    _, column = min(tried, key=lambda attempt: attempt[0])
    return column, parse(cells, column, markers)


def sample_cells(cells: pd.Series, markers: Sequence[str]) -> list[str]:
    """Return the text of a sample of cells from all over the column, without missing ones."""
    given = cells.notna() & (cells != "") if cells.dtype == "str" else cells.notna()
    at = np.flatnonzero(given)
    cells = cells.iloc[at[:: len(at) // SAMPLE_CELLS + 1]]
    blanks = MISSING | {marker.lower() for marker in markers}
    texts = (tidy(cell_text(cell)) for cell in cells.tolist())
    return [text for text in texts if text.lower() not in blanks]


def _mostly_read(parsed: Parsed) -> bool:
    """Whether the cells that fail are strays: one word, or at most a tenth of the cells."""
    strays = parsed.count(parsed.strays)
    read = parsed.count(~parsed.missing) - strays
    return read > strays and (strays == 1 or read / (read + strays) >= NEARLY_ALL)


def _holds_codes(parsed: Parsed) -> bool:
    """Whether cells that mostly parse as numbers are classes, such as 1, 2 and 2A."""
    are_few = len(parsed.missing) <= FEW
    units = parsed.units_read
    if are_few and len(units) > 1 and not all(is_built_in(u) or is_measure(u) for u in units):
        return True  # 1Story, 2Fin
    if not parsed.bounds.any() and not parsed.strays.any():
        return False
    values = np.fmax(*parsed.by_style)
    plain = np.unique(values[~parsed.bounds & np.isfinite(values)])
    if are_few and len(plain) < len(np.unique(values[parsed.bounds])):
        return True  # <50, >50
    if not 0 < len(plain) <= min(MOST_CLASSES, len(parsed.cells) / 2) or (plain % 1).any():
        return False
    strays = parsed.texts(parsed.strays, SAMPLE_CELLS).tolist()
    return share(strays, _CLASS) > 0.5 and (len(strays) > 1 or len(plain) <= FEW)


def _is_text(labels: Sequence[str], rows: int) -> bool:
    """Whether the labels are many, and mostly phrases that share a word with some others."""
    if len(labels) < min(MANY_LABELS, max(FEW, rows / 2)):
        return False
    sample = labels[:: len(labels) // (2 * SAMPLE_CELLS) + 1]
    phrases = [_WORD.findall(label.casefold()) for label in sample]
    times = Counter(word for phrase in phrases for word in set(phrase))
    shared = [any(1 < times[word] < len(sample) for word in p) for p in phrases if len(p) > 1]
    return sum(shared) > len(sample) / 2


def _category(name: str, cells: pd.Series) -> Column:
    """Return the column as a category, with each label in its commonest spelling."""
    counts: Counter[str] = Counter()
    codes, texts = distinct_texts(cells)
    for text, times in sorted(zip(texts.tolist(), np.bincount(codes).tolist(), strict=True)):
        text = text.title() if text.lower() in ("true", "false") else text  # As pandas has them.
        counts[re.sub(r"^(\d+)\.0$", r"\1", tidy(text))] += times
    # "Yes" and "yes" are one label, as are a flag's "1" and "True".
    # Where all are short, as in AA, Aa and aa, case has meaning.
    fold: Callable[[str], str] = usual_width
    if are_flags(counts):
        fold = flag_digit
    elif any(len(label) > 2 for label in counts):
        fold = name_key
    commonest = {fold(label): label for label, _ in reversed(counts.most_common()) if label}
    labels = sorted(commonest.values(), key=lambda label: (label_key(label), label))
    null_label = max(LOST_BY_PANDAS, key=lambda label: counts[label])
    return Column(name=name, kind="category", labels=tuple(labels), null_label=null_label)


def why_not_a_feature(column: Column, values: pd.Series) -> str | None:
    """Return the reason to leave a column out, or None. `values` must hold no copied rows."""
    given, distinct = int(values.count()), values.nunique()
    if given == 0:
        return "empty"
    if distinct == 1 and given == len(values):
        return "constant"
    if column.kind == "category":
        return "an id" if given >= FEW and distinct > UNIQUE * given else None
    is_unique = distinct >= UNIQUE * len(values)
    if column.kind != "number" or not is_unique or (values.dropna() % 1).any():
        return None
    if ID.search(words(column.name)):
        return "an id"
    counts_rows = len(values) > 5 and values.iloc[0] in (0, 1) and (values.diff()[1:] == 1).all()
    return "a row number" if counts_rows or _COUNTER.fullmatch(words(column.name)) else None

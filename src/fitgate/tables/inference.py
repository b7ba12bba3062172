"""Working out what a column holds, and whether it can be a feature."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fitgate.config import Kind
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.parsing import Parsed, parse
from fitgate.runtime.cells.text import (
    LOST_BY_PANDAS,
    MISSING,
    cell_text,
    distinct_texts,
    label_key,
    tidy,
)
from fitgate.runtime.cells.units import is_measure, needs_no_name
from fitgate.tables.candidates import ID, candidates, share, words

SAMPLE = 1000
FEW = 20  # Distinct cells that may well be labels, whatever they look like.
_CLASS = r"(?i)\d{1,4}[-/ ]?[a-z]{1,2}|[a-z]{1,2}-?\d{1,3}|[a-z]|[ivx]{2,4}"
_COUNTER = re.compile(r"(no|nr|number|index|idx|row ?\w*|order|instant|unnamed \d+|column 1)")
# A word stands between spaces, unlike the parts of a code, an address or a path.
_WORD = re.compile(r"(?<!\S)[^\W\d_]{3,}(?=[\s,;!?/-]|[.:]?$|[.:]\s)|[\u3040-\u9fff]{2}")


def infer_column(
    name: str, cells: pd.Series, markers: Sequence[str], kind: Kind | None
) -> tuple[Column, Parsed | None]:
    """The column's type, unless `kind` declares it, and the cells of a number or date, parsed."""
    if kind not in ("category", "text") and (found := _parsed(name, cells, markers, kind)):
        return found
    column = _category(name, cells)
    if kind == "text" or (kind is None and _is_text(column.labels, len(cells))):
        return Column(name=name, kind="text"), None
    return column, None


def _parsed(
    name: str, cells: pd.Series, markers: Sequence[str], kind: Kind | None
) -> tuple[Column, Parsed] | None:
    """The first candidate that reads the cells or, for a declared kind, the least bad one."""
    sample, strays = _sample(cells, markers), []
    # A sample is tried first, which spares parsing a long column of labels.
    trial = cells if len(cells) <= SAMPLE else pd.Series(sample, dtype="str")
    for column in candidates(name, sample, kind):
        parsed = parse(trial, column, markers)
        strays.append((parsed.times @ parsed.strays, column))
        if parsed.times @ parsed.strays > len(sample) / 2:
            continue
        parsed = parsed if trial is cells else parse(cells, column, markers)
        may_be_labels = not kind and column.kind == "number"
        if _mostly_read(parsed) and not (may_be_labels and _holds_codes(parsed)):
            return column, parsed
    if not kind:
        return None
    _, column = min(strays, key=lambda tried: tried[0])
    return column, parse(cells, column, markers)


def _sample(cells: pd.Series, markers: Sequence[str]) -> list[str]:
    """The text of cells from all over the column that are not blank."""
    if len(cells) > SAMPLE:
        given = cells.notna() & (cells != "") if cells.dtype == "str" else cells.notna()
        at = np.flatnonzero(given)
        cells = cells.iloc[at[:: len(at) // SAMPLE + 1]]
    blanks = MISSING | {marker.lower() for marker in markers}
    texts = (cell_text(cell).strip() for cell in cells.tolist())
    return [text for text in texts if text.lower() not in blanks]


def _mostly_read(parsed: Parsed) -> bool:
    """Whether the cells that fail are strays: one word, or at most a tenth of the cells."""
    strays = parsed.times @ parsed.strays
    read = parsed.times @ ~parsed.missing - strays
    return bool(read > strays and strays <= max(1, read / 9))


def _holds_codes(parsed: Parsed) -> bool:
    """Whether cells that read as numbers are classes: 1, 2 and 2A; <50 and >50; 1Story and 2Fin."""
    are_few, units = len(parsed.missing) <= FEW, parsed.units_read
    if are_few and len(units) > 1 and not all(needs_no_name(u) or is_measure(u) for u in units):
        return True
    if not parsed.bounds.any() and not parsed.strays.any():
        return False
    values = np.fmax(*parsed.ways)
    plain = np.unique(values[~parsed.bounds & np.isfinite(values)])
    if are_few and len(plain) < len(np.unique(values[parsed.bounds])):
        return True
    if not 0 < len(plain) <= min(120, len(parsed.codes) / 2) or (plain % 1).any():
        return False
    strays = parsed.rows(parsed.strays, SAMPLE).tolist()
    return share(strays, _CLASS) > 0.5 and (len(strays) > 1 or len(plain) <= 12)


def _is_text(labels: Sequence[str], rows: int) -> bool:
    """Whether there are too many labels to learn one by one, made of words that they share."""
    if len(labels) < min(100, max(20, rows / 2)):
        return False
    sample = labels[:: len(labels) // 2000 + 1]
    phrases = [_WORD.findall(label.casefold()) for label in sample]
    times = Counter(word for phrase in phrases for word in set(phrase))
    shared = [any(1 < times[word] < len(sample) for word in p) for p in phrases if len(p) > 1]
    return sum(shared) > len(sample) / 2


def _category(name: str, cells: pd.Series) -> Column:
    counts: Counter[str] = Counter()
    codes, texts = distinct_texts(cells)
    for text, times in sorted(zip(texts.tolist(), np.bincount(codes).tolist(), strict=True)):
        text = text.title() if text.lower() in ("true", "false") else text  # As pandas has them.
        counts[re.sub(r"^(\d+)\.0$", r"\1", tidy(text))] += times
    # "Yes" and "yes" are one label. Where all are short, as in AA, Aa and aa, case has meaning.
    fold = str.casefold if any(len(label) > 2 for label in counts) else str
    commonest = {fold(label): label for label, _ in reversed(counts.most_common()) if label}
    labels = sorted(commonest.values(), key=lambda label: (label_key(label), label))
    null_label = max(LOST_BY_PANDAS, key=lambda label: counts[label])
    return Column(name=name, kind="category", labels=tuple(labels), null_label=null_label)


def why_not_a_feature(column: Column, values: pd.Series) -> str | None:
    """The reason to leave a column out, judged on rows that are not copies of each other."""
    given, distinct = int(values.count()), values.nunique()
    if given == 0:
        return "empty"
    if distinct == 1 and given == len(values):
        return "constant"
    if column.kind == "category":
        return "an id" if given >= 20 and distinct > 0.95 * given else None
    if column.kind != "number" or distinct < 0.99 * len(values) or (values.dropna() % 1).any():
        return None
    if ID.search(words(column.name)):
        return "an id"
    counts_rows = len(values) > 5 and values.iloc[0] in (0, 1) and (values.diff()[1:] == 1).all()
    return "a row number" if counts_rows or _COUNTER.fullmatch(words(column.name)) else None

"""Working out what a column holds, and whether it can be a feature."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fitgate.config import Kind
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.parsing import Parsed, parse
from fitgate.runtime.cells.text import LOST_BY_PANDAS, distinct_texts, label_key, tidy

_POSTCODE = re.compile(r"\b(zip|zip ?code|post ?code|postal|plz|fips)\b")
# A word stands between spaces, unlike the parts of a code, an address or a path.
_WORD = re.compile(r"(?<!\S)[^\W\d_]{3,}(?=[\s,;!?/-]|[.:]?$|[.:]\s)|[\u3040-\u9fff]{2}")
_ID = re.compile(r"\b(id|uuid|guid|key|pid|sku)\b|#$")
_COUNTER = re.compile(r"(no|nr|number|index|idx|row ?\w*|order|instant|unnamed \d+|column 1)")


def words(name: str) -> str:
    """A column name as lower-case words: CustomerID and customer_id are both "customer id"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower()))


def infer_column(
    name: str, cells: pd.Series, markers: Sequence[str], kind: Kind | None
) -> tuple[Column, Parsed | None]:
    """The column's type, unless `kind` declares it, and its parsed cells unless it is text."""
    if kind in (None, "number"):
        column = Column(name=name, kind="number")
        parsed = parse(cells, column, markers)
        if unit := _unit(parsed):
            column = Column(name=name, kind="number", unit=unit)
            parsed = parse(cells, column, markers)
        if kind:
            return column, parsed
        if _mostly_read(parsed):
            given = parsed.rows(~parsed.missing, 1000)
            kind = _what_digits_stand_for(name, given)
            if kind == "number":
                return column, parsed
    if kind in (None, "date"):
        column = Column(name=name, kind="date")
        # The first cells are tried alone, which spares parsing a long column of free text.
        trial = parse(
            cells[cells.notna() & (cells.astype(object) != "")].iloc[:1000], column, markers
        )
        if kind or (trial.strays.mean() < 0.5 if len(trial.codes) else False):
            parsed = parse(cells, column, markers)
            if kind or _mostly_read(parsed):
                return column, parsed
    column = _category(name, cells)
    if kind == "text" or (kind is None and _is_text(column.labels, len(cells))):
        return Column(name=name, kind="text"), None
    return column, None


def _is_text(labels: Sequence[str], rows: int) -> bool:
    """Whether there are too many labels to learn one by one, made of words that they share."""
    if len(labels) < min(100, max(20, rows / 2)):
        return False
    sample = labels[:: len(labels) // 2000 + 1]
    phrases = [_WORD.findall(label.casefold()) for label in sample]
    times = Counter(word for phrase in phrases for word in set(phrase))
    shared = [any(1 < times[word] < len(sample) for word in p) for p in phrases if len(p) > 1]
    return sum(shared) > len(sample) / 2


def _mostly_read(parsed: Parsed) -> bool:
    """Whether the cells that fail are strays: one word, or at most a tenth of the cells."""
    times = parsed.times
    strays = times[parsed.strays].sum()
    read = times[~parsed.missing].sum() - strays
    return bool(read > strays and strays <= max(1, read / 9))


def _unit(parsed: Parsed) -> str:
    """The unit in cells like "12 kg", if most of the column is written with the same one."""
    if parsed.strays.sum() < max(3, 0.8 * (~parsed.missing).sum()):
        return ""
    sample = parsed.rows(parsed.strays, 200)
    found = (re.fullmatch(r"-?\d[\d.,]*\s?([^\d\s.,][^\d\s]{0,9})", text) for text in sample)
    units = Counter(match[1] for match in found if match).most_common(1)
    return units[0][0] if units and units[0][1] >= 0.9 * len(sample) else ""


def _what_digits_stand_for(name: str, given: pd.Series) -> Kind:
    if "date" in words(name).split() and given.str.fullmatch(r"[2-6]\d{4}|(19|20)\d{6}").all():
        return "date"
    is_postcode = _POSTCODE.search(words(name)) and given.str.match(r"\d{3}").mean() > 0.9
    is_code = given.str.fullmatch(r"0\d+").any() and not given.str.contains(r"[.,]").any()
    return "category" if is_postcode or is_code else "number"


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
    if _ID.search(words(column.name)):
        return "an id"
    counts_rows = len(values) > 5 and values.iloc[0] in (0, 1) and (values.diff()[1:] == 1).all()
    return "a row number" if counts_rows or _COUNTER.fullmatch(words(column.name)) else None

"""Working out what a column holds, and whether it can be a feature."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fitgate.config import Kind
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.numbers import parse_amounts
from fitgate.runtime.cells.parsing import Parsed, parse
from fitgate.runtime.cells.text import LOST_BY_PANDAS, MISSING, distinct_texts, label_key, tidy
from fitgate.runtime.cells.units import COUNT, DURATION, SECONDS, is_measure, needs_no_name

SAMPLE = 1000
_POSTCODE = re.compile(r"\b(zip|zip ?code|post ?code|postal|plz|fips)\b")
_ID = re.compile(r"\b(id|uuid|guid|key|pid|sku)\b|#$")
_COUNTER = re.compile(r"(no|nr|number|index|idx|row ?\w*|order|instant|unnamed \d+|column 1)")
_MOMENT = re.compile(
    r"\b(date|datum|day|month|period|dt|ts|(date)?time|timestamp|epoch|unix\w*|created|updated|"
    r"modified|start|end)\b|\b(at|on)$"
)
_SPAN = re.compile(r"\b(duration|elapsed|lap|length|runtime|wait|waiting|pace|spent|taken|delay)\b")
# A word stands between spaces, unlike the parts of a code, an address or a path.
_WORD = re.compile(r"(?<!\S)[^\W\d_]{3,}(?=[\s,;!?/-]|[.:]?$|[.:]\s)|[\u3040-\u9fff]{2}")


def words(name: str) -> str:
    """A column name as lower-case words: CustomerID and customer_id are both "customer id"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower()))


def infer_column(
    name: str, cells: pd.Series, markers: Sequence[str], kind: Kind | None
) -> tuple[Column, Parsed | None]:
    """The column's type, unless `kind` declares it, and the cells of a number or date, parsed."""
    if kind not in ("category", "text"):
        sample, tried = _sample(cells, markers), []
        for column in _candidates(name, sample, kind):
            # A sample is tried first, which spares parsing a long column of labels.
            tried.append((parse(sample, column, markers).strays.sum(), column))
            if tried[-1][0] <= sample.nunique() / 2 or len(sample) < 20:
                parsed = parse(cells, column, markers)
                if _mostly_read(parsed) and (kind or not _holds_codes(parsed)):
                    return column, parsed
        if kind:
            column = min(tried, key=lambda trial: trial[0])[1]
            return column, parse(cells, column, markers)
    column = _category(name, cells)
    if kind == "text" or (kind is None and _is_text(column.labels, len(cells))):
        return Column(name=name, kind="text"), None
    return column, None


def _sample(cells: pd.Series, markers: Sequence[str]) -> pd.Series:
    """The text of cells from all over the column that are not blank."""
    given = cells[cells.notna() & (cells != "")] if cells.dtype == "str" else cells.dropna()
    codes, texts = distinct_texts(given.iloc[:: len(given) // SAMPLE + 1])
    texts = texts.iloc[codes].str.strip()
    return texts[~texts.str.lower().isin(MISSING | {marker.lower() for marker in markers})]


def _candidates(name: str, sample: pd.Series, kind: Kind | None) -> Iterator[Column]:
    """The ways to read a column other than as labels, the likeliest first."""
    date, span = Column(name=name, kind="date"), Column(name=name, kind="number", unit=DURATION)
    meaning = kind or _what_digits_stand_for(words(name), sample)
    if meaning == "date":
        yield date
    elif meaning != "category":
        number = Column(name=name, kind="number", unit=_unit(sample))
        times = parse_amounts(sample.array).units.keys() & SECONDS
        yield from [span, number] if len(times) > 1 else [number]
        if kind or not _is_time_of_day(words(name), sample):
            yield span
        if not kind and not _lacks_years(sample):
            yield date


def _share(sample: pd.Series, pattern: str) -> float:
    return float(sample.str.fullmatch(pattern).mean()) if len(sample) else 0


def _what_digits_stand_for(name: str, sample: pd.Series) -> Kind | None:
    if _share(sample, r"[-+]?\d[\d.,e+-]*") < 0.5:
        return None
    is_moment, distinct = bool(_MOMENT.search(name)), sample.nunique()
    month, day = r"(19|20)\d\d(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
    since_1970 = r"([6-9]\d{8}|[1-3]\d{9})(\d{3}){0,3}(\.\d+)?|1\.\d+e\+18"  # 1989 to 2096.
    hours = sample[sample.str.fullmatch(r"\d{10}(000){0,3}")].str[:10].astype(int) % 3600 == 0
    if (
        (_share(sample, month + day) > 0.9 and (is_moment or (distinct > 20 and "id" not in name)))
        or (is_moment and _share(sample, rf"{month}({day}\d{{4}}(\d\d)?)?|{since_1970}") > 0.9)
        or ("date" in name.split() and _share(sample, r"[2-6]\d{4}(\.\d+)?") > 0.9)
        or (distinct > 5 and hours.sum() == len(sample) and _share(sample, since_1970) == 1)
    ):
        return "date"
    is_postcode = _POSTCODE.search(name) and _share(sample, r"\d{3}.*") > 0.9
    padded = sample[sample.str.fullmatch(r"0\d+")]
    is_padded = len(padded) > 1 or padded.str.len().max() > 3  # One 05 is a slip, but no 01001.
    is_long = sample[sample.str.fullmatch(r"-?\d{16,}")].nunique() > 1  # A float would round them.
    is_code = (is_padded or is_long) and _share(sample, r".*[.,].*") < 0.1
    return "category" if is_postcode or is_code else None


def _unit(sample: pd.Series) -> str:
    """The unit that the column's numbers are in, if they say."""
    found = {unit: len(at) for unit, at in parse_amounts(sample.array).units.items()}
    if COUNT in found and found.keys() <= {COUNT, "m", "b"}:
        return COUNT
    unit = max(found.keys() - {COUNT}, key=lambda unit: (found[unit], unit), default="")
    if needs_no_name(unit):
        return unit
    # Any word will do if nearly all have it. A mix of known units must be seen, to be refused.
    measured = sum(rows for other, rows in found.items() if is_measure(other))
    is_usual = found[unit] >= max(3, 0.8 * len(sample))
    return unit if is_usual or (is_measure(unit) and measured >= 0.4 * len(sample)) else ""


def _is_time_of_day(name: str, sample: pd.Series) -> bool:
    """Whether cells such as 9:41:00 are on a day's clock. If not, they are durations."""
    hours = sample.str.extract(r"^(\d+):\d\d(?::\d\d(?:\.\d+)?)?$")[0].dropna().astype(float)
    is_clock = len(hours) > len(sample) / 2 and hours.max() <= 24 and not _SPAN.search(name)
    return bool(is_clock and (hours.max() >= 7 or _share(sample, r"\d+:\d\d") > 0.5))


def _lacks_years(sample: pd.Series) -> bool:
    """Whether the numbers in cells such as Jan-19 are days."""
    numbers = sample.str.extract(r"^[A-Za-z]+\W*(\d\d?)$")[0].dropna().astype(int)
    return bool(len(numbers) and numbers.min() < 10 and 28 <= numbers.max() <= 31)


def _mostly_read(parsed: Parsed) -> bool:
    """Whether the cells that fail are strays: one word, or at most a tenth of the cells."""
    strays = parsed.times @ parsed.strays
    read = parsed.times @ ~parsed.missing - strays
    return bool(read > strays and strays <= max(1, read / 9))


def _holds_codes(parsed: Parsed) -> bool:
    """Whether cells that read as numbers are classes: 1, 2, 2A and 3, or <50 and >50."""
    if parsed.bounds is None:
        return False
    values = np.fmax(*parsed.ways)
    plain = np.unique(values[~parsed.bounds & np.isfinite(values)])
    if len(plain) < len(np.unique(values[parsed.bounds])):
        return True
    lettered = parsed.strays.copy()
    lettered[parsed.units.get(COUNT, [])] = True
    if not 0 < len(plain) <= min(120, len(parsed.codes) / 2) or (plain % 1).any():
        return False
    codes = parsed.rows(lettered, SAMPLE)
    share = _share(codes, r"(\d{1,3}[A-Za-z]|[A-Za-z]\d{0,3}|[IVX]{2,4})")
    is_count = parsed.units.get(COUNT) is not None and _share(codes, r".*[kKM]") > 0.5
    return share > 0.5 and not is_count and (len(codes) > 1 or len(plain) <= 12)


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
    if _ID.search(words(column.name)):
        return "an id"
    counts_rows = len(values) > 5 and values.iloc[0] in (0, 1) and (values.diff()[1:] == 1).all()
    return "a row number" if counts_rows or _COUNTER.fullmatch(words(column.name)) else None

"""What a column's name says of its type, where the cells alone could be of two."""

import re
from collections.abc import Sequence

from fitgate.config import Kind
from fitgate.tables.possible_types import COMPACT_DAY, COMPACT_MONTH, NEARLY_ALL, share, words

_SERIAL = r"[2-6]\d{4}(\.\d+)?"  # A spreadsheet's days.
_SINCE_1970 = r"([6-9]\d{8}|[1-3]\d{9})(\d{3}){0,3}(\.\d+)?|1\.\d+e\+18"  # 1989 to 2096.
_DIGITS = rf"{COMPACT_MONTH}|{COMPACT_DAY}(\d{{4}}|\d{{6}})?|{_SINCE_1970}"
# Each is a whole name, the cells that it must have, and the type that the two suggest.
_HINTS: list[tuple[str, str, Kind]] = [
    (r"date .*|(.* )?(date|datum)", f"{_SERIAL}|{_DIGITS}", "date"),
    (
        r"(.* )?(dt|ts|datetime|timestamp|epoch|unix\w*)( \w?s| utc)?|.*(ed|sold|sent) (at|on)|"
        r"((start|end|event|unix|year) )?(day|month|period|time)|created|updated|modified",
        _DIGITS,
        "date",
    ),
    (r"(.* )?(zip|post|postal|fips) ?code|(.* )?(zip|postal|plz|fips)", r"\d{3}.*", "category"),
    (r".*version", r"\d+\.\d+", "category"),  # 1.10 is not 1.1.
    (
        r"(.* )?(duration|elapsed|lap|length|runtime|wait|waiting|pace|spent|taken|delay|worked|"
        r"total)( .*)?|(trip|travel|ride|commute|race|session|call|response)( time)?",
        r"\d+:\d\d.*",
        "number",
    ),
]
# What follows one of these is not what the column holds: spend_to_date, income_by_zip.
_QUALIFIER = re.compile(r" (to|by|per|in|on|at|for|since|until) .*")


def kind_by_name(name: str, sample: Sequence[str]) -> Kind | None:
    """Return the type that a name suggests for a sample of cells, of which the user must be told.

    No other step of reading lets a name change a value.
    """
    subject = _QUALIFIER.sub("", words(name))
    for names, cells, kind in _HINTS:
        if re.fullmatch(names, subject) and share(sample, cells) > NEARLY_ALL:
            return kind
    return None

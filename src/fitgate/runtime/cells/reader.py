"""The steps from cells to typed rows, which training, files of new rows and frames all take."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..arrays import Arrays
from ..errors import FitgateError, count, quote, some, suggest
from .columns import Column, read_words
from .notations import NOTICES
from .parsing import Parsed, parse
from .styles import StyleEvidence, settle_styles
from .text import match_column
from .together import read_together

EXAMPLES = 5  # The most cells that a notice quotes.

Cells: TypeAlias = pd.DataFrame | Mapping[str, pd.Series]
Converted = tuple[pd.DataFrame, dict[str, pd.Series]]  # See `convert_cells`.


@dataclass
class _Finding:
    """The rows of one column that differ from training's in one way."""

    first_row: int
    rows: int = 0
    examples: list[str] = field(default_factory=list)


class Reader:
    """Reads a table that may come in chunks, so that no row's value depends on its chunk.

    1. `survey` each chunk, for what it shows of the decimal marks, date orders and units.
    2. `settle` those for the whole table. This gives `columns` their styles.
    3. Pass each chunk and `columns` to `convert_cells`. For new rows, `tally` the result.
    4. Ask for the `notices`.

    `markers` are the user's own words for a missing value, from data.missing.
    """

    def __init__(self, columns: Sequence[Column], markers: Sequence[str]) -> None:
        self.columns = list(columns)
        self.markers = markers
        self.evidence: dict[str, StyleEvidence] = {}
        self._plain_rows = np.zeros(3, int)  # Of each sort, in the columns that need no survey.
        self._findings: dict[tuple[str, str], _Finding] = {}  # By column and description.

    def read(
        self, cells: dict[str, pd.Series], index: pd.Index, order: str | None, implied: str | None
    ) -> Arrays:
        """Take steps 1 to 3 for new rows that come in one piece, and return them typed.

        `index` numbers them, in place of their own. `order` is the dates', if it was declared.
        """
        plain: dict[str, np.ndarray] = {}
        for values, sorts in read_together(cells, self.columns, self.markers):
            plain |= values
            self._plain_rows += sorts
        rest = [c for c in self.columns if c.name not in plain and c.is_parsed]
        parsed = {c.name: parse(cells[c.name].set_axis(index), c, self.markers) for c in rest}
        self.survey(cells, parsed, plain)
        self.settle("The input, row {}".format, {"date": order}, implied)
        typed, odd = _convert(cells, index, self.columns, self.markers, parsed, plain)
        self.tally(cells, rows := Arrays(typed, index), odd)
        return rows

    def survey(self, cells: Cells, parsed: dict[str, Parsed], skip: Container[str] = ()) -> None:
        """Gather evidence from the number and date columns, parsing into `parsed` what it lacks."""
        for column in self.columns:
            if (name := column.name) not in skip and column.is_parsed:
                if name not in parsed:
                    parsed[name] = parse(cells[name], column, self.markers)
                self.evidence.setdefault(name, StyleEvidence()).add(parsed[name], column)

    def settle(
        self, where: Callable[[int], str], declared: Mapping[str, str | None], implied: str | None
    ) -> None:
        """Give each column its style, or stop. `settle_styles` describes the arguments."""
        self.columns = settle_styles(
            self.columns, self.evidence, where, declared, implied, self._plain_rows
        )

    def tally(
        self, cells: Cells, rows: pd.DataFrame | Arrays, odd: Mapping[str, pd.Series]
    ) -> None:
        """Count what training never had in the `rows` and `odd` cells converted from `cells`."""
        rows = Arrays.of(rows)
        for column in (column for column in self.columns if column.name in rows):
            name = column.name
            if name in odd:
                stray = f"a value that is not a {column.kind}, read as blank"
                finding = stray if column.is_parsed else "a label rare or unseen in training"
                self._count(name, finding, odd[name].index, odd[name].unique()[: EXAMPLES + 1])
            if column.complete and rows.has_blanks(name):
                blank = rows.index[rows.blanks(name)]
                blank = blank.difference(odd[name].index) if name in odd else blank
                self._count(name, "a blank, which training never had", blank)
            if (null := _ambiguous_null(column)) and cells[name].dtype != "category":
                self._count(name, null, rows.index[cells[name].array.isna()])

    def _count(self, name: str, finding: str, index: pd.Index, texts: Iterable[str] = ()) -> None:
        if len(index):
            found = self._findings.setdefault((name, finding), _Finding(int(index[0])))
            found.rows += len(index)
            found.examples = list(dict.fromkeys([*found.examples, *texts]))[: EXAMPLES + 1]

    def notices(self, locate: Callable[[int], str]) -> list[str]:
        """Return a sentence for each finding. `locate` turns a row's index into "line 12"."""
        notices = []
        for (name, finding), found in self._findings.items():
            shown = ", ".join(map(quote, found.examples[:EXAMPLES]))
            shown += ", ..." if len(found.examples) > EXAMPLES else ""
            notices.append(
                f"{quote(name)}: {count(found.rows, 'row')} with {finding}, "
                f"first on {locate(found.first_row)}{': ' if shown else ''}{shown}."
            )
        for name, evidence in self.evidence.items():
            said = [NOTICES[notation] for notation in evidence.doubts if notation in NOTICES]
            if n := evidence.bounds:
                said.append(f"read {count(n, 'bound')} such as <5 or 5+ as the number itself")
            notices += [f"{quote(name)}: {text}." for text in said]
        return notices


def _ambiguous_null(column: Column) -> str | None:
    """Describe a NaN in this column, if training had several cells that pandas turns into NaN."""
    if len(column.lost_labels) + (not column.complete) < 2:
        return None
    meanings = [*map(quote, column.lost_labels), *([] if column.complete else ["a blank"])]
    taken = quote(column.null_label) if column.null_label else "a blank"
    return (
        f"a null that could be {' or '.join(meanings)}, read as {taken} (pandas keeps them apart "
        "with keep_default_na=False)"
    )


def convert_cells(
    cells: pd.DataFrame,
    columns: Sequence[Column],
    markers: Sequence[str],
    parsed: dict[str, Parsed] | None = None,
) -> Converted:
    """Return the typed rows, in the columns' styles, and the text of each column's odd cells.

    An odd cell is a label that the column does not list, or a word in place of a number or date.
    `parsed` may hold columns that are parsed already. It is emptied on the way, to save memory.
    """
    typed, odd = _convert(cells, cells.index, columns, markers, parsed or {}, {})
    return Arrays(typed, cells.index).frame, odd


def _convert(
    cells: Cells,
    index: pd.Index,
    columns: Sequence[Column],
    markers: Sequence[str],
    parsed: dict[str, Parsed],
    plain: Mapping[str, np.ndarray],
) -> tuple[dict[str, Any], dict[str, pd.Series]]:
    """As `convert_cells`, with an array for each column. `plain` holds those that are typed."""
    values: dict[str, Any] = {}
    odd = {}
    for column in columns:
        name = column.name
        if name in plain:
            values[name] = plain[name]
        elif column.is_parsed:
            found = parsed.pop(name, None) or parse(cells[name], column, markers)
            values[name] = found.array(column)
            if found.strays.any():
                odd[name] = found.texts(found.strays)
        else:
            words = values[name] = read_words(cells[name], column, markers)
            unseen = column.unseen(words.labels) if column.kind == "category" else []
            if any(unseen) and len(at := np.flatnonzero(words.where(unseen))):
                texts = np.array(words.labels, object)[words.codes[at]]
                odd[name] = pd.Series(texts, index[at], dtype="str")
    return values, odd


def find_columns(columns: Sequence[Column], names: Iterable[Any], source: str) -> dict[str, Any]:
    """Map each column's name to its match among `names`, or stop and name those that have none.

    Exact names are matched first, so that x and X stay apart. `source` names the table in errors.
    """
    spare = {str(name): name for name in names}
    found = {column.name: spare.pop(column.name) for column in columns if column.name in spare}
    for column in (column for column in columns if column.name not in found):
        if name := match_column(column.name, spare) or match_column(column.in_pandas, spare):
            found[column.name] = spare.pop(name)
    if absent := [column.name for column in columns if column.name not in found]:
        hint = suggest(absent[0], spare)
        raise FitgateError(
            f"{source} lacks columns that the model needs: {some(map(quote, absent))}. "
            + (hint.replace("Did you mean", "Is it") if hint.startswith("Did") else "")
        )
    return found

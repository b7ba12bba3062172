"""What to tell the user about rows that are unlike training's."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from ..errors import count, quote
from .columns import Column
from .styles import StyleEvidence
from .text import LOST_BY_PANDAS

SHOWN = 5


@dataclass
class Tally:
    """Odd cells and unexpected blanks, counted over any number of batches in little memory."""

    columns: Sequence[Column]
    rows: Counter[tuple[str, str]] = field(default_factory=Counter)  # By column and finding.
    first: dict[tuple[str, str], int] = field(default_factory=dict)
    examples: dict[tuple[str, str], list[str]] = field(default_factory=dict)

    def add(self, cells: pd.DataFrame, rows: pd.DataFrame, odd: Mapping[str, pd.Series]) -> None:
        for column in self.columns:
            name, kind, strays = column.name, column.kind, odd.get(column.name)
            if strays is not None:
                stray = f"a value that is not a {kind}, read as blank"
                new = "a label rare or unseen in training"
                finding = new if kind == "category" else stray
                self._count(name, finding, strays.index, strays.unique()[: SHOWN + 1].tolist())
            if column.complete and rows[name].hasnans:
                blank = rows.index[rows[name].isna()]
                blank = blank if strays is None else blank.difference(strays.index)
                self._count(name, "a blank, which training never had", blank)
            lost = [quote(label) for label in column.labels if label in LOST_BY_PANDAS]
            lost += [] if column.complete else ["a blank"]
            if column.labels and len(lost) > 1 and cells[name].dtype != "category":
                taken = quote(column.null_label) if column.null_label else "a blank"
                finding = (
                    f"a null that could be {' or '.join(lost)}, read as {taken} (pandas keeps "
                    "them apart with keep_default_na=False)"
                )
                self._count(name, finding, cells.index[cells[name].isna()])

    def _count(self, name: str, finding: str, index: pd.Index, texts: Sequence[str] = ()) -> None:
        if len(index):
            key = name, finding
            self.rows[key] += len(index)
            self.first.setdefault(key, int(index[0]))
            known = self.examples.get(key, [])
            self.examples[key] = list(dict.fromkeys([*known, *texts]))[: SHOWN + 1]

    def notices(self, locate: Callable[[int], str]) -> list[str]:
        def sentence(key: tuple[str, str]) -> str:
            texts = self.examples[key]
            shown = ", ".join(map(quote, texts[:SHOWN])) + (", ..." if len(texts) > SHOWN else "")
            return (
                f"{quote(key[0])}: {count(self.rows[key], 'row')} with {key[1]}, "
                f"first on {locate(self.first[key])}{': ' if shown else ''}{shown}."
            )

        return [sentence(key) for key in self.rows]


def bound_notices(evidence: Mapping[str, StyleEvidence]) -> list[str]:
    return [
        f"{quote(name)}: read {count(own.bounds, 'bound')} such as <5 or 5+ as the number itself."
        for name, own in evidence.items()
        if own.bounds
    ]

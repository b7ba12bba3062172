"""Quick ways to put the tables of `growing` before the gate, and champions that tests share."""

from dataclasses import replace
from functools import cache

import growing
from growing import GOOD, SPLITS, table

from fitgate.promotion.data_checks import check_against_champion
from fitgate.proposal import propose

HUBER = {"huber": {"model": "huber"}}
BOTH_SPLITS = ["random", "time"]


def needed(rows, split):
    """The rows without the columns that only another split uses, which are slow to read."""
    unused = {"key", "shop", "day", "part"} - {SPLITS[split].get("column")}
    return rows.drop(columns=list(unused))


def compare(rows, candidates=GOOD, champion=None, split="random", data=None, **sections):
    data = {"drop": []} | (data or {})
    return growing.compare(needed(rows, split), candidates, champion, split, data=data, **sections)


@cache
def first_run(split):
    """A line on the first 600 rows."""
    return compare(table(0, 600), split=split)


def champion(split):
    return first_run(split).model


def against(result, model, **selection):
    """A result decided again with another champion, which fits nothing."""
    return replace(result, champion=model).select(**selection)


def accepted(result):
    """The result once the refused model's id is in the settings."""
    return result.select(accept=result.outcome.refused)


def check_rows(rows, split="random", model=None, **data):
    """The gate's checks of a table's new and old rows, for which nothing needs to be fitted."""
    settings = {"split": SPLITS[split]}
    return check_table(needed(rows, split), model or champion(split), settings, **data)


def check_table(rows, model, settings, **data):
    target, reading = model.card.reading.target.name, {"missing": [], "subject": None}
    sections = settings | {"data": {"target": target} | reading | data, "candidates": GOOD}
    dataset = propose(sections, rows, "quick", "test").dataset()[0]
    return check_against_champion(model, dataset.table, dataset.report)


def kinds(checks):
    """The column and the kind of each fault in the new rows."""
    return [(fault.column, fault.kind) for fault in checks.faults]

"""One endless made-up table, and comparisons on stretches of it under each kind of split."""

import numpy as np
import pandas as pd

import fitgate

GOOD = {"good": {"model": "linear"}}
ALIKE = {"alike": {"model": "ridge"}}
STUMP = {"stump": {"model": "tree", "params": {"max_depth": 1}}}
SPLITS = {
    "random": {"method": "random"},
    "stable": {"method": "stable", "column": "key"},
    "group": {"method": "group", "column": "shop"},
    "time": {"method": "time", "column": "day"},
    "given": {"method": "given", "column": "part"},
}


def table(start, end, drift=0.0):
    """Rows `start` to `end`, six a day from 2024-01-01. `spare` has no bearing on `y`."""
    n = np.arange(start, end)
    a, b, c, spare, noise = np.random.default_rng(0).normal(size=(end, 5))[start:].T
    y = 50 + (3 + drift * n / 1000) * a + 2 * b + c + noise
    rows = pd.DataFrame({"a": 10 + a, "b": b, "c": c, "spare": spare, "y": y})
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(n // 6, "D")
    keys = {"key": [f"k{i}" for i in n], "shop": n // 5, "day": day}
    return rows.assign(**keys, part=np.where(n % 5 == 0, "test", "train"))


def changed(rows, start, **changes):
    """The rows with each column's values from position `start` on put through a function."""
    rows = rows.copy()
    for name, change in changes.items():
        rows.loc[start:, name] = change(rows.loc[start:, name].to_numpy())
    return rows


def compare(rows, candidates=GOOD, champion=None, split="random", target="y", **sections):
    how = SPLITS[split]
    unused = [name for name in ("key", "shop", "day", "part") if name != how.get("column")]
    data = {"drop": unused} | sections.pop("data", {})
    how = how | sections.pop("folds", {})
    return fitgate.compare(
        rows, target, candidates=candidates, split=how, data=data, champion=champion, **sections
    )


def accepted(result):
    """The result once the line that its refusal prints is in the settings."""
    return result.select(accept=result.verdict.rpartition('accept: "')[2][:16])


def faults(result):
    """The column and the kind of each fault that the gate found in the new rows."""
    return [(fault.column, fault.kind) for fault in result.outcome.data.faults]


def failed(result):
    """The names of the checks that failed."""
    return [check.name for check in result.outcome.decision.refusals]

"""How often `monitor` calls for action, on simulated tables and series. gate.py has real ones.

    uv run benchmarks/monitoring.py tables
    uv run benchmarks/monitoring.py series
    FITGATE_JOBS=1 uv run benchmarks/monitoring.py size 1

Every model learns from rows of its own, so the promise's luck counts too. All is seeded.
The tests load this file by its path, so it imports none of its neighbours.
"""

import sys
import time
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import fitgate
from fitgate.model.packing import pack

LINEAR = {"linear": {"model": "linear"}}
GROUP = 25


def in_time(random, rows):
    return lfilter([0.436], [1, -0.9], random.normal(size=rows + 100))[100:]


def in_groups(random, rows):
    shared = np.repeat(random.normal(size=rows // GROUP + 1), GROUP)[:rows]
    return 0.9 * shared + 0.436 * random.normal(size=rows)


NOISES = {
    "normal": lambda random, rows: random.normal(size=rows),
    "heavy tails": lambda random, rows: random.standard_t(2, rows),
    "skewed": lambda random, rows: random.lognormal(0, 1.5, rows) - 1,
    "in time": in_time,
    "in groups": in_groups,
}
SPLITS = {
    "in time": {"method": "time", "column": "key"},
    "in groups": {"method": "group", "column": "key"},
}


def table(random, rows, noise="normal", rise=1, start=0, columns=5):
    """Rows whose errors are `rise` times the noise. `key` is their time or their group."""
    x = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    x = x.assign(amount=random.lognormal(3, 0.5, rows), zone=random.choice(list("uvwxyz"), rows))
    y = 50 + 3 * x.x0 + 2 * x.x1 + x.x2 + x.amount / 5 + (x.zone == "u")
    if noise in SPLITS:
        x["key"] = (start + np.arange(rows)) // (GROUP if noise == "in groups" else 1)
    return x.assign(y=y + rise * NOISES[noise](random, rows))


def ship(rows, noise="normal", metric="mae"):
    split = SPLITS.get(noise, {"method": "random"})
    data = {"drop": ["key"]} if noise in SPLITS else {}
    return accepted(rows, "y", metric=metric, candidates=LINEAR, split=split, data=data)


def accepted(rows, target, **settings):
    """Return the winner, whatever the gate says of its rows."""
    outcome = fitgate.compare(rows, target, **settings).outcome
    comparison, winner = outcome.comparison, outcome.decision.winner
    return outcome.model or pack(comparison, winner, "all_rows", outcome.selection)


def alarms(noise, metric, cases, models):
    """Return the share of trials with `mend` or `retrain`. A case is (rows, rise, trials)."""
    found = defaultdict(list)
    for seed in range(models):
        random = np.random.default_rng(seed)
        model = ship(table(random, 1000, noise), noise, metric)
        for rows, rise, times in cases:
            new = (table(random, rows, noise, rise, start=1000) for _ in range(times))
            found[rows, rise] += [model.monitor(each).failed for each in new]
    return {case: np.mean(failed) for case, failed in found.items()}


def tables(models=10):
    cases = [(30, 1, 5), (200, 1, 5), (5000, 1, 2), (500, 1.25, 2), (500, 1.7, 2)]
    print("rows x rise:", *(f"{rows} x {rise}" for rows, rise, _ in cases), sep=" | ")
    for noise in NOISES:
        for metric in ("mae", "rmse"):
            shares = alarms(noise, metric, cases, int(models)).values()
            print(noise, metric, *(f"{share:.0%}" for share in shares), sep=" | ", flush=True)


def panel(random, count, days):
    """Daily series of very different sizes, with a week, a wandering level and 10% of noise."""
    size = random.lognormal(5, 1, (count, 1))
    week = 0.2 * np.sin(2 * np.pi * np.arange(days) / 7)
    level = np.cumsum(random.normal(0, 0.01, (count, days)), axis=1)
    values = size * np.exp(week + level + random.normal(0, 0.1, (count, days)))
    keys = [[f"s{n}" for n in range(count)], pd.date_range("2024-01-01", periods=days)]
    index = pd.MultiIndex.from_product(keys, names=["shop", "day"])
    return pd.DataFrame({"sold": values.ravel()}, index).reset_index()


def series(most=40):
    """Unchanged series over 3, 7 and 35 days; and three days in which one has fallen to a fifth."""
    forecast = {"time": "day", "series": ["shop"], "horizon": 7}
    for count, models in [(1, 40), (5, 40), (50, 20), (1000, 5)]:
        found = defaultdict(list)
        for seed in range(models := min(models, int(most))):
            rows = panel(np.random.default_rng(seed), count, 155)
            day = (rows.day - rows.day.min()).dt.days
            model = accepted(rows[day < 120], "sold", forecast=forecast, candidates=LINEAR)
            for days in (3, 7, 35):
                found[days].append(model.monitor(rows[day < 120 + days]).failed)
            new = rows[day.between(120, 122)]
            fallen = model.monitor(new.assign(sold=new.sold.mask(new.shop == "s0", new.sold / 5)))
            named = [label for fault in fallen.faults for label in fault.series or ["s0"]]
            named += [part.label for part in fallen.segments["shop"] if part.is_worse]
            found["named"].append("s0" in named)
        shares = (f"{case}: {np.mean(failed):.0%}" for case, failed in found.items())
        print(f"{count} series, {models} models", *shares, sep=" | ", flush=True)


def size(trials=3):
    """A million rows by 20 columns: the action, and the time beside that of predicting them."""
    for name, candidates in [("linear", LINEAR), ("boosting", {"boost": {"model": "lightgbm"}})]:
        for seed in range(int(trials)):
            random = np.random.default_rng(seed)
            model = accepted(table(random, 3000, columns=18), "y", candidates=candidates)
            new, start = table(random, 10**6, columns=18), time.process_time()
            model.predict(new)
            predicting = time.process_time() - start
            action = model.monitor(new).action
            ratio = (time.process_time() - start - predicting) / predicting
            print(name, action, f"{ratio:.2f} times {predicting:.1f} s", sep=" | ", flush=True)


if __name__ == "__main__":
    {"tables": tables, "series": series, "size": size}[sys.argv[1]](*sys.argv[2:])

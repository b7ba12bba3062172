"""How often `monitor` raises an alarm: on simulated errors, on simulated tables, and on real ones.

    python benchmarks/monitoring.py errors
    python benchmarks/monitoring.py tables
    python benchmarks/monitoring.py real TABLE TARGET TIME [KEY=VALUE ...]

Every trial draws its own training rows, so the promise's luck counts too. All is seeded.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import fitgate
from fitgate.config import Cost, parse_yaml
from fitgate.evaluation.metric import Actuals
from fitgate.evaluation.metrics import metric_table
from fitgate.monitoring.degradation import Errors, judge
from fitgate.monitoring.dependence import Dependence

METRICS = metric_table(Cost())
HELD_OUT, GROUP = 1000, 25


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


def verdicts(noise, metric, rows, rise, trials):
    """The share of trials with each verdict, when errors are `rise` times what they were."""
    found = Counter()
    for seed in range(trials):
        random = np.random.default_rng([seed, rows])
        old, new = NOISES[noise](random, HELD_OUT), rise * NOISES[noise](random, rows)
        dependence, size = Dependence(), 1
        if noise == "in groups":
            dependence = Dependence.in_groups(np.abs(old), np.arange(HELD_OUT) // GROUP)
            size = GROUP
        elif noise == "in time":
            dependence = Dependence.in_time(np.abs(old))
        then, now = (Errors(Actuals(e), 0 * e, dependence, size) for e in (old, new))
        found[judge(METRICS[metric], METRICS, then, now)] += 1
    return {verdict: found[verdict] / trials for verdict in ("fine", "unknown", "degraded")}


def _trials(rows, rise):
    return 20 if rows == 10**6 else 200 if rise == 1 else 100


def errors():
    cases = [(30, 1), (100, 1), (500, 1), (5000, 1), (10**6, 1), (500, 1.25), (500, 2)]
    print("degraded (unknown), by rows x rise:", *(f"{rows} x {rise}" for rows, rise in cases))
    for noise in NOISES:
        for metric in ("mae", "rmse"):
            shares = (verdicts(noise, metric, *case, _trials(*case)) for case in cases)
            cells = (f"{share['degraded']:.1%} ({share['unknown']:.0%})" for share in shares)
            print(noise, metric, *cells, sep=" | ", flush=True)


def table(random, rows, rise=1):
    x = pd.DataFrame(random.normal(size=(rows, 5)), columns=list("abcde"))
    x["zone"] = random.choice(list("uvwxyz"), rows)
    noise = rise * random.normal(size=rows)
    return x.assign(y=50 + 3 * x.a + 2 * x.b + x.c + (x.zone == "u") + noise)


def tables():
    """All the way from training to the verdict: 40 models, each on 1,000 rows."""
    cases = [(30, 1, 3), (500, 1, 3), (20_000, 1, 1), (500, 1.25, 3)]
    found = {case: [] for case in cases}
    for seed in range(40):
        random = np.random.default_rng(seed)
        model = fitgate.compare(
            table(random, 1000), "y", candidates={"a": {"model": "linear"}}
        ).model
        for rows, rise, times in cases:
            checks = (model.monitor(table(random, rows, rise)) for _ in range(times))
            found[rows, rise, times] += [(c.verdict == "degraded", bool(c.moved)) for c in checks]
    for (rows, rise, _), alarms in found.items():
        degraded, moved = np.mean(alarms, axis=0)
        print(f"{rows} rows x {rise}: degraded {degraded:.1%}, moved {moved:.1%} of {len(alarms)}")


def real(path, target, time, *settings):
    """Ship on the rows before each cut, and watch the next tenth; then with larger errors.

    As a control in which nothing changes, the same with the rows shuffled.
    """
    data = {key: parse_yaml(value, key) for key, value in (s.split("=", 1) for s in settings)}
    light = {"ridge": {"model": "ridge"}, "boost": {"model": "lightgbm"}}
    whole = fitgate.compare(path, target, data=data, candidates={"a": {"model": "ridge"}})
    rows = whole.outcome.comparison.dataset.rows.drop(columns=data.get("drop", []), errors="ignore")
    rows = rows.sort_values(time, kind="stable")
    for order in ("in time", "shuffled"):
        split = {"method": "time", "column": time} if order == "in time" else {"method": "random"}
        rows = rows if order == "in time" else rows.sample(frac=1, random_state=0)
        for tenth in range(5, 10):
            cut, end = (len(rows) * n // 10 for n in (tenth, tenth + 1))
            result = fitgate.compare(rows[:cut], target, split=split, candidates=light)
            if not result.shipped:
                print(order, tenth, "nothing ships")
                continue
            new, told = rows[cut:end], []
            predicted = result.model.predict(new)["prediction"]
            for rise in (1, 1.25, 2):
                actual = predicted + rise * (new[target] - predicted)
                found = result.model.monitor(new.assign(**{target: actual}))
                mae = found.scores["mae"]
                told.append(f"{mae.value / mae.promised:.2f} {found.verdict}")
            print(order, tenth, len(new), *told, found.moved, sep=" | ", flush=True)


if __name__ == "__main__":
    {"errors": errors, "tables": tables, "real": real}[sys.argv[1]](*sys.argv[2:])

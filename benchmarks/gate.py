"""How often the gate lets harm through, and how often it stops a good retrain.

uv run benchmarks/gate.py simulated [TRIALS [SPLIT ...]]
uv run benchmarks/gate.py real TABLE.csv TARGET [TIME [SERIES HORIZON]]

`simulated` makes the challenger worse by a known share. `real` retrains on a table as it grows,
with and without everyday faults, and judges the model in service by its error on the next rows.
"""

import logging
import os
import sys
from collections import Counter

import numpy as np
import pandas as pd
from measure import print_header, print_row
from sklearn.linear_model import LinearRegression

import fitgate
from fitgate.report.verdict import Verdict

SPLITS = {
    "random": {"split": {"method": "random"}},
    "stable": {"split": {"method": "stable", "column": "key"}},
    "group": {"split": {"method": "group", "column": "shop"}},
    "time": {"split": {"method": "time", "column": "day"}},
    "given": {"split": {"method": "given", "column": "part"}},
    "forecast": {
        "forecast": {"time": "day", "series": ["shop"], "horizon": 4, "known": ["a", "b"]}
    },
}
HARM = 1.25  # Times the error of the worse of the champion and a retrain on sound rows.
PARTS = 10


class Blurred(LinearRegression):
    """A line whose predictions are off by noise of this many times its own errors' deviation."""

    def __init__(self, blur=0.0):
        super().__init__()
        self.blur = blur

    def fit(self, x, y):
        self.deviation_ = np.std(super().fit(x, y).predict(x, blurred=False) - y)
        return self

    def predict(self, x, blurred=True):
        plain = super().predict(x)
        # Noise that is a function of the row, since a model must predict a row the same each time.
        uniform = np.modf(np.abs(plain[:, None]) * [104729.1, 130363.7, 155921.3])[0]
        return plain + (blurred and self.blur * self.deviation_ * 2 * (uniform.sum(axis=1) - 1.5))


def simulated_table(split, start, end, seed):
    """Rows `start` to `end` of one endless table, in which a line leaves errors of deviation 1."""
    n = np.arange(start, end)
    a, b, noise = np.random.default_rng(seed).normal(size=(end, 3))[start:].T
    rows = pd.DataFrame({"a": a, "b": b, "y": 50 + 3 * a + 2 * b + noise})
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(n // 4, "D")
    keys = {
        "stable": {"key": [f"k{i}" for i in n]},
        "group": {"shop": n // 5},
        "time": {"day": days},
        "given": {"part": np.where(n % 5 == 0, "test", "train")},
        "forecast": {"day": days, "shop": [f"s{i % 4}" for i in n]},
    }
    return rows.assign(**keys.get(split, {}))


def retrain(split, rows, worse=0.0, champion=None, overfit=1.0):
    """Compare one candidate, whose error is larger than a line's by the share `worse`.

    `overfit` is a line's held-out error over its training error, by which the blur must grow.
    """
    blur = float(overfit * np.sqrt((1 + worse) ** 2 - 1))
    candidate = {"model": Blurred, "params": {"blur": blur}}
    return fitgate.compare(
        rows, "y", "mae", candidates={"line": candidate}, champion=champion, **SPLITS[split]
    )


def shipped_shares(split, rows, worse, trials):
    """The share of worse and of equal challengers that ship, as a table stays, grows or rolls."""
    shipped = np.zeros(2)
    for seed in range(trials):
        first = retrain(split, simulated_table(split, 0, rows, seed))
        champion = (
            first.model if first.shipped else first.select(accept=first.outcome.refused).model
        )
        start, end = [(0, rows), (0, rows * 11 // 10), (rows // 10, rows * 11 // 10)][seed % 3]
        table = simulated_table(split, start, end, seed)
        scores = first.outcome.comparison.scores.candidates["line"].values
        overfit = scores["cv"]["mae"] / scores["train"]["mae"]
        shipped += [retrain(split, table, w, champion, overfit).shipped for w in (worse, 0.001)]
    return list(shipped / trials)


def loss_after_twelve_retrains(split, seed, step=0.03, rows=2000):
    """How much worse the model in service is after twelve challengers, each a little worse."""
    champion, loss = retrain(split, simulated_table(split, 0, rows, seed)).model, 0.0
    for month in range(1, 13):
        table = simulated_table(split, 40 * month * (seed % 2), rows + 40 * month, seed)
        result = retrain(split, table, (1 + loss) * (1 + step) - 1, champion)
        if result.shipped:
            champion, loss = result.model, (1 + loss) * (1 + step) - 1
    return loss


def simulated(trials="42", *splits):
    print_header("Split", "200 rows: 50% worse", "Equal", "1,000 rows: 20% worse", "Equal", "Loss")
    for split in splits or SPLITS:
        shares = shipped_shares(split, 200, 0.5, int(trials))
        shares += shipped_shares(split, 1000, 0.2, int(trials))
        loss = max(loss_after_twelve_retrains(split, seed) for seed in range(4))
        print_row(split, *(f"{share:.0%}" for share in shares), f"{loss:.0%}")


def faults(rows, is_new, target, driver, last):
    """Each everyday fault by name. `last` marks about the newest hundredth of the rows."""
    random, y = np.random.default_rng(0), rows[target]
    some = is_new & (random.random(len(rows)) < 0.1)

    def where(marked, name, values):
        return rows.assign(**{name: rows[name].astype(float).mask(marked, values)})

    def out_of_step(name, marked):
        return where(
            marked,
            name,
            rows[name][marked].sample(frac=1, random_state=0).set_axis(rows.index[marked]),
        )

    everything = np.ones(len(rows), bool)
    found = {
        "last targets not loaded": where(last, target, 0),
        "last targets half loaded": where(last, target, y / 2),
        "last targets in cents": where(last, target, y * 100),
        "new targets stuck": where(is_new, target, y[~is_new].iloc[-1]),
        "new targets in pounds": where(is_new, target, y * 2.2),
        "new targets negated": where(is_new, target, -y),
        "new targets out of step": out_of_step(target, is_new),
        "some new targets are 9999999": where(some, target, 9_999_999),
        "all targets in miles": where(everything, target, y / 1.609),
        "all targets as logarithms": where(everything, target, np.log1p(y)),
        "the first half alone": rows[: len(rows) // 2],
    }
    if driver:
        x = rows[driver]
        found |= {
            "an input blank in new rows": where(is_new, driver, np.nan),
            "an input zero in new rows": where(is_new, driver, 0),
            "an input in another unit in new rows": where(is_new, driver, x / 3.28),
            "an input in another unit": where(everything, driver, x * 2.54),
            "an input out of step": out_of_step(driver, everything),
            "an input lost": rows.drop(columns=driver),
        }
    return found


def real(path, target, time=None, series=None, horizon=None, effort="quick"):
    table, sections = pd.read_csv(path).dropna(subset=target), {"split": {"method": "random"}}
    if time:
        table[time] = pd.to_datetime(table[time])
        table, sections = table.sort_values(time), {"split": {"method": "time", "column": time}}
    else:
        table = table.sample(min(len(table), 3000), random_state=0)
    table = table.reset_index(drop=True)
    moment = table[time].factorize()[0] if time else table.index.to_numpy()
    part = moment * PARTS // (moment.max() + 1)
    driver = table.corr("spearman", numeric_only=True)[target].drop(target).abs()
    driver = None if series else driver.idxmax()
    if series:
        table, part = (
            table[[series, time, target]],
            PARTS - 1 - (moment.max() - moment) // int(horizon),
        )
        sections = {
            "forecast": {
                "time": time,
                "series": [series],
                "horizon": int(horizon),
                "gaps": "unknown",
            }
        }

    def compare(rows, champion=None):
        try:
            return fitgate.compare(
                rows, target, "mae", effort=effort, champion=champion, **sections
            )
        except fitgate.FitgateError:
            return None

    tally = Counter()
    for newest in (6, 8):
        rows, coming = table[part <= newest], table[part == newest + 1]
        is_new = part[rows.index] == newest

        def error(model, history, coming=coming):
            if not series:
                return (model.predict(coming)["prediction"] - coming[target]).abs().mean()
            both = coming.merge(model.forecast(history).astype({series: coming[series].dtype}))
            return (both["prediction"] - both[target]).abs().mean()

        first = compare(rows[~is_new])
        champion = first.select(accept=first.outcome.refused).model
        risen = rows.assign(**{target: rows[target] * np.where(is_new, 1.2, 1)})
        sound = {"a first model": first, "grown": compare(rows, champion)}
        sound |= {
            "rolled": compare(rows[is_new.sum() :], champion),
            "risen": compare(risen, champion),
        }
        for name, result in sound.items():
            tally["sound"] += 1
            if not result.shipped:
                tally["refused"] += 1
                print(f"Refused, {name}: {Verdict.of(result.outcome).in_brief[0]}")
        retrained = sound["grown"].select(accept=sound["grown"].outcome.refused).model
        usual = max(error(model, rows) for model in (champion, retrained))
        last = moment[rows.index] >= np.quantile(moment[rows.index], 0.99, method="lower")
        for name, broken in faults(rows, is_new, target, driver, last).items():
            tally["faults"] += 1
            if (result := compare(broken, champion)) and result.shipped:
                ratio = error(result.model, broken if len(broken) == len(rows) else rows) / usual
                tally["harm"] += ratio > HARM
                print(f"Shipped, {name}: {ratio:.2f} times the error")
    print_row(
        path.rpartition("/")[2],
        "{harm} of {faults}".format_map(tally),
        "{refused} of {sound}".format_map(tally),
    )


if __name__ == "__main__":
    os.environ["FITGATE_JOBS"] = "1"  # The fits are too small to share out.
    logging.disable(logging.WARNING)
    modes = {"simulated": simulated, "real": real}
    modes[sys.argv[1]](*sys.argv[2:]) if sys.argv[1:2] and sys.argv[1] in modes else sys.exit(
        __doc__
    )

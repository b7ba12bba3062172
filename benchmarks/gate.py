"""How often the gate lets harm through, and how often it stops a good retrain.

uv run --group benchmarks benchmarks/gate.py simulated [TRIALS [SPLIT ...]]
uv run --group benchmarks benchmarks/gate.py year [TABLE ...]

`simulated` makes the challenger worse by a known share. `year` retrains on a real table twelve
times in a row, tries everyday faults on the way, and judges what ships by its next errors. The
tables are those of dated_tables.py and forecast_sets.py, which credit them.
"""

import logging
import os
import sys
from collections import Counter

import dated_tables
import forecast_sets
import numpy as np
import pandas as pd
from loading import cut, in_time_order, time_ranks
from measure import print_header, print_row
from sklearn.linear_model import LinearRegression

import fitgate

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
MONTHS, FAULTY_MONTHS = 12, (4, 9)
# None of these took part in tuning the gate or the models; "rain" did. A forecast has its horizon.
DATED = ("hotel-takings", "unemployment", "rodents", "drink-sales")
FORECASTS = {"hotel-arrivals": 14, "state-births": 14}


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


def simulated(trials="42", *splits):
    print_header("Split", "200 rows: 50% worse", "Equal", "1,000 rows: 20% worse", "Equal")
    for split in splits or SPLITS:
        shares = shipped_shares(split, 200, 0.5, int(trials))
        shares += shipped_shares(split, 1000, 0.2, int(trials))
        print_row(split, *(f"{share:.0%}" for share in shares))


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


def months(name):
    """A table, its settings, and each row's month from 1 to 12; 0 is what the first model gets."""
    if horizon := FORECASTS.get(name):
        table = forecast_sets.SETS[name].load()
        table = in_time_order(table[table["id"].isin(table["id"].unique()[:12])])
        sections = {"forecast": {"time": "time", "series": ["id"], "horizon": horizon}}
    else:
        table = in_time_order(dated_tables.TABLES[name](None), max_rows=3000)
        sections = {"split": {"method": "time", "column": "time"}}
    ranks = time_ranks(table)
    length = horizon or (ranks.max() + 1) // (2 * MONTHS)
    return table, sections, (MONTHS - (ranks.max() - ranks) // length).clip(0)


def a_year_of(name):
    table, sections, month = months(name)
    is_forecast = "forecast" in sections
    drivers = table.corr("spearman", numeric_only=True)["y"].drop("y").abs()
    driver = drivers.idxmax() if len(drivers) else None

    def compare(rows, champion):
        try:
            return fitgate.compare(rows, "y", "mae", effort="quick", champion=champion, **sections)
        except fitgate.FitgateError:
            return None

    def error(model, history, coming):
        if not is_forecast:
            return (model.predict(coming)["prediction"] - coming["y"]).abs().mean()
        both = coming.merge(model.forecast(history).astype({"id": coming["id"].dtype}))
        return (both["prediction"] - both["y"]).abs().mean()

    tally, champion = Counter(), None
    for now in range(MONTHS + 1):
        rows, coming = cut(table, month, now + 1)
        is_new = month[: len(rows)] == now
        sound = compare(rows, champion)
        tally.update(sound=1, refused=not sound.shipped)
        if not sound.shipped:  # The owner looks, and accepts.
            print(f"{name}, month {now}: {sound.verdict.splitlines()[0]}")
            sound = sound.select(accept=sound.outcome.refused)
        if now in FAULTY_MONTHS:
            usual = max(error(model, rows, coming) for model in (champion, sound.model))
            last = (rows["time"] >= rows["time"].quantile(0.99, interpolation="lower")).to_numpy()
            for fault, broken in faults(rows, is_new, "y", driver, last).items():
                tally["faults"] += 1
                if (result := compare(broken, champion)) and result.shipped:
                    history = broken if len(broken) == len(rows) else rows
                    ratio = error(result.model, history, coming) / usual
                    tally["harm"] += ratio > HARM
                    print(f"{name}, month {now}: {fault} shipped, with {ratio:.2f} times the error")
        champion = sound.model
    return "{refused} of {sound}".format_map(tally), "{harm} of {faults}".format_map(tally)


def year(*names):
    found = {name: a_year_of(name) for name in names or (*DATED, *FORECASTS)}
    print_header("Table", "Sound runs refused", "Faults that shipped harm")
    for name, cells in found.items():
        print_row(name, *cells)


if __name__ == "__main__":
    os.environ["FITGATE_JOBS"] = "1"  # The fits are too small to share out.
    logging.disable(logging.WARNING)
    modes = {"simulated": simulated, "year": year}
    if len(sys.argv) < 2 or sys.argv[1] not in modes:
        sys.exit(__doc__)
    modes[sys.argv[1]](*sys.argv[2:])

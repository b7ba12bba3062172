"""Made-up tables to monitor, and the benchmark's simulations."""

import runpy

import numpy as np
import pandas as pd
from projects import ROOT

import fitgate

simulation = runpy.run_path(str(ROOT / "benchmarks/monitoring.py"))
BY_ZONE = {"segments": ["zone"]}  # Quicker to monitor than the segments of three columns.


def sales(rows, seed, noise=1):
    """`spare` has no bearing on the price."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "size": random.uniform(20, 200, rows),
            "age": random.integers(0, 50, rows),
            "spare": random.normal(size=rows),
            "zone": random.choice(["north", "south", "west"], rows),
        }
    )
    price = 500 + 2 * x["size"] - 2 * x.age + 60 * (x.zone == "south")
    return x.assign(price=price + 10 * noise * random.normal(size=rows))


def compare(table, metric="mae", **sections):
    return fitgate.compare(table, "price", metric, candidates=simulation["LINEAR"], **sections)


def ship(table, metric="mae", **sections):
    return compare(table, metric, **sections).model

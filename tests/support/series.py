"""Made-up tables of series."""

import numpy as np
import pandas as pd


def sales(stores=3, items=4, periods=90, freq="W-MON", season=52, seed=0):
    """Series of very different sizes, with a season, promotions and a price that matters."""
    random = np.random.default_rng(seed)
    times = pd.date_range("2021-01-04", periods=periods, freq=freq)
    keys = [[f"s{n}" for n in range(stores)], list(range(1, items + 1)), times]
    table = pd.MultiIndex.from_product(keys, names=["store", "item", "week"]).to_frame(index=False)
    shape = (stores * items, periods)
    promo = random.random(shape) < 0.15
    price = np.round(random.uniform(2, 9, (shape[0], 1)) * (1 - 0.2 * promo), 2)
    drift = np.cumsum(random.normal(0, 0.025, shape), axis=1)
    wave = 0.3 * np.sin(2 * np.pi * np.arange(periods) / season)
    size = random.uniform(3, 7, (shape[0], 1))
    units = random.poisson(np.exp(size + drift + wave + 0.6 * promo))
    visits = np.round(units * random.uniform(2, 4, shape))
    given = {"price": price, "promo": promo.astype(int), "visits": visits, "units": units}
    return table.assign(**{name: values.ravel() for name, values in given.items()})


def typed(table):
    """As the reader types a table."""
    kinds = {"i": float, "f": float, "M": "datetime64[us]"}
    return table.astype({n: kinds.get(c.dtype.kind, "category") for n, c in table.items()})

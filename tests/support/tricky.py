"""A table whose cells change their value when pandas or Spark guesses their type."""

import numpy as np
import pandas as pd

import fitgate

# Each column's cells, and what each adds to the target.
EFFECTS = {
    "version": {"1.1": 0, "1.10": 300, "1.2": 100},
    "code": {"007": 200, "7": 0, "70": 100},
    "batch": {"1E3": 0, "2E3": 150},
    "region": {"NA": 250, "None": 120, "": 60, "EU": 0},
    "member": {"true": 90, "false": 0},
    "account": {"12345678901234567891": 0, "12345678901234567892": 170},
    "day": {"03/02/2024": 0, "02/03/2024": 28, "13/03/2024": 39},
    "share": {"5%": 50, "12,5%": 125},
    "area": {"7.804": 780.4, "1.250": 125, "950": 95, "2.000": 200},
}
LABELS = ["version", "code", "batch", "region", "member", "account"]


def tricky_cells(rows):
    """The cells as text, and each row's true target."""
    random = np.random.default_rng(rows)
    cells = pd.DataFrame({name: random.choice(list(of), rows) for name, of in EFFECTS.items()})
    return cells, 1000 + sum(cells[name].map(of) for name, of in EFFECTS.items())


def tricky_model(folder, separator=","):
    """Save a model of such a table, written with decimal commas, in `folder`/model."""
    cells, target = tricky_cells(400)
    noisy = target + np.random.default_rng(0).normal(0, 1, len(target))
    cells.assign(y=noisy.round(2)).to_csv(
        folder / "table.csv", sep=separator, decimal=",", index=False
    )
    data = {"types": dict.fromkeys(LABELS, "category"), "decimal": ","}
    candidates = {"ridge": {"model": "linear"}}
    result = fitgate.compare(folder / "table.csv", "y", data=data, candidates=candidates)
    result.model.save(folder / "model")
    return folder / "model"

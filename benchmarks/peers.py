"""Test RMSE and time beside one minute of AutoGluon and of FLAML, on the same rows and machine.

uv run benchmarks/peers.py TABARENA_FOLDER [PYTHON]

PYTHON is that of an environment with the tools. Without it, uv makes one as peer.py asks.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from loading import Holdout, holdouts
from measure import measure, print_header, print_row

import fitgate

TOOLS = ("fitgate", "AutoGluon", "FLAML")
PEER = Path(__file__).with_name("peer.py").resolve()


def run(tool: str, table: Holdout, python: list[str]) -> tuple[float, float]:
    """Return the tool's RMSE on the test rows, and the seconds that it took to choose and fit."""
    train, test, target = table.train, table.test, table.target
    features, start = test.drop(columns=target), time.perf_counter()
    if tool == "fitgate":
        model = fitgate.compare(train, target, "rmse").model
        seconds = time.perf_counter() - start
        predicted = model.predict(features)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            train.to_csv(Path(scratch, "train.csv"), index=False)
            features.to_csv(Path(scratch, "test.csv"), index=False)
            measure(*python, PEER, tool, target, cwd=Path(scratch))
            predicted, seconds = json.loads(Path(scratch, "peer.json").read_text())
    return fitgate.score(test[target], predicted)["rmse"], seconds


def main(folder: str, *python: str) -> None:
    print_header("Table", *TOOLS, *(f"{tool}, s" for tool in TOOLS))
    ratios = []
    for table in holdouts(folder):
        results = (run(tool, table, [*python] or ["uv", "run", "--script"]) for tool in TOOLS)
        errors, seconds = zip(*results, strict=True)
        ratios.append([error / (table.published_rmse or 1) for error in errors])
        print_row(table.name, *(f"{r:.3f}" for r in ratios[-1]), *(f"{s:.0f}" for s in seconds))
    means = (f"{statistics.geometric_mean(column):.3f}" for column in zip(*ratios, strict=True))
    print_row("Geometric mean", *means, *[""] * len(TOOLS))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else sys.exit(__doc__)

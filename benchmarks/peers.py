"""fitgate's defaults against AutoGluon and FLAML, one after another on the same rows.

uv run benchmarks/peers.py data/raw/ames.csv:Sale_Price other.csv:target
"""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measure import measure, new_project, print_header, print_row, report, select_by

from fitgate.judging.metrics import figure

PEERS = {
    "AutoGluon": "autogluon.tabular[lightgbm,catboost,xgboost]==1.6.3",
    "FLAML": "flaml[automl]==2.8.0",
}
METRICS = ("mae", "rmse")


def run_fitgate(table: Path, target: str) -> dict[str, Any]:
    project = new_project(table, target)
    found: dict[str, Any] = {"seconds": select_by("mae", project).seconds, "megabytes": 0}
    for metric in METRICS:
        select_by(metric, project)
        winner = report(project, "selection")["champion"]["candidate"]
        found[metric] = report(project, "metrics")[winner]["test"][metric]
        size = sum(file.stat().st_size for file in (project / "models/shipped").rglob("*"))
        found["megabytes"] = max(found["megabytes"], size / 1e6)
        parts = report(project, "scores")["candidates"][winner]["coverage"]
        found.setdefault("covered", [part["covered"] for part in parts])
    with np.load(project / "data/split.npz") as split:
        return found | {"rows": np.flatnonzero(split["folds"][0] == -1).tolist()}


def run_peer(tool: str, metric: str, table: Path, target: str) -> Any:
    uv = [os.environ.get("UV", "uv"), "run", "--isolated", "--no-project", "--with", PEERS[tool]]
    script = Path(__file__).resolve().with_name("peer.py")
    measure(*uv, "python", script, tool, metric, table, target, cwd=table.parent)
    return json.loads((table.parent / "peer.json").read_bytes())


def main(tables: list[str], scratch: Path) -> None:
    ratios: dict[str, list[float]] = {metric: [] for metric in METRICS}
    times, extras = [], []
    titles = [f"{tool} {m.upper()}" for m in METRICS for tool in ("fitgate", *PEERS)]
    print_header("Table", *titles, "fitgate, s", "AutoGluon, s")
    for given in tables:
        source, _, target = given.rpartition(":")
        table = scratch / Path(source).name
        rows = pd.read_csv(source, dtype=str, na_filter=False)
        rows.drop_duplicates().to_csv(table, index=False)
        ours = run_fitgate(table, target)
        runs = {t: [run_peer(t, m, table, target) for m in ("auto", "mae")] for t in PEERS}
        if any(run["rows"] != ours["rows"] for both in runs.values() for run in both):
            sys.exit(f"{source}: fitgate and the peers tested on different rows.")
        cells = []
        for metric in METRICS:
            best = [min(run[metric] for run in both) for both in runs.values()]
            ratios[metric].append(ours[metric] / min(best))
            cells += map(figure, [ours[metric], *best])
        times.append((ours["seconds"], runs["AutoGluon"][0]["seconds"]))
        print_row(table.stem, *cells, *(f"{seconds:.0f}" for seconds in times[-1]))
        overall, *fifths = ours["covered"]
        extras.append(
            [table.stem, f"{ours['megabytes']:.1f}", f"{overall:.1%}", f"{min(fifths):.1%}"]
        )

    print_header("Table", "Shipped model, MB", "Inside the 90% interval", "In the worst fifth")
    for row in extras:
        print_row(*row)
    print()
    for metric, found in ratios.items():
        print(f"{metric.upper()} over the best peer's: {statistics.geometric_mean(found):.3f}")
    print(f"Time over AutoGluon's: {np.divide(*np.sum(times, axis=0)):.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1:] or sys.exit(__doc__), Path(folder))

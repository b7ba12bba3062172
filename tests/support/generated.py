"""The files of this repository that come from the source. Run this file to write them again."""

import re
from pathlib import Path

from fitgate.config import Cost
from fitgate.evaluation.metrics import metric_table
from fitgate.project.scaffold.rendering import render

ROOT = Path(__file__).parents[2]


def metrics_page():
    rows = [
        f"| `{m.name}` | {m.meaning} | {m.direction or 'gate only'} | {m.unit} "
        f"| {m.undefined_when} |"
        for m in metric_table(Cost()).values()
    ]
    header = (
        "| Name | Meaning | Better | Unit | Undefined when |\n| --- | --- | --- | --- | --- |\n"
    )
    page = (ROOT / "docs/metrics.md").read_text(encoding="utf-8")
    return re.sub(r"\| Name \| Meaning .*\n(\|.*\n)*", header + "\n".join(rows) + "\n", page)


def expected():
    install = "python bootstrap.py fitgate --version"
    values = {"python": "3.11", "install": install, "prefix": "python bootstrap.py "}
    return {
        "dvc.yaml": render("pipeline.yaml", pinned="uv.lock", installed="src, uv.lock"),
        ".github/workflows/fitgate.yml": render("workflow.yml", **values),
        ".github/workflows/monitor-fitgate.yml": render("monitor.yml", **values),
        ".github/workflows/retrain-fitgate.yml": render("retrain.yml", **values),
        "docs/metrics.md": metrics_page(),
    }


if __name__ == "__main__":
    for name, text in expected().items():
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_text(text, encoding="utf-8", newline="")

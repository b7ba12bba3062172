"""The files of this repository that come from the source. Run this file to write them again."""

import re
from pathlib import Path

import grimp

from fitgate.cli import STAGES
from fitgate.config import Cost
from fitgate.judging.metrics import metric_table
from fitgate.scaffold.init import WORKFLOW, render

ROOT = Path(__file__).parents[1]


def sources_of(stage):
    """The stage's own file, and each module or package of fitgate that it imports."""
    graph = grimp.build_graph("fitgate", cache_dir=None)
    imported = graph.find_upstream_modules(f"fitgate.stages.{stage}")
    tops = {"cli", *(module.split(".")[1] for module in imported if "." in module)}
    paths = [top if (ROOT / "src/fitgate" / top).is_dir() else f"{top}.py" for top in sorted(tops)]
    return ["uv.lock", *(f"src/fitgate/{path}" for path in [f"stages/{stage}.py", *paths])]


def metrics_page():
    rows = [
        f"| `{m.name}` | {m.meaning} | {m.direction or 'gate only'} | {m.unit} "
        f"| {m.undefined_when} |"
        for m in metric_table(Cost(), None).values()
    ]
    header = (
        "| Name | Meaning | Better | Unit | Undefined when |\n| --- | --- | --- | --- | --- |\n"
    )
    page = (ROOT / "docs/metrics.md").read_text(encoding="utf-8")
    return re.sub(r"\| Name \| Meaning .*\n(\|.*\n)*", header + "\n".join(rows) + "\n", page)


def expected():
    install = "python bootstrap.py fitgate --version"
    return {
        "dvc.yaml": render("pipeline.yaml", sources={stage: sources_of(stage) for stage in STAGES}),
        WORKFLOW: render(
            "workflow.yml", python="3.11", install=install, prefix="python bootstrap.py "
        ),
        "docs/metrics.md": metrics_page(),
    }


if __name__ == "__main__":
    for name, text in expected().items():
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_text(text, encoding="utf-8")

"""The files of this repository that come from the source. Run this file to write them again."""

from pathlib import Path

import reference

from fitgate.project.scaffold.rendering import render

ROOT = Path(__file__).parents[2]


def expected():
    install = "python bootstrap.py fitgate --version"
    values = {"python": "3.11", "install": install, "prefix": "python bootstrap.py "}
    return {
        "dvc.yaml": render("pipeline.yaml", pinned="uv.lock", installed="src, uv.lock"),
        ".github/workflows/fitgate.yml": render("workflow.yml", **values),
        ".github/workflows/monitor-fitgate.yml": render("monitor.yml", **values),
        ".github/workflows/retrain-fitgate.yml": render("retrain.yml", **values),
    } | {
        f"docs/reference/{page.name}": reference.filled(page.read_text(encoding="utf-8"))
        for page in (ROOT / "docs/reference").glob("*.md")
    }


if __name__ == "__main__":
    for name, text in expected().items():
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_text(text, encoding="utf-8", newline="")

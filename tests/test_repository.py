"""What this repository keeps in two places must agree."""

import re
from pathlib import Path

import generated
import grimp
import pytest
import yaml
from projects import ROOT

from fitgate import config
from fitgate.tracking.package import RUNTIME
from fitgate.training.models import BUILT_IN


def test_generated_files_follow_the_source():
    for name, text in generated.expected().items():
        assert (ROOT / name).read_text(encoding="utf-8") == text, "Run tests/generated.py."


def test_the_example_has_the_candidates_that_init_writes(tmp_path):
    ours = yaml.safe_load((ROOT / "params.yaml").read_bytes())["candidates"]
    assert ours == yaml.safe_load(generated.render("candidates.yaml", log="log"))["candidates"]


def test_a_shipped_model_carries_all_the_code_that_it_imports():
    graph = grimp.build_graph("fitgate", cache_dir=None)
    needed = {"fitgate.training.shipped", "fitgate.training.models"}
    needed |= {module for top in needed for module in graph.find_upstream_modules(top)}
    carried = {Path("fitgate", folder, stem) for folder, stems in RUNTIME.items() for stem in stems}
    assert needed == {".".join(path.parts) for path in carried if path.name != "__init__"}


def test_the_docs_name_every_key_and_model():
    docs = " ".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    sections = [*config.Section.__subclasses__(), config.Data]
    names = {*BUILT_IN, *(key for section in sections for key in section.model_fields)}
    assert names - set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", docs)))) == set()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []

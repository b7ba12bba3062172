"""What this repository keeps in two places must agree."""

import re

import generated
import pytest
from projects import ROOT

from fitgate import config
from fitgate.learners.built_in import BUILT_IN
from fitgate.proposal import propose


def test_generated_files_follow_the_source():
    for name, text in generated.expected().items():
        assert (ROOT / name).read_text(encoding="utf-8") == text, "Run tests/support/generated.py."


def test_the_example_has_the_candidates_that_init_writes():
    ours = config.load_params(ROOT / "params.yaml")
    data = {"path": ROOT / ours.data.path, "target": ours.data.target}
    assert ours.candidates == propose({"data": data}, None, "default", "").params.candidates


def test_the_runtime_never_names_its_package_so_a_model_can_carry_it_under_another():
    sources = [path.read_text(encoding="utf-8") for path in ROOT.glob("src/*/runtime/**/*.py")]
    assert any("class Predictor" in source for source in sources)
    assert re.findall(r"(?m)^\s*(?:from|import) (?:fitgate|\.\.\.).*", "".join(sources)) == []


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

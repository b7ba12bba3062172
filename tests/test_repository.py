"""What this repository keeps in two places must agree."""

import re

import generated
import pytest
from projects import ROOT

from fitgate import config
from fitgate.proposal import propose

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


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


def test_the_reference_has_a_row_for_every_key():
    page = (ROOT / "docs/reference/params.md").read_text(encoding="utf-8")
    sections = {name: field.annotation for name, field in config.Params.model_fields.items()}
    sections |= {"forecast": config.Forecast, "candidates": config.Candidate}
    keys = {key for section in sections.values() for key in section.model_fields}
    assert keys == set(re.findall(r"(?m)^\| `(\w+)` \|", page))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)

"""The MLflow leaderboard and the report, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from projects import free_port, serving

from fitgate.config import load_params
from fitgate.project import paths
from fitgate.tracking.leaderboard import address
from fitgate.tracking.store import open_store

pytestmark = pytest.mark.slow
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield browser.new_page(viewport={"width": 2200, "height": 900})
        browser.close()


def test_the_leaderboard_is_sorted_shows_the_scores_and_compares_runs(project, page, monkeypatch):
    project.edit(candidates={"linear": {"model": "linear"}, "huber": {"model": "huber"}})
    project.edit(selection={"metric": "r2"})
    project.repro()
    ranking, scores = project.report("selection")["ranking"], project.report("metrics")
    monkeypatch.chdir(project.path)
    port = free_port()
    with open_store(load_params(project.path / "params.yaml").tracking, paths.origin()) as store:
        leaderboard = address(f"http://127.0.0.1:{port}", store)

    with serving("fitgate", "ui", "--no-browser", "--port", port, cwd=project.path, port=port):
        page.goto(leaderboard)

        def cell(row, column):
            return page.locator(f'[row-index="{row}"] [col-id*="{column}"]').first

        def link(row):
            return page.locator(f'[row-index="{row}"] a[href*="/runs/"]')

        for row, name in enumerate(ranking):
            expect(link(row)).to_have_text(name, timeout=60_000)
            for part in ("cv", "test"):
                for metric in ("mae", "rmse", "r2", "gap"):
                    shown = float(cell(row, f"{part}_{metric}").inner_text())
                    assert shown == pytest.approx(scores[name][part][metric], rel=1e-2)
        expect(link(len(ranking))).to_have_count(0)  # The removed candidate.

        for row in (0, 1):
            page.locator(f'[row-index="{row}"] input[type=checkbox]').first.check()
        page.get_by_role("button", name="Compare").click()
        expect(page.get_by_text("Comparing 2 Runs").first).to_be_visible(timeout=30_000)
        for name in ranking[:2]:
            expect(page.get_by_text(name, exact=True).first).to_be_visible()


@pytest.mark.parametrize("width", [390, 1280])
def test_the_report_fits_the_screen_and_asks_for_nothing(original, page, width):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(report := (original.path / "reports/report.html").as_uri())
    assert requests == [report]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3

"""The MLflow leaderboard and the report, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from projects import CANDIDATES, free_port, serving, skewed_table
from series import sales

from fitgate import compare

pytestmark = pytest.mark.slow
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield browser.new_page(viewport={"width": 2200, "height": 900})
        browser.close()


def test_the_leaderboard_shows_the_champion_and_follows_each_run(project, page):
    (project.path / "mlflow.db").unlink()  # The command logs the runs again.
    port = free_port()

    def cell(row, column):
        return page.locator(f'[row-index="{row}"] [col-id*="{column}"]').first

    def link(row):
        return page.locator(f'[row-index="{row}"] a[href*="/runs/"]')

    with serving("fitgate", "ui", "--no-browser", "--port", port, cwd=project.path, port=port):
        page.set_viewport_size({"width": 1280, "height": 720})
        page.goto(f"http://127.0.0.1:{port}/#/experiments/1")
        start = page.get_by_role("link", name="Leaderboard")
        expect(start).to_be_visible(timeout=60_000)
        page.goto(start.evaluate("link => link.href"))
        expect(link(0)).to_have_text("huber", timeout=60_000)
        expect(cell(0, "status")).to_have_text("champion, winner")
        expect(cell(0, "status")).to_be_in_viewport(ratio=1)
        expect(page.get_by_text("huber won by CV MAE").first).to_be_in_viewport()

        project.edit(candidates={"linear": {"model": "linear"}, "huber": {"model": "huber"}})
        project.edit(selection={"metric": "r2"})
        project.repro()
        ranking, scores = project.report("selection")["ranking"], project.report("metrics")
        page.set_viewport_size({"width": 2600, "height": 900})
        page.reload()
        expect(page.get_by_text("linear won by CV R²").first).to_be_visible(timeout=60_000)
        expect(page.get_by_text(f"{len(ranking)} matching runs")).to_be_visible(timeout=60_000)
        for row, name in enumerate(ranking):
            expect(link(row)).to_have_text(name, timeout=60_000)
        page.goto(start.evaluate("link => link.href"))  # A reload drops a saved view's columns.
        for row, name in enumerate(ranking):
            expect(link(row)).to_have_text(name, timeout=60_000)
            for part in ("cv", "test"):
                for metric in ("mae", "rmse", "r2", "gap"):
                    shown = float(cell(row, f"{part}_{metric}").inner_text())
                    assert shown == pytest.approx(scores[name][part][metric], rel=1e-2)
        expect(link(len(ranking))).to_have_count(0)  # The removed candidate.

        for row in (0, 1):
            page.locator(f'[row-index="{row}"] input[type=checkbox]').first.check()
        page.get_by_role("button", name="Compare", exact=True).click()
        expect(page.get_by_text("Comparing 2 Runs").first).to_be_visible(timeout=30_000)
        expect(page.get_by_text("clean.duplicates").first).to_be_attached()


def test_after_a_refusal_the_champion_and_the_failed_check_are_in_sight(project, page):
    project.edit(
        candidates={f"r{n}": {"model": "ridge", "params": {"alpha": n}} for n in range(1, 9)}
    )
    project.repro(ok=False)
    port = free_port()
    with serving("fitgate", "ui", "--no-browser", "--port", port, cwd=project.path, port=port):
        page.set_viewport_size({"width": 1280, "height": 720})
        view = "runs?workflowType=machine_learning&viewStateShareKey=leaderboard"
        page.goto(f"http://127.0.0.1:{port}/#/experiments/1/{view}")
        for row, status in enumerate(["champion", "refused"]):
            cell = page.locator(f'[row-index="{row}"] [col-id*="status"]').first
            expect(cell).to_have_text(status, timeout=60_000)
            expect(cell).to_be_in_viewport(ratio=1)
        expect(page.get_by_text('check "No worse than the champion"').first).to_be_in_viewport()


def test_the_experiment_and_the_version_link_to_the_monitors_run(project, page, tmp_path):
    rows = skewed_table(seed=1)
    rows.assign(price=rows.price + 200).to_csv(tmp_path / "new.csv", index=False)
    project.run("fitgate", "monitor", tmp_path / "new.csv", ok=False)
    port = free_port()

    def follow_link(place):
        page.goto(f"http://127.0.0.1:{port}/#/{place}")
        with page.expect_popup(timeout=60_000) as opened:
            page.get_by_role("link", name="Monitoring").click(timeout=60_000)
        return opened.value

    with serving("fitgate", "ui", "--no-browser", "--port", port, cwd=project.path, port=port):
        page.set_viewport_size({"width": 1280, "height": 720})
        view = follow_link("experiments/1/runs?workflowType=machine_learning")
        expect(view.locator('[row-index] a[href*="/runs/"]')).to_have_text(
            ["monitor v1"], timeout=60_000
        )
        action = view.locator('[row-index="0"] [col-id*="action"]').first
        expect(action).to_have_text("retrain")
        expect(action).to_be_in_viewport(ratio=1)

        run = follow_link("models/shop/versions/1")
        expect(run.get_by_role("heading", name="monitor v1")).to_be_visible(timeout=60_000)
        expect(run.get_by_role("link", name="Model registry")).to_be_visible()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """With long names and large figures, which are what crowds a page."""
    table = skewed_table().rename(columns={"zone": "z" * 70})
    candidates = CANDIDATES | {"</script>" + "w" * 50: {"model": "ridge", "params": {"alpha": 99}}}
    result = compare(table.assign(price=table.price * 1000), "price", "mae", candidates=candidates)
    result.report(path := tmp_path_factory.mktemp("page") / "report.html")
    return path.as_uri(), result.leaderboard


@pytest.mark.parametrize(
    ("width", "media"),
    [(390, "screen"), (800, "screen"), (1160, "screen"), (1280, "screen"), (688, "print")],
)
def test_no_table_is_cut_off_and_the_report_asks_for_nothing(report, page, width, media):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    page.goto(report[0])
    assert requests == [report[0]]
    edges = "cells => Math.max(...cells.map(cell => cell.getBoundingClientRect().right))"
    for metric in ("poisson", "mse"):  # The longest name, and the longest figures.
        page.select_option("#metric", metric, force=True)
        assert page.locator("td, th, svg").evaluate_all(edges) <= width
        assert page.locator(".scroll").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_the_reader_picks_a_metric_and_a_candidate(report, page):
    address, board = report
    page.goto(address)
    for metric, ascending in (("rmse", True), ("r2", False), ("mae", True)):
        page.select_option("#metric", metric)
        ranked = board[f"cv_{metric}"].sort_values(ascending=ascending)
        expect(page.locator(".board td:first-child")).to_have_text(list(ranked.index))
        best = page.locator(".board .winner td").nth(2).inner_text()
        assert float(best.replace(",", "")) == pytest.approx(ranked.iloc[0], rel=1e-3)
    page.select_option("#candidate", "tree")
    expect(page.locator("article:visible")).to_contain_text("The errors of tree")


def test_the_report_reads_without_scripts_and_in_the_dark(report, page):
    plain = page.context.browser.new_page(java_script_enabled=False, color_scheme="dark")
    plain.goto(report[0])
    expect(plain.locator("article:visible")).to_contain_text("The errors of huber")
    expect(plain.locator("select:visible")).to_have_count(0)
    expect(plain.locator("body")).not_to_have_css("background-color", "rgb(255, 255, 255)")


MARKUP = '<img src=x onerror="document.title=1"></script>'


@pytest.fixture(scope="module")
def forecast_report(tmp_path_factory):
    """Of 36 series, with a key that is markup and one that has accents."""
    table = sales(3, 12, 60, "D", 7)[["store", "item", "week", "units"]]
    table = table.replace({"s0": "São Paulo, Łódź", "s2": MARKUP})
    result = compare(table, "units", forecast={"horizon": 6}, candidates={"m": {"model": "ridge"}})
    result.report(path := tmp_path_factory.mktemp("forecast") / "report.html")
    return path.as_uri()


def test_the_reader_finds_any_series_with_the_keyboard(forecast_report, page):
    page.goto(forecast_report)
    names, picked = page.locator("#series-list button"), page.locator("#series-picked")
    expect(picked.locator("svg")).to_be_visible()
    page.get_by_label("Find a series").focus()
    page.keyboard.type("S1 / 1")
    expect(names.first).to_have_text("s1 / 1")
    names.first.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(picked).to_contain_text(names.nth(1).inner_text())
    expect(picked).to_contain_text("Forecast for 2021-03-05")

    page.get_by_label("Find a series").fill(MARKUP)
    expect(page.get_by_role("status")).to_contain_text("1 to 10 of 12 series that match")
    page.get_by_role("button", name="Next").press("Enter")
    expect(names).to_have_count(2)
    expect(picked).to_contain_text(MARKUP)
    expect(page.locator("#forecasts img")).to_have_count(0)

    page.get_by_label("Find a series").fill("(")
    expect(page.get_by_role("status")).to_have_text("No series matches.")
    page.get_by_label("Find a series").fill("sao paulo, LODZ")
    expect(page.get_by_role("status")).to_contain_text("of 12 series")


def test_a_script_draws_a_series_as_the_page_does_without(forecast_report, page):
    page.goto(forecast_report)
    marks = """svg => [...svg.querySelectorAll("path:not(.rules), text")].map(
        mark => ["class", "d", "x", "y"].map(name => mark.getAttribute(name)) + mark.textContent)"""
    picked, example = (page.locator(f"#series-{box} svg").first for box in ("picked", "examples"))
    assert picked.evaluate(marks) == example.evaluate(marks)


def test_a_print_lists_the_series_under_the_heading_of_their_order(forecast_report, page):
    page.goto(forecast_report)
    page.get_by_label("Rank by").select_option("size")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator("#forecasts h2")).to_have_text("The series, ranked by size")
    expect(page.locator("#series-list button")).to_have_count(36)
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(page.locator("#series-list button")).to_have_count(10)


@pytest.mark.parametrize(("width", "media"), [(390, "screen"), (1280, "screen"), (688, "print")])
@pytest.mark.parametrize("scripts", [True, False])
def test_a_forecasts_page_fits_and_draws_a_series(forecast_report, page, width, media, scripts):
    size = {"width": width, "height": 800}
    page = page.context.browser.new_page(java_script_enabled=scripts, viewport=size)
    page.emulate_media(media=media)
    page.goto(forecast_report)
    expect(page.locator("#forecasts svg:visible").first).to_be_visible()
    expect(page.get_by_text("On the folds (trial")).to_be_in_viewport()
    edges = "cells => Math.max(...cells.map(cell => cell.getBoundingClientRect().right))"
    assert page.locator("#forecasts :is(td, th, svg, input)").evaluate_all(edges) <= width

"""What the verdict and the report say, and that it is true."""

import html
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from projects import CANDIDATES, skewed_table
from series import sales

from fitgate import compare
from fitgate.config import Selection
from fitgate.evaluation.diagnostics import influential_rows, is_biased, undercovers, worst_rows
from fitgate.evaluation.metric import Actuals
from fitgate.evaluation.scores import Coverage
from fitgate.evaluation.segments import Grouping
from fitgate.promotion.outcome import conclude
from fitgate.report import drawing, pages
from fitgate.report.board import leaderboard
from fitgate.report.findings import Disagreement, cautions
from fitgate.report.reported_model import ReportedModel
from fitgate.report.templating import markdown

QUESTIONS = ["verdict", "size", "trust", "weak", "next"]
LINEAR, HUBER = ({name: CANDIDATES[name]} for name in ("linear", "huber"))


@pytest.fixture(scope="module")
def skewed():
    return compare(skewed_table(), "price", "mae", candidates=CANDIDATES)


def page_of(result):
    return pages.render(result.outcome, None)["report.html"]


def section(page, name):
    """Its words, without markup."""
    found = re.search(rf'<section id="{name}".*?</section>', page, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", found)).split())


def test_the_report_answers_in_order_needs_no_network_and_is_the_same_each_time(skewed):
    page = page_of(skewed)
    rest = ["leaderboard", "dispute", "ranks", "candidates", "data"]
    assert re.findall(r'<section id="(\w+)"', page) == QUESTIONS + rest
    assert not re.search(r"\b(src|href)=|url\(|@import", page)
    assert re.search(r'class="features">\s*<tr><td>(\w+)', page)[1] == "size"
    assert page == page_of(skewed.select("rmse").select("mae"))


def test_the_page_gives_its_date_commit_and_version(skewed):
    stamp = pages.Stamp(
        date="2025-03-04 05:06 UTC", commit="0123abcd" * 5, version=7, is_dirty=True
    )
    head = pages.render(skewed.outcome, stamp)["report.html"].partition("<section")[0]
    assert "2025-03-04 05:06 UTC · commit 0123abcd with uncommitted changes · version 7" in head


def test_the_rows_that_part_mae_and_rmse_are_named():
    """A line is exact but for two rows far outside, where a tree is merely wrong."""
    random = np.random.default_rng(0)
    x = random.uniform(0, 100, 600)
    table = pd.DataFrame({"id": [f"house-{n}" for n in range(600)], "x": x})
    table = table.assign(y=x + random.normal(size=600), part=["train"] * 500 + ["test"] * 100)
    table.loc[[7, 300], ["x", "y"]] = [[400, 50], [420, 60]]
    tree = {"tree": {"model": "tree", "params": {"max_depth": 3}}}
    split = {"method": "given", "column": "part"}
    result = compare(table, "y", "mae", candidates=HUBER | tree, split=split, data={"id": "id"})
    found = Disagreement.of(result.outcome)
    assert (found.by_mae, found.by_rmse, found.blame.count) == ("huber", "tree", 2)
    assert "2 rows of 500" in found.finding.text
    assert found.finding.text in result.verdict
    named = re.findall(r"house-\d+", section(page_of(result), "dispute"))
    assert sorted(named) == ["house-300", "house-7"]


def test_blame_counts_a_row_once_however_often_it_is_predicted():
    rows, steady = np.tile(np.arange(10), 2), np.full(20, 2.0)
    found = influential_rows(Actuals(np.zeros(20)), rows, np.where(rows == 3, 9.0, 1), steady)
    assert (found.rows.tolist(), found.errors.tolist(), found.closer) == ([3], [[9], [2]], 0.9)


def test_the_worst_row_is_given_by_its_line_and_text_stays_text(tmp_path):
    table = skewed_table().assign(day=pd.date_range("2024-01-01", periods=400))
    table.loc[390, "price"] = 9000
    table = table.replace("EU", "<script>a</script>").rename(columns={"zone": "<b>区域</b>"})
    table.to_csv(tmp_path / "table.csv", index=False)
    candidates, split = (
        {"<img src=x>|@all": {"model": "huber"}},
        {"method": "time", "column": "day"},
    )
    own = {"metrics": {"mine": {"function": "sklearn.metrics:max_error", "direction": "lower"}}}
    result = compare(
        tmp_path / "table.csv", "price", "mae", candidates=candidates, split=split, evaluate=own
    )
    made = pages.render(result.outcome, None)
    page = made["report.html"]
    assert re.search(r"line 392 +9,000", section(page, "candidates"))
    assert "Errors over time" in page
    assert "&lt;b&gt;区域" in page
    assert not re.search("<script>a|<b>区域|<img src=x", page + made["summary.md"])
    assert "mine" in json.loads(re.search('id="standings">(.*?)</script>', page)[1])


def test_markdown_shows_text_as_it_is():
    assert markdown("log_ridge") == "log_ridge"
    assert markdown("a|b\n*c* [d](e) <f>") == r"a\|b \*c\* \[d\](e) &lt;f&gt;"
    assert "@all" not in markdown("@all")


@pytest.mark.parametrize(("form", "shown"), [("${:.2f}", r"\$45\.60"), ("{:.2f} kg", "45.60 kg")])
def test_errors_are_in_the_targets_unit(form, shown):
    table = skewed_table()
    result = compare(table.assign(price=table.price.map(form.format)), "price", candidates=HUBER)
    assert re.search(f"price by {shown} ", result.verdict)


def test_the_sentence_on_the_test_rows_gives_the_primary_metric():
    cost = {"cost": {"under": 5, "over": 1}}
    result = compare(skewed_table(), "price", "cost", candidates=LINEAR, evaluate=cost)
    said = float(re.search(r"test rows, linear scores Cost ([\d.]+),", result.verdict)[1])
    assert said == pytest.approx(result.leaderboard.test_cost["linear"], rel=1e-3)


def test_predictions_that_miss_the_total_say_so():
    random = np.random.default_rng(0)
    risk = random.uniform(0, 1, 1500)
    claims = np.where(random.random(1500) < 0.25, random.exponential(100, 1500), 0) + 5 * risk
    table = pd.DataFrame({"risk": risk, "noise": random.normal(size=1500), "claims": claims})
    result = compare(table, "claims", "mae", candidates=HUBER | LINEAR)
    assert int(re.search(r"sum to (\d+)% of the true total", result.verdict)[1]) < 30
    alone = compare(table, "claims", "rmse", candidates=LINEAR)
    assert "true total" not in alone.verdict


def drifting(shifted):
    random = np.random.default_rng(0)
    x, day = random.uniform(0, 100, 1000), np.arange(1000)
    y = 100 + 5 * x + random.normal(0, 5, 1000) + shifted(day, random)
    table, split = pd.DataFrame({"day": day, "x": x, "y": y}), {"method": "time", "column": "day"}
    return compare(table, "y", "mae", candidates=HUBER, split=split)


def test_under_a_time_split_bias_is_judged_on_the_test_rows():
    outcome = drifting(lambda day, _: 0).outcome
    reported = ReportedModel.of(outcome)
    early = replace(reported, predicted=reported.predicted - 90 * (np.arange(1000) < 500))
    assert cautions(early, outcome.comparison) == []
    late = drifting(lambda day, _: 30 * (day >= 800))
    assert re.search("Bias: .*200 test rows.*too low", late.verdict)


def test_coverage_that_falls_short_is_flagged(skewed):
    noisier = drifting(lambda day, random: random.normal(0, 12, 1000) * (day >= 800))
    assert re.search("90% .*falls short", noisier.verdict)
    assert "falls short" in section(page_of(noisier), "trust")
    assert "falls short" not in skewed.verdict

    def is_flagged(rows, covered):
        return undercovers(Coverage(rows=rows, covered=covered, width=1, predictions=(0, 1)), 0.9)

    assert [is_flagged(146, 0.808), is_flagged(29, 0.517)] == [True, True]
    assert [is_flagged(10, 0.7), is_flagged(10**6, 0.895)] == [False, False]


@pytest.mark.parametrize(
    ("gates", "key"),
    [({"r2": {"min": 0.999}}, "selection.gates"), ({"mae": {"min": 50}}, "gates.mae")],
)
def test_when_nothing_ships_the_page_says_what_to_change(skewed, gates, key):
    result = skewed.select(gates=gates)
    assert result.verdict.startswith("Nothing shipped")
    assert key in result.verdict
    assert key in section(page_of(result), "next")


def test_under_a_pin_every_page_is_of_the_model_in_service(skewed):
    pinned = conclude(skewed.outcome.comparison, Selection(metric="rmse", pin=1), skewed.model)
    made = pages.render(pinned, None)
    assert pinned.decision.winner == "linear"
    assert json.loads(made["headline.json"])["best"] == "huber"
    assert ReportedModel.of(pinned).name == "huber"
    assert "huber?" in section(made["report.html"], "size")
    assert "huber scores" in made["summary.md"]
    assert [row[-1] for row in leaderboard(pinned).rows[:2]] == ["winner", "pinned"]


def test_a_forecast_is_told_in_its_own_terms():
    table = sales(periods=70, freq="D", season=7)
    forecast = {"horizon": 6, "known": ["price", "promo"]}
    result = compare(table, "units", "mae", forecast=forecast, candidates=HUBER)
    page = page_of(result)
    assert "model.forecast()" in section(page, "next")
    assert re.search(
        r"week 2021-\S+ · store s\d · item \d .*? step \d", section(page, "candidates")
    )
    assert "fitgate:" not in page


@pytest.mark.parametrize("times", [np.arange(3), pd.date_range("2024-01-01", periods=3)])
def test_a_forecast_of_one_step_is_drawn_on_the_value_that_it_hit(times):
    actual = pd.Series([1.0, 2, 3], times, name="units")
    forecasts = pd.DataFrame({"predicted": 3.0, "lower": 2.0, "upper": 9.0}, times[2:])
    paths = drawing.forecast("", actual, forecasts).paths
    points = {name: re.findall(r"(\d+) (\d+)", path) for name, path in paths.items()}
    assert points["predicted"] == points["actual"][-1:]
    assert points["band"][-1][1] == points["actual"][1][1]


def test_the_terminals_leaderboard_has_the_gap_and_fits_100_columns():
    table = skewed_table()
    result = compare(table.assign(price=table.price * 1000), "price", candidates=CANDIDATES)
    for metric in ("mae", "mape"):
        board = leaderboard(result.select(metric, gates={"r2": {"min": 0.7}}).outcome, narrow=True)
        assert "CV Gap" in board.header
        widths = [
            max(map(len, column)) + 2 for column in zip(board.header, *board.rows, strict=True)
        ]
        assert sum(widths) - 2 <= 100


def segments(values, errors, weights=None):
    return Grouping.of(values).segments(errors, weights)


def test_a_weak_label_is_never_folded_away():
    labels = np.concatenate([np.repeat(np.arange(30), 100), np.repeat(np.arange(30, 45), 6)])
    errors = np.random.default_rng(0).normal(size=len(labels)) + 8 * (labels >= 30)
    found = segments(pd.Series(labels).astype(str).astype("category"), errors)
    assert {part.label for part in found if part.is_weak} == set(map(str, range(30, 45)))
    assert found[0].mae == max(part.mae for part in found)
    assert not found[-1].is_weak


def test_a_weak_segment_is_found_in_a_column_that_the_model_ignores():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(1000, 4)), columns=list("abcd"))
    table["shop"] = random.choice(list("PQRST"), 1000)
    noise = random.normal(size=1000) * np.where(table.shop == "R", 5, 1)
    table["y"] = 5 * table[list("abcd")].sum(axis=1) + noise
    assert "Where shop is R " in section(page_of(compare(table, "y", candidates=LINEAR)), "weak")


def test_one_wild_row_makes_no_weak_segment_and_rounding_is_no_error():
    labels = pd.Series(np.repeat(list("abcd"), [300, 4, 4, 20])).astype("category")
    errors = np.random.default_rng(0).normal(size=328)
    errors[300], errors[304:308], errors[308:] = 40, 10, 4e-9
    found = {part.label: part for part in segments(labels, errors)}
    assert [label for label, part in found.items() if part.is_weak] == ["c"]
    assert (found["d"].mae, found["d"].is_biased) == (0, False)


def test_where_no_segment_is_weak_none_is_named(skewed):
    assert "weak? No segment is clearly weaker than the rest. " in section(page_of(skewed), "weak")


def test_a_yes_no_page_says_how_often_it_is_right():
    random = np.random.default_rng(0)
    x = random.normal(size=600)
    table = pd.DataFrame({"x": x, "left": np.where(random.logistic(size=600) < 2 * x - 1, 1, 0)})
    table["left"] = table.left.map({0: "no", 1: "yes"})
    result = compare(table, "left", candidates={"logistic": {"model": "logistic"}})
    test = result.predictions.query("part == 'test'")
    right, yes = ((test[result.winner] > 0.5) == test.actual).mean(), test.actual.mean()
    first = test.nlargest(24, result.winner).actual.mean()
    told = section(page_of(result), "size")
    assert re.search(rf'{right:.0%} right, .* always saying "no" gets {1 - yes:.0%}', told)
    assert f'{first:.0%} of the 24 rows that it ranks first are "yes", against {yes:.0%}' in told


def test_segments_count_every_row_once():
    errors = np.arange(100.0)
    numbers = pd.Series(errors).where(errors > 4)
    for values in (numbers, numbers.astype("category"), pd.to_datetime(numbers, unit="D")):
        found = segments(values, errors)
        assert sum(part.rows for part in found) == 100
        assert (found[-1].label, found[-1].rows, found[-1].mae) == ("(blank)", 5, 2)
    assert [part.label for part in segments(pd.Series([np.nan] * 100), errors)] == ["(blank)"]
    mostly_zero = segments(numbers.where(errors > 79, 0), errors)
    assert [part.label for part in mostly_zero] == ["up to 0", "above 0"]


def test_a_weight_counts_as_that_many_rows():
    errors, weights = np.array([1.0, -3] * 10), np.array([3.0, 1] * 10)
    (part,) = segments(pd.Series(np.zeros(20)), errors, weights)
    assert (part.mae, part.bias) == (1.5, 0)
    assert not is_biased(Actuals(np.full(20, 50.0), weights), 50 + errors)
    worst = worst_rows(pd.Series([0.0, 0]), errors[:2], 2, np.array([27.0, 1]))
    assert worst.share.to_dict() == pytest.approx({0: 0.75, 1: 0.25})


@pytest.mark.parametrize(
    "ends", [(0, 1), (-3e5, 8e5), (1e6, 1e6 + 4), (1e-9, 5e-9), (0, 1e30), (5, 5), (0, 0)]
)
def test_an_axis_has_a_few_labels_that_differ(ends):
    labels = [label for _, label in drawing.Axis.of("", np.array(ends), (0, 100)).ticks]
    assert 1 <= len(set(labels)) == len(labels) <= 7
    assert max(map(len, labels)) <= 9


@pytest.mark.slow
def test_the_page_stays_small_with_many_candidates():
    many = {f"ridge_{n}": {"model": "ridge", "params": {"alpha": n}} for n in range(1, 201)}
    page = page_of(compare(skewed_table(100), "price", candidates=many, split={"folds": 2}))
    assert page.count("<article") == 202
    assert len(page.encode()) < 2e6

import re

import numpy as np
import pandas as pd
from projects import skewed_table

from fitgate.judging.diagnosis import patterns, segments
from fitgate.report.templating import markdown

SECTIONS = ["verdict", "leaderboard", "ranks", "errors", "gap", "segments", "features", "data"]


def test_the_report_is_whole_in_order_and_needs_no_network(original):
    page = original.text("reports/report.html")
    assert re.findall(r'<section id="(\w+)"', page) == SECTIONS
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert original.report("data")["fingerprint"] in page
    features = page[page.index('id="features"') :]
    assert re.findall(r"<tr><td>(\w+)</td>", features)[0] == "size"


def test_the_worst_row_is_given_by_its_line_in_the_file_and_text_stays_text(here):
    table = skewed_table().assign(day=pd.date_range("2024-01-01", periods=400))
    table.loc[390, "price"] = 9000
    table = table.replace("EU", "<script>a</script>").rename(columns={"zone": "<b>区域</b>"})
    name = "<img src=x>|@all"
    split = {"method": "time", "column": "day"}
    project = here(table, candidates={name: {"model": "huber"}}, split=split)
    project.stages()
    page = project.text("reports/report.html")
    assert re.search(r"<tr><td>(\d+)</td><td>9,000</td>", page)[1] == "392"
    assert "Errors over time" in page
    assert "&lt;b&gt;区域" in page
    assert not re.search("<script|<b>区域|<img src=x", page + project.text("reports/summary.md"))


def test_markdown_shows_text_as_it_is():
    assert markdown("log_ridge") == "log_ridge"
    assert markdown("a|b\n*c* [d](e) <f>") == r"a\|b \*c\* \[d\](e) &lt;f&gt;"
    assert "@all" not in markdown("@all")


def test_a_harmful_pattern_is_named_only_where_there_is_one():
    actual, noise = np.linspace(10, 100, 500), np.random.default_rng(0).normal(size=500)

    def named(predicted, train_mae=1):
        return [sentence.split(":")[0] for sentence in patterns(actual, predicted, train_mae, 1)]

    assert named(actual + noise) == []
    assert named(actual + noise + 1) == ["Bias"]
    assert named(actual * (1 + noise / 10)) == ["Errors grow with size"]
    assert named(actual + noise, train_mae=0.1) == ["Overfitting"]


def test_segments_count_every_row_once():
    errors = np.arange(100.0)
    numbers = pd.Series(errors).where(errors > 4)
    for values in (numbers, numbers.astype("category"), pd.to_datetime(numbers, unit="D")):
        found = segments(values, errors)
        assert sum(part.rows for part in found) == 100
        assert (found[-1].label, found[-1].rows, found[-1].mae) == ("(blank)", 5, 2)

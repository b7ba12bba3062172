"""A decision on a large table, which is made from summaries and a sample."""

import numpy as np
import pandas as pd
import pytest
from projects import skewed_table

import fitgate
from fitgate.evaluation.comparison import SAMPLE_ROWS
from fitgate.report.worst_rows import worst_rows

ROWS, WRONG = SAMPLE_ROWS + 50_000, [7, 70_007, 140_007]
CANDIDATES = {"linear": {"model": "linear"}, "huber": {"model": "huber"}}
SAME_BYTES = ["models/shipped/MLmodel", "reports/predictions.csv", "reports/headline.json"]


def large_table():
    table = skewed_table(ROWS)
    table.loc[WRONG, "price"] += [900, 800, 700]
    return table


def test_a_change_of_metric_reads_no_row_and_ships_what_every_row_gives(here, tmp_path):
    project = here(large_table(), candidates=CANDIDATES, split={"folds": 2})
    project.stages()
    project.edit(selection={"metric": "rmse", "champion": "not_worse", "tolerance": 0.5})
    twin = project.copy(tmp_path / "twin")

    for path in [project.path / "data/clean/rows.parquet", *project.path.rglob("predictions.npz")]:
        path.write_bytes(b"")
    project.stages("select")
    assert project.shipped[0] == "linear"
    page = project.text("reports/report.html")
    assert all(f"line {row + 2:,}" in page or f"line {row + 2}" in page for row in WRONG)

    (twin.path / "data/summaries.npz").unlink()
    twin.stages("select")
    assert [twin.text(name) for name in SAME_BYTES] == [project.text(name) for name in SAME_BYTES]
    assert twin.report("selection")["checks"] == project.report("selection")["checks"]


def test_scores_and_worst_rows_are_of_all_rows_and_plots_of_a_sample(tmp_path):
    table = large_table()
    table["price"] = (table["price"] > 700).map({True: "yes", False: "no"})
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(ROWS) // 200, "D")
    split = {"method": "time", "column": "day", "folds": 2, "test_size": 0.01}
    result = fitgate.compare(
        table, "price", candidates={"linear": {"model": "linear"}}, split=split
    )
    comparison, held_out = result.outcome.comparison, result.predictions
    errors = (held_out["linear"] - held_out["actual"]).abs()
    assert comparison.pooled_scores("linear")["mae"] == pytest.approx(errors.mean())
    worst = [abs(row["error"]) for row in worst_rows(comparison, "linear")]
    assert worst == pytest.approx(errors.nlargest(10).tolist())

    sample = comparison.sample
    assert len(sample.dataset.rows) == pytest.approx(SAMPLE_ROWS, rel=0.02)
    assert len(sample.dataset.split.test) == len(comparison.dataset.split.test)
    drawn = pd.Series(sample.held_out("linear"), sample.dataset.rows.index - 1).dropna()
    assert drawn.tolist() == held_out["linear"].loc[drawn.index].tolist()
    result.report(tmp_path / "report.html")
    assert "From a random sample of" in (tmp_path / "report.html").read_text(encoding="utf-8")

"""A forecast project from `init` on, with real DVC."""

import io
from functools import partial

import pandas as pd
import pytest
from projects import Project, run, stages_run
from series import sales

pytestmark = pytest.mark.slow
TABLE = sales(2, 3, 64, "MS", 12).rename(columns={"week": "month"})
MONTHS = TABLE.month.unique()


def months(start, stop):
    return TABLE[TABLE.month.isin(MONTHS[start:stop])]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forecast")
    months(0, 56).to_csv(folder / "table.csv", index=False)
    options = ["--horizon", 4, "--effort", "quick", "--set", "forecast.known=[promo]"]
    said = run(
        "fitgate", "init", "table.csv", "--target", "units", "--dir", "p", *options, cwd=folder
    )
    project = Project(folder / "p")
    TABLE[["store", "item", "month", "promo"]].to_csv(project.path / "plans.csv", index=False)
    project.repro()
    return project, " ".join(said.split())


def forecast(project, *options):
    said = project.run("fitgate", "forecast", "--future", "plans.csv", "-o", "out.csv", *options)
    return pd.read_csv(io.StringIO(project.text("out.csv")), parse_dates=["month"]), said


def test_init_says_and_writes_what_it_guessed(made):
    project, said = made
    assert '6 series by "store", "item" along "month": a value every month' in said
    guessed = {"time": "month", "series": ["store", "item"], "season": 12, "known": ["promo"]}
    assert guessed.items() <= project.params["forecast"].items()


def test_forecast_writes_the_next_periods_in_each_format(made):
    project, _ = made
    written, _ = forecast(project)
    assert len(written.merge(months(56, 60))) == len(written) == 24
    readers = {
        "out.parquet": pd.read_parquet,
        "out.xlsx": partial(pd.read_excel, engine="calamine"),
    }
    for name, read in readers.items():
        project.run("fitgate", "forecast", "--future", "plans.csv", "-o", name)
        pd.testing.assert_frame_equal(read(project.path / name), written, check_dtype=False)
    assert "--future" in project.run("fitgate", "forecast", ok=False)
    assert "fitgate forecast" in project.run("fitgate", "predict", "data/raw/table.csv", ok=False)


def test_newer_history_is_used_whether_given_or_in_a_project_that_kept_its_model(made, tmp_path):
    project = made[0].copy(tmp_path / "copy")
    months(56, 60).to_csv(project.path / "newer.csv", index=False)
    given, _ = forecast(project, "--history", "newer.csv")
    assert set(given.month) == set(MONTHS[60:])
    project.write_table(months(0, 60))
    project.edit(selection={"pin": project.shipped[1]})
    project.repro()
    kept, said = forecast(project)
    pd.testing.assert_frame_equal(kept, given)
    assert "earlier table" in said

    rows = months(0, 60)
    project.write_table(
        rows.assign(units=rows.units.mask(rows.month >= MONTHS[58], rows.units * 1000))
    )
    project.repro()
    own, said = forecast(project)
    assert own.equals(forecast(project, "--model", "models/shipped")[0])
    assert "the gate refuses today's table" in said
    refused = project.run("fitgate", "forecast", "--history", "data/raw/table.csv", ok=False)
    assert "rows that the gate refuses" in refused
    assert forecast(project, "--history", "newer.csv")[0].equals(given)


def test_an_edit_of_the_section_is_never_passed_over(made, tmp_path):
    project = made[0].copy(tmp_path / "copy")
    project.edit(selection={"metric": "wape", "champion": "ignore"})
    project.repro()  # DVC also notices the move, and the keys' new order.
    project.edit(selection={"metric": "rmse"})
    assert stages_run(project.repro()) == ["select"]
    project.edit(forecast={"horizon": 2})
    assert stages_run(project.repro())[0] == "clean"
    assert len(forecast(project)[0]) == 12

    pipeline = project.text("dvc.yaml").replace("split, forecast]", "split]")
    (project.path / "dvc.yaml").write_text(pipeline)
    project.edit(forecast={"horizon": 3})
    assert "`params` lacks forecast" in project.repro(ok=False)

"""No file that a user asks for takes the place of a table, a setting, code or a model."""

import os
from pathlib import Path

import pytest

from fitgate.cli import cli
from fitgate.project.outputs import refuse_harm
from fitgate.runtime.errors import FitgateError

FILES = ["dvc.yaml", "dvc.lock", "requirements.txt", "src/rates.csv", "data/raw/plans.csv"]
FILES += [
    "data/clean/rows.parquet",
    "reports/history.json",
    "models/shipped/MLmodel",
    ".dvc/cache/a",
]


@pytest.fixture
def made(tmp_path, monkeypatch):
    def make(table, *files):
        for name in (*FILES, *files):
            (tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "project" / name).touch()
        monkeypatch.chdir(tmp_path / "project")
        Path("params.yaml").write_text(f"data: {{path: '{table}', misspelt: 1}}")

    return make


def is_refused(output, *inputs):
    try:
        refuse_harm(Path(output), map(Path, inputs))
    except FitgateError:
        return True
    return False


def test_a_projects_own_files_are_refused_from_inside_and_outside(made, monkeypatch):
    made("data/raw/t.csv", "data/raw/t.csv", "out.csv", "reports/out.csv", "models/out.csv")
    own = [*FILES, "params.yaml", "data/raw/t.csv", "src/../data/raw/t.csv", "models/shipped/a.csv"]
    free = ["out.csv", "reports/out.csv", "models/out.csv", "data/raw/new.csv", "../out.csv"]
    assert [name for name in own + free if is_refused(name)] == own
    monkeypatch.chdir("..")
    assert [name for name in own + free if is_refused(f"project/{name}")] == own


@pytest.mark.parametrize(
    ("table", "refused"),
    [
        ("../sales/1.csv", ["1.csv"]),
        ("../sales", ["1.csv", "2.csv", "2.xlsx", "old/3.csv"]),
        ("../sales/*.csv", ["1.csv", "2.csv"]),
        ("../sales/**/*.csv", ["1.csv", "2.csv", "old/3.csv"]),
    ],
)
def test_no_file_replaces_or_joins_a_table_wherever_that_is(made, table, refused):
    made(table, "../sales/1.csv")
    names = ["1.csv", "2.csv", "2.xlsx", "old/3.csv", "../out.csv"]
    assert [name for name in names if is_refused(f"../sales/{name}")] == refused


@pytest.mark.skipif(os.name == "nt", reason="It needs links.")
def test_a_link_or_an_input_is_known_as_the_file_that_it_is(made):
    made("data/raw/t.csv", "data/raw/t.csv", "new/a.csv", "../shared.csv")
    Path("link.csv").symlink_to("data/raw/t.csv")
    Path("data/raw/shared.csv").symlink_to("../../../shared.csv")
    assert [is_refused("link.csv"), is_refused("data/raw/shared.csv")] == [True, True]
    assert [is_refused("new/a.csv", "new"), is_refused("new/a.csv")] == [True, False]


def test_predict_leaves_the_table_as_it_is(project, monkeypatch):
    monkeypatch.chdir(project.path)
    table = project.text("data/raw/table.csv")
    Path("new.csv").write_text("size,rooms,zone\n50,2,EU\n")
    for output in ("data/raw/table.csv", "new.csv"):
        with pytest.raises(FitgateError, match="nothing was written"):
            cli(["predict", "new.csv", "-o", output], standalone_mode=False)
    assert project.text("data/raw/table.csv") == table

import re

import pandas as pd
import pytest
from projects import Project, call, run, skewed_table

from fitgate.cli import cli
from fitgate.config import load_params
from fitgate.proposal import propose
from fitgate.runtime.errors import FitgateError

ODD = ["no", "a: b #c", "${price}", "größe [m²]", 'say "hi"', "2024-01-01", "010"]


@pytest.fixture
def start(tmp_path):
    def initialised(table, folder="sales"):
        table.to_csv(tmp_path / "table.csv", index=False)
        arguments = [
            "init",
            tmp_path / "table.csv",
            "--target",
            "Price",
            "--dir",
            tmp_path / folder,
        ]
        cli(list(map(str, arguments)), standalone_mode=False)
        return load_params(tmp_path / folder / "params.yaml")

    return initialised


def test_guesses_are_shown_and_written_down(start, capsys):
    table = skewed_table().assign(row_id=range(400), day=pd.date_range("2024-01-01", periods=400))
    params = start(table)
    assert (params.data.target, params.data.drop) == ("price", ("row_id",))
    assert params.data.types == {
        "size": "number",
        "rooms": "number",
        "zone": "category",
        "day": "date",
    }
    assert (params.split.method, params.split.column) == ("time", "day")
    assert re.search(r"row_id.*\ban id\b", capsys.readouterr().out)


@pytest.mark.parametrize(("lowest", "transform"), [(5, "log"), (0, "log1p"), (-5, None)])
def test_a_log_target_is_proposed_only_where_it_can_work(lowest, transform):
    table = skewed_table()
    table["price"] += lowest - table.price.min()
    params = propose({"data": {"target": "price"}}, table, "default", "test").params
    assert {c.target_transform for c in params.candidates.values()} == {None, transform}


def test_a_plain_marker_of_missing_values_is_taken_and_a_doubtful_one_is_named(start, capsys):
    table = skewed_table().assign(depth=lambda t: t["size"] % 7)
    table.loc[::20, ["size", "depth"]] = -999, -50
    assert start(table).data.missing == ("-999",)
    assert re.search('-50 .*"depth"', capsys.readouterr().err)


def test_nothing_is_overwritten(start, tmp_path):
    own = {"README.md": "Mine.", "requirements.txt": "torch\n", ".gitignore": "secret"}
    (tmp_path / "sales").mkdir()
    for name, text in own.items():
        (tmp_path / "sales" / name).write_text(text)
    start(skewed_table())
    for name, text in own.items():
        assert (tmp_path / "sales" / name).read_text().startswith(text)
    assert "requirements-fitgate.txt" in (tmp_path / "sales/dvc.yaml").read_text()
    with pytest.raises(FitgateError, match="init overwrites nothing"):
        start(skewed_table())


def test_odd_names_and_paths_go_from_init_to_a_verdict_with_the_default_candidates(tmp_path):
    table = skewed_table(120)
    table = table.assign(**{name: table.index % (i + 2) for i, name in enumerate(ODD)})
    table.rename(columns={"price": "цена, $"}).to_excel(tmp_path / "my $ales.xlsx", index=False)
    run("git", "init", "--quiet", cwd=tmp_path)  # The project is a folder in another repository.
    options = ["--target", "цена, $", "--dir", "дом 1%"]
    call("init", "my $ales.xlsx", *options, cwd=tmp_path)
    project = Project(tmp_path / "дом 1%")
    fewer_fits = project.text("params.yaml").replace("folds: 5", "folds: 2")
    (project.path / "params.yaml").write_text(fewer_fits, encoding="utf-8")
    project.repro(FITGATE_JOBS="2")
    assert list(project.report("data")["features"]) == ["size", "rooms", "zone", *ODD]
    assert project.report("selection")["failed"] == {}
    assert project.report("selection")["shipped"]
    assert project.stale() == []


def test_a_folder_that_github_would_take_for_an_expression_is_refused(tmp_path):
    run("git", "init", "--quiet", cwd=tmp_path)
    skewed_table().to_csv(tmp_path / "table.csv", index=False)
    options = ["--target", "price", "--dir", "${{ x }}"]
    assert "Rename that folder" in call("init", "table.csv", *options, cwd=tmp_path, ok=False)
    assert not (tmp_path / ".github").exists()

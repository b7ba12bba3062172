"""The promise of privacy as a property: a planted row leaves no trace in what is handed on."""

import json

import numpy as np
import pandas as pd
import pytest
from planted import PERSON, contents, files_under, planted, staff, traces
from projects import Project, call
from samples import QUICK_MODELS

import fitgate
from fitgate.model.packing import pack
from fitgate.project.pipeline import STAGES

EVERY_MODEL = QUICK_MODELS | {
    "log_kernel": {"model": "kernel", "target_transform": "log", "params": {"steps": 5}},
    "deep_boost": {
        "model": "lightgbm",
        "params": {"num_leaves": 1000, "objective": "tweedie", "num_iterations": 5},
    },
}
LINEAR = {"linear": {"model": "linear"}}
FEW = LINEAR | {"boost": EVERY_MODEL["lightgbm"]}
DATA = {"id": "badge", "types": {"note": "text", "parking": "number"}}
BY_TIME = {"method": "time", "column": "review", "folds": 2}
# The same person, with every cell that is far out further out still.
FURTHER = {"years": 91234.5, "balance": -9e8, "children": 55_555, "bonus": 7e6, "parking": 4e4}
FURTHER |= {"hired": "1850-02-03", "salary": 3.3e9}
SPLITS = {"random": ({"method": "stable", "column": "badge"}, "2071-11-23")}
SPLITS |= {"time": (BY_TIME, "1931-05-18")}


def models_of(table, candidates, split):
    types = {name: kind for name, kind in DATA["types"].items() if name in table}
    data = (DATA if split == BY_TIME else {}) | {"types": types}
    outcome = fitgate.compare(
        table, "salary", candidates=candidates, data=data, split=split | {"folds": 2}
    ).outcome
    return {n: pack(outcome.comparison, n, "all_rows", outcome.selection) for n in candidates}


@pytest.mark.parametrize(("split", "review"), SPLITS.values(), ids=SPLITS)
@pytest.mark.parametrize(
    ("candidates", "dropped"), [(EVERY_MODEL, ["note"]), (FEW, [])], ids=["every model", "text"]
)
def test_no_model_holds_a_cell_or_depends_on_how_far_out_it_is(candidates, dropped, split, review):
    """What does not depend on a cell cannot be solved for it, by any means.

    Every model gets the same encoding of text, which is slow to fit, so only two have the note.
    """
    first = models_of(planted(staff(), review=review).drop(columns=dropped), candidates, split)
    other = review.replace("2071", "2150").replace("1931", "1880")
    further = planted(staff(), review=other, **FURTHER).drop(columns=dropped)
    second = models_of(further, candidates, split)
    for name, model in first.items():
        assert traces(model.data, person=PERSON | {"review": review}) == [], name
        assert without_hashes(model) == without_hashes(second[name]), name


def without_hashes(model):
    """All that a model stores, but for hashes, which change with any cell."""
    card = model.card.model_dump(exclude={"fingerprint", "fit", "data", "checksums", "members"})
    hashes = {"digest", "sketch", "blocks", "salt"}
    hashed = ("card.json", "track_record.json", "checksums.npz")
    files = [contents(content) for name, content in model.data.items() if name not in hashed]
    return repr([card | {"spread": None}, model.track_record.model_dump(exclude=hashes), files])


def test_two_models_that_differ_by_one_ordinary_row_do_not_give_its_cells_by_their_means():
    table = staff(401).drop(columns="note")
    before, after = (
        models_of(rows, {"kernel": EVERY_MODEL["kernel"]}, BY_TIME)["kernel"]
        for rows in (table[:-1], table)
    )

    def sums(model):
        learner, rows = model.core._members[0][0], model.card.rows
        balance = next(block.part for block in learner.encoder.blocks if block.name == "balance")
        points = model.profile.columns["balance"].numbers
        return rows * np.array([balance.scale.mean, points.mean(), learner.model.centre])

    cells = table[["balance", "balance", "salary"]]
    assert (np.abs(sums(after) - sums(before) - cells.iloc[-1]) > cells.std() / 20).all()


def test_two_models_checksums_do_not_differ_by_one_rows_hash():
    table = staff(410)
    before, after = (
        models_of(rows, LINEAR, {"method": "stable", "column": "badge"})
        for rows in (table[:-1], table)
    )
    sums = [contents(models["linear"].data["checksums.npz"])[1] for models in (before, after)]
    assert len(sums[0]) == len(sums[1]) == 25
    assert not set(sums[0]) & set(sums[1])
    sketches = [models["linear"].track_record.sketch for models in (before, after)]
    assert np.abs(np.subtract(*sketches)).max() > 1


@pytest.mark.parametrize(("split", "review"), SPLITS.values(), ids=SPLITS)
def test_pythons_page_and_saved_model_show_no_cell_but_target_and_id(tmp_path, split, review):
    segments = {"segments": [name for name in PERSON if name not in ("note", "salary")]}
    split = split if split == BY_TIME else {"method": "random", "folds": 2}
    table = planted(staff(), review=review)
    result = fitgate.compare(
        table, "salary", candidates=FEW, data=DATA, split=split, evaluate=segments
    )
    result.report(tmp_path / "page.html")
    pack(result.outcome.comparison, "boost", "all_rows", result.outcome.selection).save(
        tmp_path / "model"
    )
    person = PERSON | {"review": review}
    assert traces(files_under(tmp_path / "model"), person=person) == []
    assert traces(files_under(tmp_path, ["page.html"]), ("salary", "badge"), person) == []
    assert any("Quillfeather" in notice for notice in result.notices)


def test_a_label_or_a_period_of_one_new_row_is_not_among_the_findings():
    settings = {"data": DATA, "split": BY_TIME, "evaluate": {"segments": ["team"]}}
    model = fitgate.compare(staff(), "salary", candidates=LINEAR, **settings).model
    new = staff(200, 1, "2021-02-10").query("team != 'legal'")
    lone = new.iloc[[-1]].assign(team="legal", review="2021-11-23")
    found = model.monitor(pd.concat([new, lone]))
    assert {part.label for part in found.segments["team"]} == {'"sales"', '"support"'}
    assert sum(part.rows for part in found.periods) == len(new) + 1
    assert "2021-11" not in json.dumps(found.to_dict())


def test_a_model_knows_its_first_and_last_rows_again_without_holding_their_times():
    old = planted(staff(), review="1931-05-18")
    model = fitgate.compare(old, "salary", candidates=LINEAR, data=DATA, split=BY_TIME).model
    assert model.track_record.last < pd.Timestamp(old.review.max()).timestamp()
    grown = pd.concat([old, staff(60, 1, "2021-02-10")])
    assert model.monitor(grown).set_aside == len(old)
    settings = {"candidates": LINEAR, "data": DATA, "split": BY_TIME, "champion": model}
    retrained = fitgate.compare(grown, "salary", **settings)
    assert retrained.shipped
    assert retrained.outcome.data.is_old.tolist() == [True] * len(old) + [False] * 60
    assert not fitgate.compare(old[:-1], "salary", **settings).shipped


def test_a_librarys_error_is_stored_without_the_label_that_it_quotes():
    from sklearn.dummy import DummyRegressor

    class Fussy(DummyRegressor):
        def fit(self, x, y):
            raise ValueError(f"Found unknown categories [{PERSON['team']!r}] in 'team'")

    candidates = {"huber": {"model": "huber"}, "fussy": Fussy()}
    candidates["log"] = {"model": "linear", "target_transform": "log"}
    table = planted(staff(), salary=-31415.92)
    result = fitgate.compare(table, "salary", candidates=candidates, data=DATA, split={"folds": 2})
    failures = result.outcome.comparison.failures
    assert failures["fussy"].startswith("ValueError: Found unknown categories ['…'] in 'team'")
    assert failures["log"] == "target_transform log cannot take a negative target."


def test_a_project_hands_on_no_cell_when_it_ships_monitors_refuses_or_stops(tmp_path):
    old = planted(staff(), review="2020-07-19", salary=987654.32)
    old.to_csv(tmp_path / "table.csv", index=False)
    told = call("init", "table.csv", "--target", "salary", "--dir", "hr", cwd=tmp_path)
    project = Project(tmp_path / "hr")
    project.edit(candidates=FEW, data=DATA, split=BY_TIME)

    def found():
        """A score tells the size of a miss, and a page may show a target and an id."""
        project.run("git", "add", "--all")
        names = project.run("git", "ls-files", ":!data/raw").splitlines()  # But the table itself.
        files = files_under(project.path, [*names, "mlflow.db"])
        for folder in ("mlruns", "reports", "models/shipped"):
            files |= {f"{folder}/{n}": c for n, c in files_under(project.path / folder).items()}
        del files["reports/scores.json"]  # A working file, which DVC keeps.
        pages = {n: files.pop(n) for n in list(files) if n.endswith((".html", "predictions.csv"))}
        person = PERSON | {"salary": 987654.32}
        return traces(files, person=person) + traces(pages, ("salary", "badge"), person)

    told += "".join(project.call("stage", name) for name in STAGES)
    project.record()
    assert "Quillfeather" in told
    (shipment,) = project.report("history")["shipments"]
    assert shipment["scores"]["cv"] == project.report("metrics")[shipment["candidate"]]["cv"]
    assert found() == []

    new = planted(staff(100, 1, "2021-02-10"), 50, salary=987654.32)
    new.to_csv(tmp_path / "new.csv", index=False)
    told = project.call("monitor", tmp_path / "new.csv", ok=False)
    assert "Action: mend" in told
    assert "Quillfeather" in told
    assert list(project.path.glob("mlruns/**/001-new.json"))
    assert found() == []

    project.write_table(pd.concat([old, new]))
    with pytest.raises(fitgate.FitgateError):
        project.stages()
    assert project.report("selection")["action"] == "stop"
    assert found() == []

    project.write_table(planted(staff(), salary="ask Quillfeather"))
    assert "Quillfeather" in project.call("stage", "clean", ok=False)
    assert "No verdict" in project.text("reports/report.html")
    assert found() == []

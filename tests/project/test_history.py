"""The record of what has shipped, when the alias moves, and going back."""

from datetime import UTC, datetime

import pytest
from projects import CANDIDATES, NO_WORSE, skewed_table

from fitgate.cli import cli, console
from fitgate.project.history import Ledger
from fitgate.project.records import Entry
from fitgate.project.rollback import rollback
from fitgate.runtime.errors import FitgateError
from fitgate.tracking.notes import markdown

LINEAR = {"linear": CANDIDATES["linear"]}


def ledger_of(*shipments, start=None):
    """A record of models, each given by its id, its version and its day."""
    ledger = start or Ledger({})
    for model, version, day in shipments:
        unknown = dict.fromkeys(["commit", "metric", "data", "rows"])
        told = {"candidate": "c", "date": "", "scores": {}, "reason": "", **unknown}
        entry = Entry(fingerprint=model, version=version, **told)
        ledger = ledger.append(entry, datetime(2026, 1, day, tzinfo=UTC))
    return ledger


def test_two_branches_records_merge_in_order_of_time_and_no_number_names_two_models():
    base = ledger_of(("a", 1, 1))
    ours, theirs = (
        ledger_of(("b", 2, 2), ("d", 3, 5), start=base),
        ledger_of(("c", 2, 3), start=base),
    )
    merged = Ledger(theirs.files | ours.files)
    listed = [(shipment.fingerprint, shipment.version) for shipment in merged.shipments]
    assert listed == [("a", 1), ("b", None), ("c", None), ("d", 3)]


def test_a_clock_that_is_behind_does_not_bring_back_an_earlier_champion():
    assert ledger_of(("b", 1, 9), ("a", 2, 1)).last.fingerprint == "a"


def versions(project):
    found = project.client.search_model_versions(f"name = '{project.name}'")
    return sorted(found, key=lambda version: int(version.version))


def test_a_candidate_that_the_blend_does_not_use_makes_no_version(here):
    table = skewed_table()
    table["price"] = 5 * table["size"] + 200 * (table.rooms == 3) + table.price / 20
    members = LINEAR | {"tree": {"model": "tree", "params": {"max_depth": 4}}}
    blend = {"blend": {"model": "blend"}}
    project = here(table, candidates=members | blend)
    project.stages()
    first = project.shipped
    assert first[0] == "blend"

    useless = {"flat": {"model": "ridge", "params": {"alpha": 1e9}}}
    project.edit(candidates=members | useless | blend)
    project.stages("train", "evaluate", "select")
    assert (project.shipped, project.report("selection")["state"]) == (first, "stayed")
    assert len(versions(project)) == len(project.report("history")["shipments"]) == 1


def test_what_monitoring_found_stays_with_the_fit_when_a_gate_is_edited(project):
    def monitor(rows, name, ok):
        rows.to_csv(project.path / name, index=False)
        project.call("monitor", name, ok=ok)

    new = skewed_table(seed=1)
    monitor(new.assign(size=new["size"] * 1000), "broken.csv", ok=False)
    project.edit(selection={"gates": {"r2": {"min": 0.1}}})
    project.stages("select")
    assert [version.tags["monitor_action"] for version in versions(project)] == ["mend", "mend"]

    monitor(new, "sound.csv", ok=True)
    assert [version.tags["monitor_action"] for version in versions(project)] == ["none", "none"]
    assert len([run for run in project.runs() if "monitored" in run.data.tags]) == 1


def test_the_registry_shows_a_model_that_was_forced_through(project):
    project.edit(candidates={"tree": CANDIDATES["tree"]})
    with pytest.raises(FitgateError):
        project.stages("train", "evaluate", "select")
    refused = " ".join(project.report("selection")["verdict"]).partition("accept: ")[2][1:17]
    project.edit(selection={"accept": refused})
    project.stages("select")
    assert [version.tags.get("accepted") for version in versions(project)] == [None, "true"]
    (check,) = [c for c in project.report("selection")["checks"] if c["status"] == "accepted"]
    assert check["name"] == NO_WORSE
    assert markdown(check["detail"]) in project.champion.description


def test_runs_from_before_the_first_commit_get_it_later(project):
    commit = project.run("git", "rev-parse", "HEAD").strip()
    assert "commit" not in project.champion.tags
    project.call("sync")
    assert {run.data.tags["mlflow.source.git.commit"] for run in project.runs()} == {commit}
    assert project.champion.tags["commit"] == commit


def test_each_rollback_goes_further_back_and_reads_no_table(here, capsys):
    project, ids = here(skewed_table(), selection={"champion": "ignore"}), []
    project.stages("clean", "split", "train", "evaluate")
    with pytest.raises(FitgateError, match="Nothing has shipped"):
        rollback(None, console)
    for name in CANDIDATES:
        project.edit(selection={"candidate": name})
        project.stages("select")
        ids.append(project.shipped[1])
    (project.path / "data").rename(project.path / "gone")

    for name, model in [("huber", ids[1]), ("linear", ids[0])]:
        rollback(None, console)
        project.assert_in_agreement(name)
        assert project.params["selection"]["pin"] == model
        assert project.report("headline")["best"] == name
        assert [run.info.run_name for run in project.runs() if "champion" in run.data.tags] == [
            name
        ]
    with pytest.raises(FitgateError, match="is the first model"):
        rollback(None, console)
    with pytest.raises(FitgateError, match="no model's id or version"):
        rollback("7", console)
    for name, given in [("tree", "v3"), ("huber", ids[1]), ("linear", "1")]:
        rollback(given, console)
        project.assert_in_agreement(name)
    assert "Shipped" not in project.text("reports/summary.md")

    capsys.readouterr()
    cli(["history"], standalone_mode=False)
    assert capsys.readouterr().out.splitlines()[-1].startswith("v1 (in service)")
    (project.path / "gone").rename(project.path / "data")
    project.stages("select")
    project.assert_in_agreement("linear")

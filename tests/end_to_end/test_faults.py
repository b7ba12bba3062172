"""After each fault, one more `dvc repro` gives the result of an undisturbed run."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from projects import CANDIDATES, EVERYONE, SABOTAGE, Project, fitted, stages_run

from fitgate.runtime.records import FORMAT

pytestmark = pytest.mark.slow


def interrupt(project, signal, before):
    return project.repro(
        ok=False, FITGATE_JOBS="2", PYTHONPATH=str(SABOTAGE), SABOTAGE=f"{signal} {before}"
    )


def assert_loads(project, model):
    script = f"import mlflow, pandas; m = mlflow.pyfunc.load_model({model!r}); "
    script += "print(len(m.predict(pandas.read_csv('data/raw/table.csv'))))"
    assert project.run(sys.executable, "-c", script).splitlines()[-1] == "400"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("signal", ["SIGKILL", "SIGINT"])
def test_a_first_run_that_is_stopped_again_and_again_refits_nothing(original, tmp_path, signal):
    project, outputs = original.clone(tmp_path / "clone"), []
    moments = [r"reading\.json", r"index\.json", r"mlflow\.db", "MLmodel", r"\.html"]
    for moment in moments:
        outputs.append(interrupt(project, signal, moment))
    outputs.append(project.repro())
    assert fitted("".join(outputs)) == EVERYONE
    project.assert_undisturbed(original)


@pytest.mark.parametrize("moment", [r"shipped.*card\.json", "shipped/MLmodel", r"selection\.json"])
def test_a_kill_during_the_swap_leaves_a_whole_model(project, original, moment):
    project.edit(selection={"metric": "rmse"})
    interrupt(project, "SIGKILL", moment)
    assert_loads(project, "models/shipped")
    project.repro()
    project.assert_in_agreement("linear")
    project.assert_undisturbed(original)


def test_a_run_left_half_logged_is_completed(project, original):
    (project.path / "reports/report.html").unlink()
    project.client.update_run(project.runs()[0].info.run_id, "RUNNING")
    project.repro()
    project.assert_undisturbed(original)


@pytest.mark.parametrize(("kilobytes", "message"), [(2, "File too large"), (60, "disk I/O error")])
def test_a_write_that_fails_loses_nothing(project, original, kilobytes, message):
    project.run("fitgate", "sync")
    project.edit(selection={"metric": "rmse"})
    assert message in project.run(
        "bash", "-c", f"ulimit -f {kilobytes}; fitgate stage select", ok=False
    )
    assert_loads(project, "models:/shop@champion")
    assert_loads(project, "models/shipped")
    project.repro()
    project.assert_undisturbed(original)


def test_a_truncated_cache_entry_is_refitted_alone(project, original):
    index = json.loads(project.text("models/candidates/index.json"))
    damaged = (
        project.path / "models/candidates" / index["candidates"]["tree"]["fit"] / "tested.0.model"
    )
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert fitted(project.repro()) == ["tree"]
    project.assert_undisturbed(original)


def test_a_worker_that_is_killed_is_an_error_and_not_a_lost_candidate(project, tmp_path):
    shutil.copy(SABOTAGE / "fragile.py", project.path / "src")
    project.edit(candidates=CANDIDATES | {"fragile": {"model": "fragile.Fragile"}})
    (tmp_path / "fuse").touch()
    workers = {"FITGATE_JOBS": "2", "FUSE": str(tmp_path / "fuse")}
    assert "A worker died" in project.repro(ok=False, **workers)
    assert fitted(project.repro(**workers)) == ["fragile"]
    scores = project.report("metrics")
    assert scores["fragile"]["cv"] == pytest.approx(scores["linear"]["cv"])


def test_two_runs_at_once_share_a_new_store(original, tmp_path):
    uri = f"sqlite:///{tmp_path / 'team/store.db'}"
    clones = [Project(original.clone(tmp_path / name).path, uri) for name in "ab"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda clone: clone.repro(MLFLOW_TRACKING_URI=uri), clones))
    for clone in clones:
        clone.assert_undisturbed(original)
    assert len(clones[0].client.search_model_versions()) == 1


def test_a_copy_never_writes_into_the_original_and_survives_a_move(original, tmp_path):
    before = contents(original.path)
    copy = original.copy(tmp_path / "copy")
    copy.edit(selection={"metric": "rmse"})
    copy.repro()
    assert contents(original.path) == before

    moved = Project(copy.path.rename(tmp_path / "новая папка 2"))
    assert stages_run(moved.repro()) == ["select"]
    moved.assert_undisturbed(original)
    assert_loads(moved, "models:/shop@champion")
    assert not copy.path.exists()


def delete_run(project):
    project.client.delete_run(project.runs()[0].info.run_id)


def delete_experiment(project):
    project.client.delete_experiment(project.runs()[0].info.experiment_id)


SYNC, REPRO = ("fitgate", "sync"), ("dvc", "repro")
LOSSES = {
    "mlflow.db": (lambda project: (project.path / "mlflow.db").unlink(), SYNC),
    "mlruns": (lambda project: shutil.rmtree(project.path / "mlruns"), REPRO),
    "a run": (delete_run, SYNC),
    "the experiment": (delete_experiment, SYNC),
    "the registered model": (lambda project: project.client.delete_registered_model("shop"), SYNC),
    "models/shipped": (lambda project: shutil.rmtree(project.path / "models/shipped"), REPRO),
}


@pytest.mark.parametrize(("lose", "command"), LOSSES.values(), ids=LOSSES)
def test_what_is_deleted_comes_back_without_a_fit(project, original, lose, command):
    lose(project)
    assert fitted(project.run(*command)) == []
    project.assert_undisturbed(original)
    assert project.champion.source.startswith(project.path.as_uri())
    assert_loads(project, "models:/shop@champion")


def test_other_experiments_are_left_alone(project):
    client = project.client
    other = client.create_experiment("mine", "/elsewhere/mlruns/7")
    run = client.create_run(other, tags={"winner": "true"})
    before = client.get_experiment(other).__dict__, client.get_run(run.info.run_id).to_dictionary()
    project.edit(selection={"metric": "rmse"})
    project.repro()
    assert client.get_experiment(other).__dict__ == before[0]
    assert client.get_run(run.info.run_id).to_dictionary() == before[1]


def test_a_model_from_other_library_versions_says_so_and_the_next_run_recovers(project, original):
    (card,) = (project.path / "models/shipped").rglob("card.json")
    card.write_text(card.read_text().replace('"scipy": "', '"scipy": "0.0.1+'))
    next(card.parent.rglob("*.model")).write_bytes(b"another format")
    output = project.run("fitgate", "predict", "data/raw/table.csv", ok=False)
    assert "made with other library versions: scipy 0.0.1" in output
    project.repro()
    project.assert_undisturbed(original)
    assert_loads(project, "models/shipped")


def test_a_model_in_a_newer_format_is_not_replaced(project):
    (card,) = (project.path / "models/shipped").rglob("card.json")
    card.write_text(card.read_text().replace(f'"format": {FORMAT}', '"format": 99', 1))
    assert "written by a newer fitgate" in project.repro(ok=False)
    assert '"format": 99' in card.read_text()


def test_workers_end_when_the_stage_alone_is_killed(project, tmp_path):
    shutil.copy(SABOTAGE / "fragile.py", project.path / "src")
    project.edit(candidates={"fragile": {"model": "fragile.Fragile", "params": {"positive": True}}})
    (tmp_path / "fuse").touch()
    # A worker that lived on would hold the output open, and this call would never return.
    assert "exited with" in project.repro(ok=False, FITGATE_JOBS="2", FUSE=str(tmp_path / "fuse"))

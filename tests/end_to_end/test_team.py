"""A shared server, a DVC remote, DVC's experiments and a cluster: all real, all on loopback."""

import os
import re
import shutil
import sys
from contextlib import ExitStack
from urllib.request import urlopen

import distributed
import pytest
import requests
from postgres import postgres
from projects import (
    CANDIDATES,
    EVERYONE,
    NO_WORSE,
    ROOT,
    SABOTAGE,
    Project,
    fitted,
    free_port,
    mlflow_server,
    run,
    serving,
)

pytestmark = pytest.mark.slow
SECRET = "hunter2-s3cret"


def shown(heading):
    """The lines of shell in a section of docs/team.md."""
    page = (ROOT / "docs/team.md").read_text(encoding="utf-8")
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL)).splitlines()


def follow(project, *lines):
    for key, value in (("name", "t"), ("email", "t@example.org")):
        project.run("git", "config", f"user.{key}", value)
    return project.run("sh", "-ec", "\n".join(lines))


@pytest.fixture(scope="module")
def database():
    with postgres() as address:
        yield address


def test_the_champion_outlives_a_job_and_a_server_that_is_down(original, database, tmp_path):
    port = free_port()
    first, second = (original.clone(tmp_path / name) for name in ("first", "second"))
    first.server = second.server = f"http://127.0.0.1:{port}"
    env = {"MLFLOW_TRACKING_URI": f"http://ci:{SECRET}@127.0.0.1:{port}"}
    logs = [first.repro(ok=False, **env)]
    assert "the server does not answer" in logs[0]

    with mlflow_server(database, port, tmp_path):
        logs.append(first.run("fitgate", "sync", **env))
        assert len(first.runs()) == len(EVERYONE)
        logs.append(first.repro(**env))
        assert fitted(logs[-1]) == []
        first.assert_undisturbed(original)
        assert not (first.path / "mlflow.db").exists()
        assert list((tmp_path / "artifacts").rglob("MLmodel"))

        second.edit(candidates={"tree": CANDIDATES["tree"]}, tracking={"uri": second.server})
        login = {"MLFLOW_TRACKING_USERNAME": "ci", "MLFLOW_TRACKING_PASSWORD": SECRET}
        logs.append(second.repro(ok=False, **login))
        assert "clearly worse than the champion" in logs[-1]
        second.assert_in_agreement("huber")

        second.edit(candidates=CANDIDATES, selection={"metric": "rmse"})
        second.repro(**login)
        second.assert_in_agreement("linear")
        assert "another model" in first.run("fitgate", "sync", **env)  # It must not roll back.
        stale = first.run("dvc", "repro", "-fs", "select", ok=False, **env)
        assert "this clone does not know of" in stale
        first.assert_in_agreement("linear")
        script = "import mlflow; print(mlflow.pyfunc.load_model('models:/shop@champion').metadata)"
        assert "candidate: linear" in second.run(sys.executable, "-c", script, **env)

    assert SECRET not in "".join(logs)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if SECRET.encode() in path.read_bytes()] == []


def test_a_first_model_ships_to_a_server_that_grants_nothing_by_default(original, tmp_path):
    port, uv = free_port(), os.environ.get("UV", "uv")
    run(
        uv,
        "pip",
        "install",
        "--target",
        tmp_path / "auth",
        "--no-deps",
        "flask-wtf",
        "wtforms",
        cwd=tmp_path,
    )
    (tmp_path / "auth.ini").write_text(
        "[mlflow]\ndefault_permission = NO_PERMISSIONS\ndatabase_uri = sqlite:///auth.db\n"
        f"admin_username = admin\nadmin_password = {SECRET}\n"
    )
    settings = {"MLFLOW_AUTH_CONFIG_PATH": "auth.ini", "MLFLOW_FLASK_SERVER_SECRET_KEY": SECRET}
    settings["PYTHONPATH"] = str(tmp_path / "auth")
    database, address = f"sqlite:///{tmp_path}/server.db", f"http://127.0.0.1:{port}"
    with mlflow_server(database, port, tmp_path, "--app-name", "basic-auth", **settings):
        clones = {}
        for user in ("owner", "stranger"):
            account = {"username": user, "password": SECRET}
            made = requests.post(
                f"{address}/api/2.0/mlflow/users/create", json=account, auth=("admin", SECRET)
            )
            made.raise_for_status()
            login = {f"MLFLOW_TRACKING_{key.upper()}": value for key, value in account.items()}
            clones[user] = original.clone(tmp_path / user), login | {"MLFLOW_TRACKING_URI": address}
        (owner, as_owner), (stranger, as_stranger) = clones.values()
        assert "champion is version 1" in owner.repro(**as_owner)
        assert "The MLflow store at" in stranger.repro(ok=False, **as_stranger)


@pytest.fixture(scope="module")
def mlflow_2(tmp_path_factory):
    """The Python of an environment with MLflow 2, as on servers that lag behind."""
    folder = tmp_path_factory.mktemp("mlflow2")
    uv = os.environ.get("UV", "uv")
    run(uv, "venv", "--python", sys.executable, folder, cwd=folder)
    run(uv, "pip", "install", "--python", folder, "mlflow==2.22.*", "sqlalchemy<2.1", cwd=folder)
    return folder / "bin"


def test_a_server_of_mlflow_2_holds_the_champion_and_its_store_migrates(
    original, mlflow_2, tmp_path
):
    port, database = free_port(), tmp_path / "old.db"
    first, second = (original.clone(tmp_path / name) for name in ("first", "second"))
    first.server = second.server = f"http://127.0.0.1:{port}"
    path = f"{mlflow_2}{os.pathsep}{os.environ['PATH']}"
    with mlflow_server(f"sqlite:///{database}", port, tmp_path, PATH=path):
        assert urlopen(f"{first.server}/version").read().startswith(b"2.")
        first.repro(MLFLOW_TRACKING_URI=first.server)
        first.assert_undisturbed(original)
        second.edit(candidates={"tree": CANDIDATES["tree"]}, tracking={"uri": second.server})
        second.repro(ok=False)
        assert NO_WORSE in second.failed_checks
        second.assert_in_agreement("huber")
        address = "models:/shop@champion"
        second.run("fitgate", "predict", "data/raw/table.csv", "--model", address, "-o", "out.csv")

    local = Project(first.path)
    local.edit(tracking={"experiment": "local"})
    shutil.copy(database, local.path / "mlflow.db")
    local.repro()
    local.assert_undisturbed(original)
    assert local.client.get_model_version_by_alias("shop", "champion").tags["candidate"] == "huber"


def test_push_and_pull_give_a_clone_the_model_and_the_runs(project, original, tmp_path):
    commit, *share, pull = shown("Share a project")
    follow(project, *share, commit)
    clone = project.clone(tmp_path / "clone")
    assert fitted(follow(clone, pull)) == []
    clone.run("dvc", "gc", "--workspace", "--force")
    assert clone.shipped == original.shipped
    clone.assert_undisturbed(original)


def test_experiments_reach_the_store_and_only_one_in_the_workspace_moves_the_champion(project):
    in_workspace, in_copy = shown("Experiments")
    follow(project, in_copy)  # Its candidate has no `params` yet.
    assert "2" in [run.data.params.get("epsilon") for run in project.runs()]
    rmse = ["-S", "selection.metric=rmse", "--name", "first"]
    project.run("dvc", "exp", "run", "--queue", *rmse, "-S", "candidates.tree.params.max_depth=3")
    project.run("dvc", "exp", "run", "--run-all")
    depths = [run.data.params.get("max_depth") for run in project.runs()]
    assert sorted(filter(None, depths)) == ["1", "3"]
    project.assert_in_agreement("huber")

    assert "tree.cv_rmse" in project.run("dvc", "exp", "show", "--csv")  # Though it does not win.

    project.run("dvc", "exp", "apply", "first")
    assert len(project.runs()) == len(depths)  # The store is no part of an experiment.
    assert "select" in project.stale()  # What the trial would ship has yet to.
    follow(project, in_workspace)
    project.assert_in_agreement("linear")
    assert "test_mae" in project.run("dvc", "metrics", "diff")


def test_a_cluster_that_loses_a_worker_gives_the_local_numbers(original, tmp_path):
    local, remote = (original.clone(tmp_path / name) for name in ("local", "remote"))
    heavy = {name: {"model": name} for name in ("lightgbm", "extra_trees", "kernel")}
    for clone in (local, remote):
        shutil.copy(SABOTAGE / "fragile.py", clone.path / "src")
        clone.edit(candidates=CANDIDATES | {"fragile": {"model": "fragile.Fragile"}} | heavy)
    local.repro(FITGATE_JOBS="2")

    port, fuse = free_port(), tmp_path / "fuse"
    address, here = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    here += ["--dashboard-address", "127.0.0.1:0"]
    fuse.touch()
    with ExitStack() as stack:
        stack.enter_context(
            serving("dask", "scheduler", "--port", port, *here, cwd=tmp_path, port=port)
        )
        worker = ["dask", "worker", address, "--nthreads", 1, "--no-nanny", *here]
        env = {"FUSE": str(fuse), "PYTHONPATH": str(remote.path / "src")}
        workers = [stack.enter_context(serving(*worker, cwd=tmp_path, **env)) for _ in range(2)]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        remote.repro(DASK_SCHEDULER_ADDRESS=address)
        assert sorted(worker.poll() is None for worker in workers) == [False, True]
    assert remote.report("metrics") == local.report("metrics")
    assert remote.stale() == []

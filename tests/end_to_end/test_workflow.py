"""The workflows' own steps, with a server, a remote, both or neither."""

import json
import re
import shutil
from contextlib import ExitStack

import pytest
import yaml
from github import Job
from projects import (
    CANDIDATES,
    NO_WORSE,
    Project,
    fitted,
    free_port,
    mlflow_server,
    needs_posix,
    run,
    skewed_table,
)

GATE, MONITOR = ".github/workflows/fitgate.yml", ".github/workflows/monitor-fitgate.yml"
RETRAIN = ".github/workflows/retrain-fitgate.yml"


@needs_posix
def test_the_job_keeps_one_comment_and_touches_no_other(project, tmp_path):
    others = [
        {"id": 0, "user": {"type": "User"}, "body": "<!-- fitgate --> quoted by a person"},
        {"id": 1, "user": {"type": "Bot"}, "body": "<!-- fitgate-other --> another project's"},
    ]
    project.run("git", "update-ref", "refs/remotes/origin/main", "HEAD")
    job = Job(project, project.path / GATE, tmp_path)
    (tmp_path / "comments.json").write_text(json.dumps(others))

    def post(token="token"):
        job.context["github.token"] = token
        done = job.step("Post the summary")
        assert done.returncode == 0
        *rest, ours = job.comments
        assert rest == others
        return done.stdout + ours["body"]

    project.edit(selection={"metric": "rmse"})
    first = post()
    assert "Shipped huber" in first
    assert "| selection.metric | mae | rmse |" in first
    assert first == (tmp_path / "step.md").read_text(encoding="utf-8")
    (project.path / "reports/summary.md").unlink()
    assert "No comment was posted" in post("read-only")
    assert "stopped before a verdict" in post()


def test_changes_refuses_a_branch_that_git_does_not_know(original):
    assert "git knows no branch" in original.call("changes", "nowhere", ok=False)
    assert "are the same" in original.call("changes", "HEAD")


def test_the_gate_has_no_schedule_and_the_others_are_off_until_a_variable_is_set(original):
    gate, *scheduled = (yaml.safe_load(original.text(name)) for name in (GATE, MONITOR, RETRAIN))
    assert list(gate[True]) == ["push", "pull_request"]  # `on`
    for workflow in scheduled:
        ((name, job),) = workflow["jobs"].items()
        assert list(workflow[True]) == ["workflow_dispatch", "schedule"]
        assert job["if"].startswith(f"vars.FITGATE_{name.upper()} != ''")


def test_fetch_brings_the_recorded_champion_or_fails(project, original, tmp_path):
    shutil.rmtree(project.path / "models/shipped")
    project.call("fetch")
    assert project.shipped == original.shipped
    clone = original.clone(tmp_path / "clone")
    assert "Nothing was fetched" in clone.call("fetch", ok=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("server_in", "has_remote"),
    [(None, False), (None, True), ("params", False), ("secret", True)],
    ids=["neither", "remote", "server", "both"],
)
def test_a_push_a_pull_request_and_the_monitor_agree_on_the_champion(
    project, tmp_path, server_in, has_remote
):
    port, context = free_port(), {"vars.FITGATE_MONITOR": "new.csv"}
    address = f"http://127.0.0.1:{port}"

    def start(event, workflow):
        checkout = project.clone(tmp_path / event)
        checkout.run("git", "switch", "--quiet", "--detach")
        return checkout, *Job(checkout, checkout.path / workflow, tmp_path, event, context).run()

    project.run("git", "branch", "--move", "main")
    if has_remote:
        project.run("dvc", "remote", "add", "--default", "folder", tmp_path / "remote")
        project.run("dvc", "push")
    if server_in == "params":
        project.edit(tracking={"uri": address})
    if server_in == "secret":
        context["secrets.MLFLOW_TRACKING_URI"] = address
    skewed_table(seed=1).to_csv(project.path / "new.csv", index=False)
    project.edit(selection={"metric": "rmse"})  # Git goes on recording huber, and CI ships linear.
    project.commit()
    champion = "linear" if server_in else "huber"

    with ExitStack() as stack:
        if server_in:
            project.server = address
            stack.enter_context(mlflow_server(f"sqlite:///{tmp_path}/server.db", port, tmp_path))
        checkout, output, failed = start("push", GATE)
        assert failed == [], output
        checkout.assert_in_agreement("linear")
        assert ("No server keeps this model" in output) == (not server_in)

        checkout, output, failed = start("schedule", MONITOR)
        assert (failed, checkout.shipped[0]) == ([], champion), output
        assert champion in checkout.text("monitor.html")
        assert bool(fitted(output)) == (not server_in and not has_remote)

        project.run("git", "switch", "--quiet", "--create", "simpler")
        project.edit(candidates={"tree": CANDIDATES["tree"]})
        project.commit()
        checkout, output, failed = start("pull_request", GATE)
        assert failed == ["Compare and ship"], output
        assert NO_WORSE in checkout.failed_checks
        assert f"The model shipped before, {champion}, stays" in output
        if server_in:
            versions = project.client.search_model_versions()
            assert [version.tags["candidate"] for version in versions] == ["linear"]

    if server_in and has_remote:  # The server is down, so the recorded champion must do.
        job = Job(checkout, checkout.path / GATE, tmp_path, "pull_request", context)
        assert "::warning" in job.step("Fetch the champion of the base branch").stdout
        assert checkout.shipped[0] == "huber"


@pytest.mark.slow
def test_in_a_subfolder_a_pull_request_meets_the_champion_of_main(tmp_path):
    (top := tmp_path / "repository").mkdir()
    repository, inside = Project(top), "models/my shop"
    repository.run("git", "init", "--quiet", "--initial-branch", "main")
    repository.run("dvc", "init", "--quiet")
    repository.run("dvc", "remote", "add", "--default", "folder", tmp_path / "remote")
    skewed_table().to_csv(table := tmp_path / "table.csv", index=False)
    repository.run("fitgate", "init", table, "--target", "price", "--dir", inside)
    project, workflow = Project(top / inside), top / ".github/workflows/fitgate-models-my-shop.yml"
    assert not (project.path / ".dvc").exists()
    assert yaml.safe_load(workflow.read_bytes())["defaults"]["run"]["working-directory"] == inside
    if shutil.which("actionlint"):
        repository.run("actionlint")

    project.edit(candidates=CANDIDATES)
    project.repro()
    project.assert_in_agreement("huber")  # Not taken for a trial run, which registers nothing.
    repository.commit()
    project.run("dvc", "push")

    repository.run("git", "switch", "--quiet", "--create", "simpler")
    project.edit(candidates={"tree": CANDIDATES["tree"]}, selection={"champion": "ignore"})
    project.repro()
    project.edit(selection={"champion": "not_worse"})
    project.repro()
    project.assert_in_agreement("tree")
    repository.commit()
    project.run("dvc", "push")

    checkout = Project(repository.clone(tmp_path / "job").path / inside)
    secrets = {"secrets.DVC_CONFIG_LOCAL": "[core]\n  autostage = false"}
    job = Job(checkout, workflow, tmp_path, context=secrets)
    output, failed = job.run()
    assert (failed, fitted(output)) == (["Compare and ship"], [])
    assert "::warning" not in output
    assert NO_WORSE in checkout.failed_checks
    (comment,) = job.comments
    assert "Nothing shipped" in comment["body"]
    assert "| candidates.huber.model | huber | none |" in comment["body"]

    for key, value in (("name", "t"), ("email", "t@example.org")):
        run("git", "config", f"user.{key}", value, cwd=top)
    said = project.run("dvc", "exp", "run", "--temp", "-S", "candidates.tree.params.max_depth=4")
    assert "tree would ship" in said
    assert not re.search("(?i)shipped", said.replace("models/shipped", ""))
    assert "4" in [each.data.params.get("max_depth") for each in project.runs()]
    assert int(project.champion.version) == 2  # A trial in a copy leaves the champion alone.

"""The CI job's own scripts, run as GitHub runs them, with a stand-in for `gh`."""

import json
import os
import shutil

import pytest
import yaml
from projects import CANDIDATES, ROOT, Project, fitted, run, skewed_table

NAME = ".github/workflows/fitgate.yml"


def step(project, workflow, name, ok=True, **env):
    steps = yaml.safe_load(workflow.read_bytes())["jobs"]["repro"]["steps"]
    script = next(each["run"] for each in steps if each.get("name") == name)
    return project.run("bash", "-e", "-c", script, ok=ok, **env)


@pytest.fixture
def github(tmp_path):
    """The environment of a pull request's job."""
    (tmp_path / "comments.json").write_text("[]")
    return {
        "PATH": f"{ROOT / 'tests/support/standins'}{os.pathsep}{os.environ['PATH']}",
        "COMMENTS": str(tmp_path / "comments.json"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "step.md"),
        "GITHUB_REPOSITORY": "team/shop",
        "RUNNER_TEMP": str(tmp_path),
        "PULL_REQUEST": "5",
        "GH_TOKEN": "token",
        "MARK": "<!-- fitgate -->",
        "BASE": "HEAD",
    }


def test_the_job_keeps_one_comment_and_touches_no_other(project, github, tmp_path):
    others = [
        {"id": 0, "user": {"type": "User"}, "body": "<!-- fitgate --> quoted by a person"},
        {"id": 1, "user": {"type": "Bot"}, "body": "<!-- fitgate-other --> another project's"},
    ]
    (tmp_path / "comments.json").write_text(json.dumps(others))

    def post(**env):
        said = step(project, project.path / NAME, "Post the summary", **github | env)
        *rest, ours = json.loads((tmp_path / "comments.json").read_text())
        assert rest == others
        return said + ours["body"]

    project.edit(selection={"metric": "rmse"})
    first = post()
    assert "Shipped huber" in first
    assert "| selection.metric | mae | rmse |" in first
    assert first == (tmp_path / "step.md").read_text(encoding="utf-8")
    (project.path / "reports/summary.md").unlink()
    assert "No comment was posted" in post(GH_TOKEN="read-only")
    assert "stopped before a verdict" in post()


def test_changes_refuses_a_branch_that_git_does_not_know(original):
    assert "git knows no branch" in original.run("fitgate", "changes", "nowhere", ok=False)
    assert "are the same" in original.run("fitgate", "changes", "HEAD")


@pytest.mark.slow
def test_in_a_subfolder_a_pull_request_meets_the_champion_of_main(tmp_path, github):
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

    job = Project(repository.clone(tmp_path / "job").path / inside)
    env = github | {"BASE": "origin/main", "DVC_CONFIG_LOCAL": "[core]\n  autostage = false"}
    assert "::warning" not in step(job, workflow, "Pull the champion", **env)
    output = step(job, workflow, "Compare and ship", ok=False, **env)
    assert fitted(output) == []
    assert "clearly worse than the champion" in output
    step(job, workflow, "Post the summary", **env)
    (comment,) = json.loads((tmp_path / "comments.json").read_text())
    assert "Nothing shipped" in comment["body"]
    assert "| candidates.huber.model | huber | none |" in comment["body"]

    for key, value in (("name", "t"), ("email", "t@example.org")):
        run("git", "config", f"user.{key}", value, cwd=top)
    project.run("dvc", "exp", "run", "--temp", "-S", "candidates.tree.params.max_depth=4")
    assert "4" in [each.data.params.get("max_depth") for each in project.runs()]
    assert int(project.champion.version) == 2  # A trial in a copy leaves the champion alone.

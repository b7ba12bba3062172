"""Clones and branches: who the champion is, what a pin means, and a clean `git status`."""

import shutil

import pytest
from projects import CANDIDATES, fitted, run, skewed_table

pytestmark = pytest.mark.slow
TREE = {"tree": CANDIDATES["tree"]}


def changes(project):
    return project.run("git", "status", "--porcelain")


@pytest.fixture(scope="module")
def team(original, tmp_path_factory):
    """A project with a DVC remote, whose version 2 learnt from another table than version 1."""
    root = tmp_path_factory.mktemp("team")
    project = original.copy(root / "project")
    project.run("dvc", "remote", "add", "--default", "folder", root / "remote")
    project.run("dvc", "push")
    project.write_table(skewed_table(seed=1))
    project.edit(selection={"metric": "rmse"})
    project.repro()
    project.commit()
    project.run("dvc", "push")
    return project


def test_a_clone_without_a_remote_reaches_the_same_files(original, tmp_path):
    clone = original.clone(tmp_path / "clone")
    assert "nothing has changed since" in clone.repro(FITGATE_JOBS="2")
    assert changes(clone) == ""
    clone.assert_in_agreement("huber")


def test_a_clone_that_pulls_fits_nothing_and_changes_nothing(team, tmp_path):
    clone = team.clone(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert fitted(clone.repro()) == []
    assert changes(clone) == ""
    assert clone.shipped == team.shipped


def test_a_clone_meets_the_champion_that_git_records(team, original, tmp_path):
    outside = original.copy(tmp_path / "outside")  # Its commit cannot be run again.
    outside.run("git", "rm", "--cached", "data/raw/table.csv")
    outside.run(
        "git",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.org",
        "commit",
        "--amend",
        "-qm",
        "t",
    )
    worse = "clearly worse than the champion"
    for at, (origin, told) in enumerate(
        [(team, worse), (original, worse), (outside, "`dvc pull` brings")]
    ):
        clone = origin.clone(tmp_path / str(at))
        if origin is outside:
            shutil.copytree(original.path / "data/raw", clone.path / "data/raw")
        clone.edit(candidates=TREE)
        for _ in range(2):  # A refusal must not erase the record.
            assert told in clone.repro(ok=False)
    clone.edit(selection={"champion": "ignore"})
    clone.repro()
    clone.assert_in_agreement("tree")


def test_each_branch_keeps_its_own_champion_and_files(project, original):
    project.run("git", "checkout", "-qb", "weak")
    project.edit(candidates=TREE, selection={"champion": "ignore"})
    project.repro()
    project.commit()
    project.run("git", "checkout", "-q", "-")
    project.edit(candidates={"stump": TREE["tree"]})
    assert "The model shipped before, huber, stays" in project.repro(ok=False)
    project.run("git", "checkout", "-q", ".")
    for branch, champion in [("weak", "tree"), ("-", "huber")]:
        project.run("git", "checkout", "-q", branch)
        if champion == "huber":  # DVC then has nothing to run, yet the alias must follow.
            project.run("dvc", "checkout", "--force")
        project.repro()
        assert changes(project) == ""
        project.assert_in_agreement(champion)


def test_a_pin_names_one_model_in_every_clone(team, original, tmp_path):
    fresh, used = team.clone(tmp_path / "fresh"), team.clone(tmp_path / "used")
    fresh.edit(selection={"pin": 1})
    fresh.repro()
    assert fresh.shipped == original.shipped
    assert fresh.report("headline")["best"] == "huber"
    assert fresh.report("headline")["test_mae"] == original.report("headline")["test_mae"]

    used.repro()  # Its own registry calls the second model version 1.
    used.edit(selection={"pin": 1})
    assert f'pin: "{original.shipped[1]}"' in used.repro(ok=False)
    assert used.shipped == team.shipped
    used.edit(selection={"pin": original.shipped[1]})
    used.repro()
    assert used.shipped == original.shipped

    fresh.commit()
    used.run("git", "stash", "--include-untracked")
    used.run("git", "pull", "-q", fresh.path)
    used.repro()
    assert (used.shipped, changes(used)) == (original.shipped, "")


def test_commands_work_from_a_subfolder_and_take_a_registry_address(team, original):
    def predict(project, *options):
        return run(
            "fitgate",
            "predict",
            team.path / "data/raw/table.csv",
            *options,
            cwd=project.path / "data/raw",
        )

    assert predict(team, "--model", "models:/shop/1") == predict(original) != predict(team)
    assert predict(team, "--model", "models:/shop@champion") == predict(team)
    assert "champion is version 2" in run("fitgate", "sync", cwd=team.path / "reports")
    assert "has no models:/shop/9" in team.run(
        "fitgate", "predict", "x", "--model", "models:/shop/9", ok=False
    )

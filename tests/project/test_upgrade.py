"""`fitgate upgrade` on projects that each release's own `init` made."""

import itertools
import os
import re
import shutil
import sys
from importlib import metadata

import pytest
import yaml
from projects import CANDIDATES, Project, run, skewed_table
from releases import RELEASES, check_out

from fitgate.cli import cli
from fitgate.runtime.errors import FitgateError

pytestmark = pytest.mark.slow
FOLDERS = {"top": ".", "subfolder": "models/price"}
WORKFLOW = ".github/workflows/fitgate.yml"
MONITOR = ".github/workflows/monitor-fitgate.yml"
RETRAIN = ".github/workflows/retrain-fitgate.yml"
OWN_STAGE = "  notes:\n    cmd: echo done > notes.txt # Mine.\n    outs: [notes.txt]\n\n"


@pytest.fixture(scope="module")
def initialised(tmp_path_factory):
    """Returns the repository in which a release, or with None this fitgate, ran `init`."""
    made = {}

    def repository(release, folder):
        if (release, folder) not in made:
            root = tmp_path_factory.mktemp("initialised")
            old = check_out(release, root) if release else {}
            skewed_table().to_csv(root / "table.csv", index=False)
            run("git", "init", "--quiet", "shop", cwd=root)
            options = ["--target", "price", "--dir", f"shop/{folder}"]
            run("fitgate", "init", "table.csv", *options, cwd=root, **old)
            made[release, folder] = root / "shop"
        return made[release, folder]

    return repository


@pytest.fixture
def enter(initialised, tmp_path, monkeypatch):
    """Copies such a repository to tmp_path/shop, and goes to its project."""

    def project(release, folder="."):
        monkeypatch.chdir(tmp_path)
        shutil.rmtree("shop", ignore_errors=True)
        shutil.copytree(initialised(release, folder), "shop")
        monkeypatch.chdir(tmp_path / "shop" / folder)
        return Project(tmp_path / "shop" / folder)

    return project


def upgrade():
    cli(["upgrade"], standalone_mode=False)


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    whole = (path for path in files if path.suffix != ".partial")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in whole}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize("folder", FOLDERS.values(), ids=FOLDERS)
@pytest.mark.parametrize("release", RELEASES)
def test_an_unedited_project_gets_what_init_writes_today(
    enter, initialised, tmp_path, capsys, release, folder
):
    def upgraded_files(root):
        named = r"dvc\.yaml|\.yml|\.whl|ignore|attributes"
        files = contents(root).items()
        return {name: text for name, text in files if re.search(f"({named})$", name)}

    project, fresh = enter(release, folder), initialised(None, folder)
    params = project.text("params.yaml")
    upgrade()
    assert upgraded_files(tmp_path / "shop") == upgraded_files(fresh)
    assert project.text("params.yaml") == params
    pins = set(project.text("requirements.txt").splitlines())
    assert pins >= set((fresh / folder / "requirements.txt").read_text().splitlines())
    # A library that only earlier models need stays pinned, and a new project does not get it.
    for library, releases in {"skops": ["0.1"], "statsmodels": ["0.2", "0.3"]}.items():
        assert any(pin.startswith(f"{library}==") for pin in pins) == (release in releases)
        assert library not in (fresh / folder / "requirements.txt").read_text()
    said = capsys.readouterr()
    assert "`pip install -r requirements.txt` and `dvc repro`, and commit" in said.out
    assert "Updated dvc.yaml" in said.out
    assert ("FITGATE_ENVIRONMENT" in said.err) == (release != "0.1")

    once = contents(tmp_path)
    upgrade()
    assert contents(tmp_path) == once
    assert capsys.readouterr().out.startswith("The project was up to date.")


def test_own_stages_and_edits_are_kept_and_the_pipeline_then_runs(enter):
    project = enter("0.1")
    project.edit(candidates=CANDIDATES)
    edit(project.path / "dvc.yaml", "plots:\n", OWN_STAGE + "plots:\n")
    edit(project.path / WORKFLOW, "[main, master]", "[trunk]")
    project.run("fitgate", "upgrade")
    assert OWN_STAGE in project.text("dvc.yaml")
    assert "branches: [trunk]" in project.text(WORKFLOW)
    assert "monitor" in yaml.safe_load(project.text(MONITOR))["jobs"]
    project.repro()
    assert project.text("notes.txt") == "done\n"
    project.assert_in_agreement("huber")


def test_edits_to_the_one_workflow_of_0_2_go_to_the_file_that_they_belong_to(enter, initialised):
    def customise(text):
        text = text.replace("ubuntu-latest", "self-hosted").replace("0 6 * * 1", "0 4 * * *")
        text = text.replace("      - name: Install\n", "      - run: make\n      - name: Install\n")
        return text.replace("[main, master]", "[trunk]")

    project, fresh = enter("0.2"), Project(initialised(None, "."))
    lint = "\n  lint:\n    runs-on: self-hosted\n    steps: [{run: make lint}]\n"
    (project.path / WORKFLOW).write_text(customise(project.text(WORKFLOW)) + lint)
    (project.path / ".gitattributes").write_text("*.png binary")
    upgrade()
    assert project.text(WORKFLOW) == customise(fresh.text(WORKFLOW)) + lint
    assert project.text(MONITOR) == customise(fresh.text(MONITOR))
    assert project.text(".gitattributes") == "*.png binary\n" + fresh.text(".gitattributes")

    for name in (MONITOR, RETRAIN):
        (project.path / name).unlink()
    upgrade()
    assert [path.name for path in (project.path / WORKFLOW).parent.iterdir()] == ["fitgate.yml"]


def test_a_stage_that_dvc_added_is_kept_though_dvc_indented_the_file_anew(enter, initialised):
    project = enter("0.1")
    project.run("dvc", "stage", "add", "--name", "notes", "--outs", "notes.txt", "touch notes.txt")
    upgrade()
    expected = yaml.safe_load((initialised(None, ".") / "dvc.yaml").read_text())
    expected["stages"]["notes"] = {"cmd": "touch notes.txt", "outs": ["notes.txt"]}
    assert yaml.safe_load(project.text("dvc.yaml")) == expected


def test_an_overlapping_edit_is_marked_and_named_and_all_else_is_done(enter, tmp_path):
    project, own = enter("0.1"), "      - data/lookup.csv\n"
    pipeline = project.path / "dvc.yaml"
    edit(pipeline, "      - data/raw\n", "      - data/raw\n" + own)
    with pytest.raises(FitgateError, match=r"overlap at dvc\.yaml, line \d+\. ") as refusal:
        upgrade()
    line = int(re.search(r"line (\d+)", str(refusal.value))[1])
    assert pipeline.read_text().splitlines()[line - 1] == "<<<<<<< yours"
    assert own in pipeline.read_text()
    assert f"fitgate-{metadata.version('fitgate')}-" in project.text("requirements.txt")

    marked = contents(tmp_path)
    with pytest.raises(FitgateError, match="overlap"):
        upgrade()
    assert contents(tmp_path) == marked

    settled = re.sub(r"(?s)<<<<<<<.*?=======\n|>>>>>>>[^\n]*\n", "", pipeline.read_text())
    settled = settled.replace('["${data.path}",', '["${data.path}", data/lookup.csv,')
    pipeline.write_text(settled)
    upgrade()
    assert pipeline.read_text() == settled


def test_a_pattern_and_a_forecast_become_dependencies_that_dvc_takes(enter, initialised):
    project = enter("0.3")
    plain = project.text("params.yaml")
    forecast = {"horizon": 2, "series": ["R&D"]}
    params = project.params | {"forecast": forecast, "split": {}}
    (project.path / "params.yaml").write_text(yaml.safe_dump(params))
    project.edit(data={"path": "data/raw/*.csv"})
    upgrade()
    clean = yaml.safe_load(project.text("dvc.yaml"))["stages"]["clean"]
    assert (clean["cmd"], clean["deps"][0]) == ("fitgate stage clean", "data/raw")
    assert "forecast" in clean["params"]

    (project.path / "params.yaml").write_text(plain)
    upgrade()
    assert project.text("dvc.yaml") == (initialised(None, ".") / "dvc.yaml").read_text()


def test_pins_and_python_move_and_the_users_own_requirements_stay(enter):
    project, python = enter("0.2"), "{}.{}".format(*sys.version_info)
    listed = project.path / "requirements.txt"
    edit(listed, f"For Python {python}", "For Python 3.9")
    (project.path / WORKFLOW).write_text(project.text(WORKFLOW).replace(f'"{python}"', '"3.9"'))
    edit(listed, f"numpy=={metadata.version('numpy')}", "NumPy==1.0  # Why.\nnumpy-financial==1.0")
    edit(listed, f"dvc=={metadata.version('dvc')}", "dvc[s3]==3.0")
    edit(listed, f"rich=={metadata.version('rich')}", "rich>=14")
    listed.rename(project.path / "requirements-fitgate.txt")
    for name in ("dvc.yaml", WORKFLOW):
        text = project.text(name).replace("requirements.txt", "requirements-fitgate.txt")
        (project.path / name).write_text(text)
    listed.write_text("numpy==1.0\n")
    upgrade()
    lines = project.text("requirements-fitgate.txt").splitlines()
    assert f"NumPy=={metadata.version('numpy')}  # Why." in lines
    assert {"numpy-financial==1.0", f"dvc[s3]=={metadata.version('dvc')}"} <= set(lines)
    assert [line for line in lines if line.startswith("rich")] == ["rich>=14"]
    assert "3.9" not in lines[0] + project.text(WORKFLOW) + project.text(MONITOR)
    assert listed.read_text() == "numpy==1.0\n"


def test_windows_line_ends_and_other_encodings_survive(enter, initialised):
    pipeline, own = enter("0.1").path / "dvc.yaml", "# Größe\r\n".encode("cp1252")
    pipeline.write_bytes(pipeline.read_bytes().replace(b"\n", b"\r\n") + own)
    upgrade()
    fresh = (initialised(None, ".") / "dvc.yaml").read_bytes()
    assert pipeline.read_bytes() == fresh.replace(b"\n", b"\r\n") + own


def test_the_parameters_that_linear_ignored_are_removed_and_the_pipeline_then_runs(enter):
    project = enter("0.1")
    listed = """candidates:
  line: {model: linear, params: {copy_X: false, n_jobs: 2, positive: true}} # Mine.
  forest: {model: extra_trees, params: {n_jobs: 2, n_estimators: 5}}

"""
    text = re.sub(r"(?ms)^candidates:$.*?\n\n", listed, project.text("params.yaml"))
    (project.path / "params.yaml").write_text(text)
    expected = yaml.safe_load(text)
    expected["candidates"]["line"]["params"] = {"positive": True}
    upgrade()
    assert yaml.safe_load(project.text("params.yaml")) == expected
    assert "# Mine." in project.text("params.yaml")
    run("dvc", "repro", "train", cwd=project.path)


def test_a_parameter_is_removed_with_no_other_change_or_else_left_to_the_user(enter, capsys):
    params = enter("0.1").path / "params.yaml"
    listed = """candidates:
    forest: {model: extra_trees, params: &shared {n_jobs: 2}}
    aliased: {model: linear, params: *shared}
    merged: {model: linear, params: {<<: *shared}}
    2024:
        model: linear
        params:
            positive: True
            copy_X: false

# Mine.
"""
    text = re.sub(r"(?ms)^candidates:$.*?\n\n", listed, params.read_text())
    params.write_text(text)
    upgrade()
    assert params.read_text() == text.replace("            copy_X: false\n", "")
    warned = " ".join(capsys.readouterr().err.split())
    assert re.findall(r"Delete n_jobs, .*? candidates\.(\w+)", warned) == ["aliased", "merged"]


def test_what_the_user_took_out_is_not_put_back(enter, capsys):
    project = enter("0.1")
    shutil.rmtree(project.path / ".github")
    (project.path / "requirements.txt").write_text("fitgate @ file:///wheels/fitgate.whl\n")
    upgrade()
    assert not (project.path / ".github").exists()
    assert project.text("requirements.txt") == "fitgate @ file:///wheels/fitgate.whl\n"
    assert "vendor" not in project.text("dvc.yaml")
    assert re.search("workflow was not upgraded.*\n.*names no wheel", capsys.readouterr().err)


KILLED = """
import os, signal, sys
from fitgate.cli import cli
left = int(sys.argv[1])
def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove") and sys.argv[2] in os.path.abspath(arguments[0]):
        left -= os.path.exists(arguments[0])
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count)
cli(["upgrade"])
"""


@pytest.mark.parametrize("release", RELEASES)
def test_a_run_after_a_kill_at_any_write_finishes_the_job(enter, tmp_path, release):
    def edited():
        project = enter(release, FOLDERS["subfolder"])
        edit(project.path / "dvc.yaml", "plots:\n", OWN_STAGE + "plots:\n")
        edit(project.path / ".gitignore", "/dvc_plots/", "/mine/")

    edited()
    upgrade()
    whole = contents(tmp_path)
    for writes in itertools.count():
        edited()
        command = [sys.executable, "-c", KILLED, str(writes), str(tmp_path)]
        if os.spawnv(os.P_WAIT, sys.executable, command) == 0:
            break
        upgrade()
        assert contents(tmp_path) == whole
    # The pipeline, three dot-files, the new wheel, the pins and the old wheel; then the workflows.
    assert writes == {"0.1": 7 + 4, "0.2": 7 + 5, "0.3": 5 + 3}[release]


@pytest.mark.parametrize("sign", ["wheel", "record"])
def test_a_project_from_a_newer_fitgate_is_left_as_it_is(enter, tmp_path, sign):
    project = enter("0.1")
    if sign == "wheel":
        edit(project.path / "requirements.txt", "fitgate-0.1.0", "fitgate-0.100.0")
    else:
        (project.path / "reports").mkdir()
        (project.path / "reports/selection.json").write_text('{"format": 100}')
    before = contents(tmp_path)
    with pytest.raises(FitgateError, match="from a newer fitgate"):
        upgrade()
    assert contents(tmp_path) == before


def test_outside_a_project_it_refuses(tmp_path):
    assert "Go to a project's folder" in run("fitgate", "upgrade", cwd=tmp_path, ok=False)
    (tmp_path / "params.yaml").write_text("epochs: 3\n")
    assert "no dvc.yaml" in run("fitgate", "upgrade", cwd=tmp_path, ok=False)
    (tmp_path / "dvc.yaml").write_text("stages: {train: {cmd: python train.py}}\n")
    before = contents(tmp_path)
    assert "runs no `fitgate stage`" in run("fitgate", "upgrade", cwd=tmp_path, ok=False)
    assert contents(tmp_path) == before

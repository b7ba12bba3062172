"""What differs on Windows and macOS, brought about on any system."""

import os
import sys
from pathlib import Path

import pytest
from projects import Project, needs_posix, run, skewed_table

from fitgate.cli import main
from fitgate.config import load_params
from fitgate.files import files_under
from fitgate.project import paths

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@needs_posix
def test_a_run_on_a_mapped_drive_is_no_trial(original, tmp_path, monkeypatch):
    drive = tmp_path / "Z"
    drive.symlink_to(original.path)
    monkeypatch.chdir(drive)
    monkeypatch.setattr(Path, "cwd", lambda: drive)  # POSIX resolves it, and Windows does not.
    monkeypatch.setenv("DVC_ROOT", str(drive))
    origin = paths.origin()
    assert (origin.home, origin.is_trial) == (original.path, False)


def test_text_from_git_and_to_a_pipe_is_utf_8_in_any_locale(tmp_path):
    run("git", "init", "--quiet", cwd=tmp_path)
    (tmp_path / "params.yaml").write_text("data: {target: цена}\n", encoding="utf-8")
    Project(tmp_path).commit()
    (tmp_path / "params.yaml").write_text("data: {target: größe}\n", encoding="utf-8")
    said = run("fitgate", "changes", "HEAD", cwd=tmp_path, **ASCII_LOCALE)
    assert "| data.target | цена | größe |" in said


def test_a_quoted_pattern_reaches_fitgate_as_it_was_typed(tmp_path, monkeypatch):
    class WindowsForClick:
        name = "nt"

        def __getattr__(self, attribute):
            return getattr(os, attribute)

    (tmp_path / "sales").mkdir()
    for seed in (1, 2):
        skewed_table(seed=seed).to_csv(tmp_path / f"sales/{seed}.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("click.core.os", WindowsForClick())
    monkeypatch.setattr(sys, "argv", ["fitgate", "init", "sales/*.csv", "--target", "price"])
    with pytest.raises(SystemExit, match=r"^0$"):
        main()
    assert load_params(tmp_path / "params.yaml").data.path == Path("data/raw/sales/*.csv")


def test_a_folder_lists_the_same_files_on_every_system(tmp_path):
    for name in ("a.py", "B.py", ".DS_Store"):
        (tmp_path / name).touch()
    assert [path.name for path in files_under(tmp_path)] == ["B.py", "a.py"]

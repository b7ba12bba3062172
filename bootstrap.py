"""Run a command in this project's environment, with nothing installed but git and Python.

python bootstrap.py dvc repro
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent


def find_uv() -> str:
    """The uv on the PATH or, without one, a private copy in .uv."""
    scripts = str(ROOT / ".uv" / ("Scripts" if os.name == "nt" else "bin"))
    if not (shutil.which("uv") or shutil.which("uv", path=scripts)):
        venv.create(ROOT / ".uv", with_pip=True, clear=True)
        python = os.path.join(scripts, "python")
        subprocess.run([python, "-m", "pip", "install", "--quiet", "uv"], check=True)
    return shutil.which("uv", path=scripts) or "uv"


if __name__ == "__main__":
    if not (ROOT / ".git").exists():  # A downloaded archive; DVC needs a repository.
        subprocess.run(["git", "init", "--quiet"], cwd=ROOT, check=True)
    sys.exit(subprocess.run([find_uv(), "run", *sys.argv[1:]], cwd=ROOT).returncode)

"""Running a workflow's job as GitHub would, with a stand-in for `gh`."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from projects import ROOT, Project


@dataclass
class Job:
    """The one job of a workflow, in a checkout. `context` has the values of its expressions."""

    project: Project
    workflow: Path
    scratch: Path
    event: str = "pull_request"
    context: dict[str, str] = field(default_factory=dict)

    def __post_init__(self):
        (self.scratch / "comments.json").write_text("[]")
        self.text = yaml.safe_load(self.workflow.read_bytes())
        (job,) = self.text["jobs"].values()
        self.steps = {step["name"]: step for step in job["steps"] if "run" in step}
        del self.steps["Install"]
        known = {"github.event_name": self.event, "github.workflow": self.text["name"]}
        known |= {"github.token": "token", "github.ref_name": "main"}
        if self.event == "pull_request":
            known |= {"github.base_ref": "main", "github.event.number": "5"}
        self.context = known | self.context

    def run(self):
        """Run the steps whose conditions hold. Returns their output, and the names that failed."""
        output, failed = "", []
        for name, step in self.steps.items():
            condition = step.get("if", "true")
            if "!cancelled()" in condition or (not failed and self._value(condition)):
                done = self.step(name)
                output += done.stdout
                failed += [name] if done.returncode else []
        return output, failed

    def step(self, name):
        step = self.steps[name]
        env = os.environ | {
            "PATH": f"{ROOT / 'tests/support/standins'}{os.pathsep}{os.environ['PATH']}",
            "GITHUB_STEP_SUMMARY": str(self.scratch / "step.md"),
            "GITHUB_REPOSITORY": "team/shop",
            "RUNNER_TEMP": str(self.scratch),
        }
        for key, value in (self.text.get("env", {}) | step.get("env", {})).items():
            env[key] = re.sub(r"\$\{\{(.*?)\}\}", lambda found: self._value(found[1]) or "", value)
        done = subprocess.run(
            ["bash", "-e", "-c", step["run"]],
            cwd=self.project.path,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert "Traceback" not in done.stdout, done.stdout
        return done

    @property
    def comments(self):
        return json.loads((self.scratch / "comments.json").read_bytes())

    def _value(self, expression):
        """Evaluate one of GitHub's expressions, whose operators work as Python's do."""
        names = r"\b(github|secrets|vars)\.[\w.]+"
        code = re.sub(names, lambda name: repr(self.context.get(name[0], "")), expression)
        code = code.replace("&&", "and").replace("||", "or")
        return eval(code, {"format": str.format, "true": True})

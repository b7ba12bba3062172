"""`fitgate upgrade`: bring the files that `init` wrote to this version, keeping the user's edits.

Each file is replaced in one step, and what it needs is worked out from its own text. So there is
no record of progress to keep, and a run after a kill does whatever is left.
"""

import difflib
import io
import os
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from fitgate.config import load_params, parse_yaml
from fitgate.config.editing import without_key
from fitgate.files import write_bytes
from fitgate.learners.linear import REMOVED_FROM_LINEAR
from fitgate.project import paths, pipeline
from fitgate.project.history import Ledger
from fitgate.project.scaffold import requirements, workflow
from fitgate.project.scaffold.rendering import DOT_FILES, add_lines, render
from fitgate.project.scaffold.workflow import Workflows
from fitgate.project.terminal import Terminal
from fitgate.runtime.errors import FitgateError, some
from fitgate.runtime.records import FORMAT

# Folders of templates/, newest first. Before you change the pipeline or a workflow, copy their
# templates to a folder named for the last release, and list it here.
_RELEASES = ("", "0.3/", "0.2/", "0.1/")
_CONFLICT = "<<<<<<< "


def run(out: Terminal) -> None:
    """Upgrade the project around the working folder, and say what changed and what comes next."""
    paths.enter()
    if not paths.PIPELINE.exists():
        raise FitgateError(f"There is no {paths.PIPELINE} in {Path.cwd()}, so nothing to upgrade.")
    if "fitgate stage" not in _read(paths.PIPELINE):
        raise FitgateError(f"{paths.PIPELINE} runs no `fitgate stage`: this is no fitgate project.")
    pinned = Path(requirements.BESIDE_OWN)
    if not pinned.exists():
        pinned = Path(requirements.USUAL)
    listed = _read(pinned) if pinned.exists() else ""
    _refuse_newer_project(listed)

    workflows = workflow.place(Path())
    context: dict[str, Any] = {"pinned": pinned.name, "python": requirements.PYTHON}
    context |= workflows.values
    context["is_vendored"] = bool(requirements.WHEEL.search(listed))
    earlier = context | {"python": requirements.python_of(listed)}
    changed = _move_records(out)
    changed |= _drop_removed_parameters(out)
    changed |= _upgrade_pipeline(earlier, context, out)
    changed |= _upgrade_workflows(workflows, earlier, context, out)
    for name, template in DOT_FILES.items():
        if add_lines(Path(name), template):
            out.say(f"Added the missing lines to {name}.")
            changed = True
    # Last, since the requirements tell which Python the workflow was written for.
    changed |= _upgrade_requirements(pinned, listed, out)

    steps = f"run `pip install -r {pinned}` and `dvc repro`, and commit what `git status` shows"
    merged = (paths.PIPELINE, workflows.gate, workflows.monitor, workflows.retrain)
    if conflicts := [conflict for path in merged for conflict in _conflicts(path)]:
        raise FitgateError(
            f"Your edits and this version's changes overlap at {'; '.join(conflicts)}. Both are "
            f"there, between <<<<<<< and >>>>>>>. Make one text of each, then {steps}."
        )
    state = "is upgraded" if changed else "was up to date"
    out.say(f"The project {state}. Unless you have done so, {steps}.", "bold")


def _refuse_newer_project(listed: str) -> None:
    """Stop before any write if a later fitgate made the project's wheel or its outputs."""
    is_newer = any(pipeline.output_format(stage) > FORMAT for stage in pipeline.STAGES)
    if is_newer or requirements.names_newer_wheel(listed):
        raise FitgateError(
            "This project is from a newer fitgate than the one that is running, so nothing was "
            "changed. Install the project's own requirements."
        )


def _drop_removed_parameters(out: Terminal) -> bool:
    """Take the parameters that `linear` has lost out of params.yaml. Return whether it changed."""
    changed = False
    for name, candidate in load_params(paths.PARAMS).candidates.items():
        if candidate.model != "linear":
            continue
        for key in sorted(REMOVED_FROM_LINEAR & candidate.params.keys()):
            where = f"{key}, which had no effect, from candidates.{name} in {paths.PARAMS}"
            if text := _without_parameter(_read(paths.PARAMS), name, key):
                _write(paths.PARAMS, text)
                out.say(f"Removed {where}.")
                changed = True
            else:
                out.warn(f"Delete {where}. An anchor or a merge shares it, so it was left to you.")
    return changed


def _without_parameter(text: str, candidate: str, key: str) -> str | None:
    """Return params.yaml without one parameter, or None if that would change anything else."""
    wanted = parse_yaml(text, str(paths.PARAMS))
    for name, settings in wanted["candidates"].items():
        if str(name) == candidate:
            others = {other: value for other, value in settings["params"].items() if other != key}
            wanted["candidates"][name] = settings | {"params": others}
    edited = without_key(text, "candidates", candidate, "params", key)
    with suppress(FitgateError):
        return edited if parse_yaml(edited, str(paths.PARAMS)) == wanted else None
    return None


def _upgrade_pipeline(earlier: dict[str, Any], context: dict[str, Any], out: Terminal) -> bool:
    """Merge dvc.yaml, in which `clean` depends on the table and any `forecast` of params.yaml."""
    params = load_params(paths.PARAMS)
    assert params.data.path
    table = pipeline.dependency_for(params.data.path)
    new = render("pipeline.yaml", **context, table=table, forecast=params.forecast)
    # This release may have written it for other settings.
    first = re.search(r'deps: \["?([^",\]]+)', ours := _read(paths.PIPELINE))
    before = {"table": first[1]} if first and "${data.path}" not in ours else {}
    bases = [render("pipeline.yaml", **earlier, **before, forecast=has) for has in (False, True)]
    bases += [render(f"{release}pipeline.yaml", **earlier) for release in _RELEASES[1:]]
    return _merge_file(paths.PIPELINE, [new, *bases], new, out)


def _move_records(out: Terminal) -> bool:
    """Give each shipment its own file, and take what a run can write again out of git's hands.

    Return whether there was anything to do. The reports stay on disk.
    """
    ledger = Ledger.read()
    is_new = bool(ledger.files) and not paths.LEDGER.exists()
    if ledger.files:
        ledger.save()
    outputs = [*re.findall(r"(?m)^/(reports/.+)$", render("gitignore")), "mlruns/.home*"]
    tracked = paths.git("ls-files", "--", *outputs, pipeline.OLD_OUTPUT).splitlines()
    if tracked:
        paths.git("rm", "--cached", "--force", "--quiet", "--", *tracked)
        out.say(f"Git no longer tracks {some(tracked)}. It keeps {paths.LEDGER} instead.")
    pipeline.OLD_OUTPUT.unlink(missing_ok=True)
    return is_new or bool(tracked)


def _upgrade_workflows(
    workflows: Workflows, earlier: dict[str, Any], context: dict[str, Any], out: Terminal
) -> bool:
    """Merge each workflow, unless the user has removed it. Return whether any changed."""
    gate = workflows.gate
    inside = Path(workflow.FOLDER, "fitgate.yml")  # Where 0.1 put it, even in a subfolder.
    if inside.exists() and not gate.exists():
        os.renames(inside, gate)
        out.say(f"Moved {inside} to {gate}, where GitHub finds it and will run it.")
    if gate.exists():
        changed = _add_workflows(workflows, context, out)
    else:
        changed = False
        out.warn(f"There is no {gate}, so that workflow was not upgraded.")
    written = [render(f"{release}workflow.yml", **earlier) for release in _RELEASES]
    monitors = [
        render("monitor.yml", **earlier),
        render("0.3/workflow.yml", **earlier, is_monitor=True),
    ]
    monitors += [workflow.monitor_part(text) for text in written if workflow.is_undivided(text)]
    for path, template, bases in (
        (gate, "workflow.yml", [workflow.gate_part(text) for text in written]),
        (workflows.monitor, "monitor.yml", monitors),
        (workflows.retrain, "retrain.yml", [render("retrain.yml", **earlier)]),
    ):
        changed |= path.exists() and _merge_file(path, bases, render(template, **context), out)
    return changed


def _add_workflows(workflows: Workflows, context: dict[str, Any], out: Terminal) -> bool:
    """Write the workflows that an earlier release lacked, and return whether the gate's is of one.

    The gate's text is what shows the release, so it changes last.
    """
    gate, monitor, ours = workflows.gate, workflows.monitor, _read(workflows.gate)
    if "reports/history*" in ours or "FITGATE_ENVIRONMENT" in ours or _conflicts(gate):
        return False
    lacking = {workflows.retrain: "retrain.yml"}
    if "environment:" in ours:
        out.warn(
            "If your secrets are in the GitHub environment `fitgate`, set the repository variable "
            "FITGATE_ENVIRONMENT to fitgate."
        )
    elif "fitgate changes" not in ours:  # 0.1 had neither.
        lacking[monitor] = "monitor.yml"
    for path, template in lacking.items():
        if not path.exists():
            _write(path, render(template, **context))
            out.say(f"Wrote {path}.")
    if workflow.is_undivided(ours):
        part = workflow.monitor_part(ours)
        if monitor.exists() and _read(monitor) != part:
            raise FitgateError(f"The job `monitor` moves to {monitor}, which exists. Rename that.")
        _write(monitor, part)
        _write(gate, workflow.gate_part(ours))
        out.say(f"Moved the schedule and its jobs from {gate} to {monitor}.")
    return True


def _upgrade_requirements(pinned: Path, listed: str, out: Terminal) -> bool:
    """Vendor the running fitgate, pin its libraries, and return whether anything changed."""
    if not requirements.WHEEL.search(listed):
        out.warn(f"{pinned} names no wheel in vendor/, so fitgate's version is yours to set.")
        return False
    wheel = Path(requirements.wheel_path())
    content = requirements.build_wheel()
    is_new_wheel = not wheel.exists() or wheel.read_bytes() != content
    if is_new_wheel:
        write_bytes(wheel, content)
        out.say(f"Wrote {wheel}.")
    repinned = requirements.repin(listed)
    if repinned != listed:
        _write(pinned, repinned)
        out.say(f"Updated {pinned}:")
        for line in difflib.ndiff(listed.splitlines(), repinned.splitlines()):
            if line.startswith(("-", "+")):
                out.say(f"  {line}")
    replaced = sorted(set(wheel.parent.glob("fitgate-*-py3-none-any.whl")) - {wheel})
    for old in replaced:
        old.unlink()
        out.say(f"Removed {old}.")
    return is_new_wheel or repinned != listed or bool(replaced)


def _merge_file(path: Path, bases: list[str], new: str, out: Terminal) -> bool:
    """Apply to a file what has changed in its template, and return whether the file changed.

    `bases` are the texts that the releases wrote. The common ancestor is taken to be the one that
    the file most resembles.
    """
    if _conflicts(path):
        return False
    ours = _read(path)
    pairs = [(base, new) for base in bases]
    pairs += [(_as_dvc_writes(base), _as_dvc_writes(new)) for base, new in pairs]
    base, new = max(pairs, key=lambda pair: _resemblance(pair[0], ours))
    merged = _three_way_merge(ours, base, new)
    if merged != ours:
        _write(path, merged)
        out.say(f"Updated {path}.")
    return merged != ours


def _as_dvc_writes(text: str) -> str:
    """Return YAML as it stands after `dvc stage add`, which indents the whole file anew."""
    yaml = YAML()
    written = io.StringIO()
    yaml.dump(yaml.load(text), written)
    return written.getvalue()


def _resemblance(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one.splitlines(), other.splitlines()).ratio()


def _three_way_merge(ours: str, base: str, new: str) -> str:
    """Return `ours` with the changes from `base` to `new`, and git's markers where they overlap."""
    # Git takes changes to neighbouring lines for an overlap, so single lines are changed first.
    old, young, own = (text.splitlines(keepends=True) for text in (base, new, ours))
    for _, at, end, start, stop in difflib.SequenceMatcher(None, old, young).get_opcodes():
        if end - at == stop - start == 1 and old.count(old[at]) == own.count(old[at]) == 1:
            own[own.index(old[at])] = old[at] = young[start]
    ours, base = "".join(own), "".join(old)
    texts = {"yours": ours, "as init wrote it": base, "this fitgate": new}
    with tempfile.TemporaryDirectory() as scratch:
        for label, text in texts.items():
            _write(Path(scratch, label), text)
        command = ["git", "merge-file", "--diff3", *texts]
        done = subprocess.run(
            command, cwd=scratch, capture_output=True, encoding="utf-8", errors="replace"
        )
        if done.returncode not in range(128):  # Up to 127, it is the number of conflicts.
            raise FitgateError(f"`git merge-file` failed: {done.stderr}")
        return _read(Path(scratch, "yours"))


def _conflicts(path: Path) -> list[str]:
    """Return the file and line of each conflict that is still marked."""
    lines = _read(path).splitlines() if path.exists() else []
    return [f"{path}, line {at}" for at, line in enumerate(lines, 1) if line.startswith(_CONFLICT)]


def _read(path: Path) -> str:
    """Return a file's text with plain line ends. Bytes that are not UTF-8 survive `_write`."""
    return path.read_text("utf-8", "surrogateescape")


def _write(path: Path, text: str) -> None:
    """Replace a file's text, keeping Windows line ends if it has them, and any link to it."""
    if path.exists() and b"\r\n" in path.read_bytes():
        text = text.replace("\n", "\r\n")
    write_bytes(path.resolve(), text.encode("utf-8", "surrogateescape"))

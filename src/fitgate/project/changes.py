"""What differs between the project's records and those of a commit."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fitgate.config import parse_yaml
from fitgate.project import paths
from fitgate.report.templating import environment
from fitgate.runtime.errors import FitgateError

MOST_CHANGES = 40  # Rows in the table, which goes into a comment that GitHub limits in length.


def since(base: str) -> str:
    """Return a Markdown table of what differs from a branch or commit."""
    commit = paths.git("rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    if not commit:
        raise FitgateError(f"git knows no branch or commit {base}. Fetch it, or name another.")
    files = (paths.SELECTION, paths.HEADLINE, paths.DATA_REPORT, paths.PARAMS)
    then = _facts({path: paths.git("show", f"{commit}:./{path.as_posix()}") for path in files})
    now = _facts({path: path.read_text("utf-8") if path.exists() else "" for path in files})
    rows = [
        (name, then.get(name, "none"), now.get(name, "none"))
        for name in now | then
        if then.get(name) != now.get(name)
    ]
    page = environment().get_template("changes.md")
    more = len(rows) - MOST_CHANGES
    return page.render(base=base, is_new=not then, rows=rows[:MOST_CHANGES], more=more)


def _facts(texts: Mapping[Path, str]) -> dict[str, Any]:
    """Return the model, scores, data and settings that the files' texts give, by label.

    They are read as plain JSON and YAML, since a commit's files may be of any format.
    """

    def read(path: Path) -> dict[str, Any]:
        try:
            return dict(json.loads(texts[path] or "{}"))
        except (TypeError, ValueError):
            raise FitgateError(f"{path} is damaged or in a merge conflict.") from None

    data = read(paths.DATA_REPORT)
    live = read(paths.SELECTION).get("champion")
    facts = {"In service": live and f"{live['candidate']} ({live['fingerprint']})"}
    scores = read(paths.HEADLINE)  # Where nothing shipped, they are of the model that was refused.
    facts |= {"Scores are of": scores.pop("best", None)} | scores
    facts |= {"Rows": data.get("rows_kept"), "Data fingerprint": data.get("fingerprint")}
    facts |= _flat(parse_yaml(texts[paths.PARAMS].encode(), str(paths.PARAMS)), "")
    return {name: value for name, value in facts.items() if value is not None}


def _flat(value: Any, name: str) -> dict[str, Any]:
    """Return nested settings as one dict with dotted keys, such as `selection.metric`."""
    if not isinstance(value, dict):
        return {name.removeprefix("."): value}
    parts = (_flat(item, f"{name}.{key}") for key, item in value.items())
    return {key: item for part in parts for key, item in part.items()}

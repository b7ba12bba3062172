"""What differs between the project's records and those of a commit."""

from typing import Any

from fitgate.config import parse_yaml
from fitgate.config.editing import dotted
from fitgate.project import paths
from fitgate.project.history import Ledger
from fitgate.report.pages import brief_score
from fitgate.report.templating import environment
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.target_kind import QUANTITY, YES_NO

MOST_CHANGES = 40  # Rows in the table, which goes into a comment that GitHub limits in length.


def since(base: str) -> str:
    """Return a Markdown table of what differs from a branch or commit."""
    commit = paths.git("rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    if not commit:
        raise FitgateError(f"git knows no branch or commit {base}. Fetch it, or name another.")
    then = _facts(Ledger.read(commit), paths.git("show", f"{commit}:./{paths.PARAMS}").encode())
    now = _facts(Ledger.read(), paths.PARAMS.read_bytes())
    rows = [
        (name, then.get(name, "none"), now.get(name, "none"))
        for name in now | then
        if then.get(name) != now.get(name)
    ]
    page = environment().get_template("changes.md")
    more = len(rows) - MOST_CHANGES
    return page.render(base=base, is_new=not then, rows=rows[:MOST_CHANGES], more=more)


def _facts(ledger: Ledger, params: bytes) -> dict[str, Any]:
    """Return the model in service, its scores and data, and the settings, by label."""
    facts: dict[str, Any] = {}
    if live := ledger.last:
        facts["In service"] = f"{live.candidate} ({live.fingerprint})"
        usual = (YES_NO if "log_loss" in live.scores.get("test", {}) else QUANTITY).usual_metrics
        wanted = [("cv", live.metric), *(("test", key) for key in (live.metric, *usual[:2], "r2"))]
        for part, key in wanted:
            facts[f"{part}_{key}"] = brief_score(live.scores.get(part, {}).get(str(key)))
        facts |= {"Rows": live.rows, "Data fingerprint": live.data}
    facts |= dotted(parse_yaml(params, str(paths.PARAMS)) or {})
    return {name: value for name, value in facts.items() if value is not None}

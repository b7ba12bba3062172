"""select: rank, apply the gates, ship, set the alias and write the report."""

import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from fitgate import console, project
from fitgate.checks import checked_params
from fitgate.config import BASELINES
from fitgate.files import mirror, write_document
from fitgate.judging.decision import decide
from fitgate.judging.metrics import project_metrics
from fitgate.outcome import Champion, Outcome, choose_action
from fitgate.report.pages import write_reports
from fitgate.report.verdict import leaderboard, verdict
from fitgate.results import Results
from fitgate.runtime.cells.text import find_column
from fitgate.runtime.errors import FitgateError
from fitgate.tracking.mirror import mirror_outputs
from fitgate.tracking.package import pack
from fitgate.tracking.registry import ALIAS, find_champion
from fitgate.tracking.store import open_store
from fitgate.watching import watch_place


def run() -> None:
    params, results = checked_params(), Results.read()
    metrics = project_metrics(params.evaluate, results.scores.scale)
    metric, columns = metrics[params.selection.metric], pq.read_schema(project.ROWS).names
    segments = [find_column(s, columns, "evaluate.segments") for s in params.evaluate.segments]
    decision = decide(results.scores, [*params.candidates, *BASELINES], metrics, params.selection)

    with open_store(params.tracking) as store, tempfile.TemporaryDirectory() as scratch:
        champion = find_champion(store, params.selection.pin, Path(scratch))
        action, checks = choose_action(decision, champion, results, metric, params.selection)
        decision = decision.model_copy(update={"checks": decision.checks + checks})
        if action == "ship" and decision.winner:
            champion = pack(results, decision.winner, Path(scratch))
        if champion:
            mirror(champion.path, project.SHIPPED, last="MLmodel")

        card = champion.card if champion else None
        outcome = Outcome(
            **dict(decision),
            action=action,
            shipped=action == "ship",
            champion=Champion.model_validate(card, from_attributes=True) if card else None,
            failed=results.failures,
            verdict=verdict(decision, action, card.candidate if card else None, results, metrics),
        )
        write_document(outcome, project.SELECTION)
        version = mirror_outputs(store, results, metric, outcome.winner, champion)
    board = leaderboard(outcome, results, metrics)
    write_reports(outcome, board, results, metrics, segments)
    # DVC runs select again when either of these changes, and requires both even beside a server.
    project.STORE.open("ab").close()
    watch_place(project.HOME_MARK)

    console.table(board.header, board.rows, words=(0, len(board.header) - 1))
    console.say()
    for position, sentence in enumerate(outcome.verdict):
        console.say(sentence, "" if position else "bold")
    registered = f" models:/{store.name}@{ALIAS} is version {version}." if version else ""
    console.say(f"The report is {project.REPORT}.{registered}")
    if action == "stop":
        raise FitgateError("Nothing shipped; the verdict above says why.")

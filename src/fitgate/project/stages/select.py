"""select: rank, apply the checks, ship, set the alias and write the report."""

from dataclasses import replace

from fitgate.config import Params, plain
from fitgate.evaluation.far_rows import with_full_scores
from fitgate.files import Folder, fingerprint, read_document, write_document, write_text
from fitgate.model.mlmodel import MLMODEL
from fitgate.model.model import Model
from fitgate.model.track_record import Lineage
from fitgate.project import history, loading, paths, records
from fitgate.project.champion import ChampionFinder
from fitgate.project.records import Champion, Recorded, Selected
from fitgate.project.terminal import Terminal
from fitgate.project.watching import watch_store
from fitgate.promotion.champion import Lost
from fitgate.promotion.outcome import Outcome, conclude
from fitgate.report import pages
from fitgate.report.board import leaderboard
from fitgate.report.pages import Stamp
from fitgate.report.verdict import Verdict
from fitgate.runtime.errors import FitgateError
from fitgate.tracking.mirror import mirror_outputs
from fitgate.tracking.registry import ALIAS
from fitgate.tracking.store import open_store


def run(params: Params, out: Terminal) -> None:
    comparison = loading.comparison(params)
    last = records.read(Recorded, paths.SELECTION)
    with open_store(params.tracking, paths.origin()) as store:
        shipments = history.shipments(store)
        finder = ChampionFinder(store, comparison, params.selection, shipments, last)
        champion = finder.champion()
        outcome = conclude(comparison, params.selection, champion, finder.superseded())
        model = outcome.model if outcome.model and outcome.model.is_intact else None
        if model:
            Folder(paths.SHIPPED).become(model.files, last=MLMODEL)
        why = _why_in_service(outcome)
        version = mirror_outputs(store, comparison, params, outcome.decision, model, why)

    is_lost = isinstance(champion, Lost) and not model  # The record must go on naming it.
    now = Recorded(
        action=outcome.action,
        champion=last.champion if last and is_lost else _named(outcome),
        pin=params.selection.pin,
        inputs=_inputs(outcome, params),
        reason=outcome.reason,
        checks=outcome.decision.checks,
        lineage=outcome.model.lineage if outcome.model else last.lineage if last else Lineage(),
        stamp=Stamp(
            date=pages.now(),
            commit=store.origin.commit,
            version=version,
            is_dirty=store.origin.is_dirty,
        ),
    )
    met = champion.card.fingerprint if isinstance(champion, Model) else None
    today = outcome
    if last and _is_repeat(now, last, met):
        # A clone or another branch reaches the same decision again. It keeps the first one's
        # words and date, so that no file that git holds changes.
        now = last
        recorded = read_document(Selected, paths.SELECTION).decision
        outcome = replace(outcome, decision=recorded, reason=last.reason)
    assert now.stamp
    sentences = Verdict.of(outcome).sentences
    card = with_full_scores(model.card, comparison) if model else None
    history.extend(shipments, card, now.stamp, _why_in_service(outcome))
    fields = dict(outcome.decision) | dict(now)
    is_shipped = outcome.action == "ship"
    selected = Selected(**fields, shipped=is_shipped, failed=comparison.failures, verdict=sentences)
    write_document(selected, paths.SELECTION)
    for name, text in pages.render(outcome, now.stamp).items():
        write_text(paths.REPORTS / name, text)
    watch_store(fingerprint(now.inputs, now.champion and dict(now.champion)))

    _tell(today, out)
    if now is last:
        out.say(f"This is the decision of {now.stamp.date}; nothing has changed since.")
    registered = f" models:/{store.name}@{ALIAS} is version {version}." if version else ""
    out.say(f"The report is {paths.REPORTS / 'report.html'}.{registered}")
    if outcome.action == "stop":
        raise FitgateError("Nothing shipped; the verdict above says why.")


def _tell(outcome: Outcome, out: Terminal) -> None:
    """Print the leaderboard and the verdict, and then any cautions that it had no room for."""
    board, verdict = leaderboard(outcome, narrow=True), Verdict.of(outcome)
    out.table(board.header, board.rows, words=(0, len(board.header) - 1))
    out.say()
    for position, sentence in enumerate(verdict.sentences):
        out.say(sentence, "" if position else "bold")
    out.say()
    for note in verdict.notes:
        out.warn(note)


def _named(outcome: Outcome) -> Champion | None:
    """Return the name and id of the model that is in service after the run."""
    card = outcome.model.card if outcome.model else None
    return Champion(candidate=card.candidate, fingerprint=card.fingerprint) if card else None


def _why_in_service(outcome: Outcome) -> str:
    """Return the reason that the history gives for the model, should it be new there."""
    decision = outcome.decision
    if outcome.action == "stop" or not outcome.reason:
        return "it was the registry's champion"
    if decision.accepted and outcome.action == "ship":
        return f"accepted: {'; '.join(check.detail for check in decision.accepted)}"
    by_hand = (
        "chosen by hand; " if decision.choice == "by hand" and outcome.action == "ship" else ""
    )
    return by_hand + outcome.reason.detail


def _inputs(outcome: Outcome, params: Params) -> str:
    """Return a fingerprint of all that the decision was made from."""
    settings = plain(params, include={"evaluate", "selection"})
    return fingerprint(outcome.comparison.fingerprint, list(params.candidates), settings)


def _is_repeat(now: Recorded, last: Recorded, met: str | None) -> bool:
    """Return whether this run only reached the recorded decision again.

    `met` is the id of the champion that it found in service.
    """
    if met and not (last.champion and last.champion.fingerprint == met):
        return False
    same = (now.inputs, now.action, now.champion) == (last.inputs, last.action, last.champion)
    return same and (now.action != "stop" or now.reason == last.reason)

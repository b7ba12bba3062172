"""select: rank, apply the checks, ship, set the alias and write the report."""

from dataclasses import replace

from fitgate.config import Params, plain
from fitgate.files import fingerprint, read_document, write_document, write_text
from fitgate.model.model import Model
from fitgate.model.track_record import Lineage
from fitgate.project import loading, paths, records
from fitgate.project.champion import ChampionFinder
from fitgate.project.dvc_outputs import mark_store, write_shipped
from fitgate.project.listing import tag_first_commits
from fitgate.project.records import Champion, Selected
from fitgate.project.terminal import Terminal
from fitgate.promotion.champion import Lost
from fitgate.promotion.outcome import Outcome, conclude
from fitgate.report import pages
from fitgate.report.board import leaderboard
from fitgate.report.pages import Stamp
from fitgate.report.verdict import Verdict
from fitgate.runtime.errors import FitgateError
from fitgate.tracking.mirror import mirror_outputs
from fitgate.tracking.notes import ACCEPTED
from fitgate.tracking.registry import ALIAS
from fitgate.tracking.store import open_store
from fitgate.training.fit_cache import Expenses


def run(params: Params, out: Terminal) -> None:
    comparison, origin = loading.comparison(params), paths.origin()
    with open_store(params.tracking, origin) as store:
        finder = ChampionFinder.of(store, params.selection, comparison)
        champion = finder.champion(None if params.selection.champion == "ignore" else out)
        lost = finder.named() if isinstance(champion, Lost) else None
        outcome = today = conclude(comparison, params.selection, champion, finder.superseded())
        model = outcome.model if outcome.model and outcome.model.is_intact else None
        if model:
            write_shipped(model)
        version = mirror_outputs(store, comparison, params, outcome.decision, model, _why(outcome))
        tag_first_commits(store)
    if origin.is_trial:
        outcome = today = outcome.as_trial()

    stamp = Stamp(date=pages.now(), commit=origin.commit, version=version, is_dirty=origin.is_dirty)
    now = selected = _selected(outcome, params, stamp, lost)
    # A clone or another branch may reach the same decision again. It keeps the first one's words
    # and date, so that dvc.lock does not change.
    met = champion.card.fingerprint if isinstance(champion, Model) else None
    for earlier in (
        finder.recorded.last and finder.recorded.last.selected,
        records.last_decision(),
    ):
        if earlier and earlier.stamp and _is_repeat(now, earlier, met):
            outcome = replace(outcome, decision=earlier.decision, reason=earlier.reason)
            selected, stamp = earlier, earlier.stamp
            break

    ledger = finder.recorded
    if model and outcome.action != "stop" and not origin.is_trial:
        expenses = read_document(Expenses, paths.EXPENSES).fits
        more = {"selected": now, "expenses": expenses, "is_pinned": bool(now.pin)}
        ledger = finder.history.shipping(model, stamp, _why(outcome), **more)
    ledger.save()
    write_document(selected, paths.SELECTION)
    for name, text in pages.render(outcome, stamp).items():
        write_text(paths.REPORTS / name, text)
    mark_store(fingerprint(now.inputs, now.champion and dict(now.champion)))

    _tell(today, out)
    if selected is not now:
        out.say(f"This is the decision of {stamp.date}; nothing has changed since.")
    registered = f" models:/{store.name}@{ALIAS} is version {version}." if version else ""
    out.say(f"The report is {paths.REPORTS / 'report.html'}.{registered}")
    if outcome.action == "stop":
        raise FitgateError("Nothing shipped; the verdict above says why.")


def _selected(outcome: Outcome, params: Params, stamp: Stamp, lost: Champion | None) -> Selected:
    """Return the record of a decision. `lost` is the champion, if no copy of it could be had."""
    card = outcome.model.card if outcome.model else None
    comparison, settings = outcome.comparison, plain(params, include={"evaluate", "selection"})
    return Selected(
        **dict(outcome.decision),
        action=outcome.action,
        champion=Champion(candidate=card.candidate, fingerprint=card.fingerprint) if card else lost,
        shipped=outcome.action == "ship" and not outcome.is_trial,
        failed=comparison.failures,
        verdict=Verdict.of(outcome).sentences,
        pin=params.selection.pin,
        inputs=fingerprint(
            comparison.fingerprint, [*params.candidates], settings, outcome.is_trial
        ),
        reason=outcome.reason,
        lineage=outcome.model.lineage if outcome.model else Lineage(),
        stamp=stamp,
    )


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


def _why(outcome: Outcome) -> str:
    """Return the reason that the history gives for the model, should it be new there."""
    decision = outcome.decision
    if outcome.action == "stop" or not outcome.reason:
        return "it was the registry's champion"
    if decision.accepted and outcome.action == "ship":
        return ACCEPTED + "; ".join(check.detail for check in decision.accepted)
    by_hand = (
        "chosen by hand; " if decision.choice == "by hand" and outcome.action == "ship" else ""
    )
    return by_hand + outcome.reason.detail


def _is_repeat(now: Selected, last: Selected, met: str | None) -> bool:
    """Return whether this run only reached the recorded decision again.

    `met` is the id of the champion that it found in service.
    """
    if met and not (last.champion and last.champion.fingerprint == met):
        return False
    same = (now.inputs, now.action, now.champion) == (last.inputs, last.action, last.champion)
    return same and (now.action != "stop" or now.reason == last.reason)

"""select: rank, apply the checks, ship, log to MLflow and write the report."""

from dataclasses import replace

from fitgate.config import Params, plain
from fitgate.evaluation.checks import details
from fitgate.evaluation.disclosure import with_full_scores
from fitgate.files import fingerprint, read_document, write_document, write_text
from fitgate.model.model import Model
from fitgate.model.track_record import Lineage
from fitgate.project import loading, paths, records
from fitgate.project.champion import ChampionFinder
from fitgate.project.dvc_outputs import mark_store, write_shipped
from fitgate.project.history import Ledger
from fitgate.project.listing import tag_first_commits
from fitgate.project.records import Champion, Selected
from fitgate.project.terminal import Terminal
from fitgate.promotion.champion import MissingChampion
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
    comparison, origin, selection = loading.comparison(params), paths.origin(), params.selection
    with open_store(params.tracking, origin) as store:
        finder = ChampionFinder.of(store, selection, comparison)
        finder.refuse_undoing_rollback()
        champion = finder.champion(None if selection.champion == "ignore" else out)
        lost = finder.named() if isinstance(champion, MissingChampion) else None
        outcome = conclude(comparison, selection, champion, finder.superseded())
        model = outcome.model if outcome.model and outcome.model.is_intact else None
        if model:
            write_shipped(model)
        version = mirror_outputs(store, comparison, params, outcome.decision, model, _why(outcome))
        tag_first_commits(store)
    if origin.is_trial:
        outcome = outcome.as_trial()

    stamp = Stamp(date=pages.now(), commit=origin.commit, version=version, is_dirty=origin.is_dirty)
    now, ledger = _selected(outcome, params, stamp, lost), finder.recorded
    earlier = _reached_before(now, champion, ledger)
    if model and outcome.action != "stop" and not origin.is_trial:
        ledger = finder.history.shipping(
            with_full_scores(model.card, comparison),
            stamp,
            _why(outcome),
            is_pinned=bool(now.pin),
            learners=model.learners_id,
            selected=now,
            expenses=read_document(Expenses, paths.EXPENSES).fits,
        )
    ledger.save()
    _write_reports(outcome, earlier or now)

    _tell(outcome, out)
    if earlier and earlier.stamp:
        out.say(f"This is the decision of {earlier.stamp.date}; nothing has changed since.")
    registered = f" models:/{store.name}@{ALIAS} is version {version}." if version else ""
    out.say(f"The report is {paths.REPORTS / 'report.html'}.{registered}")
    if outcome.action == "stop":
        raise FitgateError("Nothing shipped; the verdict above says why.")


def _write_reports(outcome: Outcome, selected: Selected) -> None:
    write_document(selected, paths.SELECTION)
    as_recorded = replace(outcome, decision=selected.decision, reason=selected.reason)
    for name, text in pages.render(as_recorded, selected.stamp).items():
        write_text(paths.REPORTS / name, text)
    mark_store(fingerprint(selected.inputs, selected.champion and dict(selected.champion)))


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
        winners_by_metric={name: outcome.winner_by(name) for name in outcome.metrics},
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
        return ACCEPTED + details(decision.accepted)
    by_hand = (
        "chosen by hand; " if decision.choice == "by hand" and outcome.action == "ship" else ""
    )
    return by_hand + outcome.reason.detail


def _reached_before(
    now: Selected, met: Model | MissingChampion | None, ledger: Ledger
) -> Selected | None:
    """Return the earlier decision that this one only repeats, as in a clone or on another branch.

    Its words and date are kept, so that dvc.lock does not change. `met` is the champion that this
    run found in service.
    """
    if isinstance(met, Model) and not (
        now.champion and now.champion.fingerprint == met.card.fingerprint
    ):
        return None
    what = {"inputs", "action", "champion", *(["reason"] if now.action == "stop" else [])}
    for earlier in (ledger.last and ledger.last.selected, records.last_decision()):
        if earlier and earlier.model_dump(include=what) == now.model_dump(include=what):
            return earlier
    return None

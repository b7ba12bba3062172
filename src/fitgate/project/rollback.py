"""`fitgate rollback`: put an earlier model in service and pin it, without reading the table."""

from fitgate.config import load_params
from fitgate.config.editing import with_key
from fitgate.files import write_bytes, write_document, write_text
from fitgate.project import dvc_outputs, listing, paths, records
from fitgate.project.champion import ChampionFinder
from fitgate.project.history import Ledger
from fitgate.project.pipeline import write_pages
from fitgate.project.records import Champion, Entry
from fitgate.project.terminal import Terminal
from fitgate.report import no_verdict, pages
from fitgate.report.pages import Stamp
from fitgate.runtime.card import Card
from fitgate.runtime.errors import FitgateError, cause, quote
from fitgate.tracking.mirror import mirror_rollback
from fitgate.tracking.registry import ALIAS
from fitgate.tracking.store import Store, open_store

_REASON = "rolled back with `fitgate rollback`"


def rollback(name: str | None, out: Terminal) -> None:
    """Go back to the model with this id or version number, or else to the one before the champion.

    The pin is written first, so that after a kill `fitgate fetch` or `dvc repro` does the rest.
    """
    paths.enter()
    params = load_params(paths.PARAMS)
    with open_store(params.tracking, paths.origin()) as store:
        finder = ChampionFinder.of(store, params.selection)
        wanted = _named(name, store) if name else _previous(finder.history, store)
        model = finder.find(wanted)
        if not (model and model.is_intact):
            raise FitgateError(
                f"Nothing was changed: the model {wanted} is not in the registry or DVC's storage. "
                "Run `dvc push` where it shipped, or name another from `fitgate history`."
            )
        settings = paths.PARAMS.read_bytes()
        write_bytes(paths.PARAMS.resolve(), with_key(settings, "selection", "pin", wanted))
        dvc_outputs.write_shipped(model)
        version = mirror_rollback(store, model, _REASON)
    stamp = Stamp(date=pages.now(), commit=store.origin.commit, version=version)
    finder.history.shipping(model.card, stamp, _REASON, is_pinned=True).save()
    _renew_reports(model.card, params.selection.metric, out)

    out.say(f"Rolled back to {model.card.candidate} ({wanted}).", "bold")
    out.say(f"It is in {paths.SHIPPED}, and models:/{store.name}@{ALIAS} is version {version}.")
    if model.load_error:
        out.warn(f"It does not load here: {model.load_error}")
    out.say("To keep it in every clone and job, commit, and run `dvc push` and `git push`.")
    out.say(f"To lift the pin, delete selection.pin from {paths.PARAMS} and run `dvc repro`.")


def _named(name: str, store: Store) -> str:
    """Return the id of the model that `fitgate history` shows with this id or number."""
    for shipment in listing.listed(store)[0]:
        is_number = shipment.version and name.removeprefix("v") == str(shipment.version)
        if is_number or name == shipment.fingerprint:
            return shipment.fingerprint
    raise FitgateError(f"{quote(name)} is no model's id or version; `fitgate history` lists them.")


def _previous(history: Ledger, store: Store) -> str:
    """Return the id of the model that the champion replaced.

    A return by a pin does not count as a replacement, so a second rollback goes further back.
    """
    entries, serving = history.entries, listing.listed(store)[1]
    if serving is None:
        raise FitgateError("Nothing has shipped yet, so there is nothing to roll back.")
    champion = entries[serving].fingerprint

    def is_first_shipment(entry: Entry) -> bool:
        return entry.fingerprint == champion and not entry.is_pinned

    shipped = max((at for at, e in enumerate(entries) if is_first_shipment(e)), default=serving)
    if shipped == 0:
        raise FitgateError(f"The champion, {champion}, is the first model: none came before it.")
    return entries[shipped - 1].fingerprint


def _renew_reports(card: Card, metric: str, out: Terminal) -> None:
    """Make the reports and dvc.lock name the model, so that `dvc pull` brings no other."""
    champion = Champion(candidate=card.candidate, fingerprint=card.fingerprint)
    scores = card.terms.scores if card.terms else {}
    headline = pages.headline(card.candidate, scores, metric, card.target_kind.usual_metrics)
    write_text(paths.REPORTS / "headline.json", headline)
    if last := records.last_decision():
        now = {"champion": champion, "action": "keep", "state": "pinned", "shipped": False}
        now |= {"pin": champion.fingerprint, "inputs": "", "verdict": [_REASON.capitalize() + "."]}
        write_document(last.model_copy(update=now), paths.SELECTION)
    write_pages(no_verdict.rolled_back(champion.fingerprint))
    try:
        dvc_outputs.lock_outputs()
    except Exception as error:  # Whatever state DVC is in, the model is in service.
        out.warn(f"{paths.LOCK} is unchanged ({cause(error)}). In a clone, run `fitgate fetch`.")

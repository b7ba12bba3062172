"""From a decision to an outcome: the winner meets the champion, and one of them is shipped."""

import numpy as np
import pandas as pd

from fitgate import project
from fitgate.config import Selection
from fitgate.files import fingerprint
from fitgate.judging.champion import Action, Duel, duel, rule
from fitgate.judging.decision import Check, Decision
from fitgate.judging.metrics import Metric
from fitgate.judging.uncertainty import blocks_of
from fitgate.results import Results
from fitgate.runtime.cells.text import name_key
from fitgate.runtime.errors import FitgateError, quote
from fitgate.runtime.records import Document, Record
from fitgate.training import cache
from fitgate.training.shipped import Model, Package, data_folder


class Champion(Record):
    candidate: str
    fingerprint: str


class Outcome(Decision, Document):
    """reports/selection.json"""

    action: Action
    shipped: bool  # Whether the winner is the champion after this run.
    champion: Champion | None  # What is in models/shipped after this run.
    failed: dict[str, str]
    verdict: list[str]


def choose_action(
    decision: Decision,
    champion: Package | None,
    results: Results,
    metric: Metric,
    selection: Selection,
) -> tuple[Action, list[Check]]:
    """Whether to ship the winner, keep the champion or stop, and the check that says so."""
    if selection.pin:
        reason = f"selection.pin holds version {selection.pin} in place"
    elif decision.winner is None or any(check.status == "failed" for check in decision.checks):
        return "stop", []
    elif selection.champion == "ignore":
        reason = "selection.champion is ignore"
    else:
        action, check = rule(_meet(decision.winner, champion, results, metric), selection.champion)
        return action, [check]
    check = Check(name="Comparison with the champion", status="not applicable", detail=reason)
    return "keep" if selection.pin else "ship", [check]


def recipe_of(results: Results, name: str) -> str:
    """Equal for two models that were made from the same rows in the same way, seeds aside."""
    splitting = results.index.splitting.model_dump(exclude={"seed"})
    return fingerprint(results.index.candidates[name].recipe, results.data.fingerprint, splitting)


def _meet(winner: str, champion: Package | None, results: Results, metric: Metric) -> Duel:
    if champion is None:
        return Duel(outcome="gone", detail="there is no champion yet")
    card, split = champion.card, results.split
    if name_key(card.reading.target.name) != name_key(results.data.target):
        detail = f"the champion predicts another target, {quote(card.reading.target.name)}"
        return Duel(outcome="gone", detail=detail)
    if card.fit == results.fits[winner]:
        return Duel(outcome="same", detail="the winner is the champion already")
    if card.recipe == recipe_of(results, winner):
        return Duel(outcome="reseeded", detail="the winner is the champion with another seed")
    if card.fit in results.fits.values():  # One of today's candidates: nothing need be loaded.
        unseen = np.ones(len(split.test), bool)
        old = cache.read_predictions(card.fit).test
    else:
        try:
            unseen, old = _predict_unseen(champion, results)
        except FitgateError as error:
            detail = f"the champion cannot be compared. {str(error).strip().removesuffix('.')}"
            return Duel(outcome="gone", detail=detail)
    rows = split.test[unseen]
    new = cache.read_predictions(results.fits[winner]).test[unseen]
    blocks = blocks_of(split.units[rows], split.forward) if len(rows) else rows
    return duel(metric, results.target.to_numpy()[rows], new, old, blocks)


def _predict_unseen(champion: Package, results: Results) -> tuple[np.ndarray, np.ndarray]:
    """Which test rows are new to the champion, groups included, and its predictions of them."""
    folder, reading, split = data_folder(champion.path), champion.card.reading, results.split
    cells = pd.read_parquet(project.ROWS)
    for name in cells.select_dtypes("category"):  # A true blank, and not a label lost by pandas.
        cells[name] = cells[name].cat.add_categories("").fillna("")
    rows, _ = reading.convert(cells, (*reading.features, reading.target))
    model = Model.load(folder)
    now, then = reading.traces(rows), np.load(folder / cache.TRAINED_ON.name)
    seen = np.isin(now[0], then[0])
    if not split.forward and np.isin(then[0], now[0]).mean() < 0.8:
        # Its training rows are gone, or are here with a column changed: then half a match counts.
        seen = np.isin(now[1], then[1]) | np.isin(now[2], then[2])
    unseen = ~np.isin(split.units[split.test], split.units[seen])
    if not unseen.any():
        return unseen, np.empty(0)
    return unseen, model.predict_rows(rows.iloc[split.test[unseen]])["prediction"].to_numpy()

"""evaluate: score the stored predictions, and log one MLflow run for each candidate."""

import json

from fitgate.config import Params
from fitgate.evaluation.comparison import Comparison
from fitgate.files import read_document, write_document, write_text
from fitgate.project import loading, paths
from fitgate.project.terminal import Terminal
from fitgate.runtime.errors import FitgateError, count
from fitgate.tracking.runs import log_runs
from fitgate.tracking.store import open_store
from fitgate.training.fit_cache import Expenses


def run(params: Params, out: Terminal) -> None:
    fitted = loading.fitted(params)
    expenses = read_document(Expenses, paths.EXPENSES).fits
    if not expenses.keys() >= set(fitted.fits.values()):
        raise FitgateError(f"{paths.EXPENSES} is from another run. Run `dvc repro --force`.")
    comparison = Comparison.of(fitted, expenses)
    write_document(comparison.scores, paths.SCORES)
    values = {name: card.published for name, card in comparison.scores.candidates.items()}
    write_text(
        paths.METRICS, json.dumps(values, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    )

    with open_store(params.tracking, paths.origin()) as store:
        runs = log_runs(store, comparison, params)
    out.say(f"The MLflow experiment {store.name} holds this pipeline's {count(len(runs), 'run')}.")

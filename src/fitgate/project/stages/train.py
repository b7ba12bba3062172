"""train: fit each candidate on each fold, on the training rows and on all rows."""

from contextlib import suppress

from fitgate.config import Params
from fitgate.evaluation.project_metrics import check_suits_problem
from fitgate.files import Folder, fingerprint, read_document, write_document
from fitgate.project import loading, paths
from fitgate.project.history import Ledger
from fitgate.project.terminal import Terminal
from fitgate.runtime.errors import FitgateError, count
from fitgate.training.fit_cache import Expense, Expenses
from fitgate.training.training import Training


def run(params: Params, out: Terminal) -> None:
    fit_cache = loading.fit_cache()
    known: dict[str, Expense] = {}
    with suppress(FitgateError):  # What is not known is measured again.
        known |= read_document(Expenses, paths.EXPENSES).fits
    if champion := Ledger.read().last:  # So that a clone which fits again writes the same reports.
        known |= champion.expenses
    own = Folder(paths.OWN_CODE)
    # In fitgate's own repository, src/ holds fitgate too, whose code the fit cache follows itself.
    src = fingerprint(*(own[name] for name in own if not name.startswith("fitgate/")))
    dataset = loading.dataset(params)
    training = Training(dataset, params, fit_cache, known, src)
    check_suits_problem(params.selection, params.evaluate, dataset.schema.target, training.plans)

    def save_expenses() -> None:
        write_document(Expenses(fits=dict(sorted(training.expenses.items()))), paths.EXPENSES)

    fitted = set()
    with out.progress("Fitting", len(training)) as advance:
        for name in training.run():
            advance(1)
            if name:
                save_expenses()
                fitted.add(training.plans[name].fit)
                out.say(f"Fitted {name}")
                for warning in fit_cache.entry(training.plans[name].fit).warnings[:1]:
                    out.warn(f"{name} warned: {warning}")
    save_expenses()

    candidates = fit_cache.index().candidates
    for name, candidate in candidates.items():
        if candidate.error:
            out.warn(f"{name} failed to fit and cannot win: {candidate.error}")
    if reused := sum(not c.error and c.fit not in fitted for c in candidates.values()):
        out.say(f"Reused {count(reused, 'unchanged candidate')}.")

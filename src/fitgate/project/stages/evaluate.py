"""evaluate: score the stored predictions, and summarise the rows of a large table."""

import json

import numpy as np

from fitgate.config import Params
from fitgate.evaluation.comparison import Comparison
from fitgate.files import pack_arrays, read_document, write_bytes, write_document, write_text
from fitgate.project import loading, paths
from fitgate.project.pipeline import has_output, stage_in
from fitgate.project.terminal import Terminal
from fitgate.runtime.errors import FitgateError, count
from fitgate.training.fit_cache import Expenses

SUMMARISED_ROWS = 20_000  # Fewer rows add under half a second to a decision.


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
    _write_summaries(comparison, params)
    out.say(f"Scored {count(len(fitted.fits), 'candidate')}.")


def _write_summaries(comparison: Comparison, params: Params) -> None:
    """Store what `select` needs of a large table."""
    # They hold rows, and git ignores the file only where dvc.yaml lists it.
    if not has_output(stage_in(paths.PIPELINE, "evaluate"), paths.SUMMARIES):
        return
    if len(comparison.dataset.split.groups) > SUMMARISED_ROWS:
        from fitgate.report.summarising import summarise_rows  # It imports the whole gate.

        summarise_rows(comparison)
    arrays = {key: np.frombuffer(value, np.uint8) for key, value in sorted(comparison.memo.items())}
    write_bytes(paths.SUMMARIES, pack_arrays(of=loading.memo_fingerprint(params), **arrays))

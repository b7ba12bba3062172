"""Bringing the MLflow store in line with DVC's outputs, without a new decision."""

from fitgate.config import Params, validate
from fitgate.files import read_document
from fitgate.model.model import Model
from fitgate.project import loading, paths, records
from fitgate.project.champion import shipped
from fitgate.project.history import Ledger
from fitgate.project.listing import tag_first_commits
from fitgate.project.pipeline import STAGES, output_format
from fitgate.project.records import Champion
from fitgate.runtime.errors import FitgateError, count
from fitgate.runtime.records import FORMAT
from fitgate.tracking import registry
from fitgate.tracking.mirror import mirror_outputs
from fitgate.tracking.registry import ALIAS
from fitgate.tracking.store import open_store


def sync() -> str:
    """Log whatever the store lacks, and return a sentence on what it then holds."""
    paths.enter()
    if any(output_format(stage) < FORMAT for stage in STAGES if stage != "select"):
        raise FitgateError(
            "An earlier fitgate made this project's outputs. Run `fitgate upgrade` and then "
            "`dvc repro`, which also brings the MLflow store up to date."
        )
    params = _as_last_run(loading.checked_params())
    comparison = loading.comparison(params)
    last, entry = records.last_decision(), Ledger.read().last
    model = _recorded_champion(entry or (last.champion if last else None))
    reason = entry.reason if entry else "git records it"
    with open_store(params.tracking, paths.origin()) as store:
        theirs = registry.aliased(store) if store.shared else None
        is_displaced = model and theirs and theirs.fingerprint != model.card.fingerprint
        champion = None if is_displaced else model
        version = mirror_outputs(store, comparison, params, last, champion, reason)
        tag_first_commits(store)
    state = f"{ALIAS} is version {version}" if version else "no shipped model is here"
    if is_displaced:
        state = f"its {ALIAS} is another model, which `dvc repro -fs select` would challenge"
    runs = count(len(comparison.index.candidates), "run")
    return f"The MLflow experiment {store.name} holds this pipeline's {runs}; {state}."


def _as_last_run(params: Params) -> Params:
    """Return the settings that made DVC's outputs, since params.yaml may have been edited since.

    dvc.lock records each stage's sections, and `clean` stores the section `forecast`.
    """
    sections = {name: getattr(params, name) for name in params.model_fields_set}
    for stage in STAGES:
        sections |= records.locked_params(stage)
    sections["tracking"], sections["forecast"] = params.tracking, None
    if paths.FORECAST_SPEC.exists():
        sections["forecast"] = read_document(loading.StoredSpec, paths.FORECAST_SPEC).asked
    return validate(Params, sections, str(paths.LOCK))


def _recorded_champion(recorded: Champion | None) -> Model | None:
    """Return the model in models/shipped, if it is whole and the one that git records."""
    model = shipped()
    if model and model.is_intact and recorded:
        return model if model.card.fingerprint == recorded.fingerprint else None
    return None

"""Bringing the MLflow store in line with DVC's outputs, without a new decision."""

from fitgate.model.model import Model
from fitgate.project import loading, paths, records
from fitgate.project.champion import shipped
from fitgate.project.records import Selected
from fitgate.runtime.errors import count
from fitgate.tracking import registry
from fitgate.tracking.mirror import mirror_outputs
from fitgate.tracking.registry import ALIAS
from fitgate.tracking.store import open_store


def sync() -> str:
    """Log whatever the store lacks, and return a sentence on what it then holds."""
    paths.enter()
    params = loading.checked_params()
    comparison = loading.comparison(params)
    last = records.read(Selected, paths.SELECTION)
    model = _recorded_champion(last)
    with open_store(params.tracking, paths.origin()) as store:
        theirs = registry.aliased(store) if store.shared else None
        is_displaced = model and theirs and theirs.fingerprint != model.card.fingerprint
        version = mirror_outputs(store, comparison, last, None if is_displaced else model)
    state = f"{ALIAS} is version {version}" if version else "no shipped model is here"
    if is_displaced:
        state = f"its {ALIAS} is another model, which `dvc repro -fs select` would challenge"
    runs = count(len(comparison.index.candidates), "run")
    return f"The MLflow experiment {store.name} holds this pipeline's {runs}; {state}."


def _recorded_champion(last: Selected | None) -> Model | None:
    """Return the model in models/shipped, if it is whole and the one that git records."""
    model = shipped()
    if model and model.is_intact and last and last.champion:
        return model if model.card.fingerprint == last.champion.fingerprint else None
    return None

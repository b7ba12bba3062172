"""Bringing the MLflow store in line with DVC's outputs, without a new decision."""

from fitgate.project import loading, paths, records
from fitgate.project.champion import shipped
from fitgate.project.checks import checked_params
from fitgate.project.records import Selected
from fitgate.runtime.errors import count
from fitgate.tracking import registry
from fitgate.tracking.mirror import mirror_outputs
from fitgate.tracking.store import open_store


def sync() -> str:
    """Returns a sentence on what the store now holds."""
    params = checked_params()
    comparison, last = loading.comparison(params), records.read(Selected, paths.SELECTION)
    model, recorded = shipped(), last and last.champion
    if not (
        model and model.is_intact and recorded and recorded.fingerprint == model.card.fingerprint
    ):
        model = None
    with open_store(params.tracking, paths.origin()) as store:
        theirs = registry.aliased(store) if store.shared else None
        outranked = model and theirs and theirs.fingerprint != model.card.fingerprint
        version = mirror_outputs(store, comparison, last, None if outranked else model)
    state = f"{registry.ALIAS} is version {version}" if version else "no shipped model is here"
    if outranked:
        state = (
            f"its {registry.ALIAS} is another model, which `dvc repro -fs select` would challenge"
        )
    runs = count(len(comparison.index.candidates), "run")
    return f"The MLflow experiment {store.name} holds this pipeline's {runs}; {state}."

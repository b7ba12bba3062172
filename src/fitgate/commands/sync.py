"""`fitgate sync`: bring the MLflow store in line with DVC's outputs."""

from fitgate import console, project
from fitgate.checks import checked_params
from fitgate.files import read_document
from fitgate.judging.metrics import project_metrics
from fitgate.outcome import Outcome
from fitgate.results import Results
from fitgate.runtime.errors import count
from fitgate.tracking.mirror import mirror_outputs
from fitgate.tracking.registry import ALIAS, is_outranked
from fitgate.tracking.store import open_store
from fitgate.training.shipped import Package


def run() -> None:
    params, results = checked_params(), Results.read()
    metrics = project_metrics(params.evaluate, results.scores.scale)
    winner = (
        read_document(Outcome, project.SELECTION).winner if project.SELECTION.exists() else None
    )
    with open_store(params.tracking) as store:
        champion = Package.find(project.SHIPPED)
        outranked = champion is not None and is_outranked(store, champion)
        metric = metrics[params.selection.metric]
        version = mirror_outputs(store, results, metric, winner, None if outranked else champion)
    runs = count(len(results.index.candidates), "run")
    shipped = f"{ALIAS} is version {version}" if version else "no model is shipped yet"
    if outranked:
        shipped = f"its {ALIAS} is another model, which `dvc repro -fs select` would challenge"
    console.say(f"The MLflow experiment {store.name} holds this pipeline's {runs}; {shipped}.")

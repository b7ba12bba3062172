"""evaluate: score the stored predictions, and log one MLflow run for each candidate."""

from fitgate import console, project
from fitgate.checks import checked_params
from fitgate.files import write_document, write_json
from fitgate.judging.metrics import naive_error, project_metrics, unsuitable
from fitgate.judging.scores import Scorer, Scores
from fitgate.results import Results
from fitgate.runtime.errors import count
from fitgate.tracking.runs import log_runs
from fitgate.tracking.store import open_store
from fitgate.training import cache


def run() -> None:
    params, results = checked_params(), Results.read()
    y, split = results.target.to_numpy(), results.split
    moments = split.units[split.train] if split.forward else None
    scale = naive_error(y[split.train], moments, params.evaluate.season)
    metrics = project_metrics(params.evaluate, scale)
    scorer = Scorer.of(metrics, y, split, params.evaluate.interval)
    cards = {
        name: scorer.score(cache.read_predictions(fit), cache.read_spreads(fit))
        for name, fit in results.fits.items()
    }
    scores = Scores(
        of=results.fingerprint,
        candidates=cards,
        unsuitable=unsuitable(metrics, y),
        ratio=scorer.ratio,
        scale=scale,
    )
    write_document(scores, project.SCORES)
    write_json(project.METRICS, {name: card.values for name, card in cards.items()})

    with open_store(params.tracking) as store:
        runs = log_runs(store, results)
    console.say(
        f"The MLflow experiment {store.name} holds this pipeline's {count(len(runs), 'run')}."
    )

"""What MLflow's UI says in words: of each run, of a version, and of the experiment."""

from fitgate.config import Cost
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.decision import Decision
from fitgate.evaluation.metric import Metric, figure
from fitgate.evaluation.metrics import metric_table
from fitgate.report.templating import markdown
from fitgate.runtime.card import Card

LONGEST = 1000


def about_runs(
    comparison: Comparison, decision: Decision, champion: str | None, version: int | None
) -> dict[str, dict[str, str]]:
    """Each candidate's tags. `winner` never stands on one that a check refused."""
    metric, found = comparison.metrics[decision.metric], {}
    for name in comparison.index.candidates:
        status, why = _standing(name, comparison, decision, metric)
        tags = {"winner": "true"} if name == decision.winner and not decision.refusals else {}
        if name == champion:
            tags["champion"] = "true"
            status = ", ".join(filter(None, ["champion", status]))
            why = f"version {version}; {why}"
        found[name] = tags | {"status": status or "behind", "why": why[:LONGEST]}
    return found


def about_earlier_champion(version: int) -> dict[str, str]:
    why = f"version {version}, still in service; these scores are from its own, earlier run"
    return {"champion": "true", "status": "champion", "why": why}


def about_experiment(decision: Decision, metric: Metric, champion: tuple[str, int] | None) -> str:
    """The gist comes first, since the UI shows one line."""
    live = f"Champion: {champion[0]}, version {champion[1]}." if champion else "No champion."
    won = f"{decision.winner or 'Nothing'} won by CV {metric.label}"
    refused = ", but was refused" if decision.winner and decision.refusals else ""
    refusals = "; ".join(check.detail for check in decision.refusals)[:LONGEST]
    return markdown(f"{live} {won}{refused}{f': {refusals}' if refusals else ''}.")


def about_version(card: Card) -> tuple[dict[str, str], str | None]:
    """Tags and a description: what a model was chosen by, and what it scored."""
    if card.terms is None:
        return {}, None
    chosen, metrics = str(card.terms.selection["metric"]), metric_table(Cost())
    tags, told = {"metric": chosen}, []
    for part, scores in card.terms.scores.items():
        for key in dict.fromkeys([chosen, "mae", "rmse"]):
            if (value := scores.get(key)) is not None:
                known = metrics.get(key)
                shown = f"{known.label} {known.show(value)}" if known else f"{key} {figure(value)}"
                tags |= {f"{part}_{key}": f"{value:.6g}"} if key == chosen else {}
                told.append(f"{'CV' if part == 'cv' else part} {shown}")
    text = f"{card.candidate}, chosen by {chosen}: {', '.join(told)}."
    return tags, markdown(text + (f" It learnt from {card.rows:,} rows." if card.rows else ""))


def _standing(
    name: str, comparison: Comparison, decision: Decision, metric: Metric
) -> tuple[str, str]:
    if name == decision.winner:
        if decision.refusals:
            return "refused", f"won, but {'; '.join(c.detail for c in decision.refusals)}"
        how = "best" if name == decision.best else "simplest near the best"
        return "winner", f"{how} CV {metric.label}, and no check failed"
    if name in comparison.failures:
        return "failed", comparison.failures[name]
    if name in decision.ineligible:
        return "not eligible", decision.ineligible[name]
    if name in comparison.scores.baselines:
        return "baseline", "a guess that needs no model"
    margin = decision.margins.get(name)
    why = f"{metric.show(margin.behind)} behind the winner" if margin else "not ranked"
    return ("tied", f"{why}: too close to call") if name in decision.tied else ("", why)

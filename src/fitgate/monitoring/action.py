"""From all that monitoring found to one verdict and one action."""

from fitgate.monitoring.degradation import LEAST_ROWS, Health
from fitgate.monitoring.findings import Action, Monitored


def conclude(found: Monitored) -> Monitored:
    """Return the findings with their `verdict` and `action`."""
    verdict = _verdict(found)
    return found.model_copy(update={"verdict": verdict, "action": _action(found, verdict)})


def _verdict(found: Monitored) -> Health:
    """A model is degraded if it is so on the whole, lately, in its intervals or in some part."""
    has_risen_lately = found.since is not None and found.judged >= LEAST_ROWS
    has_failed_part = any(part.matters for parts in found.segments.values() for part in parts)
    if found.overall == "degraded" or has_risen_lately or found.intervals_fail or has_failed_part:
        return "degraded"
    # Low errors prove nothing of training rows, nor of rows that are broken or were not forecast.
    return "unknown" if found.has_training_rows or found.faults or found.obstacle else found.overall


def _action(found: Monitored, verdict: Health) -> Action:
    if found.faults:
        return "mend"
    if verdict == "degraded" or any(gate.status == "failed" for gate in found.gates):
        return "retrain"
    return "wait" if verdict == "unknown" or found.missing_series else "none"

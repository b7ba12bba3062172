"""params.yaml, checked as far as it can be before any work starts."""

from fitgate import project
from fitgate.config import Params, load_params
from fitgate.judging.metrics import check_selection, project_metrics


def checked_params() -> Params:
    """Every stage starts here, so a misspelt metric is found before a fit and not after it."""
    params = load_params(project.PARAMS)
    check_selection(params.selection, project_metrics(params.evaluate, None))
    return params

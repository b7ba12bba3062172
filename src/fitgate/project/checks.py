"""params.yaml, checked as far as it can be before any work starts."""

from fitgate.config import Params, load_params
from fitgate.evaluation.project_metrics import check_selection, project_metrics
from fitgate.project import paths


def checked_params() -> Params:
    """Every stage starts here, so a misspelt metric is found before a fit and not after it."""
    paths.enter()
    params = load_params(paths.PARAMS)
    check_selection(params.selection, project_metrics(params.evaluate))
    return params

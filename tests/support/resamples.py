"""A smaller bootstrap, for the packages whose tests read few of its intervals."""

import pytest

from fitgate.evaluation import uncertainty


@pytest.fixture(scope="module", autouse=True)
def few_resamples():
    """The intervals of scores take a third of a small comparison, and decide nothing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(uncertainty, "RESAMPLES", 10)
        yield

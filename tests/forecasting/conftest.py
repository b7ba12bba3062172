import pytest

from fitgate.evaluation import uncertainty


@pytest.fixture(scope="module", autouse=True)
def few_resamples():
    """No test here reads a score's bootstrap interval, which takes much of a small comparison."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(uncertainty, "RESAMPLES", 10)
        yield

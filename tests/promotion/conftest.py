import pytest

from fitgate.evaluation import uncertainty


@pytest.fixture(scope="module", autouse=True)
def few_resamples():
    """The intervals of test scores take a third of a small comparison, and no check reads them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(uncertainty, "RESAMPLES", 10)
        yield

"""An id names one model: its files, its code and the terms that it shipped under."""

import numpy as np
import pytest
from growing import GOOD, compare, table
from sklearn.linear_model import LinearRegression

import fitgate

UNSEEDED = """
import numpy as np
from sklearn.linear_model import HuberRegressor

class Unseeded(HuberRegressor):
    def fit(self, x, y):
        return super().fit(x, y + np.random.default_rng().normal(0, 0.01))
"""


class Unseeded(LinearRegression):
    def fit(self, x, y):
        return super().fit(x, y + np.random.default_rng().normal(0, 0.01))


@pytest.fixture(scope="module")
def result():
    return compare(table(0, 300))


def test_the_same_inputs_give_the_same_id_and_other_terms_another(result):
    ids = [
        each.model.card.fingerprint
        for each in (result, result.select("rmse"), result.select(gates={"r2": {"min": 0}}))
    ]
    assert len(set(ids)) == 3
    assert compare(table(0, 300), selection={"tolerance": 0.3}).model.card.fingerprint == ids[0]


def test_two_fits_that_differ_have_two_ids_and_the_original_stays_in_service():
    candidates = {"own": {"model": Unseeded}}
    first, second = (compare(table(0, 300), candidates).model for _ in range(2))
    assert first.card.fingerprint != second.card.fingerprint
    assert compare(table(0, 300), candidates, first).model is first


@pytest.mark.parametrize(
    ("ending", "change"),
    [
        ("/predictor.py", lambda _: b""),
        ("/card.json", lambda card: card.replace(b'"floor": 0.0', b'"floor": 99.0')),
        (".model", lambda content: content[:-1]),
    ],
)
def test_a_model_with_a_changed_file_is_not_intact_and_does_not_predict(result, ending, change):
    files = {n: change(c) if n.endswith(ending) else c for n, c in result.model.files.items()}
    assert result.model.is_intact
    assert not fitgate.Model(files).is_intact
    with pytest.raises(fitgate.FitgateError, match="not as it was written"):
        fitgate.Model(files).predict(table(0, 5))


def test_a_kept_champion_keeps_the_terms_that_it_shipped_under(result):
    kept = compare(table(0, 330), GOOD, result, selection={"metric": "rmse", "champion": "better"})
    assert kept.model.files == result.model.files
    assert kept.model.monitor(table(400, 500)).metric == "mae"


def test_the_registry_and_monitor_show_the_terms_of_a_model_chosen_again(project):
    project.edit(selection={"metric": "median_ae"})
    project.stages("select")
    project.assert_in_agreement("huber")
    assert (int(project.champion.version), project.champion.tags["metric"]) == (2, "median_ae")
    assert (
        fitgate.load(project.path / "models/shipped").card.terms.selection["metric"] == "median_ae"
    )


@pytest.mark.slow
def test_a_clone_that_fits_an_unseeded_champion_again_gives_it_a_new_id(project, tmp_path):
    (project.path / "src/unseeded.py").write_text(UNSEEDED)
    project.edit(candidates={"own": {"model": "unseeded.Unseeded"}})
    project.repro()
    project.commit()
    clone = project.clone(tmp_path / "clone")
    clone.repro()
    clone.assert_in_agreement("own")
    assert clone.shipped[1] != project.shipped[1]

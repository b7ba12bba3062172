"""A column that names subjects with several rows: how it is found, and what a new one gets."""

import numpy as np
import pandas as pd
import pytest

import fitgate
from fitgate.proposal import propose

RIDGE = {"ridge": {"model": "ridge"}}
LISTED = RIDGE | {"boost": {"model": "lightgbm", "params": {"eta": 0.2}}}
LISTED |= {"blend": {"model": "blend"}}
MAE_OF_A_NORMAL = np.sqrt(2 / np.pi)


def visits(subjects=60, effect=3.0, first=0, seed=0):
    """Eight rows for each subject, whose own level has the deviation `effect`. Noise is 1."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(subjects), 8)
    rows = pd.DataFrame({"who": first + who, "dose": random.normal(size=len(who))})
    level = effect * random.normal(size=subjects)[who]
    return rows.assign(y=50 + 4 * rows["dose"] + level + random.normal(size=len(who)))


def proposed(table, **data):
    return propose({"data": {"target": "y", **data}}, table, "quick", "test").params


@pytest.fixture(scope="module")
def result():
    return fitgate.compare(visits(), "y", "mae", candidates=LISTED)


@pytest.mark.parametrize("spell", [int, "s{}".format])
def test_a_subject_is_found_by_its_effect_whatever_its_name_and_the_order(spell):
    table = visits().sample(frac=1, random_state=0)
    params = proposed(table.assign(who=table["who"].map(spell)))
    assert (params.data.subject, params.split.method) == ("who", "random")


def test_a_trait_of_the_subject_is_not_taken_for_it():
    table = visits()
    assert proposed(table.assign(age=20 + table["who"] * 7 % 15)).data.subject == "who"


def test_labels_without_an_effect_smooth_numbers_and_declared_numbers_are_no_subjects():
    table = visits(effect=0)
    assert proposed(table).data.subject is None
    assert proposed(table.assign(y=table["y"] + np.sin(table["who"] / 9) * 9)).data.subject is None
    assert proposed(visits(), types={"who": "number"}).data.subject is None


def test_round_doses_and_months_are_no_subjects_however_rough_their_effect():
    table = visits(12)
    assert proposed(table).data.subject == "who"
    assert proposed(table.assign(who=25 * table["who"])).data.subject is None
    assert proposed(table.rename(columns={"who": "month"})).data.subject is None


def test_an_id_that_tells_nothing_is_split_by_and_is_no_feature():
    params = proposed(visits(effect=0).rename(columns={"who": "patient_id"}))
    assert (params.split.method, params.split.column) == ("group", "patient_id")


def test_the_error_is_measured_for_a_known_subject_and_for_a_new_one(result):
    scores = result.outcome.comparison.scores.candidates[result.winner].values
    assert scores["cv"]["mae"] == pytest.approx(1.1 * MAE_OF_A_NORMAL, rel=0.15)
    assert scores["new_subjects"]["mae"] == pytest.approx(10**0.5 * MAE_OF_A_NORMAL, rel=0.2)
    for part in ("test", "new_subjects"):
        assert f"{scores[part]['mae']:#.4g}" in result.verdict


def test_a_new_subject_gets_the_interval_that_it_needs_and_a_known_one_keeps_its_own(result):
    known, new = visits().assign(dose=0.0), visits(400, first=1000, seed=1)
    predicted = result.model.predict(new)
    assert 0.85 <= new["y"].between(predicted["lower"], predicted["upper"]).mean() <= 0.95
    widths = result.model.predict(pd.concat([known[:1], new[:1], new[:1].assign(who=None)]))
    own, unseen, blank = widths["upper"] - widths["lower"]
    assert unseen == blank > 2 * own


def test_in_time_a_new_subject_is_predicted_from_the_past_of_the_others():
    table = visits().assign(year=lambda t: 2001 + t.index % 8)
    dataset = fitgate.compare(table, "y", candidates=RIDGE).outcome.comparison.dataset
    assert (dataset.time, dataset.schema.subject, len(dataset.subject_folds)) == ("year", "who", 5)
    for fold in range(5):
        learnt, scored = (dataset.rows.iloc[rows] for rows in dataset.subject_folds.fold(fold))
        assert learnt["year"].max() < scored["year"].min()
        assert not set(learnt["who"]) & set(scored["who"])


def test_a_group_split_by_the_subject_needs_no_other_change():
    split = {"method": "group", "column": "who"}
    found = fitgate.compare(visits(), "y", candidates=RIDGE, data={"subject": "who"}, split=split)
    assert [column.name for column in found.model.card.reading.features] == ["dose"]


@pytest.mark.parametrize("added", [1, 3, 20])
def test_a_retrain_with_new_subjects_ships(result, added):
    grown = pd.concat([visits(), visits(added, first=60, seed=added)], ignore_index=True)
    retrained = fitgate.compare(grown, "y", "mae", candidates=LISTED, champion=result)
    assert retrained.outcome.decision.state == "shipped"


def test_the_monitor_holds_new_subjects_to_their_intervals_and_still_finds_another_unit(result):
    new = visits(200, first=60, seed=2)
    again = visits().assign(dose=lambda t: t["dose"] + 0.5, y=lambda t: t["y"] + 2)
    assert result.model.monitor(new).action in ("none", "wait")
    assert result.model.monitor(pd.concat([again, new[:200]])).action == "none"
    assert result.model.monitor(new.assign(y=new["y"] + 6)).action == "retrain"
    assert result.model.monitor(new.assign(y=new["y"] * 2.2)).action == "mend"

"""When true values that are off their predictions by a factor are a fault, and when real."""

import numpy as np
import pandas as pd
import pytest

from fitgate.evaluation.metric import Actuals
from fitgate.monitoring.batch import Batch
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.profile import Profile
from fitgate.monitoring.reference import Reference
from fitgate.monitoring.validation import validate
from fitgate.monitoring.validation.references import RowReference

DAY = np.arange(200)
LATE = DAY >= 100
INDEPENDENT = Dependence()
SEASONAL = Dependence(design_effects=(2, 4, 8, 16, 32, 64, 128))  # 128 rows are as good as one.


def faults(factors, predicted=100.0, noise=0.1, bias_dependence=INDEPENDENT):
    """The faults of 200 days whose true values are `factors` times what they should be."""
    random = np.random.default_rng(0)
    held_out = Reference.of_rows(
        Actuals(100 * random.lognormal(0, noise, 1000)), np.full(1000, 100.0), []
    )
    profile = Profile(bias_dependence=bias_dependence)
    reference = RowReference("y", held_out, held_out.errors(INDEPENDENT, 1), profile)
    rows = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200)})
    batch = Batch(
        rows=rows,
        logged=rows[[]],
        actual=factors * predicted * random.lognormal(0, noise, 200),
        predicted=np.broadcast_to(predicted, 200),
        in_training=np.zeros(200, bool),
        is_logged=False,
        has_features=False,
        time="day",
        has_clock=True,
        group_size=1,
    )
    return [(fault.kind, fault.factor) for fault in validate(reference, batch)]


@pytest.mark.parametrize(("factor", "expected"), [(1.3, []), (1.6, [("unit", 1.6)])])
def test_a_factor_must_be_large(factor, expected):
    assert faults(np.where(LATE, factor, 1)) == expected


def test_a_change_that_no_one_factor_undoes_is_real():
    ragged = np.where(DAY % 10, 1.25, 3.5)
    assert faults(np.where(LATE, ragged, 1)) == []


def test_a_season_explains_a_gradual_change_and_no_abrupt_one():
    def seasonal(factors):
        return faults(factors, noise=0.2, bias_dependence=SEASONAL)

    assert seasonal(np.interp(DAY, [20, 180], [1, 1.7])) == []
    assert seasonal(np.where(LATE, 1.7, 1)) == [("unit", 1.7)]


@pytest.mark.parametrize("factor", [0.25, 4])
def test_a_gross_spell_is_no_fault_where_errors_were_often_gross_and_came_in_spells(factor):
    def kinds(factors, noise, dependence=SEASONAL):
        return [kind for kind, _ in faults(factors, noise=noise, bias_dependence=dependence)]

    spell = np.where(DAY >= 160, factor, 1)
    assert kinds(spell, noise=1.2) == []
    assert kinds(spell, noise=0.2) == ["unit"]
    assert kinds(spell, noise=1.2, dependence=INDEPENDENT) == ["unit"]
    assert kinds(np.where(DAY >= 160, 1000, 1), noise=1.2) == ["unit"]
    assert kinds(np.where(DAY >= 160, 0, 1), noise=1.2) == ["zeros"]


def test_small_predictions_may_be_off_by_a_factor():
    assert faults(np.where(LATE, 2, 1), predicted=np.where(LATE, 8, 100)) == []


@pytest.mark.parametrize(("days", "is_fault"), [(4, False), (12, True)])
def test_a_short_dip_that_has_passed_is_an_event(days, is_fault):
    dip = np.where(LATE & (100 + days > DAY), 0, 1)
    assert faults(dip) == [("zeros", None)] * is_fault

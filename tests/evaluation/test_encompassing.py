"""The level and the power of the test that a model knows more than its baseline."""

import numpy as np
import pytest

from fitgate.evaluation.encompassing import encompassing_p_value


@pytest.mark.parametrize("rows_each", [1, 20])
def test_the_level_holds_where_rows_come_in_groups(rows_each):
    random, groups = np.random.default_rng(0), np.repeat(np.arange(50), rows_each)
    pairs = (random.normal(size=(2, 50))[:, groups] for _ in range(400))
    found = [encompassing_p_value(y, p, 0 * y, groups=groups) < 0.05 for y, p in pairs]
    assert np.mean(found) <= 0.06


def test_a_rare_large_effect_and_one_under_heavy_tails_are_signals():
    random, rows = np.random.default_rng(0), np.arange(300)
    rare = 30.0 * (rows < 3)
    x = random.normal(size=300)
    wild = np.exp(x + 3 * random.normal(size=300))
    for y, p in [(rare + x, rare), (wild, np.exp(x))]:
        assert encompassing_p_value(y, p, np.full(300, y.mean()), groups=rows) < 0.001

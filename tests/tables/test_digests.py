"""Knowing a table's rows again, in any order, from checksums that hold none of them."""

import numpy as np
import pandas as pd
import pytest

from fitgate.tables.digests import Checksums, identifying_columns

HASHES = np.random.default_rng(0).integers(2**63, size=9000).astype(np.uint64)


@pytest.mark.parametrize("new", [0, 1, 300, 3000])
def test_old_rows_are_told_from_new_ones_in_any_order(new):
    order = np.random.default_rng(1).permutation(5000 + new)
    assert (Checksums.of(HASHES[:5000]).find(HASHES[order]) == (order < 5000)).all()


def test_a_copy_of_an_old_row_is_new():
    old = np.r_[HASHES[:500], HASHES[:100]]
    assert Checksums.of(old).find(np.r_[old, HASHES[:200]]).tolist() == [1] * 600 + [0] * 200


def test_a_lost_row_leaves_only_its_own_bucket_unknown():
    found = Checksums.of(HASHES[:5000]).find(HASHES[1:5000])
    assert 3 <= np.isnan(found).sum() <= 40
    assert np.nanmin(found) == 1


def test_nothing_is_told_to_one_who_holds_half_of_the_rows():
    found = Checksums.of(HASHES[:5000]).find(HASHES[:2500])
    assert np.isnan(found).mean() > 0.99


def test_no_column_of_few_values_is_hashed_since_it_could_be_solved_for():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"income": random.random(500), "age": random.integers(18, 80, 500)})
    rows["debt"] = random.random(500) * (random.random(500) < 0.2)
    is_ill, cost = (
        pd.Series(random.integers(2, size=500)),
        pd.Series(random.random(500), name="cost"),
    )
    assert identifying_columns(rows, is_ill) == identifying_columns(rows, cost) == ["income"]
    assert identifying_columns(rows[["age", "debt"]], is_ill) == []
    assert identifying_columns(rows[["age", "debt"]], cost) == ["cost"]

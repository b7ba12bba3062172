"""A feature that gives the target away stops the run, and one that nearly does is named."""

import numpy as np
import pandas as pd
import pytest
from table_files import clean

from fitgate.runtime.errors import LeakError
from fitgate.tables.leaks import near_leaks, refuse_leaks


def refuse(table):
    cleaned = clean(table)
    return refuse_leaks(cleaned.rows, cleaned.schema, [])


@pytest.fixture
def parts():
    return pd.DataFrame(np.random.default_rng(0).integers(10, 999, (200, 4)), columns=[*"abcd"])


def test_a_sum_is_spelt_out_despite_a_few_mistyped_rows(parts):
    y = parts.a - parts.b + parts.d
    y[:3] += 50
    with pytest.raises(LeakError, match=r"a - b \+ d = y"):
        refuse(parts.assign(y=y))


def test_a_copy_is_refused_unless_too_few_rows_show_it(parts):
    table = parts[["a"]].assign(y=parts.a * 3)
    with pytest.raises(LeakError, match='"a" alone gives "y"'):
        refuse(table)
    assert refuse(table[:5]) is None


def test_a_leak_that_is_dropped_or_allowed_as_advised_stops_nothing(parts):
    table = parts[["a", "b"]].assign(y=parts.a * 3)
    with pytest.raises(LeakError, match=r"data\.drop.*data\.allow_leaks"):
        refuse(table)
    for keys, features in [({"drop": ["a"]}, ["b"]), ({"allow_leaks": ["a"]}, ["a", "b"])]:
        cleaned = clean(table, **keys)
        refuse_leaks(cleaned.rows, cleaned.schema, keys.get("allow_leaks", []))
        assert list(cleaned.report.features) == features


def test_a_label_that_fixes_the_target_is_refused(parts):
    with pytest.raises(LeakError, match='"grade" alone gives "y"'):
        refuse(
            pd.DataFrame({"grade": [f"g{n % 7}" for n in parts.a], "b": parts.b, "y": parts.a % 7})
        )


def test_columns_with_few_values_are_no_leak_by_chance(parts):
    few = parts[:6]
    table = parts[["b"]].assign(y=parts.a, number=few.a * 3, label=few.a.map("n{}".format))
    assert refuse(table) is None
    assert named_leaks(table) == []


def test_columns_that_repeat_each_other_are_no_leak(parts):
    assert refuse(parts[["a"]].assign(twice=parts.a * 2, y=parts.b)) is None


def named_leaks(table, allowed=()):
    cleaned = clean(table)
    return [text.split('"')[1] for text in near_leaks(cleaned.rows, cleaned.schema, allowed)]


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_feature_that_nearly_gives_the_target_away_is_named(is_sorted):
    random = np.random.default_rng(0)
    y, noise = random.lognormal(5, 0.5, 600), random.normal(size=(4, 600))
    table = pd.DataFrame({"y": y, "honest": y * np.exp(0.15 * noise[0])}).assign(
        taxed=y * (1.2 + 0.02 * noise[1]),
        inverse=1000 / y * (1 + 0.01 * noise[2]),
        copied=np.where(noise[3] < 0.5, y, random.permutation(y)),
        band=[f"b{n}" for n in pd.qcut(y, 60, labels=False)],
    )
    table = table.sort_values("y") if is_sorted else table
    assert named_leaks(table) == ["taxed", "inverse", "copied", "band"]
    assert named_leaks(table, ["Taxed", "band"]) == ["inverse", "copied"]


@pytest.mark.parametrize("rows", [500, 20_000])
def test_a_lag_in_a_smooth_series_is_honest(rows):
    random = np.random.default_rng(0)
    y = pd.Series(random.normal(size=rows).cumsum())
    table = pd.DataFrame({"y": y, "lag": y.shift(), "leak": y + random.normal(0, 0.05, rows)})
    assert named_leaks(table) == ["leak"]

"""No reading changes a number's size or sign, or hides it, unless its column bears that out."""

import numpy as np
import pandas as pd
import pytest
from table_files import clean, reread, saved

from fitgate.runtime.errors import FitgateError

RANDOM = np.random.default_rng(0)
BALANCES = RANDOM.normal(100, 400, 60).round(2)
AMOUNTS = RANDOM.permutation(np.arange(1000, 9000, 131))[:60]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


def ledger(debit, credit):
    return [(credit if value < 0 else debit).format(abs(value)) for value in BALANCES]


def flagged(form, values, every=4):
    return [form.format(v) if at % every == 1 else str(v) for at, v in enumerate(values)]


STOPPED = {
    "credits": ledger("{}", "{} Cr"),
    "credits in capitals": ledger("{}", "{} CR"),
    "credits without a space": ledger("{}", "{}Cr"),
    "credits in rupees": ledger("₹{}", "₹{} Cr"),
    "credits in dollars": ledger("${}", "${} Cr"),
    "debits and credits": ledger("{} Dr", "{} Cr"),
    "debits alone": flagged("{}", AMOUNTS[:4]) + [f"{v} Dr" for v in AMOUNTS[4:]],
    "Soll und Haben": ledger("{} S", "{} H"),
    "north and south": ledger("{} N", "{} S"),
    "a K left out": ["50K", "55", "62K"],
    "a million left out": ["3 million", "2.5", "4 million"],
    "estimates": flagged("({})", AMOUNTS),
    "grades": ["1", "2", "2-", "3", "3-", "4"] * 6,
    "flags": flagged("{} p", AMOUNTS / 10),
    "flags on whole numbers": flagged("{} e", AMOUNTS),
    "flags on most": flagged("{} p", AMOUNTS[:40], 2) + [f"{v} e" for v in AMOUNTS[40:]],
    "flags without a space": flagged("{}E", AMOUNTS),
    "footnotes": flagged("{}*", AMOUNTS),
    "words before": flagged("about {}", AMOUNTS),
}


@pytest.mark.parametrize("cells", STOPPED.values(), ids=STOPPED)
def test_a_column_that_does_not_bear_a_reading_out_stops_the_run(path, cells):
    with pytest.raises(FitgateError, match=r'line \d+, column "x".*data\.types'):
        clean(saved(path, cells))
    assert clean(path, types={"x": "category"}).report.features["x"] == "category"
    assert list(clean(path, drop=["x"]).report.features) == ["side"]


@pytest.mark.parametrize("credit", ["({})", "{}-", "-{}"])
def test_a_balance_that_passes_through_zero_keeps_its_sign(path, credit):
    assert clean(saved(path, ledger("{}", credit))).rows["x"].tolist() == BALANCES.tolist()


def test_flagged_numbers_are_blank_where_the_user_says_so(path):
    rows = clean(saved(path, STOPPED["flags"]), types={"x": "number"}).rows
    np.testing.assert_array_equal(rows["x"], np.where(np.arange(60) % 4 == 1, np.nan, AMOUNTS / 10))


@pytest.mark.parametrize("blanks", [10, 150])
@pytest.mark.parametrize(
    "values",
    [AMOUNTS.tolist(), pd.date_range("2024-01-01", periods=60).tolist()],
    ids=["n", "date"],
)
def test_a_word_for_a_missing_value_hides_no_column(path, values, blanks):
    cleaned = clean(saved(path, [*values, *["withheld", ": c"] * blanks]))
    assert cleaned.rows["x"].dropna().tolist() == values
    assert f"Read {2 * blanks} such cells as blank" in cleaned.report.notices[0]


@pytest.mark.parametrize(
    "cells",
    [
        flagged("PC {}", AMOUNTS),
        [f"{n}.jpg" for n in AMOUNTS],
        [f"{n // 100}{'ABC'[n % 3]}{n % 7}" for n in AMOUNTS],
        [f"10.0.{n // 256}.{n % 256}" for n in AMOUNTS],
    ],
)
def test_ids_with_digits_are_still_ids(path, cells):
    assert clean(saved(path, cells)).report.left_out == {"x": "an id"}


PERCENTAGES = [f"{n / 10}%" for n in range(1, 600, 7)]
POINTS = [n / 10 for n in range(1, 26)]


@pytest.mark.parametrize(
    ("trained", "cells", "values"),
    [
        (PERCENTAGES, ["0.5"], None),
        (PERCENTAGES, ["12%", "0.5", "0.02"], None),
        (PERCENTAGES, ["0.5", "0.02"], [0.5, 0.02]),
        (PERCENTAGES[10:], ["0.5"], [0.5]),
        (["1%", "2%", "3%", "4%"], ["0.5"], None),
        (POINTS, ["1.5%"], None),
        (AMOUNTS, ["1.2K"], [1200]),
        (AMOUNTS, ["1.2K", "5M"], None),
        (AMOUNTS, ["(1200)"], None),
        (BALANCES, ["(120)"], [-120]),
        (BALANCES, ["120 Cr"], None),
        (ledger("₹{}", "-₹{}"), ["₹1.20 Cr"], None),
    ],
)
def test_new_rows_are_borne_out_by_trainings(path, trained, cells, values):
    schema = clean(saved(path, trained)).schema
    if values:
        assert reread(schema, saved(path, cells))[0]["x"].tolist() == values
    else:
        with pytest.raises(FitgateError, match=r'line \d, column "x"'):
            reread(schema, saved(path, cells))


def test_a_stored_number_among_small_percentages_is_a_fraction_with_a_notice(path):
    schema = clean(saved(path, PERCENTAGES)).schema
    rows, notices = schema.read(pd.DataFrame({"x": [0.5], "side": "a"}))
    assert (rows["x"].tolist(), ["fractions" in notice for notice in notices]) == ([0.5], [True])

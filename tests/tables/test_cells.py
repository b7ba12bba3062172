"""A cell gets its right value, or the run stops and names the line, the cause and the key."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from table_files import clean, reread, saved

from fitgate import compare
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.errors import FitgateError

CASES = Path(__file__).parent / "cases"
T = pd.Timestamp


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


@pytest.mark.parametrize(
    ("file", "name", "first"),
    [
        ("money_suffixes.csv", "fee", [169_000, 2_900_000]),
        ("bounded_numbers.csv", "level", [0.5, 0.5, 7.4]),
        ("bounded_numbers.csv", "rooms", [2, 3, 5]),
        ("class_codes.csv", "grade", ["2A", "2"]),
        ("long_ids.csv", "account", ["9007199254740993000"]),
        ("lakh_grouping.csv", "y", [134_000, 189_500]),
        ("date_spellings.csv", "compact", [T("2021-01-04"), T("2021-01-11")]),
        ("date_spellings.csv", "week", [T("2021-01-04"), T("2021-01-11")]),
        ("date_spellings.csv", "month", [T("2019-01-01"), T("2019-02-01")]),
        ("date_spellings.csv", "created_at", [T("2021-01-04"), T("2021-01-11")]),
        ("durations.csv", "trip", [6060, 10_380]),
        ("durations.csv", "lap", [641, 1073]),
        ("duration_s.parquet", "wait", [101, 173]),
        ("duration_ms.parquet", "wait", [101, 173]),
    ],
)
def test_a_spelling_becomes_a_feature_with_its_value(file, name, first):
    cleaned = clean(CASES / file)
    assert cleaned.rows[name].tolist()[: len(first)] == first
    assert cleaned.rows[name].notna().all()
    assert name not in cleaned.report.left_out


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("one_odd_cell.csv", r'line 19, column "y": "2,3".*data\.decimal'),
        ("mixed_currencies.csv", r'line 2, column "y": "¥2010".*currency than .*"\$18.95"'),
        ("mixed_units.csv", r'line \d, column "mass".*another unit.*data\.types'),
        ("mixed_percent.csv", r'line \d, column "share".*another unit'),
    ],
)
def test_a_column_that_could_mislead_stops_the_run(file, message):
    with pytest.raises(FitgateError, match=message):
        clean(CASES / file)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$4.1m", "$950", "-$2bn", "$3 million", "($1.5K)"], [4.1e6, 950, -2e9, 3e6, -1500]),
        (["1.2m", "300k", "12", "2B"], [1.2e6, 3e5, 12, 2e9]),
        (["1,5 Mio. €", "12,- €", "EUR 70000"], [1.5e6, 12, 70_000]),
        (["₹5 lakh", "Rs.100", "INR 1.2 Cr"], [5e5, 100, 1.2e7]),
        (["1.8m", "1.75 m", "2m"], [1.8, 1.75, 2]),
        (["12 Kg", "7kg", "9 kgs", "4"], [12, 7, 9, 4]),
        (["80 m²", "120 m²", "55 m2"], [80, 120, 55]),
        (["1 year", "2 years", "10+ years", "< 1 year", "3 years"], [1, 2, 10, 1, 3]),
        (["$20/hr", "$35.50/hr"], [20, 35.5]),
        (["29.1%", "0", "(5%)", "<1%"], [0.291, 0, -0.05, 0.01]),
        (["≥ 90", "12", "<=5", "~40", "61", "7", "8"], [90, 12, 5, 40, 61, 7, 8]),
        (["\u22125", "\uff11\uff12"], [-5, 12]),
        (["7-", "(3)", "12"], [-7, -3, 12]),
        (["1.2 Cr", "3 Cr"], [1.2, 3]),
        (["$151.25 Cr", "$3.00 Cr"], [151.25, 3]),
        (["1.2 Cr", "3 Cr", "45 Lac"], [1.2e7, 3e7, 4.5e6]),
        (["₹1.2 Cr", "₹95,00,000"], [1.2e7, 9.5e6]),
        (["$950,000", "$1.2M"], [950_000, 1.2e6]),
        (["1", "1,5", "2", "2,5", "5"], [1, 1.5, 2, 2.5, 5]),
        (["1,2", "1,4", "1,6", "2"], [1.2, 1.4, 1.6, 2]),
        (["250", "500", "1,500", "2,250"], [250, 500, 1500, 2250]),
        (["1,50", "2,50", "10", "50"], [1.5, 2.5, 10, 50]),
        (["1,2", "2,2", "3"], [1.2, 2.2, 3]),
        (["4.5", ":", "…", ":", "2"], [4.5, np.nan, np.nan, np.nan, 2]),
        (["45m", "2h", "1h 41m", "1h30", "90 s"], [2700, 7200, 6060, 5400, 90]),
        (["1 hour and 5 minutes", "2 days, 3 hours", "1.5 hrs"], [3900, 183_600, 5400]),
        (["PT1H41M", "P1DT2S", "PT0.5S"], [6060, 86_402, 0.5]),
        (["0 days 01:41:00", "-1 days +23:00:00", "1 day, 0:00:01"], [6060, -3600, 86_401]),
        (["59:30", "1:02:10", "36:00:00", "1:23.5", "-0:00:30"], [3570, 3730, 129_600, 83.5, -30]),
        (["45 min"] * 20 + ["1h 5min"], [2700] * 20 + [3900]),
        ([f"~{n}" for n in range(30)], range(30)),
        (["3万", "5000", "1.2億"], [30_000, 5000, 1.2e8]),
        (["10K", "20K", "5K"], [10_000, 20_000, 5000]),
        (["309 K", "311.5 K", "290K"], [309, 311.5, 290]),
        (["1,000", "0"], [1000, 0]),
        (["0.5 M", "2 M"], [0.5, 2]),
        (["309 K", "1.5 M", "950"], [309_000, 1.5e6, 950]),
        (["$309 K", "$2 M"], [309_000, 2e6]),
        (["5 MW", "7 MW", "9MW"], [5, 7, 9]),
        (["10", "05", "31", "47"], [10, 5, 31, 47]),
        (["10", "12B", "31", "47"], [10, np.nan, 31, 47]),
        (["10", "10²", "31", "47"], [10, np.nan, 31, 47]),
        (["1.5", "2.5", "2,3", "4.25"], [1.5, 2.5, 2.3, 4.25]),
    ],
)
def test_a_number_or_duration_gets_its_value(path, cells, values):
    np.testing.assert_array_equal(clean(saved(path, cells)).rows["x"], np.array(values, float))


@pytest.mark.parametrize(
    "cells",
    [
        ["12A", "14C", "3B", "9F", "12A"],
        ["32A", "34A", "36A"],
        ["3G", "4G", "5G"],
        ["T", "Y", "N", "F"],
        ["01", "1", "00", "001"],
        ["1", "2", "3", "1,2", "1,3", "2,3"],
        ["1", "2", "1,2", "1,99", "2,3"],
        ["3,1", "2", "1,2", "4"],
        ["1,10", "2,9", *map(str, range(1, 11))],
        [*"1234" * 6, "1,2,4"],
        [*"1234" * 6, "2; 3"],
        ["1Y", "5Y", "3M", "6M"],
        ["+14155550100", "+442079460000"],
        ["1st", "2nd", "3rd", "4th"],
        ["<=50K", ">50K", ">50K"],
        ["18-24", "25-34", "65+"],
        [*"1234" * 6, "3b"],
        [*"1234" * 6, "2B", "2B"],
        [*map(str, [*range(1, 60)] * 2), "2A", "2B"],
        [*"1234" * 6, "2-AB"],
        ["1Story", "2Story"] * 9 + ["1.5Fin"],
        ["Jan-03", "Mar-30", "Jun-15"],
        ["12345678901234567", "12345678901234568", "7"],
    ],
)
def test_codes_stay_labels(path, cells):
    assert clean(saved(path, cells)).rows["x"].tolist() == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["5 USD", "6 USD", "7 EUR"],
        ["$5", "$6", "CA$7"],
        ["£1.2M", "£300K", "€2M"],
        ["$20/hr", "$30/hr", "$50,000/yr"],
        ["3 km", "4 km", "2 miles"],
        ["70 kg", "80 kg", "150 lbs"],
        ["8 GB", "16 GB", "512MB"],
        ["20°C", "25°C", "70°F"],
        ["5 MW", "7 MW", "9 mW"],
        ["5 mV", "7 mV", "9 MV"],
        ["5 mg", "7 mg", "9 Mg"],
        ["5 MB", "7 MB", "9 Mb"],
        ["309 K", "311 K", "20 °C"],
        ["1.2 K", "3 K", "950"],
        ["5%", "7%", "0.17"],
        ["1h 5m", "2h 10m", "90"],
        ["6 months", "9 months", "2 years"],
    ],
)
def test_mixed_units_stop_unless_the_column_is_labels_or_unused(path, cells):
    with pytest.raises(FitgateError, match=r'line 4, column "x".*another unit or currency'):
        clean(saved(path, cells))
    assert clean(path, types={"x": "category"}).rows["x"].tolist() == cells
    assert list(clean(path, drop=["x"]).report.features) == ["side"]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(("usual", "odd"), [("13,{:03}", "2,3"), ("13.{:03}", "2,3")])
def test_one_odd_cell_never_settles_the_decimal_mark(path, separator, usual, odd):
    cells = [usual.format(n) for n in range(400, 430)]
    with pytest.raises(FitgateError, match=r'line 12, column "x": "2,3"'):
        clean(saved(path, [*cells[:10], odd, *cells[10:]], separator=separator))


@pytest.mark.parametrize(
    ("name", "cell", "moment"),
    [
        ("x", "20210104T1230Z", "2021-01-04 12:30"),
        ("x", "20210104_123005", "2021-01-04 12:30:05"),
        ("x", "2020W53", "2020-12-28"),
        ("x", "2021-W01-3", "2021-01-06"),
        ("x", "Week 2 2021", "2021-01-11"),
        ("x", "Sep '19", "2019-09-01"),
        ("x", "2019-Sep", "2019-09-01"),
        ("x", "2019M09", "2019-09-01"),
        ("x", "09-2019", "2019-09-01"),
        ("x", "3Q19", "2019-07-01"),
        ("x", "Q3-19", "2019-07-01"),
        ("x", "3. März 2021", "2021-03-03"),
        ("x", "04JAN2021:09:30:00", "2021-01-04 09:30"),
        ("x", "04/Jan/2021:09:30:00 +0100", "2021-01-04 09:30"),
        ("x", "Mon Jan  4 09:30:00 UTC 2021", "2021-01-04 09:30"),
        ("x", "January 4, 2021 at 3 p.m.", "2021-01-04 15:00"),
        ("x", "2021-01-04 09:30:00,25", "2021-01-04 09:30:00.25"),
        ("x", "14:30", "1970-01-01 14:30"),
        ("timestamp", "1609718400", "2021-01-04"),
        ("updatedAt", "1609718400123", "2021-01-04 00:00:00.123"),
        ("ts", "1609718400000000000", "2021-01-04"),
        ("order_date", "20210104", "2021-01-04"),
        ("order_date", "44200", "2021-01-04"),
        ("month", "202101", "2021-01-01"),
        ("datetime", "20210104123005", "2021-01-04 12:30:05"),
    ],
)
def test_a_date_gets_its_moment(path, name, cell, moment):
    assert clean(saved(path, [cell] * 3, name)).rows[name].tolist() == [T(moment)] * 3


@pytest.mark.parametrize(
    "cells",
    [
        ["$13,400", "$2,3", "$18,950"],
        ["01/02/2021", "12/25/2021", *(f"01/{m:02}/202{y}" for y in "234" for m in range(1, 13))],
        [f"{n} {'mAh' if n > 1 else 'Ah'}" for n in [5, 1, *range(2, 30)]],
        [f"{n} {'euros' if n % 2 else 'dollars'}" for n in range(30)],
    ],
)
def test_other_odd_cells_and_unknown_units_stop_too(path, cells):
    with pytest.raises(FitgateError, match='line 3, column "x"'):
        clean(saved(path, cells))


@pytest.mark.parametrize("spelling", ["%d/%m/%y", "%d-%b-%y"])
@pytest.mark.parametrize(
    "years",
    [range(1945, 2006, 3), range(1925, 2000), range(1948, 1965), range(2025, 2056), [1970, 2024]],
    ids=str,
)
def test_years_of_two_digits_are_one_run_in_training_and_after_it(path, years, spelling):
    days = [T(year, 3, 25) for year in years]
    cleaned = clean(saved(path, [day.strftime(spelling) for day in days]))
    assert cleaned.rows["x"].tolist() == days
    later = [days[0].strftime(spelling), "2055-01-31"]
    assert both_ways(cleaned.schema, path, later) == [days[0], T("2055-01-31")]


def test_version_1_10_is_not_1_1(path):
    cells = ["1.1", "1.9", "1.10"]
    assert clean(saved(path, cells, "app_version")).rows["app_version"].tolist() == cells


@pytest.mark.parametrize("cell", ["2021-01-04 25:00", "2021-01-04 09:30+19:00", "2021-02-30"])
def test_an_impossible_date_is_a_blank_with_a_notice(path, cell):
    cleaned = clean(saved(path, ["2021-01-05", cell, "2021-01-06"]))
    assert cleaned.rows["x"].isna().tolist() == [False, True, False]
    assert f'line 3, column "x": "{cell}" is not a date' in cleaned.report.notices[0]


def test_many_days_in_digits_are_dates_under_any_name(path):
    days = pd.date_range("2021-01-04", periods=30)
    assert clean(saved(path, days.strftime("%Y%m%d"))).rows["x"].tolist() == days.tolist()


def test_a_declared_type_overrules_the_guess(path):
    saved(path, ["20210104", "20210105"])
    assert clean(path, types={"x": "date"}).rows["x"].tolist() == [T("20210104"), T("20210105")]
    saved(path, ["14:30", "9:05"])
    assert clean(path, types={"x": "number"}).rows["x"].tolist() == [870, 545]


def test_a_declared_number_column_may_have_many_words_but_not_mostly_words(path):
    rows = clean(saved(path, ["1", "low", "2", "high", "3"]), types={"x": "number"}).rows
    np.testing.assert_array_equal(rows["x"], [1, np.nan, 2, np.nan, 3])
    with pytest.raises(FitgateError, match=r'line 3.*"low" is not a number.*correct data\.types'):
        clean(saved(path, ["1", "low", "so long a word " * 9]), types={"x": "number"})


def test_a_column_named_like_a_postcode_holds_labels(path):
    assert clean(saved(path, [50667, 20095], "zip")).rows["zip"].tolist() == ["50667", "20095"]


@pytest.mark.parametrize("first", [44_200, 1_609_718_400])
@pytest.mark.parametrize(
    "name",
    [
        *("revenue", "spend_to_date", "year_end_assets", "SalesLastMonth", "bytes per day"),
        *("start_balance", "value_on_date", "due_date_amount", "income_by_zip", "zip_population"),
    ],
)
def test_amounts_stay_amounts_under_a_name_that_mentions_a_date_or_a_code(path, name, first):
    cells = [first + 100 * n for n in range(30)]
    assert clean(saved(path, cells, name)).rows[name].tolist() == cells


@pytest.mark.parametrize(
    ("name", "cells", "kind", "other", "value"),
    [
        ("order_date", [44_200, 44_300], "date", "number", 44_200),
        ("created_at", [1_609_718_400, 1_609_718_500], "date", "number", 1_609_718_400),
        ("zip", [50_667, 20_095], "category", "number", 50_667),
        ("lap", ["10:41", "9:05"], "number", "date", T("1970-01-01 10:41")),
    ],
)
def test_a_type_that_a_name_suggests_is_told_and_can_be_overruled(
    path, name, cells, kind, other, value
):
    report = clean(saved(path, cells, name)).report
    assert report.features[name] == kind
    assert f'"{name}": its name suggests the type {kind}' in report.notices[0]
    overruled = clean(path, types={name: other})
    assert overruled.rows[name].iloc[0] == value
    assert "suggests" not in " ".join(overruled.report.notices)


@pytest.mark.parametrize("cell", ["2021-01-04", "25/01/2021", T("2021-01-04")])
def test_a_date_is_refused_where_training_had_serial_numbers(path, cell):
    schema = clean(saved(path, [44_200, 44_300], "sold")).schema
    with pytest.raises(FitgateError, match=r'row 1, column "sold".* is a date.*data\.types'):
        schema.read(pd.DataFrame({"sold": [cell], "side": "a"}))


def test_bounds_and_durations_get_a_notice():
    assert "bounds such as" in " ".join(clean(CASES / "bounded_numbers.csv").report.notices)
    assert "in seconds" in " ".join(clean(CASES / "durations.csv").report.notices)


def test_long_ids_are_exact(path):
    cells = ["9007199254740993001.0", "9007199254740993002.0"]
    assert clean(saved(path, cells)).rows["x"].tolist() == [cell[:-2] for cell in cells]
    cleaned = clean(CASES / "long_ids.csv", split={"method": "group", "column": "account"})
    assert cleaned.rows["account"].nunique() == 10


def both_ways(schema, path, cells):
    """The cells as `predict` reads them, which must be as a frame gives them."""
    from_file = reread(schema, saved(path, cells))[0]["x"].tolist()
    assert schema.read(pd.DataFrame({"x": cells, "side": "a"}))[0]["x"].tolist() == from_file
    return from_file


def test_one_moment_is_one_local_time_however_it_is_written(path):
    mornings = pd.date_range("2024-01-01 09:00", periods=40, freq="7D", tz="Europe/Berlin")
    cleaned = clean(saved(path, [moment.isoformat() for moment in mornings]))
    assert set(cleaned.rows["x"].dt.hour) == {9}
    spellings = ["2025-07-01 09:00", "2025-07-01T09:00+02:00", "2025-07-01T07:00Z", "1751353200000"]
    assert set(both_ways(cleaned.schema, path, spellings)) == {T("2025-07-01 09:00")}
    typed = pd.DataFrame({"x": [T("2025-07-01 03:00", tz="America/New_York")], "side": "a"})
    assert cleaned.schema.read(typed)[0]["x"][0] == T("2025-07-01 09:00")


def test_milliseconds_near_1970_are_not_seconds(path):
    days = [T("1969-12-31"), T("1970-01-01"), T("1970-03-01"), T("1999-01-01")]
    schema = clean(saved(path, days)).schema
    assert both_ways(schema, path, [int(day.timestamp()) * 1000 for day in days]) == days


def test_a_fixed_offset_is_kept_and_several_zones_keep_their_own_clocks(path):
    schema = clean(saved(path, ["2024-01-01 09:00-03:30", "2024-01-02 10:00-03:30"])).schema
    assert both_ways(schema, path, ["2024-01-01 12:30Z"]) == [T("2024-01-01 09:00")]
    world = ["2024-01-01 09:00+09:00", "2024-01-01 09:00-05:00", "2024-01-02 09:00"]
    assert set(clean(saved(path, world)).rows["x"].dt.hour) == {9}


@pytest.mark.parametrize(
    ("trained", "cell", "value", "beside", "key"),
    [
        (["25/12/2023", "03/04/2023"], "03/11/2024", T("2024-11-03"), "12/25/2024", "date_order"),
        (["1,234.5", "7.25"], "1,234", 1234, "2,3", "decimal"),
    ],
)
def test_another_row_never_changes_how_a_cell_is_read(path, trained, cell, value, beside, key):
    schema = clean(saved(path, trained)).schema
    assert both_ways(schema, path, [cell]) == [value]
    with pytest.raises(FitgateError, match=rf"line 3.*training had.*data\.{key}"):
        reread(schema, saved(path, [cell, beside]))
    with pytest.raises(FitgateError, match=r"row 2.*training had"):
        schema.read(pd.DataFrame({"x": [cell, beside], "side": "a"}))


def test_a_declared_date_order_is_enforced_until_another_is_given(path):
    with pytest.raises(FitgateError, match=r'line 3, column "x": "12/25/2024"'):
        clean(saved(path, ["25/12/2024", "12/25/2024"]), date_order="day_first")
    schema = clean(saved(path, ["01/02/2024", "03/04/2024"]), date_order="day_first").schema
    with pytest.raises(FitgateError, match="line 2"):
        reread(schema, saved(path, ["12/25/2024"]))
    assert reread(schema, path, date_order="month_first")[0]["x"].tolist() == [T("2024-12-25")]


@pytest.mark.parametrize(
    ("trained", "fine", "value", "other"),
    [
        (["$500", "$700"], "1.2K", 1200, "€5"),
        (["5 kg", "7 kg"], "6", 6, "600 g"),
        (["5 mW", "7 mW"], "6 mW", 6, "6 MW"),
        (["5 MW", "7 MW"], "6", 6, "6 mW"),
        (["5 mg", "7 mg"], "6 MG", 6, "6 Mg"),
        (["309 K", "280 K"], "300", 300, "300000"),
        (["309", "280"], "300", 300, "300 K"),
        (["5%", "70%"], "0.17", 0.17, "17"),
        (["5", "70"], "$17", 17, "17%"),
        (["0.05", "0.7"], "17%", 0.17, None),
        (["1h 5m", "2h"], "90 min", 5400, "5400000"),
        (["1h 5m", "2h"], "PT4S", 4, "4000"),
    ],
)
def test_new_rows_must_be_in_trainings_unit(path, trained, fine, value, other):
    schema = clean(saved(path, trained)).schema
    assert both_ways(schema, path, [fine]) == [value]
    if other:
        with pytest.raises(FitgateError, match=r"line 2.*another unit or currency than training's"):
            reread(schema, saved(path, [other]))


@pytest.mark.parametrize(("unit", "cell", "value"), [("mw", "5 MW", 5), ("K", "309 K", 309_000)])
def test_a_unit_as_format_2_stored_it_reads_as_it_did(path, unit, cell, value):
    schema = clean(saved(path, [1, 400_000])).schema
    features = (Column(name="x", kind="number", unit=unit, largest=400_000),)
    assert both_ways(schema.model_copy(update={"features": features}), path, [cell]) == [value]


@pytest.mark.parametrize("other", ["6 Mg", "6 kg"])
def test_true_values_must_be_in_the_unit_of_trainings_target(other):
    schema = clean(pd.DataFrame({"x": [4, 9], "y": ["5 mg", "7 mg"]})).schema
    rows = pd.DataFrame({"x": 4, "y": ["6 mg", "8"]})
    assert reread(schema, rows, [schema.target])[0]["y"].tolist() == [6, 8]
    with pytest.raises(FitgateError, match='another unit or currency than training\'s "mg"'):
        reread(schema, rows.assign(y=other), [schema.target])


FLAGS = [(0, 1), (0.0, 1.0), (False, True), ("FALSE", "TRUE"), ("no", "yes"), ("N", "Y")]


@pytest.mark.parametrize("trained", FLAGS, ids=str)
def test_a_flag_reads_alike_in_any_spelling(path, trained):
    cleaned = clean(saved(path, trained))
    for later in FLAGS:
        assert both_ways(cleaned.schema, path, later) == cleaned.rows["x"].tolist()


def test_a_flag_whose_spelling_changes_in_training_has_two_values(path):
    saved(path, ["1", "0", "1", "0", "True", "no"])
    assert clean(path).rows["x"].tolist() == ["1", "0"] * 3
    assert clean(path, types={"x": "number"}).rows["x"].tolist() == [1, 0] * 3


@pytest.mark.parametrize(("trained", "cell"), [(["M", "F"], "0"), (["NO", "SE"], "False")])
def test_labels_that_are_no_flag_match_no_flag(path, trained, cell):
    assert both_ways(clean(saved(path, trained)).schema, path, [cell]) == [cell]


def test_a_known_flag_may_be_spelt_another_way_in_the_plans():
    rows = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=67)})
    rows["promo"] = np.random.default_rng(0).integers(0, 2, 67)
    rows["y"] = 50 + 30 * rows["promo"] + np.sin(rows.index)
    settings = {"candidates": {"huber": {"model": "huber"}}, "split": {"folds": 2}}
    model = compare(rows[:60], "y", forecast={"horizon": 7, "known": ["promo"]}, **settings).model
    plans = rows[60:].drop(columns="y").astype({"promo": bool})
    np.testing.assert_allclose(model.forecast(future=plans)["prediction"], rows["y"][60:], atol=3)


def test_a_label_is_the_same_in_any_width(path):
    wide, narrow = "\uff21\uff22\uff11", "\uff76\uff9e\uff7d"
    cleaned = clean(saved(path, ["AB1", "AB1", wide, "ガス"]))
    assert cleaned.rows["x"].tolist() == ["AB1", "AB1", "AB1", "ガス"]
    assert both_ways(cleaned.schema, path, [wide, narrow]) == ["AB1", "ガス"]


def test_phrases_are_text_and_codes_are_not(path):
    levels, jobs = ["Senior", "Junior", "Lead", "Acting"], ["Nurse", "Clerk", "Driver", "Analyst"]
    titles = [f"{level} {job} {n}" for level in levels for job in jobs for n in range(8)]
    cleaned = clean(saved(path, [*titles, ""]))
    assert cleaned.report.features["x"] == "text"
    assert cleaned.rows["x"].dtype == "str"
    assert cleaned.rows["x"].fillna("blank").tolist() == [*titles, "blank"]
    assert clean(path, split={"method": "group", "column": "x"}).rows["x"].dtype == "category"
    assert clean(saved(path, titles[::8] * 9)).report.features["x"] == "category"
    for code in ("Order no {}", "AB-{}-XYZ", "ann{}@example.com"):
        assert clean(saved(path, map(code.format, range(200)))).report.left_out == {"x": "an id"}

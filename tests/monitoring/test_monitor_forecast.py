"""Monitoring a forecast: its replayed errors, and series that have failed, broken or gone."""

import json

import numpy as np
import pandas as pd
import pytest
from monitored import simulation
from series import sales

import fitgate
from fitgate import FitgateError
from fitgate.report.monitoring import render

HUBER = {"huber": {"model": "huber"}}
TABLE = sales(periods=130, freq="D", season=7)
DAYS = TABLE.week.unique()


def days(start, stop):
    return TABLE[TABLE.week.isin(DAYS[start:stop])]


def ship(table, target="units", **forecast):
    if target == "units":  # Naming the keys saves the search for them.
        forecast |= {"time": "week", "series": ["store", "item"]}
    return fitgate.compare(table, target, forecast=forecast, candidates=HUBER).model


def noisy(rows):
    return rows.assign(units=rows.units * np.random.default_rng(0).lognormal(0, 0.5, len(rows)))


@pytest.fixture(scope="module")
def model():
    return ship(days(0, 100), horizon=6, known=["price", "promo"])


def test_true_values_are_held_against_the_forecasts_of_each_origin(model):
    first = model.forecast(future=days(100, 106))
    second = model.forecast(days(100, 106), days(106, 112))
    joined = pd.concat([first, second]).merge(days(100, 109))  # It ends within a horizon.
    found = model.monitor(days(0, 109))
    assert (found.verdict, found.set_aside, found.judged) == ("fine", 1200, len(joined))
    errors, wide = (joined.prediction - joined.units).abs(), days(0, 94).units.to_numpy()
    wide = wide.reshape(12, 94)
    scales = np.abs(wide[:, 7:] - wide[:, :-7]).mean(axis=1)
    by_series = errors.groupby([joined.store, joined.item]).mean()
    assert found.scores["mae"].value == pytest.approx(errors.mean())
    assert found.scores["mase"].value == pytest.approx((by_series / scales).mean())
    assert model.monitor(noisy(days(100, 112))).verdict == "degraded"


def test_logged_forecasts_need_only_the_keys_and_the_true_values(model):
    logged = model.forecast(future=days(100, 106))
    rows = logged.merge(days(100, 106)[["store", "item", "week", "units"]])
    found = model.monitor(rows)
    assert (found.verdict, found.logged, found.judged) == ("fine", True, 72)
    assert model.monitor(noisy(rows)).verdict == "degraded"
    assert model.monitor(logged).verdict == "unknown"
    with pytest.raises(FitgateError, match='lacks columns that a forecast needs: "price"'):
        model.monitor(rows.drop(columns="prediction"))


@pytest.mark.parametrize("start", [100, 106, 115, 124])
def test_one_file_at_a_time_is_judged_however_long_after_the_history(model, start):
    rows = days(start, start + 6)
    found = model.monitor(rows)
    assert (found.action, found.judged) == ("none", 72)
    (fault,) = model.monitor(rows.assign(units=rows.units * 10)).faults
    assert (fault.column, fault.since) == ("units", f"{DAYS[start]:%F}")
    plans = rows.drop(columns=["units", "visits"]).assign(price=rows.price * 100)
    assert [fault.column for fault in model.monitor(plans).faults] == ["price"]


def test_one_series_is_judged_over_several_horizons():
    months = np.arange(150)
    y = 100 + 20 * np.sin(months * np.pi / 6) + np.random.default_rng(0).normal(0, 3, 150)
    table = pd.DataFrame({"month": pd.date_range("2010-01", periods=150, freq="MS"), "y": y})
    model = ship(table[:120], "y", horizon=6)
    assert model.monitor(table[120:126]).verdict == "unknown"
    assert model.monitor(table).verdict == "fine"
    assert model.monitor(table[120:].assign(y=240 - y[120:])).verdict == "degraded"


def test_absent_zeros_and_repeated_rows_are_read_as_in_training():
    whole = TABLE[["store", "item", "week", "units"]]
    whole = whole.assign(units=whole.units.mask(whole.week.dt.day_of_week == 2, 0))
    halves = pd.concat([whole[whole.units > 0].assign(units=lambda t: t.units / 2)] * 2)
    model = ship(halves[halves.week <= DAYS[99]], horizon=6, gaps="zero", repeats="sum")
    plain, sparse = (model.monitor(rows[rows.week <= DAYS[111]]) for rows in (whole, halves))
    assert sparse.judged == plain.judged == 144
    assert sparse.scores["mae"].value == pytest.approx(plain.scores["mae"].value)


def test_series_that_end_apart_are_each_judged_from_their_own_end():
    whole = days(0, 106)[["store", "item", "week", "units"]]
    ends = np.where(whole.store == "s1", DAYS[89], DAYS[99])
    model = ship(whole[whole.week <= ends], horizon=6, ends="apart")
    found = model.monitor(whole)
    assert (found.set_aside, found.judged) == (
        (whole.week <= ends).sum(),
        (whole.week > ends).sum(),
    )


@pytest.fixture(scope="module")
def shops():
    """A model of fifty shops' first 120 days, and their next 35, numbered in `since`."""
    rows = simulation["panel"](np.random.default_rng(0), 50, 155)
    since = (rows.day - rows.day.min()).dt.days - 120
    model = ship(rows[since < 0], "sold", horizon=7, time="day", series=["shop"])
    return model, rows.assign(since=since)[since >= 0]


def scaled(rows, factor, where):
    return rows.assign(sold=rows.sold.mask(rows.eval(where), rows.sold * factor))


def failed(found):
    return [part.label for part in found.segments["shop"] if part.is_worse]


def test_one_failed_series_in_fifty_is_named_after_three_periods(shops):
    model, new = shops
    assert failed(model.monitor(new[new.since < 3])) == []
    found = model.monitor(scaled(new[new.since < 3], 0.3, "shop == 's7'"))
    assert (found.action, found.verdict, failed(found)) == ("mend", "degraded", ["s7"])
    assert [(f.series, f.since) for f in found.faults] == [(["s7"], "2024-04-30")]
    page = render(found, "new.csv")
    assert (page.count("<svg"), "<figcaption>s7<" in page) == (1, True)


def test_a_series_that_has_only_grown_noisy_calls_for_a_retrain(shops):
    model, new = shops
    wobble = np.where(new.since % 2, 1.6, 0.4)
    found = model.monitor(scaled(new, wobble, "shop in ['s7', 's8']"))
    assert (found.action, sorted(failed(found))) == ("retrain", ["s7", "s8"])


def test_a_series_is_named_although_later_forecasts_follow_it(shops):
    model, new = shops
    largest = new.groupby("shop").sold.mean().idxmax()
    found = model.monitor(scaled(new, 0.5, f"shop == '{largest}'"))
    assert (found.failed, failed(found)) == (True, [largest])


def test_series_at_zero_or_a_target_in_another_unit_are_to_be_mended(shops):
    model, new = shops
    found = model.monitor(scaled(new, 0, "shop in ['s1', 's2', 's3'] and since >= 30"))
    named = sorted(label for fault in found.faults for label in fault.series)
    assert (found.action, named) == ("mend", ["s1", "s2", "s3"])
    assert {(fault.kind, fault.since) for fault in found.faults} == {("zeros", "2024-05-30")}
    (fault,) = model.monitor(scaled(new[new.since < 14], 1000, "since >= 10")).faults
    assert (fault.since, fault.factor) == ("2024-05-10", pytest.approx(1000, rel=0.1))


def test_a_known_column_in_another_unit_is_found_without_true_values(model):
    coming = days(100, 106).drop(columns=["units", "visits"])
    assert model.monitor(coming).action == "wait"
    found = model.monitor(coming.assign(price=coming.price * 100))
    assert (found.action, found.faults[0].column) == ("mend", "price")


def test_a_missing_series_is_named_and_waited_for(shops):
    model, new = shops
    found = model.monitor(new.query("since < 14 and shop != 's4' and (shop != 's5' or since < 9)"))
    assert (found.action, found.missing_series) == ("wait", ["s4", "s5"])


def test_rows_that_are_left_out_are_counted_by_their_own_reason(model):
    rows = model.forecast(future=days(100, 106)).merge(days(100, 106))
    rows.loc[:9, "units"], rows.loc[10:14, "prediction"] = np.nan, np.nan
    assert model.monitor(rows).left_out == {"no true value": 10, "no prediction": 5}


def test_a_row_without_a_time_is_refused(model):
    rows = days(100, 106)
    with pytest.raises(FitgateError, match='"week" has a blank'):
        model.monitor(rows.assign(week=rows.week.mask(rows.index == rows.index[3])))


def test_a_forecast_is_not_explained(model):
    with pytest.raises(FitgateError, match="forecasts series"):
        model.explain(days(100, 101))


@pytest.mark.parametrize("freq", ["D", "12h"])
def test_a_public_holiday_is_no_fault_to_the_monitor_or_the_gate(freq):
    times = pd.date_range("2024-09-10", "2024-11-28 23:00", freq=freq)  # Up to Thanksgiving.
    rows = pd.MultiIndex.from_product([list("abc"), times], names=["shop", "day"])
    rows = rows.to_frame(index=False)
    rows["sold"] = np.random.default_rng(0).normal(100, 5, len(rows)) + 9 * rows.day.dt.day_of_week
    closed, in_cents = (scaled(rows, factor, "day >= '2024-11-28'") for factor in (0, 100))
    settings = {"horizon": 7, "time": "day", "series": ["shop"], "holidays": "US"}
    model = ship(rows[rows.day < "2024-11-22"], "sold", **settings)
    assert model.monitor(closed).faults == []
    assert model.monitor(closed[closed.day >= "2024-11-28"]).faults == []
    assert model.monitor(in_cents).action == "mend"
    assert model.monitor(scaled(rows, 0, "day >= '2024-11-27'")).action == "mend"
    assert ship(closed, "sold", **settings)
    for table, country in [(in_cents, "US"), (closed, "DE")]:
        with pytest.raises(FitgateError, match="Mend those rows"):
            ship(table, "sold", **settings | {"holidays": country})


@pytest.mark.parametrize("change", ["a row is missing", "a row is doubled"])
def test_good_first_periods_are_no_all_clear_for_those_that_cannot_be_forecast(shops, change):
    model, new = shops
    rows = new.drop(new.index[3]) if "missing" in change else pd.concat([new, new.iloc[[3]]])
    found = model.monitor(rows)
    assert (found.action, found.verdict, found.overall) == ("wait", "unknown", "fine")
    assert "2024-05-03" in found.obstacle
    assert found.obstacle in found.summary


def test_findings_are_json_when_large_series_have_failed(shops):
    model, new = shops
    found = model.monitor(scaled(new[new.since < 7], 100, "shop < 's2'"))
    assert json.loads(json.dumps(found.to_dict()))["segments"]["shop"][0]["matters"] is True


def test_week_numbers_are_drawn_as_dates_and_the_axis_has_the_unit():
    rows = sales(stores=1, items=1, periods=110)[["week", "units"]]
    rows = rows.assign(
        week=rows.week.dt.strftime("%G%V").astype(int), units="$" + rows.units.map(str)
    )
    model = simulation["accepted"](rows[:100], "units", forecast={"horizon": 4}, candidates=HUBER)
    found = model.monitor(rows[100:])
    assert set(np.diff(found.tracks[0].times)) == {np.timedelta64(7, "D")}
    assert ">units ($)<" in render(found, "new.csv")


@pytest.mark.parametrize("gaps", [None, "zero"])
def test_a_mistyped_year_is_to_be_mended(model, gaps):
    if gaps:
        model = ship(days(0, 100), horizon=6, gaps=gaps)
    rows = days(100, 106).reset_index(drop=True)
    rows.loc[5, "week"] += pd.DateOffset(years=10)
    found = model.monitor(rows)
    assert (found.action, found.faults[0].column, found.faults[0].rows) == ("mend", "week", 1)
    assert found.rows <= len(rows) + 1


def test_keys_that_were_renamed_are_to_be_mended_and_a_new_series_is_not(shops):
    model, new = shops
    new = new[new.since < 14]
    renamed = new.assign(shop=new.shop.mask(new.since >= 4, "shop " + new.shop))
    fault = model.monitor(renamed).faults[0]
    assert (fault.column, fault.kind, fault.since) == ("shop", "labels", "2024-05-04")
    assert model.monitor(new.replace({"shop": {"s1": "opened"}})).faults == []


def test_another_time_column_is_refused(model):
    with pytest.raises(FitgateError, match='periods are those of "week"'):
        model.monitor(days(100, 106), time="price")

"""Series of days and hours: their seasons, one-off values and public holidays."""

import numpy as np
import pandas as pd
import pytest
from series import typed

import fitgate
from fitgate.config import Forecast
from fitgate.forecasting.specs import make_panel
from fitgate.proposal import propose
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.series.features import BASE, ORIGIN, PANEL, history_needed
from fitgate.runtime.series.future import future_rows
from fitgate.runtime.series.outliers import without_outliers
from fitgate.runtime.series.public_holidays import holidays_in

WEEK = np.array([100.0, 104, 106, 104, 98, 40, 30])  # From Monday.


def riders(start, end):
    days = pd.date_range(start, end)
    noise = np.random.default_rng(0).normal(1, 0.01, len(days))
    return pd.DataFrame({"day": days, "riders": WEEK[days.day_of_week] * noise})


def office(hours):
    values = WEEK[hours.day_of_week] * hours.hour.isin(range(8, 18))
    return pd.DataFrame({"day": hours, "riders": values})


def panel_of(table, **settings):
    given = Forecast(**{"horizon": 14, "time": "day", "series": ()} | settings)
    return make_panel(typed(table), "riders", [], given)


def coming(table, **settings):
    return rows_after(panel_of(table, **settings))


def rows_after(panel):
    made = future_rows(panel.spec, panel.table(history_needed(panel.spec)), None, None)
    return made.rows.set_index(made.index["day"])


@pytest.mark.parametrize("days_ago", [0, 2, 7, 20])
@pytest.mark.parametrize("factor", [0.2, 5])
def test_a_one_off_day_does_not_move_the_base_forecast(days_ago, factor):
    table = riders("2023-01-02", "2023-06-15")
    table.loc[len(table) - 1 - days_ago, "riders"] *= factor
    base = coming(table)[BASE]
    assert base.to_numpy() == pytest.approx(WEEK[base.index.day_of_week], rel=0.02)


def test_a_new_level_and_a_new_closing_day_are_no_outliers():
    table = riders("2023-01-02", "2023-06-18")
    table.loc[table.day >= "2023-06-05", "riders"] *= 2
    table.loc[(table.day >= "2023-05-01") & (table.day.dt.day_of_week == 6), "riders"] = 0
    base = coming(table)[BASE]
    assert base.iloc[:5].to_numpy() == pytest.approx(2 * WEEK[:5], rel=0.1)
    assert base.iloc[6] < WEEK[6] / 2


def test_rare_demand_is_no_outlier():
    random = np.random.default_rng(0)
    past = (random.random((50, 98)) < 0.1) * random.integers(1, 9, (50, 98)).astype(float)
    assert without_outliers(past, 7).sum() == pytest.approx(past.sum(), rel=0.02)


def test_hours_follow_the_day_and_the_week():
    table = office(pd.date_range("2023-01-02", periods=24 * (7 * 6 + 4 + 2), freq="h"))
    base = coming(table[:-48], horizon=48)[BASE]
    assert base.to_numpy() == pytest.approx(table.riders[-48:].to_numpy(), abs=1)


@pytest.mark.parametrize("end", ["2023-03-26", "2023-03-29", "2023-10-29", "2023-11-01"])
def test_hours_keep_to_the_local_clock_across_its_change(end):
    hours = pd.date_range(end=f"{end} 23:00", periods=24 * 60, freq="h", tz="Europe/Berlin")
    table = office(hours)
    given = {"data": {"target": "riders"}, "forecast": {"horizon": 48}}
    base = rows_after(propose(given, table[:-48], "quick", "").panel)[BASE]
    assert base.to_numpy() == pytest.approx(table.riders[-48:].to_numpy(), abs=1)


def test_a_model_of_hours_forecasts_across_a_clock_change():
    table = office(pd.date_range("2023-02-27", "2023-03-27 23:00", freq="h", tz="Europe/Berlin"))
    settings = {"candidates": {"combined": {"model": "combined_median"}}, "split": {"folds": 2}}
    made = fitgate.compare(table[:-48], "riders", forecast={"horizon": 48}, **settings).model
    assert made.forecast().prediction.tolist() == pytest.approx(table.riders[-48:].tolist(), abs=1)


def test_one_sale_on_a_holiday_is_no_effect_where_sales_are_rare():
    table = riders("2022-01-03", "2023-04-25")
    table["riders"] = np.random.default_rng(0).poisson(0.1, len(table))
    table.loc[table.day == "2022-05-01", "riders"] = 1
    assert coming(table, holidays="DE")[BASE]["2023-05-01"] < 0.3


def test_earlier_years_tell_of_a_date_and_of_a_weekday():
    table = riders("2020-01-01", "2023-06-27")
    table.loc[table.day.dt.strftime("%m-%d") == "07-04", "riders"] = 30
    first_fridays = pd.to_datetime(["2020-07-10", "2021-07-09", "2022-07-08"])
    table.loc[table.day.isin(first_fridays), "riders"] = 200
    rows = coming(table)
    assert list(rows.index[rows["riders: event on the date"] < -3]) == [pd.Timestamp("2023-07-04")]
    assert rows["riders: event on the weekday"].idxmax() == pd.Timestamp("2023-07-07")


def test_the_stored_history_gives_the_rows_that_the_whole_table_would():
    table = riders("2018-01-01", "2023-06-27")
    panel = panel_of(table, holidays="US")
    whole = future_rows(panel.spec, panel.table(len(table)), None, None).rows
    stored = coming(table, holidays="US").reset_index(drop=True)
    pd.testing.assert_frame_equal(
        whole.drop(columns=[ORIGIN, PANEL]), stored.drop(columns=[ORIGIN, PANEL])
    )


def test_a_moving_holiday_is_forecast_and_its_package_is_required(tmp_path):
    table = riders("2021-01-04", "2023-06-01")
    closed = [day for year in (2021, 2022, 2023) for day in holidays_in("DE-BY", year)]
    table.loc[table.day.isin(closed), "riders"] = 30
    settings = {"forecast": {"horizon": 14, "holidays": "de-by"}, "split": {"folds": 2}}
    model = fitgate.compare(table, "riders", effort="quick", **settings).model
    made = model.forecast().set_index("day").prediction
    assert made["2023-06-08"] < 50  # Corpus Christi, a Thursday.
    assert made["2023-06-15"] == pytest.approx(WEEK[3], rel=0.05)
    model.save(tmp_path / "model")
    assert "holidays==" in (tmp_path / "model/requirements.txt").read_text()


@pytest.mark.parametrize(
    ("code", "past", "estimated"),
    [("PK", "2024-04-10", "2040-10-08"), ("TR", "2024-04-10", "2040-10-07")],
)
def test_a_holiday_whose_day_is_only_estimated_has_the_name_of_its_past(code, past, estimated):
    then, coming = (
        holidays_in(code, int(day[:4]))[np.datetime64(day)] for day in (past, estimated)
    )
    assert coming == then


def test_a_week_counts_its_holidays():
    weeks = pd.DataFrame({"day": pd.date_range(end="2023-12-11", periods=30, freq="W-MON")})
    rows = coming(weeks.assign(riders=1.0), horizon=4, holidays="DE")
    assert rows["day: holidays from"].tolist() == [0, 2, 1, 0]


@pytest.mark.parametrize(
    ("code", "message"), [("Narnia", "no holidays for"), ("DE-XX", 'no region "XX"')]
)
def test_an_unknown_code_is_refused(code, message):
    with pytest.raises(ValueError, match=message):
        Forecast(horizon=1, holidays=code)


def test_holidays_need_dates():
    table = pd.DataFrame({"day": range(50), "riders": 1.0})
    with pytest.raises(FitgateError, match="holidays needs dates"):
        panel_of(table, holidays="US")

"""From a table of series to rows and folds."""

import numpy as np
import pandas as pd
import pytest
from series import sales, typed

from fitgate.config import Forecast
from fitgate.forecasting.origins import backtest
from fitgate.forecasting.specs import guess_keys, make_panel
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.learners.series import Local
from fitgate.runtime.series.features import (
    NAIVE,
    ORIGIN,
    PANEL,
    SEASONAL,
    SERIES,
    STEP,
    history_needed,
)
from fitgate.runtime.series.future import future_rows
from fitgate.training.splits import TEST


def panel_of(table, past=(), **settings):
    rows = typed(table)
    given = guess_keys(rows, "units", Forecast(**{"horizon": 4} | settings))
    return make_panel(rows, "units", list(past), given)


def test_keys_are_guessed_past_prices_flags_and_regions():
    table = sales().assign(region=lambda t: t.store.map({"s0": "n", "s1": "n", "s2": "s"}))
    spec = panel_of(table.sample(frac=1, random_state=0)).spec
    assert (spec.time, spec.series, spec.season) == ("week", ("store", "item"), 52)


@pytest.mark.parametrize("season", [4, 7, 12])
def test_the_season_of_numbered_periods_is_found_in_the_values(season):
    table = sales(season=season).assign(week=lambda t: t.groupby(["store", "item"]).cumcount())
    table["units"] /= np.exp(0.6 * table.promo)
    assert panel_of(table).spec.season == season


def test_a_time_out_of_step_is_refused_by_name():
    table = sales()
    table.loc[5, "week"] += pd.Timedelta(days=2)
    with pytest.raises(FitgateError, match=r"2021-02-10 is out of step.*every week"):
        panel_of(table)


def test_what_a_missing_period_means_is_the_users_to_say():
    table = sales().drop(index=3)
    with pytest.raises(FitgateError, match=r'"s0 / 1" has no row for week 2021-01-25.*gaps'):
        panel_of(table)
    zeros = panel_of(table, gaps="zero", known=["price"])
    assert zeros.values[0, 3] == 0
    assert zeros.columns["price"][0, 3] == table.price[2]  # A blank would give the zero away.
    assert np.isnan(panel_of(table, gaps="unknown").values[0, 3])


def test_repeated_times_are_refused_or_combined():
    table = pd.concat([sales(), sales()[:1].assign(units=7)])
    keys = {"series": ["store", "item"]}
    with pytest.raises(FitgateError, match=r'"s0 / 1" has more than one row for week 2021-01-04'):
        panel_of(table, **keys)
    assert panel_of(table, repeats="sum", **keys).values[0, 0] == sales().units[0] + 7


def test_a_time_in_two_columns_is_not_taken_for_twelve_series():
    table = sales(1, 1, 120, "MS").assign(
        year=lambda t: t.week.dt.year, month=lambda t: t.week.dt.month
    )
    with pytest.raises(FitgateError, match='split over "month" and "year"'):
        panel_of(table[["year", "month", "units"]])


def test_a_stray_time_far_ahead_is_named():
    table = sales(1, 1, freq="D")
    table.loc[89, "week"] = pd.Timestamp("2031-01-01")
    with pytest.raises(FitgateError, match="up to 2031-01-01"):
        backtest(panel_of(table, gaps="unknown"), 3, 0)


def test_too_little_history_says_how_much_it_takes():
    with pytest.raises(FitgateError, match=r"has 13 values.*takes 14"):
        backtest(panel_of(sales(periods=13)), 3, 0)
    assert set(backtest(panel_of(sales(periods=14)), 3, 0).split.folds[0]) == {TEST, 0, 1, 2, 3}


@pytest.mark.parametrize("size", [{"stores": 1, "items": 1}, {"stores": 9, "items": 5}])
def test_no_fit_learns_from_a_period_after_its_origins(size):
    made = backtest(panel_of(sales(**size)), 3, 0)
    for number, fold in enumerate([1, 2, 3, TEST], 1):
        judged = made.rows[made.split.folds[0] == fold]
        assert made.split.groups[made.split.first_fit <= number].max() <= judged[ORIGIN].min()
        assert set(judged[STEP]) == {1, 2, 3, 4}
    assert set(made.split.groups[made.split.folds[0] == TEST]) == {86, 87, 88, 89}
    assert made.split.groups[made.split.folds[0] > 0].max() == 85


def test_baselines_and_scales_are_each_series_own():
    table = sales(periods=30, freq="QS")
    made = backtest(panel_of(table), 3, 0)
    y, test = (
        table.units[30:60].to_numpy(),
        (made.split.folds[0] == TEST) & (made.rows[SERIES] == 1),
    )
    assert made.rows[test][NAIVE].tolist() == [y[25]] * 4
    assert made.rows[test][SEASONAL].tolist() == y[22:26].tolist()
    assert made.scales[test] == pytest.approx(np.abs(y[4:26] - y[:22]).mean())


def test_series_that_end_apart_are_each_tested_on_their_own_last_periods():
    table = sales().groupby(["store", "item"]).head(90)
    number = table.groupby(["store", "item"]).ngroup()
    table = table[table.groupby(["store", "item"]).cumcount() < 90 - 3 * number]
    made = backtest(panel_of(table, ends="apart"), 3, 0)
    last = table.groupby(["store", "item"]).tail(4).units
    assert made.rows.units[made.split.folds[0] == TEST].tolist() == last.tolist()


def test_stores_that_closed_are_neither_tested_on_earlier_dates_nor_forecast():
    table = sales()
    table = table[(table.store == "s0") | (table.week < "2022-01-01")]
    panel = panel_of(table)
    made = backtest(panel, 3, 0)
    tested = panel.times(made.rows[SERIES].to_numpy(), made.split.groups)[made.split.test]
    assert set(tested) == set(table.week.unique()[-4:].to_numpy())
    assert set(future_rows(panel.spec, panel.table(200), None, None).index.store) == {"s0"}


@pytest.mark.parametrize("method", ["theta", "ets"])
def test_a_statistical_model_carries_a_season_on_and_bears_odd_series(method):
    wave = np.tile([10.0, 20, 30, 15], 10)
    odd = {"wave": wave, "flat": wave * 0, "rare": (np.arange(40) % 13 == 0) * 1.0, "new": wave[:2]}
    parts = [
        pd.DataFrame({"id": name, "t": np.arange(40)[-len(y) :], "units": y})
        for name, y in odd.items()
    ]
    panel = panel_of(pd.concat(parts), season=4)
    coming = future_rows(panel.spec, panel.table(history_needed(panel.spec)), None, None)
    predicted = pd.Series(Local(method, 4, 96).predict(coming.rows), coming.index.id)
    assert predicted["wave"].tolist() == pytest.approx([10, 20, 30, 15], rel=0.02)
    assert (predicted["flat"] == 0).all()
    assert predicted.between(-1, 31).all()


def test_newer_history_gives_the_rows_that_the_whole_table_would():
    table, settings = sales(periods=400, freq="MS"), {"known": ["promo"], "past": ["visits"]}
    times = table.week.unique()
    whole = panel_of(table.assign(units=table.units.where(table.week < times[-4])), **settings)
    old = panel_of(table[table.week < times[-10]], **settings)
    newer, plans = table[table.week.between(times[-12], times[-5])], table[table.week > times[-8]]
    stored = old.table(history_needed(old.spec))
    coming = future_rows(
        old.spec, stored, typed(newer), typed(plans.drop(columns=["units", "visits"]))
    )
    expected = future_rows(whole.spec, whole.table(400), None, None)
    pd.testing.assert_frame_equal(coming.index, expected.index)
    pd.testing.assert_frame_equal(
        *(c.rows.drop(columns=[ORIGIN, PANEL]) for c in (coming, expected))
    )

    with pytest.raises(FitgateError, match=r'has no "promo" for week.*--future'):
        future_rows(old.spec, stored, typed(newer), None)
    with pytest.raises(FitgateError, match="Add the periods between"):
        future_rows(old.spec, stored, typed(table[table.week > times[-3]]), None)


def test_a_daily_series_is_told_of_last_years_peak():
    table = sales(1, 1, 500, "D", 7)[["week", "units"]]
    table.loc[500 - 364 + 1, "units"] *= 10  # 52 weeks before the second day ahead.
    panel = panel_of(table)
    rows = future_rows(panel.spec, panel.table(history_needed(panel.spec)), None, None).rows
    assert (rows["units: anomaly last year"] > 10).tolist() == [False, True, False, False]


def test_a_series_that_newer_history_does_not_name_had_zeros_or_is_left_out():
    table = sales(1, 2)[["item", "week", "units"]]
    is_new = table.week == table.week.max()
    newer = typed(table[is_new & (table.item == 1)])

    def coming(gaps, rows=table):
        old = panel_of(rows[~is_new], gaps=gaps)
        return future_rows(old.spec, old.table(history_needed(old.spec)), newer, None)

    sparse = table.assign(units=table.units * (table.index % 3 > 0))
    assert coming("zero", sparse).rows[NAIVE].tolist() == [newer.units.item()] * 4 + [0] * 4
    for gaps in ("zero", "unknown"):
        future = coming(gaps)
        assert (set(future.index["item"]), len(future.notices)) == ({1}, 1)


@pytest.mark.parametrize(
    ("blanked", "message"),
    [("units", 'no value of "units"'), ("week", '"week" is blank or cannot be read')],
)
def test_newer_history_needs_times_and_values(blanked, message):
    table = typed(sales(1, 2))
    panel = panel_of(table)
    history = table.assign(**{blanked: table[blanked].where(table.index < 0)})
    with pytest.raises(FitgateError, match=message):
        future_rows(panel.spec, panel.table(10), history, None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"time": "week", "known": ["week"]}, "can be only one of"),
        ({"time": "price"}, "must hold dates or whole numbers"),
        ({"series": ["store", "item", "visits", "week"]}, "no column of dates"),
    ],
)
def test_a_column_in_the_wrong_role_is_refused(settings, message):
    with pytest.raises(FitgateError, match=message):
        panel_of(sales().drop(columns="promo"), **settings)

"""Times through a whole forecast: their form and zone, and the advice that messages give."""

import json

import numpy as np
import pandas as pd
import pytest

import fitgate
from fitgate.config import Format, Params, validate
from fitgate.forecasting.cleaning import clean_series
from fitgate.project.forecasts import write_forecasts
from fitgate.proposal import propose
from fitgate.runtime.errors import FitgateError
from fitgate.tables.extending import extend_table

BERLIN = "Europe/Berlin"
HORIZON = 4
# Each has a clock change in its last HORIZON hours.
SPRING = pd.date_range(end="2024-03-31 04:00", periods=90, freq="h", tz=BERLIN)
AUTUMN = pd.date_range(end="2024-10-27 03:00", periods=90, freq="h", tz=BERLIN)
DAYS = pd.date_range(end="2024-04-02", periods=60, freq="D", tz=BERLIN)
MONDAYS = pd.date_range(end="2021-01-11", periods=60, freq="W-MON")  # 2020 has a week 53.
MONTHS = pd.date_range(end="2024-02-01", periods=40, freq="MS")


def series(times):
    noise = np.random.default_rng(0).normal(size=len(times))
    return pd.DataFrame({"t": times, "y": 100 + 3 * np.arange(len(times)) + noise})


def meters(times):
    return pd.concat([series(times).assign(meter=name) for name in "abc"], ignore_index=True)


def around(change, freq="h"):
    """Two days of local times in Berlin, with no zone."""
    start = pd.Timestamp(change, tz=BERLIN) - pd.Timedelta(days=1)
    return pd.date_range(start, start + pd.Timedelta(days=2), freq=freq).tz_localize(None)


def fit(table, **forecast):
    forecast = {"horizon": HORIZON} | forecast
    cheap = {"candidates": {"combined": {"model": "combined_mean"}}, "split": {"folds": 2}}
    return fitgate.compare(table, "y", forecast=forecast, **cheap).model


def proposed(table, **sections):
    is_frame = isinstance(table, pd.DataFrame)
    data = {"target": "y"} | ({} if is_frame else {"path": table}) | sections.pop("data", {})
    return propose({"data": data} | sections, table if is_frame else None, "quick", "")


def cleaned_series(table, **forecast):
    is_frame = isinstance(table, pd.DataFrame)
    given = {"data": {"target": "y", "path": None if is_frame else table}}
    given |= {"forecast": {"horizon": HORIZON} | forecast, "selection": {"metric": "mae"}}
    params = validate(Params, given | {"candidates": {"any": {"model": "mean"}}}, "")
    return clean_series(params, table if is_frame else None)


def panel_of(table, **forecast):
    return cleaned_series(table, **forecast)[1]


def written(model, path, history=None):
    write_forecasts(model, {"history": history, "future": None}, path, Format(), is_own=False)
    return path


@pytest.mark.parametrize(
    "times",
    [
        pd.period_range("2012Q1", periods=44, freq="Q-MAR"),
        pd.period_range("2022-01-03", periods=50, freq="W-WED"),
        SPRING,
        AUTUMN,
        DAYS,
        pd.Index(MONDAYS.strftime("%G%V").astype(int)),
        pd.Index(MONDAYS.strftime("%G-W%V")),
    ],
    ids=["fiscal", "weeks", "spring", "autumn", "days", "202053", "2020-W53"],
)
def test_times_come_back_as_they_came_in_python_in_files_and_as_json(times, tmp_path):
    from mlflow.pyfunc.scoring_server import predictions_to_json

    table = series(times)
    model, coming = fit(table[:-HORIZON]), table[-HORIZON:].reset_index(drop=True)
    made = model.forecast()
    pd.testing.assert_series_equal(made.t, coming.t)
    assert made.prediction.tolist() == pytest.approx(coming.y.tolist(), abs=6)

    pd.testing.assert_frame_equal(pd.read_parquet(written(model, tmp_path / "f.parquet")), made)
    texts = coming.t.astype("str").tolist()
    assert pd.read_csv(written(model, tmp_path / "f.csv"), dtype=str).t.tolist() == texts
    with (tmp_path / "f.json").open("w") as stream:
        predictions_to_json(model.core.predict(pd.DataFrame()), stream)
    rows = json.loads((tmp_path / "f.json").read_text())["predictions"]
    assert [str(row["t"]).replace("T", " ") for row in rows] == texts

    # What a forecast wrote can be read again: as history, and as a log beside the true values.
    log = pd.read_csv(tmp_path / "f.csv").assign(y=coming.y)
    log.to_csv(tmp_path / "log.csv", index=False)
    pd.testing.assert_frame_equal(model.forecast(log), model.forecast(table))
    assert model.monitor(tmp_path / "log.csv").judged == model.monitor(table).judged == HORIZON


@pytest.mark.parametrize(
    "texts",
    [
        [time.isoformat() for time in pd.date_range(end=AUTUMN[-1], periods=5200, freq="h")],
        AUTUMN.tz_convert("UTC").strftime("%Y-%m-%dT%H:%M:%S.000Z"),
        DAYS.strftime("%d/%m/%Y"),
        DAYS.strftime("%m/%d/%y"),
        DAYS.strftime("%Y%m%d"),
        MONTHS.strftime("%d.%m.%Y"),
        MONTHS.strftime("%Y-%m"),
        MONTHS.strftime("%YM%m"),
        MONTHS.strftime("%YM%m").str.replace("M0", "M"),
        MONTHS.strftime("%Y-%m").str.replace("-0", "-"),
        MONTHS.strftime("%b-%y"),
        MONTHS.strftime("%B %Y"),
        MONDAYS.strftime("%G-%V"),
        MONDAYS.strftime("Week %V %G"),
        MONDAYS.to_period("W").astype("str"),
        pd.period_range("2012Q1", periods=30, freq="Q").strftime("Q%q %Y"),
    ],
    ids=lambda texts: texts[-1],
)
def test_a_files_spelling_of_times_is_carried_on(texts, tmp_path):
    series(texts)[:-HORIZON].to_csv(tmp_path / "t.csv", index=False)
    cleaned, panel = cleaned_series(tmp_path / "t.csv")
    (column,) = cleaned.schema.features
    coming = pd.Series(panel.times(0, panel.present + 1 + np.arange(HORIZON)))
    assert column.form.written(coming, column.zone).astype("str").tolist() == [*texts[-HORIZON:]]


@pytest.mark.parametrize("freq", ["Y", "Y-JUN", "Q-MAR", "M", "2M", "W", "D", "h", "10min"])
def test_a_feature_of_periods_is_their_start_from_any_source(freq, tmp_path):
    periods = pd.period_range("1990-01-01", periods=30, freq=freq)
    table, starts = series(periods), periods.start_time.tolist()
    table.to_parquet(tmp_path / "t.parquet")
    table.to_csv(tmp_path / "t.csv", index=False)
    others = [table.astype({"t": dtype}) for dtype in (object, "category")]
    for source in (table, *others, tmp_path / "t.parquet"):
        cleaned = proposed(source).cleaned
        assert cleaned.rows.t.tolist() == starts
    assert cleaned.schema.read(pd.read_csv(tmp_path / "t.csv"))[0].t.tolist() == starts
    out = tmp_path / "out.csv"
    extend_table(tmp_path / "t.parquet", out, Format(), cleaned.schema, None, lambda rows: rows[[]])
    assert pd.read_csv(out).t.equals(pd.read_csv(tmp_path / "t.csv").t)


@pytest.mark.parametrize("times", [MONTHS, MONTHS.to_period("M")], ids=["dates", "periods"])
def test_a_lone_series_needs_no_name_for_its_index(times, tmp_path):
    table = series(times).set_index("t").rename_axis(None)
    model = fit(table.y[: -2 * HORIZON])
    assert model.forecast(table[:-HORIZON]).time.tolist() == times[-HORIZON:].tolist()
    table.to_parquet(tmp_path / "t.parquet")
    assert panel_of(tmp_path / "t.parquet").values[0].tolist() == table.y.tolist()


def test_an_unnamed_index_of_times_splits_the_rows_and_is_not_asked_of_new_ones():
    table = series(MONTHS).set_index("t").rename_axis(None).assign(x=np.sin(np.arange(40)))
    result = fitgate.compare(table, "y", candidates={"m": {"model": "linear"}})
    assert result.outcome.comparison.dataset.split.test.tolist() == list(range(32, 40))
    assert [column.name for column in result.outcome.comparison.dataset.schema.features] == ["x"]


@pytest.mark.parametrize("settings", [{}, {"repeats": "sum", "gaps": "zero"}])
@pytest.mark.parametrize("freq", ["h", "15min"])
@pytest.mark.parametrize("change", ["2024-03-31", "2024-10-27"])
def test_local_times_with_no_zone_cross_a_clock_change_unaltered(change, freq, settings):
    table = meters(around(change, freq))
    for rows in (table, table[::-1]):
        panel = panel_of(rows, **settings)
        assert panel.values.ravel().tolist() == table.y.tolist()


def test_a_doubled_hour_that_was_logged_once_is_unknown_and_not_zero():
    table = series(around("2024-10-27")).drop_duplicates("t")
    values = panel_of(table, zone=BERLIN, gaps="zero").values[0]
    assert values[~np.isnan(values)].tolist() == table.y.tolist()
    assert np.isnan(values).sum() == 1


def test_plans_may_hold_a_doubled_hour():
    table = series(AUTUMN.tz_localize(None)).assign(price=np.sin(np.arange(90)))
    plans = table.assign(y=table.y[:-HORIZON])
    made = fit(plans, zone=BERLIN, known=["price"]).forecast()
    assert made.t.tolist() == table.t[-HORIZON:].tolist()


def test_naming_the_zone_mends_a_clock_change_that_could_not_be_guessed():
    hours = pd.date_range("2024-04-05", "2024-04-09", freq="h", tz="America/Santiago")
    table = series(hours.tz_localize(None))
    with pytest.raises(FitgateError, match=r"more than one row.*clocks changed.*forecast\.zone"):
        panel_of(table)
    assert panel_of(table, zone="America/Santiago").values[0].tolist() == table.y.tolist()


def test_naming_the_zone_mends_local_midnights_that_are_given_in_utc():
    table = series(pd.date_range(end="2024-04-09", periods=60, tz=BERLIN).tz_convert("UTC"))
    with pytest.raises(FitgateError, match=r"out of step.*forecast\.zone"):
        panel_of(table)
    made = fit(table[:-HORIZON], zone=BERLIN).forecast()
    pd.testing.assert_series_equal(made.t, table.t[-HORIZON:], check_index=False)


@pytest.mark.parametrize(
    ("order", "pattern"), [("day_first", "%d/%m/%Y"), ("month_first", "%m/%d/%Y")]
)
def test_naming_the_date_order_mends_months_that_could_be_days(order, pattern, tmp_path):
    series(MONTHS.strftime(pattern))[:-HORIZON].to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(FitgateError, match=rf"data\.date_order to .*{order}"):
        panel_of(path)
    panel = proposed(path, data={"date_order": order}, forecast={"horizon": HORIZON}).panel
    coming = panel.times(0, panel.present + 1 + np.arange(HORIZON))
    assert list(coming) == list(MONTHS[-HORIZON:])


@pytest.mark.parametrize(
    ("zone", "end", "freq", "periods"),
    [
        ("America/Sao_Paulo", "2018-11-05", "D", 80),
        ("America/Sao_Paulo", "2018-11-20", "D", 80),
        ("America/Sao_Paulo", "2018-12-30", "W-SUN", 50),
        ("America/Asuncion", "2023-11-01", "MS", 80),
    ],
)
def test_a_day_whose_midnight_was_skipped_is_one_period(zone, end, freq, periods):
    days = pd.date_range(end=end, periods=periods, freq=freq)
    table = series(days.tz_localize(zone, nonexistent="shift_forward"))
    assert set(table.t.dt.hour) == {0, 1}
    for times in (days, table.t.dt.tz_localize(None)):
        assert panel_of(series(times), zone=zone).values[0].tolist() == table.y.tolist()
    model = fit(table[: -2 * HORIZON])
    made = model.forecast(table[:-HORIZON])
    assert made.t.tolist() == table.t[-HORIZON:].tolist()
    assert model.monitor(table).judged >= HORIZON


def test_a_series_key_is_the_same_in_any_width():
    def widened(rows, which):
        wide = {"a": "\uff41", "b": "\uff42", "c": "\uff43", "d": "\uff44"}
        return rows.assign(meter=rows.meter.mask(which, rows.meter.map(wide)))

    table = meters(DAYS)
    early = table[table.t < DAYS[-5]]
    model = fit(widened(early, early.index % 7 == 0), series=["meter"])
    assert model.forecast().meter.unique().tolist() == [*"abc"]
    table = pd.concat([table, series(DAYS).assign(meter="d")], ignore_index=True)
    made = model.forecast(widened(table, table.t >= DAYS[-5]))
    assert made.meter.unique().tolist() == [*"abcd"]
    pd.testing.assert_frame_equal(made, model.forecast(table))


def test_a_zone_that_the_times_contradict_is_refused():
    table = series(pd.date_range("2024-03-29", "2024-04-02", freq="h"))
    with pytest.raises(FitgateError, match=r"02:00:00 never was in Europe/Berlin.*UTC"):
        panel_of(table, zone=BERLIN)
    assert panel_of(table, zone="UTC").values[0].tolist() == table.y.tolist()
    with pytest.raises(FitgateError, match="name a time zone"):
        panel_of(table, zone="Berlin")


def test_combining_repeats_keeps_the_series_that_the_message_named():
    table = meters(MONDAYS)
    doubled = pd.concat([table, table[:1]])
    with pytest.raises(FitgateError, match=r'"a" has more than one row.*duplicates.*repeats'):
        panel_of(doubled)
    assert panel_of(doubled, repeats="mean").values.ravel().tolist() == table.y.tolist()
    dropped = proposed(doubled, forecast={"horizon": 4}, clean={"duplicates": "drop"}).panel
    assert dropped.values.ravel().tolist() == table.y.tolist()


@pytest.mark.parametrize(
    "times",
    [
        MONDAYS.strftime("%G%V").astype(int),
        pd.date_range("2021-01-01", periods=60, freq="SMS"),
        pd.date_range("2021-01-01", periods=60, freq="B"),
        pd.date_range("2021-01-01", periods=60, freq="WOM-1MON"),
        AUTUMN,
    ],
    ids=["weeks", "half months", "working days", "first Mondays", "hours"],
)
def test_filling_gaps_fills_the_one_that_the_message_named(times):
    table = series(times)
    with pytest.raises(FitgateError, match=r"\(1 such period in 1 series\).*forecast\.gaps"):
        panel_of(table.drop(index=20))
    filled = panel_of(table.drop(index=20), gaps="zero").values[0]
    assert filled.tolist() == table.y.mask(table.index == 20, 0).tolist()


def test_a_gap_in_newer_history_is_mended_by_a_row_and_not_by_a_setting():
    table = series(MONDAYS)
    model = fit(table[:50])
    with pytest.raises(
        FitgateError, match=r"in 1 series\)\. Add a row that is missing, with a blank"
    ):
        model.forecast(table[50:56].drop(index=52))
    made = model.forecast(table[50:56].assign(y=table.y.drop(index=52)))
    assert made.t.tolist() == MONDAYS[56:].tolist()


def test_an_unreadable_time_is_named_before_the_gap_that_it_leaves():
    table = series(MONDAYS.strftime("%Y-%m-%d"))
    table.loc[20, "t"] = "2020-04-31"
    with pytest.raises(FitgateError, match=r'^First correct 1 row whose "t" is blank or unread'):
        panel_of(table)


@pytest.mark.parametrize("named", [{}, {"time": "period"}])
def test_a_thirteenth_period_is_not_lost_as_a_month_that_does_not_exist(named):
    table = series([year * 100 + period for year in (2021, 2022, 2023) for period in range(1, 14)])
    panel = panel_of(table.rename(columns={"t": "period"}), **named)
    assert panel.values[0].tolist() == table.y.tolist()


def test_numbering_the_periods_mends_a_calendar_that_is_not_known():
    table = series([year * 100 + week for year in (2020, 2021) for week in range(1, 53)])
    with pytest.raises(FitgateError, match=r"no row for t 202053.*number the periods"):
        panel_of(table)
    assert panel_of(table.assign(n=table.index + 1), time="n").values[0].tolist() == [*table.y]


@pytest.mark.parametrize("days", [8, 2000])
def test_irregular_dates_get_a_notice_whose_advice_splits_by_time(days):
    times = pd.to_datetime(18_000 + np.random.default_rng(0).integers(days, size=200), unit="D")
    found = proposed(series(times))
    assert found.params.split.method == "random"
    assert 'set split.method to time and split.column to "t"' in found.guesses[-1]
    dataset = proposed(series(times), split={"method": "time", "column": "t"}).dataset()[0]
    is_test = np.isin(np.arange(200), dataset.split.test)
    assert times[is_test].min() > times[~is_test].max()


def test_week_numbers_in_any_order_are_split_by_time():
    table = meters(MONDAYS.strftime("%G%V").astype(int)).sample(frac=1, random_state=0)
    assert proposed(table.rename(columns={"t": "week"})).params.split.key == "week"


def test_the_first_weeks_of_a_year_are_not_taken_for_mistyped_times():
    assert fit(series([*range(202310, 202353), 202401])).forecast().t[0] == 202402


def test_less_than_a_year_of_weeks_is_not_reset_by_the_new_year():
    table = series([*range(202301, 202353), 202401, 202402, 202403])
    made = fit(table[:-HORIZON]).forecast()
    assert made.prediction.tolist() == pytest.approx(table.y[-HORIZON:].tolist(), abs=4)

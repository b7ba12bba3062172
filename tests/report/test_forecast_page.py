"""What a forecast's page and verdict say and draw, and that it is true."""

import base64
import html
import json
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from series import sales

from fitgate import compare
from fitgate.config import Selection
from fitgate.promotion.outcome import conclude
from fitgate.report import drawing, pages
from fitgate.report.forecast_rows import backtest_rows
from fitgate.report.forecasts import ranked_series
from fitgate.report.verdict import Verdict

RIDGE = {"ridge": {"model": "ridge"}}
HORIZON = 6
TABLE = sales(periods=70, freq="D", season=7)
PLAIN = TABLE[["store", "item", "week", "units"]]


def forecast(table, **settings):
    settings = {"horizon": HORIZON} | settings
    return compare(table, "units", "mae", forecast=settings, candidates=RIDGE, split={"folds": 3})


def page_of(result):
    return pages.render(result.outcome, None)["report.html"]


def words(page, tag, name):
    markup = re.search(rf'<{tag} id="{name}".*?</{tag}>', page, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def listed(page):
    return json.loads(re.search(r'id="series-data">(.*?)</script>', page)[1])["series"]


def drawn(page):
    """Each series' paths by class, joined as forecast.js joins them."""
    data = json.loads(re.search(r'id="series-data">(.*?)</script>', page)[1])

    def paths(own, packed):
        heights, outlines = iter(base64.b64decode(packed)), [data["outlines"][at] for at in own]
        return {style: re.sub(" ", lambda _: f" {next(heights)}", d) for style, d in outlines}

    return [paths(own, packed) for _, own, packed, _ in data["drawn"]]


def number(text):
    return float(text.replace(",", ""))


@pytest.fixture(scope="module")
def result():
    return forecast(PLAIN)


@pytest.fixture(scope="module")
def page(result):
    return page_of(result)


def test_every_view_opens_with_what_is_forecast_and_its_errors_beside_last_seasons(result, page):
    task, errors = result.verdict.splitlines()[:2]
    assert task.endswith("of units in 12 series by store and item, every day, up to 6 days ahead.")
    wide, board = PLAIN.units.to_numpy().reshape(12, 70), result.leaderboard
    last_week = np.abs(wide[:, -6:] - wide[:, -13:-7]).mean()
    expected = [board.cv_mae.ridge, board.cv_mae.baseline_seasonal, board.test_mae.ridge, last_week]
    assert list(map(number, re.findall(r"\d+\.\d+", errors))) == pytest.approx(expected, rel=1e-3)
    assert errors.startswith("On the folds (trial forecasts of earlier periods), ")
    assert "last season (the value 7 days before); on the test (the last 6 days)" in errors
    assert words(page, "section", "opening").startswith(f"{task} {errors}")
    assert "2021-03-09 to 2021-03-14" in words(page, "section", "opening")
    assert page.index('id="opening"') < page.index('id="verdict"')
    for view in (pages.render(result.outcome, None)["summary.md"], result._repr_html_()):
        assert view.index(task) < view.index(errors) < view.index("Shipped")


def test_a_test_that_last_season_wins_is_said_before_any_check():
    units = PLAIN.units.to_numpy().reshape(12, 70).copy()
    units[:, -7:] = units[:, -14:-7]
    result = forecast(PLAIN.assign(units=units.ravel()))
    warning = result.verdict.splitlines()[2]
    assert re.fullmatch(r".* did worse than repeating last season: MAE \S+ against 0\.", warning)
    assert warning in words(page_of(result), "section", "opening")
    assert 'class="verdict ship"' not in page_of(result)


def test_series_are_ranked_by_their_error_over_every_origin():
    table = PLAIN.copy()
    table.loc[(table.store == "s1") & (table.item == 2) & (table.week.dt.day == 20), "units"] = 9e4
    series = listed(page_of(forecast(table)))
    errors = [number(row[1]) for row in series]
    assert series[0][0] == "s1 / 2"
    assert len(errors) == 12
    assert errors == sorted(errors, reverse=True)


def test_the_error_by_step_uses_every_origin(result, page):
    lines = np.array(words(page, "table", "series-steps").split("width ")[1].split()).reshape(6, -1)
    steps, errors, _, on_test = lines[:, :4].astype(float).T
    split, board = result.outcome.comparison.dataset.split, result.leaderboard
    rows = [len(split.scored()[0]), len(split.test)]
    both = np.average([board.cv_mae.ridge, board.test_mae.ridge], weights=rows)
    assert list(steps) == [1, 2, 3, 4, 5, 6]
    assert errors.mean() == pytest.approx(both, rel=1e-3)
    assert on_test.mean() == pytest.approx(board.test_mae.ridge, rel=1e-3)


def assert_next_periods(page, made, time):
    first = made.groupby(["store", "item"]).first()
    for name, *_, coming in listed(page):
        store, item = name.split(" / ")
        shown = re.fullmatch(rf"{time}: (\S+) \((\S+) to (\S+)\)", coming).groups()
        expected = first.loc[(store, int(item)), ["prediction", "lower", "upper"]]
        assert list(map(number, shown)) == pytest.approx(list(expected), rel=1e-3)


def test_the_coming_periods_are_those_of_the_model_in_service(result, page):
    assert_next_periods(page, result.model.forecast(), "2021-03-15")
    for paths in drawn(page):
        assert {"actual", "predicted fold", "band", "band coming"} <= set(paths)
        assert paths["predicted"].count("L") == paths["predicted coming"].count("L") == HORIZON - 1


def test_an_older_model_in_service_forecasts_from_the_end_of_todays_table(result):
    newer = pd.concat(
        [PLAIN, PLAIN[PLAIN.week == "2021-03-08"].assign(week=pd.Timestamp("2021-03-15"))]
    )
    pinned = Selection(metric="mae", pin=result.model.card.fingerprint)
    kept = conclude(forecast(newer).outcome.comparison, pinned, result.model)
    page = pages.render(kept, None)["report.html"]
    assert "today's ridge" in words(page, "section", "opening")
    assert_next_periods(page, result.model.forecast(history=newer), "2021-03-16")


def test_a_model_in_service_that_lacks_a_column_does_not_break_the_page(result):
    older = forecast(TABLE.drop(columns=["price", "visits"]), known=["promo"]).model
    pinned = Selection(metric="mae", pin=older.card.fingerprint)
    kept = conclude(result.outcome.comparison, pinned, older)
    note = words(pages.render(kept, None)["report.html"], "p", "coming")
    assert re.match("No coming periods .*promo", note)


def test_the_page_says_why_there_are_no_coming_periods(result):
    unplanned = page_of(forecast(TABLE, known=["promo"]))
    assert re.match(r'No coming periods .* no "promo" for week', words(unplanned, "p", "coming"))
    refused = page_of(result.select("mae", gates={"mae": {"max": 0.001}}))
    assert "no model has shipped" in words(refused, "p", "coming")
    assert 'class="band coming"' not in unplanned + refused


def test_plans_in_the_table_give_the_coming_periods_of_a_known_column():
    planned = TABLE.assign(units=TABLE.units.mask(TABLE.week > "2021-03-08"))
    result = forecast(planned.drop(columns=["price", "visits"]), known=["promo"])
    assert_next_periods(page_of(result), result.model.forecast(), "2021-03-09")


def test_every_series_is_drawn_as_in_python_and_takes_little_room(result, page):
    names = [row[0] for row in listed(page)]
    for name, paths in zip(names, drawn(page), strict=True):
        assert all(f'd="{path}"' in result.plots[f"series {name}"].svg for path in paths.values())
    more = page_of(forecast(sales(3, 24, 70, "D", 7)[list(PLAIN)]))
    data = [re.search('"series-data">(.*?)</script>', each)[1] for each in (page, more)]
    assert len(drawn(more)) == 72
    assert (len(data[1]) - len(data[0])) / 60 < 500
    assert more.count("<template") == 1


@pytest.mark.parametrize("level", [0, 50])
def test_a_constant_series_has_no_error_of_rounding_and_does_not_rank_worst(level):
    table = PLAIN.assign(units=PLAIN.units.mask(PLAIN.store.eq("s0") & PLAIN.item.eq(1), level))
    dataset = (outcome := forecast(table).outcome).comparison.dataset
    backtest = backtest_rows(Verdict.of(outcome).forecast)
    own = backtest.series == dataset.spec.series_names(dataset.panel.keys).index("s0 / 1")
    backtest["error"] = np.where(own, 4e-9, 1.1 * backtest.baseline_error)
    ranked = ranked_series(dataset, backtest).set_index("name")
    assert ranked.error["s0 / 1"] == 0
    assert ranked.loss.sort_values(ascending=False).index[-1] == "s0 / 1"


def test_keys_stay_text_and_times_stay_in_the_tables_form():
    keys = ["</script><b>", "007", "v1.0"]
    table = sales(3, 1, 40, "QS", 4)[["store", "week", "units"]]
    table["store"] = np.repeat(keys, 40)
    table["week"] = table.week.dt.year.astype(str) + "-Q" + table.week.dt.quarter.astype(str)
    page = page_of(forecast(table, horizon=2, time="week", series=["store"]))
    assert sorted(row[0] for row in listed(page)) == sorted(keys)
    assert keys[0] not in page
    assert "2030-Q4 to 2031-Q1" in words(page, "section", "opening")
    assert len(re.findall(r"20\d\d-Q\d", words(page, "template", "series-frame-0"))) >= 3


def test_series_that_end_early_begin_late_or_have_blanks_are_all_listed_and_drawn():
    own = PLAIN.store.eq("s0")
    ended = own & PLAIN.item.eq(1) & (PLAIN.week > "2021-01-10")
    unborn = own & PLAIN.item.eq(2) & (PLAIN.week < "2021-03-13")
    table = PLAIN.assign(units=PLAIN.units.mask(PLAIN.week == "2021-03-01"))[~ended & ~unborn]
    page = page_of(forecast(table, gaps="unknown"))
    assert [row[:2] for row in listed(page)[-2:]] == [["s0 / 1", "n/a"], ["s0 / 2", "n/a"]]
    histories = [paths["actual"] for paths in drawn(page)]
    assert [line.count("M") for line in histories] == [2] * 10 + [1, 1]


def test_a_series_is_drawn_in_whole_pixels_and_no_other_column_is(page):
    paths = re.findall(
        r' d="([^"]*)"', page[page.index('id="forecasts"') : page.index('id="steps"')]
    )
    assert paths
    assert all(re.fullmatch(r"[MLHVZh\d ]*", path) for path in paths)
    noted = page_of(forecast(PLAIN.assign(visits=7_654_321 + np.arange(len(PLAIN)) % 5)))
    assert not re.search(r"7,?654,?32|visits", words(noted, "section", "forecasts"))


@pytest.mark.parametrize("freq", ["s", "min", "15min", "h", "D", "B", "W", "MS", "QS", "YS"])
def test_both_axes_have_enough_ticks_for_any_span(freq):
    random = np.random.default_rng(0)
    for periods in (5, 9, 14, 24, 37, 60, 100, 150, 220):
        times = pd.date_range("2001-03-07", periods=periods, freq=freq, unit="us")
        actual = pd.Series(random.normal(size=periods) * random.lognormal(3, 3), times)
        ahead = pd.DataFrame(dict.fromkeys(["predicted", "lower", "upper"], actual[-1:]))
        plot = drawing.forecast("", actual, ahead)
        assert len(plot.x.ticks) >= 2, (periods, plot.x.labels)
        for (at, label), (beside, other) in pairwise(plot.x.ticks):
            assert beside - at >= drawing.LETTER_WIDTH * len(label + other) / 2
        assert len(plot.y.ticks) >= 4


@pytest.mark.parametrize(
    ("freq", "periods", "title", "labels"),
    [
        ("h", 25, "time (to 02 Oct 2023)", "Oct 01,08:00,12:00,16:00,Oct 02"),
        ("D", 40, "time (to Nov 2023)", "Oct,08,15,22,Nov,08"),
        ("W", 150, "time", "2024,Jul,2025,Jul,2026,Jul"),
        ("MS", 19, "time", "Oct,2024,Apr,Jul,Oct,2025,Apr"),
        ("YS", 30, "time", "2025,2030,2035,2040,2045,2050"),
    ],
)
def test_dates_are_labelled_to_suit_their_span(freq, periods, title, labels):
    times = pd.date_range("2023-10-01", periods=periods, freq=freq).to_numpy()
    axis = drawing.Axis.of("time", times, (drawing.LEFT, drawing.RIGHT))
    assert (axis.title, ",".join(axis.labels.values())) == (title, labels)


def test_a_year_is_labelled_at_its_first_day():
    times = pd.date_range("2021-06-07", periods=158, freq="7D", unit="s").to_numpy()
    labels = drawing.Axis.of("", times, (drawing.LEFT, drawing.RIGHT)).labels
    years = {label: at for at, label in labels.items() if label.isdecimal()}
    expected = {year: pd.Timestamp(year).timestamp() for year in ("2022", "2023", "2024")}
    assert years == pytest.approx(expected)


@pytest.mark.parametrize(
    ("written", "error", "value"),
    [("${}", r"\$[\d.,]+", r"\$[\d.,]+"), ("{}%", r"[\d.,]+ pp", r"[\d.,]+%")],
)
def test_the_tables_have_the_targets_unit(written, error, value):
    page = page_of(forecast(PLAIN.assign(units=PLAIN.units.map(written.format))))
    _, *errors, size, coming = listed(page)[0]
    assert all(re.fullmatch(error, shown) for shown in errors)
    assert re.fullmatch(value, size)
    assert re.fullmatch(rf"\S+: {value} \({value} to {value}\)", coming)
    assert len(re.findall(error, words(page, "table", "series-steps"))) == 4 * HORIZON

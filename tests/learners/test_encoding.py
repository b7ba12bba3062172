"""Labels, text and dates: what a model learns from them, and what it must not."""

import numpy as np
import pandas as pd
import pytest
from samples import fit, sample_of

from fitgate.learners import text
from fitgate.learners.built_in import BUILT_IN
from fitgate.runtime import storage
from fitgate.runtime.learners.encoding import Encoder


def encoded(values, y, **how):
    sample = sample_of(pd.DataFrame({"a": values}), y, **how)
    return Encoder("raw", 0).fit_transform(sample, fit_text=text.fit_text)[1]


def reviews(rows, good="splendid", bad="dreadful", space=" "):
    """Texts that never repeat, and a target that two of their words decide."""
    random = np.random.default_rng(0)
    words = random.choice(
        [chr(0x4E00 + i) if not space else f"w{i}" for i in range(300)], (rows, 20)
    )
    y = random.integers(2, size=rows)
    words = np.where(np.arange(20) == random.integers(20, size=(rows, 1)), "_", words)
    texts = [space.join(row).replace("_", (bad, good)[k]) for row, k in zip(words, y, strict=True)]
    return pd.DataFrame({"review": pd.array(texts, "str")}), y


def test_a_label_for_each_row_is_one_column_and_carries_no_target():
    y = np.random.default_rng(0).normal(size=20_000)
    assert (encoded(pd.Categorical(np.arange(20_000)), y) == np.zeros((20_000, 1))).all()


@pytest.mark.parametrize("groups", [60, 300])
def test_a_label_that_is_constant_in_each_group_does_no_harm_to_other_groups(groups):
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(groups), 10)
    a = random.normal(size=groups)[group]
    y = 3 * a + random.normal(size=groups)[group]
    x, seen = pd.DataFrame({"a": a, "site": pd.Categorical(group)}), group < 0.8 * groups
    with_label, without = (
        fit("linear", rows[seen], y[seen], groups=group[seen]).predict(rows[~seen])
        for rows in (x, x[["a"]])
    )
    assert with_label == pytest.approx(without)


@pytest.mark.parametrize("kind", ["category", "str"])
def test_no_row_is_encoded_with_the_targets_of_its_own_group(kind):
    groups = np.arange(3000) // 10
    y = np.random.default_rng(0).normal(size=300)[groups]
    values = pd.Series([f"shop {group}" for group in groups], dtype=kind)
    assert encoded(values, y)[:, 0] @ y > 0.8 * 3000  # The trap.
    assert (np.abs(y @ encoded(values, y, groups=groups)[:, :2]) < 0.15 * 3000).all()


@pytest.mark.parametrize("kind", ["category", "str"])
def test_under_a_time_split_no_row_is_encoded_with_later_targets(kind):
    label = np.random.default_rng(0).integers(40, size=2000)
    effect = np.where(label % 2, 1.0, -1.0)
    y = effect * (np.arange(2000) >= 1000)  # The labels matter only in the second half.
    values = pd.Series([f"shop {k} of kind{k % 2}" for k in label], dtype=kind)
    for column in encoded(values, y, forward=True)[:, :2].T:
        assert abs(column[:1000] @ effect[:1000]) < 20
        assert column[1500:] @ effect[1500:] > 100


def test_text_that_says_nothing_carries_no_target():
    x, _ = reviews(1000)
    y = np.random.default_rng(1).normal(size=1000)
    columns = encoded(x["review"], y)
    assert np.abs((y - y.mean()) @ columns / (1e-9 + np.linalg.norm(columns, axis=0))).max() < 4


@pytest.mark.parametrize("model", ["ridge", "lightgbm"])
@pytest.mark.parametrize("language", [(), ("良", "悪", "")])
def test_a_model_learns_from_the_words_of_unseen_texts(model, language):
    x, y = reviews(1000, *language)
    assert np.abs(fit(model, x[:800], y[:800]).predict(x[800:]) - y[800:]).mean() < 0.15


def test_more_text_than_is_learnt_from_is_still_encoded(monkeypatch):
    monkeypatch.setattr(text, "MOST_LEARNT_LETTERS", 50_000)
    x, y = reviews(1500)
    assert np.corrcoef(encoded(x["review"], y)[:, 1], y)[0, 1] > 0.85


def test_a_misspelt_label_is_taken_for_its_like():
    jobs = ["senior engineer", "junior engineer", "senior cashier", "junior cashier"]
    x = pd.DataFrame({"job": [f"{job} {k}" for job in jobs for k in range(50)]})
    learner = fit("ridge", x, np.repeat([90, 70, 40, 20], 50))
    typed = pd.DataFrame({"job": ["Senior Enginer", "junoir cashier"]})
    high, low = learner.predict(typed)
    assert low < 45 < 65 < high


def test_a_model_holds_no_text_that_occurs_once():
    x, y = reviews(300)
    assert x["review"][0] not in repr(storage.loads(storage.dumps(fit("ridge", x, y))))


@pytest.mark.parametrize("forward", [False, True])
@pytest.mark.parametrize("word", ["", "same"])
def test_texts_with_no_term_or_the_same_terms_give_finite_columns(word, forward):
    texts = pd.array([word + "." * count for count in range(100)], "str")
    assert np.isfinite(encoded(texts, np.arange(100), forward=forward)).all()


@pytest.mark.parametrize("model", ["tree", "lightgbm"])
def test_under_a_time_split_the_last_few_rows_do_not_set_the_whole_future(model):
    x, y = pd.DataFrame({"day": np.arange(1100.0)}), np.where(np.arange(1000) < 990, 0, 100)
    predicted = fit(model, x[:1000], y, forward=True).predict(x[1000:])
    assert predicted.max() < 25  # The newest 5% of the rows have a mean of 20.


def test_a_column_too_long_to_read_whole_is_still_standardised():
    x = pd.DataFrame({"a": np.arange(150_000.0)})
    column = Encoder("scaled").fit_transform(sample_of(x, x.a))[1]
    assert (column.mean(), column.std()) == pytest.approx((0, 1), abs=0.01)


def days(count):
    return pd.Series(pd.date_range("2021-01-01", periods=count, unit="us"))


@pytest.mark.parametrize("model", ["linear", "huber", "ridge", "poisson", "kernel", "network"])
@pytest.mark.parametrize("known", [120, 240, 365])
def test_a_model_does_not_run_away_beyond_the_last_date(model, known):
    random, day = np.random.default_rng(0), days(known + 90)
    y = 4000 - 1500 * np.cos(np.arange(len(day)) / 58) + 100 * random.normal(size=len(day)).cumsum()
    x = pd.DataFrame({"day": day, "month": day.dt.month * 1.0, "year": day.dt.year * 1.0})
    predicted = fit(model, x[:known], y[:known], forward=True).predict(x[known:])
    assert np.abs(predicted - y[known:]).mean() < np.ptp(y)


@pytest.mark.parametrize(("noise", "slack"), [(0, 1e-6), (20, 8)])
def test_a_true_trend_is_followed_beyond_the_last_date(noise, slack):
    x, trend = pd.DataFrame({"day": days(1000)}), 100 + np.arange(1000.0)
    y = trend + noise * np.random.default_rng(0).normal(size=1000)
    predicted = fit("linear", x[:800], y[:800], forward=True).predict(x[800:])
    assert np.abs(predicted - trend[800:]).mean() < slack


def test_the_weekday_and_the_hour_are_learnt():
    x = pd.DataFrame({"at": pd.date_range("2021-01-01", periods=2000, freq="h", unit="us")})
    y = (5 * (x["at"].dt.day_of_week == 6) + np.cos(x["at"].dt.hour / 12 * np.pi)).to_numpy()
    predicted = fit("linear", x[:1500], y[:1500], forward=True).predict(x[1500:])
    assert predicted == pytest.approx(y[1500:], abs=1e-6)


@pytest.mark.parametrize(
    ("model", "days", "forward", "has_month"),
    [
        ("kernel", 400, True, False),
        ("kernel", 800, True, True),
        ("kernel", 400, False, True),
        ("lightgbm", 400, True, True),
    ],
)
def test_in_time_smooth_models_need_many_months_for_their_days(model, days, forward, has_month):
    x = pd.DataFrame({"day": pd.date_range("2023-01-01", periods=days, unit="us")})
    sample = sample_of(x, np.arange(days) % 5.0, forward=forward)
    (block,) = BUILT_IN[model].encoder.fit(sample).blocks
    assert ("month" in block.part.cycles) == has_month


@pytest.mark.parametrize("model", ["lightgbm", "kernel", "network"])
def test_after_one_year_a_local_model_expects_last_years_season(model):
    days = pd.date_range("2023-01-01", periods=550, unit="us")
    y = 20 - 10 * np.cos(2 * np.pi * np.arange(550) / 365)
    x, noise = pd.DataFrame({"day": days}), np.random.default_rng(0).normal(size=460)
    predicted = fit(model, x[:460], y[:460] + noise, forward=True).predict(x[460:])
    assert np.abs(predicted - y[460:]).mean() < 4  # To stay level would miss by 6.


@pytest.mark.parametrize(("forward", "columns"), [(False, 1), (True, 40)])
def test_in_time_the_kernel_tells_more_labels_apart(forward, columns):
    x = pd.DataFrame({"city": pd.Categorical([f"c{n % 40}" for n in range(400)])})
    (block,) = BUILT_IN["kernel"].encoder.fit(sample_of(x, x.index % 7, forward=forward)).blocks
    assert block.end == columns

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from fitgate.config import Clean, Data, Splitting
from fitgate.runtime.errors import FitgateError
from fitgate.tables.cleaning import clean_table
from fitgate.tables.leaks import refuse_leaks
from fitgate.training.guesses import guess_split
from fitgate.training.splits import make_split


@pytest.fixture
def clean(tmp_path):
    def cleaned(rows, how=None):
        rows.to_csv(tmp_path / "t.csv", index=False)
        return clean_table(Data(path=tmp_path / "t.csv", target="y"), Clean(), how or Splitting())

    return cleaned


@pytest.fixture
def split(clean):
    def made(rows, **how):
        cleaned = clean(rows, Splitting(**how))
        return make_split(cleaned.rows, cleaned.schema, Splitting(**how))[0]

    return made


def table(rows=200, **columns):
    x, z, y = np.random.default_rng(0).normal(size=(rows, 3)).T
    return pd.DataFrame({"x": x, "z": z, "y": y} | columns)


def straddles(split, keys):
    return any(
        (pd.Series(folds).groupby(np.array(keys)).nunique() > 1).any() for folds in split.folds
    )


@pytest.mark.parametrize(("rows", "size", "seed"), [(200, 0.2, 42), (103, 0.33, 7)])
def test_random_holds_out_the_rows_that_scikit_learn_does(split, rows, size, seed):
    expected = train_test_split(range(rows), test_size=size, random_state=seed)[1]
    assert split(table(rows), test_size=size, seed=seed).test.tolist() == sorted(expected)


def test_repeats_share_the_test_rows_and_deal_new_folds(split):
    made = split(table(), repeats=3)
    assert len(made) == 15
    assert ((made.folds == -1) == (made.folds[0] == -1)).all()
    assert (made.folds[0] != made.folds[1]).any()
    assert (np.bincount(made.scored()[0])[made.train] == 3).all()


def test_copies_never_straddle(split):
    rows = table().sample(600, replace=True, random_state=0)
    assert not straddles(split(rows, repeats=2), rows.index)


def test_rows_that_are_equal_by_chance_are_split_one_by_one(split):
    random = np.random.default_rng(0)
    x = random.integers(3, size=300)
    made = split(pd.DataFrame({"x": x, "y": x + random.integers(3, size=300)}))
    assert len(made.test) == 60
    assert all(set(x[made.fold(n)[0]]) == {0, 1, 2} for n in range(5))


def test_a_group_stays_on_one_side_even_in_inner_folds(split):
    subjects = np.arange(200) % 25
    made = split(table(who=subjects), method="group", column="who")
    assert not straddles(made, subjects)
    assert not straddles(made.within(made.train, 3, 0), subjects[made.train])


def test_time_looks_forward_and_never_cuts_a_moment(split):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(200) * 7 % 47, "D")
    made = split(table(day=days), method="time", column="day")
    for earlier, later in [(made.train, made.test), *map(made.fold, range(5))]:
        assert days[earlier].max() < days[later].min()


def test_stable_rows_keep_their_place_as_the_table_grows(split):
    rows = table(1000, key=[f"k{i}" for i in range(1000)])
    before = split(rows[:600], method="stable", column="key")
    after = split(rows[::-1], method="stable", column="key")
    assert (after.folds[0, ::-1][:600] == before.folds[0]).all()
    assert len(after.test) == pytest.approx(200, abs=40)


def test_a_copy_under_another_id_follows_its_original(split):
    rows = pd.concat([table(), table(50)])
    assert not straddles(
        split(rows.assign(key=range(250)), method="stable", column="key"), rows.index
    )


@pytest.mark.parametrize("how", [{}, {"method": "group", "column": "who"}])
def test_too_few_rows_is_a_clear_error(split, how):
    with pytest.raises(FitgateError, match=r"Too few rows.*split\.folds"):
        split(table(40 if how else 7).assign(who=lambda rows: rows.index % 4), **how)


def test_init_proposes_the_method_that_fits(clean):
    def proposed(**columns):
        return guess_split(clean(table(**columns)))[0].method

    assert proposed() == "random"
    assert proposed(day=pd.date_range("2024-01-01", periods=200)) == "time"
    ragged = [pd.date_range(end="2024-01-01", periods=n, freq="MS") for n in (20, 40, 60, 80)]
    assert proposed(month=np.concatenate(ragged)) == "time"
    born = pd.to_datetime(np.random.default_rng(0).integers(15_000, size=200), unit="D")
    assert proposed(born=born) == "random"


YEARS = {
    "a panel": (1952 + 5 * (np.arange(200) % 10), "time", 5),
    "a short panel": (2020 + np.arange(200) % 5, "time", 3),
    "a ragged panel": (
        np.concatenate([2000 + np.arange(4 + n % 13) for n in range(30)]),
        "time",
        5,
    ),
    "a file in order": (np.sort(np.random.default_rng(0).integers(2000, 2012, 200)), "time", 5),
    "years of birth": (np.random.default_rng(0).integers(1940, 2000, 200), "random", 5),
}


@pytest.mark.parametrize(("years", "method", "folds"), YEARS.values(), ids=YEARS)
def test_years_that_date_the_rows_count_as_time(clean, split, years, method, folds):
    rows = table(when=years[:200])
    how = guess_split(clean(rows))[0]
    assert (how.method, how.folds) == (method, folds)
    assert len(split(rows, **how.model_dump(exclude_defaults=True))) == folds


@pytest.mark.parametrize(
    ("leak", "names"),
    [
        (lambda t: t.assign(y=t.x + t.z), ["x", "z"]),
        (lambda t: t.assign(y=t.x - t.z), ["x", "z"]),
        (lambda t: t.assign(cents=(t.y * 100).round(1)), ["cents"]),
        (lambda t: t.assign(y=np.exp(t.x)), ["x"]),
        (lambda t: t.assign(y=t.index % 7, grade=[f"g{i % 7}" for i in t.index]), ["grade"]),
    ],
)
def test_a_leak_stops_training_unless_allowed(clean, leak, names):
    cleaned = clean(leak(table(other=np.sin(np.arange(200)))))
    listed = ", ".join(f'"{name}"' for name in names)
    with pytest.raises(FitgateError, match=rf"Add {listed} to data\.drop.*data\.allow_leaks"):
        refuse_leaks(cleaned.rows, cleaned.schema, [])
    refuse_leaks(cleaned.rows, cleaned.schema, names)


@pytest.mark.parametrize(
    "target",
    [
        lambda t: t.x + 0.03 * t.y,
        lambda t: 2.5 * t.x - 0.7 * t.z,
        lambda t: np.where(t.index % 40 == 0, t.y, 0),
    ],
)
def test_strong_honest_signal_is_no_leak(clean, target):
    cleaned = clean(table().assign(y=target))
    assert refuse_leaks(cleaned.rows, cleaned.schema, []) is None


@pytest.mark.parametrize(
    ("marks", "method", "message"),
    [
        (["train", "test", "dev", "train"], "given", 'must hold train or test, but has "dev"'),
        (["a", "b", "c", "d"], "time", "holds labels, which have no order in time"),
    ],
)
def test_a_column_that_cannot_split_the_rows_is_refused(split, marks, method, message):
    with pytest.raises(FitgateError, match=message):
        split(table(part=marks * 50), method=method, column="part")

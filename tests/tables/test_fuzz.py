"""Whatever the parsers get, they give a value or fitgate's own error."""

import csv
import datetime
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from table_files import clean, extend, reread

from fitgate.config import Clean, Data, Splitting
from fitgate.runtime.cells.durations import parse_durations
from fitgate.runtime.cells.numbers import parse_amounts, plain_numbers
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.times.parsing import parse_dates
from fitgate.tables.cleaning import clean_table
from fitgate.tables.formats.dialect import split_plain_lines

PIECES = [*"0129.,-+/: %$€()eET\"'\u0663\uff15\0", "2024", "000", "31", "Jan", "pm", "q1", "NA"]
PIECES += [*"hmsKW<+P", " kg", "Total", " days ", "+01:00", "1609718400", "9" * 19, "\n"]
cells = st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=12)
SPELLINGS = ["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y", "%d %b %Y", "%A, %B %d, %Y", "%Y/%m/%d"]


@settings(max_examples=200)
@given(st.lists(cells, max_size=20))
def test_any_text_is_a_finite_value_or_none(texts):
    for values in (
        parse_amounts(texts).by_style,
        parse_dates(texts)[:2],
        parse_durations(texts).by_style,
    ):
        assert values.shape == (2, len(texts))
        assert not np.isinf(values).any()


def bare_numbers(mark):
    """Lists of blanks and numbers as a program writes them, with this decimal mark."""
    number = st.from_regex(rf"(-?[019]{{1,4}}([{mark}][05]{{1,4}})?(e-?[12])?)?", fullmatch=True)
    return st.lists(number, min_size=1, max_size=3)


@given(bare_numbers(".") | bare_numbers(","))
def test_bare_numbers_take_the_quick_way_to_the_same_values(texts):
    quick = plain_numbers(texts)
    assert quick is not None
    np.testing.assert_array_equal(quick, parse_amounts(texts).by_style)


@settings(max_examples=200)
@given(st.lists(st.text("0159.,-+e", max_size=7), max_size=2))
def test_the_quick_way_to_numbers_declines_or_agrees(texts):
    quick = plain_numbers(texts)
    assert quick is None or np.array_equal(quick, parse_amounts(texts).by_style, equal_nan=True)


def quick_rows(lines):
    columns = split_plain_lines(lines, ",", 2)
    return columns and [list(row) for row in zip(*(c.to_pylist() for c in columns), strict=True)]


@given(
    st.lists(st.tuples(st.text('a," ').map("{}b".format), st.text('a," ')), min_size=1, max_size=3),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_well_formed_lines_take_the_quick_way_to_their_cells(rows, quoting):
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows(rows)
    assert quick_rows(text.getvalue().splitlines(keepends=True)) == list(map(list, rows))


@settings(max_examples=200)
@given(st.lists(st.text('a," ', max_size=7).map("{}\n".format), min_size=1, max_size=2))
@example(['"a"a,a\n'])  # Arrow alone would read on past the quote.
def test_the_quick_way_to_cells_declines_or_agrees_with_pythons(lines):
    quick = quick_rows(lines)
    assert quick is None or quick == list(csv.reader(lines, strict=True))


@given(st.integers(-(10**13), 10**13), st.sampled_from(["{}", "$ {}", "{} €"]))
def test_a_written_amount_reads_back(cents, affixes):
    english = f"{cents / 100:,.2f}"
    german = english.translate(str.maketrans(",.", ".,"))
    values = parse_amounts([affixes.format(english), affixes.format(german)]).by_style
    assert values[0, 0] == values[1, 1] == cents / 100


@given(
    st.datetimes(datetime.datetime(1900, 1, 1), datetime.datetime(2100, 1, 1)),
    st.sampled_from(SPELLINGS),
    st.sampled_from([" %H:%M:%S", "T%H:%M:%SZ", " %I:%M:%S %p"]),
)
def test_a_written_moment_reads_back(moment, day, clock):
    expected = moment.replace(microsecond=0, tzinfo=datetime.UTC).timestamp()
    assert parse_dates([moment.strftime(day + clock)])[0, 0] == expected


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "table.csv"


@st.composite
def files(draw):
    separator, width = draw(st.sampled_from(",;\t")), draw(st.integers(1, 3))
    full = st.lists(cells | st.integers(0, 99).map(str), min_size=width, max_size=width)
    titles = draw(st.lists(st.lists(cells, max_size=2), max_size=2))
    body = draw(st.lists(st.tuples(full, st.integers(0, 9)), max_size=8))
    rows = [*titles, [*draw(full), "y"], *([*row, str(y)] for row, y in body)]
    return "\n".join(map(separator.join, rows)).encode()


@given(content=files() | st.binary(max_size=60))
@example(content=b"x,y\n4,1\n9,5\n")
def test_any_file_is_a_table_or_our_own_error(path, content):
    path.write_bytes(content)
    try:
        outcome = clean_table(Data(path=path, target="y"), Clean(), Splitting())
    except FitgateError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert str(path) in outcome
    else:
        assert len(outcome.rows) == outcome.report.rows_kept
        assert extend(outcome.schema, path, path.with_name("out.csv"))[0] >= len(outcome.rows)


def german(text):
    return text.translate(str.maketrans(",.", ".,"))


AMOUNTS = [  # Each spells a number of cents.
    lambda n: f"{n / 100}",
    lambda n: f"{n / 100:,.2f}",
    lambda n: f"${n / 100:,.2f}" if n >= 0 else f"(${-n / 100:,.2f})",
    lambda n: german(f"{n / 100:,.2f}") + " €",
    lambda n: f"CHF {n / 100:,.2f}".replace(",", "'"),
    lambda n: german(f"{n / 100:,.2f}").replace(".", "\u00a0"),
    lambda n: f"£{n / 1e5:.5f}K",
    lambda n: f"{n / 1e8:.8f} million",
    lambda n: f"{n / 100:.2f} kg",
    lambda n: f"{n}%",
    lambda n: f"{n}e-2",
]
SPANS = [  # Each spells hours, minutes and seconds.
    "{}h {}m {}s".format,
    "{} hours, {} minutes and {} seconds".format,
    "PT{}H{}M{}S".format,
    "{}:{:02}:{:02}".format,
    lambda h, m, s: str(pd.Timedelta(hours=h, minutes=m, seconds=s)),
    lambda h, m, s: str(datetime.timedelta(hours=h, minutes=m, seconds=s)),
]
DAYS = [*SPELLINGS, "%m/%d/%Y", "%d-%b-%y", "%Y%m%d", "%G-W%V-%u", "%Y年%m月%d日"]
CLOCKS = ["T%H:%M:%S", " %H:%M:%S+05:30", " %I:%M:%S %p", " %H:%M:%S.000Z"]
ROWS = st.tuples(
    st.integers(-(10**9), 10**9),
    st.tuples(st.integers(0, 99), st.integers(0, 59), st.integers(0, 59)),
    st.datetimes(datetime.datetime(1975, 1, 1), datetime.datetime(2060, 1, 1)),
    st.sampled_from(["Köln", "NA", "a;b", 'the "best"', "x,y"]),
)


@settings(max_examples=60)
@given(
    rows=st.lists(ROWS, min_size=2, max_size=6),
    spellings=st.tuples(*map(st.sampled_from, (AMOUNTS, SPANS, DAYS, CLOCKS))),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf_8", "utf_8_sig", "utf_16", "utf_16_le"]),
    suffix=st.sampled_from([".csv", ".csv.gz", ".zip", ".parquet", ".xlsx"]),
)
def test_a_typed_table_reads_back_from_any_spelling(
    path, rows, spellings, separator, encoding, suffix
):
    amount, span, day, clock = spellings
    rows = [*rows, (125, (30, 0, 1), datetime.datetime(2024, 12, 25), "Bonn")]  # Shows each style.
    written = pd.DataFrame(
        [(amount(n), span(*t), moment.strftime(day + clock), town) for n, t, moment, town in rows],
        columns=["amount", "span", "moment", "town"],
    ).assign(y=[1, 5] + [3] * (len(rows) - 2))
    path = path.with_name(f"typed{suffix}")
    if suffix == ".parquet":
        written.to_parquet(path)
    elif suffix == ".xlsx":
        written.to_excel(path, index=False)
    else:
        written.to_csv(path, sep=separator, encoding=encoding, index=False)
    expected = [
        [n / 100, h * 3600 + m * 60 + s, moment.replace(microsecond=0), town]
        for n, (h, m, s), moment, town in rows
    ]
    cleaned = clean(path)
    assert cleaned.rows.drop(columns="y").to_numpy().tolist() == expected
    for again in (reread(cleaned.schema, path)[0], cleaned.schema.read(written[:1])[0]):
        assert (
            again.to_numpy().tolist()
            == cleaned.rows[again.columns][: len(again)].to_numpy().tolist()
        )

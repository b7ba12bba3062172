"""Whatever the parsers get, they give a value or fitgate's own error."""

import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fitgate.config import Clean, Data, Splitting
from fitgate.runtime.cells.dates import parse_dates
from fitgate.runtime.cells.numbers import parse_numbers
from fitgate.runtime.errors import FitgateError
from fitgate.tables.cleaning import clean_table

PIECES = [*"0129.,-+/: %$€()eET\"'\u0663\uff15\0", "2024", "000", "31", "Jan", "pm", "q1", "NA"]
cells = st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=12)
SPELLINGS = ["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y", "%d %b %Y", "%A, %B %d, %Y", "%Y/%m/%d"]


@settings(max_examples=400)
@given(st.lists(cells, max_size=20))
def test_any_text_is_a_finite_value_or_none(texts):
    for values in (parse_numbers(texts), parse_dates(texts)):
        assert values.shape == (2, len(texts))
        assert not np.isinf(values).any()


@given(st.integers(-(10**13), 10**13), st.sampled_from(["{}", "$ {}", "{} €"]))
def test_a_written_amount_reads_back(cents, dressing):
    english = f"{cents / 100:,.2f}"
    german = english.translate(str.maketrans(",.", ".,"))
    values = parse_numbers([dressing.format(english), dressing.format(german)])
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


@settings(max_examples=400)
@given(content=files() | st.binary(max_size=60))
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

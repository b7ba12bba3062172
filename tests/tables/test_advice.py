"""Each key that a message of the reader recommends gives the right values for the same input."""

import io
import re
from typing import NamedTuple

import openpyxl
import pandas as pd
import pytest
from table_files import clean, reread

from fitgate.runtime.errors import FitgateError

T = pd.Timestamp


class Case(NamedTuple):
    """An input that stops the run, and each remedy with the values of "x" that it should give."""

    content: str | bytes | dict[str, str]  # A file's, or a folder's by name.
    cause: str
    remedies: list[tuple[dict, list]]
    given: dict = {}
    trained_on: str | None = None  # With this, the content is new rows for a model.


def workbook(rows, state="visible"):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.active.sheet_state = state
    book.create_chartsheet().add_chart(openpyxl.chart.BarChart())
    book.save(content)
    return content.getvalue()


CASES = {
    "an open decimal mark": Case(
        "x;y\n1.101;4\n2.500;7\n",
        "line 2.*decimal mark or a thousands",
        [({"decimal": ","}, [1101, 2500]), ({"decimal": "."}, [1.101, 2.5])],
    ),
    "an open date order": Case(
        "x,y\n03/04/2024,1\n05/06/2024,2\n",
        "line 2.*day-first or month-first",
        [
            ({"date_order": "day_first"}, [T("2024-04-03"), T("2024-06-05")]),
            ({"date_order": "month_first"}, [T("2024-03-04"), T("2024-05-06")]),
        ],
    ),
    "another decimal mark than training's": Case(
        "x;y\n1,234;1\n2,3;2\n",
        "line 3.*training had a decimal point",
        [({"missing": ["2,3"]}, [1234, None]), ({"decimal": ","}, [1.234, 2.3])],
        trained_on="x;y\n1,234.5;1\n7.25;2\n",
    ),
    "another date order than declared": Case(
        "x,y\n03/04/2024,1\n12/25/2024,2\n",
        "line 3.*read with the day first",
        [
            ({"missing": ["12/25/2024"]}, [T("2024-04-03"), None]),
            ({"date_order": "month_first"}, [T("2024-03-04"), T("2024-12-25")]),
        ],
        {"date_order": "day_first"},
    ),
    "another date order than training's": Case(
        "x,y\n03/04/2024,1\n12/25/2024,2\n",
        "line 3.*training had the day first",
        [
            ({"missing": ["12/25/2024"]}, [T("2024-04-03"), None]),
            ({"date_order": "month_first"}, [T("2024-03-04"), T("2024-12-25")]),
        ],
        trained_on="x,y\n25/12/2023,1\n03/04/2023,2\n",
    ),
    "a date order that training never showed": Case(
        "x,y\n03/04/2024,1\n",
        "line 2.*day-first or month-first",
        [
            ({"date_order": "day_first"}, [T("2024-04-03")]),
            ({"date_order": "month_first"}, [T("2024-03-04")]),
        ],
        trained_on="x,y\n2023-12-25,1\n2023-04-03,2\n",
    ),
    "two units": Case(
        "x,y\n5 MW,1\n7 MW,2\n9 mW,4\n",
        "line 4.*another unit",
        [({"types": {"x": "category"}}, ["5 MW", "7 MW", "9 mW"])],
    ),
    "a date among serial numbers": Case(
        "x,y\n44200,1\n44201,2\n2021-01-06,4\n",
        "line 4.*is a date, but",
        [
            ({"types": {"x": "date"}}, [T("2021-01-04"), T("2021-01-05"), T("2021-01-06")]),
            ({"missing": ["2021-01-06"]}, [44_200, 44_201, None]),
        ],
    ),
    "a word in the target": Case(
        "x,y\n4,1\n5,call us\n7,4\n",
        'line 3, column "y".*not a number',
        [({"missing": ["call us"]}, [4, 7])],
    ),
    "mostly words": Case(
        "x,y\n4,1\nlow,2\nlow,4\n",
        "line 3.*not a number",
        [
            ({"missing": ["low"]}, [4, None, None]),
            ({"types": {"x": "category"}}, ["4", "low", "low"]),
        ],
        {"types": {"x": "number"}},
    ),
    "a ragged row": Case(
        "x,y\n4,1\n5,2,3\n7,4\n", "line 3.*3 cells", [({"skip_lines": [3]}, [4, 7])]
    ),
    "a name too few": Case(
        "x,y,z\n4,1,a,b\n4,2,b,b\n7,4,a,c\n",
        "line 2.*4 cells",
        [({"columns": [*"xyzw"]}, [4, 4, 7])],
    ),
    "an unusual separator": Case(
        "x~y\n4~1\n5~2\n7~4\n", 'the one column "x~y"', [({"separator": "~"}, [4, 5, 7])]
    ),
    "no header": Case(
        "7,1\n3,2\n9,4\n",
        "line 1.*looks like data",
        [({"header": 0, "columns": ["x", "y"]}, [7, 3, 9])],
    ),
    "a number as a name": Case(
        "x,2024\na,2\nb,4\n",
        "line 1.*looks like data",
        [({"header": 1}, ["a", "b"])],
        {"target": "2024"},
    ),
    "a row of units": Case(
        "x,y\nm,USD\n4,1\n5,2\n7,4\n", "line 2.*row of units", [({"skip_lines": [2]}, [4, 5, 7])]
    ),
    "a second header": Case(
        "In,Out\nx,y\n4,1\n5,2\n7,4\n", "line 2.*second header", [({"header": 2}, [4, 5, 7])]
    ),
    "a repeated name": Case(
        "x,x,y\n4,2,1\n7,5,2\n", 'line 1.*"x" is repeated', [({"columns": [*"zxy"]}, [2, 5])]
    ),
    "a repeated title": Case(
        "Sales,Sales\nx,y\na,1\nb,2\n", "line 1.*is repeated", [({"header": 2}, ["a", "b"])]
    ),
    "a total": Case(
        "x,y\na,1\nb,2\nc,4\nTotal,7\n",
        "line 5.*Total row",
        [
            ({"totals": "drop"}, [*"abc"]),
            ({"totals": "keep"}, [*"abc", "Total"]),
        ],
    ),
    "a hidden sheet": Case(
        workbook([["x", "y"], [4, 1], [9, 5]], "hidden"),
        "no visible sheet",
        [({"sheet": "Sheet"}, [4, 9])],
    ),
    "a formula without a result": Case(
        workbook([["x", "y", "z"], [4, 1, "=A2"], [9, 5, "=A3"]]),
        'line 2, column "z".*never calculated',
        [({"drop": ["z"]}, [4, 9])],
    ),
    "ditto marks": Case(
        'x,note,y\n4,",1\n5,"a, b",2\n7,",4\n',
        "line 2.*does not end",
        [({"multiline": False}, [4, 5, 7])],
    ),
    "rows in a cell": Case(
        'x,note,y\n4,",1\n5,b,2\n7,",4\n9,c,5\n',
        "line 2.*ends on line 4",
        [({"multiline": False}, [4, 5, 7, 9]), ({"multiline": True}, [4, 9])],
    ),
    "two ways to write a sign": Case(
        "x,y\n-4,1\n(5),2\n7,4\n",
        "line 3.*may be negative",
        [
            ({"accounting": True}, [-4, -5, 7]),
            ({"types": {"x": "category"}}, ["-4", "(5)", "7"]),
        ],
    ),
    "a wrong encoding": Case(
        "x,y\nKöln,1\nBonn,2\n".encode("cp1252"),
        "cannot be read as text",
        [({"encoding": "cp1252"}, ["Köln", "Bonn"])],
        {"encoding": "utf_8"},
    ),
    "a file with other columns": Case(
        {"a.csv": "x,y\n4,1\n9,5\n", "b.txt": "note,by\nlate,Ann\n"},
        "other columns",
        [({"path": "*.csv"}, [4, 9])],
    ),
    "no feature": Case(
        "x,y\n4,1\n4,5\n", '"x" is constant', [({"types": {"x": "number"}}, [4, 4])]
    ),
    "no feature but a dropped one": Case(
        "x,y\n4,1\n9,5\n", '"x" is in data.drop', [({"drop": []}, [4, 9])], {"drop": ["x"]}
    ),
}


def read(case, folder, path="", **keys):
    """The values of "x" as training reads the case or, if it has a training table, `predict`."""
    source = folder / "input"
    if isinstance(case.content, dict):
        source.mkdir(exist_ok=True)
        for name, text in case.content.items():
            (source / name).write_text(text)
    else:
        source.write_bytes(case.content.encode() if isinstance(case.content, str) else case.content)
    if case.trained_on:
        (folder / "training").write_text(case.trained_on)
        rows = reread(clean(folder / "training").schema, source, **keys)[0]
    else:
        rows = clean(source / path, **keys).rows
    return [None if pd.isna(value) else value for value in rows["x"]]


def message(case, folder):
    with pytest.raises(FitgateError, match=case.cause) as stop:
        read(case, folder, **case.given)
    return str(stop.value)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_following_a_messages_advice_gives_the_right_values(case, tmp_path):
    advice = message(case, tmp_path)
    for keys, values in case.remedies:
        assert all(f"data.{key}" in advice for key in keys)
        assert read(case, tmp_path, **case.given | keys) == values


def test_each_key_in_those_messages_is_followed_in_some_case(tmp_path_factory):
    followed = {}  # The keys that were tried, by the keys that a message names.
    for case in CASES.values():
        named = frozenset(re.findall(r"data\.(\w+)", message(case, tmp_path_factory.mktemp("a"))))
        followed.setdefault(named, set()).update(*(keys for keys, _ in case.remedies))
    assert {named: named for named in followed} == followed

"""A table with one planted row that is unique and extreme in every column, and a search for it."""

import io
import re
import sqlite3
import zlib
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd

WORDS = ["steady", "keen", "late", "quiet", "thorough", "new", "remote", "senior", "on leave"]
PERSON = {
    "badge": "ZQ-77419",
    "hired": "1931-05-17",
    "review": "2071-11-23",
    "years": 8123.4567,
    "balance": -7654321.89,
    "children": 4177,
    "height": 231.77,  # The greatest, but near enough to the others to be learnt from as it is.
    "bonus": 61803.39,  # In a column that is otherwise mostly 0.
    "parking": 2718.28,  # In a column that is otherwise nearly all blank.
    "hours": "ask Quillfeather",
    "team": "Office of Bloggs",
    "note": "Zebediah keeps ferrets in Llanfairfechan " * 30,
    "salary": 98765432.1,
}
TELLING_WORDS = ["quill", "bloggs", "zebediah", "ferrets", "llanfair", "77419", "1931-", "2071-"]
NUMBER = re.compile(r"(?<![\w.])-?\d[\d,]*\.?\d*(?:e[-+]?\d+)?(?![\w])")


def staff(rows=400, seed=0, start="2020-01-01"):
    """Ordinary rows, whose `review` runs on from `start` by about a day each."""
    random = np.random.default_rng(seed)
    years, balance = random.uniform(0, 40, rows).round(4), random.normal(500, 200, rows).round(2)
    team = random.choice(["sales", "support", "legal"], rows)
    salary = 30_000 + 900 * years + 10 * balance + 5000 * (team == "legal")

    def dates(first, days):
        return (pd.Timestamp(first) + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")

    return pd.DataFrame(
        {
            "badge": [f"B-{seed}{n:04}" for n in range(rows)],
            "hired": dates("2005-01-01", random.integers(0, 4000, rows)),
            "review": dates(start, np.sort(random.integers(0, rows, rows))),
            "years": years,
            "balance": balance,
            "children": random.poisson(1.2, rows),
            "height": random.uniform(150, 200, rows).round(2),
            "bonus": np.where(random.random(rows) < 0.03, random.integers(1, 9, rows) * 100.0, 0),
            "parking": np.where(np.arange(rows) == 3, 12.5, np.nan),
            "hours": random.integers(20, 45, rows).astype(object),
            "team": team,
            "note": [" ".join(random.choice(WORDS, 8)) for _ in range(rows)],
            "salary": (salary + random.normal(0, 2000, rows)).round(2),
        }
    )


def planted(table, at=200, **changes):
    """The table with PERSON, after any `changes`, as the row at a position."""
    return pd.concat([table[:at], pd.DataFrame([PERSON | changes]), table[at:]], ignore_index=True)


def contents(content):
    """The text of a file and the numbers in its arrays, with all that is compressed unpacked."""
    if content.startswith(b"PK"):
        return "", np.hstack([a.ravel() for a in np.load(io.BytesIO(content)).values()]).tolist()
    if content.startswith(b"\x89PNG"):
        return "", []
    with suppress(zlib.error):
        stream = io.BytesIO(zlib.decompress(content))
        text, numbers = stream.readline().decode(), []
        while stream.tell() < len(stream.getbuffer()):
            if (array := np.load(stream)).dtype.kind == "f":
                numbers += array.ravel().tolist()
        return text, numbers
    return content.decode(errors="ignore"), []


def files_under(folder, names=None):
    """The content of these files or of all, by name. A database is dumped, and code left out."""
    paths = [Path(folder, name) for name in names] if names else Path(folder).rglob("*")
    found = {}
    for path in (path for path in paths if path.is_file()):
        name = path.relative_to(folder).as_posix()
        if path.suffix == ".db":
            with closing(sqlite3.connect(path)) as database:
                found[name] = "\n".join(database.iterdump()).replace(",", ", ").encode()
        elif path.suffix not in (".py", ".pyc", ".whl"):
            found[name] = path.read_bytes()
    return found


def traces(files, shown=(), person=PERSON):
    """Each file and column in which the planted cell is found, but for the columns `shown`.

    A number counts to five digits or more, with either sign; a date as text, in days or in seconds.
    """
    found = set()
    for name, content in files.items():
        text, numbers = contents(content)
        text = re.sub(r' d="[^"]*"', "", text)  # The pixels of a plot.
        separators = r",(?!\d{3}\b)" if name.endswith((".html", ".md", ".db")) else ","
        written = NUMBER.findall(re.sub(separators, " ", text))
        stored = np.abs([*numbers, *(float(number.replace(",", "")) for number in written)])
        for column, cell in person.items():
            if isinstance(cell, str):
                words = [word for word in TELLING_WORDS if word in cell.casefold()]
                is_found = any(re.search(rf"(?<![\w.]){word}", text.casefold()) for word in words)
                if column in ("hired", "review"):
                    days = abs(np.datetime64(cell).astype(float))
                    is_found |= np.isin([days, days * 86_400], stored).any()
            else:
                digits = {float(f"{abs(cell):.{n}g}") for n in (5, 6, 7, 8, 17)}
                is_found = np.isin([*digits], stored).any()
            if is_found and column not in shown:
                found.add((name, column))
    return sorted(found)

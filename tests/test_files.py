"""A file is written whole or not at all, and nothing but its content changes."""

import gzip
import io
import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from table_files import clean, extend

from fitgate.files import ABANDONED_SECONDS, replacing, saving, write_text

posix = pytest.mark.skipif(os.name == "nt", reason="It needs permissions, links or pipes.")


@posix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o775])
def test_permissions_are_kept_even_while_the_file_is_written(tmp_path, mode):
    (path := tmp_path / "out.csv").write_text("old")
    path.chmod(mode)
    with saving(path) as stream:
        stream.write(b"new")
        assert [stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()] == [mode] * 2
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", mode)
    write_text(path, "newer")
    assert stat.S_IMODE(path.stat().st_mode) == mode


@posix
def test_a_users_link_is_written_through_and_one_into_a_cache_is_not(tmp_path):
    (link := tmp_path / "latest.csv").symlink_to(tmp_path / "march.csv")
    for content in (b"first", b"second"):
        with saving(link) as stream:
            stream.write(content)
        assert (link.is_symlink(), (tmp_path / "march.csv").read_bytes()) == (True, content)
    write_text(link, "a stage's output")
    assert (tmp_path / "march.csv").read_text() == "second"


@posix
@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("pipe", pd.read_csv),
        ("pipe.csv.gz", lambda content: pd.read_csv(gzip.open(content))),  # noqa: SIM115
        ("pipe.parquet", pd.read_parquet),
        ("pipe.xlsx", lambda content: pd.read_excel(content, engine="calamine")),
    ],
)
def test_a_pipe_gets_the_table_and_stays_a_pipe(tmp_path, name, read):
    (table := tmp_path / "in.csv").write_text("x,y\n4,1\n9,5\n")
    os.mkfifo(pipe := tmp_path / name)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        extend(clean(table).schema, table, pipe)
    assert read(io.BytesIO(received.result()))["prediction"].tolist() == [1.5, 1.5]
    assert pipe.is_fifo()


def test_of_two_writers_each_leaves_its_whole_file(tmp_path):
    path = tmp_path / "out.csv"
    with saving(path) as slow:
        slow.write(b"slow ")
        slow.flush()
        with saving(path) as quick:
            quick.write(b"the quick one's rows")
        assert path.read_bytes() == b"the quick one's rows"
        slow.write(b"rows")
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"slow rows", [path])


def test_what_a_killed_writer_left_is_cleared_away_later(tmp_path):
    killed = replacing(tmp_path / "a")
    (left := killed.__enter__()).touch()
    os.utime(left, (time.time() - 2 * ABANDONED_SECONDS,) * 2)
    write_text(tmp_path / "b", "")
    assert list(tmp_path.iterdir()) == [tmp_path / "b"]

"""A file that changes between its hash and its rows."""

import os

import pytest

from reportgen.data import loading
from reportgen.data.readers import watch
from reportgen.errors import DataError

TEXT = "y,x\n1,2\n2,5\n3,3\n4,9\n"


def append(file):
    with file.open("a") as stream:
        stream.write("5,1\n")


def edit_and_restore_the_date(file):
    before = file.stat()
    file.write_text(TEXT.replace("9", "8"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def cut_short(file):
    file.write_text(TEXT[:-3] + ',"')


def add_a_part(file):
    file.with_name("b.csv").write_text(TEXT)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.csv").write_text(TEXT)
    return tmp_path / "a.csv"


def before_parsing(monkeypatch, change, file):
    parse = loading.DataFile.parse

    def change_and_parse(*arguments):
        change(file)
        return parse(*arguments)

    monkeypatch.setattr(loading.DataFile, "parse", change_and_parse)


@pytest.mark.parametrize("change", [append, edit_and_restore_the_date, cut_short, add_a_part])
def test_a_change_stops_the_run(change, file, read, monkeypatch):
    before_parsing(monkeypatch, change, file)
    with pytest.raises(DataError, match="changed while it was being read"):
        read(file.parent if change is add_a_part else file)


def test_a_change_that_the_clock_is_too_coarse_to_show_stops_the_run(file, read, monkeypatch):
    status = watch._status(file)
    monkeypatch.setattr(watch, "_status", lambda _: status)
    monkeypatch.setattr(watch, "_CLOCK_TICK", 600)
    before_parsing(monkeypatch, edit_and_restore_the_date, file)
    with pytest.raises(DataError, match="changed while"):
        read(file)


def test_a_later_change_matters_only_to_an_engine_that_may_parse_again(file, read, cells, engine, monkeypatch):
    dataset = read(file)
    append(file)
    assert cells(dataset)["y"] == [1, 2, 3, 4]
    monkeypatch.setattr(engine, "parses_again", True)
    with pytest.raises(DataError, match="changed while"):
        cells(dataset)

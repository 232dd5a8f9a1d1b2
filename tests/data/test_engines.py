"""Many blocks give the same rows, wherever they are kept."""

import gzip
import socket
from collections import Counter

import distributed
import numpy as np
import pandas as pd
import pytest

from reportgen.data.engines import open_engine
from reportgen.data.engines.disk import Spilled
from reportgen.errors import DataError, SpecError

pytestmark = pytest.mark.usefixtures("small_blocks")


@pytest.fixture
def frame():
    random = np.random.default_rng(1)
    x = np.where(random.random(300) < 0.1, np.nan, random.normal(size=300))
    levels = np.repeat(['z,"1"', "two\nlines", "a"], 100)
    return pd.DataFrame({"id": [f"r{n}" for n in range(300)], "y": random.normal(size=300), "x": x, "g": levels})


@pytest.fixture
def expected(frame):
    return frame.dropna().rename(columns={"id": "#"}).to_dict("list")


@pytest.fixture
def sources(frame, tmp_path):
    text = frame.to_csv(index=False)
    (tmp_path / "a.csv").write_bytes(text.encode())
    (tmp_path / "wide.csv").write_bytes(text.encode("utf-16"))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=130)
    (tmp_path / "parts").mkdir()
    frame[:120].to_parquet(tmp_path / "parts/2.parquet")
    frame[120:].to_parquet(tmp_path / "parts/10.parquet")
    return [frame, *tmp_path.iterdir()]


@pytest.mark.parametrize("budget", [0, 2**30])
def test_in_memory_and_spilled(budget, sources, expected, read, cells, monkeypatch):
    monkeypatch.setattr("reportgen.data.engines.disk.MEMORY_BUDGET", budget)
    for source in sources:
        dataset = read(source, {"id": "id"})
        assert len(dataset.map.views) > 3
        assert isinstance(dataset.map.views[0][0], Spilled) == (budget == 0)
        assert cells(dataset) == expected
        assert dataset.columns["x"].sd == pytest.approx(np.std(expected["x"], ddof=1))


def test_on_dask_even_after_losing_a_worker(sources, expected, read, cells):
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        open_engine(cluster.scheduler_address) as engine,
    ):
        datasets = [read(source, {"id": "id"}, engine) for source in sources]
        with pytest.raises(DataError, match="Data row 2 has 3 cells"):
            read("y,x\n1,2\n3,4,5\n5,6\n6,7\n7,8\n8,9\n9,1\n1,2\n2,3\n", engine=engine)
        cluster.sync(cluster.workers[0].close)
        assert [cells(dataset) for dataset in datasets] == [expected] * len(sources)


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr("reportgen.data.engines.dask.CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(DataError, match="No Dask"), open_engine(f"tcp://127.0.0.1:{ours.getsockname()[1]}"):
            pass


def test_late_rows_correct_what_the_first_ones_suggested(read, cells):
    start = "y;x;g\n" + "".join(f"{n};{n};\n" for n in range(200))
    assert cells(read(start + "1;2,5;a\n2;1.200;a\n")) == {
        "#": ["201", "202"],
        "y": [1, 2],
        "x": [2.5, 1200],
        "g": ["a"] * 2,
    }
    with pytest.raises(DataError, match=r"'low' \(data row 201\)"):
        read(start + "1;low;a\n")


@pytest.mark.parametrize("per_pass", [100, 1000])
def test_duplicate_ids_are_found_across_blocks_and_passes(per_pass, frame, read, monkeypatch):
    monkeypatch.setattr("reportgen.data.unique_ids.IDS_PER_PASS", per_pass)
    frame.loc[299, "id"] = "r0"
    with pytest.raises(SpecError, match="'r0'"):
        read(frame.fillna(0), {"id": "id"})


@pytest.mark.parametrize("kept", [8, 1000])
def test_missing_patterns_are_counted_exactly_and_the_rarest_are_pooled(kept, read, monkeypatch):
    monkeypatch.setattr("reportgen.data.filtering.missing_patterns._MOST_PATTERNS", kept)
    monkeypatch.setattr("reportgen.data.readers.table.CELLS_PER_BLOCK", 5000)
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(2000, 7)), columns=list("yabcdef"))
    frame = frame.mask(random.random(frame.shape) < [0, 0.3, 0.2, 0.03, 0.03, 0.03, 0.03])
    counts = Counter(tuple(frame.columns[row]) for row in frame.isna().to_numpy() if row.any())
    found = read(frame).missing_patterns
    assert found.total() == counts.total()
    assert Counter({key: count for key, count in found.items() if key}).most_common(3) == counts.most_common(3)

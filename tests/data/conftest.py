import numpy as np
import pytest

from reportgen.data.engines import open_engine
from reportgen.data.loading import load
from reportgen.spec.loading import load_spec


@pytest.fixture(scope="session")
def engine():
    with open_engine() as opened:
        yield opened


@pytest.fixture(scope="session")
def read(engine, tmp_path_factory):
    """Loads text, bytes, a path or a DataFrame, with `y` on all the rest unless the keys say otherwise."""

    def read(source, data=None, engine=engine, **keys):
        if isinstance(source, str | bytes):
            path = tmp_path_factory.mktemp("data") / "data.csv"
            path.write_bytes(source.encode() if isinstance(source, str) else source)
            source = path
        spec = {"data": {"path": "data.csv", **(data or {})}, "goal": "prediction", "response": "y"}
        return load(load_spec({**spec, "predictors": "all", **keys}), source, engine)

    return read


@pytest.fixture(scope="session")
def cells():
    """A dataset's used rows by column, with levels spelled out, and their ids under "#"."""

    def cells(dataset):
        blocks = list(dataset.map(lambda rows: (rows.values, rows.ids(np.arange(rows.count))), "Reading"))
        found = {"#": [name for _, ids in blocks for name in ids]}
        for name, column in dataset.columns.items():
            values = np.concatenate([values[name] for values, _ in blocks]).tolist()
            found[name] = [column.levels[code] for code in values] if column.levels else values
        return found

    return cells


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("reportgen.data.readers.table.CELLS_PER_BLOCK", 250)
    monkeypatch.setattr("reportgen.data.readers.delimited.SAMPLE_BYTES", 200)

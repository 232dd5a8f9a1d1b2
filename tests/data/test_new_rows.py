import numpy as np
import pandas as pd
import pytest

from reportgen.data.engines import open_engine
from reportgen.data.new_rows import read_new
from reportgen.errors import DataError


@pytest.fixture
def new(read):
    dataset = read("id,y,x,g,w\na,1,1.5,u,1\nb,2,2,v,1\nc,4,3,v,2\n", {"id": "id"}, weights="w")
    with open_engine() as engine:
        yield lambda source: list(read_new(source, [dataset.columns[name] for name in "xgw"], dataset.spec, engine))


def test_a_new_file_has_its_own_form_and_problems_by_row(new, tmp_path):
    (tmp_path / "new.csv").write_text("G;X\nv;2,5\nz;1\nu;\nu;low\n", encoding="utf-16")
    [rows] = new(tmp_path / "new.csv")
    assert (rows.ids.to_pylist(), rows.values["g"].tolist(), set(rows.values)) == (
        ["1", "2", "3", "4"],
        [1, -1, 0, 0],
        {"x", "g"},
    )
    np.testing.assert_equal(rows.values["x"], [2.5, 1, np.nan, np.nan])
    unseen = "g is 'z', a level that the model has not seen"
    assert rows.problems == {1: unseen, 2: "x is missing", 3: "x is 'low', not a number"}


def test_a_missing_weight_is_no_problem(new):
    [rows] = new(pd.DataFrame({"id": ["k"], "x": [1], "g": ["u"], "w": [np.nan]}))
    assert (rows.ids.to_pylist(), rows.problems) == (["k"], {})
    assert np.isnan(rows.values["w"][0])


def test_an_absent_column_is_an_error(new):
    with pytest.raises(DataError, match="needs 'g'"):
        new(pd.DataFrame({"x": [1]}))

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


def test_the_specs_sheet_and_encoding_hold_where_they_apply(read, engine, tmp_path):
    frame = pd.DataFrame({"y": [1, 2, 4, 3], "g": ["Niño", "b"] * 2})

    def codes(dataset, name):
        return next(read_new(tmp_path / name, [dataset.columns["g"]], dataset.spec, engine)).values["g"].tolist()

    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        frame[::-1].to_excel(book, sheet_name="old", index=False)
        frame.to_excel(book, sheet_name="now", index=False)
    frame.to_excel(tmp_path / "one.xlsx", index=False)
    for encoding in ("mac_roman", "utf-8"):
        frame.to_csv(tmp_path / f"{encoding}.csv", index=False, encoding=encoding)
    fitted = read(tmp_path / "two.xlsx", {"sheet": "now"})
    assert codes(fitted, "two.xlsx") == codes(fitted, "one.xlsx") == [1, 0, 1, 0]
    fitted = read(tmp_path / "mac_roman.csv", {"encoding": "mac_roman", "last_row": 4})
    assert codes(fitted, "mac_roman.csv") == codes(fitted, "utf-8.csv") == [1, 0, 1, 0]


def test_notes_are_not_predicted_and_a_doubtful_row_is(new, tmp_path):
    (tmp_path / "new.csv").write_text("id,x,g\na,1,u\nTotal,7,v\nb,2,u\nc,3,v\n\nSource: us\n", encoding="utf-8")
    assert new(tmp_path / "new.csv")[0].ids.to_pylist() == ["a", "Total", "b", "c"]


def test_percentages_beside_bare_numbers_stop_as_they_do_in_a_run(new):
    with pytest.raises(DataError, match="different scales"):
        new(pd.DataFrame({"g": "u", "x": ["5%", "0.05"]}))

"""Workbooks, Parquet and labelled files mean what their own programs show."""

import uuid
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlwt

from reportgen.errors import DataError

Y = [1.0, 4, 2, 7, 5, 3]
FRACTIONS, PERCENTAGES = [0.1069, 0.07, 0.12345, 1.1, 0, 0.29], [10.69, 7, 12.345, 110, 0, 29]


def workbook(path, x, number_format="General", merged=()):
    book = openpyxl.Workbook()
    for row in [("y", "x"), *zip(Y, x, strict=True)]:
        book.active.append(row)
    for cell in book.active["B"]:
        cell.number_format = number_format
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("number_format", "expected"), [("0.00%", PERCENTAGES), ("0.0 %;[Red]-0.0 %", PERCENTAGES), ('0.0"%"', FRACTIONS)]
)
def test_percentages_are_read_as_shown(number_format, expected, read, cells, tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, (y, x) in enumerate([("y", "x"), *zip(Y, FRACTIONS, strict=True)]):
        sheet.write(row, 0, y)
        sheet.write(row, 1, x, xlwt.easyxf(num_format_str=number_format))
    book.save(tmp_path / "a.xls")
    for path in (tmp_path / "a.xls", workbook(tmp_path / "a.xlsx", FRACTIONS, number_format)):
        dataset = read(path)
        assert (cells(dataset)["x"], dataset.reading.signs) == (expected, ("%",) * (expected is PERCENTAGES))


def test_an_opendocument_sheet_has_percentages_and_merged_cells_too(read, cells, tmp_path):
    def cell(value, kind="float", more=""):
        return f'<table:table-cell office:value-type="{kind}" office:value="{value}" {more}/>'

    def word(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    sites = [
        each
        for name in "ab"
        for each in (word(name, 'table:number-rows-spanned="3"'), *["<table:covered-table-cell/>"] * 2)
    ]
    rows = [word("g") + word("y") + word("x")]
    rows += [g + cell(y) + cell(x, "percentage") for g, y, x in zip(sites, Y, FRACTIONS, strict=True)]
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="s">{table}'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    found = cells(read(tmp_path / "a.ods"))
    assert (found["x"], found["g"]) == (PERCENTAGES, list("aaabbb"))


def test_a_merged_cell_counts_for_each_of_its_rows(read, cells, tmp_path):
    dataset = read(workbook(tmp_path / "a.xlsx", ["a", None, None, "b", None, None], merged=["B2:B4", "B5:B6"]))
    assert (cells(dataset)["x"], dataset.reading.merged_cells) == (list("aaabb"), 3)


def test_a_formula_that_was_never_calculated_stops_only_if_its_column_is_used(read, tmp_path):
    path = workbook(tmp_path / "a.xlsx", [3, "=1+1", 5, 1, 8, 2])
    with zipfile.ZipFile(path) as book, zipfile.ZipFile(tmp_path / "zero.xlsx", "w") as copy:
        for name in book.namelist():
            copy.writestr(name, book.read(name).replace(b"<v />", b"<v>0</v>").replace(b"<v></v>", b"<v>0</v>"))
    for each in (path, tmp_path / "zero.xlsx"):
        with pytest.raises(DataError, match=r"row 3. Open the workbook and save it"):
            read(each)
    book = openpyxl.load_workbook(path)
    for row, value in enumerate(["z", 4, 1, 5, 9, 2, 6], 1):
        book.active.cell(row, 3, value)
    book.save(path)
    assert read(path, predictors=["z"]).rows.used == 6


@pytest.mark.parametrize("suffix", ["parquet", "dta"])
def test_a_float32_is_the_decimal_that_was_typed(suffix, read, cells, tmp_path):
    frame = pd.DataFrame({"y": Y, "x": np.float32([0.1, 99.9, 0.3, 0.7, 0.2, 0.3])})
    path = tmp_path / f"a.{suffix}"
    frame.to_parquet(path) if suffix == "parquet" else frame.to_stata(path, write_index=False)
    rule = {"column": "x", "above": 0.3, "reason": "Large."}
    assert cells(read(path, {"exclude": [rule]}, columns={"x": {"missing": [99.9]}}))["x"] == [0.1, 0.3, 0.2, 0.3]


def test_parquet_means_what_its_pandas_metadata_says(read, cells, tmp_path):
    columns = {
        "site": pd.Categorical([1, 7] * 3),
        "month": pd.PeriodIndex(["2020-01", "2020-02"] * 3, freq="M"),
        "wait": pd.to_timedelta([1, 2] * 3, unit="D"),
    }
    frame = pd.DataFrame({"y": Y, **columns})
    frame.rename_axis("__null_dask_index__").to_parquet(tmp_path / "a.parquet", index=True)
    declared = {name: {"type": "categorical"} for name in ("month", "wait")}
    found = cells(read(tmp_path / "a.parquet", columns=declared))
    assert found == cells(read(frame, columns=declared))
    assert (found["site"][:2], found["month"][0], found["wait"][0]) == (["1", "7"], "2020-01", "1 days 00:00:00")


def test_uuids_are_text_and_a_list_matters_only_if_used(read, cells, tmp_path):
    ids = [uuid.UUID(int=255 << 120 | n) for n in range(6)]
    columns = {"y": Y, "x": FRACTIONS, "id": pa.array([each.bytes for each in ids], pa.uuid()), "tags": [[1]] * 6}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert cells(read(tmp_path / "a.parquet", {"id": "id"}, ignore=["tags"]))["#"] == list(map(str, ids))
    with pytest.raises(DataError, match=r"'tags' holds lists.*`ignore`"):
        read(tmp_path / "a.parquet", {"id": "id"})


def test_folders_give_columns_and_empty_parts_do_no_harm(read, cells, tmp_path):
    frame = pd.DataFrame({"y": Y, "x": FRACTIONS, "g": ["a/b"] * 3 + ["c"] * 3, "year": [2019, 2020, 2020] * 2})
    frame.to_parquet(tmp_path / "data", partition_cols=["g", "year"], index=False)
    (tmp_path / "data/empty.parquet").touch()
    pq.write_table(pa.table({"other": pa.array([], pa.int8())}), tmp_path / "data/none.parquet")
    assert cells(read(tmp_path / "data")) == cells(read(frame))
    (tmp_path / "data/_delta_log").mkdir()
    with pytest.raises(DataError, match=r"Delta Lake.*deleted"):
        read(tmp_path / "data")


@pytest.fixture
def survey(tmp_path):
    def survey(codes, labels, measure="unknown"):
        frame = pd.DataFrame({"y": np.resize(Y, len(codes)), "q": np.array(codes, float)})
        options = {"variable_value_labels": {"q": labels}, "variable_measure": {"q": measure}}
        pyreadstat.write_sav(frame, tmp_path / "a.sav", **options)
        return tmp_path / "a.sav"

    return survey


def test_levels_keep_the_files_order_and_stay_apart(survey, read):
    path = survey([5, 2, 1, 3, 4] * 2, {1: "Low", 2: "-", 3: "-", 5: "High"}, "nominal")
    assert read(path).columns["q"].levels == ("Low", "- (2)", "- (3)", "High", "4")


@pytest.mark.parametrize(("west", "south"), [("West", "South"), (3, 2)])
def test_markers_rules_and_references_take_a_code_or_its_label(west, south, survey, read):
    path = survey([1, 2, 3] * 3, {1: "North", 2: "South", 3: "West"})
    column = read(path, columns={"q": {"missing": [west], "reference": south}}).columns["q"]
    assert (column.levels, column.reference) == (("North", "South"), "South")
    for kind in ("numeric", "categorical"):
        rules = [{"column": "q", "in": [west], "reason": "Far."}]
        assert read(path, {"exclude": rules}, columns={"q": {"type": kind}}).rows.used == 6


@pytest.mark.parametrize("label", ["Don't know", "Nie wiem"])
def test_a_code_for_no_answer_is_not_a_point_on_the_scale(label, survey, read):
    path = survey([3, 1, 2, 8, 4, 5, 2], {1: "Low", 5: "High", 8: label})
    with pytest.raises(DataError, match=r"missing: \[8\].*valid: \[8\]"):
        read(path)
    assert [read(path, columns={"q": {key: [label]}}).rows.used for key in ("missing", "valid")] == [6, 7]
    assert read(survey([3, 0, 2, 10, 4, 5, 7], {0: "Left", 10: "Right"})).columns["q"].maximum == 10

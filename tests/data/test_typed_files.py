"""Workbooks, Parquet and labelled files mean what their own programs show."""

import struct
import uuid
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlwt

from reportgen.data.readers.frame import frame_from_arrow
from reportgen.data.readers.number_formats import shows_percent
from reportgen.errors import DataError

OFFICE_DOCUMENT = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"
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


def test_an_opendocument_sheet_has_percentages_merged_cells_and_errors(read, cells, tmp_path):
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
    for shown in ("#N/A", "#DIV/0!", "Err:502"):  # each is stored as the number 0
        error = cell(0, more='table:formula="of:=NA()"').replace("/>", f"><text:p>{shown}</text:p></table:table-cell>")
        rows.insert(4, word("a") + cell(9) + error)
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


def test_a_workbooks_times_are_rounded_to_the_second(read, cells, tmp_path):
    hours = [0, 1, 17, 18, 23, 24]
    path = workbook(tmp_path / "a.xlsx", [43831 + hour / 24 - 1e-8 for hour in hours], "yyyy-mm-dd hh:mm")
    found = cells(read(path, derive={"h": "hour(x) + 0", "d": "weekday(x) + 0"}, predictors=["h", "d"]))
    assert (found["h"], found["d"]) == ([0, 1, 17, 18, 23, 0], [3, 3, 3, 3, 3, 4])


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("[<1]0%;0.00", [True, True, False]),
        ("[>=1]0.00;0%", [True, True, False]),
        ("0%;(0.00)", [False, True, True]),
        ("[Red][<=-1]0;[>5]0;0.0%", [False, True, False]),
        ('0%;-0%;"a;b";@', [True, True, True]),
    ],
)
def test_a_formats_section_decides_whether_a_cell_is_a_percentage(code, shown):
    assert [shows_percent(code, value) for value in (-2, 0.5, 10)] == shown


def test_a_cell_is_what_its_section_shows(read, cells, tmp_path):
    path, large = tmp_path / "a.xlsx", [10, 1, 2.5, 4, 7, 3]
    assert cells(read(workbook(path, large, "[<1]0%;0.00")))["x"] == large
    assert cells(read(workbook(path, FRACTIONS, "[<2]0%;0.00")))["x"] == PERCENTAGES
    with pytest.raises(DataError, match="'%' and with no sign"):  # as the same cells would in a CSV file
        read(workbook(path, FRACTIONS, "[<1]0%;0.00"))


@pytest.mark.parametrize("short", [False, True])
def test_a_binary_workbooks_percentages_are_read_as_shown(short, read, cells, tmp_path):
    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    def cell(column, value):
        index = struct.pack("<II", column, column)  # the second column has the second style
        if short and column and not isinstance(value, str):  # without its column, as SheetJS writes it
            return record(16, index[4:] + struct.pack("<d", value))
        return record(6, index + text(value)) if isinstance(value, str) else record(5, index + struct.pack("<d", value))

    rows = enumerate([("y", "x"), *zip(Y, FRACTIONS, strict=True)])
    sheet = b"".join(record(0, struct.pack("<I21x", n)) + cell(0, y) + cell(1, x) for n, (y, x) in rows)
    styles = b"".join(record(47, struct.pack("<HH12x", 0, key)) for key in (0, 164))
    formats = record(615, struct.pack("<I", 1)) + record(44, struct.pack("<H", 164) + text("0.0%"))
    members = {
        "workbook.bin": record(156, bytes(8) + text("r1") + text("s")) + record(144) + record(132),
        "_rels/workbook.bin.rels": '<Relationships><Relationship Id="r1" Target="worksheets/a.bin"/></Relationships>',
        "styles.bin": formats + record(617, struct.pack("<I", 2)) + styles,
        "worksheets/a.bin": record(148, struct.pack("<4I", 0, 6, 0, 1))
        + record(145)
        + sheet
        + record(146)
        + record(130),
    }
    with zipfile.ZipFile(tmp_path / "a.xlsb", "w") as book:
        for name, content in members.items():
            book.writestr(f"xl/{name}", content)
        book.writestr(
            "_rels/.rels",
            f'<Relationships><Relationship Id="r" Type="{OFFICE_DOCUMENT}" Target="xl/workbook.bin"/></Relationships>',
        )
    assert cells(read(tmp_path / "a.xlsb"))["x"] == PERCENTAGES


def test_sparks_timestamps_reach_the_year_9999(read, tmp_path):
    moments = pa.array([datetime(year, 12, 31) for year in (9999, 2020, 2021, 1, 9999, 2022)], pa.timestamp("us"))
    table = pa.table({"y": Y, "x": moments})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    dataset = read(tmp_path / "a.parquet", {"exclude": [{"column": "x", "above": "2100-01-01", "reason": "Open."}]})
    assert (dataset.rows.used, dataset.columns["x"].years_since) == (4, "0001-12-31")


def labelled(path, x, display_format, **more):
    write = {".dta": pyreadstat.write_dta, ".sav": pyreadstat.write_sav, ".xpt": pyreadstat.write_xport}[path.suffix]
    write(pd.DataFrame({"y": Y, "x": np.array(x, float), **more}), str(path), variable_format={"x": display_format})
    return path


@pytest.mark.parametrize(
    ("suffix", "display_format", "in_2000", "step", "unit"),
    [
        *((".dta", each, 14610, 366, 1) for each in ("%td", "%tdDD/NN/CCYY", "%tdMon_DD,_CCYY", "%-td", "%dD_m_Y")),
        (".dta", "%tcCCYY-NN-DD_HH:MM", 14610, 366, 86_400_000),
        *(
            (".dta", each, 40 * periods, periods, 1)
            for each, periods in [("%tw", 52), ("%tm", 12), ("%tq", 4), ("%th", 2)]
        ),
        *((".sav", each, 152_385, 366, 86400) for each in ("DATE9", "SDATE8", "MOYR8", "QYR8", "DATETIME23.2")),
        *((".xpt", each, 14610, 366, 1) for each in ("DATE7.", "DDMMYYS10.", "MONYY7.", "WORDDATE18.", "E8601DA10.")),
        (".xpt", "DATETIME16.", 14610, 366, 86400),
    ],
)
def test_a_date_is_one_under_any_display_format(suffix, display_format, in_2000, step, unit, read, cells, tmp_path):
    values = unit * (in_2000 + step * np.array([0, 1, np.nan, 0, 1, 1]))
    dataset = read(labelled(tmp_path / f"a{suffix}", values, display_format))
    assert dataset.columns["x"].years_since == "2000-01-01"
    assert cells(dataset)["x"] == pytest.approx(np.array([0, 1, 0, 1, 1]) * 366 / 365.25)


@pytest.mark.parametrize("far", [3e6, 1e30])
def test_a_date_out_of_range_stops_only_if_its_column_is_used(far, read, tmp_path):
    path = labelled(tmp_path / "a.dta", [14610, 14611, far, 14613, 14614, 14615], "%td", z=Y[::-1])
    assert read(path, predictors=["z"]).rows.used == 6
    with pytest.raises(DataError, match=r"row 3 .* not a date"):
        read(path)


@pytest.mark.parametrize(
    ("suffix", "display_format", "hour"),
    [(".sav", "TIME8", 3600), (".sav", "DTIME11", 3600), (".xpt", "TIME10.", 3600), (".dta", "%tcHH:MM", 3.6e6)],
)
def test_a_duration_does_not_wrap_at_a_day(suffix, display_format, hour, read, cells, tmp_path):
    hours = np.array([12, 24, 108, 48, 24, 12])
    path = labelled(tmp_path / f"a{suffix}", hours * hour, display_format)
    levels = read(path, columns={"x": {"type": "categorical"}}).columns["x"].levels
    assert levels == ("12:00:00", "24:00:00", "48:00:00", "108:00:00")
    assert (cells(dataset := read(path))["x"], dataset.columns["x"].unit) == ((3600 * hours).tolist(), "seconds")


def test_polars_integers_of_128_bits_are_read(read, cells):
    frame = pl.DataFrame(
        {"y": Y, "x": range(6), "id": [2**100] * 6}, schema_overrides={"x": pl.Int128, "id": pl.Int128}
    )
    assert cells(read(frame_from_arrow(frame), predictors=["x"]))["x"] == list(range(6))

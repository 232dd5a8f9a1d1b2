"""A table reads the same however it was saved."""

import csv
import gzip
import io
import subprocess
import sys

import pandas as pd
import pyreadstat
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen.data.loading import load
from reportgen.data.readers.quoting import last_row_end
from reportgen.errors import DataError

CLEAN = "y,x,g\n1.5,1200,Zoë\n-2.25,30,b\n3,4500.5,b\n4,7,Zoë\n"
COLUMNS = {"y": [1.5, -2.25, 3, 4], "x": [1200, 30, 4500.5, 7], "g": ["Zoë", "b", "b", "Zoë"]}
EXPECTED = {"#": ["1", "2", "3", "4"], **COLUMNS}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200").replace("4500", "4.500"),
    "thousands spaces": GERMAN.replace("1200", "1\u202f200 €"),
    "thousands apostrophes": CLEAN.replace("1200", "1’200"),
    "currency": CLEAN.replace("1200", '"$1,200.00"').replace("-2.25", "($2.25)"),
    "percent": "y,x,g\n1.5%,1200,Zoë\n−2.25 %,30,b\n3%,4500.5,b\n4%,7,Zoë\n",
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Sales, by region\n\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("b\n", "b\n\n,,\n  \n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "rows that end in a comma": CLEAN.replace("\n", ",\n").replace("g,", "g"),
    "row names": "".join(f"{row or ''},{line}\n" for row, line in enumerate(CLEAN.splitlines())),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",b", ', "b"'),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms_read_alike_and_again_with_the_recorded_spec(form, read, cells, engine, tmp_path):
    path, content = tmp_path / "data.csv", FORMS[form]
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    first = read(path)
    assert cells(first) == EXPECTED
    again = load(first.spec, path, engine)
    assert (again.reading, again.columns, again.findings) == (first.reading, first.columns, first.findings)
    assert type(first.spec.data)(**first.spec.data.model_dump()) == first.spec.data


def write_xls(frame, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, values in enumerate([list(frame), *frame.to_numpy().tolist()]):
        for column, value in enumerate(values):
            sheet.write(row, column, value)
    book.save(path)


WRITERS = {
    "csv.gz": lambda frame, path: path.write_bytes(gzip.compress(CLEAN.encode())),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "xls": write_xls,
    "parquet": pd.DataFrame.to_parquet,
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_formats_read_alike_and_a_broken_file_is_refused(suffix, read, cells, tmp_path):
    path = tmp_path / f"data.{suffix}"
    WRITERS[suffix](pd.DataFrame(COLUMNS), path)
    assert cells(read(path)) == EXPECTED
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(DataError, match="cannot be read"):
        read(path)


def test_labels_and_declared_missing_values_carry_over(read, cells, tmp_path):
    frame = pd.DataFrame({"y": [1.0, 2, 3, 4], "sex": [1.0, 2, 2, 1], "age": [30.0, 99, 40, 50]})
    labels = {"sex": {1: "male", 2: "female"}, "age": {30: "thirty"}}
    options = {"column_labels": {"y": "Income"}, "variable_value_labels": labels, "missing_ranges": {"age": [99]}}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", **options)
    dataset = read(tmp_path / "a.sav")
    assert dataset.columns["y"].label == "Income"
    assert (cells(dataset)["sex"], cells(dataset)["age"]) == (["male", "female", "male"], [30, 40, 50])


@pytest.mark.parametrize("placeholder", ["?", ".", "-", "N/A", "#N/A", "NaN", "null"])
def test_placeholders_are_missing_numbers(placeholder, read):
    dataset = read(CLEAN.replace("30", placeholder))
    assert (dataset.rows.used, dataset.reading.placeholders) == (3, (placeholder,))


@pytest.mark.parametrize(("yes", "no"), [("TRUE", "FALSE"), ("yes", "no")])
def test_yes_and_no_are_levels_or_on_request_numbers(yes, no, read, cells):
    text = f"y,X\n1,{yes}\n2,{no}\n3,{yes}\n"
    assert read(text, predictors=["x"]).columns["X"].levels == (no, yes)
    assert cells(read(text, columns={"x": {"type": "numeric"}}))["X"] == [1, 0, 1]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(-1e100, 1e100), st.booleans(), st.sampled_from(["a,b", 'c"', "d\ne"]))))
def test_a_frame_equals_its_csv_to_the_last_bit(read, cells, rows):
    frame = pd.DataFrame([*rows, *[(0.1, True, "None")] * 2], columns=["x", "flag", "g"]).assign(y=lambda f: f.index)
    assert cells(read(frame)) == cells(read(frame.to_csv(index=False)))
    assert cells(read(frame))["x"] == frame.x.tolist()


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.text('a,"\n', max_size=4), min_size=2, max_size=2), max_size=6), st.integers(0, 80))
def test_text_is_cut_only_between_rows(rows, cut):
    text, ends = io.StringIO(), [0]
    for row in rows:
        csv.writer(text, lineterminator="\n").writerow(row)
        ends.append(text.tell())
    assert last_row_end(text.getvalue()[:cut].encode(), ",") == max(end for end in ends if end <= cut)


def test_a_clean_csv_loads_without_the_slow_imports(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN + "5,NA,b\n", encoding="utf-8")
    script = """
import pathlib, sys
from reportgen.data.engines import open_engine
from reportgen.data.loading import load
from reportgen.spec.loading import load_spec
spec = load_spec({"data": {"path": "a.csv", "id": "x"}, "goal": "prediction", "response": "y", "predictors": "all"})
with open_engine() as engine:
    print(*load(spec, pathlib.Path("a.csv"), engine).map(lambda rows: rows.ids([0]), ""))
print(*{"pandas", "dask", "pyarrow.parquet"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["['1200']"]

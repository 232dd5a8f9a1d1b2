"""What a folder of format 1 accepted is written into its spec, and what it misread is named."""

import pandas as pd
import pyreadstat
import pytest
from support import ROOT, invoke

from reportgen.audit.corrections import corrections_since
from reportgen.audit.migrations import MIGRATIONS, read_predictor, read_results


def test_what_was_fitted_under_a_finding_does_not_stop_now():
    findings = [
        {"code": "missing_code", "details": {"column": "x", "value": 999}},
        {"code": "id_like", "details": {"column": "row"}},
    ]
    columns, spec = {"x": {"reference": None}, "g": {"reference": "High"}}, {"columns": {"x": {"unit": "m"}}}
    MIGRATIONS[1].columns(spec, {"findings": findings, "reading": {"format": "spss"}, "columns": columns})
    assert spec["columns"] == {
        "x": {"unit": "m", "valid": [999]},
        "row": {"type": "numeric"},
        "g": {"reference": "High"},
    }


@pytest.mark.parametrize(
    ("reading", "column", "rule"),
    [
        ({"left_out": {"summary": 1}}, {}, "totals"),
        ({"merged_cells": 3}, {}, "merged"),
        ({}, {"type": "categorical", "levels": ["01", "02"]}, "leading zeros"),
    ],
)
def test_only_the_rule_that_shows_is_named(reading, column, rule):
    numeric = {"type": "numeric", "levels": [], "mean": 1.5}
    then = {"format": "excel", "signs": [], "columns": {"x": numeric}}
    [correction] = corrections_since(1, then, then | reading | {"columns": {"x": numeric | column}})
    assert rule in correction.rule
    assert corrections_since(1, then, then) == []


def test_a_stored_spec_keeps_the_order_that_format_2_gave_an_ordered_category():
    columns, spec = {"x": {"reference": None}, "g": {"reference": "high", "levels": ["high", "low"]}}, {}
    MIGRATIONS[2].columns(spec, {"reading": {"format": "parquet"}, "columns": columns})
    assert spec == {"columns": {"g": {"reference": "high", "levels": ["high", "low"]}}}


@pytest.mark.parametrize(
    ("name", "reading", "column", "rule", "stops_predict"),
    [
        ("a.csv", {"two_digit_years": {"x": [1955, 1994]}}, {}, "Two-digit years", False),
        ("a.csv", {"utc_offsets": {"x": 1}}, {}, "offsets from UTC", False),
        ("a.xlsb", {"signs": ["%"]}, {}, ".xlsb", True),
        ("a.ods", {}, {"missing": 5}, "#N/A", False),
        ("a.dta", {}, {"years_since": "2000-01-01"}, "every display format", True),
        ("a.parquet", {"left_out": {"summary": 1}}, {}, "any size", False),
    ],
)
def test_what_format_2_misread_is_named(name, reading, column, rule, stops_predict):
    numeric = {"type": "numeric", "levels": [], "mean": 1.5, "missing": 0, "years_since": None}
    kind = {"a.xlsb": "excel", "a.ods": "excel", "a.dta": "stata"}.get(name, name[2:])
    then = {"name": name, "format": kind, "signs": [], "left_out": {}, "columns": {"x": numeric}}
    [correction] = corrections_since(2, then, then | reading | {"columns": {"x": numeric | column}})
    assert (rule in correction.rule, correction.rescales) == (True, stops_predict)
    assert corrections_since(2, then, then) == []


def test_a_model_of_wrapped_durations_cannot_predict():
    then = {"format": "spss", "signs": [], "columns": {"x": {"levels": ["00:00:00.000000", "12:00:00.000000"]}}}
    [correction] = corrections_since(2, then, {"name": "a.sav", "format": "spss", "signs": [], "columns": {}})
    assert (correction.rescales, "wrap at 24 hours" in correction.rule) == (True, True)


def test_predict_stops_where_a_stored_model_took_a_stata_date_for_a_number(tmp_path):
    folder = min((ROOT / "tests/stored").glob("format-2-*"))
    model = read_predictor(folder)
    frame = pd.read_csv(folder.parent / read_results(folder)["reading"]["name"]).dropna()
    name = next(each.name for each in model.columns if each.type == "numeric" and each.name in frame)
    pyreadstat.write_dta(frame, str(tmp_path / "new.dta"), variable_format={name: "%tdDD/NN/CCYY"})
    done = invoke("predict", folder, tmp_path / "new.dta")
    assert (done.returncode, "on another scale" in done.stderr) == (2, True)

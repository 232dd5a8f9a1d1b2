"""What a folder of format 1 accepted is written into its spec, and what it misread is named."""

import pytest

from reportgen.audit.corrections import corrections_since
from reportgen.audit.migrations import MIGRATIONS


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

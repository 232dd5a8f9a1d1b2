"""Derived columns, recoded levels and knots. Expected values are worked by hand, or by NumPy and pandas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.data.new_rows import read_new
from reportgen.errors import ReportgenError
from reportgen.spec.binding import bind
from reportgen.spec.loading import load_spec

TABLE = (
    "y,a,order,Net pay,job,ok,when\n"
    "1,2,0,10,Clerk,yes,31/01/2021 23:59\n"
    "2,-3,4,25,Typist,no,01/02/2021 00:00\n"
    "4,0.5,9,35,Chef,no,29/02/2020 07:00\n"
    "3,8,1,40,Clerk,yes,25/12/1969 13:30\n"
)
VALUES = {
    "a + order * 2": [2, 5, 18.5, 10],
    "-a^2": [-4, -9, -0.25, -64],
    "2^order^0.5": [1, 4, 8, 2],
    "a - order - 1": [1, -8, -9.5, 6],
    "`net pay` / 5": [2, 5, 7, 8],
    "round(`Net pay`, -1)": [10, 20, 40, 40],
    "max(a - 1, 0, order)": [1, 4, 9, 7],
    "a > 1 AND NOT order = 0 or a < -2": [0, 1, 0, 1],
    "if(order > 0, log(order), -1)": [-1, np.log(4), np.log(9), 0],
    "job in ['Clerk', \"Chef\"]": [1, 0, 1, 1],
    "order not in [0, 9]": [0, 1, 0, 1],
    "ok * a": [2, 0, 0, 8],
    "if(a > 1, 'high', job)": ["high", "Typist", "Chef", "high"],
    "year(when)": [2021, 2021, 2020, 1969],
    "month(when)": ["1", "2", "2", "12"],
    "quarter(when)": ["1", "1", "1", "4"],
    "weekday(when) - 0": [7, 1, 6, 4],
    "hour(when) + 0": [23, 0, 7, 13],
    "when > '2021-01-31'": [0, 1, 0, 0],
    "round(when - '2021-01-30')": [2, 2, -336, -18663],
}


@pytest.mark.parametrize("expression", VALUES)
def test_an_expression_has_its_value_in_loading_and_in_new_rows(expression, read, cells, engine, tmp_path):
    dataset = read(TABLE, derive={"z": expression}, predictors=["z"])
    assert cells(dataset)["z"] == pytest.approx(VALUES[expression])
    header, _, second, *_ = TABLE.splitlines()
    (tmp_path / "new.csv").write_text(f"{header}\n{second}\n")
    (rows,) = read_new(tmp_path / "new.csv", [column := dataset.columns["z"]], dataset.spec, engine)
    assert [column.levels[code] if column.levels else code for code in rows.values["z"]] == pytest.approx(
        VALUES[expression][1:2]
    )


def test_missing_gives_missing_and_a_computed_marker_does_not(read, cells):
    dataset = read("y,a\n1,-99\n2,1\n3,\n4,7\n", {"missing": ["-99"]}, derive={"b": "a - 100", "c": "b < -95"})
    assert cells(dataset) == {"#": ["2", "4"], "y": [2, 4], "a": [1, 7], "b": [-99, -93], "c": [1, 0]}


def test_a_source_shows_the_decimal_mark_after_the_first_rows(read, cells, small_blocks):
    text = "y;a\n" + "".join(f"{row};{row}\n" for row in range(1500)) + "7;1,5\n"
    dataset = read(text, derive={"b": "2 * a"}, predictors=["b"])
    assert (cells(dataset)["b"][-1], dataset.spec.data.decimal) == (3, ",")


def test_all_leaves_out_what_a_derived_response_is_made_from(read):
    dataset = read("y,a,b\n1,2,3\n2,1,5\n5,5,4\n", derive={"high": "y > 1", "twice": "2 * y"}, response="high")
    assert (dataset.formula.predictor_columns, dataset.spec.family) == (("a", "b"), "binomial")


OFFICE = {"job": {"recode": {"Clerk": "Office", "Typist": "Office"}}}
REFUSALS = {
    "ends too soon": {"derive": {"z": "max(a, 1"}},
    "no function '__import__'": {"derive": {"z": "__import__('os')"}},
    r"character 7, cannot read '< 3": {"derive": {"z": "1 < a < 3"}},
    "Did you mean 'order'": {"derive": {"z": "ordr"}},
    "Define it above": {"derive": {"z": "w", "w": "z"}},
    "already have a column": {"derive": {"a": "order", "z": "a"}},
    "100 operations deep": {"derive": {"z": "-" * 200 + "a"}},
    "2,000 characters": {"derive": {"z": "a" + " " * 2000}},
    "a date where a number is needed": {"derive": {"z": "when * 2"}},
    "'Clerk' in column 'job', where a number": {"derive": {"z": "job + 1"}},
    "undefined .* in row 1": {"derive": {"z": "min(a / order, 5)"}},
    "no row has 'clerk'": {"derive": {"z": "job == 'clerk'"}},
    "after `recode` has 'Chef', 'Office'": {"derive": {"z": "job == 'Clerk'"}, "columns": OFFICE},
    "uses the response": {"derive": {"w": "y / a", "z": "w + 1"}},
    "may not test the response": {
        "derive": {"z": "a", "w": "y > 3"},
        "data": {"exclude": [{"column": "w", "in": [1], "reason": "why"}]},
    },
    "No row has 'Clerk' in": {
        "predictors": ["a"],
        "columns": OFFICE,
        "data": {"exclude": [{"column": "job", "in": ["Clerk"], "reason": "why"}]},
    },
    "No row has 'Cook'": {"predictors": ["job"], "columns": {"job": {"recode": {"Cook": "Kitchen"}}}},
    "already holds a straight line": {"predictors": ["spline(a)", "a"]},
    "only a spline has knots": {"predictors": ["a"], "columns": {"a": {"knots": 3}}},
    "from 3 to 7": {"predictors": ["spline(a)"], "columns": {"a": {"knots": 8}}},
    "needs numbers": {"predictors": ["spline(job)"]},
    "too few different values": {"predictors": ["spline(z)"], "derive": {"z": "a > 1"}},
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal(message, read):
    with pytest.raises(ReportgenError, match=message):
        read(TABLE, **{"predictors": ["z"]} | REFUSALS[message])


def test_an_error_has_its_line_and_column(tmp_path):
    file = tmp_path / "spec.yaml"
    file.write_text("data: {path: a.csv}\nderive:\n  z: a + $\ngoal: prediction\nresponse: y\npredictors: [z]\n")
    with pytest.raises(ReportgenError, match=r"spec\.yaml:3:10: derive\.z: "):
        bind(load_spec(file), ["y", "a"])


def test_recode_comes_before_the_reference_and_levels_stay_sorted(read):
    job = read(TABLE, predictors=["job"], columns={"job": OFFICE["job"] | {"reference": "Office"}}).columns["job"]
    assert (job.levels, job.counts, job.reference) == (("Chef", "Office"), (1, 3), "Office")


ATOMS = st.sampled_from(["a", "order", "job", "ok", "when", "0", "2.5", "1e308", "'Chef'", "'2021-01-31'", "''"])
OPERATORS = st.sampled_from(["+", "-", "*", "/", "^", "<", ">=", "==", "!=", "and", "or"])
CALLS = st.sampled_from(["if", "min", "max", "round", "log", "exp", "sqrt", "month", "hour", "year", "-", "not "])
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, OPERATORS, inner),
        st.builds("({} in [{}, {}])".format, inner, inner, ATOMS),
        st.builds("{}({})".format, CALLS, st.lists(inner, min_size=1, max_size=3).map(", ".join)),
    ),
    max_leaves=6,
)


@given(EXPRESSIONS | st.text("a1 ()[],+-^<=`'\".$\\\nino", max_size=12))
def test_any_expression_gives_finite_values_or_a_message(read, cells, expression):
    try:
        values = cells(read(TABLE, derive={"z": expression}, predictors=["z"]))["z"]
    except ReportgenError as error:
        values = [str(error)]
    assert all(value if isinstance(value, str) else np.isfinite(value) for value in values)


@given(st.integers(0, 99), st.integers(3, 7), st.sampled_from([0, 1.7e9]))
def test_knots_are_the_exact_quantiles(read, seed, count, shift):
    x = shift + np.random.default_rng(seed).lognormal(size=300 + seed)
    dataset = read(pd.DataFrame({"y": x**2, "x": x}), predictors=["spline(x)"], columns={"x": {"knots": count}})
    outer = {3: 0.1, 7: 0.025}.get(count, 0.05)
    assert dataset.spec.columns["x"].knots == pytest.approx(np.quantile(x, np.linspace(outer, 1 - outer, count)), 1e-12)

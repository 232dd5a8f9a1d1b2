import numpy as np
import pytest
from pytest import approx
from support import codes, least_squares, linear_data, results_of

from reportgen import ReportgenError


def with_levels(*once, rows=60):
    return linear_data(rows).assign(g=[*once, *(["b", "c"] * rows)[len(once) : rows]])


def test_a_levels_only_row_is_set_aside_and_counted():
    data = with_levels("a")
    results = results_of(data)
    assert [(each["kind"], each["count"]) for each in results["rows"]["removed"]] == [("singleton", 1)]
    assert results["columns"]["g"]["levels"] == ["b", "c"]
    assert results["columns"]["y"]["mean"] == approx(data.y[1:].mean())
    expected = least_squares(np.column_stack([data[["x1", "x2", "x3"]], data.g == "c"])[1:], data.y[1:])[0]
    assert [each["estimate"] for each in results["models"]["full"]["coefficients"].values()] == approx(list(expected))
    assert "singletons" in codes(results)
    assert results_of(data, data={"singletons": "keep"})["rows"]["used"] == 60


def test_two_rows_with_their_own_line_are_singletons_too():
    assert results_of(with_levels("a", "a"), predictors=["x1*g"])["rows"]["used"] == 58
    assert results_of(with_levels("a", "a"), predictors=["x1", "g"])["rows"]["used"] == 60


def test_they_are_found_among_grouped_rows_after_others_are_removed():
    data = with_levels(rows=6000)
    data.loc[[3, 4000], ["x1", "g"]] = [[np.nan, "b"], [0, "once"]]
    results = results_of(data)
    assert (results["rows"]["used"], results["columns"]["g"]["levels"]) == (5998, ["b", "c"])


def test_with_no_full_model_a_levels_only_row_is_set_aside():
    data = linear_data(20, slopes=[1] * 25).assign(g=["a"] + ["b", "c"] * 9 + ["b"])
    assert results_of(data, strategy="forward")["rows"]["used"] == 19


@pytest.mark.parametrize(
    ("data", "keys"),
    [
        (with_levels(*"defghij"), {}),
        (linear_data().assign(treated=[1] + [0] * 59), {"goal": "effect", "focus": "treated"}),
    ],
    ids=["over a tenth", "the focus"],
)
def test_where_they_cost_too_much_the_run_stops(data, keys):
    with pytest.raises(ReportgenError, match=r"data\.singletons"):
        results_of(data, **keys)

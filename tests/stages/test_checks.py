"""Checks are quiet on clean data, and speak where a few rows, or the rows lost, decide the answer."""

import re

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from support import SHARED, codes, linear_data, needs_shared, report_text, results_of, run

from reportgen.results.answer import Estimate
from reportgen.stages.refit.verdicts import _recheck

SELECTED = {"goal": "effect", "focus": "x1", "criterion": "bic"}


def check(results, name):
    return next((each for each in results["checks"] if each["name"] == name), None)


def estimate(value, error=1.0):
    low, high = value - 2 * error, value + 2 * error
    return Estimate(value, error, np.nan, low, high, value, low, high, (low > 0) - (high < 0))


@pytest.mark.parametrize(
    ("name", "before", "now", "verdict"),
    [
        ("full", estimate(2.1), estimate(1.9), "holds"),
        ("full", estimate(2.1), estimate(0.9), "changes"),
        ("full", estimate(5), estimate(3.5), "moves"),
        ("full", estimate(2, np.nan), estimate(2), "unknown"),
        ("full", estimate(2), estimate(2, np.nan), "unknown"),
        ("selected", estimate(2.1), None, "moves"),
        ("selected", estimate(4), None, "changes"),
        ("robust", estimate(2.1), estimate(2.1, 1.1), "holds"),
        ("robust", estimate(3), estimate(3, 2), "changes"),
        ("influential", estimate(1), estimate(1.9, 0.5), "changes"),
    ],
)
def test_verdicts(name, before, now, verdict):
    assert _recheck(name, before, now, 1.0, True)[1] == verdict


def with_missing():
    data = linear_data(120).assign(g=np.resize(["b", "c"], 120), site=np.arange(120) // 4)
    data["y"] += 3 * (data.g == "c")
    data.loc[80:, "x3"] = np.nan
    return data


@pytest.mark.parametrize("keys", [{}, {"cluster": "site", "standard_errors": "cr1"}])
def test_the_check_on_all_rows_is_the_fit_on_those_that_have_the_models_columns(keys):
    data = with_missing()
    data.loc[119, "g"], data.loc[118, "x2"] = "a", np.nan  # a level that the model has not seen, and a gap that counts
    found = check(
        results_of(data, predictors=["x1", "x2", "x3", "g"], report={"row_values": True}, **SELECTED, **keys),
        "all_rows",
    )
    rows = data[:118].assign(g=lambda d: 1 * (d.g == "c"))
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": rows.site}} if keys else {"cov_type": "HC3"}
    expected = sm.OLS(rows.y, sm.add_constant(rows[["x1", "x2", "g"]])).fit(**errors)
    value = found["effects"][0]["value"]
    assert (found["n"], found["verdict"]) == (118, "holds")
    assert (value["estimate"], value["std_error"]) == approx((expected.params.x1, expected.bse.x1))


def test_there_is_no_such_check_where_the_final_model_has_the_costly_column():
    assert check(results_of(with_missing(), ignore=["site"]), "all_rows") is None


def test_a_prediction_is_checked_on_all_rows_by_how_far_it_moves(tmp_path):
    data = with_missing()
    data.loc[80:, "y"] += 9
    results = run(data, predictors=["x1", "x2", "x3", "g"], goal="prediction", criterion="bic")
    assert check(results.to_dict(), "all_rows")["verdict"] == "changes"
    assert re.search(r"With them: Predictions move by \d+% of the typical error\.", report_text(results, tmp_path))


@needs_shared
def test_the_three_partial_sales_are_named_on_page_one_in_ames(tmp_path):
    keys = {"response": "log(SalePrice)", "predictors": ["Gr Liv Area", "Overall Qual", "Year Built"]}
    results = run(SHARED / "data/ames.csv", data={"id": "Order"}, **keys)
    assert "rows 1499, 2181 and 2182 sway the fit most" in report_text(results, tmp_path)


@needs_shared
def test_alaska_is_named_in_sat():
    results = results_of(SHARED / "data/sat.csv", data={"id": "State"}, response="SAT")
    assert results["diagnostics"]["influential"] == ["Alaska"] and check(results, "influential")["verdict"] != "holds"
    assert "serial_runs" not in codes(results)

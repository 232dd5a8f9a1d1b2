"""The answer's comparisons and the checks, against fits made by hand."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from support import codes, least_squares, linear_data, report_text, results_of, run

from reportgen import pipeline
from reportgen.errors import ModelError


def effects(results):
    return {each["comparison"]["name"]: each for each in results["answer"]["effects"]}


def checks(results):
    return {each["name"]: each for each in results["checks"]}


def test_logs_become_percentages(tmp_path):
    data = linear_data(slopes=[0.5, 0]).assign(g=["a", "b"] * 30)
    data = data.assign(x1=np.exp(data.x1), y=np.exp(data.y + (data.g == "b")))
    b = least_squares(np.column_stack([np.log(data.x1), data.g == "b"]), np.log(data.y))[0]
    results = run(data, response="log(y)", predictors=["log(x1)", "g"])
    found = effects(results.to_dict())
    assert found["x1"]["value"]["shown"] == approx(100 * (1.1 ** b[1] - 1))
    assert found["g"]["value"]["shown"] == approx(100 * (np.exp(b[2]) - 1))
    assert f"y is {round(100 * (np.exp(b[2]) - 1), -1):.0f}% higher for “b” than for “a”" in report_text(
        results, tmp_path
    )


def test_a_term_inside_a_power_or_product_gets_an_average_and_a_curve_whether_centred_or_not():
    data = linear_data(100)
    data = data.assign(x1=data.x1 + 20, x2=data.x2 + 5, y=data.y + data.x1 * data.x2 + data.x3**2)
    b = least_squares(np.column_stack([data.x1, data.x2, data.x1 * data.x2, data.x3, data.x3**2]), data.y)[0]
    for columns in ({}, {"x1": {"center": True}, "x2": {"center": True}}):
        results = results_of(data, predictors=["x1*x2", "x3", "x3^2"], columns=columns)
        found = effects(results)
        start, end = (found["x3"]["comparison"][key] for key in ("start", "end"))
        assert found["x1"]["value"]["estimate"] == approx(b[1] + b[3] * data.x2.mean())
        assert found["x3"]["value"]["estimate"] == approx(b[4] * (end - start) + b[5] * (end**2 - start**2))
        assert len(results["answer"]["curves"]) == 2
        assert ("uncentred" in codes(results)) == (not columns)


def test_rows_excluded_by_id_come_back_in_a_check():
    data = linear_data()
    data.loc[6, ["x1", "y"]] = 5, -20
    keys = {"goal": "effect", "focus": "x1", "final": "full", "report": {"row_values": True}}
    results = results_of(data, data={"exclude": [{"ids": [7], "reason": "Entered twice."}]}, **keys)
    everything = results_of(data, **keys)["models"]["full"]["coefficients"]["x1"]
    (put_back,) = checks(results)["put_back"]["effects"]
    assert put_back["value"]["estimate"] == approx(least_squares(data[["x1", "x2", "x3"]], data.y)[0][1])
    assert put_back["value"]["std_error"] == approx(everything["std_error"])
    assert "exclusions_matter" in codes(results)


def test_the_five_most_influential_rows_are_always_left_out_once():
    data = linear_data()
    _, residuals, leverage = least_squares(data[["x1", "x2", "x3"]], data.y)
    rest = data.drop(np.argsort(residuals**2 * leverage / (1 - leverage) ** 2)[-5:])
    check = checks(results_of(data, goal="effect", focus="x1", final="full"))["top_five"]
    assert check["effects"][0]["value"]["estimate"] == approx(least_squares(rest[["x1", "x2", "x3"]], rest.y)[0][1])


def test_no_check_drops_a_collinear_term_under_effect():
    data = linear_data()
    data["x2"] = data.x1 + data.x2 / 10
    assert "without" in checks(results_of(data))
    assert "without" not in checks(results_of(data, goal="effect", focus="x1"))


def test_an_unclear_estimate_is_never_worded_as_no_effect(tmp_path):
    assert "That does not rule out an effect" in report_text(run(linear_data(), goal="effect", focus="x3"), tmp_path)


def test_a_transformation_is_suggested_only_where_it_helps():
    data = linear_data(300, slopes=[1, 1])
    assert results_of(data.assign(y=np.exp(data.y / 2)))["assumptions"]["transform"] == "log"
    assert results_of(data.assign(y=data.y + data.x2**2))["assumptions"]["curved"][0]["suggestion"] == "spline(x2)"
    assert codes(results_of(data)) == []


def test_a_disagreement_with_statsmodels_stops_the_run(monkeypatch):
    recompute = pipeline.cross_check

    def with_a_fault(case, theirs):
        case.solution.coefficients[1] *= 1.001
        return recompute(case, theirs)

    monkeypatch.setattr(pipeline, "cross_check", with_a_fault)
    with pytest.raises(ModelError, match="disagree"):
        run(linear_data())


def test_with_an_empty_cell_a_comparison_is_made_where_the_data_have_both_levels(tmp_path):
    data = linear_data(180).assign(f=list("aabbcc") * 30, g=list("uvuuuv") * 30)
    cells = data.groupby(["f", "g"]).y.mean()
    results = run(data, predictors=["f*g"])
    found = {each["comparison"]["end"]: each["value"]["estimate"] for each in results.to_dict()["answer"]["effects"]}
    assert found["b"] == approx(cells["b", "u"] - cells["a", "u"])
    assert found["v"] == approx((cells["a", "v"] - cells["a", "u"] + cells["c", "v"] - cells["c", "u"]) / 2)
    assert "where the data allow it" in report_text(results, tmp_path)


def test_a_comparison_that_aliasing_forbids_is_named(tmp_path):
    assert "no separate estimate for x1 and twin" in report_text(
        run(linear_data().assign(twin=lambda d: d.x1)), tmp_path
    )


def test_what_single_clusters_determine_gets_no_interval():
    data = linear_data(600).assign(site=[f"s{row % 30}" for row in range(600)])
    results = run(data, predictors=["x1", "site"], cluster="site", standard_errors="cr1")
    dummies = pd.get_dummies(data[["x1", "site"]], dtype=float)
    expected = sm.OLS(data.y, dummies).fit(cov_type="cluster", cov_kwds={"groups": data.index % 30}).bse["x1"]
    assert results.coefficients.set_index("name").std_error.dropna().to_dict() == approx({"x1": expected})
    assert "lone_clusters" in codes(results.to_dict())


@pytest.mark.parametrize(("rows", "wild"), [(1000, 999_999), (100, 500_000), (100, 999_999), (100, 1e9)])
def test_a_wild_value_in_another_column_leaves_the_focus_its_interval(rows, wild):
    data = linear_data(rows)
    data.loc[0, "x3"] = wild
    keys = {"goal": "effect", "focus": "x1", "strategy": "none", "columns": {"x3": {"valid": [str(int(wild))]}}}
    (effect,) = results_of(data, **keys)["answer"]["effects"]
    assert effect["value"]["std_error"] == approx(1 / np.sqrt(rows), rel=0.35)


def test_checks_do_not_cry_wolf_on_clean_data():
    flagged = ["top_five" in codes(results_of(linear_data(100, seed), goal="prediction")) for seed in range(10)]
    assert not any(flagged)


def test_one_odd_row_is_not_a_bend():
    data = linear_data()
    data.loc[0, ["x1", "y"]] = 8, 5
    assert results_of(data)["assumptions"]["curved"] == []


def test_page_one_claims_an_interaction_only_where_the_data_show_it(tmp_path):
    data, keys = linear_data(), {"goal": "effect", "focus": "x1", "predictors": ["x1*x2"], "final": "full"}
    assert "do not clearly show" in report_text(run(data, **keys), tmp_path)
    assert "not the same everywhere" in report_text(run(data.assign(y=data.y + data.x1 * data.x2), **keys), tmp_path)


def test_a_perfect_fit_prints_no_rounding_as_an_effect(tmp_path):
    results = run(linear_data().assign(y=lambda data: 2 * data.x1 + 1), goal="effect", focus="x2")
    assert "y is neither higher nor lower" in report_text(results, tmp_path)


def test_rounding_in_a_perfect_fit_with_wild_weights_is_no_disagreement():
    data = linear_data(6).assign(f=["c", "b"] * 3, y=[0, 1e14] * 3, w=[3e-6, 5e-6, 1e5, 8e-3, 3e-4, 7e-4])
    assert list(run(data, predictors=["f"], weights="w").coefficients.estimate) == approx([1e14, -1e14])


def test_a_forward_search_adds_a_square_together_with_its_column():
    q = np.tile(np.linspace(-2, 2, 20), 3)
    data = linear_data(slopes=[1]).assign(q=q, y=lambda data: data.y + 2 * q**2)
    results = results_of(data, goal="prediction", predictors=["x1", "q", "q^2"], strategy="forward", criterion="bic")
    assert results["models"]["selected"]["terms"] == ["x1", "q", "q^2"]


def test_a_focus_is_not_collinear_because_of_its_own_products():
    data = linear_data(240).assign(f=["a", "b"] * 120, g=np.repeat(list("cdefghijklmn"), 20))
    keys = {"goal": "effect", "focus": "f", "strategy": "none"}
    results = results_of(data, predictors=["f*g"], **keys)
    assert results["models"]["full"]["vif"]["f"] == approx(12)
    assert "collinear_focus" not in codes(results)
    twin = (data.f == "b") + data.x1 / 50
    assert "collinear_focus" in codes(results_of(data.assign(twin=twin), predictors=["f*g", "twin"], **keys))


def test_a_product_as_the_focus_is_adjusted_for_its_parts_and_never_for_an_aliased_column():
    data = linear_data().assign(a=[0, 1] * 30, b=[0, 0, 1, 1] * 15, same=1)
    results = results_of(data, goal="effect", focus="a:b", predictors=["a*b", "same"], strategy="none")
    assert results["answer"]["adjusted_for"] == ["a", "b"]


def test_a_new_row_that_the_data_cannot_speak_for_gets_no_prediction():
    data = linear_data(180).assign(f=list("aabbcc") * 30, g=list("uvuuuv") * 30)
    predicted = run(data, predictors=["f*g"]).predict(pd.DataFrame({"f": ["b", "b"], "g": ["u", "v"]}))
    assert list(predicted.prediction) == approx([data.y[data.f == "b"].mean(), np.nan], nan_ok=True)

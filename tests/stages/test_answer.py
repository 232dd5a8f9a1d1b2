"""The answer's comparisons and the checks, against fits made by hand."""

import numpy as np
import pytest
from pytest import approx
from support import codes, least_squares, linear_data, report_text, results_of, run

from reportgen.errors import ModelError
from reportgen.stages import second_opinion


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
    assert f"“b” rather than “a” goes with y higher by {100 * (np.exp(b[2]) - 1):.0f}%" in report_text(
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
    keys = {"goal": "effect", "focus": "x1", "final": "full"}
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
    assert "That is not evidence of no effect" in report_text(run(linear_data(), goal="effect", focus="x3"), tmp_path)


def test_a_transformation_is_suggested_only_where_it_helps():
    data = linear_data(300, slopes=[1, 1])
    assert results_of(data.assign(y=np.exp(data.y / 2)))["assumptions"]["transform"] == "log"
    assert results_of(data.assign(y=data.y + data.x2**2))["assumptions"]["curved"][0]["suggestion"] == "x2^2"
    assert codes(results_of(data)) == []


def test_a_disagreement_with_statsmodels_stops_the_run(monkeypatch):
    recompute = second_opinion._recompute

    def with_a_fault(case):
        case.solution.coefficients[1] *= 1.001
        return recompute(case)

    monkeypatch.setattr(second_opinion, "_recompute", with_a_fault)
    with pytest.raises(ModelError, match="disagree"):
        run(linear_data())

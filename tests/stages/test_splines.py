"""Expected values are R's, for lm(wage ~ ns(experience, knots = c(11, 20), Boundary.knots = c(2, 42)) + education)."""

import pandas as pd
import pytest
from support import SPECS, linear_data, results_of, run

WAGES = pd.read_csv(SPECS / "data/cps1985.csv")
KEYS = {
    "response": "wage",
    "predictors": ["spline(experience)", "education"],
    "strategy": "none",
    "standard_errors": "classical",
    "serial_correlation": False,
}


def test_a_spline_agrees_with_r():
    fitted = run(WAGES, **KEYS)
    results = fitted.to_dict()
    model = results["models"]["full"]
    assert results["columns"]["experience"]["knots"] == [2, 11, 20, 42]
    assert (model["r2"], model["coefficients"]["education"]["estimate"]) == pytest.approx((0.218307609, 0.886886715))
    (effect,) = (each for each in results["answer"]["effects"] if each["comparison"]["name"] == "experience")
    assert (effect["whole_p_value"], effect["shape_p_value"]) == pytest.approx(
        (3.59952436e-10, 0.00428341631), abs=0, rel=1e-6
    )
    new = pd.DataFrame({"experience": [-5, 12.5, 70], "education": 12})
    assert fitted.predict(new).prediction.tolist() == pytest.approx([2.90972322727, 8.20524795793, 10.87853684982])


def test_it_is_drawn_and_tested_under_prediction():
    (curve,) = results_of(WAGES, **KEYS, goal="prediction")["answer"]["curves"]
    assert (curve["column"], curve["p_value"]) == ("experience", pytest.approx(3.59952436e-10, abs=0, rel=1e-6))


def test_page_one_calls_only_a_bend_a_curve_and_words_zero_one_columns():
    data = linear_data(200).assign(member=[0, 1] * 100)
    keys = {"predictors": ["spline(x1)", "x2", "member"]}
    straight, bent = (repr(run(data.assign(y=data.y + data.member + bend * data.x1**2), **keys)) for bend in (0, 1))
    assert "The relation is a curve" in bent
    assert "The relation is a curve" not in straight
    assert "with it than without" in straight

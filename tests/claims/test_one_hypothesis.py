"""One hypothesis has one p-value, an interval stays within what is possible, and many tests are allowed for."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from support import codes, linear_data, report_text, results_of, run

from reportgen.models.covariance import Inference
from reportgen.numerics.multiplicity import holm, holm_over_groups
from reportgen.stages.answer.estimates import interval_of_test

PLAIN = {"strategy": "none", "resampling": {"bootstrap": 0, "folds": 0}}
Z = stats.norm.ppf(0.975)


def two_arms(first, second, n):
    y = np.concatenate([np.arange(n) < first, np.arange(n) < second]).astype(int)
    return pd.DataFrame({"arm": np.repeat(["a", "b"], n), "y": y}).sample(frac=1, random_state=1)


def value_of(data, focus, predictors=None, **keys):
    results = results_of(data, goal="effect", focus=focus, predictors=predictors or [focus], **PLAIN, **keys)
    return results["answer"]["effects"][0]["value"], results


@pytest.mark.parametrize("family", ["poisson", "binomial"])
@pytest.mark.parametrize("seed", range(3))
def test_units_change_no_conclusion(family, seed):
    random = np.random.default_rng(seed)
    grams = random.uniform(4, 5.6, 60).round(2)
    y = random.poisson(np.exp(0.9 * (grams - 5.5)))
    data = pd.DataFrame({"g": grams, "mg": 1000 * grams, "y": y if family == "poisson" else 1 * (y > 0)})
    for focus in ("g", "mg"):
        value, results = value_of(data, focus, family=family)
        coefficient = results["models"]["full"]["coefficients"][focus]
        assert value["p_value"] == pytest.approx(coefficient["p_value"])
        assert (value["ci_low"] > 0) == (coefficient["ci_low"] > 0) == (value["direction"] == 1)


def test_a_risk_difference_has_the_textbook_error_and_a_possible_interval():
    value, _ = value_of(two_arms(1, 11, 12), "arm")
    assert value["std_error"] == pytest.approx(np.sqrt(2 * (1 / 12) * (11 / 12) / 12))
    log_odds_ratio, error = np.log(121), np.sqrt(2 + 2 / 11)  # Woolf's
    assert value["p_value"] == pytest.approx(2 * stats.norm.sf(log_odds_ratio / error))
    # Newcombe's score interval for this table is 45 to 93 points.
    assert (value["shown_low"], value["shown_high"]) == pytest.approx((45, 93), abs=4)
    straight, results = value_of(two_arms(1, 11, 12), "arm", family="gaussian")
    assert straight["shown_high"] == 100
    assert all(0 <= each["shown_low"] <= each["shown_high"] <= 1 for each in results["adjusted_means"].values())


@pytest.mark.parametrize(("n", "risks"), [(12, (0.1, 0.9)), (12, (0.5, 0.5)), (20, (0.05, 0.4)), (40, (0.02, 0.1))])
def test_the_interval_of_a_risk_difference_holds(n, risks):
    """Over every table that could occur. With an empty cell the fit is Firth's, which adds a half to each."""
    counts = np.array(np.meshgrid(np.arange(n + 1), np.arange(n + 1))).reshape(2, -1)
    chances = stats.binom.pmf(counts, n, np.array(risks)[:, None]).prod(axis=0)
    is_separated = (counts % n == 0).any(axis=0)
    shares = (counts + is_separated / 2) / (n + is_separated)
    log_odds, error = np.diff(special.logit(shares), axis=0)[0], np.sqrt((1 / (n * shares * (1 - shares))).sum(axis=0))
    test = Inference(error, log_odds / error, None, log_odds - Z * error, log_odds + Z * error)
    errors = np.sqrt((shares * (1 - shares) / n).sum(axis=0))
    low, high = interval_of_test(shares[1] - shares[0], errors, test, is_probability=True)
    assert chances[(low <= risks[1] - risks[0]) & (risks[1] - risks[0] <= high)].sum() > 0.92


@given(st.floats(-0.999, 0.999), st.floats(1e-3, 1e3), st.floats(0.01, 30))
def test_an_interval_holds_its_estimate_and_agrees_with_its_test(value, error, size):
    statistic = np.array([np.sign(value) * size * (abs(value) > 1e-9)])
    test = Inference(np.ones(1), statistic, None, statistic - Z, statistic + Z)
    (low,), (high,) = interval_of_test(np.array([value]), np.array([error]), test, is_probability=True)
    assert -1 <= low <= value + 1e-12 and value - 1e-12 <= high <= 1
    assert low < 0 < high if abs(statistic[0]) < Z else low * high >= 0


def three_arms():
    random = np.random.default_rng(4)
    data = pd.DataFrame({"arm": random.choice(list("abc"), 120), "x": random.normal(size=120).round(3)})
    return data.assign(y=1 * (random.random(120) < special.expit(data.x + (data.arm == "b"))))


def test_pairs_and_the_joint_test_agree_with_the_tables(tmp_path):
    found = run(three_arms(), goal="effect", focus="arm", predictors=["arm", "x"], **PLAIN)
    results = found.to_dict()
    coefficients, effects = results["models"]["full"]["coefficients"], results["answer"]["effects"]
    assert effects[0]["whole_p_value"] == pytest.approx(results["anova"]["terms"]["arm"]["p_value"])
    for effect in effects:
        level = effect["comparison"]["end"]
        p_values = effect["value"]["p_value"], results["pairs"][f"{level} - a"]["p_value"]
        assert p_values == pytest.approx([coefficients[f"arm[{level}]"]["p_value"]] * 2)
    assert "all its levels together" in report_text(found, tmp_path)


def test_a_comparison_in_a_product_keeps_its_own_test():
    value, _ = value_of(three_arms(), "x", ["arm*x"])
    assert value["p_value"] == pytest.approx(2 * stats.norm.sf(abs(value["estimate"]) / value["std_error"]))


def test_holms_correction_is_that_of_r():
    p_values = np.array([0.01, 0.04, np.nan, 0.03, 0.005])
    expected = [0.03, 0.06, np.nan, 0.06, 0.02]
    assert holm(p_values) == pytest.approx(expected, nan_ok=True)
    assert holm_over_groups(p_values, list("abcde")) == pytest.approx(expected, nan_ok=True)
    assert holm(p_values[:2], untested=1) == pytest.approx([0.03, 0.08])
    assert holm_over_groups(np.array([0.01, 0.2, 0.03]), list("aab")) == pytest.approx([0.04, 0.8, 0.04])


def test_a_direction_that_passes_only_without_the_correction_may_be_chance(tmp_path):
    for seed in range(100):
        data = linear_data(100, seed, (1, 1, *[0] * 13))
        found = run(data, **PLAIN)
        results = found.to_dict()
        effects, coefficients = results["answer"]["effects"], results["models"]["full"]["coefficients"]
        adjusted = holm(np.array([coefficients[each["comparison"]["name"]]["p_value"] for each in effects]))
        assert [bool(each["value"]["direction"]) for each in effects] == list(adjusted < 0.05)
        for each in effects:
            assert each["value"]["ci_low"] == pytest.approx(coefficients[each["comparison"]["name"]]["ci_low"])
        if any(each["value"]["p_value"] < 0.05 and not each["value"]["direction"] for each in effects[:6]):
            break
    text = report_text(found, tmp_path / "many")
    assert "which could be chance" in text and "only after Holm’s correction" in text
    assert "could be chance" not in report_text(run(linear_data(100, 1, (1, 1)), **PLAIN), tmp_path / "two")


def test_several_by_columns_are_corrected_too(tmp_path):
    for seed in range(100):
        random = np.random.default_rng(seed)
        data = linear_data(100, seed, (1,)).assign(**{name: random.choice(["u", "v"], 100) for name in "abcd"})
        found = run(data, goal="effect", focus="x1", predictors=["x1"], by=list("abcd"), **PLAIN)
        tests = found.to_dict()["by_tests"].values()
        if 0.0125 < (least := min(each["p_value"] for each in tests)) < 0.05:
            break
    assert min(each["holm_p_value"] for each in tests) == pytest.approx(4 * least)
    text = report_text(found, tmp_path)
    assert "with 4 breakdowns tried that could be chance" in text and "clearly varies" not in text


def test_a_log_response_speaks_of_the_typical_value(tmp_path):
    random = np.random.default_rng(1)
    treated = np.arange(400) % 2
    data = pd.DataFrame(
        {"t": treated, "cost": np.exp(-0.5 * treated + random.normal(size=400) * (0.2 + 1.2 * treated))}
    )
    assert data.cost[data.t == 1].mean() > data.cost[data.t == 0].mean()
    keys = {"goal": "effect", "focus": "t", "predictors": ["t"], "randomised": True}
    text = report_text(run(data, response="log(cost)", **keys), tmp_path / "log")
    assert "lower typical cost by" in text and "“Typical” means the geometric mean; the ordinary average" in text
    assert "typical cost" not in report_text(run(data, response="cost", **keys), tmp_path / "plain")


@pytest.mark.parametrize(("log_odds", "slope"), [(-4, 1), (-5, 0.8)])
def test_an_empty_model_of_rare_events_does_not_hold_against_a_good_one(log_odds, slope):
    random = np.random.default_rng(2)
    x = random.normal(size=6000)
    data = pd.DataFrame({"x": x, "y": 1 * (random.random(6000) < special.expit(log_odds + slope * x))})
    results = results_of(data, goal="prediction", strategy="lasso", penalty=1.0)
    (check,) = (each for each in results["checks"] if each["name"] == "full")
    assert results["models"]["selected"]["terms"] == []
    assert check["error"] == pytest.approx(results["validation"]["in_units"]["final"], rel=0.03)
    assert (check["verdict"], check["deviance"]) == ("changes", results["validation"]["deviance"]["full"])


def test_the_all_clear_says_what_was_tried(tmp_path):
    keys = {"goal": "effect", "focus": "x1", "predictors": ["x1", "x2"]}
    text = report_text(run(linear_data(200, 2), **keys, **PLAIN, safeguards=[]), tmp_path / "fixed")
    assert "Yes, as far as it was tested. It holds under the one check that applies." in text
    assert "Without the five most influential rows" in text
    assert "No other choice of predictors was checked." in text
    assert "The tests of linearity, constant variance, normal errors, influence and collinearity gave" in text

    bent = run(linear_data(200, 2).assign(y=lambda data: data.y + data.x2**2), **keys, safeguards=[])
    assert "curved" in codes(bent.to_dict())
    text = report_text(bent, tmp_path / "bent")
    assert "survive? Only if the model is sound." in text and "No check can settle the doubt" in text


@pytest.mark.parametrize(
    ("bend", "columns", "term"),
    [(lambda d: d.x1**3, ["x1"], "spline(x1)"), (lambda d: 2 * d.x1 * d.x2, ["x1", "x2"], "x1:x2")],
)
def test_a_bend_that_only_reset_finds_gets_its_column_and_its_line(tmp_path, bend, columns, term):
    half = linear_data(150, 5, (2, 2, 0)).clip(-2, 12)
    half[["x1", "x2"]] = half[["x1", "x2"]].clip(-2, 2)
    # In mirrored rows an odd bend has no square, and neither has a product.
    data = pd.concat([half, half.assign(x1=-half.x1)], ignore_index=True)
    data["y"] = 2 * data.x1 + 2 * data.x2 + bend(data) + np.random.default_rng(0).normal(size=300)
    found = run(data, **PLAIN)
    curved = found.to_dict()["assumptions"]["curved"]
    assert [(each["column"], each["suggestion"]) for each in curved] == [(column, term) for column in columns]
    text = report_text(found, tmp_path)
    assert f"most likely along {' and '.join(columns)}," in text and f"try {term} among the predictors" in text


def test_aliased_and_constant_columns_count_as_no_parameter(tmp_path):
    data = linear_data(60, 1, (1, 1)).assign(twice=lambda data: 2 * data.x1, year=2020)
    found = run(data, **PLAIN)
    assert found.to_dict()["size"]["parameters"] == found.to_dict()["models"]["full"]["k"] == 3
    text = report_text(found, tmp_path)
    assert "20 rows per parameter of the full model, which has 3." in text
    assert "year has one value in these rows" in text and "twice adds nothing to the other columns" in text

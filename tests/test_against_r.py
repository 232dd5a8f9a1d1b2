"""Whole runs, against R's answers and NIST's certified values."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from pytest import approx
from statsmodels.datasets import longley
from support import ROOT, SHARED, SPECS, assert_holds, needs_shared, report_text, results_of, run

import reportgen
from reportgen.spec.models import Spec

REFERENCE = json.loads((ROOT / "tests/reference/answers.json").read_text())
CASES = sorted(path.stem for path in SHARED.glob("cases/*.yaml"))
# The fewest digits among R's own coefficients. The order of the rows alone moves a correct QR by about 2.4.
R_DIGITS = {"norris": 12.3, "pontius": 12.0, "filip": 8.4, "longley": 12.9, "wampler1": 9.3, "wampler2": 13.8}
R_DIGITS |= {"wampler3": 9.5, "wampler4": 8.1, "wampler5": 6.1}


def assert_agrees(path, answer, **keys):
    spec = yaml.safe_load(path.read_text(encoding="utf-8")) | keys
    spec["report"] = {**spec.get("report", {}), "row_values": True}  # R's answers are not rounded
    results = reportgen.run(spec, path.parent / spec["data"]["path"])
    observations = results.observations.set_index("id").to_dict("index")
    assert_holds(json.loads(answer.read_text()), results.to_dict() | {"observations": observations})


@pytest.mark.parametrize(("name", "errors"), [("crime", "classical"), ("penguins", "classical"), ("wages", "hc3")])
def test_examples(name, errors):
    assert_agrees(SPECS / f"{name}.yaml", ROOT / "tests/expected" / f"{name}.json", standard_errors=errors)


@pytest.mark.parametrize("name", REFERENCE)
def test_generated_cases(name):
    """The specs and their answers come from reference/answers.R."""
    spec, answer = REFERENCE[name]["spec"], REFERENCE[name]["answer"]
    results = results_of(ROOT / "tests/reference/data.csv", report={"row_values": True}, **spec)
    assert_holds(answer, results)
    for model, expected in answer["models"].items():
        if "coefficients" in expected:  # and no others
            assert set(results["models"][model]["coefficients"]) == set(expected["coefficients"])


def test_the_generated_cases_cover_every_strategy_criterion_and_goal():
    keys = Spec.model_json_schema()["properties"]
    for key in ("strategy", "criterion", "goal"):
        assert {case["spec"].get(key) for case in REFERENCE.values()} >= set(keys[key]["enum"])


@needs_shared
@pytest.mark.parametrize("name", CASES)
def test_reference_cases(name):
    assert_agrees(SHARED / f"cases/{name}.yaml", SHARED / f"cases/{name}.expected.json")


@needs_shared
def test_several_analyses_in_one_report():
    case = SHARED / "more-cases/periodontal-outcomes.yaml"
    assert_holds(json.loads(case.with_suffix(".expected.json").read_text()), reportgen.run(case).to_dict())


def assert_certified(name, data, certified):
    terms = "all" if name == "longley" else [f"x^{power}" for power in range(1, len(certified))]
    estimates = run(data, predictors=terms, strategy="none").coefficients.estimate
    assert list(estimates) == approx(certified, rel=10 ** -min(10, R_DIGITS[name] - 2.4), abs=0)


@pytest.mark.parametrize(("name", "base"), [("wampler1", 1), ("wampler2", 10)])
def test_wamplers_exact_polynomials(name, base):
    y = [sum(x**power * base ** (5 - power) for power in range(6)) / base**5 for x in range(21)]
    assert_certified(name, pd.DataFrame({"x": range(21), "y": y}), [base**-power for power in range(6)])


def test_longley():
    certified = [-3482258.63459582, 15.0618722713733, -0.0358191792925910, -2.02022980381683]
    certified += [-1.03322686717359, -0.0511041056535807, 1829.15146461355]
    assert_certified("longley", longley.load_pandas().data.rename(columns={"TOTEMP": "y"}), certified)


@needs_shared
@pytest.mark.parametrize("name", ["norris", "pontius", "filip", "wampler3", "wampler4", "wampler5"])
def test_nists_other_sets(name):
    certified = json.loads((SHARED / "data/nist/certified.json").read_text())[name]["estimate"]
    assert_certified(name, SHARED / f"data/nist/{name}.csv", certified)


@needs_shared
def test_sat_figures_of_the_lecture(tmp_path):
    run = reportgen.run(SHARED / "cases/sat-explanation.yaml")
    results = run.to_dict()
    full, refit = results["models"]["full"], results["models"]["refit"]

    def estimates(model):
        return [round(each["estimate"], 3) for each in model["coefficients"].values()]

    assert estimates(full) == [-94.659, -0.480, -0.008, 22.610, -0.464, 2.212, 8.476]
    assert estimates(refit) == [-203.926, 0.018, 0.181, 16.536, -0.443, 3.730, 9.789]
    measures = [full["r2"], full["adj_r2"], full["sigma"], full["f_test"]["statistic"], full["aic"], full["bic"]]
    assert measures == approx([0.879, 0.862, 26.3, 51.9, 477, 493], rel=2e-3)
    assert list(full["vif"].values()) == approx([16.5, 3.13, 1.38, 2.29, 1.91, 13.3], rel=4e-3)
    assert results["diagnostics"]["high_leverage"] == ["Louisiana", "Alaska"]
    without = {
        each["term"]: (round(each["adj_r2"], 3), round(each["aic"])) for each in results["collinearity"]["terms"]
    }
    assert without == {"Takers": (0.863, 476), "Rank": (0.814, 491)}
    text = report_text(run, tmp_path)
    for sentence in ("Alaska is influential", "Expend rises from 2.2 to 3.7", "The search picks Income over Public"):
        assert sentence in text
    assert "Takers and Rank carry nearly the same information" in text


@needs_shared
def test_body_fat_inclusion_is_the_authors():
    published = {"wrist": 98, "age": 84, "neck": 62, "forearm": 51, "chest": 50, "thigh": 48, "biceps": 42, "hip": 40}
    published |= {"ankle": 33, "weight_kg": 28, "knee": 17}
    inclusion = reportgen.run(SHARED / "cases/bodyfat-stability.yaml").to_dict()["stability"]["inclusion"]
    assert {term: 100 * inclusion[term] for term in published} == approx(published, abs=5)


def test_assumption_tests_are_lmtests():
    """lmtest::bptest and lmtest::resettest, and Jarque-Bera from the moments of rstandard()."""
    spec = yaml.safe_load((SPECS / "crime.yaml").read_text(encoding="utf-8")) | {"standard_errors": "classical"}
    tests = reportgen.run(spec, SPECS / spec["data"]["path"]).to_dict()["assumptions"]
    expected = {
        "constant_variance": {"statistic": 10.7940342915619, "p_value": 0.0289789569433044},
        "linearity": {"statistic": 4.39272027017871, "p_value": 0.0182241622104393},
        "normality": {"statistic": 1.46828283345997},
    }
    assert_holds(expected, tests)


def test_factor_tests_and_vif_are_those_of_drop1_and_car():
    data = pd.read_csv(SPECS / "data/penguins.csv").dropna()
    predictors = ["species", "island", "flipper_length_mm"]
    model = results_of(data, response="body_mass_g", predictors=predictors, standard_errors="classical")["models"][
        "full"
    ]
    assert [test["statistic"] for test in model["term_tests"].values()] == approx([7.97377256344937, 1.04191162236927])
    assert model["f_test"]["statistic"] == approx(243.64718615253)
    assert list(model["vif"].values()) == approx(
        [np.sqrt(10.39643146464113), np.sqrt(3.67558600422637), 4.49168358037837]
    )


def test_intervals_without_selection_are_those_of_predict_lm():
    predictors = {"poverty": [12, 20], "single": [25, 30], "hs_grad": [88, 83], "urban": [60, 40]}
    results = run(SPECS / "data/statecrime.csv", response="murder", predictors=list(predictors), strategy="none")
    predicted = results.predict(pd.DataFrame(predictors))[["prediction", "pi_low", "pi_high"]]
    expected = [
        [4.35259643903255, 0.991718816469557, 7.71347406159553],
        [9.08927224140288, 5.602527094629618, 12.57601738817613],
    ]
    assert predicted.to_numpy() == approx(np.array(expected))

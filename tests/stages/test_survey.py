"""Surveys: estimates and errors against R's survey package, weighted averages, and what is refused."""

import json

import numpy as np
import pandas as pd
import pytest
from support import ROOT, SHARED, assert_holds, codes, invoke, needs_shared, report_text, results_of, run, write_case

import reportgen
from reportgen.errors import DataError, SpecError

ROWS = pd.read_csv(ROOT / "tests/reference/survey.csv")
CASES = json.loads((ROOT / "tests/reference/survey.json").read_text())
EFFECT = {"goal": "effect", "focus": "arm", "predictors": ["arm", "x", "sex"]}
SURVEY = {**EFFECT, "survey": {"weights": "w", "strata": "stratum"}, "cluster": "unit"}
EXACT = {"report": {"row_values": True}}
SOUTH = next(case for case in CASES if "data" in case["spec"])  # of y, with strata and clusters


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_agrees_with_svyglm(case):
    assert_holds(case["expected"], results_of(ROWS, **EFFECT, **EXACT, **case["spec"]))


@needs_shared
def test_nhanes_agrees_with_r():
    expected = json.loads((SHARED / "more-cases/nhanes-survey.expected.json").read_text())
    assert_holds(expected, reportgen.run(SHARED / "more-cases/nhanes-survey.yaml").to_dict(), tolerance=1e-5)


@pytest.mark.parametrize("how", ["rule", "ids", "missing", "no weight", "derived"])
def test_rows_stay_in_the_design_however_they_are_left_out(how):
    north = ROWS.area == "north"
    frame, keys = {
        "rule": (ROWS, {"data": {"exclude": [{"column": "area", "in": ["north"], "reason": "Elsewhere"}]}}),
        "ids": (ROWS, {"data": {"exclude": [{"ids": [str(at + 1) for at in ROWS.index[north]], "reason": "Lost"}]}}),
        "missing": (ROWS.assign(y=ROWS.y.mask(north)), {}),
        "no weight": (ROWS.assign(w=ROWS.w * ~north), {}),
        "derived": (ROWS, {"data": {"only": {"area": "south"}}, "derive": {"psu": "unit + 10"}, "cluster": "psu"}),
    }[how]
    found = results_of(frame, **SURVEY | EXACT | keys)
    assert_holds(SOUTH["expected"], found)
    if how == "ids":  # and the check that puts them back is the analysis of all the rows
        (check,) = (each for each in found["checks"] if each["name"] == "put_back")
        whole = CASES[0]["expected"]["models"]["full"]["coefficients"]["arm[treated]"]
        assert_holds(whole, check["effects"][0]["value"])


def test_for_each_keeps_the_other_groups_in_the_design_and_verifies(tmp_path):
    spec = write_case(tmp_path, ROWS, **SURVEY, **EXACT, for_each="area")
    assert invoke("run", spec, "--out", tmp_path / "out").returncode == 0
    assert_holds(SOUTH["expected"], json.loads((tmp_path / "out/south/results.json").read_text()))
    assert invoke("verify", tmp_path / "out", "--data", tmp_path / "case.csv").returncode == 0


def test_units_that_share_a_number_are_still_units_and_a_stratum_with_no_row_is_not_counted():
    found = results_of(ROWS, **SURVEY, data={"only": {"unit": "2", "stratum": ["a", "b", "c", "d"]}})
    assert (found["size"]["clusters"], found["survey"]["df"]) == (4, (3 + 4 + 2 + 3) - 4)


@pytest.mark.parametrize("keys", [{"response": "y"}, {"response": "event"}, {"response": "count", "exposure": "years"}])
def test_whole_weights_give_the_estimates_of_repeated_rows(keys):
    frame = ROWS.dropna().assign(w=lambda rows: 1 + rows.w // 150)
    keys = {**EFFECT, **EXACT, **keys, "predictors": ["arm*x", "sex"], "by": ["area"], "strategy": "none"}
    keys |= {"columns": {"x": {"center": True}}, "nested_models": {"raw": [], "more": ["x"]}}

    def estimates(results):
        return [
            results["answer"]["effects"][0]["value"]["estimate"],
            results["models"]["full"]["coefficients"]["arm[treated]"]["estimate"],
            results["nested_models"]["more"]["effects"][0]["estimate"],
            *(level["estimate"] for level in results["by"]["area"].values()),
            *(mean["estimate"] for mean in results["adjusted_means"].values()),
        ]

    repeated = results_of(frame.loc[frame.index.repeat(frame.w)], **keys, safeguards=[], serial_correlation=False)
    assert estimates(results_of(frame, **keys, survey={"weights": "w"})) == pytest.approx(estimates(repeated))


def test_the_report_weights_shares_and_not_counts(tmp_path):
    text, used = report_text(run(ROWS, **SURVEY, response="event"), tmp_path), ROWS.dropna()
    share = np.average(used.event, weights=used.w)
    assert f"{share:.0%}" != f"{used.event.mean():.0%}"
    assert f"occurs in {used.event.sum()} of the 285 rows ({share:.0%} of the population)" in text
    assert "18 sampling units (unit) in 6 strata (stratum), which give 12 degrees of freedom" in text
    assert "design-based standard errors" in text
    assert "AIC and BIC weigh" not in text


def test_unequal_weights_raise_no_finding_on_clean_data():
    random = np.random.default_rng(1)
    x = random.normal(size=2000)
    frame = pd.DataFrame({"x": x, "w": np.exp(x + random.normal(size=2000) / 2), "y": x + random.normal(size=2000)})
    assert codes(results_of(frame, goal="effect", focus="x", survey={"weights": "w"})) == []


def test_predict_needs_no_weights():
    predicted = run(ROWS, **SURVEY).predict(pd.DataFrame({"arm": ["control"], "x": [0.0], "sex": ["f"]}))
    intercept = CASES[0]["expected"]["models"]["full"]["coefficients"]["Intercept"]["estimate"]
    assert predicted.prediction[0] == pytest.approx(intercept)
    assert predicted.pi_low[0] < intercept < predicted.pi_high[0]


def test_a_stratum_with_one_unit_is_refused_and_can_be_merged():
    frame = ROWS[(ROWS.stratum != "c") | (ROWS.unit == 1)]
    with pytest.raises(SpecError, match=r"the stratum 'c' has only one sampling unit.*recode"):
        run(frame, **SURVEY)
    frame = frame.assign(unit=frame.stratum + frame.unit.astype(str))
    assert results_of(frame, **SURVEY, columns={"stratum": {"recode": {"c": "b"}}})["survey"]["df"] == 17 - 5


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"strategy": "backward"}, "criteria would ignore the design"),
        ({"goal": "prediction", "focus": None}, "would describe the sample"),
        ({"holdout": {"column": "area", "in": ["north"]}}, "would describe the sample"),
        ({"weights": "years"}, "inverse-variance"),
        ({"absorb": ["area"]}, "cannot be absorbed"),
        ({"standard_errors": "cr2"}, "the design sets them"),
        ({"data": {"incomplete_rows": "impute"}}, "ignore the survey's weights"),
        ({"cluster": "stratum"}, "each stratum would be one sampling unit"),
        ({"survey": None, "standard_errors": "survey"}, "need a design"),
        ({"survey": {"strata": "stratum"}}, r"survey\.weights"),
        ({"survey": {"weights": "weight"}}, "no column"),
        ({"survey": {"weights": "area"}}, "must be numeric"),
        ({"survey": {"weights": "x"}}, "is negative"),
    ],
)
def test_what_cannot_be_made_right_is_refused(keys, reason):
    with pytest.raises((SpecError, DataError), match=f"(?i){reason}"):
        run(ROWS, **SURVEY | keys)


@pytest.mark.parametrize(
    ("name", "response", "is_advised"),
    [("sample_weight", "y", True), ("WTMEC2YR", "y", True), ("n", "event", True), ("precision", "y", False)],
)
def test_the_advice_names_survey(name, response, is_advised, tmp_path):
    results = run(ROWS.rename(columns={"w": name}), **EFFECT, response=response, weights=name, strategy="none")
    assert (f"survey: {{weights: {name}}}" in report_text(results, tmp_path)) == is_advised

"""Arms, levels, nested models and the analysis of variance. Expected values are R's, or are worked out here."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import ROOT, assert_holds, least_squares, report_text, results_of, run

from reportgen.disclosure.small_groups import withheld_groups
from reportgen.errors import SpecError

DATA = pd.read_csv(ROOT / "tests/reference/comparisons.csv")
FROM_R = json.loads((ROOT / "tests/reference/comparisons.json").read_text())

EFFECT = {"goal": "effect", "strategy": "none", "serial_correlation": False}
ARMS = {**EFFECT, "focus": "arm", "predictors": ["arm", "x"]}
TREATED = {**EFFECT, "focus": "treated", "predictors": ["treated", "x"]}
BY = {**TREATED, "by": ["job"], "nested_models": {"Raw": None, "More": ["z", "arm"]}}
DIFFERENCES = {**EFFECT, "focus": "treated:after", "predictors": ["treated*after"]}
SPECS = {
    "weighted_log_arms": {**ARMS, "response": "log(y)", "predictors": ["arm*x", "z"], "weights": "w"},
    "classical_arms": {**ARMS, "predictors": ["arm*x", "z"], "standard_errors": "classical"},
    "clustered_arms": {**ARMS, "cluster": "site"},
    "absorbed_arms": {**ARMS, "absorb": ["site"]},
    "binomial_arms": {**ARMS, "response": "event", "predictors": ["arm*z", "x"]},
    "poisson_arms": {**ARMS, "response": "count", "family": "poisson", "exposure": "w", "predictors": ["arm", "z"]},
    "by": {**BY, "predictors": ["treated*x"]},
    "absorbed_by": {**BY, "absorb": ["site"]},
    "binomial_by": {**BY, "response": "event", "predictors": ["treated", "x", "job"]},
    "binomial_differences": {**DIFFERENCES, "response": "event", "predictors": ["treated*after", "z"]},
    "differences_by": {**DIFFERENCES, "by": ["job"]},
}


@pytest.mark.parametrize("case", FROM_R)
def test_agrees_with_r(case):
    assert_holds(FROM_R[case], results_of(DATA, **SPECS[case]), tolerance=1e-5)


def test_a_yes_or_no_is_told_in_percentage_points(tmp_path):
    text = report_text(run(DATA, **SPECS["binomial_by"]), tmp_path / "out")
    assert "Difference (percentage points)" in text and "Analysis of deviance" in text


def test_the_page_prints_rs_numbers_under_their_labels(tmp_path):
    text = report_text(run(DATA, **SPECS["classical_arms"]), tmp_path / "out")
    expected = FROM_R["classical_arms"]
    sizes, pair = [arm["n"] for arm in expected["arms"].values()], expected["pairs"]["c - b"]
    assert "rows: {} “a”, {} “b” and {} “c”".format(*sizes) in text
    assert f"b {sizes[1]} {expected['adjusted_means']['b']['estimate']:.2f}" in text
    printed = re.search(r" c b (\S+) \S+ \S+ \S+ \S+ ", text)[1]
    assert float(printed.replace("−", "-")) == round(pair["estimate"], len(printed.partition(".")[2]))
    pairs = pd.read_csv(tmp_path / "out/tables/pairs.csv")
    assert list(pairs.holm_p_value) == approx([each["holm_p_value"] for each in expected["pairs"].values()])


@pytest.mark.parametrize("focus", ["arm", "treated"])
def test_each_arm_accounts_for_its_lost_rows(focus):
    data = DATA.assign(x=DATA.x.mask(DATA.index % 7 == 0), **{focus: DATA[focus].mask(DATA.index % 50 == 1)})
    rule = {"column": "z", "above": 1, "reason": "out of scope"}
    results = results_of(data, **EFFECT, focus=focus, predictors=[focus, "x"], data={"exclude": [rule]})
    for arm, (_, rows) in zip(results["arms"].values(), data.groupby(focus), strict=True):
        excluded, missing = (rows.z > 1).sum(), ((rows.z <= 1) & rows.x.isna()).sum()
        assert (arm["n"], arm["lost"]) == (len(rows) - excluded - missing, {"excluded": excluded, "missing": missing})


def test_nested_models_share_the_rows_and_leave_the_predictors_alone():
    results = results_of(DATA.assign(z=DATA.z.mask(DATA.index < 10)), **BY)
    assert [model["n"] for model in results["nested_models"].values()] == [150, 150]
    assert results["models"]["full"]["terms"] == ["treated", "x"]
    assert results["nested_models"]["More"]["terms"] == ["treated", "z", "arm"]


def test_with_imputation_arms_describe_what_was_seen_and_the_rest_is_pooled(tmp_path):
    data = DATA.assign(x=DATA.x.mask(DATA.index % 4 == 0), z=DATA.z.mask(DATA.index < 6))
    nested = {"Same": ["x"], "More": ["z"]}
    keys = {"data": {"incomplete_rows": "impute"}, "standard_errors": "classical", "by": ["job"]}
    results = run(data, **TREATED, **keys, nested_models=nested)
    found, seen = results.to_dict(), data[(data.treated == 1) & data.z.notna()].x.dropna()
    assert_holds({"n": len(seen), "mean": seen.mean()}, found["arms"]["1"]["columns"]["x"])
    coefficients = found["models"]["full"]["coefficients"]
    assert_holds(coefficients, found["nested_models"]["Same"]["coefficients"])
    assert found["anova"]["terms"]["x"]["p_value"] == approx(coefficients["x"]["p_value"], rel=0.05)
    assert "Imputed values are left out" in report_text(results, tmp_path / "out")


def test_errors_by_level_are_out_of_fold_and_in_the_holdout():
    data = DATA.assign(fold=DATA.index % 4)
    keys = {"resampling": {"bootstrap": 0, "fold_column": "fold"}, "holdout": {"column": "site", "above": 15}}
    results = results_of(data, goal="prediction", strategy="none", predictors=["x", "z"], by=["job"], **keys)
    used, held = data[data.site <= 15], data[data.site > 15]

    def errors(train, test):
        coefficients = least_squares(train[["x", "z"]], train.y)[0]
        return coefficients[0] + test[["x", "z"]] @ coefficients[1:] - test.y

    out_of_fold = pd.concat([errors(used[used.fold != fold], used[used.fold == fold]) for fold in range(4)])
    for key, found in (("by", out_of_fold), ("holdout_by", errors(used, held))):
        for level, own in found.groupby(data.job):
            expected = {"n": len(own), "rmse": np.sqrt((own**2).mean()), "bias": own.mean()}
            assert_holds(expected, results[key]["job"][level])
    covered = sum(level["n"] * level["coverage"] for level in results["holdout_by"]["job"].values())
    assert covered == approx(len(held) * results["holdout"]["coverage"])


def test_a_nested_model_may_bend_a_straight_predictor():
    results = results_of(DATA, **TREATED, nested_models={"Curved": ["spline(x)"]})
    assert results["nested_models"]["Curved"]["r2"] > results["models"]["full"]["r2"]


def test_the_analysis_of_deviance_is_the_same_where_slight_terms_are_not_refitted(monkeypatch):
    keys = TREATED | {"response": "event", "predictors": ["treated", "x", "z", "job", "w", "after"]}
    exact = results_of(DATA, **keys)["anova"]["terms"]
    monkeypatch.setattr("reportgen.models.glm.fit._MANY_REFITS", 0)
    for term, test in results_of(DATA, **keys)["anova"]["terms"].items():
        assert [test["deviance"], test["p_value"]] == approx(
            [exact[term]["deviance"], exact[term]["p_value"]], rel=0.02
        )


@pytest.mark.parametrize("gap", [0, 10])
def test_page_one_says_so_only_where_the_levels_differ(gap, tmp_path):
    data = DATA.assign(y=DATA.z + gap * DATA.treated * (DATA.job == "p"))
    text = report_text(run(data, **TREATED, by=["job"]), tmp_path / "out")
    assert ("clearly varies by job" in text) == bool(gap)


def test_a_level_that_lacks_an_arm_has_no_effect():
    data = DATA.assign(treated=DATA.treated * (DATA.job != "r"))
    results = results_of(data, **TREATED, by=["job"])
    assert [level["estimate"] is None for level in results["by"]["job"].values()] == [False, False, True]
    assert results["by_tests"]["job"]["df"] == 1


def test_what_is_withheld_is_never_a_few_rows():
    random = np.random.default_rng(1)
    for _ in range(200):
        sizes = dict(zip("abcde", random.integers(1, 12, 5).tolist(), strict=True))
        withheld = withheld_groups(sizes, 5)
        assert withheld >= {name for name, size in sizes.items() if size < 5}
        assert sum(sizes[name] for name in withheld) >= 5 if min(sizes.values()) < 5 else not withheld


def test_a_small_arm_shows_only_its_count(tmp_path):
    data = DATA.assign(arm=DATA.arm.mask(DATA.index < 3, "tiny"))
    results = run(data, **ARMS, nested_models={"Raw": []}, report={"row_values": True})
    found, hidden = results.to_dict(), {"tiny", data.arm.value_counts().index[-2]}
    assert found["arms"]["tiny"]["n"] == 3
    assert {level for level, arm in found["arms"].items() if not arm["columns"]} == hidden
    assert {level for level, mean in found["adjusted_means"].items() if mean["estimate"] is None} == hidden
    assert [hidden.isdisjoint(name.split(" - ")) for name in found["pairs"]] == [True]
    assert "arm[tiny]" not in found["nested_models"]["Raw"]["coefficients"]
    assert "are withheld" in report_text(results, tmp_path / "out")
    assert hidden.isdisjoint(pd.read_csv(tmp_path / "out/tables/arm_columns.csv").arm)
    assert results_of(data, **ARMS, report={"min_group": 3})["arms"]["tiny"]["columns"]


@pytest.mark.parametrize("keys", [TREATED, {"goal": "prediction", "predictors": ["x"]}])
def test_a_small_level_shows_only_its_count(keys, tmp_path):
    few = [*DATA.index[DATA.treated == 1][:2], *DATA.index[DATA.treated == 0][:2]]
    results = run(DATA.assign(job=DATA.job.mask(DATA.index.isin(few), "tiny")), **keys, by=["job"])
    levels = results.to_dict()["by"]["job"]
    assert sum(level["withheld"] for level in levels.values()) == 2
    assert levels["tiny"]["n"] == 4 and not any(isinstance(value, float) for value in levels["tiny"].values())
    assert "are withheld" in report_text(results, tmp_path / "out")


def test_a_large_level_with_a_small_arm_is_withheld():
    lone = DATA.index[DATA.job == "r"][:2]
    data = DATA.assign(treated=np.where(DATA.job == "r", DATA.index.isin(lone), DATA.treated))
    assert results_of(data, **TREATED, by=["job"])["by"]["job"]["r"]["withheld"]


def test_only_random_assignment_is_worded_as_a_cause(tmp_path):
    keys = {"goal": "effect", "focus": "treated", "predictors": ["treated", "x", "w"]}
    results = run(DATA, **keys, randomised=True)
    assert results.to_dict()["final"] == "full"
    text = report_text(results, tmp_path / "trial")
    assert "no clear effect of treated" in text and "assigned at random" in text
    assert not any(words in text for words in ("confound", "left out, which", "not in advance", "goes with"))
    gaps = DATA.assign(y=DATA.y.mask(DATA.index < 9))
    text = report_text(run(gaps, **keys, randomised=True, strategy="backward"), tmp_path / "gaps")
    assert "But 9 rows were left out" in text and "not in advance" in text
    assert "assigned at random" not in report_text(run(DATA, **keys), tmp_path / "survey")


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, True),
        ({"derive": {"both": "treated * after"}, "predictors": ["treated", "after", "both"], "focus": "both"}, True),
        ({"derive": {"both": "treated * after"}, "predictors": ["both"], "focus": "both"}, False),
        ({"predictors": ["treated*z"], "focus": "treated:z"}, False),
        ({"predictors": ["treated*after*z"]}, False),
    ],
)
def test_a_difference_in_differences_is_called_so(keys, expected, tmp_path):
    assert ("difference in differences" in report_text(run(DATA, **DIFFERENCES | keys), tmp_path / "out")) == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"by": ["treated"]}, "is the focus"),
        ({"nested_models": {"One": ["x:z"]}}, "in this model or an earlier one"),
        ({"nested_models": {"One": ["y"]}}, "uses the response"),
        ({"nested_models": {"One": ["nothing"]}}, "no column 'nothing'"),
        ({"goal": "explanation", "focus": None, "randomised": True}, "only with goal: effect"),
    ],
)
def test_a_bad_key_is_refused(keys, message):
    with pytest.raises(SpecError, match=message):
        run(DATA, **TREATED | keys)


@pytest.mark.parametrize("case", ["by", "poisson_arms"])
def test_many_blocks_on_disk_give_the_same_tables(case, monkeypatch):
    monkeypatch.setattr("reportgen.data.engines.disk.MEMORY_BUDGET", 0)
    monkeypatch.setattr("reportgen.data.readers.table.CELLS_PER_BLOCK", 250)
    assert_holds(FROM_R[case], results_of(DATA, **SPECS[case]), tolerance=1e-5)


def test_the_levels_coverage_counts_an_interval_of_one_count_as_the_whole_holdouts_does():
    random = np.random.default_rng(1)
    x = random.normal(size=600)
    frame = pd.DataFrame({"x": x, "y": random.poisson(np.exp(2 * x - 3)), "g": ["a", "b"] * 300, "t": range(600)})
    keys = {"goal": "prediction", "family": "poisson", "predictors": ["x"], "holdout": {"column": "t", "above": 399}}
    results = run(frame, **keys, by=["g"])
    held = frame[400:].join(results.predict(frame[400:]))
    assert (held.pi_low == held.pi_high).mean() > 0.2
    expected = held.y.between(held.pi_low, held.pi_high).groupby(held.g).mean().to_dict()
    found = results.to_dict()["holdout_by"]["g"]
    assert {level: each["coverage"] for level, each in found.items()} == pytest.approx(expected)

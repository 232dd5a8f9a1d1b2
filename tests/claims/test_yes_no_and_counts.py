"""The reports of yes/no responses and counts: what they say is true, and they say nothing of least squares."""

import io
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from claim_cases import EFFECT, PREDICT, counts, yes_no
from scipy import stats
from support import codes, invoke, report_text, results_of, run

from reportgen.families import FAMILIES
from reportgen.models.glm.residuals import chance_beyond

LEAST_SQUARES = r"R²|\br2\b|adj_r2|R-squared|[Ss]igma|\bF-test|[Nn]ormal (errors|quantile|curve)|least squares|MSE"
HELD_OUT = {"holdout": {"column": "x2", "above": 1}}
TWIN = {"x3": lambda d: d.x1 + 0.05 * np.sin(d.index)}


def two_arms(first, second, **keys):
    """100 rows in each arm, with this many events."""
    y = np.where(np.tile(np.arange(100), 2) < np.repeat([first, second], 100), "died", "lived")
    frame = pd.DataFrame({"x1": np.repeat(["a", "b"], 100), "y": y})
    return frame.sample(frac=1, random_state=1), {"event": "died", **EFFECT, **keys}


@pytest.mark.parametrize(
    "case",
    [
        yes_no(columns=TWIN, criterion="cv_mse", predictors=["x1", "x1^2", "x2", "x3"], **HELD_OUT),
        yes_no(strategy="lasso", **PREDICT, **HELD_OUT),
        yes_no(columns={"y": lambda d: 1 * (d.x1 > 0)}, **EFFECT),
        counts(shape=2, criterion="p_value", **PREDICT, **HELD_OUT),
    ],
    ids=["explanation", "lasso", "separated", "counts"],
)
def test_nothing_speaks_of_least_squares(case, tmp_path):
    text = report_text(run(case[0], **case[1]), tmp_path / "out")
    files = [*tmp_path.glob("out/tables/*.csv"), *tmp_path.glob("out/figures/*.svg")]
    assert not re.findall(LEAST_SQUARES, text + "".join(file.read_text(encoding="utf-8") for file in files))
    assert "perfect" not in text


@pytest.mark.parametrize("family", ["binomial", "gaussian"])
def test_page_one_names_the_event_and_speaks_in_percentage_points(family, page_one):
    text = page_one(two_arms(20, 45, family=family))[1]
    assert "probability of y “died” is 25 percentage points higher" in text
    assert "y is “died” in 65 of the 200 rows" in text


def test_the_odds_ratio_has_woolfs_interval(tmp_path):
    frame, keys = two_arms(20, 50)
    text = report_text(run(frame, **keys), tmp_path / "out")
    ends = 4 * np.exp(np.array([-1, 1]) * stats.norm.ppf(0.975) * np.sqrt(1 / 20 + 1 / 80 + 2 / 50))
    assert f"x1: b 4.00 {ends[0]:.2f} {ends[1]:.2f}" in text
    assert pd.read_csv(tmp_path / "out/tables/ratios.csv").loc[0, ["ci_low", "ci_high"]].tolist() == pytest.approx(ends)


def test_a_rate_is_per_unit_of_exposure(page_one):
    frame = pd.DataFrame({"x1": ["a", "b"] * 30, "t": [10, 20] * 30, "y": [1, 9, 2, 10, 3, 11] * 10})
    text = page_one((frame, {"exposure": "t", "columns": {"t": {"unit": "years"}}, **EFFECT}))[1]
    assert re.search(r"rate of y is 0\.30* per year higher", text), text
    assert "Over all the rows it is 0.400 per year" in text


def test_cut_offs_count_what_out_of_fold_risks_catch(tmp_path):
    frame, keys = yes_no(columns={"fold": np.arange(400) % 2}, strategy="none", **PREDICT)
    run(frame, **keys, resampling={"fold_column": "fold", "bootstrap": 0}).write(tmp_path / "out", ["html"])
    x, risks = sm.add_constant(frame[["x1", "x2"]]), np.zeros(400)
    for test in (frame.fold == 0, frame.fold == 1):
        risks[test] = sm.Logit(frame.y[~test], x[~test]).fit(disp=0).predict(x[test])
    table = pd.read_csv(tmp_path / "out/tables/cut_offs.csv")
    assert 0.5 in table.risk.tolist()
    for cut in table.itertuples():
        flagged = frame.y[risks >= cut.risk]
        assert (cut.caught, cut.false_alarms) == (flagged.sum(), len(flagged) - flagged.sum())
        assert (cut.sensitivity, cut.precision) == pytest.approx((flagged.sum() / frame.y.sum(), flagged.mean()))


@pytest.mark.parametrize(("slope", "expected"), [(0.43, []), (0, ["no_better_than_mean"])])
def test_a_modest_model_of_a_rare_event_beats_the_mean(slope, expected):
    """With 5% of events, a slope of 0.43 gives an AUC of 0.62."""
    frame, keys = yes_no(4000, (slope, 0), -3.03, strategy="none", **PREDICT)
    assert codes(results_of(frame, **keys)) == expected


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("make", [yes_no, counts])
def test_rare_events_raise_no_finding_and_flag_no_outlier(make, seed):
    frame, keys = make(1200, (0.7, 0.3), -3.3, seed, strategy="none")
    results = results_of(frame, **keys)
    found = results["diagnostics"]
    assert not codes(results)
    assert not any("outliers" in row["flags"] for row in found["flagged"])
    assert found["counts"]["outliers"] == pytest.approx(found["expected_outliers"], rel=0.3)


def test_a_wild_count_is_flagged():
    frame, keys = counts()
    frame.loc[0, "y"] = 40
    assert "outliers" in results_of(frame, **keys)["diagnostics"]["flagged"][0]["flags"]


@pytest.mark.parametrize("shown", [False, True])
def test_the_sign_that_would_give_a_rows_outcome_is_shown_only_with_its_values(shown):
    frame, keys = yes_no(report={"row_values": shown})
    flagged = results_of(frame, **keys)["diagnostics"]["flagged"]
    assert {row["std_residual"] is not None for row in flagged} == {shown}


@pytest.mark.parametrize("mean", [0.01, 0.4, 1.9, 2.1, 7, 350.5])
def test_the_chance_of_a_large_residual_sums_the_counts_that_give_one(mean):
    y = np.arange(1000)
    deviances = 2 * (stats.poisson.logpmf(y, y) - stats.poisson.logpmf(y, mean))
    expected = stats.poisson.pmf(y, mean)[deviances > 4].sum()
    assert chance_beyond(FAMILIES["poisson"], np.array([mean]), 2) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("keys", "severity", "said"),
    [
        ({"strategy": "none"}, "note", "counts assumes. The intervals allow for that. Section"),
        ({"standard_errors": "classical"}, "note", "The intervals allow for that"),
        ({"final": "selected", "criterion": "aic"}, "note", "allow for that. Section"),
        ({"final": "selected", "criterion": "cv_mse"}, "note", "allow for that. Section"),
    ],
)
def test_overdispersion_says_what_it_harms(keys, severity, said, page_one):
    results, text = page_one(counts(shape=2, **keys))
    assert {each["code"]: each["severity"] for each in results["findings"]}["overdispersed"] == severity
    assert said in text


def test_few_rows_without_the_event_count_too(page_one):
    assert "only 4 rows without the event" in page_one(two_arms(98, 98))[1]


def test_least_squares_predicts_within_0_and_1(tmp_path):
    frame, keys = yes_no(slopes=(4, 0), family="gaussian", strategy="none", **PREDICT)
    assert "wide" not in report_text(run(frame, **keys), tmp_path / "out").partition("What qualifies")[0]
    frame.to_csv(tmp_path / "new.csv", index=False)
    found = pd.read_csv(io.StringIO(invoke("predict", tmp_path / "out", tmp_path / "new.csv").stdout))
    line = sm.OLS(frame.y, sm.add_constant(frame[["x1", "x2"]])).fit().fittedvalues
    assert line.min() < 0
    assert found.prediction.tolist() == pytest.approx(line.clip(0, 1).tolist())
    assert (found.pi_low.min(), found.pi_high.max()) == (0, 1)


def test_complete_separation_is_serious_and_its_checks_have_errors(page_one):
    results, text = page_one(yes_no(100, columns={"y": lambda d: 1 * (d.x1 > 0)}, **PREDICT))
    assert (results["findings"][0]["code"], results["findings"][0]["severity"]) == ("separated", "serious")
    assert min(check["error"] for check in results["checks"]) > 0
    assert "perfect" not in text


@pytest.mark.parametrize(("times", "worse"), [(1, False), (3, True)])
def test_a_holdout_of_larger_counts_is_worse_only_where_the_model_misses_them(times, worse):
    frame, keys = counts(900, holdout={"column": "t", "above": 3}, strategy="none", **PREDICT)
    frame.loc[700:, "t"] = 6
    expected = 6 * np.exp(1 + 0.5 * frame.x1[700:] - 0.3 * frame.x2[700:])
    frame.loc[700:, "y"] = np.random.default_rng(1).poisson(times * expected)
    assert ("holdout_worse" in codes(results_of(frame, **keys))) == worse


@pytest.mark.parametrize(
    ("columns", "named", "words"),
    [
        ({"y": lambda d: 1 * (d.x2 > 0)}, ["x2"], "Some values of x2 occur"),
        ({"y": lambda d: 1 * (d.x1 > d.x3)}, ["x1", "x3"], "Some combinations of x[13] and x[13] occur"),
        (
            {"a&b": lambda d: d.y * (d.index < 20), "g": lambda d: np.where((d.y == 0) & (d.index > 80), "v", "u")},
            ["a&b", "g"],
            "Some values of (a&b and g|g and a&b) occur",
        ),
    ],
)
def test_separation_names_its_columns(columns, named, words, page_one):
    results, text = page_one(yes_no(100, (1, -0.5, 0), columns=columns, strategy="none"))
    (details,) = (finding["details"] for finding in results["findings"] if finding["code"] == "separated")
    assert sorted(details["columns"]) == named
    assert re.search(words, text)


def test_a_level_of_zero_counts_is_named(page_one):
    frame, keys = counts(100, strategy="none")
    frame = frame.assign(g=np.where(frame.index < 10, "b", "a"), y=frame.y * (frame.index >= 10))
    assert "Some values of g occur only with a count of zero" in page_one((frame, keys))[1]


@pytest.mark.parametrize(("x1", "times", "fires"), [(2.6, 1.2, False), (2.6, 3, True), (26, 1, True)])
def test_a_large_count_is_influential_only_where_it_is_amiss(x1, times, fires):
    """The first row is expected to count about 200, and then has a wrong count or a misplaced point."""
    frame, keys = counts(50, (1, -0.3), intercept=2, strategy="none")
    frame.loc[0, ["x1", "x2", "t", "y"]] = x1, 0, 2, round(200 * times)
    results = results_of(frame, **keys, report={"row_values": True})  # or so large a count would not be named
    assert "1" in results["diagnostics"]["influential"]
    assert ("influential" in [finding["code"] for finding in results["findings"]]) == fires

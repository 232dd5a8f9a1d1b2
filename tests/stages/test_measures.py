"""`measure`: each scale against a derivation, one p-value under all of them, and the words that go with each."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import ROOT, SHARED, assert_holds, invoke, needs_shared, report_text, results_of, run, write_case

import reportgen
from reportgen.errors import SpecError

ROWS = pd.read_csv(ROOT / "tests/reference/survey.csv").dropna().reset_index(drop=True)
EFFECT = {"goal": "effect", "focus": "arm", "predictors": ["arm", "x"], "strategy": "none", "safeguards": []}
EFFECT |= {"report": {"row_values": True}}
TABLES = {"by": ["sex"], "nested_models": {"raw": [], "all": ["x"]}}
COUNT = {"response": "count", "exposure": "years"}


def answer(results):
    return results["answer"]["effects"][0]["value"]


def every_estimate(results):
    listed = (*results["nested_models"].values(), *results["by"]["sex"].values())
    return [answer(results), *results["pairs"].values(), *(value for each in listed for value in each["effects"])]


def ratio_of_means(fit, rows, end="treated"):
    return fit.predict(rows.assign(arm=end)).mean() / fit.predict(rows.assign(arm="control")).mean()


def test_each_measure_equals_its_derivation():
    def shown(measure, **keys):
        value = answer(results_of(ROWS, **EFFECT, **keys, measure=measure))
        return value["shown"], value["shown_low"], value["shown_high"]

    def ratio_of(fit):
        return np.exp([fit.params["arm[T.treated]"], *fit.conf_int().loc["arm[T.treated]"]])

    logit, linear = smf.logit("event ~ arm + x", ROWS).fit(disp=0), smf.ols("y ~ arm + x", ROWS).fit()
    poisson = smf.poisson("count ~ arm + x", ROWS, exposure=ROWS.years).fit(disp=0)
    logged, rooted = (smf.ols(f"np.{name}(y) ~ arm + x", ROWS).fit() for name in ("log", "sqrt"))
    assert shown("odds_ratio", response="event") == pytest.approx(ratio_of(logit))
    assert shown("ratio", **COUNT, standard_errors="classical")[0] == pytest.approx(ratio_of(poisson)[0])
    assert shown("ratio", response="log(y)", standard_errors="classical") == pytest.approx(ratio_of(logged))
    assert shown("ratio", response="event")[0] == pytest.approx(ratio_of_means(logit, ROWS))
    assert shown("ratio")[0] == pytest.approx(ratio_of_means(linear, ROWS))
    assert shown("ratio", response="sqrt(y)")[0] == pytest.approx(ratio_of_means(rooted, ROWS) ** 2)
    pooled_sd = np.sqrt(smf.ols("y ~ arm", ROWS).fit().scale)
    assert shown("standardised")[0] == pytest.approx(linear.params["arm[T.treated]"] / pooled_sd)


def test_a_risk_ratios_interval_is_close_to_katzs():
    events, sizes = (ROWS.groupby("arm").event.agg(each).to_numpy() for each in ("sum", "size"))
    log_ratio, error = np.diff(np.log(events / sizes))[0], np.sqrt((1 / events - 1 / sizes).sum())
    value = answer(results_of(ROWS, **EFFECT | {"predictors": ["arm"]}, response="event", measure="ratio"))
    expected = np.exp(log_ratio + np.array([-1.96, 1.96]) * error)
    assert [value["shown_low"], value["shown_high"]] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("measure", "keys"),
    [
        ("ratio", {}),
        ("ratio", COUNT),
        ("ratio", {"response": "event", "survey": {"weights": "w", "strata": "stratum"}, "cluster": "unit"}),
        ("ratio", {"response": "event", "data": {"incomplete_rows": "impute"}}),
        ("odds_ratio", {"response": "event"}),
        ("standardised", {"response": "log(y)"}),
    ],
)
def test_every_table_keeps_its_p_values_and_each_interval_agrees_with_its_own(measure, keys):
    frame = ROWS.assign(arm=ROWS.arm.mask(ROWS.index % 3 == 0, "other"), x=ROWS.x.mask(ROWS.index % 20 == 0))
    plain = every_estimate(results_of(frame, **EFFECT, **TABLES, **keys))
    level = 1 - min(0.4, sorted(each["p_value"] for each in plain)[len(plain) // 2] * 1.001)  # one is barely clear
    found = every_estimate(results_of(frame, **EFFECT, **TABLES, **keys, measure=measure, confidence=level))
    no_effect = 0 if measure == "standardised" else 1
    assert [each["p_value"] for each in found] == pytest.approx([each["p_value"] for each in plain])
    for each in found:
        assert (each["shown"] > no_effect) == (each["estimate"] > 0)
        assert (each["shown_low"] < no_effect < each["shown_high"]) == (each["p_value"] > 1 - level)


def test_pairs_and_levels_have_the_ratios_of_their_own_means():
    frame = ROWS.assign(arm=ROWS.arm.mask(ROWS.index % 3 == 0, "other"))
    found = results_of(frame, **EFFECT, **TABLES, response="event", measure="ratio")
    means = {name: mean["shown"] for name, mean in found["adjusted_means"].items()}
    assert found["pairs"]["treated - other"]["shown"] == pytest.approx(means["treated"] / means["other"])
    fit, at = smf.logit("event ~ arm * sex + x", frame).fit(disp=0), found["answer"]["effects"][0]["comparison"]["end"]
    expected = ratio_of_means(fit, frame[frame.sex == "m"], at)
    assert found["by"]["sex"]["m"]["effects"][0]["shown"] == pytest.approx(expected)


def test_subgroups_with_one_ratio_do_not_differ_under_it_though_their_differences_do():
    frame = pd.DataFrame([(arm, sex) for arm in ("control", "treated") for sex in "fm"] * 100, columns=["arm", "sex"])
    frame["y"] = np.where(frame.sex == "m", 5, 1) * np.where(frame.arm == "treated", 2, 1) * (1 + frame.index // 4 % 3)
    keys = EFFECT | {"predictors": ["arm"], "by": ["sex"], "family": "poisson"}
    difference, ratio = (results_of(frame, **keys, measure=each)["by_tests"]["sex"] for each in ("difference", "ratio"))
    assert difference["p_value"] < 1e-6
    assert ratio["p_value"] == pytest.approx(1)


@needs_shared
def test_indomethacin_agrees_with_r():
    expected = json.loads((SHARED / "more-cases/indomethacin-ratio.expected.json").read_text())
    assert_holds(expected, reportgen.run(SHARED / "more-cases/indomethacin-ratio.yaml").to_dict(), tolerance=1e-5)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"response": "event", "measure": "ratio"}, "The probability of event is {} times as high for treated as for"),
        ({"response": "event", "measure": "odds_ratio"}, "The odds of event are {} times as high for treated as for"),
        ({**COUNT, "measure": "ratio", "randomised": True}, "is estimated to multiply the rate of count by {} (95%"),
        ({"response": "log(y)", "measure": "standardised"}, "is {} standard deviations higher for treated than"),
    ],
)
def test_the_report_words_its_measure(keys, said, tmp_path):
    results = run(ROWS, **EFFECT, **TABLES, **keys)
    text = report_text(results, tmp_path)
    assert any(said.format(f"{answer(results.to_dict())['shown']:.{digits}f}") in text for digits in (1, 2))
    assert "percentage point" not in text
    assert "The difference in" not in text


def test_a_further_outcome_keeps_a_measure_that_suits_it_and_the_folder_verifies(tmp_path):
    analyses = {"Amount": {"response": "y"}, "High": {"response": "high"}}
    keys = {"response": "event", "measure": "odds_ratio", "derive": {"high": "y > 11"}, "analyses": analyses}
    spec = write_case(tmp_path, ROWS, **EFFECT, **keys)
    assert invoke("run", spec, "--out", tmp_path / "out").returncode == 0
    found = (json.loads((tmp_path / f"out/analyses/{name}/results.json").read_text()) for name in ("amount", "high"))
    assert [answer(each)["measure"] for each in found] == ["difference", "odds_ratio"]
    assert invoke("verify", tmp_path / "out", "--data", tmp_path / "case.csv").returncode == 0


def test_a_rounded_ratio_is_within_a_tenth_of_its_error():
    frame = ROWS.assign(arm=ROWS.arm.mask(ROWS.index < 3, "rare"))
    exact, rounded = (
        results_of(frame, **EFFECT | {"report": {"row_values": shown, "min_group": 1 if shown else 5}}, measure="ratio")
        for shown in (True, False)
    )
    before, after = answer(exact), answer(rounded)
    assert 0 < abs(after["shown"] - before["shown"]) < (before["shown_high"] - before["shown_low"]) / 40


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"measure": "odds_ratio"}, "needs a logistic model"),
        ({"measure": "odds_ratio", **COUNT}, "needs a logistic model"),
        ({"measure": "odds_ratio", "response": "event", "predictors": ["arm*x"]}, "no one odds ratio"),
        ({"measure": "standardised", "response": "event"}, "follows from its mean"),
        ({"measure": "ratio", "response": "x", "predictors": ["arm"]}, "negative values"),
        ({"measure": "ratio", "absorb": ["stratum"]}, "only a log response"),
        ({"measure": "ratio", "goal": "explanation", "focus": None}, "only with goal: effect"),
    ],
)
def test_a_measure_that_makes_no_sense_is_refused(keys, reason):
    with pytest.raises(SpecError, match=f"(?i){reason}"):
        run(ROWS, **EFFECT | keys)


def test_the_table_of_arms_has_standardised_differences(tmp_path):
    results = run(ROWS, **EFFECT | {"predictors": ["arm", "x", "sex"]})
    x, men = ROWS.groupby("arm").x, ROWS.sex.eq("m").groupby(ROWS.arm).mean()
    of_x, of_men = x.mean().diff().iloc[1] / x.var().mean() ** 0.5, men.diff().iloc[1] / (men * (1 - men)).mean() ** 0.5
    columns = results.to_dict()["arms"]["treated"]["columns"]
    assert [*columns["x"]["standardised"], *columns["sex"]["standardised"]] == pytest.approx([of_x, -of_men, of_men])
    assert f"({men.treated:.0%}) {of_men:.2f}".replace("-", "−") in report_text(results, tmp_path)


def test_no_standardised_difference_gives_a_withheld_reference_away():
    frame = ROWS.assign(arm=np.select([ROWS.index < 3, ROWS.index < 30], ["a", "b"], ROWS.arm))
    arms = results_of(frame, **EFFECT)["arms"]
    assert arms["a"]["withheld"]
    assert arms["treated"]["columns"]["x"]["standardised"] == []

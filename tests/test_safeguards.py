"""The safeguards: when each replaces the model, what page one then says, and that the folder still works."""

import json
import runpy

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import yaml
from scipy import special
from statsmodels.genmod.families import Poisson
from support import ROOT, codes, invoke, linear_data, report_text, results_of, run, write_case

import reportgen
from reportgen.errors import SpecError

SETTINGS = runpy.run_path(str(ROOT / "benchmarks" / "simulate_safeguards.py"))


def drawn(name, seed=0, **sizes):
    rows, keys = SETTINGS[name](np.random.default_rng(seed), **sizes)
    return rows, {"goal": "effect", "focus": "x", **keys}


def estimate(results):
    return results["answer"]["effects"][0]["value"]


def check(results, name):
    return next(each for each in results["checks"] if name in (each["name"], each["subject"]))


def applicants(rows=600):
    """Those who give no income default more often."""
    random = np.random.default_rng(3)
    income, age, hidden = random.normal(size=rows), random.normal(size=rows), random.random(rows) < 0.25
    y = (random.random(rows) < special.expit(-2 - 0.5 * income + 0.4 * age + 2 * hidden)).astype(int)
    return pd.DataFrame({"income": np.where(hidden, np.nan, income), "age": age, "y": y})


def test_curves_give_the_answer_of_listed_splines_and_keep_the_listed_one_as_a_check(tmp_path):
    rows, keys = drawn("squared_confounder")
    guarded, listed = run(rows, **keys), results_of(rows, **keys, safeguards=[])
    by_hand = keys | {"predictors": ["x", "spline(z)"], "columns": {"z": {"knots": 5}}, "safeguards": []}
    results = guarded.to_dict()
    assert (results["safeguards"], listed["safeguards"], listed["safeguard_trials"]) == (["curves"], [], {})
    assert estimate(results) == pytest.approx(estimate(results_of(rows, **by_hand)))
    assert check(results, "listed")["effects"][0]["value"] == pytest.approx(estimate(listed))
    text = report_text(guarded, tmp_path)
    assert "adjusts for z by a curve" in text and "With the model as listed, y is 0.3" in text
    assert "Yes, but for the model as listed." in text


def test_fixed_terms_stay_and_page_one_gives_both_answers_unless_the_safeguard_is_listed(tmp_path):
    rows, keys = drawn("squared_confounder")
    guarded = run(rows, **keys, strategy="none")
    results = guarded.to_dict()
    assert results["safeguards"] == [] and "safeguard" in codes(results)
    assert estimate(results)["estimate"] == pytest.approx(smf.ols("y ~ x + z", rows).fit().params["x"])
    assert "With curves in place of straight-line adjustments, y is" in report_text(guarded, tmp_path)
    forced = results_of(rows, **keys, strategy="none", safeguards=["curves", "gaps"])
    assert forced["safeguards"] == ["curves"] and "safeguard_idle" in codes(forced)
    assert estimate(forced) == pytest.approx(check(results, "curves")["effects"][0]["value"])


@pytest.mark.parametrize(("bent", "is_settled"), [("x2", True), ("x1", False)])
def test_a_missed_bend_is_only_a_note_where_the_curves_tried_it_and_the_answer_held(bent, is_settled, tmp_path):
    rows = linear_data(2000)
    guarded = run(rows.assign(y=rows.y + 0.15 * rows[bent] ** 2), goal="effect", focus="x1")
    severities = [each["severity"] for each in guarded.to_dict()["findings"] if each["code"] == "curved"]
    text = report_text(guarded, tmp_path)
    assert severities == ["note" if is_settled else "caution"]
    assert ("follows it with a curve" in text, "No check can settle" in text) == (is_settled, not is_settled)


def test_a_curve_that_the_fixed_effects_absorb_is_no_check():
    rows = linear_data(200).assign(g=np.arange(200) % 20)
    keys = {"goal": "effect", "focus": "x1", "predictors": ["x1", "x2"], "absorb": ["g"], "strategy": "none"}
    for x2, is_checked in ((rows.x2, True), (rows.groupby("g").x2.transform("mean"), False)):
        checks = results_of(rows.assign(x2=x2), **keys)["checks"]
        assert any(each["subject"] == "curves" for each in checks) == is_checked


def test_clean_data_keep_their_model_and_list_each_trial_as_a_check():
    rows, keys = drawn("clean")
    results = results_of(rows, **keys)
    assert results["safeguards"] == [] and estimate(results) == estimate(results_of(rows, **keys, safeguards=[]))
    assert [check(results, name)["verdict"] for name in ("repeats", "curves")] == ["holds", "holds"]
    assert "curves" not in results_of(rows, **keys, randomised=True)["safeguard_trials"]


def test_a_safeguard_that_cannot_be_tried_stops_only_a_run_that_lists_it(tmp_path):
    rows, keys = linear_data(24, slopes=(1, 1, 1, 1)), {"goal": "effect", "focus": "x1"}
    assert "could not be made. The data are too few for so many curves." in report_text(run(rows, **keys), tmp_path)
    with pytest.raises(SpecError, match=r"curves cannot be applied\. The data are too few"):
        run(rows, **keys, safeguards=["curves"])


@pytest.mark.parametrize(("setting", "unit"), [("patients", "patient_id"), ("firms_in_states", "state")])
def test_repeats_cluster_on_the_unit(setting, unit):
    rows, keys = drawn(setting)
    results = results_of(rows, **keys)
    assert results["safeguards"] == ["repeats"]
    assert estimate(results) == pytest.approx(estimate(results_of(rows, **keys, cluster=unit, safeguards=[])))


@pytest.mark.parametrize("sample_bytes", [200, 2**16])
def test_repeats_find_units_of_which_the_first_rows_show_only_one(sample_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.data.readers.delimited.SAMPLE_BYTES", sample_bytes)
    random, unit = np.random.default_rng(0), np.repeat(np.arange(600), 8)
    x, shocks = random.normal(size=(2, 600))[:, unit]
    rows = pd.DataFrame({"y": x + shocks + random.normal(size=len(unit)), "x": x, "who": [f"u{at}" for at in unit]})
    spec = write_case(tmp_path, rows, goal="effect", focus="x", predictors=["x"], serial_correlation=False)
    assert reportgen.run(spec).to_dict()["safeguard_trials"]["repeats"]["columns"] == ["who"]


def test_repeats_take_the_coarsest_unit_but_never_the_source_of_the_focus():
    rows, keys = drawn("patients")
    rows["clinic"] = rows.patient_id % 12
    rows["y"] += np.random.default_rng(1).normal(size=12)[rows.clinic]
    assert results_of(rows, **keys)["safeguard_trials"]["repeats"]["columns"] == ["clinic"]
    derived = results_of(rows.drop(columns="x"), **keys, derive={"x": "clinic > 5"})
    assert derived["safeguard_trials"]["repeats"]["columns"] == ["patient_id"]


@pytest.mark.parametrize("names_time", [True, False])
def test_trends_add_a_trend_the_season_and_lags(names_time):
    rows, keys = drawn("seasonal")
    results = results_of(rows, **keys | ({} if names_time else {"time": None}))
    dates = pd.to_datetime(rows.month)
    table = rows.assign(t=(dates - dates[0]).dt.days, season=dates.dt.month, x1=rows.x.shift(), y1=rows.y.shift())
    expected = smf.ols("y ~ x + t + C(season) + x1 + y1", table).fit(cov_type="HC3")
    assert results["safeguards"] == ["trends"]
    assert (estimate(results)["estimate"], estimate(results)["std_error"]) == pytest.approx(
        (expected.params["x"], expected.bse["x"])
    )


def test_numbered_months_have_a_season_and_a_step_gets_no_lags():
    rows, keys = drawn("step_effect")
    results = results_of(rows.assign(month=np.arange(100)), **keys, safeguards=["trends"])
    expected = smf.ols("y ~ x + t + C(t % 12)", rows.assign(t=np.arange(100))).fit()
    assert estimate(results)["estimate"] == pytest.approx(expected.params["x"])


@pytest.mark.parametrize("strategy", ["backward", "none"])
def test_a_late_effect_is_never_called_no_effect(strategy, tmp_path):
    random = np.random.default_rng(2)
    x = random.normal(size=101)
    rows, keys = SETTINGS["monthly"](x[1:], x[:-1] + random.normal(size=100))
    guarded = run(rows, goal="effect", focus="x", strategy=strategy, **keys)
    assert estimate(guarded.to_dict())["direction"] == 0
    text = report_text(guarded, tmp_path)
    assert "within the same month" in text and "One month later, y is" in text and "no clear link" not in text


def test_only_a_short_series_that_trends_gets_a_finding():
    noise = np.random.default_rng(0).normal(size=(2, 20))
    for slope, expected in ((0.5, True), (0, False)):
        rows, keys = SETTINGS["monthly"](*(slope * np.arange(20) + noise))
        assert ("short_trend" in codes(results_of(rows, goal="effect", focus="x", **keys))) == expected


def test_rows_with_a_missing_value_get_their_own_rate():
    rows = applicants()
    guarded = run(rows, goal="prediction", data={"incomplete_rows": "impute"})
    hidden = rows[rows.income.isna()]
    assert guarded.to_dict()["safeguards"] == ["gaps"]
    assert guarded.predict(hidden).prediction.mean() == pytest.approx(hidden.y.mean(), abs=0.005)


def test_exact_copies_are_tested_together_but_rows_that_agree_by_chance_are_not():
    distinct = linear_data(40, slopes=[1] * 12)
    keys = {"goal": "prediction", "strategy": "none", "resampling": {"bootstrap": 0, "folds": 40}}
    copied = results_of(pd.concat([distinct] * 4).sample(frac=1, random_state=0), **keys)
    assert "copies" in codes(copied)
    assert copied["validation"]["rmse"] == pytest.approx(results_of(distinct, **keys)["validation"]["rmse"])
    coarse = (linear_data(400) > [0, 0, 0, 10]).astype(int)
    assert "copies" not in codes(results_of(coarse, goal="prediction"))


def test_the_ratio_of_means_is_given_where_it_differs_from_that_of_typical_values(tmp_path):
    random, x = np.random.default_rng(0), np.arange(2000) % 2
    rows = pd.DataFrame({"x": x, "y": np.exp((0.3 + 0.7 * x) * random.normal(size=2000))})
    guarded = run(rows, goal="effect", focus="x", response="log(y)")
    ratio = rows.y[x == 1].mean() / rows.y[x == 0].mean()
    assert check(guarded.to_dict(), "mean")["effects"][0]["value"]["shown"] == pytest.approx(100 * (ratio - 1))
    assert f"In a model of the ordinary mean, y is {100 * (ratio - 1):.0f}% higher" in report_text(guarded, tmp_path)


def test_a_named_poisson_family_takes_amounts():
    rows = linear_data(200).assign(y=lambda rows: np.exp(rows.y / 4 - 4))
    found = results_of(rows, family="poisson")["models"]["full"]["coefficients"]["x1"]
    assert found["estimate"] == pytest.approx(smf.glm("y ~ x1 + x2 + x3", rows, family=Poisson()).fit().params["x1"])
    small, large = (run(rows.assign(y=unit * rows.y), goal="prediction", family="poisson") for unit in (0.01, 100))
    assert small.to_dict()["models"]["selected"]["terms"] == large.to_dict()["models"]["selected"]["terms"]
    ends = small.predict(rows)[["pi_low", "pi_high"]]
    assert (0.01 * rows.y).between(ends.pi_low, ends.pi_high).mean() == pytest.approx(0.95, abs=0.03)
    assert 1e4 * ends.to_numpy() == pytest.approx(large.predict(rows)[["pi_low", "pi_high"]].to_numpy(), rel=0.05)


def test_overlap_has_a_finding_where_the_groups_are_apart_and_not_where_one_is_merely_rare():
    rows, keys = drawn("little_overlap")
    assert "no_overlap" in codes(results_of(rows, **keys))
    rare = np.random.default_rng(1).random(len(rows)) < special.expit(rows.z - 3)
    assert "no_overlap" not in codes(results_of(rows.assign(x=rare.astype(int)), **keys))


def with_everything():
    """Patients, a bent confounder with missing values, subgroups, nested models and a further analysis."""
    rows, keys = drawn("patients")
    rows = rows.assign(y=rows.y + 2 * (rows.z + rows.x) ** 2, z=rows.z + rows.x, sex=np.arange(len(rows)) % 2)
    rows["y"] += 2 * np.random.default_rng(5).normal(size=200)[rows.patient_id]
    rows.loc[::20, "z"] = np.nan
    more = {"by": ["sex"], "nested_models": {"Raw": [], "Adjusted": ["z"]}, "data": {"incomplete_rows": "impute"}}
    analyses = {"Women": {"data": {"only": {"sex": 1}}, "by": None}}
    return rows, keys | more | {"analyses": analyses, "safeguards": ["repeats", "curves"]}


@pytest.mark.parametrize(
    ("case", "applied"),
    [
        (lambda: drawn("drifting"), ["trends"]),
        (lambda: (applicants(), {"goal": "prediction", "data": {"incomplete_rows": "impute"}}), ["gaps"]),
        (with_everything, ["repeats", "curves"]),
    ],
)
def test_a_folder_whose_model_was_replaced_verifies_and_predicts(case, applied, tmp_path):
    rows, keys = case()
    spec, out = write_case(tmp_path, rows, **keys), tmp_path / "out"
    assert invoke("run", spec, "--out", out).returncode == 0
    stored = yaml.safe_load((out / "spec.yaml").read_text(encoding="utf-8"))
    assert json.loads((out / "results.json").read_text(encoding="utf-8"))["safeguards"] == applied
    assert (stored["safeguards"], stored["predictors"]) == (
        keys.get("safeguards", "auto"),
        keys.get("predictors", "all"),
    )
    for arguments in (("verify", out), ("predict", out, spec.with_suffix(".csv"), "--out", tmp_path / "new.csv")):
        done = invoke(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr


def test_a_policy_that_states_adopt_in_turn_is_estimated_by_imputation_and_clustered_by_state():
    rows, keys = drawn("firms_in_states", states=20, firms=6)
    number = rows.state.str[1:].astype(int)
    rows["x"] = ((number % 4 > 0) & (rows.year >= 2002 + number % 4)).astype(int)
    results = results_of(rows, **keys)
    assert results["safeguards"] == ["staggered", "repeats"]
    assert estimate(results) == pytest.approx(estimate(results_of(rows, **keys, cluster="state")))

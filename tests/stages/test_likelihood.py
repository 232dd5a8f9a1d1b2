"""Yes/no and count responses, against R and against derivations."""

import json
import os
import runpy

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import special, stats
from support import ROOT, assert_holds, report_text, results_of, run, spec_of

from reportgen.data.engines import disk
from reportgen.errors import ModelError
from reportgen.job import Job
from reportgen.models.glm import candidates, cases, estimator, irls, likelihood
from reportgen.sources import open_spec

DATA = ROOT / "tests/reference/likelihood.csv"
REFERENCE = json.loads(DATA.with_suffix(".json").read_text())
SIMULATE = runpy.run_path(str(ROOT / "benchmarks/simulate_likelihood.py"))


def drawn(n, seed=0, family="binomial"):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(n, 4)).round(3)).add_prefix("x").assign(fold=np.arange(n) % 4)
    eta = -0.5 + data.x0 - 0.4 * data.x1
    if family == "binomial":
        return data.assign(y=random.binomial(1, special.expit(eta)))
    years = random.uniform(0.5, 3, n).round(1)
    return data.assign(years=years, y=random.poisson(years * np.exp(eta)))


def awkward(kind, n, family="binomial"):
    """Five columns, of which the first two matter."""
    random = np.random.default_rng(3)
    x = random.normal(size=(n, 5))
    if kind == "near-collinear":
        x[:, 2] = x[:, 0] + 0.03 * x[:, 2]
    intercept, scale = {"rare events": (-4, 1), "strong signal": (0, 2.5), "separated": (0, 30)}.get(kind, (-0.5, 0.5))
    eta = intercept + scale * (x[:, 0] - 0.7 * x[:, 1])
    y = random.binomial(1, special.expit(eta)) if family == "binomial" else random.poisson(np.exp(eta))
    return pd.DataFrame(x.round(4)).add_prefix("x").assign(y=y)


@pytest.mark.parametrize("index", range(len(REFERENCE) if os.environ.get("ALL_CASES") else 60))
def test_generated_specs_agree_with_glm_step_glmnet_and_brglm2(index):
    case = REFERENCE[index]
    folds = {"fold_column": "fold"} if case["spec"].get("criterion") == "cv_mse" else {"folds": 0}
    keys = {"resampling": {"bootstrap": 0, **folds}, "serial_correlation": False, "report": {"row_values": True}}
    assert_holds(case["answer"], results_of(DATA, **keys, **case["spec"]))


def test_validation_measures_are_those_of_refitting_each_fold():
    data, risks = drawn(300), np.empty(300)
    x = sm.add_constant(data[["x0", "x1", "x2", "x3"]])
    for fold in range(4):
        out = data.fold == fold
        risks[out] = sm.Logit(data.y[~out], x[~out]).fit(disp=0).predict(x[out])
    keys = {"goal": "prediction", "strategy": "none", "resampling": {"fold_column": "fold", "bootstrap": 0}}
    found, events = results_of(data, **keys)["validation"], data.y == 1
    assert found["brier"] == approx(np.mean((risks - data.y) ** 2))
    assert found["deviance"]["final"] == approx(-2 * np.log(np.where(events, risks, 1 - risks)).mean())
    pairs = events.sum() * (~events).sum()
    assert found["auc"] == approx(stats.mannwhitneyu(risks[events], risks[~events]).statistic / pairs)
    slope = sm.Logit(data.y, sm.add_constant(special.logit(risks))).fit(disp=0).params.iloc[1]
    assert found["calibration_slope"] == approx(slope)
    assert found["probabilities"]["cut_offs"]
    for cut in found["probabilities"]["cut_offs"]:
        flagged = risks >= cut["risk"]
        assert (cut["caught"], cut["false_alarms"]) == ((flagged & events).sum(), (flagged & ~events).sum())


def test_predict_gives_the_expected_count_for_each_rows_exposure():
    data = drawn(200, family="poisson")
    results = run(data, goal="prediction", strategy="none", predictors=["x0"], family="poisson", exposure="years")
    b = sm.GLM(data.y, sm.add_constant(data.x0), sm.families.Poisson(), exposure=data.years).fit().params
    predicted = results.predict(pd.DataFrame({"x0": [1.0, 1.0, 1.0], "years": [1, 10, 0]}))
    assert list(predicted.prediction[:2]) == approx(np.exp(b.sum()) * np.array([1, 10]))
    assert (predicted[["pi_low", "pi_high"]][:2] % 1 == 0).all(axis=None)
    assert np.isnan(predicted.prediction[2])
    assert "years" in predicted.reason[2]


def test_a_probability_has_no_interval_and_needs_no_excuse():
    data = drawn(200)
    predicted = run(data, goal="prediction", ignore=["fold"]).predict(data.assign(x0=data.x0 / 2))
    assert predicted.prediction.between(0, 1, "neither").all()
    assert predicted.pi_low.isna().all()
    assert not predicted.reason.str.contains("interval").any()


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from([1e-6, 1, 1e6]), st.sampled_from([0, 1e4]))
def test_units_and_the_choice_of_event_change_only_the_slopes_size_and_sign(seed, scale, shift):
    data, keys = (
        drawn(50, seed),
        {"predictors": ["x0", "x1"], "strategy": "none", "resampling": {"folds": 0, "bootstrap": 0}},
    )
    first = results_of(data, **keys)["models"]["full"]
    second = results_of(data.assign(x0=(data.x0 + shift) * scale, y=1 - data.y), **keys)["models"]["full"]
    assert second["deviance"] == approx(first["deviance"])
    assert second["coefficients"]["x0"]["estimate"] == approx(-first["coefficients"]["x0"]["estimate"] / scale)


def test_firths_fit_of_a_table_with_an_empty_cell_adds_a_half_to_each():
    data = pd.DataFrame({"x": [0] * 20 + [1] * 8, "y": [0] * 14 + [1] * 6 + [1] * 8})
    model = results_of(data, strategy="none", serial_correlation=False)["models"]["full"]
    assert model["separated"]
    assert model["coefficients"]["x"]["estimate"] == approx(np.log(8.5 / 0.5 * 14.5 / 6.5))


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize(("strategy", "criterion"), [("backward", "aic"), ("stepwise", "aic"), ("stepwise", "p_value")])
@pytest.mark.parametrize("kind", ["rare events", "strong signal", "near-collinear"])
def test_ruling_candidates_out_changes_no_step_and_no_rival(family, strategy, criterion, kind, monkeypatch):
    data, keys = awkward(kind, 800, family), {"family": family, "strategy": strategy, "criterion": criterion}
    screened = results_of(data, resampling={"bootstrap": 0, "folds": 0}, **keys)["selection"]
    monkeypatch.setattr(candidates.ExactCandidates, "_least_deviances", lambda self, now, *_: 0 * now)
    assert_holds(results_of(data, resampling={"bootstrap": 0, "folds": 0}, **keys)["selection"], screened)


@pytest.mark.parametrize("strategy", ["backward", "lasso"])
def test_folds_are_the_same_whether_or_not_the_rows_are_held(strategy, monkeypatch):
    data = awkward("rare events", 1500)
    keys = {"goal": "prediction", "strategy": strategy, "resampling": {"bootstrap": 0, "folds": 3}}
    held = results_of(data, **keys)
    monkeypatch.setattr(likelihood, "HELD_CELLS", 0)
    streamed = results_of(data, **keys)
    for part in ("models", "selection", "validation"):
        assert_holds(held[part], streamed[part])


@pytest.mark.parametrize("kind", ["rare events", "separated", "near-collinear"])
def test_fits_are_the_same_alone_or_together_and_with_their_own_information_or_a_borrowed_one(kind, monkeypatch):
    def results():
        found = results_of(awkward(kind, 600), goal="prediction", resampling={"bootstrap": 0, "folds": 3})
        return {part: found[part] for part in ("selection", "validation", "anova")}

    together = results()
    for module in (cases, likelihood):
        monkeypatch.setattr(module, "CHEAP_INFORMATION", 0)
    assert_holds(together, results())
    monkeypatch.undo()
    monkeypatch.setattr(likelihood, "_LEAST_PIVOT", np.inf)
    assert_holds(together, results())


@pytest.mark.parametrize("kind", ["rare events", "strong signal", "near-collinear"])
def test_importance_is_the_same_where_refitting_every_column_is_too_much_work(kind, monkeypatch):
    def importance():
        effects = results_of(awkward(kind, 1500), strategy="none")["answer"]["effects"]
        return {each["comparison"]["name"]: each["importance"] for each in effects}

    exact = importance()
    monkeypatch.setattr("reportgen.models.glm.fit._MANY_REFITS", 0)
    assert list(found := importance()) == list(exact)
    assert found == approx(exact, rel=0.02)


def test_the_lasso_on_many_rows_with_rare_events_is_that_of_cv_glmnet():
    """The expected values are those of `cv.glmnet` with the same folds and penalties."""
    data = awkward("rare events", 20_001).assign(fold=np.arange(20_001) % 3)
    keys = {"goal": "prediction", "strategy": "lasso", "penalty": "1se"}
    results = results_of(data, resampling={"bootstrap": 0, "fold_column": "fold"}, **keys)
    assert results["models"]["selected"]["terms"] == ["x0", "x1"]
    assert results["selection"]["penalty"] == approx(0.00594513295)
    curve = [0.29894674, 0.25466576, 0.25283637, 0.25280886, 0.25280637]
    assert results["selection"]["path"]["cv_mse"][::20] == approx(curve, rel=1e-4)


@pytest.mark.parametrize(
    ("kind", "n", "keys"),
    [
        ("separated", 60, {}),  # these four are refitted, with rules of thumb
        ("separated", 60, {"strategy": "stepwise"}),
        ("separated", 60, {"criterion": "cv_mse"}),
        ("strong signal", 150, {"strategy": "forward"}),
        ("rare events", 1500, {}),  # each resample has its own quadratic
        ("near-collinear", 3000, {"strategy": "stepwise"}),  # all share one
        ("separated", 60, {"strategy": "lasso"}),  # the path is followed in longer stretches
        ("strong signal", 150, {"strategy": "lasso", "family": "poisson"}),
    ],
)
def test_the_bootstraps_shares_are_within_five_points_of_exact_ones(kind, n, keys, monkeypatch):
    def shares():
        data = awkward(kind, n, keys.get("family", "binomial"))
        resampling = {"bootstrap": 60, "folds": 3 if n < 1000 else 0}
        return results_of(data, goal="prediction", resampling=resampling, **keys)["stability"]["inclusion"]

    quick = shares()
    monkeypatch.setattr(estimator, "is_resampled", lambda sample: False)
    assert quick == approx(shares(), abs=0.051)


def test_a_search_that_would_take_too_long_is_refused(monkeypatch):
    monkeypatch.setattr("reportgen.stages.select._LONGEST_SEARCH", 1e-4)
    data = drawn(200)
    with pytest.raises(ModelError, match="strategy: lasso"):
        results_of(data)


def test_outcomes_sorted_within_batches_are_no_series_unless_a_predictor_persists_too():
    data = drawn(300).assign(batch=np.arange(300) // 100).sort_values(["batch", "y"])
    keys = {"predictors": ["x0", "x1"], "strategy": "none"}
    assert results_of(data, **keys)["models"]["full"]["standard_errors"] == "classical"
    wandering = data.assign(x1=np.sin(np.arange(300) / 3))
    assert results_of(wandering, **keys)["models"]["full"]["standard_errors"] == "cr2"


def test_a_fault_in_irls_stops_the_run(monkeypatch):
    monkeypatch.setattr(irls.Maximum, "coefficients", property(lambda found: 1.01 * found.last.coefficients))
    with pytest.raises(ModelError, match="disagree"):
        results_of(drawn(200), strategy="none")


def test_counts_get_the_exact_fit_in_memory_from_disk_and_on_dask(tmp_path, monkeypatch):
    import distributed

    data = drawn(6000, family="poisson").drop(columns="fold")
    (tmp_path / "parts").mkdir()
    for part in range(3):
        data[2000 * part : 2000 * (part + 1)].to_parquet(tmp_path / f"parts/{part}.parquet", index=False)
    spec = spec_of(goal="prediction", criterion="bic", resampling={"bootstrap": 20, "folds": 2}, exposure="years")

    def results(source, scheduler=None):
        return Job.run(*open_spec(spec, source), scheduler).results | {"reading": None}

    in_memory = results(data)
    fit = sm.GLM(data.y, sm.add_constant(data[["x0", "x1"]]), sm.families.Poisson(), exposure=data.years).fit()
    model = in_memory["models"]["selected"]
    assert [each["estimate"] for each in model["coefficients"].values()] == approx(list(fit.params))
    assert model["aic"] == approx(fit.aic)
    del in_memory["assumptions"]["recomputation"]
    monkeypatch.setattr(likelihood, "HELD_CELLS", 0)
    monkeypatch.setattr(disk, "MEMORY_BUDGET", 0)
    assert_holds(in_memory, results(tmp_path / "parts"), tolerance=1e-8)
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        assert_holds(in_memory, results(tmp_path / "parts", cluster.scheduler_address), tolerance=1e-8)


def test_the_claimed_auc_is_that_on_new_rows():
    found = SIMULATE["auc"](10)
    assert found["claimed"] == approx(found["on new rows"], abs=0.05)


def test_intervals_for_counts_hold_under_overdispersion():
    assert SIMULATE["count_intervals"](5, size=1.5).min() > 0.91


def overdispersed_noise():
    random = np.random.default_rng(1)
    data = pd.DataFrame(random.normal(size=(200, 10)).round(2)).add_prefix("n")
    return data.assign(y=random.negative_binomial(1, 1 / 51, 200))


@pytest.mark.parametrize("criterion", ["aic", "bic", "p_value"])
def test_overdispersed_noise_is_seldom_selected_in_the_data_or_in_resamples(criterion, tmp_path):
    data = overdispersed_noise()
    found = run(data, family="poisson", goal="prediction", criterion=criterion, resampling={"bootstrap": 40})
    results, full = found.to_dict(), sm.GLM(data.y, sm.add_constant(data.iloc[:, :-1]), sm.families.Poisson()).fit()
    dispersion, penalty = full.pearson_chi2 / full.df_resid, np.log(200) if criterion == "bic" else 2
    assert results["selection"]["dispersion"] == approx(dispersion)
    assert results["selection"]["start"] == approx(-2 * full.llf / dispersion + 11 * penalty)
    assert len(results["models"]["selected"]["terms"]) <= 3
    assert np.mean(list(results["stability"]["inclusion"].values())) < 0.4
    text = report_text(found, tmp_path)
    assert f"divided each deviance by the full model’s dispersion, {dispersion:.1f}" in text
    assert "does not allow for it" not in text


def test_classical_errors_and_tests_of_overdispersed_counts_are_quasi_poisson():
    data = overdispersed_noise()
    results = results_of(data, family="poisson", predictors=["n0"], strategy="none", standard_errors="classical")
    fit = sm.GLM(data.y, sm.add_constant(data.n0), sm.families.Poisson()).fit(scale="X2")
    assert results["models"]["full"]["coefficients"]["n0"]["std_error"] == approx(fit.bse.n0)
    ratio = (fit.null_deviance - fit.deviance) / fit.scale
    assert results["anova"]["terms"]["n0"]["p_value"] == approx(stats.chi2.sf(ratio, 1))


def test_poisson_counts_are_searched_unscaled():
    selection = results_of(drawn(300, family="poisson"), exposure="years")["selection"]
    assert (selection["measure"], selection["dispersion"]) == ("aic", None)

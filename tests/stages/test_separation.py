"""Separation: when it is found, and what the errors of Firth's fit may not fall below."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import optimize, special
from support import SHARED, codes, linear_data, needs_shared, results_of

import reportgen
from reportgen.errors import ModelError
from reportgen.families import FAMILIES
from reportgen.models.glm import irls
from reportgen.models.glm.batch import Batch
from reportgen.models.glm.cases import Cases, HeldCases
from reportgen.stages.diagnose import cross_check

QUICK = {"strategy": "none", "resampling": {"bootstrap": 0, "folds": 0}, "serial_correlation": False}
ROBUST = [
    {"standard_errors": "hc3"},
    {"standard_errors": "newey_west", "lags": 2},
    {"standard_errors": "cr1", "cluster": "site"},
    {"cluster": "site"},
]


def three_events_against_none():
    row = np.arange(120)
    return pd.DataFrame(
        {"arm": np.where(row < 60, "control", "drug"), "y": 1 * np.isin(row, [0, 21, 42]), "site": row // 6}
    ).assign(sex=np.where(row % 2, "f", "m"), x=np.sin(row))


@pytest.mark.parametrize("errors", [{}, ROBUST[1]])
def test_no_events_against_three_get_the_error_of_brglm2(errors):
    results = results_of(three_events_against_none(), family="poisson", predictors=["arm"], **QUICK, **errors)
    found = results["models"]["full"]["coefficients"]["arm[drug]"]
    assert (found["estimate"], found["std_error"], found["p_value"]) == approx((-1.94591015, 1.51185789, 0.19805993))


def _values(results, key):
    """Yields every value under this key, at any depth."""
    if isinstance(results, dict) and results.get(key) is not None:
        yield results[key]
    for each in results.values() if isinstance(results, dict) else results if isinstance(results, list) else ():
        yield from _values(each, key)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("errors", ROBUST)
def test_no_error_or_test_of_a_separated_fit_claims_more_than_the_model_based_one(family, errors):
    keys = {"family": family, "predictors": ["arm", "x", "sex"], "goal": "effect", "focus": "arm", "by": ["sex"]}
    keys |= QUICK | {"nested_models": {"raw": ["arm"], "adjusted": ["x"]}}

    def reported(**errors):
        results = results_of(three_events_against_none(), **keys, **errors)
        model = results["models"]["full"]
        parts = [model, results["answer"], results["by"], results["nested_models"]]
        return np.array(list(_values(parts, "std_error"))), (model["f_test"] or {"statistic": 0})["statistic"]

    (robust, robust_f), (classical, classical_f) = reported(**errors), reported(standard_errors="classical")
    assert len(classical) > 12
    assert (robust >= classical * (1 - 1e-9)).all()
    assert robust_f <= classical_f * (1 + 1e-9)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_separation_is_found_just_where_a_linear_program_finds_it(family):
    """Konis's (2007) test, on steep curves in two groups, where the information vanishes into rounding."""
    verdicts = []
    for seed in range(40):
        random, n = np.random.default_rng(seed), 200
        time, group = random.integers(25, size=n) / 25, random.integers(2, size=(n, 1))
        curve = np.column_stack([np.ones(n), time, *(np.maximum(time - knot, 0) ** 3 for knot in (0, 0.3))])
        q, risk = np.linalg.qr(np.hstack([curve, curve * group]))[0], special.expit((time - 0.5) * (8 + seed))
        y = 1.0 * (random.binomial(1, risk) if family == "binomial" else random.poisson(risk**3 * (time > seed / 40)))
        free = (y == 0) | (family == "binomial")
        margins = (q * np.where(y > 0, 1, -1)[:, None])[free]
        best = optimize.linprog(-margins.sum(axis=0), -margins, 0 * y[free], q[~free], 0 * y[~free], bounds=(-1, 1))
        batch = Batch.of_one(FAMILIES[family], HeldCases(Cases(q, y, np.zeros(n), np.ones(n), np.zeros(n, int))), 8)
        verdicts.append(irls.maximise(batch, np.zeros((1, 8)), np.zeros(8), irls.REPORTED).separated[0])
        assert verdicts[-1] == (-best.fun > 1e-6), seed
    assert 0 < sum(verdicts) < 40


def test_a_fit_that_runs_out_of_steps_from_a_far_start_begins_again_from_the_intercept(monkeypatch):
    """From a log-mean that is 30 too high, each Newton step comes down by about 2."""
    y = np.array([1.0, 2, 6])
    rows = HeldCases(Cases(np.ones((3, 1)), y, np.zeros(3), np.ones(3), np.zeros(3, int)))
    monkeypatch.setattr(irls, "_MOST_STEPS", 8)
    monkeypatch.setattr(irls, "_better_start", lambda batch, start, null: irls.expand(batch, start))
    found = irls.maximise(Batch.of_one(FAMILIES["poisson"], rows, 1), np.array([[31.0]]), np.ones(1), irls.REPORTED)
    assert found.coefficients[0, 0] == approx(np.log(y.mean()))


def test_one_far_row_that_is_predicted_perfectly_is_no_separation():
    data = linear_data(100, slopes=[1]).assign(y=lambda d: 1 * (d.y > 10))
    expected = sm.Logit(data.y, sm.add_constant(data.x1)).fit(disp=0).params.x1
    data.loc[100] = 1_234_567, 1
    model = results_of(data, report={"row_values": True, "min_group": 1}, **QUICK)["models"]["full"]
    assert not model["separated"]
    assert model["coefficients"]["x1"]["estimate"] == approx(expected, rel=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("family", "seed"),  # in the last three, a fit runs out of steps on its way to infinity
    [*product(["binomial", "poisson"], range(6)), ("binomial", 12), ("binomial", 36), ("poisson", 30)],
)
def test_a_steep_curve_is_fitted_and_cross_checked_without_a_warning(family, seed):
    """Means underflow here, warm starts overflow, and the last steps are lost in rounding."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"x": random.normal(size=60).round(3), "arm": random.integers(2, size=60)})
    eta = np.minimum(30 * data.x + 3 * data.arm, 4)
    data["y"] = random.binomial(1, special.expit(eta)) if family == "binomial" else random.poisson(np.exp(eta))
    keys = QUICK | {"strategy": "stepwise", "resampling": {"bootstrap": 0, "folds": 3}}
    results = results_of(data, family=family, predictors=["arm*spline(x)"], **keys)
    assert results["assumptions"]["recomputation"]["coefficients"] < 1e-3
    assert results["models"]["full"]["r2"] > 0.7


@needs_shared
@pytest.mark.filterwarnings("error")
def test_a_steep_spline_in_two_groups_gets_the_fit_of_brglm2():
    results = reportgen.run(SHARED / "faults/near-separation/spec.yaml").to_dict()
    assert "separated" in codes(results)
    assert results["models"]["full"]["coefficients"]["Variety[P]"]["estimate"] == approx(-0.2377881, rel=1e-5)


def test_a_fit_that_has_not_converged_is_refused(monkeypatch):
    monkeypatch.setattr(irls, "_MOST_STEPS", 3)
    with pytest.raises(ModelError, match="did not converge"):
        results_of(linear_data().assign(y=lambda d: 1 * (d.y > 10)), **QUICK)


def test_the_cross_check_still_checks_a_design_of_the_worst_condition(monkeypatch):
    data = linear_data().assign(x3=lambda d: d.x1 + 1e-8 * d.x3)
    assert results_of(data, **QUICK)["assumptions"]["recomputation"]["condition"] > 1e8
    request = cross_check.FitRequest
    monkeypatch.setattr(cross_check, "FitRequest", lambda x, **others: request(x=1.05 * x, **others))
    with pytest.raises(ModelError, match="disagree"):
        results_of(data, **QUICK)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("strategy", ["lasso", "ridge"])
def test_a_penalised_fit_survives_a_check_that_leaves_out_every_event(family, strategy):
    data = linear_data(60).assign(y=1 * np.isin(np.arange(60), [5, 20, 41]))
    keys = {"goal": "prediction", "family": family, "strategy": strategy, "penalty": 0.01}
    checks = results_of(data, **keys, resampling={"bootstrap": 0, "folds": 0})["checks"]
    assert [(each["n"], each["verdict"]) for each in checks if each["name"] == "top_five"] == [(55, "changes")]


@pytest.mark.parametrize("seed", range(4))
def test_a_backward_search_of_separated_rows_drops_the_first_term_that_leaves_them_separated(seed):
    """Every model that separates the rows has a deviance of 0, which a linear program tells."""
    data = linear_data(30, seed, slopes=[0] * 8)
    data["y"] = 1 * (data.x2 + data.x5 - data.x7 > 0)

    def separates(terms):
        margins = sm.add_constant(data[terms]).to_numpy() * (2 * data[["y"]].to_numpy() - 1)
        return optimize.linprog(np.zeros(len(margins.T)), -margins, -np.ones(30), bounds=(None, None)).success

    kept = list(data.columns[:-1])
    while spare := [term for term in kept if separates([other for other in kept if other != term])]:
        kept.remove(spare[0])
    assert results_of(data, serial_correlation=False)["models"]["selected"]["terms"] == kept

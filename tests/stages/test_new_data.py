"""Intervals that follow the spread, the mean of a transformed response, forward validation and the holdout."""

import runpy

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from support import ROOT, linear_data, report_text, results_of, run

from reportgen.cli import main
from reportgen.prediction.spread import fit_spread, spread_of
from reportgen.results.data import ColumnSummary

SIMULATIONS = runpy.run_path(str(ROOT / "benchmarks/simulate_prediction.py"))
WHOLE = {"goal": "prediction", "strategy": "none", "predictors": ["x1", "x2"]}
X = ColumnSummary("x", "x", None, "numeric", 0)


def ols(data, response="y"):
    return sm.OLS(data[response], sm.add_constant(data[["x1", "x2"]])).fit()


def predicted_by(fit, data):
    return fit.predict(sm.add_constant(data[["x1", "x2"]], has_constant="add"))


# ---- The spread


@pytest.mark.parametrize("keys", [{}, {"strategy": "none"}])
def test_intervals_hold_in_every_fifth_where_the_spread_grows(keys):
    found = SIMULATIONS["uneven"](12, "skewed", **keys)
    assert found.drop("spread modelled").between(0.9, 0.985).all(), found


@pytest.mark.parametrize("draw", [np.random.Generator.standard_normal, lambda random, n: random.standard_t(3, n)])
def test_even_errors_seldom_get_a_model_of_their_spread(draw):
    def is_modelled(random):
        x = random.lognormal(size=200)
        return bool(fit_spread(np.abs(draw(random, 200)), np.arange(200) % 10, x, {"x": x}, [X]))

    assert sum(is_modelled(np.random.default_rng(seed)) for seed in range(300)) <= 9


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_spread_is_recovered_in_any_units_and_stores_no_rows_value(scale):
    random = np.random.default_rng(0)
    x = scale * random.lognormal(0, 0.5, 5000)
    curves = fit_spread(np.abs(x * random.normal(size=5000)), np.arange(5000) % 10, x, {"x": x}, [X])
    at = np.quantile(x, [0.1, 0.5, 0.9])
    assert spread_of(curves, at, {"x": at}) == approx(at / np.sqrt(np.mean(x**2)), rel=0.1)
    assert not np.isin(curves[0].points, x).any()


def test_a_noisy_level_gets_wider_intervals_and_page_one_says_so(tmp_path):
    data = linear_data(400).assign(g=["a", "b", "c", "d"] * 100)
    data["y"] += 4 * (data.g == "c") * np.random.default_rng(5).normal(size=400)
    results = run(data, **WHOLE | {"predictors": ["x1", "x2", "g"]})
    widths = results.predict(data).eval("pi_high - pi_low").groupby(data.g).median()
    assert widths.c / widths.a == approx(np.sqrt(17), rel=0.25)
    assert "The width varies with g" in report_text(results, tmp_path / "uneven")
    assert "too narrow for some" not in report_text(results, tmp_path / "uneven")
    assert "the width, varies" not in report_text(run(linear_data(400), **WHOLE), tmp_path / "even")


# ---- The mean


@pytest.mark.parametrize(("name", "there", "back"), [("log", np.log, np.exp), ("sqrt", np.sqrt, np.square)])
def test_the_mean_is_duans_smearing_estimate(name, there, back):
    data = linear_data().assign(y=lambda data: back(data.y))
    fit = ols(data.assign(y=there(data.y)))
    expected = [back(fitted + fit.resid).mean() for fitted in fit.fittedvalues]
    assert list(run(data, **WHOLE, response=f"{name}(y)").predict(data)["mean"]) == approx(expected)


def test_the_mean_follows_the_spread():
    random, noisy = np.random.default_rng(0), np.arange(8000) % 2
    data = pd.DataFrame({"x1": noisy, "y": np.exp((0.2 + 0.8 * noisy) * random.normal(size=8000))})
    means = run(data, response="log(y)").predict(data[:2])["mean"]
    assert list(means) == approx(np.exp([0.2**2 / 2, 1 / 2]), rel=0.05)


def test_predictions_with_a_mean_and_without_replace_each_other(tmp_path):
    data = linear_data()
    data.to_csv(tmp_path / "new.csv", index=False)
    for response, last in (("y", "reason"), ("log(y)", "mean"), ("y", "reason")):
        folder = run(data, response=response).write(tmp_path / "out", ["html"])
        assert main(["predict", str(folder), str(tmp_path / "new.csv"), "--out", str(tmp_path / "p.csv")]) == 0
        assert pd.read_csv(tmp_path / "p.csv").columns[-1] == last


def test_observations_have_each_rows_prediction_and_interval_in_the_responses_units():
    data = linear_data()
    expected = np.exp(ols(data.assign(y=np.log(data.y))).get_prediction().summary_frame())
    found = run(data, **WHOLE, response="log(y)").observations
    assert list(found.actual) == list(data.y)
    assert found[["prediction", "pi_low", "pi_high"]].to_numpy() == approx(
        expected[["mean", "obs_ci_lower", "obs_ci_upper"]].to_numpy()
    )


# ---- Time


@pytest.mark.parametrize(("units", "keys"), [(1, {}), (25, {"cluster": "unit"}), (60, {})])
def test_each_stretch_is_predicted_from_the_rows_before_it(units, keys):
    rows = np.arange(100 * units)
    data = linear_data(len(rows)).assign(t=5 * (rows // units), unit=rows % units).sample(frac=1, random_state=0)
    errors = []
    for start in range(200, 500, 50):
        test = data[data.t.between(start, start + 49)]
        errors += list(predicted_by(ols(data[data.t < start]), test) - test.y)
    found = results_of(data, **WHOLE, time="t", **keys)["validation"]
    assert found["rmse"] == approx(np.sqrt(np.mean(np.square(errors))))
    assert found["median_error"] == approx(np.median(np.abs(errors)))
    assert (found["folds"], found["rows_tested"], found["horizon"]["span"]) == (6, 60 * units, 50)


@pytest.mark.parametrize("keys", [{"criterion": "cv_mse"}, {"strategy": "lasso"}, {"strategy": "best_subset"}])
def test_searches_with_folds_of_their_own_run_inside_forward_validation(keys):
    data = linear_data(200).assign(t=range(200))
    found = results_of(data, goal="prediction", predictors=["x1", "x2", "x3"], time="t", **keys)["validation"]
    assert found["rmse"] == approx(1, rel=0.2)


@pytest.mark.parametrize(("times", "folds"), [(2, 1), (3, 2), (7, 4)])
def test_a_few_periods_are_enough(times, folds):
    found = results_of(linear_data(84).assign(t=np.arange(84) % times), **WHOLE, time="t")["validation"]
    assert (found["folds"], found["horizon"]["periods"]) == (folds, 1)


def test_the_error_and_the_intervals_hold_for_a_wandering_series():
    found = SIMULATIONS["forward"](40)
    assert found["claimed over real error"] == approx(1, abs=0.25)
    assert found["held"] >= 0.9


@pytest.mark.parametrize("predictors", [["x1", "x2"], ["x1", "x2", "month"]])
def test_page_one_says_how_far_ahead_and_predict_flags_what_is_further(predictors, tmp_path):
    data = linear_data(140).assign(month=pd.date_range("2001-01-01", periods=140, freq="MS").strftime("%d/%m/%Y"))
    columns = {"month": {"type": "date", "format": "%d/%m/%Y"}}
    results = run(data[:120], **WHOLE | {"predictors": predictors}, time="month", columns=columns)
    assert "up to 12 months ahead" in report_text(results, tmp_path)
    further = results.predict(data[120:]).reason.str.contains("month is further ahead")
    assert list(further) == [False] * 12 + [True] * 8


def test_a_row_without_a_time_is_still_predicted():
    data = linear_data().assign(t=range(60))
    results, new = run(data, **WHOLE, time="t"), pd.DataFrame({"x1": 0, "x2": 0, "t": [65, 66, None]})
    assert list(results.predict(new).extrapolation) == [False, True, False]
    assert results.predict(new).prediction.notna().all()
    assert results.predict(new.drop(columns="t")).prediction.notna().all()


# ---- The holdout


def test_the_holdout_is_scored_as_an_assessor_would(tmp_path):
    data = linear_data(120).assign(late=np.arange(120) % 3)
    train, test = data[data.late < 2], data[data.late == 2]
    fit = ols(train.assign(y=np.log(train.y)))
    frame = np.exp(fit.get_prediction(sm.add_constant(test[["x1", "x2"]])).summary_frame())
    errors, ratios = frame["mean"] - test.y, frame["mean"] / test.y
    expected = {
        "n": 40,
        "rmse": np.sqrt(np.mean(errors**2)),
        "bias": errors.mean(),
        "bias_share": errors.mean() / test.y.mean(),
        "coverage": test.y.between(frame.obs_ci_lower, frame.obs_ci_upper).mean(),
        "median_ratio": ratios.median(),
        "cod": 100 * (ratios - ratios.median()).abs().mean() / ratios.median(),
        "prd": ratios.mean() / (frame["mean"].sum() / test.y.sum()),
    }
    for goal in ("prediction", "explanation"):
        results = run(data, **WHOLE | {"goal": goal}, response="log(y)", holdout={"column": "late", "above": 1})
        assert {key: results.to_dict()["holdout"][key] for key in expected} == approx(expected)
        assert "40 rows (late above 1) were kept out of the analysis" in report_text(results, tmp_path / goal)
    assert any(tmp_path.glob("explanation/**/holdout.svg"))


def test_the_holdouts_responses_change_nothing_but_its_score():
    data, keys = linear_data(90).assign(late=np.arange(90) % 3), {"holdout": {"column": "late", "above": 1}}
    first, second = (
        results_of(data.assign(y=data.y + shift * (data.late == 2)), goal="prediction", **keys) for shift in (0, 50)
    )
    assert second["holdout"]["bias"] == approx(first["holdout"]["bias"] - 50)
    assert all(first[key] == second[key] for key in ("models", "validation", "columns", "checks"))


def test_an_aliased_column_changes_no_prediction():
    data = linear_data().assign(twice=lambda data: 2 * data.x1, late=np.arange(60) % 4)
    keys = WHOLE | {"holdout": {"column": "late", "above": 2}}
    plain, aliased = run(data, **keys), run(data, **keys | {"predictors": ["x1", "twice", "x2"]})
    assert list(aliased.observations.pi_high) == approx(list(plain.observations.pi_high))
    assert aliased.to_dict()["holdout"]["rmse"] == approx(plain.to_dict()["holdout"]["rmse"])

import math
import runpy

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from support import ROOT, codes, linear_data, report_text, results_of, run

from reportgen.errors import ModelError
from reportgen.resampling import plan
from reportgen.selection import best_subset

SIMULATIONS = runpy.run_path(str(ROOT / "benchmarks/simulate.py"))


def test_validation_and_intervals_are_those_of_running_the_selection_on_each_training_fold():
    data = linear_data(50, slopes=[0.4] * 3 + [0] * 9).assign(fold=np.arange(50) % 5)
    keys, errors, ratios = {"goal": "prediction", "ignore": ["fold"]}, [], []
    for fold in range(5):
        train, test = data[data.fold != fold], data[data.fold == fold]
        chosen = results_of(train, **keys, resampling={"bootstrap": 0, "folds": 0})["models"]["selected"]
        textbook = run(train, predictors=chosen["terms"], strategy="none").predict(test)
        errors.append(test.y - textbook.prediction)
        ratios.append(
            errors[-1].abs() / (textbook.pi_high - textbook.prediction) * stats.t.ppf(0.975, 40 - chosen["k"])
        )
    results = results_of(data, **keys, resampling={"bootstrap": 0, "fold_column": "fold"})

    def multiplier(parts):
        ordered = np.sort(np.concatenate(parts))
        t = stats.t.ppf(0.975, 50 - results["models"]["selected"]["k"])
        return max(t, ordered[math.ceil(0.95 * (len(ordered) + 1)) - 1])

    covered = [ratios[fold] <= multiplier(ratios[:fold] + ratios[fold + 1 :]) for fold in range(5)]
    assert results["validation"]["rmse"] == approx(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
    assert results["validation"]["multiplier"] == approx(multiplier(ratios))
    assert results["validation"]["coverage"] == approx(np.mean(covered))


@pytest.mark.parametrize(("signal", "keys"), [(0, {}), (8, {}), (8, {"strategy": "lasso"})])
def test_errors_and_intervals_hold_on_new_data(signal, keys):
    found = SIMULATIONS["prediction"](15, signal, **keys)
    assert found["validation RMSE"] == approx(found["RMSE on new rows"], rel=0.15)
    assert 0.93 <= found["coverage"] <= 0.98


@pytest.mark.parametrize(("criterion", "clustered"), [("aic", False), ("bic", True)])
def test_an_effects_interval_holds_despite_strong_confounders(criterion, clustered):
    # Two standard errors below 95%, for 100 data sets. One search alone gives about half.
    assert SIMULATIONS["effect_coverage"](100, criterion, clustered) >= 0.9


def test_clusters_stay_whole_in_folds():
    """Each cluster is one row four times over, so a fold that split one would predict it far too well."""
    once = linear_data(30, slopes=[0] * 15).assign(site=range(30))
    data = once.loc[once.index.repeat(4)]
    whole = results_of(data, cluster="site", goal="prediction", strategy="none")
    split = results_of(
        data.drop(columns="site"), goal="prediction", strategy="none", serial_correlation=False, safeguards=[]
    )
    assert whole["validation"]["rmse"] > 1.5 * split["validation"]["rmse"]
    assert "few_clusters" in codes(results_of(data[:60], cluster="site", predictors=["x1"], standard_errors="cr1"))


def test_the_seed_fixes_the_resamples():
    def shares(seed):
        return results_of(linear_data(), resampling={"seed": seed, "bootstrap": 50})["stability"]["inclusion"]

    assert shares(1) == shares(1) != shares(2)
    assert shares(1)["x1"] == 1


def test_too_few_distinct_rows_give_a_finding_in_place_of_shares():
    results = results_of(linear_data(20, slopes=[1] * 14), resampling={"bootstrap": 50})
    assert results["stability"]["inclusion"] is None
    assert "too_few_to_resample" in codes(results)


def test_costly_resampling_is_cut_by_its_size_and_the_report_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(plan, "_SECONDS_FOR_RESAMPLES", 0.03)
    results = run(linear_data(slopes=[1, 0, 0, 0, 0, 0, 0, 0]), resampling={"bootstrap": 2000})
    assert 20 <= results.to_dict()["stability"]["resamples"] < 2000
    assert "a limit on computing cut them from 2,000" in report_text(results, tmp_path)


def test_an_exact_search_past_its_limit_names_the_alternatives(monkeypatch):
    monkeypatch.setitem(best_subset.LIMITS, "report", 70_000)
    with pytest.raises(ModelError, match="stepwise or lasso"):
        run(linear_data(80, slopes=[0] * 50), strategy="best_subset")

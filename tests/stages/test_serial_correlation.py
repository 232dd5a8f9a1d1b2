"""When neighbouring rows are taken in runs, and when the order of a file says nothing."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import signal
from statsmodels.stats.stattools import durbin_watson
from support import assert_holds, codes, linear_data, report_text, results_of, run

import reportgen

QUICK = {"strategy": "none", "resampling": {"bootstrap": 0, "folds": 0}}


def series(n=200):
    data = linear_data(n, slopes=(0, 0))
    return data.assign(y=data.x1 + signal.lfilter([1], [1, -0.8], data.y - 10), day=np.arange(n))


def runs(data, **keys):
    return results_of(data, **{"predictors": ["x1", "x2"]} | QUICK | keys)["serial_correlation"]["runs"]


def test_runs_are_clusters_of_neighbours_and_serve_as_folds_and_resampling_units():
    keys = {"predictors": ["x1", "x2"], "resampling": {"bootstrap": 20}}
    found = results_of(series(), **keys)
    declared = results_of(series().assign(run=lambda d: d.day * 9 // 200), cluster="run", **keys)
    assert found["serial_correlation"]["runs"] == 9
    for part in ("models", "validation", "stability"):
        assert_holds(declared[part], found[part])


def test_time_gives_the_order_whatever_the_files():
    shuffled, data = series().sample(frac=1, random_state=1), series()
    assert runs(shuffled) is None
    found = results_of(shuffled, predictors=["x1", "x2"], time="day", **QUICK)
    assert_holds(results_of(data, predictors=["x1", "x2"], **QUICK)["models"], found["models"])
    residuals = sm.OLS(data.y, sm.add_constant(data[["x1", "x2"]])).fit().resid
    assert found["assumptions"]["durbin_watson"] == approx(durbin_watson(residuals))


def test_a_periods_rows_lie_in_one_run_and_a_small_common_shock_is_found():
    data = linear_data(3000, slopes=(1, 0)).assign(day=np.arange(3000) % 60)
    data["y"] += 0.2 * series(60).eval("y - x1").to_numpy()[data.day]
    found = results_of(data, predictors=["x1", "x2"], time="day", **QUICK)
    declared = results_of(data.assign(run=data.day * 8 // 60), predictors=["x1", "x2"], cluster="run", **QUICK)
    assert_holds(declared["models"], found["models"])


@pytest.mark.parametrize("by", [["y"], ["g", "y"]])
@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize(("predictors", "yes_no"), [(["x1"], False), (["x1", "g"], False), (["x1", "g"], True)])
def test_a_file_sorted_by_its_response_says_nothing(by, ascending, predictors, yes_no):
    data = linear_data(200, slopes=(0.5,)).assign(g=np.resize(list("abcde"), 200))
    data = data.assign(y=1 * (data.y > 10)) if yes_no else data
    assert runs(data.sort_values(by, ascending=ascending), predictors=predictors) is None


def test_a_missed_bend_in_the_sorting_predictor_says_nothing_unless_it_is_the_time():
    data = linear_data(200).assign(y=lambda d: d.y + d.x1**2).sort_values("x1")
    assert runs(data) is None
    assert runs(data, time="x1") == 9


def test_a_response_that_only_grows_with_the_year_is_not_taken_for_sorted():
    data = series().assign(y=lambda d: d.y + 20 * d.day)
    assert data.y.is_monotonic_increasing and runs(data, predictors=["x1", "day"]) == 9


def test_the_spec_overrules_the_test_and_named_errors_change_only_the_errors():
    assert runs(series(), serial_correlation=False) is None
    assert runs(linear_data(), serial_correlation=True) == 8
    named = results_of(series(), predictors=["x1", "x2"], standard_errors="hc3")
    assert (named["models"]["full"]["standard_errors"], named["validation"]["folds"]) == ("hc3", 9)


def test_the_resolved_spec_gives_the_same_results_and_the_report_shows_the_order(tmp_path):
    results = run(series(), predictors=["x1", "x2"])
    text = report_text(results, tmp_path / "out")
    assert "Durbin–Watson" in text and (tmp_path / "out/figures/order.svg").exists()
    assert "serial_correlation: true" in (tmp_path / "out/spec.yaml").read_text()
    assert reportgen.run(tmp_path / "out/spec.yaml", series()).to_dict() == results.to_dict()


def test_an_event_within_one_run_gets_no_interval_and_no_verdict(tmp_path):
    data = series().assign(event=lambda d: 1 * d.day.between(50, 60))
    results = run(data, predictors=["x1", "event"], goal="effect", focus="event", strategy="none")
    assert "lone_clusters" in codes(results.to_dict()) and pd.isna(results.effects.ci_low[0])
    assert {check["verdict"] for check in results.to_dict()["checks"]} == {"unknown"}
    text = report_text(results, tmp_path / "out")
    assert "That cannot be told" in text and "No interval can be given for event" in text and "holds under" not in text

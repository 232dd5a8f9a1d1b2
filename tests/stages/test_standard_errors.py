"""Which errors a table gets, and what gets none. tests/reference/ compares their values with R's."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from support import assert_holds, linear_data, results_of, run

from reportgen.data import rows
from reportgen.errors import SpecError
from reportgen.models.covariance import choice, wishart

QUICK = {"strategy": "none", "resampling": {"bootstrap": 0, "folds": 0}}


def full(data, **keys):
    return results_of(data, **QUICK | keys)["models"]["full"]


def in_sites(n, sites):
    return linear_data(n).assign(site=np.random.default_rng(0).permutation(n) % sites)


@pytest.mark.parametrize(("sites", "expected"), [(None, "hc3"), (1000, "cr2"), (1001, "cr1")])
def test_the_default_is_recorded_in_the_resolved_spec(sites, expected, tmp_path):
    data, keys = (in_sites(2002, sites), {"cluster": "site"}) if sites else (linear_data(), {})
    folder = run(data, goal="prediction", **QUICK, **keys).write(tmp_path / "out", ["html"])
    resolved = yaml.safe_load((folder / "spec.yaml").read_text())
    assert (resolved["standard_errors"], resolved["serial_correlation"]) == (expected, False)


def test_cr2_gives_way_where_it_would_need_too_much_memory(monkeypatch):
    monkeypatch.setattr(choice, "MOST_CELLS", 100)
    assert full(in_sites(60, 10), cluster="site")["standard_errors"] == "cr1"
    with pytest.raises(SpecError, match=r"too much memory.*Use cr1"):
        full(in_sites(60, 10), cluster="site", standard_errors="cr2")


def test_more_lags_than_periods_are_refused():
    with pytest.raises(SpecError, match="too few for 60 lags"):
        full(linear_data(), standard_errors="newey_west", lags=60)


def test_cr2_of_equal_clusters_is_the_t_test_of_their_means():
    data = in_sites(80, 10).assign(treated=lambda d: 1 * (d.site < 5))
    means = data.groupby("site").mean()
    expected = sm.OLS(means.y, sm.add_constant(means.treated)).fit()
    found = full(data, predictors=["treated"], cluster="site")["coefficients"]["treated"]
    assert (found["std_error"], found["p_value"]) == approx((expected.bse.treated, expected.pvalues.treated))


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("errors", ["cr1", "cr2"])
def test_one_treated_cluster_gets_no_interval_and_leaves_the_others_theirs(errors, weights):
    data = in_sites(80, 10).assign(treated=lambda d: 1 * (d.site == 0), w=lambda d: np.exp(d.x3))
    found = full(data, predictors=["treated", "x1"], cluster="site", standard_errors=errors, weights=weights)
    assert found["coefficients"]["treated"]["ci_low"] is found["f_test"] is None
    assert found["coefficients"]["x1"]["ci_low"] > 1


@pytest.mark.parametrize("keys", [{"cluster": "site"}, {"standard_errors": "newey_west", "time": "site", "lags": 2}])
def test_errors_do_not_depend_on_how_the_rows_are_sliced(keys, monkeypatch):
    data = linear_data(400).assign(site=np.random.default_rng(0).geometric(0.15, 400), w=lambda d: np.exp(d.x3))
    whole = full(data, weights="w", **keys)
    monkeypatch.setattr(rows, "slices", lambda at, width: np.array_split(at, 1 + len(at) // 17))
    assert_holds(whole, full(data, weights="w", **keys), tolerance=1e-9)


@given(st.integers(0, 1000), st.integers(1, 3), st.sampled_from([4, 30]), st.sampled_from([1, 1e4]))
def test_the_wishart_degrees_of_freedom_are_those_of_the_sum_over_all_pairs(seed, count, clusters, heavy):
    left = np.random.default_rng(seed).normal(size=(clusters, 4, count))
    left[0] *= heavy
    own = left.mT @ left + np.eye(count) / clusters  # so the covariances within clusters add up to I
    pairs = [-left[g].T @ left[h] + (g == h) * own[g] for g in range(clusters) for h in range(clusters)]
    total = sum(np.trace(pair @ pair) + np.trace(pair) ** 2 for pair in pairs)
    assert wishart.wishart_df(own, left, left) == approx(count * (count + 1) / total, rel=1e-5)


@pytest.mark.parametrize(("size", "kind"), [(4, "nonrobust"), (5, "HC3")])
@pytest.mark.parametrize("values", [("a", "b"), (0, 1)])
def test_a_quiet_level_of_under_five_rows_keeps_its_classical_error(size, kind, values):
    data = linear_data().assign(rare=np.arange(60) % 12 == 0)
    data.loc[0, "rare"] = size == 5
    data.loc[data.rare, "y"] = 10 + 2 * data.x1
    design = sm.add_constant(data[["x1", "rare"]].astype(float))
    found = full(data.assign(g=np.take(values, data.rare.astype(int))), predictors=["x1", "g"])["coefficients"]
    errors = pd.DataFrame(found).loc["std_error"]
    assert errors.iloc[2] == approx(sm.OLS(data.y, design).fit(cov_type=kind).bse.rare)
    assert errors.x1 == approx(sm.OLS(data.y, design).fit(cov_type="HC3").bse.x1)

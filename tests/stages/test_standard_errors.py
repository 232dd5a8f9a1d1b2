"""Which errors a table gets, and what gets none. tests/reference/ compares their values with R's."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from support import assert_holds, linear_data, results_of, run

from reportgen.data import rows
from reportgen.errors import ModelError, SpecError
from reportgen.models.absorbed import indicators
from reportgen.models.covariance import cluster_leverage, cluster_rows, wishart

QUICK = {"strategy": "none", "resampling": {"bootstrap": 0, "folds": 0}}


def full(data, **keys):
    return results_of(data, **QUICK | keys)["models"]["full"]


def in_sites(n, sites):
    return linear_data(n).assign(site=np.random.default_rng(0).permutation(n) % sites)


@pytest.mark.parametrize(("sites", "expected"), [(None, "hc3"), (1001, "cr2")])
def test_the_default_is_recorded_in_the_resolved_spec(sites, expected, tmp_path):
    data, keys = (in_sites(2002, sites), {"cluster": "site"}) if sites else (linear_data(), {})
    folder = run(data, goal="prediction", **QUICK, **keys).write(tmp_path / "out", ["html"])
    resolved = yaml.safe_load((folder / "spec.yaml").read_text())
    assert (resolved["standard_errors"], resolved["serial_correlation"]) == (expected, False)


def test_cr2_is_refused_where_it_would_need_too_much_memory(monkeypatch):
    monkeypatch.setattr(cluster_rows, "MOST_HELD_CELLS", 100)
    with pytest.raises(ModelError, match=r"too much memory.*standard_errors: cr1"):
        full(in_sites(60, 10), cluster="site")


def few_treated(sites, treated=4):
    """Each site has three rows, in three years. Only the first few are treated, and `policy` only in the last year."""
    random, site, year = np.random.default_rng(2), np.repeat(np.arange(sites), 3), np.tile(np.arange(3), sites)
    data = pd.DataFrame(
        {"site": site, "year": year, "treated": 1 * (site < treated), "x": random.normal(size=3 * sites)}
    )
    data = data.assign(policy=data.treated * (year == 2), firm=random.integers(sites // 5, size=3 * sites))
    y = data.treated + data.policy + data.x + random.normal(size=sites)[site] + random.normal(size=3 * sites)
    return data.assign(y=y, w=random.lognormal(size=3 * sites), event=1 * (y > 1.5))


def intervals(model):
    return np.array([[each["ci_low"], each["ci_high"]] for each in model["coefficients"].values()])


@pytest.mark.parametrize("sites", [1001, 6000])
def test_four_treated_clusters_have_about_three_degrees_of_freedom_among_any_number(sites):
    """With equal clusters, CR2 is Welch's error for their means. The degrees of freedom are Bell and McCaffrey's."""
    data, others = few_treated(sites), sites - 4
    means = data.groupby("site").y.mean()
    error = np.sqrt(means[:4].var() / 4 + means[4:].var() / others)
    df = (1 / 4 + 1 / others) ** 2 / (1 / (4**2 * 3) + 1 / (others**2 * (others - 1)))
    found = full(data, predictors=["treated"], cluster="site")["coefficients"]["treated"]
    assert found["ci_high"] - found["estimate"] == approx(stats.t.ppf(0.975, df) * error, rel=1e-5)


@pytest.mark.parametrize(
    "keys",
    [
        {"predictors": ["treated", "x"]},
        {"predictors": ["treated", "x"], "weights": "w"},
        {"predictors": ["treated", "x"], "response": "event"},
        {"predictors": ["policy", "x"], "absorb": ["site", "year"]},
        {"predictors": ["x"], "absorb": ["site", "year"]},
        {"predictors": ["x"], "absorb": ["site", "year"], "weights": "w"},
    ],
)
def test_leaving_slight_clusters_unadjusted_changes_no_interval(keys, monkeypatch):
    data, keys = few_treated(6000), {"cluster": "site", **keys}
    quick = full(data, **keys)
    monkeypatch.setattr(cluster_leverage, "MOST_ADJUSTED", 6000)
    exact = full(data, **keys)
    assert np.diff(intervals(quick)) == approx(np.diff(intervals(exact)), rel=0.005)
    assert quick["f_test"]["statistic"] == approx(exact["f_test"]["statistic"], rel=0.01)


def test_a_large_weighted_panel_has_the_true_error_and_a_wide_interval_for_its_few_treated():
    data = few_treated(6000)
    found = full(data, predictors=["policy", "x"], absorb=["site", "year"], weights="w")["coefficients"]
    sums = data.assign(wx=data.w * data.x).groupby("site").transform("sum")
    within = data.x - sums.wx / sums.w
    true_error = np.linalg.norm(data.w * within) / (data.w @ within**2)  # since the noise has variance 1
    assert found["x"]["std_error"] == approx(true_error, rel=0.03)
    assert found["policy"]["ci_high"] - found["policy"]["estimate"] > 3 * found["policy"]["std_error"]


def test_cr1_is_used_where_no_cluster_has_any_leverage_to_speak_of():
    assert full(few_treated(6000), predictors=["x"], cluster="site")["standard_errors"] == "cr1"


@pytest.mark.parametrize(("power", "within"), [(0, 0.05), (0.5, 0.05), (1, 0.12)])
def test_effects_with_too_many_levels_for_their_own_columns_leave_cr2_nearly_as_it_is(power, within, monkeypatch):
    """The weights are lognormal, to this power. docs/methods.md states both bounds."""
    keys = {"predictors": ["policy", "x"], "absorb": ["site", "firm"], "weights": "w" if power else None}
    data = few_treated(400).assign(w=lambda data: data.w**power)
    exact = full(data, **keys)
    monkeypatch.setattr(indicators, "MOST_LEVELS", 10)
    assert np.diff(intervals(full(data, **keys))) == approx(np.diff(intervals(exact)), rel=within)


def test_probes_give_nearly_the_exact_degrees_of_freedom_of_a_wide_joint_test(monkeypatch):
    data = linear_data(300, slopes=[0.1] * 30).assign(site=np.random.default_rng(0).geometric(0.02, 300))
    exact = full(data, cluster="site")["f_test"]
    monkeypatch.setattr(wishart, "_MOST_WORK", 0)
    assert full(data, cluster="site")["f_test"] == approx(exact, rel=0.02)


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
    keys = {"predictors": ["x1", "g"], "report": {"row_values": True, "min_group": 1}}
    found = full(data.assign(g=np.take(values, data.rare.astype(int))), **keys)["coefficients"]
    errors = pd.DataFrame(found).loc["std_error"]
    assert errors.iloc[2] == approx(sm.OLS(data.y, design).fit(cov_type=kind).bse.rare)
    assert errors.x1 == approx(sm.OLS(data.y, design).fit(cov_type="HC3").bse.x1)

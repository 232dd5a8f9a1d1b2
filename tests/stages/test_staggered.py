"""A policy in a panel. The expected values come from plain least squares on indicator columns, refitted in full."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from support import (
    SHARED,
    assert_holds,
    codes,
    invoke,
    needs_shared,
    report_text,
    results_of,
    run,
    visible_text,
    write_case,
)

import reportgen
from reportgen.errors import SpecError

POLICY = {
    "goal": "effect",
    "focus": "policy",
    "predictors": ["policy", "x"],
    "absorb": ["state", "year"],
    "strategy": "none",
    "report": {"min_group": 1},
}
STARTS = [2003] * 5 + [2005] * 4 + [2008] * 3 + [9999] * 5 + [1990] * 2


def panel(starts=STARTS, years=range(2000, 2011), seed=0, kept=1.0):
    """A panel in which the effect is 1 at the start, and grows by 0.5 a year."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        [(f"s{at:03}", start, year) for at, start in enumerate(starts) for year in years],
        columns=["state", "start", "year"],
    )
    at, on = rows.index // len(years), rows.year >= rows.start
    x = random.normal(size=len(rows)) + 0.5 * on
    y = random.normal(size=len(starts))[at] + np.sin(rows.year) + x + on * (1 + 0.5 * (rows.year - rows.start))
    rows = rows.assign(policy=1 * on, x=x, y=y + random.normal(size=len(rows)), w=random.uniform(0.5, 2, len(rows)))
    rows = rows.assign(side=np.where(at % 2, "east", "west"), region=at // 2)
    return rows.sample(frac=kept, random_state=seed)


def fitted(rows, columns, weights):
    x = pd.concat([rows[columns], pd.get_dummies(rows[["state", "year"]].astype(str))], axis=1).to_numpy(float)
    off, root = (rows.policy == 0).to_numpy(), np.sqrt(weights.to_numpy())
    return x, np.linalg.lstsq((x * root[:, None])[off], (rows.y.to_numpy() * root)[off], rcond=None)[0]


def imputed(rows, weights=None, columns=("x",)):
    """Return the slope, the placebos, and the average gain: overall, by periods since the start, and by side."""
    off = rows[rows.policy == 0]
    rows = rows[rows.state.isin(off.state) & rows.year.isin(off.year)]
    w = rows[weights] if weights else 1 + 0 * rows.y
    x, coefficients = fitted(rows, list(columns), w)
    since = rows.year - rows.year.where(rows.policy == 1).groupby(rows.state).transform("min")
    sums = pd.DataFrame({"gain": w * (rows.y - x @ coefficients), "w": w})[rows.policy == 1]
    found = {"all": sums.gain.sum() / sums.w.sum(), "x": coefficients[0]}
    for groups in (since.dropna().astype(int).astype(str), rows.side):
        found |= dict((by := sums.groupby(groups).sum()).gain / by.w)
    leads = {str(-lead): since == -lead for lead in range(1, 6)}
    return pd.Series(found | dict(zip(leads, fitted(rows.assign(**leads), [*leads, *columns], w)[1], strict=False)))


def jackknife(rows, cluster="state", **keys):
    """Return the estimates, and the root of their covariance, with a column for each cluster."""
    whole, clusters = imputed(rows, **keys), rows[cluster][rows.policy == 0].unique()
    moves = pd.concat([imputed(rows[rows[cluster] != each], **keys) - whole for each in clusters], axis=1)
    return whole, moves * np.sqrt(1 - 1 / len(clusters))


def assert_is(found, estimate, moves, df):
    error = np.linalg.norm(moves)
    expected = estimate, error, estimate + stats.t.ppf(0.975, df) * error
    assert (found["estimate"], found["std_error"], found["ci_high"]) == approx(expected, rel=1e-8)


def answer(results):
    return results["answer"]["effects"][0]["value"]


def test_the_estimates_and_their_jackknife_in_a_weighted_and_unbalanced_panel():
    rows = panel(kept=0.93)
    keys = {"weights": "w", "by": ["side"], "nested_models": {"Raw": [], "More": ["x"]}}
    results, (whole, moves) = results_of(rows, **POLICY, **keys), jackknife(rows, weights="w")
    assert results["safeguards"] == ["staggered"]
    assert_is(answer(results), whole["all"], moves.loc["all"], 11)
    assert_is(results["models"]["full"]["coefficients"]["x"], whole["x"], moves.loc["x"], 16)
    study = results["event_study"]
    assert (study["treated_units"], list(study["effects"])) == (12, list(map(str, range(-5, 8))))
    for time in ("-4", "-1", "0", "6"):
        assert_is(study["effects"][time], whole[time], moves.loc[time], study["effects"][time]["units"] - 1)
    for side in ("east", "west"):
        assert_is(results["by"]["side"][side], whole[side], moves.loc[side], 5)
    assert results["nested_models"]["Raw"]["effects"][0]["estimate"] == approx(imputed(rows, "w", ())["all"])
    leads = list(map(str, range(-5, 0)))
    squared = whole[leads] @ np.linalg.solve(moves.loc[leads] @ moves.loc[leads].T, whole[leads])
    assert study["pre_trend_p_value"] == approx(stats.f.sf(squared * 7 / (5 * 11), 5, 7))


def test_clusters_that_hold_several_units_are_left_out_whole():
    rows = panel(STARTS[:17])
    whole, moves = jackknife(rows, "region")
    assert_is(answer(results_of(rows, **POLICY, cluster="region")), whole["all"], moves.loc["all"], 5)


def test_with_more_years_than_states_the_states_are_still_left_out():
    rows = panel([2004, 2004, 2009, 2012, 9999, 9999], range(2000, 2016))
    whole, moves = jackknife(rows)
    assert_is(answer(results_of(rows, **POLICY)), whole["all"], moves.loc["all"], 3)


def test_two_way_fixed_effects_are_a_check_and_all_that_is_left_without_the_safeguard():
    rows = panel()
    x = pd.concat([rows[["policy", "x"]], pd.get_dummies(rows[["state", "year"]].astype(str))], axis=1)
    two_way = np.linalg.lstsq(x.to_numpy(float), rows.y, rcond=None)[0][0]
    (check,) = [each for each in results_of(rows, **POLICY)["checks"] if each["name"] == "listed"]
    assert check["effects"][0]["value"]["estimate"] == approx(two_way)
    without = results_of(rows, **POLICY, safeguards=[])
    assert (answer(without)["estimate"], without["event_study"]) == (approx(two_way), None)


def test_page_one_counts_the_units_and_years_that_have_no_comparison(tmp_path):
    rows = panel([2003] * 6 + [2005] * 6 + [2008] * 6 + [1990] * 2)
    results = run(rows, **POLICY | {"predictors": ["policy"]})
    found, text = results.to_dict(), report_text(results, tmp_path)
    assert answer(found)["estimate"] == approx(imputed(rows, columns=())["all"])
    assert [(each["kind"], each["count"]) for each in found["rows"]["removed"]] == [("no_comparison", 2 * 11 + 18 * 3)]
    assert "18 adopted “policy”, at 3 different times from 2003 to 2008. Another 2 had it throughout" in text
    assert "covers only 2000 to 2007, and the 12 that had started by then" in text
    assert "Only two-way fixed effects give another answer" in text


def test_with_one_start_the_answer_stays_and_has_an_event_study(tmp_path):
    rows = panel([2006] * 8 + [9999] * 8)
    results = run(rows, **POLICY)
    found = results.to_dict()
    assert (found["safeguards"], answer(found)) == ([], answer(results_of(rows, **POLICY, safeguards=[])))
    assert found["event_study"]["effects"]["2"]["estimate"] == approx(imputed(rows)["2"])
    assert "8 adopted “policy”, all in 2006" in report_text(results, tmp_path)


def test_one_treated_cluster_gets_no_interval():
    rows = panel([2003, 2006, *[9999] * 12])
    results = results_of(rows, **POLICY, cluster="region")
    assert (answer(results)["estimate"], answer(results)["ci_low"]) == (approx(imputed(rows)["all"]), None)
    assert "one_adopter" in codes(results)


def test_a_policy_that_is_also_repealed_keeps_the_listed_model():
    rows = panel()
    rows.loc[(rows.state == "s000") & (rows.year == 2009), "policy"] = 0
    assert results_of(rows, **POLICY)["event_study"] is None


@pytest.mark.parametrize(
    "spell", [lambda year: f"wave {year - 1995}", lambda year: f"{pd.Timestamp(year, 12 - year % 11, 15):%d %b %Y}"]
)
def test_periods_and_policies_may_be_words(spell):
    rows = panel()
    worded = rows.assign(year=rows.year.map(spell), policy=np.where(rows.policy, "in force", "none"))
    study = results_of(worded, **POLICY | {"absorb": ["year", "state"]})["event_study"]
    assert study["effects"]["3"]["estimate"] == approx(imputed(rows)["3"])


def test_units_that_are_numbered_in_the_order_of_their_starts_are_not_taken_for_periods():
    rows = panel([9999] * 3 + [2008] * 2 + [2004] * 3)
    numbered = rows.assign(a=rows.index // 11, b=rows.year - 2000)
    study = results_of(numbered, **POLICY | {"absorb": ["a", "b"]})["event_study"]
    assert (study["adoption"]["unit"], study["treated_units"]) == ("a", 5)


def test_treated_rows_drop_out_of_the_jackknife_with_their_only_comparison():
    rows = panel([2003] * 4 + [2006] * 4 + [9999])
    whole, moves = jackknife(rows)
    results = results_of(rows, **POLICY | {"report": {"row_values": True}})  # or its leverage would round the answer
    assert_is(answer(results), whole["all"], moves.loc["all"], 7)


def test_firms_that_share_their_states_shocks_are_left_out_by_state():
    states = panel(STARTS[:17] * 2)
    noise = np.random.default_rng(1).normal(size=(3, len(states)))
    rows = pd.concat(
        [states.assign(firm=states.state + str(at), y=states.y + each / 2) for at, each in enumerate(noise)]
    )
    rows = rows.drop(columns=["region", "start"]).reset_index(drop=True)
    results = results_of(rows, **POLICY | {"absorb": ["firm", "year"]})
    assert (results["safeguards"], results["event_study"]["left_out_by"]) == (["staggered", "repeats"], "state")
    # In a balanced panel, the states' fixed effects give the same estimates as the firms'.
    by_state = answer(results_of(rows.drop(columns="firm"), **POLICY, safeguards=["staggered"]))
    assert_holds({name: by_state[name] for name in ("estimate", "ci_high")}, answer(results), tolerance=0.02)


def test_a_trend_before_the_start_is_a_finding():
    rows = panel([2006] * 15 + [2008] * 15 + [9999] * 30)
    assert "pre_trend" not in codes(clean := results_of(rows, **POLICY))
    assert (clean["event_study"]["groups"], clean["event_study"]["treated_groups"]) == (50, 30)
    assert "pre_trend" in codes(results_of(rows.assign(y=rows.y + 0.5 * rows.year * (rows.start < 9999)), **POLICY))


@pytest.mark.parametrize(("seed", "clear"), [(0, 0), (14, 2)])
def test_a_quiet_test_of_trends_still_owns_up_to_each_clear_placebo(tmp_path, seed, clear):
    rows = panel([2006] * 8 + [2008] * 8 + [9999] * 8, seed=seed)
    whole, moves = jackknife(rows)
    t_values = [whole[str(-lead)] / np.linalg.norm(moves.loc[str(-lead)]) for lead in range(1, 6)]
    assert sum(np.abs(t_values) > stats.t.ppf(0.975, 23)) == clear
    text = report_text(run(rows, **POLICY), tmp_path)
    assert "show no clear sign that they were moving apart" in text
    assert re.findall(r"though the interval excludes zero in (\d) of them", text) == ([str(clear)] if clear else [])


def test_a_wild_value_among_the_treated_rows_is_found():
    rows = panel().reset_index(drop=True)
    rows.loc[rows.index[(rows.state == "s001") & (rows.year == 2006)], "y"] += 500
    assert "influential" in codes(results_of(rows, **POLICY))


def test_periods_of_few_units_are_withheld_and_cannot_be_worked_out():
    effects = results_of(panel([2002, *[2004] * 6, *[9999] * 6]), **POLICY | {"report": {}})["event_study"]["effects"]
    withheld = {time: each["units"] for time, each in effects.items() if each["estimate"] is None}
    assert {"7": 1, "8": 1}.items() <= withheld.items()
    assert sum(withheld.values()) == 1 + 1 + 7  # one more period, or the answer would give the first state's gains


def test_treated_rows_of_a_level_that_no_untreated_row_has_are_counted_as_having_no_comparison(tmp_path):
    rows = panel()
    is_new = (rows.policy == 1) & (rows.year == 2006) & (rows.start > 2000)
    rows["scheme"] = np.where(is_new, "new", np.where(rows.x > 0, "a", "b"))
    keys = POLICY | {"predictors": ["policy", "x", "scheme"]}
    found, expected = results_of(rows, **keys), results_of(rows[~is_new], **keys)
    assert found["answer"]["effects"][0]["value"] == approx(expected["answer"]["effects"][0]["value"])
    assert found["rows"]["used"] == len(rows) - is_new.sum() - 22  # two states are treated in all 11 years
    assert f"{found['rows']['used']} " in invoke("check", write_case(tmp_path, rows, **keys)).stdout


def test_a_column_that_the_untreated_rows_cannot_fit_is_named():
    rows = panel().assign(z=lambda rows: rows.policy * rows.x)
    with pytest.raises(SpecError, match="those cannot fit z"):
        results_of(rows, **POLICY | {"predictors": ["policy", "z"]})


def test_a_term_that_the_policy_changes_is_refused():
    with pytest.raises(SpecError, match="cannot fit 'policy:x'"):
        run(panel(), **POLICY | {"predictors": ["policy*x"]})


@pytest.mark.parametrize(
    "keys",
    [
        {"predictors": ["policy", "spline(x)"]},
        {"predictors": ["policy", "spline(x)"], "columns": {"x": {"knots": 3}}, "nested_models": {"Raw": []}},
        {"predictors": ["policy", "x", "x^2", "grade"], "by": ["grade"]},
    ],
)
def test_a_folder_verifies_where_rows_without_a_comparison_would_change_what_the_data_decide(tmp_path, keys):
    rows = panel([*STARTS, 2005, 1990])  # 21 states are enough to cluster by default, and the 18 that stay are not
    rows["grade"] = np.where(rows.start == 1990, "old", np.where(rows.w > 1.2, "high", "low"))
    results = run(rows, **POLICY | keys)
    results.write(tmp_path / "out", ["html"])
    rows.to_parquet(tmp_path / "rows.parquet")
    assert results.to_dict()["safeguards"] == ["staggered"]
    assert invoke("verify", tmp_path / "out", "--data", tmp_path / "rows.parquet").returncode == 0


def test_a_folder_with_a_search_and_further_analyses_verifies(tmp_path):
    keys = {key: value for key, value in POLICY.items() if key != "strategy"}
    keys |= {"resampling": {"bootstrap": 20}, "analyses": {"Two-way": {"safeguards": []}, "Weighted": {"weights": "w"}}}
    rows = panel().assign(id=lambda rows: rows.state + rows.year.astype(str))
    excluded = {"id": "id", "exclude": [{"ids": ["s0012004", "s0122001"], "reason": "Recounted"}]}
    spec = write_case(tmp_path, rows, **keys | {"report": {"body": "text.md"}}, data=excluded)
    (tmp_path / "text.md").write_text('Later it is {{ event_study["2"].estimate }}.\n\n{{ figure("event_study") }}')
    assert invoke("run", spec, "--out", tmp_path / "out").returncode == 0
    later = imputed(rows[~rows.id.isin(excluded["exclude"][0]["ids"])])["2"]
    printed = re.search(r"Later it is (\S+) higher", visible_text((tmp_path / "out/report.html").read_text("utf-8")))
    assert float(printed[1]) == approx(later, abs=0.05)
    assert invoke("verify", tmp_path / "out", "--data", tmp_path / "case.csv").returncode == 0


@needs_shared
def test_against_r():
    case = SHARED / "more-cases/guns-staggered.yaml"
    assert_holds(json.loads(case.with_suffix(".expected.json").read_text()), reportgen.run(case).to_dict())

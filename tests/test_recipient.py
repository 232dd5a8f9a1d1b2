"""Plays the recipient of a folder, who has everything but private/ and tries to tell a planted row's value."""

import json
import re
from collections import Counter
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from support import contents, invoke, results_of, run, visible_text, write_case

from reportgen.disclosure.overlaps import withheld_for_overlaps
from reportgen.disclosure.traversal import walk

OPEN = {"row_values": True, "min_group": 1}
SPREAD = 3500  # of pay about the model
GOALS = [{}, {"goal": "effect", "focus": "sex"}, {"goal": "prediction"}]


def staff(seed=0, n=80):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"id": [f"P{row:03}" for row in range(n)], "age": random.integers(22, 65, n)})
    data["sex"], data["dept"] = np.resize(["F", "M"], n), random.choice(["IT", "Ops", "Sales"], n)
    return data.assign(pay=(30_000 + 500 * data.age + random.normal(0, SPREAD, n)).round(2))


def with_row(data, row, **values):
    data = data.copy()
    for name, value in values.items():
        data.loc[row, name] = value
    return data


def keys_of(**keys):
    data = {"id": "id", **keys.pop("data", {})}
    return {"response": "pay", "predictors": ["age", "sex"], "strategy": "none", "data": data, **keys}


class Folder:
    def __init__(self, path, frame, **keys):
        self.run = run(frame, **keys_of(**keys))
        self.files = contents(self.run.write(path, ["html"]))
        self.private = b"".join(content for name, content in contents(path, True).items() if name not in self.files)
        self.results, self.model = (json.loads(self.files[name]) for name in ("results.json", "model.json"))
        self.text = visible_text(self.files["report.html"].decode())

    def names(self, id_):
        """The files that name a row. Fonts are embedded in base 64, which spells anything sooner or later."""
        return [name for name, content in self.files.items() if re.search(rb"[\s\">,(]%b\b" % id_.encode(), content)]


def design(data, names):
    def column(name):
        base, _, level = name.rstrip("]").partition("[")
        return np.ones(len(data)) if name == "Intercept" else data[base] == level if level else data[name]

    return np.column_stack([column(name) for name in names]).astype(float)


def linear_guess(results, data, row):
    """The recipient knows every row's predictors, so each published estimate is a known sum of the responses."""
    root = np.sqrt(data.w.to_numpy()) if "w" in data else np.ones(len(data))
    sums, values = [np.full(len(data), 1 / len(data))], [results["columns"]["pay"]["mean"]]
    for model in [results["models"]["full"], *results["nested_models"].values()]:
        names = [*model["coefficients"], *model.get("withheld", [])]
        weights = np.linalg.pinv(design(data, names) * root[:, None]) * root
        sums += list(weights[: len(model["coefficients"])])
        values += [each["estimate"] for each in model["coefficients"].values()]
    centred = np.array(values) - np.array(sums) @ np.full(len(data), values[0])
    return values[0] + np.linalg.lstsq(np.array(sums), centred, rcond=1e-11)[0][row]


# Each plants a row that some fit passes through, and returns the data and the spec's keys.
PLANTS = {
    "0/1 column in a nested model": lambda data, row: (
        with_row(data.assign(ceo=0), row, ceo=1),
        {"nested_models": {"Raw": ["sex"], "Job": ["ceo"]}},
    ),
    "amount in a nested model": lambda data, row: (
        with_row(data.assign(bonus=0), row, bonus=5000),
        {"nested_models": {"Raw": ["sex"], "Job": ["bonus"]}},
    ),
    "huge weight": lambda data, row: (with_row(data.assign(w=1.0), row, w=1e7), {"weights": "w"}),
    "huge weight, classical errors": lambda data, row: (
        with_row(data.assign(w=1.0), row, w=1e7),
        {"weights": "w", "standard_errors": "classical", "predictors": ["sex"]},
    ),
    "wild predictor": lambda data, row: (with_row(data, row, age=4_400_000), {}),
    "level that is kept": lambda data, row: (
        with_row(data, row, dept="Board"),
        {"predictors": ["age", "sex", "dept"], "data": {"singletons": "keep"}},
    ),
}


@pytest.mark.parametrize("plant", PLANTS)
def test_no_sum_of_published_estimates_gives_a_planted_row(plant, tmp_path):
    misses = []
    for seed, goal in enumerate(GOALS):
        row, pay = 10 + seed, np.random.default_rng(seed).uniform(65_000, 80_000)
        data, keys = PLANTS[plant](with_row(staff(seed), row, pay=pay), row)
        if not seed:
            assert linear_guess(results_of(data, **keys_of(**keys, report=OPEN)), data, row) == approx(pay, abs=2)
        folder = Folder(tmp_path / str(seed), data, **keys, **goal)
        misses.append(abs(linear_guess(folder.results, data, row) - pay))
        assert folder.names(data.id[row]) == []
        assert data.id[row].encode() in folder.private
        assert "rounded" in folder.text.partition("What is rounded or withheld")[2]
        if "nested_models" in keys:  # the reported model does without the column, and so stays exact
            assert set(folder.results["privacy"]["rounded"]) == {"nested_models.Job"}
            continue
        # The rounded model.json still predicts every row to a small part of the noise, and hides the planted one.
        x, root = design(data, folder.results["models"]["full"]["coefficients"]), np.sqrt(data.get("w", data.age**0))
        exact = x @ np.linalg.lstsq(x * root.to_numpy()[:, None], data.pay * root, rcond=None)[0]
        predicted = folder.run.predict(data)
        assert np.abs(predicted.prediction - exact).max() < 0.15 * (data.pay - exact).std() + 0.02 * np.ptp(exact)
        assert not predicted.extrapolation.any()
        assert predicted.prediction[row] != approx(pay, abs=1)
    assert np.median(misses) > SPREAD / 300


@pytest.mark.parametrize(
    "keys",
    [
        {"weights": "w", "goal": "effect", "focus": "sex", "by": ["dept"], "strategy": "backward"},
        {"weights": "w", "goal": "prediction", "strategy": "ridge", "response": "log(pay)"},
        {"weights": "w", "predictors": ["age", "age^2", "sex"], "absorb": ["dept"]},
        {"response": "visits", "family": "poisson", "exposure": "w"},
    ],
)
def test_every_number_that_follows_from_a_revealing_fit_is_rounded(keys):
    """This walks all the results, so it covers whatever a later stage adds."""
    data = with_row(staff().assign(w=1.0, visits=lambda data: data.age % 7), 5, w=1e6, visits=3_141_593)
    exact, shown = (results_of(data, **keys_of(**keys, report=report)) for report in (OPEN, {}))
    moved = results_of(with_row(data, 5, pay=data.pay[5] + 0.37, visits=3_141_594), **keys_of(**keys))
    assert [each["code"] for each in shown["findings"]] == [each["code"] for each in exact["findings"]]
    first, second = dict(walk(shown)), dict(walk(moved))
    changed = {path for path, value in first.items() if isinstance(value, float) and value != second[path]}
    long = {path for path in changed if first[path] != float(f"{first[path]:.7g}") and "recomputation" not in path}
    assert {path[0] for path in long} <= {"columns", "arms"}  # unweighted means of many rows


@pytest.mark.parametrize(("level", "goal"), [("Board", GOALS[0]), ("Trust", GOALS[1]), ("Trust", GOALS[2])])
def test_a_level_of_two_rows_has_its_error_rounded_up_and_its_rows_unnamed(level, goal, tmp_path):
    data = with_row(with_row(staff(), 3, dept=level, pay=151_234), 4, dept=level, pay=135_801)
    keys = {"predictors": ["dept", "sex"] if "focus" in goal else ["dept"], **goal}
    exact, folder = results_of(data, **keys_of(**keys, report=OPEN)), Folder(tmp_path, data, **keys)
    name = "Intercept" if level == "Board" else "dept[Trust]"
    true, shown = (each["models"]["full"]["coefficients"] for each in (exact, folder.results))
    assert shown[name]["estimate"] == true[name]["estimate"]
    assert true[name]["std_error"] < shown[name]["std_error"] < 1.1 * true[name]["std_error"]
    if level == "Board":  # HC3 gives the mean of two rows an error of their distance over the root of two
        assert true[name]["std_error"] == approx((151_234 - 135_801) / 2**0.5)
    else:
        assert shown["dept[Ops]"] == true["dept[Ops]"]
    assert shown[name]["ci_low"] < true[name]["ci_low"] < true[name]["ci_high"] < shown[name]["ci_high"]
    # No other number gives the error back: whatever moves with the rows' distance alone is rounded, or pools all rows.
    wider = results_of(with_row(with_row(data, 3, pay=151_235), 4, pay=135_800), **keys_of(**keys))
    first, second = dict(walk(folder.results)), dict(walk(wider))
    robust = {"std_error", "statistic", "p_value", "ci_low", "ci_high", "shown_low", "whole_p_value"}
    changed = {
        path for path in first if robust & set(path[-1:]) and first[path] != approx(second[path], rel=1e-9, abs=0)
    }
    assert {
        path for path in changed if path[0] not in ("assumptions", "serial_correlation") and "focus" not in goal
    } == set()
    assert {"P003", "P004"} <= set(exact["diagnostics"]["high_leverage"])
    assert folder.names("P003") + folder.names("P004") == []
    assert b"P003,small_group,dept" in folder.private
    assert "P003" not in repr(folder.run)
    assert "2 unusual rows are counted above but not named" in folder.text


def test_the_rows_of_a_small_cell_or_a_sparse_column_are_not_named():
    data = staff().assign(bonus=0.0)
    data.loc[[20, 22], "bonus"] = 900, 1000
    data.loc[(data.dept == "IT") & (data.sex == "M"), "dept"] = "Ops"
    data.loc[[1, 3], "dept"] = "IT"
    keys = keys_of(predictors=["bonus", "dept", "sex", "dept:sex"])
    exact, shown = (results_of(data, **keys, report=report) for report in (OPEN, {}))
    assert {"P001", "P003", "P020", "P022"} <= set(exact["diagnostics"]["high_leverage"])
    assert not re.search("P001|P003|P020|P022", json.dumps(shown))
    assert shown["diagnostics"]["counts"] == exact["diagnostics"]["counts"]


def test_a_small_arm_rounds_the_answer_that_would_give_its_mean():
    data = with_row(with_row(staff(), 3, dept="Trust"), 4, dept="Trust")
    keys = keys_of(goal="effect", focus="dept", predictors=["dept"])
    exact, shown = (results_of(data, **keys, report=report)["models"]["full"] for report in (OPEN, {}))
    for name, each in shown["coefficients"].items():
        assert 0 < abs(each["estimate"] - exact["coefficients"][name]["estimate"]) < 0.06 * each["std_error"]


@pytest.mark.parametrize("goal", GOALS)
def test_a_gross_outlier_is_named_only_to_the_analyst_and_no_sum_of_squares_gives_it(goal, tmp_path):
    data = with_row(staff(), 9, pay=987_654)
    folder, others = Folder(tmp_path, data, **goal), data.pay.drop(9)
    assert folder.names("P009") == []
    assert "Not named in the report: P009, which has over 90% of the variation in pay." in repr(folder.run)
    assert b"P009,dominant,pay" in folder.private
    assert "that column’s mean and standard deviation are rounded" in folder.text

    def guesses(results):
        """For someone who knows the other rows' mean and spread."""
        model, n = results["models"]["full"], len(data)
        squares = [results["columns"]["pay"]["sd"] ** 2 * (n - 1), model["sigma"] ** 2 * (n - 3) / (1 - model["r2"])]
        squares.append(results["anova"]["residual_deviance"] / (1 - model["r2"]))
        from_squares = others.mean() + np.sqrt((np.array(squares) - others.var() * (n - 2)) * n / (n - 1))
        return np.append(from_squares, n * results["columns"]["pay"]["mean"] - others.sum())

    assert guesses(results_of(data, **keys_of(**goal, report=OPEN))) == approx(987_654)
    assert np.abs(guesses(folder.results) - 987_654).min() > 200


def test_a_log_keeps_the_fit_of_a_dominated_column_exact():
    data, keys = with_row(staff(), 9, pay=987_654), keys_of(response="log(pay)")
    exact, shown = (results_of(data, **keys, report=report) for report in (OPEN, {}))
    assert shown["models"]["full"] == exact["models"]["full"]
    assert shown["columns"]["pay"]["sd"] == float(f"{data.pay.std():.2g}")


def test_the_crime_example_still_names_its_unusual_states(example):
    results = json.loads((example("crime") / "results.json").read_text())
    assert results["diagnostics"]["flagged"][0]["id"] == "District of Columbia"
    assert results["privacy"]["unnamed_rows"] == 0
    assert set(results["privacy"]["rounded"].values()) == {"nearby_fit"}


@pytest.mark.parametrize("keys", [{}, {"family": "gaussian", "goal": "prediction"}])
def test_no_list_or_order_of_ids_tells_who_had_a_rare_event(keys, tmp_path):
    """The file is sorted by the outcome, and one person with the event is influential."""
    data = with_row(staff(n=150), 140, age=75).assign(hiv=lambda data: data.index.isin([17, 40, 77, 101, 140]) * 1)
    data, events = data.sort_values("hiv", ascending=False), set(data.id[data.hiv == 1])
    keys = {**keys, "response": "hiv", "thresholds": {"cooks_distance": 0.1}}
    exact = results_of(data, **keys_of(**keys, report=OPEN))["diagnostics"]
    assert set(exact["outliers"]) == events >= set(exact["influential"]) > set()
    folder = Folder(tmp_path, data, **keys)
    assert folder.results["diagnostics"]["high_leverage"] == sorted(exact["high_leverage"])
    assert {id_ for id_ in data.id if folder.names(id_)} == set(exact["high_leverage"])
    flagged = folder.results["diagnostics"]["flagged"]
    assert flagged == sorted(flagged, key=lambda row: (-row["leverage"], row["id"]))
    assert {(row["std_residual"], row["cooks_distance"], *row["flags"]) for row in flagged} == {
        (None, None, "high_leverage")
    }
    assert json.dumps(folder.results).count('"P') == len(exact["high_leverage"]) + len(flagged)  # and in no other list
    assert folder.results["diagnostics"]["counts"] == exact["counts"]
    assert "since that would tell whether they had the event" in folder.text


@pytest.mark.parametrize("response", ["pay", "log(pay)", "senior"])
def test_a_small_holdout_shows_only_its_count(response, tmp_path):
    data = staff().assign(senior=lambda data: (data.pay > 52_000) * 1)
    keys = {"response": response, "goal": "prediction", "by": ["dept"], "holdout": {"ids": ["P007"]}}

    def published(name, frame):
        folder = Folder(tmp_path / name, frame, **keys)
        assert "the errors of fewer than 5 rows are withheld" in folder.text
        drawn = {name: content for name, content in folder.files.items() if name.startswith(("tables/", "figures/"))}
        return folder.results | {"reading": None}, folder.model, drawn

    assert published("a", data) == published("b", with_row(data, 7, pay=250_000, senior=1 - data.senior[7]))
    assert results_of(data, **keys_of(**keys, report=OPEN))["holdout"]["rmse"] > 0


@pytest.mark.parametrize("keys", [*GOALS[1:], {"goal": "prediction", "holdout": {"column": "late", "above": 0}}])
def test_of_two_by_columns_that_differ_by_a_row_the_second_is_withheld_where_they_do(keys):
    data = staff(n=160).assign(site=lambda data: data.dept.map({"IT": "North", "Ops": "South", "Sales": "West"}))
    data["late"] = (data.index >= 100) * 1
    data.loc[data.index[data.dept == "Ops"][-1], "site"] = "North"
    table = "holdout_by" if "holdout" in keys else "by"
    for report, expected in (({}, {"North", "South"}), (OPEN, set())):
        by = results_of(data, **keys_of(**keys, by=["dept", "site"], report=report))[table]
        assert {name for levels in by.values() for name, level in levels.items() if level["withheld"]} == expected


@given(st.lists(st.sampled_from([0, 0, 0, 1, 2, 9, 30]), min_size=9, max_size=9))
def test_no_groups_of_one_by_column_less_groups_of_another_leave_a_few_rows(sizes):
    table = +Counter(dict(zip(product("abc", "xyz"), sizes, strict=True)))
    table += Counter({("a", "x"): 9, ("b", "y"): 9, ("c", "z"): 9})
    withheld = withheld_for_overlaps([table], [set(), set()], 5)
    assert withheld[0] == {None}
    groups = [{level} for level in "abcxyz" if level not in withheld[1]] + [withheld[1]]
    for chosen in (set().union(*some) for count in range(len(groups)) for some in combinations(groups, count)):
        left = sum(size for (first, second), size in table.items() if (first in chosen) != (second in chosen))
        assert not 0 < left < 5


def test_three_by_columns_cannot_isolate_a_row_together():
    """Level p is a and x together, and one more row. Every pair of columns is safe."""
    table = {("a", "y", "p"): 20, ("b", "x", "p"): 20, ("b", "y", "q"): 20, ("b", "y", "p"): 1}
    assert withheld_for_overlaps([table], [set(), set(), set()], 5) == [{None}, {None}, {None, "p", "q"}]


def test_a_rounded_folder_verifies_and_its_refit_has_no_padded_zeros(tmp_path):
    data = with_row(staff().assign(w=1.0, age=lambda data: 1e8 * data.age), 5, w=1e6)
    spec = write_case(tmp_path, data, **keys_of(weights="w"))
    assert "P005" in invoke("run", spec, "--out", tmp_path / "out").stdout
    assert invoke("verify", tmp_path / "out").returncode == 0
    text = visible_text((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    assert "With and without an unnamed row" in text
    assert not re.search(r"\d\.0{4}", text.partition("The final model refitted")[2].partition("What is rounded")[0])


def test_the_check_without_five_rows_does_not_give_the_only_one_of_them_in_its_arm():
    data = staff().assign(dept=np.resize(["IT", "Ops", "Sales", "IT"], 80))
    data.loc[[1, 2, 6, 10, 14], "pay"] = 91_234.56, 90_000, 91_000, 92_000, 93_000  # one in Ops, and four in Sales

    def guess(report):
        results = results_of(data, **keys_of(goal="effect", focus="dept", predictors=["dept"], report=report))
        (check,) = (each for each in results["checks"] if each["name"] == "top_five")
        at = [effect["comparison"]["end"] for effect in results["answer"]["effects"]].index("Ops")
        means = {name: arm["columns"]["pay"]["mean"] for name, arm in results["arms"].items()}
        return 20 * means["Ops"] - 19 * (means["IT"] + check["effects"][at]["value"]["estimate"])

    assert guess(OPEN) == approx(91_234.56)
    assert abs(guess({}) - 91_234.56) > 20


@pytest.mark.parametrize("goal", GOALS[1:])
def test_a_dominant_value_is_found_in_a_column_with_imputed_gaps(goal):
    data = with_row(staff(), 9, age=640)
    data.loc[40:65, "age"] = np.nan
    results = run(data, **keys_of(**goal, data={"incomplete_rows": "impute"}))
    assert results.to_dict()["rows"]["used"] == 80
    assert results.to_dict()["privacy"]["dominated_columns"] == ["age"]
    assert "P009" not in json.dumps(results.to_dict())
    if gaps := results._job.outcome.predictor.gaps:
        assert gaps.covariance[0][0] ** 0.5 == approx(float(f"{gaps.covariance[0][0] ** 0.5:.2g}"))


@pytest.mark.parametrize("strategy", ["ridge", "lasso"])
def test_a_rounded_penalised_model_still_predicts(strategy):
    data, keys = with_row(staff(), 5, age=500_000), keys_of(goal="prediction", strategy=strategy, final="selected")
    exact, shown = (run(data, **keys, report=report).predict(data).prediction for report in (OPEN, {}))
    assert np.abs(shown - exact).max() < 0.1 * data.pay.std()

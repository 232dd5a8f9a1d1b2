"""Faults that users have met in neighbouring tools."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import codes, least_squares, linear_data, report_text, results_of, run, write_case

from reportgen import ReportgenError


def test_rows_are_fixed_once_although_a_dropped_candidate_has_missing_values():
    data = linear_data()
    data.loc[:9, "x3"] = np.nan
    results = results_of(data, goal="prediction", criterion="bic")
    assert results["models"]["selected"]["terms"] == ["x1", "x2"]
    assert results["models"]["selected"]["n"] == results["models"]["full"]["n"] == 50


def test_an_id_is_the_rows_number_in_the_file():
    data = linear_data()
    data.loc[:4, "x1"] = np.nan
    data.loc[19, ["x1", "y"]] = 12, -30
    assert results_of(data)["diagnostics"]["influential"] == ["20"]


def test_none_is_a_level_and_na_is_missing_with_its_cost(tmp_path):
    path = write_case(tmp_path, linear_data().assign(g=["None", "Some", "NA"] * 20)).with_suffix(".csv")
    results = run(path)
    assert results.to_dict()["columns"]["g"]["levels"] == ["None", "Some"]
    assert "If “NA” is a level, set missing: []" in report_text(results, tmp_path / "out")
    assert results_of(path, data={"missing": []})["rows"]["used"] == 60


def test_log_of_zero_names_the_column_and_rows():
    data = linear_data().assign(size=np.arange(60) % 50)
    with pytest.raises(ReportgenError, match=r"size.*\b1\b.*\b51\b"):
        run(data, predictors=["log(size)"])


def test_a_sum_of_two_columns_is_aliased_with_its_relation(tmp_path):
    data = linear_data()
    results = run(data.assign(total=data.x1 + data.x2))
    assert results.to_dict()["models"]["full"]["relations"] == {"total": approx({"x1": 1, "x2": 1})}
    assert "total x1 + x2" in report_text(results, tmp_path)


def test_a_huge_column_gives_the_t_values_of_a_rescaled_one():
    data = linear_data()
    plain, huge = run(data), run(data.assign(x1=1e14 * data.x1))
    assert list(huge.coefficients.statistic) == approx(list(plain.coefficients.statistic), rel=1e-9)
    assert huge.steps.term.tolist() == plain.steps.term.tolist()


def test_influence_under_weights_is_that_of_leaving_the_row_out():
    data = linear_data(25).assign(w=np.linspace(0.2, 5, 25))
    results, root = run(data, weights="w", strategy="none"), np.sqrt(data.w.to_numpy())
    x, y = np.column_stack([root, data[["x1", "x2", "x3"]] * root[:, None]]), data.y * root
    (b, (rss,), *_), (b_without, (rss_without,), *_) = np.linalg.lstsq(x, y), np.linalg.lstsq(x[1:], y[1:])
    first = results.observations.iloc[0]
    assert first.cooks_distance == approx(((x @ (b - b_without)) ** 2).sum() / (4 * rss / 21))
    assert first.sigma == approx(np.sqrt(rss_without / 20))


def test_a_negative_weight_is_an_error_and_a_zero_weight_removes_the_row():
    assert results_of(linear_data().assign(w=[0] + [1] * 59), weights="w")["rows"]["used"] == 59
    with pytest.raises(ReportgenError, match="negative"):
        run(linear_data().assign(w=[-1] + [1] * 59), weights="w")


@pytest.mark.parametrize("strategy", ["backward", "stepwise", "best_subset"])
def test_a_factor_moves_whole_and_a_square_keeps_its_column(strategy):
    data = linear_data(90, slopes=[0]).assign(g=["a", "b", "c"] * 30)
    data["y"] += 4 * (data.g == "c") + 3 * data.x1**2 + 5 * data.x1 * (strategy == "stepwise")
    selected = results_of(data, predictors=["x1", "x1^2", "g"], strategy=strategy, criterion="bic")["models"][
        "selected"
    ]
    assert list(selected["coefficients"]) == ["Intercept", "x1", "x1^2", "g[b]", "g[c]"]


@pytest.mark.parametrize("goal", ["prediction", "explanation"])
def test_no_selected_term_still_gives_a_whole_report(goal, tmp_path):
    text = report_text(run(linear_data(slopes=[0, 0]), goal=goal, criterion="bic", final="selected"), tmp_path)
    assert "No term was selected" in text
    assert "A7. Record" in text


@pytest.mark.parametrize("criterion", ["aic", "p_value"])
def test_a_perfect_fit_is_a_finding_and_ties_go_by_listed_order(criterion):
    data = linear_data(slopes=[0, 0, 0])
    results = results_of(data.assign(y=1 + 2 * data.x3), criterion=criterion)
    assert codes(results)[0] == "perfect_fit"
    assert [step["term"] for step in results["selection"]["steps"]] == ["x1", "x2"]
    twins = results_of(data.assign(twin=data.x1, y=data.y + 3 * data.x1), strategy="forward", criterion=criterion)
    assert twins["selection"]["steps"][0]["term"] == "x1"


def test_a_search_that_could_cycle_ends_and_repeats_no_model():
    data = linear_data(30, slopes=[0.3] * 8)
    data[["x2", "x3"]] += 3 * data[["x1"]].to_numpy()
    cuts = {"p_enter": 0.5, "p_remove": 0.5}
    model, seen = frozenset(), []
    for step in results_of(data, strategy="stepwise", criterion="p_value", thresholds=cuts)["selection"]["steps"]:
        seen.append(model := model ^ {step["term"]})
    assert len(seen) == len(set(seen)) > 2


def test_aic_is_rs_and_the_conventions_are_named(tmp_path):
    data = linear_data()
    rss = (least_squares(data[["x1", "x2", "x3"]], data.y)[1] ** 2).sum()
    results = run(data)
    assert results.to_dict()["models"]["full"]["aic"] == approx(60 * (np.log(2 * np.pi * rss / 60) + 1) + 2 * 5)
    text = report_text(results, tmp_path)
    assert "AIC and BIC are R’s" in text
    assert "standardised residual r is the residual divided by sigma × sqrt(1 − h)" in text


@pytest.mark.parametrize("keys", [{}, {"criterion": "cv_mse"}, {"strategy": "lasso"}, {"strategy": "best_subset"}])
@pytest.mark.parametrize("rare", ["a", "z"])
def test_a_level_that_falls_wholly_in_one_fold_does_not_stop_the_run(keys, rare):
    data = linear_data().assign(g=[rare] + ["m", "n"] * 29 + ["m"])
    data["y"] += 5 * (data.g == "n")
    results = results_of(data, goal="prediction", resampling={"bootstrap": 30}, **keys)
    assert 0.7 < results["validation"]["rmse"] < 1.6
    assert results["stability"]["inclusion"]["g"] == 1


def test_ridge_leaves_the_intercept_free():
    data = linear_data()
    results = run(data.assign(y=data.y + 1000), goal="prediction", strategy="ridge", penalty=1e9)
    assert results.coefficients.estimate[0] == approx(data.y.mean() + 1000)


def test_vif_does_not_depend_on_the_columns_means():
    data = linear_data()
    data["x2"] += data.x1
    residuals = least_squares(data[["x2", "x3"]], data.x1)[1]
    shifted = results_of(data.assign(x1=data.x1 + 500, x2=data.x2 + 900))
    assert shifted["models"]["full"]["vif"]["x1"] == approx(data.x1.var() / residuals.var(ddof=1))


@pytest.mark.parametrize("errors", ["classical", "hc3"])
def test_a_row_of_leverage_one_is_named_and_leaves_no_nan(errors, tmp_path):
    data = linear_data().assign(g=["common"] * 59 + ["once"])
    results = run(data, standard_errors=errors, data={"singletons": "keep"}, report={"row_values": True})
    text = report_text(results, tmp_path)
    assert "Row 60 alone determines a coefficient" in text
    assert "nan" not in text.lower().split()
    others = run(data[:59].drop(columns="g"), standard_errors=errors).coefficients.std_error
    assert list(results.coefficients.std_error[:4]) == approx(list(others))
    assert np.isnan(results.coefficients.std_error[4]) == (errors == "hc3")


@pytest.mark.parametrize("constant", [7.0, "same"])
def test_a_constant_column_or_a_single_level_is_aliased(constant, tmp_path):
    results = run(linear_data().assign(c=constant))
    assert len(results.to_dict()["models"]["full"]["aliased"]) == 1
    assert "1 in every row" in report_text(results, tmp_path).replace("7 in", "1 in")


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        (lambda data: data.assign(y=3), {}, "nothing to explain"),
        (lambda data: data.assign(name=[f"person {row}" for row in data.index]), {}, "name"),
        (lambda data: data.assign(key=["a", *map(str, range(58)), "a"]), {"data": {"id": "key"}}, "key"),
        (lambda data: pd.concat([data, data.x1], axis=1), {}, "2 columns called 'x1'"),
        (lambda data: data[:0], {}, "no rows"),
        (lambda data: data.assign(x1=[np.inf, *data.x1[1:]]), {}, "(?i)inf"),
        (lambda data: data[:4], {}, "4 parameters and there are only 4 rows"),
        (lambda data: data.assign(x1=data.x1 * 1e70), {}, "too large"),
        (lambda data: data.assign(f=data.x1 - data.x2), {"goal": "effect", "focus": "x1"}, "'x1' is aliased.*x2, f"),
    ],
)
def test_data_that_cannot_be_modelled_get_their_cause(change, keys, message):
    with pytest.raises(ReportgenError, match=message):
        run(change(linear_data()), **keys)


def test_spaces_are_layout_unless_one_level_always_has_them():
    def levels(*cells):
        data = linear_data().assign(g=np.resize(cells, 60))
        results = run(data)
        assert results.predict(data.assign(g=data.g.str.strip())).prediction.notna().all()
        return results.to_dict()["columns"]["g"]["levels"]

    assert levels("a ", "b", "c") == ["a ", "b", "c"]
    assert levels(" a", " b", " c") == levels("a ", "a", "b", "c") == ["a", "b", "c"]

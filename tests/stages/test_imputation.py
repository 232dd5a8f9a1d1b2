"""Imputed estimates against R's mice and against known truths, and the check of each way against the other."""

import json

import numpy as np
import pandas as pd
import pytest
from support import ROOT, linear_data, report_text, results_of, run

import reportgen
from reportgen.imputation.imputed_values import Imputation
from reportgen.stages import impute

MICE = json.loads((ROOT / "tests/reference/gaps.json").read_text(encoding="utf-8"))
GAPS = pd.read_csv(ROOT / "tests/reference/gaps.csv")
IMPUTE = {"data": {"incomplete_rows": "impute"}, "strategy": "none"}


def column(results, key):
    return np.array([each[key] for each in results["models"][results["final"]]["coefficients"].values()])


def check(results, name):
    return next((each for each in results["checks"] if each["name"] == name), None)


def with_missing(n=300, share=0.3, seed=6, **columns):
    frame = linear_data(n).assign(**columns)
    return frame.assign(x1=frame.x1.mask(np.random.default_rng(seed).random(n) < share))


@pytest.mark.parametrize("response", ["y", "event"])
def test_estimates_agree_with_mice_within_its_monte_carlo_error(response):
    results = results_of(GAPS, response=response, predictors=["x", "z", "g"], standard_errors="classical", **IMPUTE)
    mice = {key: np.array(values) for key, values in MICE[response].items()}
    assert results["rows"]["used"] == len(GAPS)
    chance = np.sqrt(mice["between"] * (1 / 20 + 1 / MICE["m"]))
    assert (np.abs(column(results, "estimate") - mice["estimate"]) < 3 * chance).all()
    assert column(results, "std_error") == pytest.approx(mice["std_error"], rel=0.15)


def test_pooling_is_exactly_that_of_mice(monkeypatch):
    indices = np.flatnonzero(GAPS.x.isna())
    imputations = tuple(Imputation({"x": (indices, np.sin(k * (indices + 1)))}) for k in range(1, 6))
    monkeypatch.setattr(impute, "impute", lambda *_: imputations)
    results = results_of(GAPS, predictors=["x", "z"], standard_errors="classical", **IMPUTE)
    for key in ("estimate", "std_error", "p_value"):
        assert column(results, key) == pytest.approx(MICE["rules"][key.replace("_", ".")], rel=1e-6, abs=0)
    assert results["models"]["full"]["f_test"]["statistic"] == pytest.approx(MICE["joint"])


@pytest.mark.parametrize(("term", "shape"), [("x1:x2", lambda d: d.x1 * d.x2), ("x1^2", lambda d: d.x1**2)])
def test_a_product_or_a_curve_keeps_its_size(term, shape):
    """Imputed without it, its coefficient would shrink by about the share that is missing."""
    frame = with_missing(1500, 0.4, y=lambda d: d.y + shape(d))
    found = results_of(frame, predictors=["x1", "x2", term], **IMPUTE)["models"]["full"]["coefficients"][term]
    assert found["estimate"] == pytest.approx(1, abs=0.08)


def test_effects_by_level_keep_their_difference():
    """The product that `by` adds is not among the predictors, and the imputations must suit it all the same."""
    frame = with_missing(1500, 0.4, g=np.resize(["a", "b"], 1500), y=lambda d: d.y + 2 * d.x1 * (d.g == "b"))
    found = results_of(frame, predictors=["x1", "x2"], goal="effect", focus="x1", by=["g"], **IMPUTE)["by"]["g"]
    assert (found["a"]["estimate"], found["b"]["estimate"]) == pytest.approx((2, 4), abs=0.12)


def test_a_skewed_predictor_does_not_bias_its_product():
    frame = linear_data(1500).assign(x1=lambda d: np.exp(0.7 * d.x1), e=lambda d: d.x3)
    frame["y"] = frame.x1 + 0.5 * frame.x1 * frame.x2 + frame.e
    frame["x1"] = frame.x1.mask((frame.y > 2) & (frame.index % 3 > 0))
    found = results_of(frame, predictors=["x1", "x2", "x1:x2"], **IMPUTE)["models"]["full"]["coefficients"]["x1:x2"]
    assert found["estimate"] == pytest.approx(0.5, abs=0.1)


def test_adjusted_means_of_a_yes_no_response_are_probabilities():
    results = results_of(GAPS, response="event", predictors=["x", "g"], goal="effect", focus="g", **IMPUTE)
    means = results["adjusted_means"]
    assert all(0.2 < each["estimate"] < 0.8 for each in means.values())
    difference = means["b"]["estimate"] - means["a"]["estimate"]  # of means that were pooled as log odds
    assert difference == pytest.approx(results["pairs"]["b - a"]["estimate"], abs=0.002)


def test_a_missing_response_is_never_imputed():
    frame = with_missing()
    frame.loc[:19, "y"] = np.nan
    results = results_of(frame, **IMPUTE)
    assert results["rows"]["used"] == 280
    assert column(results, "estimate") == pytest.approx(column(results_of(frame[20:], **IMPUTE), "estimate"))


def test_holdout_rows_take_no_part():
    frame = with_missing(late=np.repeat([0, 1], [200, 100]))
    keys = {"predictors": ["x1", "x2"], **IMPUTE}
    held = results_of(frame, holdout={"column": "late", "above": 0}, **keys)
    assert column(held, "estimate") == pytest.approx(column(results_of(frame[:200], **keys), "estimate"))
    assert held["holdout"]["n"] == frame[200:].x1.count()


def test_without_gaps_it_changes_nothing():
    assert results_of(linear_data(), **IMPUTE)["models"] == results_of(linear_data(), strategy="none")["models"]


def test_the_seed_decides_the_imputations():
    first, again, other = (results_of(with_missing(), resampling={"seed": seed}, **IMPUTE) for seed in (1, 1, 2))
    assert first == again
    assert first["models"] != other["models"]


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"cluster": "site"},
        {"serial_correlation": True},
        {"weights": "w"},
        {"family": "gaussian", "response": "high"},
        {"family": "poisson", "response": "count", "exposure": "w"},
        {"predictors": ["spline(x1)", "log(size)", "g", "g:x2", "x2"]},
    ],
)
def test_each_way_is_the_others_check(keys):
    """Gaps at random move the answer in about one draw in a hundred, so the verdict needs a fixed one."""
    frame = with_missing(
        seed=7,
        site=np.arange(300) % 30,
        w=1 + np.arange(300) % 3,
        count=lambda d: np.round(np.exp(d.y / 6)),
        high=lambda d: 1 * (d.y > 10),
        size=lambda d: np.exp(d.x3).mask(d.index % 9 == 0),
        g=lambda d: pd.Series(np.resize(list("abcab"), 300)).mask(d.index % 7 == 0),
    )
    keys = {"predictors": ["x1", "x2", "g"], "goal": "effect", "focus": "x2", "strategy": "none", **keys}
    dropped, imputed = results_of(frame, **keys), results_of(frame, **IMPUTE | keys)
    for checked, name, other in ((dropped, "imputed", imputed), (imputed, "complete_rows", dropped)):
        found, expected = check(checked, name), other["answer"]["effects"][0]["value"]
        assert (found["n"], found["verdict"]) == (other["rows"]["used"], "holds")
        assert found["effects"][0]["value"]["estimate"] == pytest.approx(expected["estimate"], rel=0.06)
        assert found["effects"][0]["value"]["std_error"] == pytest.approx(expected["std_error"], rel=0.15)


def test_few_gaps_are_not_checked():
    assert check(results_of(with_missing(share=0.03)), "imputed") is None


def test_one_selection_serves_all_the_imputations():
    results = results_of(with_missing(), data={"incomplete_rows": "impute"}, criterion="bic", final="selected")
    assert results["models"]["selected"]["terms"] == ["x1", "x2"]
    assert 10 < results["gaps"]["agreeing"] <= results["gaps"]["searched"] == 20


def test_the_report_shows_the_patterns_but_no_rare_one(tmp_path):
    frame = linear_data(100)
    frame.loc[:19, "x1"] = frame.loc[12:19, "x2"] = frame.loc[50:51, "x3"] = np.nan
    found = run(frame)
    patterns = [(each["columns"], each["count"]) for each in found.to_dict()["gaps"]["patterns"]]
    assert patterns == [(["x1"], 12), (["x1", "x2"], 8), ([], 2)]
    assert "Nothing 78 78% x1 12 12% x1 and x2 8" in report_text(found, tmp_path / "out")


@pytest.mark.parametrize(
    ("change", "keys", "words"),
    [
        ({}, {"absorb": ["site"]}, "Move `absorb` to `predictors`"),
        ({}, {"standard_errors": "newey_west"}, "serial_correlation: true"),
        ({}, {"derive": {"big": "max(x1, 0)"}, "predictors": ["x1", "big"]}, "come from the same column"),
        ({"x1": lambda d: d.x3.mask(d.site < 9)}, {"cluster": "site"}, "whole clusters"),
        ({"x1": lambda d: d.x3.mask(d.index > 3)}, {}, "4 rows have 'x1'"),
        ({"x1": lambda d: d.x3.mask(d.index > 3), "y": lambda d: d.y.mask(d.index < 4)}, {}, "No used row has a value"),
    ],
)
def test_what_cannot_be_made_right_is_refused(change, keys, words):
    frame = with_missing(site=np.arange(300) % 30).assign(**change)
    with pytest.raises(reportgen.ReportgenError, match=words):
        run(frame, **IMPUTE | {"predictors": ["x1", "x2"]} | keys)


def test_the_report_says_why_it_made_no_check(tmp_path):
    found = run(with_missing(site=np.arange(300) % 30), absorb=["site"], predictors=["x1", "x2"])
    assert "not checked with the missing values imputed" in report_text(found, tmp_path / "out")

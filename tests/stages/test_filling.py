"""Gaps under `goal: prediction`: filled without the response, inside each fold, and again by `predict`."""

import io

import numpy as np
import pandas as pd
import pytest
from support import invoke, least_squares, linear_data, report_text, results_of, run

FILL = {"data": {"incomplete_rows": "impute"}, "goal": "prediction", "strategy": "none", "predictors": ["x1", "x2"]}


def rows(n, seed=1):
    """x1 is x2 plus noise of variance 1, and y has the slopes 2 and -1. A fifth of the rows lack x1."""
    frame = linear_data(n, seed).assign(x1=lambda d: d.x1 + d.x2, y=lambda d: d.y + 2 * d.x2)
    return frame.assign(x1=frame.x1.mask(frame.index % 5 == 0))


def filled(train, frame):
    """With one incomplete column, EM ends at its regression on the complete rows."""
    known = train.dropna()
    intercept, slope = least_squares(known[["x2"]], known.x1)[0]
    return frame.assign(x1=frame.x1.fillna(intercept + slope * frame.x2))


def errors(train, test):
    coefficients = least_squares(filled(train, train)[["x1", "x2"]], train.y)[0]
    return test.y - coefficients[0] - filled(train, test)[["x1", "x2"]] @ coefficients[1:]


def test_each_fold_learns_its_own_filling():
    frame = rows(60).assign(fold=np.arange(60) % 3)
    found = results_of(frame, resampling={"fold_column": "fold", "bootstrap": 0}, **FILL)["validation"]["rmse"]
    missed = pd.concat(errors(frame[frame.fold != fold], frame[frame.fold == fold]) for fold in range(3))
    assert found == pytest.approx(np.sqrt(np.mean(missed**2)), rel=1e-5)


def test_a_holdout_is_filled_by_the_other_rows():
    frame = rows(100).assign(late=np.repeat([0, 1], [60, 40]))
    found = results_of(frame, holdout={"column": "late", "above": 0}, **FILL)["holdout"]
    assert (found["n"], found["rmse"]) == pytest.approx(
        (40, np.sqrt(np.mean(errors(frame[:60], frame[60:]) ** 2))), 1e-5
    )


def test_predict_fills_gaps_the_same_way_and_says_so(tmp_path):
    train, new = rows(500), rows(2000, seed=2)
    assert "learned afresh inside each fold" in report_text(run(train, **FILL), tmp_path / "out")
    new.to_csv(tmp_path / "new.csv", index=False)
    found = pd.read_csv(io.StringIO(invoke("predict", tmp_path / "out", tmp_path / "new.csv").stdout))
    assert (new.y - found.prediction).to_numpy() == pytest.approx(errors(train, new).to_numpy(), abs=1e-4)
    assert found.reason.str.contains("x1 is missing and was imputed", na=False).equals(new.x1.isna())
    held = new.y.between(found.pi_low, found.pi_high)
    assert held.groupby(new.x1.isna()).mean().min() > 0.92


def test_a_linear_probability_keeps_its_interval_where_a_value_was_imputed():
    train, new = (each.assign(y=1 * (each.y > 10)) for each in (rows(300), rows(50, seed=2)))
    found = run(train, family="gaussian", **FILL).predict(new)
    assert ((found.pi_low <= found.prediction) & (found.prediction <= found.pi_high)).all()


@pytest.mark.parametrize(
    "keys", [{"response": "event"}, {"strategy": "lasso"}, {"strategy": "backward", "time": "day"}]
)
def test_levels_are_filled_under_any_family_search_or_splits(keys):
    frame = rows(200).assign(event=lambda d: 1 * (d.y > 10), day=np.arange(200))
    frame["g"] = pd.cut(frame.x2 + frame.x3, 3, labels=list("abc")).astype(object).mask(frame.index % 7 == 0)
    results = results_of(frame, **FILL | {"predictors": ["x1", "x2", "g"]} | keys)
    assert results["rows"]["used"] == 200
    assert results["validation"]["error_reduction"] > 0.15

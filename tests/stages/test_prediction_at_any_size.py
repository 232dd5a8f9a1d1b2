"""Each switch on size or speed in prediction and imputation is forced both ways, and must give the same answer."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from pytest import approx
from support import linear_data, results_of, run

from reportgen.data.rows import spans
from reportgen.imputation import chain, normalising
from reportgen.imputation.variables import variables_of
from reportgen.numerics import distribution
from reportgen.prediction import equations, missing_values

PREDICT = {"goal": "prediction", "strategy": "none", "predictors": ["x1", "x2", "x3"]}


def awkward(n):
    """Return data with a strong signal, two near-collinear columns, uneven errors and a rare event."""
    random, frame = np.random.default_rng(3), linear_data(n)
    frame["x2"] = frame.x1 + 0.02 * frame.x2
    frame["y"] = 1000 + 50 * frame.x1 + np.exp(frame.x3 / 2) * random.standard_normal(n)
    frame["event"] = (random.random(n) < 1 / (1 + np.exp(4.5 - 1.5 * frame.x1))).astype(int)
    return frame


def numbers(value):
    """Return all the numbers in a part of results.json, in order."""
    if isinstance(value, dict | list):
        return [number for each in (value.values() if isinstance(value, dict) else value) for number in numbers(each)]
    return [value] if isinstance(value, int | float) else []


def assert_same_validation(first, second, tolerance):
    assert numbers(second["validation"]) == approx(numbers(first["validation"]), rel=tolerance, abs=tolerance / 10)
    assert [each["code"] for each in second["findings"]] == [each["code"] for each in first["findings"]]


@pytest.mark.parametrize("response", ["y", "event"])
def test_measures_from_rounded_errors_equal_those_from_exact_ones(monkeypatch, response):
    frame = awkward(1500)
    exact = results_of(frame, response=response, **PREDICT)
    monkeypatch.setattr(distribution, "EXACT_VALUES", 100)
    assert_same_validation(exact, results_of(frame, response=response, **PREDICT), 0.01)


def test_a_model_of_spread_from_a_subsample_gives_intervals_as_wide(monkeypatch):
    """The subsample keeps its real size, since a smaller one would estimate the spread less well."""
    frame = awkward(30_000)
    sampled = run(frame, **PREDICT).predict(frame[:2000])
    monkeypatch.setattr("reportgen.stages.context.SUBSAMPLE_ROWS", len(frame))
    whole = run(frame, **PREDICT).predict(frame[:2000])
    ratios = (sampled.pi_high - sampled.pi_low) / (whole.pi_high - whole.pi_low)
    assert ratios.to_numpy() == approx(1, abs=0.05)


def test_small_batches_of_rows_give_the_same_predictions(monkeypatch):
    frame = awkward(300)
    frame = frame.assign(x1=frame.x1.mask(frame.index % 4 == 0), x3=frame.x3.mask(frame.index % 5 == 0))
    keys = PREDICT | {"data": {"incomplete_rows": "impute"}}
    at_once = results_of(frame, **keys)
    monkeypatch.setattr(missing_values, "_BATCH_CELLS", 20)
    monkeypatch.setattr(equations, "spans", partial(spans, cells=100))
    assert_same_validation(at_once, results_of(frame, **keys), 1e-7)


def test_imputing_without_its_shortcuts_gives_the_same_intervals(monkeypatch):
    """The shortcuts are the closed-form normal draw, and keeping the identity while residuals look normal."""
    frame = awkward(400).assign(y=lambda d: d.x1 + d.x3 + np.random.default_rng(4).standard_normal(400))
    frame["x3"] = frame.x3.mask(frame.index % 8 == 0)

    def estimates_and_errors():
        results = results_of(frame, **PREDICT | {"goal": "explanation", "data": {"incomplete_rows": "impute"}})
        rows = results["models"]["full"]["coefficients"].values()
        return np.array([[row["estimate"], row["ci_high"] - row["ci_low"]] for row in rows]).T

    estimates, widths = estimates_and_errors()
    monkeypatch.setattr(chain, "variables_of", lambda *args: [replace(v, straight=False) for v in variables_of(*args)])
    monkeypatch.setattr(normalising, "_looks_normal", lambda residuals: False)
    slow_estimates, slow_widths = estimates_and_errors()
    assert slow_widths == approx(widths, rel=0.05)
    assert (np.abs(slow_estimates - estimates) < 0.1 * widths).all()

"""The fit without a few rows is the fit on the other rows, with absorbed effects or with groups of rows reused."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from reportgen.data.engines import open_engine
from reportgen.data.loading import load
from reportgen.models.covariance import Errors, covariances
from reportgen.sources import open_spec
from reportgen.stages.context import reduce_rows

PEOPLE = 1100
PLACES = np.array([0, 1, 7, 2500, 3000])  # the first two are all of one person's rows


def panel(outlier):
    random = np.random.default_rng(0)
    person = np.append(np.repeat(np.arange(PEOPLE), 2), random.integers(1, PEOPLE, size=1500))
    year, (x, z, noise) = random.integers(5, size=len(person)), random.normal(size=(3, len(person)))
    y = 50 + x - z + np.sin(person) + year + noise
    y[7] += outlier
    columns = {"x": x + year, "z": z, "twice": 2 * z, "born": person % 7 + 0.5, "w": random.uniform(1, 3, len(y))}
    return pd.DataFrame({"person": person, "year": year, "y": y, **columns})


def fit_without(indices, frame, **keys):
    keys |= {"response": "y", "goal": "explanation", "predictors": ["x", "z", "twice", "born"], "strategy": "none"}
    with open_engine() as engine:
        data = load(*open_spec(keys, frame), engine)
        context = reduce_rows(data, data.formula)
        sample = context.without_rows(indices) if len(indices) else context.sample
        fit, errors = context.estimator.fit(np.ones(4, bool), sample), Errors("cr1")
        std_errors = covariances([(fit, errors)])[fit, errors].std_errors(np.eye(5)[1:3])
    sizes = [fit.n, fit.rank, fit.deviance, fit.null_deviance, sample.mean_response, sample.log_weights]
    return [*fit.coefficients[1:], *std_errors, *sizes]


@pytest.mark.parametrize("outlier", [0, 1e7])
@pytest.mark.parametrize("single_rows", [0, 5000])
@pytest.mark.parametrize(
    "keys",
    [{"absorb": ["person"]}, {"absorb": ["person", "year"], "weights": "w"}, {"cluster": "person", "weights": "w"}],
)
def test_it_is_the_fit_on_the_other_rows(keys, outlier, single_rows, monkeypatch):
    monkeypatch.setattr("reportgen.resampling.groups.SINGLE_ROWS", single_rows)
    frame = panel(outlier)
    found = fit_without(PLACES, frame, **keys)
    expected = fit_without([], frame.drop(PLACES), **keys, data={"singletons": "keep"})
    assert found == approx(expected, rel=1e-11)

"""The check of the mean: a model of log(y) compares geometric means, and a reader may take them for ordinary ones."""

import numpy as np

from reportgen.results.analysis import Analysis
from reportgen.results.answer import Check
from reportgen.safeguards.base import term_name
from reportgen.safeguards.checks import as_check
from reportgen.safeguards.trial import Trial
from reportgen.spec.families import least_squares_only
from reportgen.stages.answer.estimates import as_estimates
from reportgen.terms import Part


def check_the_mean(model: Trial, reported: Analysis) -> Check | None:
    """Return the check by the ratio of means, from a Poisson fit with robust errors (Santos Silva and Tenreyro)."""
    spec, response = model.spec, model.context.formula.response
    if spec.goal != "effect" or response.transform != "log" or not reported.answer.effects:
        return None
    if least_squares_only(spec.model_copy(update={"strategy": "none"})):
        return None
    patch = {"response": term_name(model, Part(response.column, response.column)), "family": "poisson"}
    patch |= {"standard_errors": "hc3"} if model.context.errors.name == "classical" else {}
    poisson = model.patched({**patch, "strategy": "none", "nested_models": None})
    contrasts = [poisson.contrast(each.comparison) for each in reported.answer.effects]
    weights = np.array([each.change.weights for each in contrasts if each])
    if len(weights) < len(contrasts):
        return None
    # Both models are linear on the log scale, so the log model's own wording and units fit the Poisson one's contrasts.
    values = as_estimates(
        model.context, model.unpenalised, poisson.covariance, weights @ poisson.fit.coefficients, weights
    )
    return as_check("safeguard", "mean", reported, poisson, values)

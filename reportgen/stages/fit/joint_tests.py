"""The test that a model can do without some terms. Page one and the analysis of variance share it."""

import math

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.models.covariance import Covariance
from reportgen.models.fit import UnpenalisedFit
from reportgen.results.models import FTest
from reportgen.stages.context import Context


def tests_by_deviance(context: Context, covariance: Covariance) -> bool:
    """Return whether terms are tested by the deviance that they explain. Robust errors need Wald's test."""
    return covariance.name == "classical" and not context.data.imputations


def joint_test(context: Context, fit: UnpenalisedFit, covariance: Covariance, terms: Mask) -> FTest | None:
    """Return the test that all the coefficients of these terms are zero. One coefficient alone keeps its own test."""
    weights = fit.hypothesis(terms)
    if len(weights) > 1 and math.isinf(fit.df_for_intervals) and tests_by_deviance(context, covariance):
        return fit.deviance_test(fit.importance(terms) * fit.null_deviance, len(weights))
    return wald_test(fit, covariance, weights)


def wald_test(fit: UnpenalisedFit, covariance: Covariance, weights: Floats) -> FTest | None:
    """Return Wald's test that these combinations of the coefficients are all zero."""
    return covariance.f_test(weights @ fit.coefficients, weights)


def p_value_of(test: FTest | None) -> float:
    return test.p_value if test else np.nan

"""The test that a model can do without some terms. Page one and the analysis of variance share it."""

import math

import numpy as np
from scipy import special

from reportgen.arrays import Floats, Mask
from reportgen.models.covariance import Covariance
from reportgen.models.fit import UnpenalisedFit
from reportgen.numerics.tails import log_f_test
from reportgen.results.models import FTest
from reportgen.stages.context import Context


def tests_by_deviance(context: Context, fit: UnpenalisedFit, covariance: Covariance) -> bool:
    """Return whether terms are tested by the deviance that they explain. Robust errors need Wald's test."""
    return covariance.name == "classical" and not context.data.fillings


def joint_test(context: Context, fit: UnpenalisedFit, covariance: Covariance, terms: Mask) -> FTest | None:
    """Return the test that all the coefficients of these terms are zero. One coefficient alone keeps its own test."""
    weights = fit.hypothesis(terms)
    if len(weights) > 1 and math.isinf(fit.working.df_for_intervals) and tests_by_deviance(context, fit, covariance):
        return deviance_test(fit, fit.importance(terms) * fit.null_deviance, len(weights))
    return wald_test(fit, covariance, weights)


def wald_test(fit: UnpenalisedFit, covariance: Covariance, weights: Floats) -> FTest | None:
    """Return Wald's test that these combinations of the coefficients are all zero."""
    return covariance.f_test(weights @ fit.coefficients, weights)


def deviance_test(fit: UnpenalisedFit, deviance: float, df: int) -> FTest:
    """Return the F-test of so much explained deviance, or the likelihood-ratio test over the fit's own dispersion."""
    scaled, df_residual = deviance / fit.working.classical_scale, fit.working.df_for_intervals
    if math.isinf(df_residual):
        return FTest(scaled / df, df, df_residual, float(special.chdtrc(df, scaled)))
    log_p = log_f_test(fit.deviance + deviance, fit.deviance, df, fit.df_residual)
    return FTest(scaled / df, df, df_residual, np.exp(log_p).item())


def p_value_of(test: FTest | None) -> float:
    return test.p_value if test else np.nan

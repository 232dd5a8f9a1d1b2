"""The final model's analysis of variance or deviance, of type II, as R's `car::Anova` gives it."""

import math

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.models.covariance import Covariance
from reportgen.models.fit import UnpenalisedFit
from reportgen.results.comparisons import Anova, TermTest
from reportgen.results.models import FTest
from reportgen.stages.context import Context
from reportgen.stages.fit.joint_tests import tests_by_deviance, wald_test

MOST_TERMS = 100


def analyse_variance(context: Context, fit: UnpenalisedFit, covariance: Covariance) -> Anova | None:
    """Return the type II table, which tests each term given all the others that do not contain it."""
    design, indices = fit.design, np.flatnonzero(fit.terms)
    if not 0 < len(indices) <= MOST_TERMS or not fit.deviance or not fit.null_deviance:
        return None
    chi_square, tests = math.isinf(fit.df_for_intervals), {}
    by_wald = not tests_by_deviance(context, covariance)
    for index in indices.tolist():
        containing = design.needs[:, index] & fit.terms
        together = containing | (np.arange(len(design.terms)) == index)
        if not (df := len(fit.hypothesis(together)) - len(fit.hypothesis(containing))):
            continue  # it is aliased
        deviance = max(_explained(fit, together) - _explained(fit, containing), 0.0)  # in this order, NaN stays NaN
        if not by_wald:
            test: FTest | None = fit.deviance_test(deviance, df)
        else:
            test = _by_wald(fit, covariance, together, containing)
        test = test or FTest(np.nan, df, np.nan, np.nan)
        statistic = test.statistic * df if chi_square else test.statistic
        tests[design.terms[index].name] = TermTest(df, deviance, statistic, test.df_residual, test.p_value)
    return Anova(tests, fit.df_residual, fit.deviance, chi_square, by_wald)


def _explained(fit: UnpenalisedFit, terms: Mask) -> float:
    return fit.importance(terms) * fit.null_deviance if terms.any() else 0.0


def _by_wald(fit: UnpenalisedFit, covariance: Covariance, together: Mask, containing: Mask) -> FTest | None:
    """Return Wald's type II test of a term. `together` is the term and those `containing` it."""
    weights = fit.hypothesis(together)
    test = wald_test(fit, covariance, weights)
    if test is None or not len(others := fit.hypothesis(containing)):
        return test
    return wald_test(fit, covariance, _uncorrelated(covariance, weights, others))


def _uncorrelated(covariance: Covariance, weights: Floats, others: Floats) -> Floats:
    """Return the combinations of the hypothesis `weights` whose estimates are uncorrelated with those of `others`.

    Both have a row for each combination of coefficients, and `others` is nested in `weights`, as in a type II test.
    """

    def standardised(rows: Floats) -> tuple[Floats, Floats]:
        loads = covariance.in_q(rows) @ covariance.root
        lengths = np.linalg.norm(loads, axis=1, keepdims=True)
        return rows / lengths, loads / lengths

    (weights, loads), (_, other_loads) = standardised(weights), standardised(others)
    axes = np.linalg.qr(loads @ other_loads.T, mode="complete")[0]
    return np.asarray(axes[:, len(others) :].T @ weights)

"""A comparison's estimate in one fit, with its standard error, p-value and interval."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.design.matrix import Setting
from reportgen.families import FAMILIES, LINEAR_PROBABILITY
from reportgen.models.covariance import Covariance, Inference
from reportgen.models.fit import UnpenalisedFit
from reportgen.results.answer import Estimate
from reportgen.stages.answer.contrasts import Contrast
from reportgen.stages.answer.measures import log_ratios, pooled_sd
from reportgen.stages.context import Context

_NEARLY_ZERO = 1e-6  # a test statistic, below which the ratio of two such statistics is only rounding


def estimates(
    context: Context, contrasts: Sequence[Contrast], fit: UnpenalisedFit, covariance: Covariance
) -> list[Estimate | None]:
    """Return each contrast's estimate, or None where the model lacks its column or cannot tell it from others."""
    weights = np.array([each.change.weights for each in contrasts]).reshape(-1, context.design.width)
    is_estimable = can_estimate(fit, weights)
    if not (possible := list(compress(contrasts, is_estimable))):
        return [None] * len(contrasts)
    changes = [each.change for each in possible]
    (values, gradients), ratios = fit.differences(changes), log_ratios(context, fit, changes)
    is_single = np.array([_rests_on_one_coefficient(each, fit) for each in possible])
    hypotheses = np.where(is_single[:, None], weights[is_estimable], np.nan)
    found = iter(as_estimates(context, fit, covariance, values, gradients, hypotheses, ratios))
    return [next(found) if each else None for each in is_estimable]


def can_estimate(fit: UnpenalisedFit, weights: Floats) -> Mask:
    """Return, for each row of weights, whether it involves a column of the fit and the data determine its value."""
    return np.asarray(weights[:, fit.columns].any(axis=1) & fit.estimable(weights))


def fitted_means(
    fit: UnpenalisedFit, covariance: Covariance, settings: Sequence[Setting], mean_rows: Floats, level: float
) -> tuple[Floats, Inference]:
    """Return the mean response under each setting, on the modelled scale, and its standard errors and intervals.

    `mean_rows` holds the design's column means under each setting. A result is NaN where the data do not determine it.
    """
    mean_rows[:, list(fit.sample.collinear_with_effects)] = list(fit.sample.collinear_with_effects.values())
    fitted, gradients = fit.averages(settings, mean_rows)
    is_known = fit.estimable(np.nan_to_num(mean_rows)) & ~np.isnan(mean_rows).any(axis=1)
    fitted = np.where(is_known, fitted, np.nan)
    return fitted, covariance.infer(fitted, gradients, level)


def in_units(fit: UnpenalisedFit, averages: Floats) -> Floats:
    """Return mean responses in the response's own units. A linear probability model's are clipped to 0 and 1."""
    return averages.clip(0, 1) if fit.design.family == LINEAR_PROBABILITY else fit.in_units(averages)


def _rests_on_one_coefficient(contrast: Contrast, fit: UnpenalisedFit) -> bool:
    """Return whether the comparison is zero exactly when one coefficient is, so that the two share one test."""
    is_one_column = np.count_nonzero(contrast.change.weights[fit.columns]) == 1
    return contrast.comparison.kind == "coefficient" or (is_one_column and (contrast.terms & fit.terms).sum() == 1)


def as_estimates(
    context: Context,
    fit: UnpenalisedFit,
    covariance: Covariance,
    values: Floats,
    gradients: Floats,
    hypotheses: Floats | None = None,
    ratios: tuple[Floats, Floats] | None = None,
) -> list[Estimate]:
    """Return an `Estimate` of each difference in the mean response, with its standard error by the delta method.

    A row of `hypotheses` holds the weights of the coefficient whose test that difference takes, or NaN where the
    difference has a test of its own. It matters only in a logistic or Poisson model, since otherwise the tests agree.
    `ratios` is what `log_ratios` gives for the same changes. Whatever the measure, the test is that of the difference.
    """
    level, family = context.spec.confidence, FAMILIES.get(context.design.family)
    test = covariance.infer(values, gradients, level)
    std_errors, ends = test.std_error, np.array([test.low, test.high])
    if family:
        if hypotheses is not None and (shared := ~np.isnan(hypotheses[:, 0] + std_errors)).any():
            weights = np.where(shared[:, None], hypotheses, gradients)
            test = covariance.infer(np.where(shared, weights @ fit.coefficients, values), weights, level)
        ends = interval_of_test(values, std_errors, test, is_probability=family.name == "binomial")
    if ratios is None:
        shown = _as_shown(context, fit, np.vstack([values, ends]))
    else:
        logs, errors = ratios[0], covariance.infer(*ratios, level).std_error
        shown = np.exp(np.vstack([logs, interval_of_test(logs, errors, test, is_probability=False)]).clip(-700, 700))
    directions = np.where(std_errors > 0, 1 * (ends[0] > 0) - (ends[1] < 0), 0).tolist()
    table = np.column_stack([values, std_errors, test.p_value, *ends, *shown]).tolist()
    measure = context.spec.measure
    return [Estimate(*[*row, direction], measure=measure) for row, direction in zip(table, directions, strict=True)]


def _as_shown(context: Context, fit: UnpenalisedFit, differences: Floats) -> Floats:
    """Return rows of estimates, lower ends and upper ends on the scale of a measure that follows from them alone."""
    if context.spec.measure == "standardised":
        return differences / pooled_sd(context)
    if context.spec.measure == "ratio":  # of a log response
        return fit.in_units(differences)
    shown = fit.for_readers(differences)
    if context.design.family == LINEAR_PROBABILITY:
        # A coefficient for one unit of a product may be of any size, but a difference in probability may not.
        return np.where(np.abs(differences[0]) <= 1, shown.clip(-100, 100), shown)
    return shown


def interval_of_test(values: Floats, std_errors: Floats, test: Inference, *, is_probability: bool) -> Floats:
    """Return the lower and the upper ends of intervals that exclude zero exactly where `test` rejects it.

    Each is Wald's interval on a transformed scale. A difference in probability is first put on Fisher's scale, arctanh,
    which keeps its ends within -1 and 1 (Zou and Donner, 2004). Then comes the signed power on which the estimate lies
    as many standard errors from zero as the test's statistic says. On many rows the result is the delta method's own.
    """
    if is_probability:
        values = values.clip(-1 + 1e-15, 1 - 1e-15)
        values, std_errors = np.arctanh(values), std_errors / (1 - values**2)
    sides = np.array([[-1.0], [1.0]])
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):  # what has no standard error stays NaN
        statistics, quantiles = np.abs(test.statistic), (test.high - test.low) / (2 * test.std_error)
        powers = statistics * std_errors / np.abs(values)
        relative = 1 + sides * np.sign(values) * quantiles / statistics
        ends = values * np.sign(relative) * np.abs(relative) ** powers
        ends = np.where(statistics > _NEARLY_ZERO, ends, values + sides * np.nan_to_num(quantiles) * std_errors)
    return np.asarray(np.tanh(ends) if is_probability else ends)

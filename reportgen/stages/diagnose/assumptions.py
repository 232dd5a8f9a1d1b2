"""Tests of linearity, constant variance, normality and overdispersion, and the transformation that would help."""

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
from scipy import special
from scipy.linalg import block_diag

from reportgen.arrays import Floats
from reportgen.models.covariance import covariance_of_rows
from reportgen.models.fit import working_rows
from reportgen.models.glm.dispersion import deans_sums, deans_test
from reportgen.numerics.keyed import KeyedSums
from reportgen.numerics.least_squares import ALIASED, Solution, norms, rounding_floor
from reportgen.numerics.normality import jarque_bera
from reportgen.numerics.ties import descending_key
from reportgen.results.diagnostics import Assumptions, AssumptionTest, Curvature, Recomputation
from reportgen.results.models import FTest
from reportgen.results.thresholds import (
    CLEAR_DEPARTURE,
    OVERDISPERSED,
    SHARE_CURVED,
    SKEW_OR_TAILS,
    SPREAD_RATIO,
    WIDESPREAD_T,
)
from reportgen.stages.diagnose.likeliest_bend import likeliest_bend
from reportgen.stages.diagnose.subsample_fit import SubsampleFit

_FEWEST_DF = 5
_SAFE_CONDITION = 1e4  # up to which the fit's own R gives a basis that is orthonormal to twelve digits


def assess(fit: SubsampleFit, recomputation: Recomputation) -> Assumptions:
    """Return the tests of the assumptions. None is made on a perfect or separated fit, or under 5 residual df."""
    n = len(fit.weighted)
    if fit.solution.rss == 0 or fit.separated or fit.model.df_residual < _FEWEST_DF:
        return Assumptions(n, fit.sampled, None, None, None, None, (), recomputation, fit.durbin_watson)
    # The tests depend only on the span of the design, and an orthonormal basis of it is safe for any of them.
    x, y = fit.weighted[:, :-1], fit.weighted[:, -1]
    is_safe = recomputation.condition < _SAFE_CONDITION
    basis = x @ fit.solution.r_inverse if is_safe else np.linalg.qr(x)[0]
    residuals = y - basis @ (y @ basis)
    with np.errstate(divide="ignore", invalid="ignore"):  # a test that comes to NaN is not reported
        tests = _tests(fit, basis, residuals)
    failed = any(test and test.failed for test in tests)
    transform = _better_scale(fit, basis) if failed and not (fit.model.design.response.transform or fit.cases) else None
    curved, dispersion = _curved(fit, basis, residuals), _dispersion(fit, basis)
    if not curved and (linearity := tests[1]) and linearity.failed:
        curved = tuple(likeliest_bend(fit, residuals, partial(_unexplained, fit, basis)))
    return Assumptions(n, fit.sampled, *tests, transform, curved, recomputation, fit.durbin_watson, dispersion)


def _tests(
    fit: SubsampleFit, basis: Floats, residuals: Floats
) -> tuple[AssumptionTest | None, AssumptionTest | None, AssumptionTest | None]:
    """Return the tests of constant variance, linearity and normality, with None for any that does not apply."""
    # A yes or no, or a count, has neither one variance nor normal errors, and a survey's errors assume neither.
    if fit.model.design.family != "gaussian" or fit.model.design.sampling:
        return None, _linearity(fit, basis, residuals), None
    return _constant_variance(fit, basis, residuals), _linearity(fit, basis, residuals), _normality(fit)


def _test(statistic: float, df: int, p_value: float, size: float, matters: float) -> AssumptionTest | None:
    """Return a test's result, which fails only where it is significant and its `size` is over `matters`.

    On many rows any departure is significant, however slight.
    """
    failed = bool(p_value < CLEAR_DEPARTURE and size > matters)
    return AssumptionTest(float(statistic), df, float(p_value), float(size), failed) if np.isfinite(p_value) else None


def _unexplained(fit: SubsampleFit, basis: Floats, columns: Floats) -> Floats:
    """Return the residuals of weighted `columns` on any fixed effects and on `basis`, the model's orthonormal Q."""
    demeaned = fit.within.demeaned(columns)
    return np.asarray(demeaned - basis @ (basis.T @ demeaned))


def _test_of_added(fit: SubsampleFit, added: Floats, residuals: Floats) -> FTest | None:
    """Return Wald's test of adding some columns to the model, with the same kind of errors as the estimates.

    They are orthonormal, and orthogonal to the model, so the fit with them needs no new factorisation.
    """
    known, slopes, width = fit.solution, residuals @ added, fit.model.design.width
    rank, count = known.rank, len(slopes)
    rss = float(np.sum((residuals - added @ slopes) ** 2))
    solution = Solution(
        columns=np.append(known.columns, width + np.arange(count)),
        r_factor=block_diag(known.r_factor, np.eye(count)),
        coefficients=np.append(known.coefficients, slopes),
        rss=rss if rss > rounding_floor(fit.weighted[:, -1]) else 0.0,
        aliased=known.aliased[:0],
        relations=np.empty((rank + count, 0)),
    )
    weighted = np.column_stack([fit.weighted[:, :-1], added, fit.weighted[:, -1]])
    model = replace(fit.model, solution=solution, df_residual=fit.model.df_residual - count)
    working = working_rows(weighted, solution)
    working = replace(working, leverage=working.leverage + fit.within.leverage)
    covariance = covariance_of_rows(model, fit.errors, fit.rows, working)
    return covariance.f_test(slopes, np.eye(count, width + count, width))


def _design_effect(fit: SubsampleFit, scores: Floats) -> float:
    """Return the design effect: the variance of these scores' sum by cluster, over its variance by row.

    A chi-square that takes the rows as independent is divided by this (Rao and Scott's first-order correction).
    """
    if "cluster" not in fit.rows.keys or fit.errors.name in ("classical", "hc3"):
        return 1.0
    centred = scores - scores.mean(axis=0)
    sums = KeyedSums.of(fit.rows.keys["cluster"], centred / norms(centred)).sums
    return float(np.fmax(1, (sums**2).sum(axis=0).mean() * len(sums) / max(len(sums) - 1, 1)))


def _constant_variance(fit: SubsampleFit, basis: Floats, residuals: Floats) -> AssumptionTest | None:
    """Return Koenker's studentised Breusch-Pagan test: n times the R² of the squared residuals on the columns."""
    if fit.solution.rank < 2:
        return None
    residuals = residuals / np.sqrt(np.maximum(1 - fit.within.leverage, 1e-9))  # small units' are otherwise smaller
    if fit.within.rank or fit.model.design.weights:
        basis = np.linalg.qr(fit.within.raw[:, :-1] / fit.weighted[:, :1])[0]
    squares = (residuals / residuals.std()) ** 2
    fitted = basis @ (squares @ basis)
    fifths = np.array_split(squares[np.argsort(fitted, kind="stable")], 5)
    effect = _design_effect(fit, basis[:, 1:] * (squares - squares.mean())[:, None])
    statistic, df = len(squares) * fitted.var() / squares.var() / effect, fit.solution.rank - 1
    size = np.sqrt(fifths[-1].mean() / max(fifths[0].mean(), 1e-12))
    return _test(statistic, df, special.chdtrc(df, statistic), size, SPREAD_RATIO)


def _dispersion(fit: SubsampleFit, basis: Floats) -> AssumptionTest | None:
    """Return Dean's test of counts for overdispersion, with Pearson's dispersion as the size of the departure."""
    design = fit.model.design
    if design.family != "poisson" or fit.cases is None or design.sampling or design.of_amounts:
        return None
    counts, means, leverage = fit.cases.y, fit.weighted[:, 0] ** 2, (basis**2).sum(axis=1)
    statistic, p_value = deans_test(deans_sums(counts, means, leverage).sum(axis=1))
    return _test(statistic, 1, p_value, fit.solution.rss / fit.model.df_residual, OVERDISPERSED)


def _linearity(fit: SubsampleFit, basis: Floats, residuals: Floats) -> AssumptionTest | None:
    """Return Ramsey's RESET: the F-test of adding the fitted values' square and cube."""
    root_weights = fit.weighted[:, 0]
    fitted = fit.within.raw[:, :-1] @ fit.solution.coefficients / root_weights  # no fixed effects: they hold noise
    if fitted.std() <= ALIASED * np.abs(fitted).max():
        return None
    powers = ((fitted - fitted.mean()) / fitted.std())[:, None] ** [2, 3] * root_weights[:, None]
    axes, sizes, _ = np.linalg.svd(_unexplained(fit, basis, powers), full_matrices=False)
    new = axes[:, sizes > 1e-7 * norms(powers).max()]
    if not new.size or (test := _test_of_added(fit, new, residuals)) is None:  # a model of one factor cannot bend
        return None
    share = float(((residuals @ new) ** 2).sum() / fit.solution.rss)
    return _test(test.statistic, test.df, test.p_value, share, _least_bend(fit, test.df, CLEAR_DEPARTURE))


def _least_bend(fit: SubsampleFit, columns: int, level: float) -> float:
    """Return the least partial R² that so many added powers need to count as curvature, at significance `level`.

    Powers give a few rows much leverage, and robust tests of them reject too often, so the plain F-test must agree.
    """
    return max(SHARE_CURVED, float(special.betainccinv(columns / 2, (fit.model.df_residual - columns) / 2, level)))


def _normality(fit: SubsampleFit) -> AssumptionTest | None:
    """Return Jarque and Bera's test of normality, on the standardised residuals."""
    residuals, z = fit.std_residuals, np.nan_to_num(fit.std_residuals)
    defined = residuals[np.isfinite(residuals)]
    statistic, skewness, excess = jarque_bera((defined - defined.mean()) / defined.std())
    statistic /= _design_effect(fit, np.column_stack([z**3 - 3 * z, z**4 - 6 * z**2]))
    return _test(statistic, 2, special.chdtrc(2, statistic), max(abs(skewness), excess / 2), SKEW_OR_TAILS)


def _better_scale(fit: SubsampleFit, basis: Floats) -> Literal["log", "sqrt"] | None:
    """Return the transformation of the response that the Box-Cox likelihood clearly prefers, or None.

    Scaling by the geometric mean makes the three fits comparable.
    """
    root_weights = fit.weighted[:, 0]
    y = fit.within.raw[:, -1] / root_weights
    if y.min() <= 0:
        return None
    y = y / np.exp(np.log(y).mean())
    scales = np.column_stack([y, 2 * np.sqrt(y), np.log(y)]) * root_weights[:, None]
    rss = norms(_unexplained(fit, basis, scales)) ** 2
    best = int(rss.argmin())
    gain = np.log(rss[0] / max(rss[best], 1e-300))
    return (
        (None, "sqrt", "log")[best]
        if gain > SHARE_CURVED and len(y) * gain > special.chdtri(1, CLEAR_DEPARTURE)
        else None
    )


def _curved(fit: SubsampleFit, basis: Floats, residuals: Floats) -> tuple[Curvature, ...]:
    """Return the linear terms whose square clearly improves the fit, by F-tests with Bonferroni's correction.

    One odd row is not curvature, so the square must stay clear without any one row.
    """
    root_weights, df = fit.weighted[:, :1], fit.model.df_residual - 1
    x = fit.within.raw[:, list(fit.straight)] / root_weights
    squares = (x - x.mean(axis=0)) ** 2 * root_weights
    bends = _unexplained(fit, basis, squares)
    lengths = norms(bends)
    shares = (residuals @ bends / np.where(lengths > 1e-7 * norms(squares), lengths, np.inf)) ** 2 / fit.solution.rss
    units = bends / np.where(lengths > 0, lengths, np.inf)
    widespread = (
        _t_values_without_each_row((basis**2).sum(axis=1) + fit.within.leverage, units, residuals, df).min(axis=0)
        > WIDESPREAD_T
    )
    level, terms, found = CLEAR_DEPARTURE / max(len(shares), 1), list(fit.straight.values()), []
    large = np.flatnonzero(widespread & (shares > _least_bend(fit, 1, level)))
    for at in sorted(large, key=lambda at: float(descending_key(shares[at]))):
        if (test := _test_of_added(fit, units[:, [at]], residuals)) and test.p_value < level:
            found.append(Curvature(terms[at].columns[0], test.p_value, f"spline({terms[at].columns[0]})"))
    return tuple(found)


def _t_values_without_each_row(leverage: Floats, added: Floats, residuals: Floats, df: int) -> Floats:
    """Return each added column's t-value without each row in turn, signed to be positive on all the rows.

    Each added column has length 1 and is orthogonal to the model. The formulas are those of deleting a row from least
    squares (Belsley, Kuh and Welsch), for the model with one added column.
    """
    slopes = residuals @ added
    errors = residuals[:, None] - added * slopes
    leverages = leverage[:, None] + added**2
    room = np.maximum(1 - leverages, 1e-9)
    slopes_without = slopes - added * errors / room
    rss_without = np.maximum((errors**2).sum(axis=0) - errors**2 / room, 1e-12 * (residuals @ residuals))
    variances = rss_without / (df - 1) * (1 + added**2 / room)
    return np.asarray(np.sign(slopes) * slopes_without / np.sqrt(variances))

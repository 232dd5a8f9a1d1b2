"""The tests of the assumptions, and the transformation that would help."""

import warnings

import numpy as np
from scipy import special

from reportgen.arrays import Floats
from reportgen.numerics.least_squares import ALIASED, norms
from reportgen.numerics.ties import descending_key
from reportgen.results.diagnostics import Assumptions, AssumptionTest, Curvature, Recomputation
from reportgen.stages.subsample_fit import SubsampleFit
from reportgen.terms import Transform

# On many rows any departure is significant, so a test fails only where the departure is also large enough to matter.
_CLEAR = 0.01
_SPREAD_RATIO = 1.3  # of the residuals' spread, between the fifths of the rows where it is largest and smallest
_SHARE_CURVED = 0.01  # of the residual variation
_SKEW_OR_TAILS = 0.5  # the larger of |skewness| and half the excess kurtosis
_STILL_CLEAR = 2.5  # a square's t-value, without any one row
_FEWEST_DF = 5


def assess(fit: SubsampleFit, recomputation: Recomputation) -> Assumptions:
    n = len(fit.weighted)
    if fit.solution.rss == 0 or n - fit.solution.rank < _FEWEST_DF:
        return Assumptions(n, fit.sampled, None, None, None, None, (), recomputation)
    # The tests depend only on the span of the design, and an orthonormal basis of it is safe for any of them.
    basis, y = np.linalg.qr(fit.weighted[:, :-1])[0], fit.weighted[:, -1]
    residuals = y - basis @ (y @ basis)
    with warnings.catch_warnings(action="ignore"):  # statsmodels warns of small samples, which findings cover
        tests = _constant_variance(fit, residuals), _linearity(fit, basis, residuals), _normality(fit)
    failed = any(test and test.failed for test in tests)
    transform = _better_scale(fit, basis) if failed and not fit.transformed else None
    return Assumptions(n, fit.sampled, *tests, transform, _curved(fit, basis, residuals), recomputation)


def _test(statistic: float, df: int, p_value: float, size: float, matters: float) -> AssumptionTest | None:
    failed = bool(p_value < _CLEAR and size > matters)
    return AssumptionTest(float(statistic), df, float(p_value), float(size), failed) if np.isfinite(p_value) else None


def _constant_variance(fit: SubsampleFit, residuals: Floats) -> AssumptionTest | None:
    """Koenker's studentised Breusch-Pagan test, on the model's own columns."""
    from statsmodels.stats.diagnostic import het_breuschpagan

    if fit.solution.rank < 2:
        return None
    basis = np.linalg.qr(fit.weighted[:, :-1] / fit.weighted[:, :1])[0]
    squares = (residuals / residuals.std()) ** 2
    fifths = np.array_split(squares[np.argsort(basis @ (squares @ basis), kind="stable")], 5)
    basis[:, 0] = 1
    statistic, p_value, _, _ = het_breuschpagan(residuals / residuals.std(), basis)
    size = np.sqrt(fifths[-1].mean() / max(fifths[0].mean(), 1e-12))
    return _test(statistic, fit.solution.rank - 1, p_value, size, _SPREAD_RATIO)


def _linearity(fit: SubsampleFit, basis: Floats, residuals: Floats) -> AssumptionTest | None:
    """Ramsey's RESET: the F-test of the fitted values' square and cube."""
    from statsmodels.regression.linear_model import OLS

    root_weights = fit.weighted[:, 0]
    fitted = (fit.weighted[:, -1] - residuals) / root_weights
    if fitted.std() <= ALIASED * np.abs(fitted).max():
        return None
    powers = ((fitted - fitted.mean()) / fitted.std())[:, None] ** [2, 3] * root_weights[:, None]
    axes, sizes, _ = np.linalg.svd(powers - basis @ (basis.T @ powers), full_matrices=False)
    new = axes[:, sizes > 1e-7 * norms(powers).max()]
    if not new.size:  # a model of one factor, which cannot bend
        return None
    # The model's own columns are already out of both sides, so they count only in the degrees of freedom.
    model = OLS(residuals, new, hasconst=False)
    model.df_resid = len(new) - fit.solution.rank - new.shape[1]
    found = model.fit()
    return _test(found.fvalue, new.shape[1], found.f_pvalue, found.rsquared, _SHARE_CURVED)


def _normality(fit: SubsampleFit) -> AssumptionTest | None:
    """Jarque and Bera's test, on the standardised residuals."""
    from statsmodels.stats.stattools import jarque_bera

    residuals = fit.std_residuals
    statistic, p_value, skewness, kurtosis = jarque_bera(residuals[np.isfinite(residuals)])
    return _test(statistic, 2, p_value, max(abs(skewness), (kurtosis - 3) / 2), _SKEW_OR_TAILS)


def _better_scale(fit: SubsampleFit, basis: Floats) -> Transform | None:
    """Box and Cox's likelihood. Scaling by the geometric mean is what makes the three fits comparable."""
    root_weights = fit.weighted[:, 0]
    y = fit.weighted[:, -1] / root_weights
    if y.min() <= 0:
        return None
    y = y / np.exp(np.log(y).mean())
    scales = np.column_stack([y, 2 * np.sqrt(y), np.log(y)]) * root_weights[:, None]
    rss = norms(scales - basis @ (basis.T @ scales)) ** 2
    best = int(rss.argmin())
    gain = np.log(rss[0] / max(rss[best], 1e-300))
    return (None, "sqrt", "log")[best] if gain > _SHARE_CURVED and len(y) * gain > special.chdtri(1, _CLEAR) else None


def _curved(fit: SubsampleFit, basis: Floats, residuals: Floats) -> tuple[Curvature, ...]:
    """The F-test of each straight term's square, allowing for how many are tried. One odd row is not a bend."""
    root_weights, df = fit.weighted[:, :1], len(basis) - fit.solution.rank - 1
    x = fit.weighted[:, list(fit.straight)] / root_weights
    squares = (x - x.mean(axis=0)) ** 2 * root_weights
    bends = squares - basis @ (basis.T @ squares)
    lengths = norms(bends)
    shares = (residuals @ bends / np.where(lengths > 1e-7 * norms(squares), lengths, np.inf)) ** 2 / fit.solution.rss
    p_values = special.betainc(df / 2, 0.5, np.maximum(1 - shares, 0))
    units = bends / np.where(lengths > 0, lengths, np.inf)
    widespread = _t_values_without_each_row(basis, units, residuals, df).min(axis=0) > _STILL_CLEAR
    found = [
        (share, Curvature(term.columns[0], float(p_value), f"{term.name}^2"))
        for term, share, p_value, real in zip(fit.straight.values(), shares, p_values, widespread, strict=True)
        if real and p_value < _CLEAR / len(shares) and share > _SHARE_CURVED
    ]
    return tuple(curvature for _, curvature in sorted(found, key=lambda pair: float(descending_key(pair[0]))))


def _t_values_without_each_row(basis: Floats, added: Floats, residuals: Floats, df: int) -> Floats:
    """By row and added column: that column's t-value, signed so that it is positive on all the rows.

    Each added column has length 1 and is orthogonal to the basis. The formulas are those of deleting a row from least
    squares (Belsley, Kuh and Welsch), for the model of the basis and one added column.
    """
    slopes = residuals @ added
    errors = residuals[:, None] - added * slopes
    leverages = (basis**2).sum(axis=1, keepdims=True) + added**2
    room = np.maximum(1 - leverages, 1e-9)
    slopes_without = slopes - added * errors / room
    rss_without = np.maximum((errors**2).sum(axis=0) - errors**2 / room, 1e-12 * (residuals @ residuals))
    variances = rss_without / (df - 1) * (1 + added**2 / room)
    return np.asarray(np.sign(slopes) * slopes_without / np.sqrt(variances))

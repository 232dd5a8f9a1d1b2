"""The tests of the assumptions, and the transformation that would help."""

import numpy as np
from scipy import special

from reportgen.arrays import Floats
from reportgen.linear.factor import ALIASED, norms
from reportgen.linear.influence import influence
from reportgen.results.diagnostics import Assumptions, AssumptionTest, Curvature, Recomputation
from reportgen.stages.second_opinion.case import Case
from reportgen.terms import Transform

# On many rows any departure is significant, so a test fails only where the departure is also large enough to matter.
_CLEAR = 0.01
_SPREAD_RATIO = 1.3  # of the residuals' spread, between the fifths of the rows where it is largest and smallest
_SHARE_CURVED = 0.01  # of the residual variation
_SKEW_OR_TAILS = 0.5  # the larger of |skewness| and half the excess kurtosis
_FEWEST_DF = 5


def assess(case: Case, recomputation: Recomputation) -> Assumptions:
    n = len(case.weighted)
    if case.solution.rss == 0 or n - case.solution.rank < _FEWEST_DF:
        return Assumptions(n, case.sampled, None, None, None, None, (), recomputation)
    # The tests depend only on the span of the design, and an orthonormal basis of it is safe for any of them.
    basis, y = np.linalg.qr(case.weighted[:, :-1])[0], case.weighted[:, -1]
    residuals = y - basis @ (y @ basis)
    tests = _constant_variance(case, residuals), _linearity(case, basis, residuals), _normality(case)
    failed = any(test and test.failed for test in tests)
    transform = _better_scale(case, basis) if failed and not case.transformed else None
    return Assumptions(n, case.sampled, *tests, transform, _curved(case, basis, residuals), recomputation)


def _test(statistic: float, df: int, p_value: float, size: float, matters: float) -> AssumptionTest | None:
    failed = bool(p_value < _CLEAR and size > matters)
    return AssumptionTest(float(statistic), df, float(p_value), float(size), failed) if np.isfinite(p_value) else None


def _constant_variance(case: Case, residuals: Floats) -> AssumptionTest | None:
    """Koenker's studentised Breusch-Pagan test, on the model's own columns."""
    from statsmodels.stats.diagnostic import het_breuschpagan

    if case.solution.rank < 2:
        return None
    basis = np.linalg.qr(case.weighted[:, :-1] / case.weighted[:, :1])[0]
    squares = (residuals / residuals.std()) ** 2
    fifths = np.array_split(squares[np.argsort(basis @ (squares @ basis), kind="stable")], 5)
    basis[:, 0] = 1
    statistic, p_value, _, _ = het_breuschpagan(residuals / residuals.std(), basis)
    size = np.sqrt(fifths[-1].mean() / max(fifths[0].mean(), 1e-12))
    return _test(statistic, case.solution.rank - 1, p_value, size, _SPREAD_RATIO)


def _linearity(case: Case, basis: Floats, residuals: Floats) -> AssumptionTest | None:
    """Ramsey's RESET: the F-test of the fitted values' square and cube."""
    from statsmodels.regression.linear_model import OLS

    root_weights = case.weighted[:, 0]
    fitted = (case.weighted[:, -1] - residuals) / root_weights
    if fitted.std() <= ALIASED * np.abs(fitted).max():
        return None
    powers = ((fitted - fitted.mean()) / fitted.std())[:, None] ** [2, 3] * root_weights[:, None]
    axes, sizes, _ = np.linalg.svd(powers - basis @ (basis.T @ powers), full_matrices=False)
    new = axes[:, sizes > 1e-7 * norms(powers).max()]
    if not new.size:  # a model of one factor, which cannot bend
        return None
    # The model's own columns are already out of both sides, so they count only in the degrees of freedom.
    model = OLS(residuals, new, hasconst=False)
    model.df_resid = len(new) - case.solution.rank - new.shape[1]
    fit = model.fit()
    return _test(fit.fvalue, new.shape[1], fit.f_pvalue, fit.rsquared, _SHARE_CURVED)


def _normality(case: Case) -> AssumptionTest | None:
    """Jarque and Bera's test, on the standardised residuals."""
    from statsmodels.stats.stattools import jarque_bera

    residuals = influence(case.weighted, case.solution, len(case.weighted)).std_residual
    statistic, p_value, skewness, kurtosis = jarque_bera(residuals[np.isfinite(residuals)])
    return _test(statistic, 2, p_value, max(abs(skewness), (kurtosis - 3) / 2), _SKEW_OR_TAILS)


def _better_scale(case: Case, basis: Floats) -> Transform | None:
    """Box and Cox's likelihood. Scaling by the geometric mean is what makes the three fits comparable."""
    root_weights = case.weighted[:, 0]
    y = case.weighted[:, -1] / root_weights
    if y.min() <= 0:
        return None
    y = y / np.exp(np.log(y).mean())
    scales = np.column_stack([y, 2 * np.sqrt(y), np.log(y)]) * root_weights[:, None]
    rss = norms(scales - basis @ (basis.T @ scales)) ** 2
    best = int(rss.argmin())
    gain = np.log(rss[0] / max(rss[best], 1e-300))
    return (None, "sqrt", "log")[best] if gain > _SHARE_CURVED and len(y) * gain > special.chdtri(1, _CLEAR) else None


def _curved(case: Case, basis: Floats, residuals: Floats) -> tuple[Curvature, ...]:
    """The F-test of each straight term's square, allowing for how many are tried. One odd row is not a bend."""
    root_weights, df = case.weighted[:, :1], len(basis) - case.solution.rank - 1
    x = case.weighted[:, list(case.straight)] / root_weights
    squares = (x - x.mean(axis=0)) ** 2 * root_weights
    bends = squares - basis @ (basis.T @ squares)
    lengths = norms(bends)
    shares = (residuals @ bends / np.where(lengths > 1e-7 * norms(squares), lengths, np.inf)) ** 2 / case.solution.rss
    p_values = special.betainc(df / 2, 0.5, np.maximum(1 - shares, 0))
    # The square's t-value without each row in turn, which needs no refit.
    units = bends / np.where(lengths > 0, lengths, np.inf)
    loads, room = residuals @ units, np.maximum(1 - (basis**2).sum(axis=1, keepdims=True) - units**2, 1e-9)
    left = residuals[:, None] - units * loads
    variances = np.maximum((left**2).sum(axis=0) - left**2 / room, 1e-12 * case.solution.rss) / (df - 1)
    t_values = np.sign(loads) * (loads - units * left / room) / np.sqrt(variances * (1 + units**2 / room))
    widespread = t_values.min(axis=0) > 2.5
    found = [
        (share, Curvature(term.columns[0], float(p_value), f"{term.name}^2"))
        for term, share, p_value, real in zip(case.straight.values(), shares, p_values, widespread, strict=True)
        if real and p_value < _CLEAR / len(shares) and share > _SHARE_CURVED
    ]
    return tuple(curvature for _, curvature in sorted(found, key=lambda pair: -np.float32(pair[0])))

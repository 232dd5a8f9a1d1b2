"""The final model, fitted again by statsmodels and compared with ours."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.errors import ModelError
from reportgen.models.covariance.newey_west import periods_of
from reportgen.models.glm.cases import Cases
from reportgen.numerics.least_squares import norms
from reportgen.numerics.products import rows_times
from reportgen.results.diagnostics import Recomputation
from reportgen.stages.subsample_fit import SubsampleFit

_WIDE = 100  # columns


@dataclass(frozen=True)
class _Theirs:
    coefficients: Floats
    covariance: Floats
    sigma: float  # NaN where the family fixes it


def cross_check(fit: SubsampleFit) -> Recomputation:
    weighted = fit.within.demeaned(fit.within.raw)
    ours, x, y = fit.solution, weighted[:, :-1], weighted[:, -1]
    lengths, errors = norms(x), fit.compared_errors.name
    # statsmodels inverts X'X, which can fail. Any invertible change of columns gives the same fit, and ours makes X'X
    # nearly the identity.
    change = ours.r_inverse
    with warnings.catch_warnings(action="ignore"):  # of small samples and perfect fits, which findings cover
        if fit.cases:
            theirs = _glm(fit, replace(fit.cases, x=rows_times(fit.cases.x, change)))
        else:
            theirs = _ols(fit, rows_times(x, change), y)
    params = lengths * (change @ theirs.coefficients)
    bse = lengths * np.sqrt(np.maximum(((change @ theirs.covariance) * change).sum(axis=1), 0))
    condition = float(np.linalg.cond(ours.r_factor / lengths))
    # A difference is judged against the value itself, or against the rounding in the response if that is larger.
    floor, sigma = 1e-6 * np.linalg.norm(y), np.sqrt(fit.model.dispersion)
    unit = (sigma + floor) * norms(ours.r_inverse.T) * lengths
    room = 1 - fit.largest_leverage if errors == "hc3" else 1  # HC3 divides by this
    found = Recomputation(
        coefficients=float(np.max(np.abs(params - ours.coefficients * lengths) / (np.abs(params) + unit))),
        std_errors=float(np.max(np.abs(bse - fit.std_errors * lengths) / (bse + unit))),
        sigma=float(abs(theirs.sigma - sigma) / (sigma + floor)),
        normal_equations=fit.normal_equations,
        errors=errors,
        # The rounding of a fit with large residuals grows with the square of the condition.
        tolerance=min(1.0, max(1e-6, 100 * np.finfo(float).eps * condition**2 / room)),
        condition=condition,
    )
    worst = np.nanmax([found.coefficients, found.std_errors, found.sigma, found.normal_equations])
    if worst > found.tolerance and found.tolerance < 1:
        raise ModelError(
            f"reportgen and its cross-check disagree on the final model by a relative {worst:.1e}, which rounding "
            "does not explain, so no report was written. Look for a wild value or weight with `reportgen check`, "
            "and please report this as a fault."
        )
    return found


def _ols(fit: SubsampleFit, x: Floats, y: Floats) -> _Theirs:
    from statsmodels.regression.linear_model import OLS

    df, errors = fit.model.df_residual, fit.compared_errors.name
    if x.shape[1] > _WIDE and errors in ("classical", "hc3"):
        return _wide_ols(x, y, errors, df)
    theirs = OLS(y, x, hasconst=True).fit(**_covariance_options(fit))
    counted = fit.model.df_for_cr1 if errors == "cr1" else df  # it knows of nothing absorbed
    return _Theirs(theirs.params, theirs.cov_params() * theirs.df_resid / counted, np.sqrt(theirs.ssr / df))


def _wide_ols(x: Floats, y: Floats, errors: str, df: int) -> _Theirs:
    """It solves the normal equations, which are safe for columns so near orthonormal.

    On the rows themselves its SVD would take a minute, and its HC3, which finds the leverages without BLAS, several.
    """
    from statsmodels.regression.linear_model import OLS

    theirs = OLS(y @ x, x.T @ x, hasconst=False).fit()
    inverse, residuals = theirs.model.pinv_wexog, y - x @ theirs.params
    variance = residuals @ residuals / df
    if errors == "classical":
        return _Theirs(theirs.params, variance * inverse, np.sqrt(variance))
    loads = x @ inverse
    loads *= (residuals / (1 - np.einsum("ij,ij->i", loads, x)))[:, None]
    return _Theirs(theirs.params, loads.T @ loads, np.sqrt(variance))


def _glm(fit: SubsampleFit, cases: Cases) -> _Theirs:
    """Its GLM has no HC3, so robust errors come from its OLS on its own working rows."""
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    family = getattr(families, fit.model.design.family.title())()
    model = GLM(cases.y, cases.x, family=family, offset=cases.offset, var_weights=cases.times)
    theirs = model.fit(tol=1e-9, tol_criterion="params", maxiter=200)
    root_weights = np.sqrt(family.weights(theirs.mu))
    x = cases.x * root_weights[:, None]
    if fit.compared_errors.name == "classical":
        return _Theirs(theirs.params, np.linalg.inv(x.T @ x), np.nan)
    working = _ols(fit, x, x @ theirs.params + theirs.resid_working * root_weights)
    return _Theirs(theirs.params, working.covariance, np.nan)


def _covariance_options(fit: SubsampleFit) -> dict[str, Any]:
    periods = np.unique(periods_of(fit.rows), return_inverse=True)[1]
    by_period = {"time": periods, "maxlags": fit.compared_errors.lags, "use_correction": "hac"}
    options: dict[str, dict[str, Any]] = {
        "classical": {},
        "hc3": {"cov_type": "HC3"},
        "cr1": {"cov_type": "cluster", "cov_kwds": {"groups": fit.rows.keys.get("cluster")}},
        "newey_west": {"cov_type": "hac-groupsum", "cov_kwds": by_period},
    }
    return options[fit.compared_errors.name]

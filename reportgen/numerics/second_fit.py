"""A fit by statsmodels, which the cross-check compares with ours.

It takes and gives plain arrays, so it shares no code with our own fit, and a second process can run it without
importing the rest. statsmodels is the slowest import of all, and so loads only here.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reportgen.arrays import Floats, Ints

_WIDE = 100  # columns
_CERTAIN = 1e-15


@dataclass(frozen=True)
class GlmInputs:
    """The inputs that a binomial or Poisson fit needs beyond X and y."""

    family: str
    offset: Floats
    times: Floats
    sampling_weights: Floats  # which are in `times` too
    start: Floats  # our coefficients, at which statsmodels stays only if they are the maximum


@dataclass(frozen=True)
class FitRequest:
    """The arrays and options of a model for statsmodels to fit."""

    x: Floats  # nearly orthonormal once weighted, since statsmodels inverts X'X
    y: Floats
    counts: GlmInputs | None  # without them, x and y are weighted, and less any absorbed effects
    errors: str
    clusters: Ints | None
    periods: Ints
    lags: int
    df_residual: int  # these two count any absorbed effects
    df_for_errors: int


@dataclass(frozen=True)
class SecondFit:
    """The estimates that statsmodels finds, for comparison with ours."""

    coefficients: Floats
    covariance: Floats
    sigma: float  # NaN where the family fixes it


def fit_by_statsmodels(request: FitRequest | None) -> SecondFit | None:
    """Return statsmodels' fit of the request, which is all NaN if it diverged, or None for no request."""
    if request is None:
        return None
    with warnings.catch_warnings(action="ignore"):  # of small samples and perfect fits, which findings cover
        try:
            return _glm(request, request.counts) if request.counts else _ols(request)
        except ValueError:  # its fit ran away, which the cross-check counts as disagreement
            width = request.x.shape[1]
            return SecondFit(np.full(width, np.nan), np.full((width, width), np.nan), np.nan)


def _ols(request: FitRequest) -> SecondFit:
    from statsmodels.regression.linear_model import OLS

    if request.x.shape[1] > _WIDE and request.errors in ("classical", "hc3"):
        return _wide_ols(request)
    fit = OLS(request.y, request.x, hasconst=True).fit(**_covariance_options(request))
    covariance = fit.cov_params() * fit.df_resid / request.df_for_errors
    return SecondFit(fit.params, covariance, np.sqrt(fit.ssr / request.df_residual))


def _wide_ols(request: FitRequest) -> SecondFit:
    """Return the OLS fit of many columns from the normal equations, which are safe for nearly orthonormal columns.

    On the rows themselves, statsmodels' SVD would take a minute, and its HC3, which does not use BLAS, several.
    """
    from statsmodels.regression.linear_model import OLS

    x, y = request.x, request.y
    fit = OLS(y @ x, x.T @ x, hasconst=False).fit()
    inverse, residuals = fit.model.pinv_wexog, y - x @ fit.params
    variance = residuals @ residuals / request.df_residual
    if request.errors == "classical":
        return SecondFit(fit.params, variance * inverse, np.sqrt(variance))
    loads = x @ inverse
    loads *= (residuals / (1 - np.einsum("ij,ij->i", loads, x)))[:, None]
    return SecondFit(fit.params, loads.T @ loads, np.sqrt(variance))


def _glm(request: FitRequest, counts: GlmInputs) -> SecondFit:
    """Return statsmodels' GLM fit. That has no HC3, so robust errors come from its OLS on the GLM's working rows."""
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    family = getattr(families, counts.family.title())()
    # statsmodels clips means at 1e-16, which gives weight to rows that have none, so such rows are left out.
    live = np.abs(request.y - family.fitted(request.x @ counts.start + counts.offset)) > _CERTAIN
    live |= np.abs(request.x @ counts.start + counts.offset) < -np.log(_CERTAIN)
    model = GLM(request.y[live], request.x[live], family, offset=counts.offset[live], var_weights=counts.times[live])
    if request.x.shape[1] > _WIDE:  # its IRLS takes an SVD of all the rows at each step
        fit = model.fit(counts.start, method="newton", max_start_irls=0, tol=1e-9, disp=False)
    else:
        fit = model.fit(counts.start, tol=1e-9, tol_criterion="params", maxiter=200)
    root_weights, residuals = np.zeros((2, len(live)))
    root_weights[live], residuals[live] = (
        np.sqrt(family.weights(fit.mu) * counts.sampling_weights[live]),
        fit.resid_working,
    )
    x = request.x * root_weights[:, None]
    if request.errors == "classical":
        return SecondFit(fit.params, np.asarray(np.linalg.inv(x.T @ x), np.float64), np.nan)
    working = _ols(replace(request, x=x, y=x @ fit.params + residuals * root_weights))
    return SecondFit(fit.params, working.covariance, np.nan)


def _covariance_options(request: FitRequest) -> dict[str, Any]:
    periods = np.unique(request.periods, return_inverse=True)[1]
    by_period = {"time": periods, "maxlags": request.lags, "use_correction": "hac"}
    options: dict[str, dict[str, Any]] = {
        "classical": {},
        "hc3": {"cov_type": "HC3"},
        "cr1": {"cov_type": "cluster", "cov_kwds": {"groups": request.clusters}},
        "newey_west": {"cov_type": "hac-groupsum", "cov_kwds": by_period},
    }
    return options[request.errors]

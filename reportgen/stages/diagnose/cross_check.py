"""The cross-check, which compares our final model with the same one fitted by statsmodels."""

import numpy as np

from reportgen.errors import ModelError
from reportgen.models.covariance.newey_west import periods_of
from reportgen.numerics.least_squares import norms
from reportgen.numerics.second_fit import FitRequest, GlmInputs, SecondFit
from reportgen.results.diagnostics import Recomputation
from reportgen.stages.diagnose.subsample_fit import SubsampleFit

# The tolerance grows with the design's condition, but only from the first of these to the second.
_TOLERANCES = (1e-6, 1e-3)


def request_second_fit(fit: SubsampleFit) -> FitRequest:
    """Return the arrays and options from which statsmodels refits the final model.

    Any invertible change of columns gives the same fit, so X is multiplied by R⁻¹, which makes X'X nearly the identity.
    """
    model, errors, counts = fit.model, fit.compared_errors, None
    if cases := fit.cases:
        start = fit.solution.r_factor @ fit.solution.coefficients
        x, y, counts = (
            cases.x,
            cases.y,
            GlmInputs(model.design.family, cases.offset, cases.times, fit.sampling_weights, start),
        )
    else:
        weighted = fit.within.demeaned(fit.within.raw)
        x, y = weighted[:, :-1], weighted[:, -1]
    return FitRequest(
        x=x @ fit.solution.r_inverse,
        y=y,
        counts=counts,
        errors=errors.name,
        clusters=fit.rows.keys.get("cluster"),
        periods=periods_of(fit.rows),
        lags=errors.lags,
        df_residual=model.df_residual,
        df_for_errors=model.df_for_cr1 if errors.name == "cr1" else model.df_residual,
    )


def cross_check(fit: SubsampleFit, theirs: SecondFit) -> Recomputation:
    """Return the relative differences between our fit and statsmodels', and raise if rounding cannot explain them."""
    ours, change, errors = fit.solution, fit.solution.r_inverse, fit.compared_errors.name
    lengths, y = norms(fit.weighted[:, :-1]), fit.weighted[:, -1]
    params = lengths * (change @ theirs.coefficients)
    scale = fit.model.classical_scale if fit.cases and errors == "classical" else 1  # their GLM takes it to be 1
    bse = lengths * np.sqrt(scale * np.maximum(((change @ theirs.covariance) * change).sum(axis=1), 0))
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
        tolerance=float(np.clip(100 * np.finfo(float).eps * condition**2 / room, *_TOLERANCES)),
        condition=condition,
    )
    worst = np.nanmax([found.coefficients, found.std_errors, found.sigma, found.normal_equations])
    if worst > found.tolerance or not np.isfinite(found.coefficients):
        raise ModelError(
            "reportgen and its cross-check disagree on the final model by more than the relative "
            f"{found.tolerance:.0e} that rounding explains, so no report was written. Look for a wild value or weight "
            "with `reportgen check`, and please report this as a fault."
        )
    return found

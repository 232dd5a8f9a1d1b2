"""Variance inflation factors (VIF) and correlations of the terms, as the spec lists them."""

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.design.matrix import Design
from reportgen.models.fit import UnpenalisedFit
from reportgen.numerics.least_squares import Solution, centred, norms, qr_r, solve
from reportgen.resampling.samples import Sample


def variance_inflation(fit: UnpenalisedFit) -> dict[int, float]:
    """Return each term's VIF by its index, or GVIF^(1/d) for a term of d columns, with GVIF as in R's `car`."""
    return _inflation(fit.design, fit.listed.solution)


def inflation_of_rows(design: Design, terms: Mask, weighted: Floats) -> dict[int, float]:
    """Return each term's VIF in a model that has not been fitted, from rows of its weighted [X y]."""
    return _inflation(design, solve(qr_r(weighted), design.columns_of(terms)))


def _inflation(design: Design, solution: Solution) -> dict[int, float]:
    owners, inflation = design.owner[solution.columns], {}
    for term in np.unique(owners[1:]).tolist():
        own = owners == term
        # Below its first row, the R factor is that of the centred columns.
        log_gvif = _log_det(solution.r_factor[1:, own]) + _log_det(solution.r_inverse[own].T)
        inflation[term] = max(1.0, float(np.exp(log_gvif / own.sum())))
    return inflation


def inflation_among(fit: UnpenalisedFit, term: int, others: Mask) -> float:
    """Return one term's VIF against only these other terms."""
    owners, deviations = fit.design.owner[fit.columns[1:]], fit.listed.solution.r_factor[1:, 1:]
    own, rest = owners == term, others[owners]
    if not rest.any():
        return 1.0
    given_the_rest = _log_det(deviations[:, rest | own]) - _log_det(deviations[:, rest])
    return max(1.0, float(np.exp((_log_det(deviations[:, own]) - given_the_rest) / own.sum())))


def _log_det(columns: Floats) -> float:
    """Return the log determinant of the columns' cross-product, X'X."""
    return float(2 * np.log(np.abs(qr_r(columns).diagonal())).sum())


def correlations(design: Design, sample: Sample) -> Floats:
    """Return the correlation matrix of the design's columns, with NaN for the intercept and any other constant."""
    deviations = centred(sample.r_factor)[1][:, :-1] @ design.listed_columns
    lengths = norms(deviations)
    unit = deviations / np.where(lengths > 0, lengths, np.nan)
    return np.asarray(np.clip(unit.T @ unit, -1, 1))

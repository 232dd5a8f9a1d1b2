"""Variance inflation and correlations, from the factor."""

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.linear.factor import Solution, centred, norms, triangle


def variance_inflation(solution: Solution, owner: Ints) -> dict[int, float]:
    """By term: VIF, or GVIF^(1/d) for a term of d columns, as R's `car` computes GVIF."""
    terms = owner[solution.columns]
    inflation = {}
    for term in np.unique(terms[1:]).tolist():
        own = terms == term
        # Below its first row, the factor is that of the centred columns.
        log_gvif = _log_det(solution.root[1:, own]) + _log_det(solution.inverse_root[own].T)
        inflation[term] = max(1.0, float(np.exp(log_gvif / own.sum())))
    return inflation


def inflation_among(solution: Solution, own: Mask, others: Mask) -> float:
    """The same for one term's columns, against only some of the others."""
    if not others.any():
        return 1.0
    together = _log_det(solution.root[1:, others | own]) - _log_det(solution.root[1:, others])
    return max(1.0, float(np.exp((_log_det(solution.root[1:, own]) - together) / own.sum())))


def _log_det(columns: Floats) -> float:
    """Of the columns' cross-product."""
    return float(2 * np.log(np.abs(triangle(columns).diagonal())).sum())


def correlations(factor: Floats, listed_columns: Floats) -> Floats:
    """Among the design's columns. NaN for the intercept and any other constant."""
    deviations = centred(factor)[1][:, :-1] @ listed_columns
    lengths = norms(deviations)
    unit = deviations / np.where(lengths > 0, lengths, np.nan)
    return np.asarray(np.clip(unit.T @ unit, -1, 1))

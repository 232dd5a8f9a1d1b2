"""Duan's smearing estimate of the mean of a response that is modelled as its log or root.

The back-transformed prediction is a median, and medians do not add up to a total.

A row's residual variance follows its spread. Where all spreads are equal, this is exactly Duan's estimate.
"""

import numpy as np

from reportgen.arrays import Floats
from reportgen.results.predictor import Smearing
from reportgen.terms import Transform


def smearing_sums(transform: Transform, residuals: Floats, variances: Floats) -> tuple[float, float]:
    """Return one block's contributions to the numerator and the denominator of the smearing factor."""
    if transform == "log":
        with np.errstate(over="ignore"):
            return float(np.exp(residuals - variances / 2).sum()), len(residuals)
    return float(residuals @ residuals), float(variances.sum())


def smeared_mean(transform: Transform, smearing: Smearing, fitted: Floats, spread: Floats) -> Floats:
    """Return each row's expected response in its own units, from its fitted log or root and its relative spread."""
    variances = smearing.variance * spread**2
    with np.errstate(over="ignore"):
        if transform == "log":
            return smearing.factor * np.exp(fitted + variances / 2)
        return np.asarray(np.maximum(fitted, 0) ** 2 + smearing.factor * variances)

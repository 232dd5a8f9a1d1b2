"""Transformations that make a numeric predictor nearly normal given the others, for its imputation model.

A skewed column that is drawn as if it were normal biases any product or curve that it is in. So its model may use
arcsinh((x - centre) / width), Johnson's family, which is like a log on either side of the centre and never undefined.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from reportgen.arrays import Floats, Ints
from reportgen.imputation.regressions import GramMatrix
from reportgen.numerics.normality import jarque_bera

# Pairs of (how far beyond the observed range the centre lies, width), in units of that end's distance from the mean.
_SKEWED = ((0.0, 0.15), (0.07, 0.1), (0.2, 0.1), (0.5, 0.1), (1.2, 0.1), (3.0, 0.1))
_HEAVY_TAILED = (0.4, 1.0)  # widths, in standard deviations
_FOR_IDENTITY = 4.0  # the log of the prior odds of no transformation, against any one of the others
_CLEARLY_NOT_NORMAL = 6.0  # Jarque and Bera's statistic


@dataclass(frozen=True)
class Arcsinh:
    """Johnson's transformation to normality, arcsinh((x - centre) / width), or the identity."""

    centre: float = 0.0
    width: float | None = None  # None leaves the column as it is

    def to_normal(self, x: Floats) -> Floats:
        return x if self.width is None else np.arcsinh((x - self.centre) / self.width)

    def from_normal(self, u: Floats) -> Floats:
        return u if self.width is None else self.centre + self.width * np.sinh(u)

    def log_jacobian(self, x: Floats) -> float:
        """Return the sum of the log derivatives of the transformation at x, which makes likelihoods comparable."""
        return 0.0 if self.width is None else -0.5 * float(np.log((x - self.centre) ** 2 + self.width**2).sum())


class TransformSampler:
    """The candidate transformations of one standardised column, and the one that the chain now uses."""

    def __init__(self, known: Floats) -> None:
        mean = float(known.mean())
        self.now = Arcsinh()
        self._all = [self.now, *(Arcsinh(float(np.median(known)), width) for width in _HEAVY_TAILED)]
        for end in (float(known.min()), float(known.max())):
            self._all += [Arcsinh(end + beyond * (end - mean), width * abs(end - mean)) for beyond, width in _SKEWED]

    def draw(self, features: GramMatrix, others: Ints, x: Floats, random: Generator) -> None:
        """Draw the column's transformation from its posterior, given the completed column `x`.

        The observed values alone would not do, since they may be a skewed selection of the column.
        """
        if self.now.width is None and _looks_normal(features.residuals(others, x)):
            return
        transformed = np.array([each.to_normal(x) for each in self._all])
        squares = features.residual_squares(others, (transformed - transformed.mean(axis=1, keepdims=True)).T)
        logs = np.array([each.log_jacobian(x) for each in self._all]) - len(x) / 2 * np.log(squares)
        logs[0] += _FOR_IDENTITY
        self.now = self._all[int(np.argmax(logs + random.gumbel(size=len(logs))))]


def _looks_normal(residuals: Floats) -> bool:
    """Return whether the residuals pass the Jarque-Bera test of normality at about the 5% level."""
    statistic, *_ = jarque_bera(residuals / np.sqrt(np.mean(residuals**2) or 1.0))
    return statistic < _CLEARLY_NOT_NORMAL

"""The scale on which a numeric predictor is normal, given the others.

A skewed column that is drawn as if it were normal biases any product or curve that it is in. So its model may bend it
by arcsinh((x - centre) / width), Johnson's family: like a log on either side of the centre, and never undefined.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from reportgen.arrays import Floats, Ints
from reportgen.imputation.regressions import CrossProducts
from reportgen.numerics.normality import jarque_bera

# How far beyond the known values the centre lies, and the width, in distances from that end to the mean.
_SKEWED = ((0.0, 0.15), (0.07, 0.1), (0.2, 0.1), (0.5, 0.1), (1.2, 0.1), (3.0, 0.1))
_HEAVY_TAILED = (0.4, 1.0)  # widths, in standard deviations
_FOR_STRAIGHT = 4.0  # the log of the prior odds of no bend, against any one bend
_CLEARLY_NOT_NORMAL = 6.0  # Jarque and Bera's statistic


@dataclass(frozen=True)
class Shape:
    centre: float = 0.0
    width: float | None = None  # None leaves the column as it is

    # By `log` and `exp`, which NumPy computes several times faster than `arcsinh` and `sinh`.

    def to_normal(self, x: Floats) -> Floats:
        if self.width is None:
            return x
        z = (x - self.centre) / self.width
        return np.asarray(np.copysign(np.log(np.abs(z) + np.sqrt(z * z + 1)), z))

    def from_normal(self, u: Floats) -> Floats:
        if self.width is None:
            return u
        rising = np.exp(u)
        return np.asarray(self.centre + self.width / 2 * (rising - 1 / rising))

    def log_jacobian(self, x: Floats) -> float:
        return 0.0 if self.width is None else -0.5 * float(np.log((x - self.centre) ** 2 + self.width**2).sum())


class Shapes:
    """Those that a column might have, and the one that it has now. It is standardised."""

    def __init__(self, known: Floats) -> None:
        mean = float(known.mean())
        self.now = Shape()
        self._all = [self.now, *(Shape(float(np.median(known)), width) for width in _HEAVY_TAILED)]
        for end in (float(known.min()), float(known.max())):
            self._all += [Shape(end + beyond * (end - mean), width * abs(end - mean)) for beyond, width in _SKEWED]

    def draw(self, features: CrossProducts, others: Ints, x: Floats, random: Generator) -> None:
        """From its posterior given the completed column. The known values alone may be a skewed selection of it."""
        if self.now.width is None and _looks_normal(features.residuals(others, x)):
            return
        bent = np.array([shape.to_normal(x) for shape in self._all])
        squares = features.residual_squares(others, (bent - bent.mean(axis=1, keepdims=True)).T)
        logs = np.array([shape.log_jacobian(x) for shape in self._all]) - len(x) / 2 * np.log(squares)
        logs[0] += _FOR_STRAIGHT
        self.now = self._all[int(np.argmax(logs + random.gumbel(size=len(logs))))]


def _looks_normal(residuals: Floats) -> bool:
    statistic, *_ = jarque_bera(residuals / np.sqrt(np.mean(residuals**2) or 1.0))
    return statistic < _CLEARLY_NOT_NORMAL

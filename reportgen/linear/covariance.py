"""The coefficients' covariance."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from reportgen.arrays import Floats, Mask
from reportgen.linear.factor import Solution, norms

Errors = Literal["classical", "hc3", "cluster"]


@dataclass(frozen=True)
class Covariance:
    """Kept as a root, since a product of roots loses half the digits of an ill-conditioned design."""

    errors: Errors
    root: Floats  # root @ root.T is the covariance
    df: int
    lone: Floats  # columns: what single rows or clusters determine alone, which robust errors cannot see
    inverse_root: Floats

    def std_errors(self, contrasts: Floats) -> Floats:
        """For each row of `contrasts`. NaN where what is determined alone has over a millionth of the variance."""
        return np.where(self.undefined(contrasts), np.nan, norms((contrasts @ self.root).T))

    def undefined(self, contrasts: Floats) -> Mask:
        return norms((contrasts @ self.lone).T) > 1e-3 * norms((contrasts @ self.inverse_root).T)

    def t_multiplier(self, level: float) -> float:
        return t_multiplier(self.df, level)


def t_multiplier(df: int, level: float) -> float:
    return float(special.stdtrit(df, (1 + level) / 2))


def classical(solution: Solution, n: int) -> Covariance:
    df = n - solution.rank
    root = solution.inverse_root * np.sqrt(solution.rss / df)
    return Covariance("classical", root, df, np.empty((solution.rank, 0)), solution.inverse_root)

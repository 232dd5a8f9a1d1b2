"""How often a true GLM gives large deviance residuals, which are far from normal where events are few."""

import math

import numpy as np
from scipy import special

from reportgen.arrays import Floats
from reportgen.families import Family

_FALSE_FLAGS = 0.05  # expected among all the rows


def surprising_residual(n: int) -> float:
    """Return the deviance residual that a true model would seldom give to any of n rows.

    An outcome of deviance d has a probability of at most exp(-d / 2), by Chernoff's bound.
    """
    return math.sqrt(2 * math.log(n / _FALSE_FLAGS))


def chance_beyond(family: Family, mean: Floats, limit: float) -> Floats:
    """Return each row's probability, given its mean, of a deviance residual whose size is over the limit."""
    return _CHANCES[family.name](family, np.clip(mean, 1e-300, None), limit**2)


def _of_yes_or_no(family: Family, mean: Floats, deviance: float) -> Floats:
    rare = np.exp(-deviance / 2)
    return np.asarray(mean * (mean < rare) + (1 - mean) * (1 - mean < rare))


def _of_counts(family: Family, mean: Floats, deviance: float) -> Floats:
    def first_beyond(within: Floats, beyond: Floats) -> Floats:
        """Return the nearest count past the limit, by bisection: the deviance grows with distance from the mean."""
        while (open_ := np.abs(beyond - within) > np.maximum(1, 1e-12 * mean)).any():
            middle = np.floor((within + beyond) / 2)
            passes = family.deviances(middle, np.log(mean)) > deviance
            within, beyond = np.where(open_ & ~passes, middle, within), np.where(open_ & passes, middle, beyond)
        return beyond

    reach = np.ceil(2 * np.sqrt(mean * deviance) + deviance + 2)
    low = first_beyond(np.floor(mean) + 1, np.maximum(np.floor(mean) - reach, -1))
    high = first_beyond(np.floor(mean), np.floor(mean) + reach)
    return np.asarray(np.where(low < 0, 0, special.pdtr(np.maximum(low, 0), mean)) + special.pdtrc(high - 1, mean))


_CHANCES = {"binomial": _of_yes_or_no, "poisson": _of_counts}

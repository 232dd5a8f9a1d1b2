"""Shifts columns to a nearby origin for accuracy, and converts a fit back to the terms as the spec lists them.

A timestamp's square is, to sixteen digits, a straight line in the timestamp. So a column that lies far from zero is
shifted before its powers and products are taken. Every model holds the terms that its terms contain, so the shift
changes no model's span: only single coefficients, VIFs and correlations have to be converted back.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats
from reportgen.design.matrix import Design
from reportgen.numerics.least_squares import Solution, back_solve
from reportgen.results.data import ColumnSummary
from reportgen.terms import Base, Part
from reportgen.transforms import transformed

_FAR = 2.0  # standard deviations from zero


def choose_origins(parts: Sequence[Part], columns: Mapping[str, ColumnSummary]) -> dict[Base, float]:
    """Return a round number near the mean of each column that lies far from zero. Subtracting it is exact."""
    origins = {}
    for part in parts:
        mean, sd = columns[part.column].mean, columns[part.column].sd
        if not part.is_spline and mean and sd and abs(mean) > _FAR * sd:
            middle, above = transformed(np.array([mean, mean + sd]), part.transform).tolist()
            unit = 2.0 ** math.floor(math.log2(above - middle or abs(middle)))
            origins[part.base] = unit * round(middle / unit)
    return origins


@dataclass(frozen=True)
class Listed:
    """A least-squares fit expressed in the terms as the spec lists them, without the shifts to origins."""

    solution: Solution
    weights: Floats  # each row gives one listed coefficient as a combination of the fitted ones


def as_listed(design: Design, fitted: Solution) -> Listed:
    """Convert a solution on the shifted columns into the equivalent solution on the unshifted ones."""
    if not design.origins:
        return Listed(fitted, np.eye(fitted.rank))

    def in_fitted_columns(columns: np.ndarray) -> Floats:
        shift = design.listed_columns[:, columns]
        return np.asarray(shift[fitted.columns] + fitted.relations @ shift[fitted.aliased])

    change = in_fitted_columns(fitted.columns)  # unit upper triangular, as a term follows those that it contains
    weights = back_solve(change, np.eye(fitted.rank))
    coefficients = _product(weights, fitted.coefficients, rounding=1e-13 if fitted.rss == 0 else 0)
    relations = _product(weights, in_fitted_columns(fitted.aliased), rounding=1e-10)
    solution = Solution(fitted.columns, fitted.r_factor @ change, coefficients, fitted.rss, fitted.aliased, relations)
    return Listed(solution, weights)


def _product(left: Floats, right: Floats, rounding: float) -> Floats:
    """Return left @ right, with an exact zero where the addends cancel to within the share `rounding` of their size."""
    product = left @ right
    return np.where(np.abs(product) <= rounding * (np.abs(left) @ np.abs(right)), 0, product)

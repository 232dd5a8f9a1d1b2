"""The fitted fixed effects of each column of [X y], and their subtraction from rows (the within transformation)."""

from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import iadd

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.models.absorbed.indicators import IndicatorColumns
from reportgen.models.absorbed.projection import Leverages, Projection
from reportgen.models.absorbed.totals import Factors, gather
from reportgen.numerics.least_squares import ALIASED, norms
from reportgen.resampling.population import Population

# Where the effects leave under this share of a column's sum of squares, rounding hides the rest, so a pass measures it.
_NEARLY_COLLINEAR = 1e-8


@dataclass(frozen=True)
class Effects:
    """The fixed effects of each column of [X y] on one set of rows. They can be sent to a worker process.

    They average zero, so each column keeps its overall mean and the design its intercept, as in Stata's `areg`.
    """

    design: Design
    factors: Factors
    values: Floats  # by level, and column of [X y]
    means: Floats  # by column
    collinear_with_effects: Mask  # by column: whether it is collinear with the fixed effects
    between_squares: float  # the part of the response's sum of squares that the effects explain
    weights: Floats  # by level
    rank: int  # beyond the intercept
    nested: tuple[bool, ...]  # by factor: whether each level lies in one cluster
    exact_leverage: bool
    leverages: Leverages
    indicators: IndicatorColumns | None

    def matrix(self, rows: Rows, columns: Ints | None = None) -> Floats:
        """Return the weighted [X y] of these rows less the fixed effects, with only these columns of X."""
        matrix = self.design.matrix(rows.values, columns)
        wanted = np.append(np.arange(self.design.width) if columns is None else columns, self.design.width)
        effects = self.of_rows(rows)
        matrix -= effects if np.array_equal(wanted, np.arange(len(self.means))) else effects.take(wanted, axis=1)
        collinear = self.collinear_with_effects[wanted]  # made exactly constant, and so aliased with the intercept
        matrix[:, collinear] = self.means[wanted[collinear]]
        if self.design.weights:
            matrix *= self.design.root_weights(rows.values)[:, None]
        return matrix

    def of_rows(self, rows: Rows) -> Floats:
        """Return the sum of each row's fixed effects, for every column of [X y]."""
        return reduce(iadd, (self.values.take(levels, axis=0) for levels in self.factors.levels(rows)))

    def leverage(self, rows: Rows) -> Floats:
        """Return what the fixed effects add to each row's leverage beyond the intercept, per unit of its weight."""
        return self.leverages.at(self.factors.levels(rows)) - 1 / self.total_weight

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights[: self.factors.units].sum())

    @property
    def counted_by_cr1(self) -> int:
        """The number of effects that CR1's correction counts: as in fixest, those not nested in the clusters."""
        spans = (span for span, inside in zip(self.factors.spans, self.nested, strict=True) if not inside)
        return min(self.rank, sum(int(np.count_nonzero(self.weights[span])) - 1 for span in spans))

    def in_model(self, coefficients: Floats) -> dict[str, Floats]:
        """Return, for each factor, each level's effect on the response given these slopes, relative to the average."""
        effects, found = self.values @ np.append(-coefficients, 1), {}
        for role, span in zip(self.factors.roles, self.factors.spans, strict=True):
            found[role] = effects[span] - effects[span] @ self.weights[span] / self.total_weight
        return found


def fit_effects(population: Population, design: Design, factors: Factors) -> Effects:
    """Fit the factors' fixed effects to every column of [X y], and find the columns that are collinear with them."""
    factors = factors.widened(population.added) if population.added else factors
    totals = gather(population, design, factors)
    projection = Projection.of(factors, totals)
    total_weight = projection.unit_weights.sum()
    centred = totals.sums
    means = np.append(1, centred[: factors.units, 1:].sum(axis=0) / total_weight)
    values = np.outer(projection.weights, means)  # and then reused, since it may be large
    centred -= values
    values[:] = centred
    projection.solve_in_place(values, np.sqrt(totals.squares))
    between = np.einsum("ij,ij->j", values, centred)
    effects = Effects(
        design=design,
        factors=factors,
        values=values,
        means=means,
        collinear_with_effects=np.zeros(len(means), bool),
        between_squares=float(between[-1]),
        weights=projection.weights,
        rank=projection.rank - 1,
        nested=totals.nested,
        exact_leverage=projection.is_factorised,
        leverages=projection.leverages(),
        indicators=IndicatorColumns.of(projection, totals, bool(design.weights)),
    )
    within = totals.squares - total_weight * means**2 - between
    if (within <= _NEARLY_COLLINEAR * totals.squares)[1:].any():
        within = np.sum(list(population.map(partial(_within_squares, effects), "Absorbing")), axis=0)
    return replace(effects, collinear_with_effects=within <= ALIASED**2 * totals.squares)


def _within_squares(effects: Effects, rows: Rows) -> Floats:
    """Return each column's weighted sum of squares in these rows, less its mean and its fixed effects."""
    matrices = map(effects.matrix, rows.in_slices(effects.design.width))
    return np.asarray(sum(norms(matrix - np.outer(matrix[:, 0], effects.means)) ** 2 for matrix in matrices))
